-- The bans table has one row for each player who was banned. An expired ban keeps its row, and has no effect.

-- Inserts or replaces a player's ban. A duration of zero means permanent.
-- name: BansSave :exec
INSERT INTO bans (player_id, reason, ends_at) VALUES (@player_id, @reason, now() + nullif(@duration::interval, '0'))
ON CONFLICT (player_id) DO UPDATE SET reason = excluded.reason, banned_at = now(), ends_at = excluded.ends_at;

-- Deletes a player's ban, if there is one.
-- name: BansDelete :exec
DELETE FROM bans WHERE player_id = @player_id;

-- Returns the active bans of the players.
-- name: BansListActive :many
SELECT * FROM bans WHERE player_id = ANY (@player_ids::text[]) AND restriction_is_active(ends_at);

-- Returns a player's active ban and active cooldown, with the labels that the console shows.
-- name: BansListRestrictions :many
SELECT 'Banned'::text AS bar, b.reason, b.ends_at FROM bans AS b
WHERE b.player_id = @player_id AND restriction_is_active(b.ends_at)
UNION ALL
SELECT 'In cooldown', c.reason, c.ends_at FROM cooldowns AS c
WHERE c.player_id = @player_id AND restriction_is_active(c.ends_at);
