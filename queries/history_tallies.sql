-- The history.tallies table has the rollups behind the console's charts: one row for each step size, time bucket, mode
-- and region. The single row of history.tallied is the watermark before which all matches are included.

-- Returns the time range that can be rolled up now. formed_at is the start time of a match's transaction, so the range
-- ends before the start of any node's open transaction. A transaction that writes matches lasts at most 10 seconds.
-- name: RollupsGetDueRange :one
SELECT t.until AS since, (SELECT coalesce(min(a.xact_start), now()) - interval '1 second'
                          FROM pg_catalog.pg_stat_activity AS a
                          WHERE a.datname = current_database() AND a.application_name LIKE 'muster-%'
                            AND a.xact_start > now() - interval '15 seconds')::timestamptz AS until
FROM history.tallied AS t;

-- Adds the matches that formed in [since, until) to the rollups of each step, and advances the watermark. Locks the
-- watermark row first. The loser of a race waits, finds the watermark changed, and adds nothing. Live and vacated seats
-- are read in one statement, so each is counted once. The waits of a busy queue are sampled from 100 to 200 evenly
-- spaced matches, and scaled up.
-- name: RollupsAdd :exec
WITH claimed AS (
    UPDATE history.tallied SET until = @until::timestamptz WHERE until = @since::timestamptz RETURNING until
), formed AS (
    SELECT date_bin((@steps::interval[])[1], formed_at, 'epoch') AS tick, game_mode, region, count(*) AS matches,
           sum(skill_spread) AS spread, sum(team_gap) AS gap, array_agg(id) AS ids
    FROM history.matches
    WHERE id >= history.id_at(sqlc.arg(since)::timestamptz - interval '2 minutes')
      AND formed_at >= @since::timestamptz AND formed_at < @until::timestamptz AND NOT private
    GROUP BY 1, 2, 3
), sampled AS MATERIALIZED (
    SELECT tick, game_mode, region, matches,
           ARRAY(SELECT u.id FROM unnest(ids) WITH ORDINALITY AS u (id, n) WHERE u.n % (matches / 200 + 1) = 0) AS ids
    FROM formed
), facts AS (
    SELECT tick, game_mode, region, 0 AS waiting, matches, spread, gap, NULL::integer AS bucket, 0 AS players
    FROM formed
    UNION ALL
    SELECT f.tick, f.game_mode, f.region, 0, 0, 0, 0, w.bucket, w.players * f.matches / cardinality(f.ids)
    FROM sampled AS f, LATERAL (
        SELECT width_bucket(date_part('epoch', seated.wait), @wait_bounds::float8[]) AS bucket, count(*) AS players
        FROM (SELECT s.seated_at - s.queued_at AS wait FROM seats AS s WHERE s.match_id = ANY (f.ids)
              UNION ALL
              SELECT s.seated_at - s.queued_at FROM history.seats AS s
              WHERE s.match_id = ANY (f.ids) AND s.ended_at >= @since::timestamptz AND s.ended_at >= f.tick) AS seated
        GROUP BY 1) AS w
    UNION ALL
    SELECT @until::timestamptz, p.game_mode, p.region, p.waiting_players, 0, 0, 0, NULL, 0 FROM pools AS p
    WHERE p.waiting_players > 0
), buckets AS (
    SELECT step, date_bin(step, tick, 'epoch') AS starts_at, game_mode, region, bucket, sum(waiting) AS waiting,
           sum(matches) AS matches, sum(spread) AS spread, sum(gap) AS gap, sum(players) AS players
    FROM claimed, facts, unnest(@steps::interval[]) AS step GROUP BY 1, 2, 3, 4, 5
)
INSERT INTO history.tallies AS t (step, starts_at, game_mode, region, waiting_players, matches, spread_sum, gap_sum,
                                  waits)
SELECT step, starts_at, game_mode, region, sum(waiting), sum(matches), sum(spread), sum(gap),
       coalesce(jsonb_object_agg(bucket, players) FILTER (WHERE bucket IS NOT NULL), '{}')
FROM buckets GROUP BY 1, 2, 3, 4
ON CONFLICT (step, starts_at, game_mode, region) DO UPDATE
SET waiting_players = greatest(t.waiting_players, excluded.waiting_players), matches = t.matches + excluded.matches,
    spread_sum = t.spread_sum + excluded.spread_sum, gap_sum = t.gap_sum + excluded.gap_sum,
    waits = t.waits || (
        SELECT coalesce(jsonb_object_agg(key, value::bigint + coalesce((t.waits -> key)::bigint, 0)), '{}')
        FROM jsonb_each(excluded.waits));

-- Returns the time before which all matches are included in the rollups.
-- name: RollupsGetWatermark :one
SELECT until FROM history.tallied;

-- Returns the rollups of one step size. An empty game_mode or region matches all.
-- name: RollupsRead :many
SELECT starts_at, game_mode, region, waiting_players, matches, spread_sum, gap_sum, waits FROM history.tallies
WHERE step = @step AND starts_at >= @since AND starts_at <= @until
  AND (@game_mode::text = '' OR game_mode = @game_mode::text) AND (@region::text = '' OR region = @region::text);

-- Deletes the rollups that are more than kept_steps steps old.
-- name: RollupsPrune :exec
DELETE FROM history.tallies WHERE starts_at < now() - step * sqlc.arg(kept_steps)::integer;
