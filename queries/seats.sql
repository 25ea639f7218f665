-- The seats table has the held seats of live matches. A transaction that writes a seat holds the lock of its match. In
-- the parameters, a ping of -1 and Go's zero time are stored as NULL.

-- Returns the held seats of the matches.
-- name: SeatsRead :many
SELECT * FROM seats WHERE match_id = ANY (@match_ids::bigint[]);

-- Inserts new seats.
-- name: SeatsInsert :exec
INSERT INTO seats (match_id, player_id, ticket_id, skill, queued_at, seated_at, state_since, team, party_size, role,
                   state, ping_ms, deadline)
SELECT unnest(@match_ids::bigint[]), unnest(@player_ids::text[]), unnest(@ticket_ids::bigint[]),
       unnest(@skills::float8[]), unnest(@queued_at::timestamptz[]), now(), now(),
       unnest(@teams::smallint[]), unnest(@party_sizes::smallint[]), unnest(@roles::text[]), unnest(@states::text[]),
       nullif(unnest(@pings::smallint[]), -1), nullif(unnest(@deadlines::timestamptz[]), '0001-01-01 00:00Z');

-- Updates seats. distinct_match_ids is match_ids without duplicates, and bounds the index scan.
-- name: SeatsUpdate :exec
UPDATE seats AS s
SET state = u.state, state_since = u.state_since, ping_ms = nullif(u.ping, -1),
    deadline = nullif(u.deadline, '0001-01-01 00:00Z')
FROM (SELECT unnest(@match_ids::bigint[]) AS match_id, unnest(@player_ids::text[]) AS player_id,
             unnest(@states::text[]) AS state, unnest(@state_since::timestamptz[]) AS state_since,
             unnest(@pings::smallint[]) AS ping, unnest(@deadlines::timestamptz[]) AS deadline) AS u
WHERE s.match_id = ANY (@distinct_match_ids::bigint[]) AND s.match_id = u.match_id AND s.player_id = u.player_id;

-- Deletes vacated seats. distinct_match_ids is match_ids without duplicates, and bounds the index scan.
-- name: SeatsDelete :exec
DELETE FROM seats
WHERE match_id = ANY (@distinct_match_ids::bigint[])
  AND (match_id, player_id) IN (SELECT unnest(@match_ids::bigint[]), unnest(@player_ids::text[]));
