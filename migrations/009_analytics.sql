-- The analytics schema: a stable, commented interface to history, and a role that may read nothing else.

-- +goose Up
CREATE SCHEMA analytics;
COMMENT ON SCHEMA analytics IS 'What Muster matched, for analysts. Columns may be added; none is renamed or removed.';

-- Comments on a view, and on its columns, which follow as pairs of name and comment.
-- +goose StatementBegin
CREATE FUNCTION pg_temp.describe(view_name text, about text, VARIADIC pairs text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW analytics.%I IS %L', view_name, about);
    FOR i IN 1..cardinality(pairs) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN analytics.%I.%I IS %L', view_name, pairs[i], pairs[i + 1]);
    END LOOP;
END
$$;
-- +goose StatementEnd

CREATE VIEW analytics.matches AS
SELECT id AS match_id, formed_at, game_mode, region, datacenter, fleet, build, config_version, private, state,
       nullif(reason, '') AS reason, players, mean_rating, skill_spread, team_gap, team_ratings, placings,
       mean_wait_seconds, max_wait_seconds, mean_ping_ms, max_ping_ms, server_id, accepted_at, ready_at, started_at, ended_at,
       date_part('epoch', ready_at - accepted_at) AS server_wait_seconds,
       date_part('epoch', ended_at - started_at) AS duration_seconds
FROM history.matches;
SELECT pg_temp.describe('matches', 'A row for each match, running or over. Ratings and waits are those of the moment that it formed.',
    'match_id', 'The id that the API gives.',
    'formed_at', 'When it formed. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'datacenter', 'Where it is played.',
    'fleet', 'The fleet of its server; empty in a mode that has none.',
    'build', 'The server build; empty for any.',
    'config_version', 'The version of the configuration that made it.',
    'private', 'Whether its players chose each other. The summary views leave such matches out.',
    'state', 'FORMING, ALLOCATING, READY or IN_PROGRESS while it runs; then ENDED or DISSOLVED.',
    'reason', 'Why it ended or dissolved.',
    'players', 'How many players it formed with.',
    'mean_rating', 'The mean skill of those players.',
    'skill_spread', 'The highest ticket rating minus the lowest.',
    'team_gap', 'The highest team rating minus the lowest.',
    'team_ratings', 'The mean rating of each team, premade bonus included. The first team is [1].',
    'placings', 'The placing of each team, where 1 wins. Null without a result.',
    'mean_wait_seconds', 'The mean time that its players had queued.',
    'max_wait_seconds', 'The longest time that one of them had queued.',
    'mean_ping_ms', 'The mean ping to the datacenter, of the players who gave one.',
    'max_ping_ms', 'The worst of those pings.',
    'server_id', 'Its game server.',
    'accepted_at', 'When the ready check passed; formed_at if there is none.',
    'ready_at', 'When it got its server.',
    'started_at', 'When play began.',
    'ended_at', 'When it ended or dissolved.',
    'server_wait_seconds', 'From accepted_at to ready_at.',
    'duration_seconds', 'From started_at to ended_at.');

CREATE VIEW analytics.seats AS
SELECT match_id, ticket_id, player_id, team + 1 AS team, role, party_size, skill, ping_ms, state, queued_at, seated_at, ended_at,
       date_part('epoch', seated_at - queued_at) AS wait_seconds
FROM history.seats;
SELECT pg_temp.describe('seats', 'A row for each player in each match, from when they leave it or it is over.',
    'match_id', 'The match.',
    'ticket_id', 'The ticket that brought the player.',
    'player_id', 'The player.',
    'team', 'The team, from 1: an index into team_ratings and placings.',
    'role', 'The role played; empty in a mode that has none.',
    'party_size', 'The players on the ticket.',
    'skill', 'The skill of the player when they queued.',
    'ping_ms', 'Their ping to the datacenter, if they gave one.',
    'state', 'PLAYED, LEFT, NO_SHOW, DECLINED, NO_ANSWER, or RELEASED through no fault of their own.',
    'queued_at', 'When the ticket was queued.',
    'seated_at', 'When they got the seat. It is later than formed_at for a backfill.',
    'ended_at', 'When they gave it up. A condition on it limits what is read.',
    'wait_seconds', 'From queued_at to seated_at.');

CREATE VIEW analytics.tickets AS
SELECT id AS ticket_id, game_mode, region, size AS party_size, rating, state, nullif(reason, '') AS reason, match_id, dissolves,
       queued_at, matched_at, ended_at, date_part('epoch', coalesce(matched_at, ended_at) - queued_at) AS wait_seconds,
       ARRAY(SELECT p ->> 'id' FROM json_array_elements(details -> 'players') AS p) AS player_ids,
       (details::jsonb - 'players') || (
           SELECT jsonb_build_object(
               'game_mode', game_mode, 'region', region, 'player_ids', jsonb_agg(p -> 'id'),
               'players', jsonb_object_agg(p ->> 'id', jsonb_strip_nulls(
                   (p - '{id,pings,recent}'::text[]) || jsonb_build_object('latency', p -> 'pings'))))
           FROM jsonb_array_elements(details::jsonb -> 'players') AS p) AS request
FROM history.tickets;
SELECT pg_temp.describe('tickets', 'A row for each ticket, from when it is cancelled, expires, or its players have left their match.',
    'ticket_id', 'The id that the API gives.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'party_size', 'Its players.',
    'rating', 'Its rating, premade bonus included.',
    'state', 'MATCHED, CANCELLED or EXPIRED.',
    'reason', 'Why it ended.',
    'match_id', 'Its match, if it is MATCHED.',
    'dissolves', 'How many matches dissolved under it.',
    'queued_at', 'When it was first queued.',
    'matched_at', 'When it got that match.',
    'ended_at', 'When it ended. A condition on it limits what is read.',
    'wait_seconds', 'From queued_at until it was matched, or else until it ended.',
    'player_ids', 'Its players.',
    'request', 'A request that would queue it again. With "at" added, it is a line of a trace.');

-- A condition on date_trunc of a time would still read every partition. So each summary lists the hours or days that
-- history has, and calls a function for those that are wanted. That plans for the one period, and reads nothing else.
-- The functions run as their caller. They forgo JIT, which takes longer than they do.
CREATE VIEW history.days AS
SELECT day, day::timestamp AT TIME ZONE 'UTC' AS since, (day + 1)::timestamp AT TIME ZONE 'UTC' AS until
FROM history.partitions WHERE parent = 'matches';

CREATE VIEW history.hours AS
SELECT d.since + n * interval '1 hour' AS since, d.since + (n + 1) * interval '1 hour' AS until
FROM history.days AS d, generate_series(0, 23) AS n;

-- Gathering each group's waits first spares a sort of all the rows by their keys.
-- +goose StatementBegin
CREATE FUNCTION history.waits(since timestamptz, until timestamptz, first_id bigint, last_id bigint, detailed boolean) RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 20 SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
BEGIN
    RETURN QUERY
    WITH grouped AS (
        SELECT game_mode, region, CASE WHEN detailed THEN floor(rating / 200) * 200 END AS rating_from,
               CASE WHEN detailed THEN party_size END AS party_size, count(*) AS tickets,
               count(*) FILTER (WHERE state = 'CANCELLED') AS cancelled, count(*) FILTER (WHERE state = 'EXPIRED') AS expired,
               array_agg(wait_seconds) FILTER (WHERE state = 'MATCHED') AS waits
        FROM analytics.tickets WHERE ticket_id BETWEEN first_id AND last_id AND queued_at >= since AND queued_at < until AND ended_at >= since
          AND matched_at IS DISTINCT FROM queued_at -- only a private match seats a ticket in the transaction that queues it
        GROUP BY 1, 2, 3, 4
    )
    SELECT game_mode, region, rating_from, party_size, tickets, tickets - cancelled - expired, cancelled, expired, p[1], p[2], p[3], p[4]
    FROM grouped, LATERAL (SELECT percentile_cont('{0.5,0.95,0.99,1}'::float8[]) WITHIN GROUP (ORDER BY w) AS p FROM unnest(waits) AS w) AS q;
END
$$;
-- +goose StatementEnd

-- The block hides this view from sqlc, which cannot find the columns of a record.
-- +goose StatementBegin
DO $$ BEGIN
CREATE VIEW analytics.waits_by_hour AS
SELECT h.since AS hour, w.game_mode, w.region, w.tickets, w.matched, w.cancelled, w.expired,
       w.p50_wait_seconds, w.p95_wait_seconds, w.p99_wait_seconds, w.max_wait_seconds
FROM history.hours AS h, history.waits(h.since, h.until, history.id_at(h.since - '2 min'::interval), history.id_at(h.until + '2 min'), false) AS w (
    game_mode text, region text, rating_from float8, party_size smallint, tickets bigint, matched bigint, cancelled bigint, expired bigint,
    p50_wait_seconds float8, p95_wait_seconds float8, p99_wait_seconds float8, max_wait_seconds float8);
END $$;
-- +goose StatementEnd
SELECT pg_temp.describe('waits_by_hour', 'Waits of tickets, by the hour in which they queued.',
    'hour', 'The start of the hour. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'tickets', 'Tickets that have ended.',
    'matched', 'Those that were matched. The waits are theirs.',
    'cancelled', 'Those that were cancelled.',
    'expired', 'Those that expired.',
    'p50_wait_seconds', 'The median wait.',
    'p95_wait_seconds', 'The 95th percentile of the wait.',
    'p99_wait_seconds', 'The 99th percentile of the wait.',
    'max_wait_seconds', 'The longest wait.');

CREATE VIEW analytics.waits_by_rating AS
SELECT d.day, w.*
FROM history.days AS d, history.waits(d.since, d.until, history.id_at(d.since - '2 min'::interval), history.id_at(d.until + '2 min'), true) AS w (
    game_mode text, region text, rating_from float8, party_size smallint, tickets bigint, matched bigint, cancelled bigint, expired bigint,
    p50_wait_seconds float8, p95_wait_seconds float8, p99_wait_seconds float8, max_wait_seconds float8);
SELECT pg_temp.describe('waits_by_rating', 'Waits of tickets, by the day on which they queued, rating and party size.',
    'day', 'The day, in UTC. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'rating_from', 'The low end of a range of 200 in ticket rating.',
    'party_size', 'The players on a ticket.',
    'tickets', 'Tickets that have ended.',
    'matched', 'Those that were matched. The waits are theirs.',
    'cancelled', 'Those that were cancelled.',
    'expired', 'Those that expired.',
    'p50_wait_seconds', 'The median wait.',
    'p95_wait_seconds', 'The 95th percentile of the wait.',
    'p99_wait_seconds', 'The 99th percentile of the wait.',
    'max_wait_seconds', 'The longest wait.');

-- A match that dissolved was never played, so its quality does not count.
-- +goose StatementBegin
CREATE FUNCTION history.quality(since timestamptz, until timestamptz) RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 20 SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
BEGIN
    RETURN QUERY
    SELECT game_mode, region, matches, spread[1], spread[2], gap[1], gap[2], ping
    FROM (SELECT game_mode, region, count(*) AS matches, avg(mean_ping_ms) AS ping,
                 percentile_cont('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY skill_spread) AS spread,
                 percentile_cont('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY team_gap) AS gap
          FROM analytics.matches WHERE formed_at >= since AND formed_at < until AND NOT private AND state <> 'DISSOLVED'
          GROUP BY 1, 2) AS grouped;
END
$$;
-- +goose StatementEnd

CREATE VIEW analytics.quality_by_hour AS
SELECT h.since AS hour, q.*
FROM history.hours AS h, history.quality(h.since, h.until) AS q (
    game_mode text, region text, matches bigint,
    p50_skill_spread float8, p95_skill_spread float8, p50_team_gap float8, p95_team_gap float8, mean_ping_ms float8);
SELECT pg_temp.describe('quality_by_hour', 'Quality of the matches that did not dissolve, by the hour in which they formed.',
    'hour', 'The start of the hour. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'matches', 'Matches.',
    'p50_skill_spread', 'The median skill spread.',
    'p95_skill_spread', 'The 95th percentile of the skill spread.',
    'p50_team_gap', 'The median team gap.',
    'p95_team_gap', 'The 95th percentile of the team gap.',
    'mean_ping_ms', 'The mean of their mean pings.');

-- A match's parties are known only once it has ended.
-- +goose StatementBegin
CREATE FUNCTION history.quality_by_rating(since timestamptz, until timestamptz) RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 20 SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    last_end timestamptz := (SELECT max(ended_at) FROM analytics.matches WHERE formed_at >= since AND formed_at < until);
BEGIN
    RETURN QUERY
    WITH parties AS (
        SELECT match_id, max(party_size) AS largest FROM analytics.seats
        WHERE party_size > 1 AND ended_at BETWEEN since AND last_end GROUP BY 1
    )
    SELECT game_mode, region, rating_from, largest, matches, spread[1], spread[2], gap[1], gap[2]
    FROM (SELECT game_mode, region, floor(mean_rating / 200) * 200 AS rating_from, coalesce(largest, 1) AS largest, count(*) AS matches,
                 percentile_cont('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY skill_spread) AS spread,
                 percentile_cont('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY team_gap) AS gap
          FROM analytics.matches LEFT JOIN parties USING (match_id)
          WHERE formed_at >= since AND formed_at < until AND NOT private AND state = 'ENDED'
          GROUP BY 1, 2, 3, 4) AS grouped;
END
$$;
-- +goose StatementEnd

CREATE VIEW analytics.quality_by_rating AS
SELECT d.day, q.*
FROM history.days AS d, history.quality_by_rating(d.since, d.until) AS q (
    game_mode text, region text, rating_from float8, largest_party integer, matches bigint,
    p50_skill_spread float8, p95_skill_spread float8, p50_team_gap float8, p95_team_gap float8);
SELECT pg_temp.describe('quality_by_rating', 'Quality of the matches that have ended, by the day on which they formed, rating and party size.',
    'day', 'The day, in UTC. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'rating_from', 'The low end of a range of 200 in the mean rating of a match.',
    'largest_party', 'The size of the largest party in a match.',
    'matches', 'Matches.',
    'p50_skill_spread', 'The median skill spread.',
    'p95_skill_spread', 'The 95th percentile of the skill spread.',
    'p50_team_gap', 'The median team gap.',
    'p95_team_gap', 'The 95th percentile of the team gap.');

-- The matches that did not dissolve count only in the total.
-- +goose StatementBegin
CREATE FUNCTION history.dissolves(since timestamptz, until timestamptz) RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 20 SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
BEGIN
    RETURN QUERY
    SELECT game_mode, region, dissolved_for, matches, formed
    FROM (SELECT game_mode, region, CASE WHEN state = 'DISSOLVED' THEN reason END AS dissolved_for, count(*) AS matches,
                 (sum(count(*)) OVER (PARTITION BY game_mode, region))::bigint AS formed
          FROM analytics.matches WHERE formed_at >= since AND formed_at < until AND NOT private
          GROUP BY 1, 2, 3) AS grouped
    WHERE dissolved_for IS NOT NULL;
END
$$;
-- +goose StatementEnd

CREATE VIEW analytics.dissolves_by_hour AS
SELECT h.since AS hour, d.*
FROM history.hours AS h, history.dissolves(h.since, h.until) AS d (game_mode text, region text, reason text, dissolved bigint, formed bigint);
SELECT pg_temp.describe('dissolves_by_hour', 'Matches that dissolved, by the hour in which they formed and the reason.',
    'hour', 'The start of the hour. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'region', 'The region.',
    'reason', 'Why they dissolved.',
    'dissolved', 'Matches that dissolved for this reason.',
    'formed', 'All matches of this hour, mode and region.');

-- Of two teams with one rating, the first counts as the favourite.
-- +goose StatementBegin
CREATE FUNCTION history.wins_by_gap(since timestamptz, until timestamptz) RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 20 SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
BEGIN
    RETURN QUERY
    SELECT game_mode, floor(team_gap / 25) * 25, count(*),
           count(*) FILTER (WHERE placings[1] <> placings[2] AND (placings[1] < placings[2]) = (team_ratings[1] >= team_ratings[2])),
           count(*) FILTER (WHERE placings[1] = placings[2])
    FROM analytics.matches WHERE formed_at >= since AND formed_at < until AND NOT private AND cardinality(placings) = 2
      AND 0 <> ALL (team_ratings) -- a team of bots has no rating
    GROUP BY 1, 2;
END
$$;
-- +goose StatementEnd

CREATE VIEW analytics.wins_by_gap AS
SELECT d.day, w.*, (w.wins + w.draws / 2.0)::float8 / w.matches AS win_rate
FROM history.days AS d, history.wins_by_gap(d.since, d.until) AS w (game_mode text, gap_from float8, matches bigint, wins bigint, draws bigint);
SELECT pg_temp.describe('wins_by_gap', 'How often the higher-rated of two teams wins, by the gap between them.',
    'day', 'The day, in UTC. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'gap_from', 'The low end of a range of 25 in team gap.',
    'matches', 'Matches of two teams with a result.',
    'wins', 'Those that the higher-rated team won.',
    'draws', 'Those that were drawn.',
    'win_rate', 'Wins over matches, a draw counting half.');

-- Only matches in which one team has every party count.
-- +goose StatementBegin
CREATE FUNCTION history.premade_wins(since timestamptz, until timestamptz) RETURNS SETOF record
LANGUAGE plpgsql STABLE ROWS 20 SET jit = off SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    last_end timestamptz := (SELECT max(ended_at) FROM analytics.matches WHERE formed_at >= since AND formed_at < until);
BEGIN
    RETURN QUERY
    WITH premades AS (
        SELECT match_id, min(team) AS team, max(party_size) AS largest FROM analytics.seats
        WHERE party_size > 1 AND ended_at BETWEEN since AND last_end AND state IN ('PLAYED', 'LEFT')
        GROUP BY 1 HAVING min(team) = max(team)
    )
    SELECT game_mode, largest, count(*), count(*) FILTER (WHERE placings[team] < placings[3 - team]),
           count(*) FILTER (WHERE placings[1] = placings[2])
    FROM analytics.matches JOIN premades USING (match_id)
    WHERE formed_at >= since AND formed_at < until AND NOT private AND cardinality(placings) = 2
      AND 0 <> ALL (team_ratings) -- a team of bots has no rating
    GROUP BY 1, 2;
END
$$;
-- +goose StatementEnd

CREATE VIEW analytics.premade_wins AS
SELECT d.day, w.*, (w.wins + w.draws / 2.0)::float8 / w.matches AS win_rate
FROM history.days AS d, history.premade_wins(d.since, d.until) AS w (game_mode text, party_size smallint, matches bigint, wins bigint, draws bigint);
SELECT pg_temp.describe('premade_wins', 'How often a team with a party beats a team of solo players.',
    'day', 'The day, in UTC. A condition on it limits what is read.',
    'game_mode', 'The mode.',
    'party_size', 'The size of the largest party on the team.',
    'matches', 'Such matches of two teams with a result.',
    'wins', 'Those that the team with the party won.',
    'draws', 'Those that were drawn.',
    'win_rate', 'Wins over matches, a draw counting half.');

CREATE VIEW analytics.fleet_by_hour AS
SELECT h.since AS hour, f.*
FROM history.hours AS h, LATERAL (
    SELECT fleet, datacenter, avg(servers)::float8 AS mean_servers, avg(warm)::float8 AS mean_warm, min(warm) AS min_warm,
           avg(busy)::float8 AS mean_busy, max(busy) AS max_busy, sum(busy)::float8 / sum(servers) AS utilization
    FROM history.fleet_samples WHERE taken_at >= h.since AND taken_at < h.until GROUP BY 1, 2) AS f;
SELECT pg_temp.describe('fleet_by_hour', 'Use of game servers, from a count in each minute in which there were any.',
    'hour', 'The start of the hour. A condition on it limits what is read.',
    'fleet', 'The fleet.',
    'datacenter', 'The datacenter.',
    'mean_servers', 'Servers in any state, on average.',
    'mean_warm', 'Servers ready for a match, on average.',
    'min_warm', 'The fewest of those.',
    'mean_busy', 'Servers with a match, on average.',
    'max_busy', 'The most of those.',
    'utilization', 'The share of servers that had a match.');

DROP FUNCTION pg_temp.describe;

-- Roles belong to the cluster, so another database may have made this one, or be making it now.
-- +goose StatementBegin
DO $$
DECLARE
    grants CONSTANT text := 'GRANT USAGE ON SCHEMA analytics TO muster_analyst; GRANT SELECT ON ALL TABLES IN SCHEMA analytics TO muster_analyst;';
BEGIN
    IF to_regrole('muster_analyst') IS NULL THEN
        BEGIN
            CREATE ROLE muster_analyst;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL;
        END;
    END IF;
    EXECUTE grants;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'this user may not create the role for analysts; an administrator must run, in database %: CREATE ROLE muster_analyst; %',
        current_database(), grants;
END
$$;
-- +goose StatementEnd

-- +goose Down
DROP SCHEMA analytics CASCADE;
DROP VIEW history.hours, history.days;
DROP FUNCTION history.waits, history.quality, history.quality_by_rating, history.dissolves, history.wins_by_gap, history.premade_wins;
