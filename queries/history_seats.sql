-- The history.seats table has a row for every vacated seat, partitioned by the day of ended_at.

-- Returns a player's seats that ended in [since, before), newest first, with their matches.
-- name: HistorySeatsListByPlayer :many
SELECT s.match_id, s.ticket_id, s.skill, s.state, s.party_size, s.queued_at, s.seated_at, s.ended_at,
       m.game_mode, m.region, m.team_gap, coalesce(m.placings[s.team + 1], 0)::integer AS placing
FROM (SELECT * FROM history.seats AS h WHERE h.player_id = @player_id AND h.ended_at >= @since AND h.ended_at < @before
      ORDER BY h.ended_at DESC LIMIT @max_rows) AS s
JOIN history.matches AS m ON m.id = s.match_id AND m.formed_at <= s.seated_at
                         AND m.formed_at >= sqlc.arg(since)::timestamptz - interval '7 days' AND m.formed_at < @before
ORDER BY s.ended_at DESC;

-- Replaces player_id with alias in the seats that ended in [since, until).
-- name: HistorySeatsRenamePlayer :execrows
UPDATE history.seats SET player_id = @alias
WHERE player_id = @player_id AND ended_at >= @since::timestamptz AND ended_at < @until::timestamptz;

-- Inserts vacated seats. A ping of -1 is stored as NULL.
-- name: HistorySeatsInsert :exec
INSERT INTO history.seats (match_id, player_id, ticket_id, skill, queued_at, seated_at, team, party_size, role, state,
                           ping_ms, ended_at)
SELECT unnest(@match_ids::bigint[]), unnest(@player_ids::text[]), unnest(@ticket_ids::bigint[]),
       unnest(@skills::float8[]), unnest(@queued_at::timestamptz[]), unnest(@seated_at::timestamptz[]),
       unnest(@teams::smallint[]), unnest(@party_sizes::smallint[]), unnest(@roles::text[]), unnest(@states::text[]),
       nullif(unnest(@pings::smallint[]), -1), now();

-- Returns the vacated seats of the matches, with the columns of the seats table.
-- name: HistorySeatsRead :many
SELECT match_id, ticket_id, skill, queued_at, seated_at, ended_at AS state_since, team, party_size, player_id, role,
       state, ping_ms, NULL::timestamptz AS deadline
FROM history.seats
WHERE match_id = ANY (@match_ids::bigint[]) AND ended_at BETWEEN @since::timestamptz AND @until::timestamptz;

-- Returns each player's opponents of the last `seconds`, most recent first. A seat reaches history when it is vacated,
-- so an opponent who is still playing is not listed; that opponent cannot queue either.
-- name: HistorySeatsListRecentOpponents :many
WITH own AS MATERIALIZED (
    SELECT s.player_id, s.match_id, s.team, s.ended_at FROM history.seats AS s
    WHERE s.player_id = ANY (@player_ids::text[]) AND s.state IN ('PLAYED', 'LEFT')
      AND s.ended_at BETWEEN now() - make_interval(secs => @seconds::float8) AND now() + '1 minute'
)
SELECT own.player_id::text AS player_id, other.player_id::text AS opponent_id,
       greatest(0, extract(epoch FROM now() - max(own.ended_at)))::float8 AS seconds_ago
FROM history.seats AS other JOIN own ON own.match_id = other.match_id AND own.team <> other.team
WHERE other.match_id = ANY (ARRAY(SELECT DISTINCT match_id FROM own)) AND other.state IN ('PLAYED', 'LEFT')
  AND other.ended_at BETWEEN now() - make_interval(secs => @seconds::float8) - '1 day'::interval AND now() + '1 minute'
GROUP BY 1, 2
ORDER BY 3, 2;
