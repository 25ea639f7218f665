-- The pools table has the statistics that matchers publish for each pool, which is one rating partition (`part`) of the
-- queue of a mode and region.

-- Inserts or updates pools. rows is JSON, because its rows contain arrays of different lengths. A NULL waits or
-- matched_at keeps the stored value, so that it survives the move of a pool to another node.
-- name: PoolsSave :exec
INSERT INTO pools SELECT (r).* FROM json_populate_recordset(NULL::pools, @rows::json) AS r
ON CONFLICT (game_mode, region, part) DO UPDATE
SET low_rating = excluded.low_rating, high_rating = excluded.high_rating, node = excluded.node,
    waiting_tickets = excluded.waiting_tickets, waiting_players = excluded.waiting_players,
    queued_per_second = excluded.queued_per_second, players_per_second = excluded.players_per_second,
    mean_wait_seconds = excluded.mean_wait_seconds, rating_step = excluded.rating_step,
    rating_floors = excluded.rating_floors, rating_players = excluded.rating_players,
    arrival_ratings = excluded.arrival_ratings, waits = coalesce(excluded.waits, pools.waits),
    matched_at = coalesce(excluded.matched_at, pools.matched_at), updated_at = excluded.updated_at;

-- Returns the number of queued players of each mode and region that has any.
-- name: PoolsCountWaitingPlayers :many
SELECT game_mode, region, sum(waiting_players)::integer AS players FROM pools WHERE waiting_players > 0 GROUP BY 1, 2;

-- Returns all pools.
-- name: PoolsRead :many
SELECT * FROM pools ORDER BY game_mode, region, part;

-- Returns every current pool of each mode and region that had a pool updated in the last `within`.
-- name: PoolsReadChanged :many
SELECT p.game_mode, p.region, p.high_rating, p.waiting_tickets, p.waiting_players, p.players_per_second, p.waits,
       coalesce(extract(epoch FROM now() - p.matched_at), 1e9)::float8 AS seconds_since_match
FROM pools AS p
WHERE (p.game_mode, p.region) IN (SELECT c.game_mode, c.region FROM pools AS c
                                  WHERE c.updated_at > now() - @within::interval)
  AND p.part <= coalesce((SELECT cardinality(k.ratings) FROM pool_cuts AS k
                          WHERE k.game_mode = p.game_mode AND k.region = p.region), 0)
ORDER BY p.game_mode, p.region, p.part;

-- Returns the arrival rate and the sampled arrival ratings of each pool of the modes and regions.
-- name: PoolsReadLoads :many
SELECT game_mode, region, queued_per_second, arrival_ratings FROM pools
WHERE game_mode = ANY (@game_modes::text[]) AND region = ANY (@regions::text[]) ORDER BY part;

-- Deletes the pools that were merged into others, and the pools and boundaries of modes and regions that are not
-- listed.
-- name: PoolsPrune :exec
WITH cuts AS (DELETE FROM pool_cuts AS k
              WHERE k.game_mode <> ALL (@game_modes::text[]) OR k.region <> ALL (@regions::text[]))
DELETE FROM pools AS p
WHERE p.game_mode <> ALL (@game_modes::text[]) OR p.region <> ALL (@regions::text[])
   OR p.part > coalesce((SELECT cardinality(k.ratings) FROM pool_cuts AS k
                         WHERE k.game_mode = p.game_mode AND k.region = p.region), 0);
