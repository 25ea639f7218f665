-- Defines the conditions that several queries share. Each function is one SQL expression, which the planner inlines.

-- +goose Up

-- Whether a ban or a cooldown applies now. A permanent ban has a NULL ends_at.
-- +goose StatementBegin
CREATE FUNCTION restriction_is_active(ends_at timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT ends_at IS NULL OR ends_at > now()
$$;
-- +goose StatementEnd

-- The start of the current uptime period, given the row of the uptime table. A new period starts now if the row has
-- not been updated for longer than gap, or if PostgreSQL has restarted since.
-- +goose StatementBegin
CREATE FUNCTION uptime_start(up_since timestamptz, seen_at timestamptz, gap interval) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN seen_at < now() - gap OR seen_at < pg_postmaster_start_time() THEN now() ELSE up_since END
$$;
-- +goose StatementEnd

-- Returns the active cooldowns and bans of the players, each as a row of bans whose reason is 'cooldown' or 'banned'.
-- A volatile function takes a new snapshot, so it sees a cooldown from the transaction that its caller has just waited
-- for. The value of held is unused: the caller passes it so that its INSERT is evaluated first.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION barred_players(player_ids text[], held bigint) RETURNS SETOF bans
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN QUERY
    SELECT c.player_id, 'cooldown', c.struck_at, c.ends_at FROM cooldowns AS c
    WHERE c.player_id = ANY (player_ids) AND restriction_is_active(c.ends_at)
    UNION ALL
    SELECT b.player_id, 'banned', b.banned_at, b.ends_at FROM bans AS b
    WHERE b.player_id = ANY (player_ids) AND restriction_is_active(b.ends_at);
END
$$;
-- +goose StatementEnd

-- +goose Down

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION barred_players(player_ids text[], held bigint) RETURNS SETOF bans
LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN QUERY
    SELECT c.player_id, 'cooldown', c.struck_at, c.ends_at FROM cooldowns AS c
    WHERE c.player_id = ANY (player_ids) AND c.ends_at > now()
    UNION ALL
    SELECT b.player_id, 'banned', b.banned_at, b.ends_at FROM bans AS b
    WHERE b.player_id = ANY (player_ids) AND (b.ends_at IS NULL OR b.ends_at > now());
END
$$;
-- +goose StatementEnd
DROP FUNCTION uptime_start, restriction_is_active;
