package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// In this file, actorID is the player who makes the request. It is "" for a backend, which has the permissions of
// every member and of the leader. Each exported method returns the party as the update left it.

// Create creates a party whose only member is leader.
func (s *PartyStore) Create(ctx context.Context, leader model.PartyMember) (*model.Party, error) {
	ids, err := s.store.db.NewIDs(ctx, 1)
	if err != nil {
		return nil, err
	}
	insert := func(ctx context.Context, tx *db.Tx) ([]sqlc.Party, error) {
		rows, err := tx.PartiesInsert(ctx, ids[0], model.NewPartyCode(), leader.PlayerID)
		if err == nil && len(rows) == 0 {
			return nil, db.ErrRetry // another party has the code
		}
		return rows, err
	}
	return s.updateParty(ctx, "", insert, func(ctx context.Context, u *unitOfWork, party *model.Party) error {
		return u.saveMember(ctx, party, leader)
	})
}

// Join adds member to the party whose code is typedCode. If the player is already a member, it acts as UpdateMember.
func (s *PartyStore) Join(ctx context.Context, typedCode string, member model.PartyMember) (*model.Party, error) {
	code, ok := model.ParsePartyCode(typedCode)
	if !ok {
		return nil, model.NewPartyNotFoundError()
	}
	lock := func(ctx context.Context, tx *db.Tx) ([]sqlc.Party, error) {
		return tx.PartiesLockByCode(ctx, code)
	}
	return s.updateParty(ctx, "", lock, func(ctx context.Context, u *unitOfWork, party *model.Party) error {
		if party.HasMember(member.PlayerID) {
			return u.saveMember(ctx, party, member)
		}
		maxSize := u.config.Players.Parties.MaxSize
		if len(party.Members) >= maxSize {
			return model.NewError(model.CodePartyFull, "a party may have %d members", maxSize)
		}
		if err := u.saveMember(ctx, party, member); err != nil {
			return err
		}
		return u.applyRosterChange(ctx, party)
	})
}

// UpdateMember merges member.Details into the stored details of that member. It affects only later tickets.
func (s *PartyStore) UpdateMember(
	ctx context.Context,
	partyID int64,
	actorID string,
	member model.PartyMember,
) (*model.Party, error) {
	lock := newPartyLocker(partyID)
	return s.updateParty(ctx, actorID, lock, func(ctx context.Context, u *unitOfWork, party *model.Party) error {
		if !party.HasMember(member.PlayerID) {
			return newNotMemberError(member.PlayerID)
		}
		return u.saveMember(ctx, party, member)
	})
}

// RemoveMember removes a member who leaves, or whom the leader kicks. A party with no members is deleted.
func (s *PartyStore) RemoveMember(ctx context.Context, partyID int64, actorID, playerID string) (*model.Party, error) {
	lock := newPartyLocker(partyID)
	return s.updateParty(ctx, actorID, lock, func(ctx context.Context, u *unitOfWork, party *model.Party) error {
		if !party.HasMember(playerID) {
			return newNotMemberError(playerID)
		}
		if actorID != playerID {
			if !party.IsLedBy(actorID) {
				return model.NewNotLeaderError()
			}
			// A new code prevents the kicked player from joining again.
			party.Code = model.NewPartyCode()
		}

		u.notifyMembers(party)
		party.RemoveMember(playerID)
		u.tx.Defer(func(q *sqlc.Queries) error { return q.PartyMembersDelete(ctx, playerID) })
		return u.applyRosterChange(ctx, party)
	})
}

// PromoteMember makes playerID the leader. The roster does not change, so a queued ticket stays queued.
func (s *PartyStore) PromoteMember(ctx context.Context, partyID int64, actorID, playerID string) (*model.Party, error) {
	lock := newPartyLocker(partyID)
	return s.updateParty(ctx, actorID, lock, func(_ context.Context, u *unitOfWork, party *model.Party) error {
		if !party.IsLedBy(actorID) {
			return model.NewNotLeaderError()
		}
		if !party.HasMember(playerID) {
			return newNotMemberError(playerID)
		}
		party.LeaderID = playerID
		u.notifyMembers(party)
		return nil
	})
}

// Disband deletes a party.
func (s *PartyStore) Disband(ctx context.Context, partyID int64, actorID string) (*model.Party, error) {
	lock := newPartyLocker(partyID)
	return s.updateParty(ctx, actorID, lock, func(ctx context.Context, u *unitOfWork, party *model.Party) error {
		if !party.IsLedBy(actorID) {
			return model.NewNotLeaderError()
		}
		u.notifyMembers(party)
		party.Members = nil
		return u.applyRosterChange(ctx, party)
	})
}

// partyLocker locks the row of one party and returns it, or returns no row if the party does not exist.
type partyLocker func(context.Context, *db.Tx) ([]sqlc.Party, error)

func newPartyLocker(partyID int64) partyLocker {
	return func(ctx context.Context, tx *db.Tx) ([]sqlc.Party, error) {
		return tx.PartiesLock(ctx, []int64{partyID})
	}
}

// updateParty locks a party, calls update, and then saves the party, or deletes it if it has no members left.
// An actor who is not a member gets a not-found error, so that the party's existence is not revealed.
func (s *PartyStore) updateParty(
	ctx context.Context,
	actorID string,
	lock partyLocker,
	update func(context.Context, *unitOfWork, *model.Party) error,
) (*model.Party, error) {
	select {
	case s.updateSlots <- struct{}{}:
		defer func() { <-s.updateSlots }()
	case <-time.After(lockRetryTimeout):
		return nil, db.ErrOverloaded
	}

	var party *model.Party
	err := s.store.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		rows, err := lock(ctx, u.tx)
		if err != nil {
			return err
		}
		parties, err := loadParties(ctx, u.tx, rows)
		if err != nil {
			return err
		}
		if len(parties) == 0 || actorID != "" && !parties[0].HasMember(actorID) {
			return model.NewPartyNotFoundError()
		}
		party = parties[0]

		if err := update(ctx, u, party); err != nil {
			return err
		}
		if len(party.Members) == 0 {
			u.deleteParties(ctx, party.ID)
			return nil
		}
		return u.saveParties(ctx, party)
	})
	if err != nil {
		return nil, fmt.Errorf("update a party: %w", err)
	}
	return party, nil
}

// saveMember adds member to a locked party, or merges its details into those of an existing member. It returns a
// *model.Error, which must roll the transaction back, if the player is in another party.
func (u *unitOfWork) saveMember(ctx context.Context, party *model.Party, member model.PartyMember) error {
	index := party.FindMemberIndex(member.PlayerID)
	if index >= 0 {
		member.Details = party.Members[index].MergeDetails(member.Details)
	}
	details, err := json.Marshal(&member.Details)
	if err != nil {
		return fmt.Errorf("encode a member of party %d: %w", party.ID, err)
	}

	storedPartyID, err := u.tx.PartyMembersSave(ctx, party.ID, member.PlayerID, details)
	if err != nil {
		return err
	}
	if storedPartyID != party.ID {
		return newInOtherPartyError(member.PlayerID, storedPartyID)
	}

	if index < 0 {
		party.Members = append(party.Members, member)
		u.notifyMembers(party)
	}
	return nil
}

func newNotMemberError(playerID string) error {
	return model.NewError(model.CodeNotFound, "%.128q is not in the party", playerID)
}

func newInOtherPartyError(playerID string, partyID int64) error {
	err := model.NewError(model.CodeInParty, "player %q must first leave party %d", playerID, partyID)
	err.PlayerID = playerID
	err.PartyID = model.ID(partyID)
	return err
}
