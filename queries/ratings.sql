-- The ratings table has each player's stored rating by game mode. The row whose game_mode is empty is the player's
-- general rating.

-- Returns all ratings of the players.
-- name: RatingsRead :many
SELECT * FROM ratings WHERE player_id = ANY (@player_ids::text[]);

-- Inserts or replaces ratings. A deviation of 0 means unspecified, and keeps the stored one. Locks in the order given,
-- which must be sorted and distinct. The loser of a race waits, and then overwrites the winner's values.
-- name: RatingsSet :exec
INSERT INTO ratings (player_id, game_mode, skill, deviation)
SELECT unnest(@player_ids::text[]), unnest(@game_modes::text[]), unnest(@skills::float8[]),
       unnest(@deviations::float8[])
ON CONFLICT (player_id, game_mode) DO UPDATE
SET skill = excluded.skill, deviation = coalesce(nullif(excluded.deviation, 0), ratings.deviation), updated_at = now();

-- Deletes a player's ratings, cooldown and expired ban. It returns whether an active ban remains, and whether any row
-- was deleted.
-- name: RatingsErasePlayer :one
WITH rated AS (DELETE FROM ratings AS r WHERE r.player_id = @player_id RETURNING 1),
     struck AS (DELETE FROM cooldowns AS c WHERE c.player_id = @player_id RETURNING 1),
     lapsed AS (DELETE FROM bans AS b
                WHERE b.player_id = @player_id AND NOT restriction_is_active(b.ends_at) RETURNING 1)
SELECT EXISTS (SELECT FROM bans AS b WHERE b.player_id = @player_id AND restriction_is_active(b.ends_at)) AS banned,
       EXISTS (SELECT FROM rated UNION ALL SELECT FROM struck UNION ALL SELECT FROM lapsed) AS deleted;

-- Locks and returns ratings in the order given, which must be sorted. A player with no rating in the mode gets a copy
-- of their general rating, or else default_skill. The loser of a race waits, and then sees the winner's update.
-- name: RatingsLock :many
INSERT INTO ratings AS r (player_id, game_mode, skill, deviation)
SELECT w.player_id, w.game_mode,
       coalesce((SELECT g.skill FROM ratings AS g WHERE g.player_id = w.player_id AND g.game_mode = ''),
                w.default_skill),
       coalesce((SELECT g.deviation FROM ratings AS g WHERE g.player_id = w.player_id AND g.game_mode = ''), 0)
FROM (SELECT unnest(@player_ids::text[]) COLLATE "C" AS player_id, unnest(@game_modes::text[]) AS game_mode,
             unnest(@default_skills::float8[]) AS default_skill) AS w
ON CONFLICT (player_id, game_mode) DO UPDATE SET updated_at = now()
RETURNING r.player_id, r.game_mode, r.skill, r.deviation;

-- Updates ratings that this transaction has locked.
-- name: RatingsUpdate :exec
INSERT INTO ratings (player_id, game_mode, skill, deviation)
SELECT unnest(@player_ids::text[]), unnest(@game_modes::text[]), unnest(@skills::float8[]),
       unnest(@deviations::float8[])
ON CONFLICT (player_id, game_mode) DO UPDATE SET skill = excluded.skill, deviation = excluded.deviation;
