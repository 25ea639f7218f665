-- The history.matches table has a row for every match from the moment it forms, partitioned by the day of formed_at.
-- The since and until parameters bound the partitions that a query reads.

-- Returns the 12 newest matches of a mode and region; an empty value matches all. It searches only the 20,000 newest
-- matches, so that a rare mode costs no more than a common one.
-- name: HistoryMatchesListNewest :many
SELECT * FROM (
    SELECT id, formed_at, game_mode, region, state, reason, players, mean_rating, skill_spread, team_gap,
           max_wait_seconds
    FROM history.matches WHERE formed_at >= @since::timestamptz ORDER BY id DESC LIMIT 20000
) AS newest
WHERE (@game_mode::text = '' OR game_mode = @game_mode::text) AND (@region::text = '' OR region = @region::text)
ORDER BY id DESC LIMIT 12;

-- Returns the quality metrics and the state timestamps of one match.
-- name: HistoryMatchesGetQuality :many
SELECT formed_at, state, reason, skill_spread, team_gap, mean_rating, team_ratings, max_wait_seconds, max_ping_ms,
       accepted_at, ready_at, started_at, ended_at
FROM history.matches WHERE id = sqlc.arg(id) AND formed_at >= sqlc.arg(since) AND formed_at < sqlc.arg(until);

-- Inserts new matches. A ping of -1 is stored as NULL.
-- name: HistoryMatchesInsert :exec
INSERT INTO history.matches (id, formed_at, config_version, game_mode, region, fleet, build, datacenter, private, setup,
                             state, reason, server_address, players, skill_spread, team_gap, mean_rating, team_ratings,
                             mean_wait_seconds, max_wait_seconds, mean_ping_ms, max_ping_ms, accepted_at, started_at,
                             ended_at)
SELECT m.id, now(), m.config_version, m.game_mode, m.region, m.fleet, m.build, m.datacenter, m.private, m.setup,
       m.state, m.reason, '', m.players, m.spread, m.gap, m.rating, m.team_ratings::float8[], m.mean_wait,
       m.max_wait, nullif(m.mean_ping, -1), nullif(m.max_ping, -1), CASE WHEN m.state <> 'FORMING' THEN now() END,
       CASE WHEN m.state IN ('IN_PROGRESS', 'ENDED') THEN now() END, CASE WHEN m.state = 'ENDED' THEN now() END
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@config_versions::integer[]) AS config_version,
             unnest(@game_modes::text[]) AS game_mode, unnest(@regions::text[]) AS region,
             unnest(@fleets::text[]) AS fleet, unnest(@builds::text[]) AS build,
             unnest(@datacenters::text[]) AS datacenter, unnest(@private::boolean[]) AS private,
             unnest(@setups::json[]) AS setup, unnest(@states::text[]) AS state, unnest(@reasons::text[]) AS reason,
             unnest(@players::smallint[]) AS players, unnest(@spreads::float8[]) AS spread,
             unnest(@gaps::float8[]) AS gap, unnest(@ratings::float8[]) AS rating,
             unnest(@team_ratings::text[]) AS team_ratings, unnest(@mean_waits::float8[]) AS mean_wait,
             unnest(@max_waits::float8[]) AS max_wait, unnest(@mean_pings::real[]) AS mean_ping,
             unnest(@max_pings::smallint[]) AS max_ping) AS m;

-- Records state changes. The caller holds the locks of the live matches. The pings are final once a server is bound.
-- name: HistoryMatchesUpdate :exec
UPDATE history.matches AS h
SET state = m.state, reason = m.reason, build = m.build, datacenter = m.datacenter, server_address = m.server_address,
    server_id = nullif(m.server_id, 0), placings = nullif(m.placings, '')::smallint[],
    mean_ping_ms = CASE WHEN h.ready_at IS NULL AND m.max_ping >= 0 THEN m.mean_ping ELSE h.mean_ping_ms END,
    max_ping_ms = CASE WHEN h.ready_at IS NULL AND m.max_ping >= 0 THEN m.max_ping ELSE h.max_ping_ms END,
    accepted_at = coalesce(h.accepted_at, CASE WHEN m.state <> 'DISSOLVED' THEN now() END),
    ready_at = coalesce(h.ready_at, CASE WHEN m.server_id <> 0 THEN now() END),
    started_at = coalesce(h.started_at, CASE WHEN m.state IN ('IN_PROGRESS', 'ENDED') THEN now() END),
    ended_at = CASE WHEN m.state IN ('ENDED', 'DISSOLVED') THEN now() END
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@states::text[]) AS state, unnest(@reasons::text[]) AS reason,
             unnest(@builds::text[]) AS build, unnest(@datacenters::text[]) AS datacenter,
             unnest(@server_addresses::text[]) AS server_address, unnest(@server_ids::bigint[]) AS server_id,
             unnest(@placings::text[]) AS placings, unnest(@mean_pings::real[]) AS mean_ping,
             unnest(@max_pings::smallint[]) AS max_ping) AS m
WHERE h.id = ANY (@ids::bigint[]) AND h.formed_at BETWEEN @since::timestamptz AND @until::timestamptz AND h.id = m.id;

-- Returns matches by ID.
-- name: HistoryMatchesRead :many
SELECT id, formed_at, config_version, state, reason, game_mode, region, fleet, build, datacenter, private, setup,
       server_id, server_address, ended_at, placings
FROM history.matches WHERE id = ANY (@ids::bigint[]) AND formed_at BETWEEN @since::timestamptz AND @until::timestamptz;

-- Sets the placings of an ended match that has none. Locks the row; the loser of a race waits, and then returns no row.
-- name: HistoryMatchesRecordResult :many
UPDATE history.matches SET placings = @placings::smallint[]
WHERE id = @id AND formed_at = @formed_at AND placings IS NULL
RETURNING id;
