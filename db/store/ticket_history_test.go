package store_test

import (
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
)

func newStoreWithHistory(t testing.TB, dayCount int) (*store.Store, *db.DB) {
	database := dbtest.Open(t, dbtest.CreateDatabase(t))
	for age := range dayCount {
		_, err := database.Pool().Exec(
			t.Context(),
			"SELECT history.add_partitions(current_date - $1::int, current_date - $1::int)",
			age,
		)
		require.NoError(t, err)
	}
	_, err := database.Pool().Exec(
		t.Context(),
		"INSERT INTO configs (source, applied_at) VALUES ('', current_date - $1::int)",
		dayCount,
	)
	require.NoError(t, err)
	notifier := notify.NewNotifier(database, slog.New(slog.DiscardHandler))
	return store.New(database, notifier, configstore.New(database, notifier), encodeTicketEvent), database
}

func makeIDWithAge(ageDays int64) int64 {
	seconds := time.Now().Unix() - db.GetIDTime(0).Unix() - ageDays*24*60*60
	return seconds << 31
}

func insertCancelledTicket(t testing.TB, database *db.DB, ageDays int64, lifetime time.Duration) int64 {
	id := makeIDWithAge(ageDays)
	queuedAt := db.GetIDTime(id)
	_, err := database.Pool().Exec(t.Context(), `
		INSERT INTO history.tickets (id, queued_at, ended_at, rating, dissolves, size, state, reason, game_mode, region, details)
		VALUES ($1, $2, $3, 0, 0, 0, 'CANCELLED', 'cancelled', '', '', '{}')`, id, queuedAt, queuedAt.Add(lifetime))
	require.NoError(t, err)
	return id
}

func TestStore_OldIDsSkipUnrelatedPartitions(t *testing.T) {
	ctx := t.Context()
	dataStore, database := newStoreWithHistory(t, 16)
	oldID := insertCancelledTicket(t, database, 14, time.Minute)
	longLivedID := insertCancelledTicket(t, database, 13, 10*24*time.Hour)

	tickets, err := dataStore.GetTickets(ctx, []int64{longLivedID, makeIDWithAge(12)})
	require.NoError(t, err)
	require.NotNil(t, tickets[0])
	require.Nil(t, tickets[1])

	// A lookup that scans the partitions of 7 days ago fails on these locks.
	blocker, err := database.Pool().Begin(ctx)
	require.NoError(t, err)
	defer func() { require.NoError(t, blocker.Rollback(ctx)) }()
	_, err = blocker.Exec(ctx, `DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT inhrelid::regclass::text FROM pg_inherits JOIN pg_class ON oid = inhrelid
			WHERE relkind = 'r' AND pg_get_expr(relpartbound, 0) LIKE '%FROM (''' || (current_date - 7)::text || '%'
		LOOP EXECUTE 'LOCK TABLE ' || name; END LOOP;
		ASSERT FOUND;
	END $$`)
	require.NoError(t, err)

	ids := []int64{oldID, 1, math.MaxInt64, makeIDWithAge(0)}
	tickets, err = dataStore.GetTickets(ctx, ids)
	require.NoError(t, err)
	require.NotNil(t, tickets[0])
	require.Equal(t, []*model.Ticket{nil, nil, nil}, tickets[1:])

	watched, _, err := dataStore.GetTicketsAndMatches(ctx, ids, nil)
	require.NoError(t, err)
	require.Len(t, watched, 1)

	states, err := dataStore.CancelTickets(ctx, ids, model.ReasonCancelled)
	require.NoError(t, err)
	require.Equal(t, []model.TicketState{model.TicketCancelled, "", "", ""}, states)

	matches, err := dataStore.GetMatches(ctx, ids)
	require.NoError(t, err)
	require.Equal(t, make([]*model.Match, len(ids)), matches)

	var rejection *model.Error
	require.ErrorAs(t, dataStore.FinishMatch(ctx, oldID, model.Result{}), &rejection)
	require.Equal(t, model.CodeMatchOver, rejection.Code)
}

func BenchmarkStore_TicketsWithYearOfHistory(b *testing.B) {
	dataStore, database := newStoreWithHistory(b, 365)
	ids := map[string]int64{
		"recent":        insertCancelledTicket(b, database, 0, 0),
		"old":           insertCancelledTicket(b, database, 300, time.Minute),
		"old_missing":   makeIDWithAge(299),
		"before_oldest": 1,
	}
	for name, id := range ids {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := dataStore.GetTickets(b.Context(), []int64{id})
				require.NoError(b, err)
			}
		})
	}
}
