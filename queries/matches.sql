-- The matches table has the live matches. A match's row lock also protects its seats and its tickets. A transaction
-- locks matches after parties and hosts, and before tickets, servers and players.

-- Locks matches in ID order. The loser of a race waits, and then sees the winner's row, or no row if the match has
-- ended.
-- name: MatchesLock :many
SELECT * FROM matches WHERE id = ANY (@ids::bigint[]) ORDER BY id FOR UPDATE;

-- Locks the matches whose deadline has passed, earliest first. It skips locked matches, because the holder of the lock
-- enforces their deadlines.
-- name: MatchesLockDue :many
SELECT * FROM matches WHERE due_at BETWEEN @since::timestamptz AND now()
ORDER BY due_at LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Returns live matches by ID.
-- name: MatchesRead :many
SELECT * FROM matches WHERE id = ANY (@ids::bigint[]);

-- Returns the matches that have a seat to backfill and whose host is not silent.
-- name: MatchesListOpen :many
SELECT m.* FROM matches AS m
WHERE m.open AND m.game_mode = ANY (@game_modes::text[])
  AND (SELECT NOT host_is_silent(h.seen_at, h.timeout, h.disconnected_at) FROM hosts AS h
       WHERE h.id = (SELECT s.host_id FROM servers AS s WHERE s.id = m.server_id));

-- Returns the matches that wait for a server, longest wait first.
-- name: MatchesListAllocating :many
SELECT id, fleet, build, places, state_since, config_version FROM matches
WHERE state = 'ALLOCATING' AND state_since >= @since::timestamptz ORDER BY state_since, id;

-- Inserts new matches, and updates changed matches that this transaction has locked.
-- name: MatchesSave :exec
INSERT INTO matches (id, seats_stamp, formed_at, state_since, deadline, due_at, config_version, revision, state,
                     game_mode, region, fleet, build, datacenter, places, setup, private, backfill, open, unmodified,
                     server_address, server_id)
SELECT unnest(@ids::bigint[]), unnest(@seats_stamps::bigint[]), unnest(@formed_at::timestamptz[]),
       unnest(@state_since::timestamptz[]), unnest(@deadlines::timestamptz[]), unnest(@due_at::timestamptz[]),
       unnest(@config_versions::integer[]), unnest(@revisions::integer[]), unnest(@states::text[]),
       unnest(@game_modes::text[]), unnest(@regions::text[]), unnest(@fleets::text[]), unnest(@builds::text[]),
       unnest(@datacenters::text[]), unnest(@places::json[]), unnest(@setups::json[]), unnest(@private::boolean[]),
       unnest(@backfill::boolean[]), unnest(@open::boolean[]), unnest(@unmodified::boolean[]),
       unnest(@server_addresses::text[]), nullif(unnest(@server_ids::bigint[]), 0)
ON CONFLICT (id) DO UPDATE
SET state = excluded.state, state_since = excluded.state_since, deadline = excluded.deadline, due_at = excluded.due_at,
    revision = excluded.revision, seats_stamp = excluded.seats_stamp, build = excluded.build,
    datacenter = excluded.datacenter, backfill = excluded.backfill, open = excluded.open,
    unmodified = excluded.unmodified, server_address = excluded.server_address, server_id = excluded.server_id;

-- Deletes matches that this transaction has locked.
-- name: MatchesDelete :exec
DELETE FROM matches WHERE id = ANY (@ids::bigint[]);

-- Returns those of the matches whose host is silent, so that their server may have failed.
-- name: MatchesListWithStaleHost :many
SELECT s.match_id::bigint FROM servers AS s
WHERE s.match_id = ANY (@ids::bigint[])
  AND (SELECT host_is_silent(h.seen_at, h.timeout, h.disconnected_at) FROM hosts AS h WHERE h.id = s.host_id);

-- Returns whether a player has connected, for those of the matches that are live and have a server.
-- name: MatchesGetConnectStatus :many
SELECT m.id, (m.state = 'IN_PROGRESS' OR EXISTS (
           SELECT 1 FROM seats AS s
           WHERE s.match_id = m.id AND s.state IN ('CONNECTED', 'DISCONNECTED') OFFSET 0))::boolean AS connected
FROM matches AS m WHERE m.id = ANY (@ids::bigint[]) AND m.server_id IS NOT NULL;

-- Returns the earliest deadline that has passed, or now: the lower bound for MatchesLockDue.
-- name: MatchesGetDeadlineFloor :one
SELECT least(now(), (SELECT min(due_at) FROM matches WHERE due_at <= now()))::timestamptz;

-- Returns the start of the longest wait for a server, or now: the lower bound for MatchesListAllocating.
-- name: MatchesGetAllocatingFloor :one
SELECT least(now(), (SELECT min(state_since) FROM matches WHERE state = 'ALLOCATING'))::timestamptz;
