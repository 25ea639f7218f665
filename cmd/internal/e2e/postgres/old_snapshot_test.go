package postgres

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/localpg"
	"github.com/muster/muster/server/api"
)

const oldSnapshotConfig = `
fleets: {arena: {}}
modes:
  hosted: {teams: {count: 2, size: 1}, fleet: arena}
  waiting: {teams: {count: 2, size: 1}}
  large: {teams: {count: 2, size: 20}}
`

// deadEntriesSQL simulates the hundreds of millions of dead index entries that a snapshot of hours retains. Row 1 of
// each table is first in its indexes, is invisible to the user "node", and takes longer than a transaction's timeout to
// skip.
const deadEntriesSQL = `
CREATE ROLE node LOGIN PASSWORD 'node' IN ROLE pg_read_all_data, pg_write_all_data;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA history TO node;

INSERT INTO tickets (id, queued_at, expires_at, queued_xid, rating, config_version, size, game_mode, region, details)
VALUES (1, now() - interval '5 hours', now() - interval '5 hours', '3', 0, 1, 1, 'waiting', 'default', '{}');
ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
CREATE POLICY dead_entries ON tickets USING (id <> 1 OR pg_sleep(10.1)::text <> '');

INSERT INTO matches (id, formed_at, state_since, deadline, due_at, config_version, revision, state, game_mode, region, fleet, build,
                     datacenter, places, setup, private, backfill, open, unmodified, server_address)
SELECT 1, old, old, old, old, 1, 1, 'ALLOCATING', 'hosted', 'default', 'arena', '', '', '[]', '{}', false, false, false, false, ''
FROM (SELECT now() - interval '5 hours' AS old) AS times;
ALTER TABLE matches ENABLE ROW LEVEL SECURITY;
CREATE POLICY dead_entries ON matches USING (id <> 1 OR pg_sleep(10.1)::text <> '')`

func TestNode_StartsUnderOldSnapshot(t *testing.T) {
	t.Parallel()
	env := installMuster(t, dbtest.StartPostgres(t, localpg.Options{}), oldSnapshotConfig)
	previousNode := env.StartNode()
	game := env.RegisterGameServer("arena")
	tickets := env.EnqueueAll([]api.TicketRequest{
		testenv.NewTicketRequest("waiting", 1500, "old"),
		testenv.NewTicketRequest("large", 1500, "overdue"),
	})
	previousNode.Stop()
	env.Exec("UPDATE servers SET state_since = now() - interval '1 hour' WHERE id = $1", int64(game.ServerID))
	env.Exec("UPDATE tickets SET expires_at = now() - interval '1 hour' WHERE id = $1", int64(tickets[1].TicketID))
	// An id starts with its creation time in seconds, from bit 31.
	env.Exec(`WITH moved AS (UPDATE tickets SET id = id - (600::bigint << 31) WHERE id = $1 RETURNING id)
		UPDATE players SET ticket_id = (SELECT id FROM moved) WHERE ticket_id = $1`, int64(tickets[0].TicketID))
	env.Exec(deadEntriesSQL)

	env.DatabaseURL += "&user=node&password=node"
	env.Client = env.StartNode().Client

	newPlayers := env.EnqueueSolos("hosted", "new1", "new2")
	testenv.ExpectAll(api.MessageMatched, newPlayers...)
	testenv.ExpectAll(api.MessageServer, newPlayers...)
	env.EnqueueSolos("waiting", "new3")[0].Expect(api.MessageMatched)
	env.WaitUntil("the ticket that expired before the node started ends", func() bool {
		ticket, err := env.Ticket(t.Context(), tickets[1].TicketID)
		require.NoError(t, err)
		return ticket.State == api.TicketExpired
	})
}
