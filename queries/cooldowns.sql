-- The cooldowns table has the strike count of each penalized player, and the time until which they cannot queue.

-- Adds a strike to each player, after subtracting one for each forget_after_seconds since the last strike. Locks the
-- rows in the order of player_ids, which must be sorted. The loser of a race waits, and then adds to the winner's
-- count.
-- name: CooldownsAddStrike :exec
INSERT INTO cooldowns AS c (player_id, reason, strikes, struck_at, ends_at)
SELECT unnest(@player_ids::text[]), unnest(@reasons::text[]), 1, now(), now()
ON CONFLICT (player_id) DO UPDATE
SET reason = excluded.reason, struck_at = now(),
    strikes = least(@most_strikes::integer, 1 + greatest(
        0, c.strikes - floor(extract(epoch FROM now() - c.struck_at) / @forget_after_seconds::float8)));

-- Sets ends_at from the element of steps that each player's strike count selects. The caller holds the row locks, from
-- CooldownsAddStrike.
-- name: CooldownsStart :exec
UPDATE cooldowns SET ends_at = now() + (@steps::interval[])[least(strikes, cardinality(@steps::interval[]))]
WHERE player_id = ANY (@player_ids::text[]);

-- Deletes the rows whose cooldown has ended and whose strikes have all decayed. It skips locked rows, which are
-- receiving another strike.
-- name: CooldownsDeleteDecayed :many
DELETE FROM cooldowns
WHERE player_id = ANY (ARRAY(
    SELECT c.player_id FROM cooldowns AS c
    WHERE NOT restriction_is_active(c.ends_at)
      AND extract(epoch FROM now() - c.struck_at) > c.strikes * @forget_after_seconds::float8
    LIMIT @max_rows FOR UPDATE SKIP LOCKED))
RETURNING player_id;

-- Returns the active cooldowns of the players.
-- name: CooldownsListActive :many
SELECT player_id, reason, strikes, ends_at FROM cooldowns
WHERE player_id = ANY (@player_ids::text[]) AND restriction_is_active(ends_at);

-- Deletes a player's cooldown and strikes.
-- name: CooldownsDelete :exec
DELETE FROM cooldowns WHERE player_id = @player_id;
