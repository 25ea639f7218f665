package store

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
)

// replyInUnitOfWork locks the match of reply, and applies reply to it.
func replyInUnitOfWork(ctx context.Context, u *unitOfWork, reply model.Reply) error {
	if err := u.lockMatches(ctx, []int64{reply.MatchID}); err != nil {
		return err
	}
	return u.applyReply(reply).Err
}

func TestUnitOfWork_WritesEveryEffectOfADecline(t *testing.T) {
	f := newStoreFixture(t)
	match := f.createMatch("ready_check", "ann", "bob")

	err := f.store.runUnitOfWork(t.Context(), func(ctx context.Context, u *unitOfWork) error {
		return replyInUnitOfWork(ctx, u, model.Reply{MatchID: match.ID, PlayerID: "ann"})
	})
	require.NoError(t, err)

	require.Equal(t, model.MatchDissolved, f.getMatch(match.ID).State)
	require.Equal(t, model.TicketCancelled, f.getTicket(match.FindSeat("ann").TicketID).State)
	require.Equal(t, model.TicketQueued, f.getTicket(match.FindSeat("bob").TicketID).State)
	require.Zero(t, f.countRows("matches"))
	require.Zero(t, f.countRows("seats"))
	require.Equal(t, 2, f.countRows("history.seats"))
	require.Equal(t, 1, f.countRows("players"))
	require.Equal(t, 1, f.countRows("cooldowns"))
	require.Equal(t, 1, f.countRows("cooldowns WHERE player_id = 'ann'"))
}

func TestUnitOfWork_MatchThatEndsAsItFormsIsWrittenOnlyToHistory(t *testing.T) {
	f := newStoreFixture(t)
	var endedMatchIDs []int64
	f.store.SetMatchEndedHandler(func(match *model.Match) { endedMatchIDs = append(endedMatchIDs, match.ID) })

	match := f.createMatch("instant", "ann", "bob")

	require.Equal(t, model.MatchEnded, match.State)
	require.Len(t, match.Roster(), 2)
	require.Equal(t, []int64{match.ID}, endedMatchIDs)
	for _, table := range []string{"matches", "seats", "tickets", "players"} {
		require.Zero(t, f.countRows(table), table)
	}
}

func TestUnitOfWork_FailedOperationChangesNothing(t *testing.T) {
	f := newStoreFixture(t)
	match := f.createMatch("ready_check", "ann", "bob")
	expectedErr := errors.New("operation failed")

	err := f.store.runUnitOfWork(t.Context(), func(ctx context.Context, u *unitOfWork) error {
		require.NoError(t, replyInUnitOfWork(ctx, u, model.Reply{MatchID: match.ID, PlayerID: "ann", Accept: true}))
		require.NoError(t, u.writeChanges(ctx))
		return expectedErr
	})

	require.ErrorIs(t, err, expectedErr)
	require.Equal(t, 2, f.getMatch(match.ID).CountSeats(model.SeatOffered), "the seat cache must not have the accept")
}

func TestUnitOfWork_RetrySeesNothingOfTheFailedAttempt(t *testing.T) {
	f := newStoreFixture(t)
	match := f.createMatch("ready_check", "ann", "bob")

	attemptCount := 0
	err := f.store.runUnitOfWork(t.Context(), func(ctx context.Context, u *unitOfWork) error {
		attemptCount++
		if attemptCount == 1 {
			require.NoError(t, replyInUnitOfWork(ctx, u, model.Reply{MatchID: match.ID, PlayerID: "ann"}))
			return db.ErrRetry
		}
		return replyInUnitOfWork(ctx, u, model.Reply{MatchID: match.ID, PlayerID: "ann", Accept: true})
	})

	require.NoError(t, err)
	require.Equal(t, model.SeatReserved, f.getMatch(match.ID).FindSeat("ann").State)
	require.Zero(t, f.countRows("cooldowns"))
}

func TestUnitOfWork_LockingAMatchAppliesItsExpiredDeadline(t *testing.T) {
	f := newStoreFixture(t)
	match := f.createMatch("short_server_timeout", "ann", "bob")
	f.waitForShortTimeouts()

	results, err := f.store.ApplyReplies(t.Context(), []model.Reply{{MatchID: match.ID, PlayerID: "ann"}})

	require.NoError(t, err)
	require.Equal(t, model.NewMatchOverError(match.ID), results[0].Err)
	require.Equal(t, model.ReasonNoServer, f.getMatch(match.ID).Reason)
}

func TestCommitProposals_TicketGoesToOnlyOneProposal(t *testing.T) {
	f := newStoreFixture(t)
	ann := f.enqueuePlayer("ready_check", "ann")
	bob := f.enqueuePlayer("ready_check", "bob")
	cat := f.enqueuePlayer("ready_check", "cat")

	results, err := f.store.CommitProposals(
		t.Context(),
		[]model.Proposal{f.newProposal(ann, bob), f.newProposal(bob, cat)},
	)

	require.NoError(t, err)
	require.Equal(t, []error{nil, &SkippedTicketsError{TicketIDs: []int64{bob.ID}}}, results)
	require.Equal(t, model.TicketQueued, f.getTicket(cat.ID).State)
	require.Equal(t, 1, f.countRows("matches"))
}
