package store

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// TopicParties carries the db.HashName of each player whose party changed.
const TopicParties notify.Topic = 'g'

// maxConcurrentPartyUpdates limits the connections that players can occupy with party updates, which are not batched.
const maxConcurrentPartyUpdates = 4

// PartyStore reads, updates and enqueues parties. It is safe for concurrent use.
//
// Every update and every enqueue locks the party's row first, before any match or ticket. So the two are serialized,
// and no match is formed from a roster that has changed.
type PartyStore struct {
	store        *Store
	partyReads   *batch.Batcher[int64, *model.Party]
	partyIDReads *batch.Batcher[string, int64]
	enqueues     *batch.Batcher[PartyRequest, Result[EnqueueResult]]
	// updateSlots is a semaphore of size maxConcurrentPartyUpdates.
	updateSlots chan struct{}
}

// NewPartyStore returns a PartyStore. Idle parties are disbanded only while its Run method runs.
func NewPartyStore(store *Store) *PartyStore {
	s := &PartyStore{store: store, updateSlots: make(chan struct{}, maxConcurrentPartyUpdates)}
	s.partyReads = batch.NewBatcher(s.readPartyBatch)
	s.partyIDReads = batch.NewBatcher(s.readPartyIDBatch)
	s.enqueues = batch.NewBatcher(s.enqueueBatch)
	return s
}

// GetParties returns parties in the order of ids. A party that does not exist is nil.
func (s *PartyStore) GetParties(ctx context.Context, ids []int64) ([]*model.Party, error) {
	return s.partyReads.Submit(ctx, ids)
}

// GetPartyIDs returns the ID of each player's party, or 0, in the order of playerIDs.
func (s *PartyStore) GetPartyIDs(ctx context.Context, playerIDs []string) ([]int64, error) {
	return s.partyIDReads.Submit(ctx, playerIDs)
}

func (s *PartyStore) readPartyBatch(ctx context.Context, ids []int64) ([]*model.Party, error) {
	parties, err := readRows(ctx, s.store.db, func(ctx context.Context, tx *db.Tx) ([]*model.Party, error) {
		rows, err := tx.PartiesRead(ctx, ids)
		if err != nil {
			return nil, err
		}
		return loadParties(ctx, tx, rows)
	})
	if err != nil {
		return nil, fmt.Errorf("read parties: %w", err)
	}
	return inOrder(ids, byID(parties, getPartyID)), nil
}

func (s *PartyStore) readPartyIDBatch(ctx context.Context, playerIDs []string) ([]int64, error) {
	rows, err := readRows(ctx, s.store.db, func(ctx context.Context, tx *db.Tx) ([]sqlc.PartyMembersFindRow, error) {
		return tx.PartyMembersFind(ctx, playerIDs)
	})
	if err != nil {
		return nil, fmt.Errorf("read the parties of players: %w", err)
	}
	partyIDs := make(map[string]int64, len(rows))
	for _, row := range rows {
		partyIDs[row.PlayerID] = row.PartyID
	}
	return inOrder(playerIDs, partyIDs), nil
}

func getPartyID(party *model.Party) int64 {
	return party.ID
}

// newPartyFromRow converts row. The party has no Members.
func newPartyFromRow(row sqlc.Party) *model.Party {
	return &model.Party{
		ID:        row.ID,
		Code:      row.Code,
		LeaderID:  row.LeaderID,
		Revision:  row.Revision,
		ExpiresAt: row.ExpiresAt,
		TicketID:  orZero(row.TicketID),
	}
}

// loadParties converts rows, and reads the members of each party.
func loadParties(ctx context.Context, tx *db.Tx, rows []sqlc.Party) ([]*model.Party, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	parties := make([]*model.Party, len(rows))
	partyIDs := make([]int64, len(rows))
	for i, row := range rows {
		parties[i] = newPartyFromRow(row)
		partyIDs[i] = row.ID
	}

	memberRows, err := tx.PartyMembersRead(ctx, partyIDs)
	if err != nil {
		return nil, err
	}
	partiesByID := byID(parties, getPartyID)
	for _, row := range memberRows {
		member := model.PartyMember{PlayerID: row.PlayerID}
		if err := json.Unmarshal(row.Details, &member.Details); err != nil {
			return nil, fmt.Errorf("decode a member of party %d: %w", row.PartyID, err)
		}
		party := partiesByID[row.PartyID]
		party.Members = append(party.Members, member)
	}
	return parties, nil
}

// saveParties writes locked parties, without their members, and restarts their idle timeout.
func (u *unitOfWork) saveParties(ctx context.Context, parties ...*model.Party) error {
	if len(parties) == 0 {
		return nil
	}
	now, err := u.tx.Now(ctx)
	if err != nil {
		return err
	}

	params := sqlc.PartiesSaveParams{IdleTimeout: u.config.Players.Parties.IdleTimeout}
	for _, party := range parties {
		party.ExpiresAt = now.Add(params.IdleTimeout)
		params.IDs = append(params.IDs, party.ID)
		params.Codes = append(params.Codes, party.Code)
		params.Leaders = append(params.Leaders, party.LeaderID)
		params.Revisions = append(params.Revisions, party.Revision)
		params.TicketIDs = append(params.TicketIDs, party.TicketID)
	}
	u.tx.Defer(func(q *sqlc.Queries) error { return q.PartiesSave(ctx, params) })
	return nil
}

// deleteParties deletes locked parties with their members.
func (u *unitOfWork) deleteParties(ctx context.Context, partyIDs ...int64) {
	u.tx.Defer(func(q *sqlc.Queries) error { return q.PartiesDelete(ctx, partyIDs) })
}

// notifyMembers queues a TopicParties notification for each current member of party.
func (u *unitOfWork) notifyMembers(party *model.Party) {
	for _, member := range party.Members {
		u.queueNotification(TopicParties, db.HashName(member.PlayerID))
	}
}
