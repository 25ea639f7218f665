-- The pool_cuts table has the rating boundaries that divide the queue of a mode and region into pools.

-- Returns the boundaries of every queue that is divided.
-- name: PoolBoundariesRead :many
SELECT * FROM pool_cuts WHERE cardinality(ratings) > 0;

-- Inserts or replaces the boundaries of one queue.
-- name: PoolBoundariesSave :exec
INSERT INTO pool_cuts (game_mode, region, ratings, tiebreaks) VALUES (@game_mode, @region, @ratings, @tiebreaks)
ON CONFLICT (game_mode, region) DO UPDATE SET ratings = excluded.ratings, tiebreaks = excluded.tiebreaks;
