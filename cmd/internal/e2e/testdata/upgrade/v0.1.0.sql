SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA analytics;
CREATE SCHEMA history;
CREATE FUNCTION history.add_partitions(first_day date, last_day date) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    AS $$
DECLARE
    parent text;
    child  text;
    day    date;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('muster partitions', 0));
    FOREACH parent IN ARRAY ARRAY['matches', 'tickets', 'seats'] LOOP
        FOR day IN SELECT generate_series(first_day, last_day, '1 day') LOOP
            child := parent || to_char(day, '_YYYYMMDD');
            CONTINUE WHEN EXISTS (SELECT FROM pg_tables WHERE schemaname = 'history' AND tablename = child);
            EXECUTE format('CREATE TABLE history.%I (LIKE history.%I) WITH (autovacuum_analyze_threshold = 100000, autovacuum_analyze_scale_factor = 1)',
                child, parent);
            EXECUTE format('ALTER TABLE history.%I ATTACH PARTITION history.%I FOR VALUES FROM (%L) TO (%L)',
                parent, child, day::timestamptz, (day + 1)::timestamptz);
        END LOOP;
    END LOOP;
END
$$;
CREATE FUNCTION history.dissolves(since timestamp with time zone, until timestamp with time zone) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 20
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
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
CREATE FUNCTION history.drop_partition(parent text, day date) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '50ms'
    AS $$
DECLARE
    child text := format('history.%I', parent || to_char(day, '_YYYYMMDD'));
BEGIN
    IF EXISTS (
        SELECT FROM pg_locks AS l JOIN pg_stat_activity AS a USING (pid)
        WHERE a.datname = current_database() AND l.relation IN (to_regclass(format('history.%I', parent)), to_regclass(child))
          AND (a.application_name NOT LIKE 'muster-%' OR a.xact_start < now() - interval '1 second')
    ) THEN
        RETURN false;
    END IF;
    EXECUTE 'DROP TABLE IF EXISTS ' || child;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;
CREATE FUNCTION history.id_at(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$ SELECT date_part('epoch', moment - '2026-01-01Z')::bigint * 2147483648 $$;
CREATE FUNCTION history.pace_autovacuum() RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $$
DECLARE
    oldest  text := (SELECT horizon FROM history.snapshots LIMIT 1);
    churned record;
BEGIN
    UPDATE history.vacuum_horizon SET xid = oldest, since = now() WHERE xid <> oldest;
    FOR churned IN
        SELECT t.name, coalesce('autovacuum_enabled=false' = ANY (c.reloptions), false) AS resting,
               coalesce(h.since < now() AND h.since < greatest(s.last_vacuum, s.last_autovacuum), false) AS futile
        FROM history.churned_tables AS t JOIN pg_class AS c ON c.oid = t.name JOIN pg_stat_user_tables AS s ON s.relid = t.name,
             history.vacuum_horizon AS h
        ORDER BY t.name
    LOOP
        CONTINUE WHEN churned.resting = churned.futile;
        BEGIN
            EXECUTE format('ALTER TABLE %s %s', churned.name,
                CASE WHEN churned.futile THEN 'SET (autovacuum_enabled = false)' ELSE 'RESET (autovacuum_enabled)' END);
        EXCEPTION WHEN lock_not_available THEN
            NULL; -- left to the next call
        END;
    END LOOP;
END
$$;
CREATE FUNCTION history.premade_wins(since timestamp with time zone, until timestamp with time zone) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 20
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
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
CREATE FUNCTION history.quality(since timestamp with time zone, until timestamp with time zone) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 20
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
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
CREATE FUNCTION history.quality_by_rating(since timestamp with time zone, until timestamp with time zone) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 20
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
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
CREATE FUNCTION history.waits(since timestamp with time zone, until timestamp with time zone, first_id bigint, last_id bigint, detailed boolean) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 20
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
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
CREATE FUNCTION history.wins_by_gap(since timestamp with time zone, until timestamp with time zone) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 20
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.bans (
    player_id text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    banned_at timestamp with time zone DEFAULT now() NOT NULL,
    ends_at timestamp with time zone
);
CREATE FUNCTION public.barred_players(player_ids text[], held bigint) RETURNS SETOF public.bans
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN QUERY
    SELECT c.player_id, 'cooldown', c.struck_at, c.ends_at FROM cooldowns AS c WHERE c.player_id = ANY (player_ids) AND c.ends_at > now()
    UNION ALL
    SELECT b.player_id, 'banned', b.banned_at, b.ends_at FROM bans AS b
    WHERE b.player_id = ANY (player_ids) AND (b.ends_at IS NULL OR b.ends_at > now());
END
$$;
CREATE TABLE history.matches (
    id bigint NOT NULL,
    formed_at timestamp with time zone NOT NULL,
    skill_spread double precision NOT NULL,
    team_gap double precision NOT NULL,
    mean_rating double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    max_wait_seconds double precision NOT NULL,
    config_version integer NOT NULL,
    players smallint NOT NULL,
    private boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL,
    datacenter text NOT NULL,
    server_address text NOT NULL,
    team_ratings double precision[] NOT NULL,
    setup json NOT NULL,
    mean_ping_ms real,
    max_ping_ms smallint,
    server_id bigint,
    accepted_at timestamp with time zone,
    ready_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    placings smallint[]
)
PARTITION BY RANGE (formed_at);
CREATE TABLE history.seats (
    match_id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    skill double precision NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    seated_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    team smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    state text NOT NULL,
    ping_ms smallint
)
PARTITION BY RANGE (ended_at);
CREATE TABLE history.tickets (
    id bigint NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    rating double precision NOT NULL,
    dissolves integer NOT NULL,
    size smallint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL,
    party_id bigint,
    match_id bigint,
    matched_at timestamp with time zone,
    dissolved_match_id bigint,
    dissolved_reason text
)
PARTITION BY RANGE (ended_at);
CREATE VIEW history.partitions AS
 SELECT (p.relname)::text AS parent,
    to_date("substring"((c.relname)::text, '_(\d{8})$'::text), 'YYYYMMDD'::text) AS day
   FROM ((pg_inherits i
     JOIN pg_class p ON ((p.oid = i.inhparent)))
     JOIN pg_class c ON ((c.oid = i.inhrelid)))
  WHERE (i.inhparent = ANY (ARRAY[('history.matches'::regclass)::oid, ('history.tickets'::regclass)::oid, ('history.seats'::regclass)::oid]))
 OFFSET 0;
CREATE VIEW history.days AS
 SELECT partitions.day,
    ((partitions.day)::timestamp without time zone AT TIME ZONE 'UTC'::text) AS since,
    (((partitions.day + 1))::timestamp without time zone AT TIME ZONE 'UTC'::text) AS until
   FROM history.partitions
  WHERE (partitions.parent = 'matches'::text);
CREATE VIEW history.hours AS
 SELECT (d.since + ((n.n)::double precision * '01:00:00'::interval)) AS since,
    (d.since + (((n.n + 1))::double precision * '01:00:00'::interval)) AS until
   FROM history.days d,
    generate_series(0, 23) n(n);
CREATE VIEW analytics.dissolves_by_hour AS
 SELECT h.since AS hour,
    d.game_mode,
    d.region,
    d.reason,
    d.dissolved,
    d.formed
   FROM history.hours h,
    LATERAL history.dissolves(h.since, h.until) d(game_mode text, region text, reason text, dissolved bigint, formed bigint);
CREATE TABLE history.fleet_samples (
    taken_at timestamp with time zone NOT NULL,
    fleet text NOT NULL COLLATE pg_catalog."C",
    datacenter text NOT NULL COLLATE pg_catalog."C",
    servers integer NOT NULL,
    warm integer NOT NULL,
    busy integer NOT NULL
);
CREATE VIEW analytics.fleet_by_hour AS
 SELECT h.since AS hour,
    f.fleet,
    f.datacenter,
    f.mean_servers,
    f.mean_warm,
    f.min_warm,
    f.mean_busy,
    f.max_busy,
    f.utilization
   FROM history.hours h,
    LATERAL ( SELECT fleet_samples.fleet,
            fleet_samples.datacenter,
            (avg(fleet_samples.servers))::double precision AS mean_servers,
            (avg(fleet_samples.warm))::double precision AS mean_warm,
            min(fleet_samples.warm) AS min_warm,
            (avg(fleet_samples.busy))::double precision AS mean_busy,
            max(fleet_samples.busy) AS max_busy,
            ((sum(fleet_samples.busy))::double precision / (sum(fleet_samples.servers))::double precision) AS utilization
           FROM history.fleet_samples
          WHERE ((fleet_samples.taken_at >= h.since) AND (fleet_samples.taken_at < h.until))
          GROUP BY fleet_samples.fleet, fleet_samples.datacenter) f;
CREATE VIEW analytics.matches AS
 SELECT matches.id AS match_id,
    matches.formed_at,
    matches.game_mode,
    matches.region,
    matches.datacenter,
    matches.fleet,
    matches.build,
    matches.config_version,
    matches.private,
    matches.state,
    NULLIF(matches.reason, ''::text) AS reason,
    matches.players,
    matches.mean_rating,
    matches.skill_spread,
    matches.team_gap,
    matches.team_ratings,
    matches.placings,
    matches.mean_wait_seconds,
    matches.max_wait_seconds,
    matches.mean_ping_ms,
    matches.max_ping_ms,
    matches.server_id,
    matches.accepted_at,
    matches.ready_at,
    matches.started_at,
    matches.ended_at,
    date_part('epoch'::text, (matches.ready_at - matches.accepted_at)) AS server_wait_seconds,
    date_part('epoch'::text, (matches.ended_at - matches.started_at)) AS duration_seconds
   FROM history.matches;
CREATE VIEW analytics.premade_wins AS
 SELECT d.day,
    w.game_mode,
    w.party_size,
    w.matches,
    w.wins,
    w.draws,
    ((((w.wins)::numeric + ((w.draws)::numeric / 2.0)))::double precision / (w.matches)::double precision) AS win_rate
   FROM history.days d,
    LATERAL history.premade_wins(d.since, d.until) w(game_mode text, party_size smallint, matches bigint, wins bigint, draws bigint);
CREATE VIEW analytics.quality_by_hour AS
 SELECT h.since AS hour,
    q.game_mode,
    q.region,
    q.matches,
    q.p50_skill_spread,
    q.p95_skill_spread,
    q.p50_team_gap,
    q.p95_team_gap,
    q.mean_ping_ms
   FROM history.hours h,
    LATERAL history.quality(h.since, h.until) q(game_mode text, region text, matches bigint, p50_skill_spread double precision, p95_skill_spread double precision, p50_team_gap double precision, p95_team_gap double precision, mean_ping_ms double precision);
CREATE VIEW analytics.quality_by_rating AS
 SELECT d.day,
    q.game_mode,
    q.region,
    q.rating_from,
    q.largest_party,
    q.matches,
    q.p50_skill_spread,
    q.p95_skill_spread,
    q.p50_team_gap,
    q.p95_team_gap
   FROM history.days d,
    LATERAL history.quality_by_rating(d.since, d.until) q(game_mode text, region text, rating_from double precision, largest_party integer, matches bigint, p50_skill_spread double precision, p95_skill_spread double precision, p50_team_gap double precision, p95_team_gap double precision);
CREATE VIEW analytics.seats AS
 SELECT seats.match_id,
    seats.ticket_id,
    seats.player_id,
    (seats.team + 1) AS team,
    seats.role,
    seats.party_size,
    seats.skill,
    seats.ping_ms,
    seats.state,
    seats.queued_at,
    seats.seated_at,
    seats.ended_at,
    date_part('epoch'::text, (seats.seated_at - seats.queued_at)) AS wait_seconds
   FROM history.seats;
CREATE VIEW analytics.tickets AS
 SELECT tickets.id AS ticket_id,
    tickets.game_mode,
    tickets.region,
    tickets.size AS party_size,
    tickets.rating,
    tickets.state,
    NULLIF(tickets.reason, ''::text) AS reason,
    tickets.match_id,
    tickets.dissolves,
    tickets.queued_at,
    tickets.matched_at,
    tickets.ended_at,
    date_part('epoch'::text, (COALESCE(tickets.matched_at, tickets.ended_at) - tickets.queued_at)) AS wait_seconds,
    ARRAY( SELECT (p.value ->> 'id'::text)
           FROM json_array_elements((tickets.details -> 'players'::text)) p(value)) AS player_ids,
    (((tickets.details)::jsonb - 'players'::text) || ( SELECT jsonb_build_object('game_mode', tickets.game_mode, 'region', tickets.region, 'player_ids', jsonb_agg((p.value -> 'id'::text)), 'players', jsonb_object_agg((p.value ->> 'id'::text), jsonb_strip_nulls(((p.value - '{id,pings,recent}'::text[]) || jsonb_build_object('latency', (p.value -> 'pings'::text)))))) AS jsonb_build_object
           FROM jsonb_array_elements(((tickets.details)::jsonb -> 'players'::text)) p(value))) AS request
   FROM history.tickets;
CREATE VIEW analytics.waits_by_hour AS
 SELECT h.since AS hour,
    w.game_mode,
    w.region,
    w.tickets,
    w.matched,
    w.cancelled,
    w.expired,
    w.p50_wait_seconds,
    w.p95_wait_seconds,
    w.p99_wait_seconds,
    w.max_wait_seconds
   FROM history.hours h,
    LATERAL history.waits(h.since, h.until, history.id_at((h.since - '00:02:00'::interval)), history.id_at((h.until + '00:02:00'::interval)), false) w(game_mode text, region text, rating_from double precision, party_size smallint, tickets bigint, matched bigint, cancelled bigint, expired bigint, p50_wait_seconds double precision, p95_wait_seconds double precision, p99_wait_seconds double precision, max_wait_seconds double precision);
CREATE VIEW analytics.waits_by_rating AS
 SELECT d.day,
    w.game_mode,
    w.region,
    w.rating_from,
    w.party_size,
    w.tickets,
    w.matched,
    w.cancelled,
    w.expired,
    w.p50_wait_seconds,
    w.p95_wait_seconds,
    w.p99_wait_seconds,
    w.max_wait_seconds
   FROM history.days d,
    LATERAL history.waits(d.since, d.until, history.id_at((d.since - '00:02:00'::interval)), history.id_at((d.until + '00:02:00'::interval)), true) w(game_mode text, region text, rating_from double precision, party_size smallint, tickets bigint, matched bigint, cancelled bigint, expired bigint, p50_wait_seconds double precision, p95_wait_seconds double precision, p99_wait_seconds double precision, max_wait_seconds double precision);
CREATE VIEW analytics.wins_by_gap AS
 SELECT d.day,
    w.game_mode,
    w.gap_from,
    w.matches,
    w.wins,
    w.draws,
    ((((w.wins)::numeric + ((w.draws)::numeric / 2.0)))::double precision / (w.matches)::double precision) AS win_rate
   FROM history.days d,
    LATERAL history.wins_by_gap(d.since, d.until) w(game_mode text, gap_from double precision, matches bigint, wins bigint, draws bigint);
CREATE TABLE public.matches (
    id bigint NOT NULL,
    formed_at timestamp with time zone NOT NULL,
    state_since timestamp with time zone NOT NULL,
    seats_stamp bigint DEFAULT 0 NOT NULL,
    deadline timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    config_version integer NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL,
    datacenter text NOT NULL,
    places json NOT NULL,
    setup json NOT NULL,
    private boolean NOT NULL,
    backfill boolean NOT NULL,
    open boolean NOT NULL,
    unmodified boolean NOT NULL,
    server_address text NOT NULL,
    server_id bigint,
    CONSTRAINT matches_server CHECK (((server_id IS NOT NULL) = ((fleet <> ''::text) AND (state = ANY (ARRAY['READY'::text, 'IN_PROGRESS'::text]))))),
    CONSTRAINT matches_state CHECK ((state = ANY (ARRAY['FORMING'::text, 'ALLOCATING'::text, 'READY'::text, 'IN_PROGRESS'::text])))
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='20000000');
CREATE TABLE public.players (
    player_id text NOT NULL COLLATE pg_catalog."C",
    ticket_id bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='20000000');
CREATE TABLE public.seats (
    match_id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    skill double precision NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    seated_at timestamp with time zone NOT NULL,
    state_since timestamp with time zone NOT NULL,
    team smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    state text NOT NULL,
    ping_ms smallint,
    deadline timestamp with time zone,
    CONSTRAINT seats_state CHECK ((state = ANY (ARRAY['OFFERED'::text, 'RESERVED'::text, 'CONNECTED'::text, 'DISCONNECTED'::text])))
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='20000000');
CREATE TABLE public.servers (
    id bigint NOT NULL,
    host_id bigint NOT NULL,
    state_since timestamp with time zone DEFAULT now() NOT NULL,
    changed_xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    state text NOT NULL,
    fleet text NOT NULL COLLATE pg_catalog."C",
    datacenter text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL,
    unmodified boolean NOT NULL,
    retiring boolean DEFAULT false NOT NULL,
    deadline timestamp with time zone,
    boot_time interval,
    match_id bigint,
    CONSTRAINT servers_deadline CHECK (((deadline IS NOT NULL) = (state = ANY (ARRAY['BOOTING'::text, 'DRAINING'::text])))),
    CONSTRAINT servers_match CHECK (((match_id IS NOT NULL) = (state = ANY (ARRAY['ALLOCATED'::text, 'IN_USE'::text])))),
    CONSTRAINT servers_state CHECK ((state = ANY (ARRAY['BOOTING'::text, 'WARM'::text, 'ALLOCATED'::text, 'IN_USE'::text, 'DRAINING'::text])))
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='20000000');
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    queued_xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    rating double precision NOT NULL,
    config_version integer NOT NULL,
    dissolves integer DEFAULT 0 NOT NULL,
    size smallint NOT NULL,
    state text DEFAULT 'QUEUED'::text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL,
    party_id bigint,
    expires_at timestamp with time zone,
    present_until timestamp with time zone,
    match_id bigint,
    matched_at timestamp with time zone,
    dissolved_match_id bigint,
    dissolved_reason text,
    CONSTRAINT tickets_state CHECK ((state =
CASE
    WHEN (match_id IS NULL) THEN 'QUEUED'::text
    ELSE 'MATCHED'::text
END))
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0', autovacuum_analyze_threshold='20000000');
CREATE VIEW history.churned_tables AS
 SELECT unnest(ARRAY['public.tickets'::regclass, 'public.players'::regclass, 'public.matches'::regclass, 'public.seats'::regclass, 'public.servers'::regclass]) AS name
UNION ALL
 SELECT (pg_inherits.inhrelid)::regclass AS name
   FROM pg_inherits
  WHERE (pg_inherits.inhparent = ('history.matches'::regclass)::oid);
CREATE TABLE history.matches_20270103 (
    id bigint NOT NULL,
    formed_at timestamp with time zone NOT NULL,
    skill_spread double precision NOT NULL,
    team_gap double precision NOT NULL,
    mean_rating double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    max_wait_seconds double precision NOT NULL,
    config_version integer NOT NULL,
    players smallint NOT NULL,
    private boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL,
    datacenter text NOT NULL,
    server_address text NOT NULL,
    team_ratings double precision[] NOT NULL,
    setup json NOT NULL,
    mean_ping_ms real,
    max_ping_ms smallint,
    server_id bigint,
    accepted_at timestamp with time zone,
    ready_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    placings smallint[]
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.matches_20270104 (
    id bigint NOT NULL,
    formed_at timestamp with time zone NOT NULL,
    skill_spread double precision NOT NULL,
    team_gap double precision NOT NULL,
    mean_rating double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    max_wait_seconds double precision NOT NULL,
    config_version integer NOT NULL,
    players smallint NOT NULL,
    private boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL,
    datacenter text NOT NULL,
    server_address text NOT NULL,
    team_ratings double precision[] NOT NULL,
    setup json NOT NULL,
    mean_ping_ms real,
    max_ping_ms smallint,
    server_id bigint,
    accepted_at timestamp with time zone,
    ready_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    placings smallint[]
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.matches_20270105 (
    id bigint NOT NULL,
    formed_at timestamp with time zone NOT NULL,
    skill_spread double precision NOT NULL,
    team_gap double precision NOT NULL,
    mean_rating double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    max_wait_seconds double precision NOT NULL,
    config_version integer NOT NULL,
    players smallint NOT NULL,
    private boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL,
    datacenter text NOT NULL,
    server_address text NOT NULL,
    team_ratings double precision[] NOT NULL,
    setup json NOT NULL,
    mean_ping_ms real,
    max_ping_ms smallint,
    server_id bigint,
    accepted_at timestamp with time zone,
    ready_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    placings smallint[]
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.matches_20270106 (
    id bigint NOT NULL,
    formed_at timestamp with time zone NOT NULL,
    skill_spread double precision NOT NULL,
    team_gap double precision NOT NULL,
    mean_rating double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    max_wait_seconds double precision NOT NULL,
    config_version integer NOT NULL,
    players smallint NOT NULL,
    private boolean NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    fleet text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL,
    datacenter text NOT NULL,
    server_address text NOT NULL,
    team_ratings double precision[] NOT NULL,
    setup json NOT NULL,
    mean_ping_ms real,
    max_ping_ms smallint,
    server_id bigint,
    accepted_at timestamp with time zone,
    ready_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    placings smallint[]
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.seats_20270103 (
    match_id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    skill double precision NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    seated_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    team smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    state text NOT NULL,
    ping_ms smallint
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.seats_20270104 (
    match_id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    skill double precision NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    seated_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    team smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    state text NOT NULL,
    ping_ms smallint
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.seats_20270105 (
    match_id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    skill double precision NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    seated_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    team smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    state text NOT NULL,
    ping_ms smallint
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.seats_20270106 (
    match_id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    skill double precision NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    seated_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    team smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL,
    state text NOT NULL,
    ping_ms smallint
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE VIEW history.snapshots AS
 SELECT pg_stat_activity.pid,
    (COALESCE(pg_stat_activity.backend_xmin, pg_stat_activity.backend_xid))::text AS horizon,
    COALESCE((pg_stat_activity.backend_xid)::text, ''::text) AS writing_xid,
    COALESCE(pg_stat_activity.xact_start, now()) AS since
   FROM pg_stat_activity
  WHERE ((COALESCE(pg_stat_activity.backend_xmin, pg_stat_activity.backend_xid) IS NOT NULL) AND (pg_stat_activity.usename IS NOT NULL) AND COALESCE((pg_stat_activity.datname = current_database()), true) AND (NOT (pg_stat_activity.pid IN ( SELECT v.pid
           FROM pg_stat_progress_vacuum v))))
  ORDER BY (age(COALESCE(pg_stat_activity.backend_xmin, pg_stat_activity.backend_xid))) DESC;
CREATE TABLE history.tallied (
    only_row boolean DEFAULT true NOT NULL,
    until timestamp with time zone NOT NULL,
    CONSTRAINT tallied_one_row CHECK (only_row)
);
CREATE TABLE history.tallies (
    step interval NOT NULL,
    starts_at timestamp with time zone NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    waiting_players integer NOT NULL,
    matches integer NOT NULL,
    spread_sum double precision NOT NULL,
    gap_sum double precision NOT NULL,
    waits jsonb NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE history.tickets_20270103 (
    id bigint NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    rating double precision NOT NULL,
    dissolves integer NOT NULL,
    size smallint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL,
    party_id bigint,
    match_id bigint,
    matched_at timestamp with time zone,
    dissolved_match_id bigint,
    dissolved_reason text
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.tickets_20270104 (
    id bigint NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    rating double precision NOT NULL,
    dissolves integer NOT NULL,
    size smallint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL,
    party_id bigint,
    match_id bigint,
    matched_at timestamp with time zone,
    dissolved_match_id bigint,
    dissolved_reason text
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.tickets_20270105 (
    id bigint NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    rating double precision NOT NULL,
    dissolves integer NOT NULL,
    size smallint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL,
    party_id bigint,
    match_id bigint,
    matched_at timestamp with time zone,
    dissolved_match_id bigint,
    dissolved_reason text
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.tickets_20270106 (
    id bigint NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    rating double precision NOT NULL,
    dissolves integer NOT NULL,
    size smallint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL,
    party_id bigint,
    match_id bigint,
    matched_at timestamp with time zone,
    dissolved_match_id bigint,
    dissolved_reason text
)
WITH (autovacuum_analyze_threshold='100000', autovacuum_analyze_scale_factor='1');
CREATE TABLE history.vacuum_horizon (
    only_row boolean DEFAULT true NOT NULL,
    xid text NOT NULL,
    since timestamp with time zone NOT NULL,
    CONSTRAINT vacuum_horizon_one_row CHECK (only_row)
);
CREATE TABLE public.api_keys (
    id integer NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    sha256 bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT api_keys_role CHECK ((role = ANY (ARRAY['admin'::text, 'backend'::text, 'fleet'::text, 'viewer'::text])))
);
ALTER TABLE public.api_keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.api_keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.configs (
    version integer NOT NULL,
    source text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.configs ALTER COLUMN version ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.configs_version_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.cooldowns (
    player_id text NOT NULL COLLATE pg_catalog."C",
    strikes integer NOT NULL,
    struck_at timestamp with time zone NOT NULL,
    reason text NOT NULL,
    ends_at timestamp with time zone NOT NULL
);
CREATE TABLE public.drains (
    datacenter text NOT NULL,
    host text NOT NULL,
    CONSTRAINT drains_somewhere CHECK (((datacenter <> ''::text) OR (host <> ''::text)))
);
CREATE TABLE public.goose_db_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.goose_db_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.goose_db_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.hosts (
    id bigint NOT NULL,
    fleet text NOT NULL COLLATE pg_catalog."C",
    datacenter text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    build text NOT NULL,
    slots integer NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    timeout interval NOT NULL,
    kind text NOT NULL,
    probe_udp text NOT NULL,
    probe_http text NOT NULL,
    ordered integer DEFAULT 0 NOT NULL,
    ordered_xid xid8 DEFAULT pg_current_xact_id() NOT NULL,
    retiring boolean DEFAULT false NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    CONSTRAINT hosts_kind CHECK ((kind = ANY (ARRAY[''::text, 'agent'::text, 'agones'::text]))),
    CONSTRAINT hosts_ordered CHECK ((ordered >= 0))
)
WITH (fillfactor='50');
CREATE SEQUENCE public.id_blocks
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    MAXVALUE 524287
    CACHE 1
    CYCLE;
CREATE TABLE public.idempotency_keys (
    key bytea NOT NULL,
    request_hash bytea NOT NULL,
    ticket_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    config_version integer NOT NULL,
    webhook text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL,
    body json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05', autovacuum_vacuum_cost_delay='0');
ALTER TABLE public.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.parties (
    id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    revision integer NOT NULL,
    ticket_id bigint,
    code text NOT NULL COLLATE pg_catalog."C",
    leader_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.party_members (
    party_id bigint NOT NULL,
    joined_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    player_id text NOT NULL COLLATE pg_catalog."C",
    details json NOT NULL
);
CREATE TABLE public.pauses (
    game_mode text NOT NULL COLLATE pg_catalog."C",
    message text NOT NULL,
    keep_waiting boolean NOT NULL,
    paused_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.pool_cuts (
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    ratings double precision[] NOT NULL,
    tiebreaks integer[] NOT NULL,
    CONSTRAINT pool_cuts_paired CHECK ((cardinality(ratings) = cardinality(tiebreaks)))
);
CREATE TABLE public.pools (
    game_mode text NOT NULL COLLATE pg_catalog."C",
    region text NOT NULL COLLATE pg_catalog."C",
    part integer DEFAULT 0 NOT NULL,
    low_rating double precision,
    high_rating double precision,
    node text NOT NULL,
    waiting_tickets integer NOT NULL,
    waiting_players integer NOT NULL,
    queued_per_second double precision DEFAULT 0 NOT NULL,
    players_per_second double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    rating_step double precision DEFAULT 1 NOT NULL,
    rating_floors double precision[] DEFAULT '{}'::double precision[] NOT NULL,
    rating_players integer[] DEFAULT '{}'::integer[] NOT NULL,
    arrival_ratings double precision[] DEFAULT '{}'::double precision[] NOT NULL,
    waits json,
    matched_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.ratings (
    player_id text NOT NULL COLLATE pg_catalog."C",
    game_mode text NOT NULL COLLATE pg_catalog."C",
    skill double precision NOT NULL,
    deviation double precision NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.secrets (
    only_row boolean DEFAULT true NOT NULL,
    secret bytea NOT NULL,
    CONSTRAINT secrets_one_row CHECK (only_row)
);
CREATE TABLE public.uptime (
    only_row boolean DEFAULT true NOT NULL,
    up_since timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    CONSTRAINT uptime_one_row CHECK (only_row)
);
CREATE TABLE public.warm_targets (
    fleet text NOT NULL COLLATE pg_catalog."C",
    datacenter text NOT NULL COLLATE pg_catalog."C",
    build text NOT NULL COLLATE pg_catalog."C",
    target integer NOT NULL,
    waiting_matches integer NOT NULL,
    matches_per_second double precision NOT NULL,
    boot_time interval NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE ONLY history.matches ATTACH PARTITION history.matches_20270103 FOR VALUES FROM ('2027-01-03 00:00:00+00') TO ('2027-01-04 00:00:00+00');
ALTER TABLE ONLY history.matches ATTACH PARTITION history.matches_20270104 FOR VALUES FROM ('2027-01-04 00:00:00+00') TO ('2027-01-05 00:00:00+00');
ALTER TABLE ONLY history.matches ATTACH PARTITION history.matches_20270105 FOR VALUES FROM ('2027-01-05 00:00:00+00') TO ('2027-01-06 00:00:00+00');
ALTER TABLE ONLY history.matches ATTACH PARTITION history.matches_20270106 FOR VALUES FROM ('2027-01-06 00:00:00+00') TO ('2027-01-07 00:00:00+00');
ALTER TABLE ONLY history.seats ATTACH PARTITION history.seats_20270103 FOR VALUES FROM ('2027-01-03 00:00:00+00') TO ('2027-01-04 00:00:00+00');
ALTER TABLE ONLY history.seats ATTACH PARTITION history.seats_20270104 FOR VALUES FROM ('2027-01-04 00:00:00+00') TO ('2027-01-05 00:00:00+00');
ALTER TABLE ONLY history.seats ATTACH PARTITION history.seats_20270105 FOR VALUES FROM ('2027-01-05 00:00:00+00') TO ('2027-01-06 00:00:00+00');
ALTER TABLE ONLY history.seats ATTACH PARTITION history.seats_20270106 FOR VALUES FROM ('2027-01-06 00:00:00+00') TO ('2027-01-07 00:00:00+00');
ALTER TABLE ONLY history.tickets ATTACH PARTITION history.tickets_20270103 FOR VALUES FROM ('2027-01-03 00:00:00+00') TO ('2027-01-04 00:00:00+00');
ALTER TABLE ONLY history.tickets ATTACH PARTITION history.tickets_20270104 FOR VALUES FROM ('2027-01-04 00:00:00+00') TO ('2027-01-05 00:00:00+00');
ALTER TABLE ONLY history.tickets ATTACH PARTITION history.tickets_20270105 FOR VALUES FROM ('2027-01-05 00:00:00+00') TO ('2027-01-06 00:00:00+00');
ALTER TABLE ONLY history.tickets ATTACH PARTITION history.tickets_20270106 FOR VALUES FROM ('2027-01-06 00:00:00+00') TO ('2027-01-07 00:00:00+00');
INSERT INTO history.matches_20270104 VALUES (68401176709697538, '2027-01-04 15:43:00.817949+00', 0, 0, 1500, 0.026377, 0.031024, 1, 2, false, 'ENDED', 'finished', 'duel', 'default', 'arena', '', 'ended', 'ended.test:7777', '{1500,1500}', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', NULL, NULL, 68401176709697539, '2027-01-04 15:43:00.832472+00', '2027-01-04 15:43:00.849741+00', '2027-01-04 15:43:00.858335+00', '2027-01-04 15:43:00.858335+00', '{1,2}');
INSERT INTO history.matches_20270104 VALUES (68401176709697542, '2027-01-04 15:43:00.869437+00', 0, 0, 1500, 0.0050935, 0.006677, 1, 2, false, 'IN_PROGRESS', '', 'duel', 'default', 'arena', '', 'in_progress', 'in_progress.test:7777', '{1500,1500}', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', NULL, NULL, 68401176709697543, '2027-01-04 15:43:00.877591+00', '2027-01-04 15:43:00.896444+00', '2027-01-04 15:43:00.904055+00', NULL, NULL);
INSERT INTO history.matches_20270104 VALUES (68401176709697546, '2027-01-04 15:43:00.91009+00', 0, 0, 1500, 0.0027825, 0.003889, 1, 2, false, 'READY', '', 'duel', 'default', 'arena', '', 'ready', 'ready.test:7777', '{1500,1500}', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', NULL, NULL, 68401176709697547, '2027-01-04 15:43:00.923517+00', '2027-01-04 15:43:00.936598+00', NULL, NULL, NULL);
INSERT INTO history.matches_20270104 VALUES (68401176709697550, '2027-01-04 15:43:00.956866+00', 0, 0, 1500, 0.0043095, 0.004997, 1, 2, false, 'FORMING', '', 'duel', 'default', 'arena', '', '', '', '{1500,1500}', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO history.seats_20270104 VALUES (68401176709697538, 68401176709697536, 1500, '2027-01-04 15:43:00.786925+00', '2027-01-04 15:43:00.817949+00', '2027-01-04 15:43:00.858335+00', 0, 1, 'ENDED-1', '', 'PLAYED', NULL);
INSERT INTO history.seats_20270104 VALUES (68401176709697538, 68401176709697537, 1500, '2027-01-04 15:43:00.796219+00', '2027-01-04 15:43:00.817949+00', '2027-01-04 15:43:00.858335+00', 1, 1, 'ENDED-2', '', 'PLAYED', NULL);
INSERT INTO history.tallied VALUES (true, '2027-01-04 15:43:00.566618+00');
INSERT INTO history.tickets_20270104 VALUES (68401176709697536, '2027-01-04 15:43:00.786925+00', '2027-01-04 15:43:00.858335+00', 1500, 0, 1, 'MATCHED', '', 'duel', 'default', '{"players":[{"id":"ENDED-1","skill":1500}]}', NULL, 68401176709697538, '2027-01-04 15:43:00.817949+00', NULL, NULL);
INSERT INTO history.tickets_20270104 VALUES (68401176709697537, '2027-01-04 15:43:00.796219+00', '2027-01-04 15:43:00.858335+00', 1500, 0, 1, 'MATCHED', '', 'duel', 'default', '{"players":[{"id":"ENDED-2","skill":1500}]}', NULL, 68401176709697538, '2027-01-04 15:43:00.817949+00', NULL, NULL);
INSERT INTO history.tickets_20270104 VALUES (68401176709697551, '2027-01-04 15:43:00.970025+00', '2027-01-04 15:43:00.972875+00', 1500, 0, 1, 'CANCELLED', 'cancelled_by_request', 'duel', 'default', '{"players":[{"id":"cancelled","skill":1500}]}', NULL, NULL, NULL, NULL, NULL);
INSERT INTO history.vacuum_horizon VALUES (true, '741', '2027-01-04 15:43:00.737949+00');
INSERT INTO public.api_keys OVERRIDING SYSTEM VALUE VALUES (1, 'test', 'admin', '\xd3604e2bef7469b49cc3a63781aede726c116ae79215541db5b5d848b1fcace0', '2027-01-04 15:43:00.692255+00', NULL);
INSERT INTO public.configs OVERRIDING SYSTEM VALUE VALUES (1, '
fleets: {arena: {heartbeat_timeout: 800000h}}
modes:
  duel: {teams: {count: 2, size: 1}, fleet: arena, ticket_timeout: never, ready_check: 800000h, connect_timeout: 800000h, max_duration: 800000h}
', '2027-01-04 15:43:00.695367+00');
INSERT INTO public.goose_db_version VALUES (1, 0, true, '2027-01-04 15:43:00.532284');
INSERT INTO public.goose_db_version VALUES (2, 1, true, '2027-01-04 15:43:00.537836');
INSERT INTO public.goose_db_version VALUES (3, 2, true, '2027-01-04 15:43:00.546567');
INSERT INTO public.goose_db_version VALUES (4, 3, true, '2027-01-04 15:43:00.559394');
INSERT INTO public.goose_db_version VALUES (5, 4, true, '2027-01-04 15:43:00.566618');
INSERT INTO public.goose_db_version VALUES (6, 5, true, '2027-01-04 15:43:00.600842');
INSERT INTO public.goose_db_version VALUES (7, 6, true, '2027-01-04 15:43:00.604863');
INSERT INTO public.goose_db_version VALUES (8, 7, true, '2027-01-04 15:43:00.606036');
INSERT INTO public.goose_db_version VALUES (9, 8, true, '2027-01-04 15:43:00.609449');
INSERT INTO public.goose_db_version VALUES (10, 9, true, '2027-01-04 15:43:00.612004');
INSERT INTO public.hosts VALUES (68401176709697543, 'arena', 'in_progress', 'in_progress.test:7777', '', 0, '2027-01-04 15:43:00.874845+00', '800000:00:00', '', '', '', 0, '765', false, false, '');
INSERT INTO public.hosts VALUES (68401176709697547, 'arena', 'ready', 'ready.test:7777', '', 0, '2027-01-04 15:43:00.919078+00', '800000:00:00', '', '', '', 0, '778', false, false, '');
INSERT INTO public.matches VALUES (68401176709697542, '2027-01-04 15:43:00.869437+00', '2027-01-04 15:43:00.904055+00', 1656085291847153596, '2118-04-10 23:43:00.904055+00', '2118-04-10 23:43:00.904055+00', 1, 5, 'IN_PROGRESS', 'duel', 'default', 'arena', '', 'in_progress', '[{"dc":"","ms":-1,"from":"0001-01-01T00:00:00Z"}]', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', false, false, false, false, 'in_progress.test:7777', 68401176709697543);
INSERT INTO public.matches VALUES (68401176709697546, '2027-01-04 15:43:00.91009+00', '2027-01-04 15:43:00.936598+00', 1297977596581565709, '2118-04-10 23:43:05.936598+00', '2118-04-10 23:43:00.936598+00', 1, 4, 'READY', 'duel', 'default', 'arena', '', 'ready', '[{"dc":"","ms":-1,"from":"0001-01-01T00:00:00Z"}]', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', false, false, false, false, 'ready.test:7777', 68401176709697547);
INSERT INTO public.matches VALUES (68401176709697550, '2027-01-04 15:43:00.956866+00', '2027-01-04 15:43:00.956866+00', 8500096900149239607, '2118-04-10 23:43:00.956866+00', '2118-04-10 23:43:00.956866+00', 1, 2, 'FORMING', 'duel', 'default', 'arena', '', '', '[{"dc":"","ms":-1,"from":"0001-01-01T00:00:00Z"}]', '{"teams":[{"name":"A","size":1},{"name":"B","size":1}]}', false, false, false, false, '', NULL);
INSERT INTO public.players VALUES ('IN_PROGRESS-1', 68401176709697540);
INSERT INTO public.players VALUES ('IN_PROGRESS-2', 68401176709697541);
INSERT INTO public.players VALUES ('READY-1', 68401176709697544);
INSERT INTO public.players VALUES ('READY-2', 68401176709697545);
INSERT INTO public.players VALUES ('FORMING-1', 68401176709697548);
INSERT INTO public.players VALUES ('FORMING-2', 68401176709697549);
INSERT INTO public.players VALUES ('waiting', 68401176709697552);
INSERT INTO public.pools VALUES ('duel', 'default', 0, NULL, NULL, 'muster-3yuqyl3z', 0, 0, 0, 0, 0, 50, '{}', '{}', '{}', NULL, NULL, '2027-01-04 15:43:00.789171+00');
INSERT INTO public.seats VALUES (68401176709697542, 68401176709697540, 1500, '2027-01-04 15:43:00.86276+00', '2027-01-04 15:43:00.869437+00', '2027-01-04 15:43:00.904055+00', 0, 1, 'IN_PROGRESS-1', '', 'CONNECTED', NULL, NULL);
INSERT INTO public.seats VALUES (68401176709697542, 68401176709697541, 1500, '2027-01-04 15:43:00.865927+00', '2027-01-04 15:43:00.869437+00', '2027-01-04 15:43:00.904055+00', 1, 1, 'IN_PROGRESS-2', '', 'CONNECTED', NULL, NULL);
INSERT INTO public.seats VALUES (68401176709697546, 68401176709697544, 1500, '2027-01-04 15:43:00.906201+00', '2027-01-04 15:43:00.91009+00', '2027-01-04 15:43:00.936598+00', 0, 1, 'READY-1', '', 'RESERVED', NULL, '2118-04-10 23:43:00.936598+00');
INSERT INTO public.seats VALUES (68401176709697546, 68401176709697545, 1500, '2027-01-04 15:43:00.908414+00', '2027-01-04 15:43:00.91009+00', '2027-01-04 15:43:00.936598+00', 1, 1, 'READY-2', '', 'RESERVED', NULL, '2118-04-10 23:43:00.936598+00');
INSERT INTO public.seats VALUES (68401176709697550, 68401176709697548, 1500, '2027-01-04 15:43:00.951869+00', '2027-01-04 15:43:00.956866+00', '2027-01-04 15:43:00.956866+00', 0, 1, 'FORMING-1', '', 'OFFERED', NULL, '2118-04-10 23:43:00.956866+00');
INSERT INTO public.seats VALUES (68401176709697550, 68401176709697549, 1500, '2027-01-04 15:43:00.953244+00', '2027-01-04 15:43:00.956866+00', '2027-01-04 15:43:00.956866+00', 1, 1, 'FORMING-2', '', 'OFFERED', NULL, '2118-04-10 23:43:00.956866+00');
INSERT INTO public.secrets VALUES (true, '\xc9f831bb24dc0f5708d09650dd8f74f499359b2d3e12b1ef0297bd32d24305e9');
INSERT INTO public.servers VALUES (68401176709697543, 68401176709697543, '2027-01-04 15:43:00.896444+00', '772', 'IN_USE', 'arena', 'in_progress', '', 'in_progress.test:7777', false, false, NULL, NULL, 68401176709697542);
INSERT INTO public.servers VALUES (68401176709697547, 68401176709697547, '2027-01-04 15:43:00.936598+00', '784', 'ALLOCATED', 'arena', 'ready', '', 'ready.test:7777', false, false, NULL, NULL, 68401176709697546);
INSERT INTO public.tickets VALUES (68401176709697540, '2027-01-04 15:43:00.86276+00', '760', 1500, 1, 0, 1, 'MATCHED', 'duel', 'default', '{"players":[{"id":"IN_PROGRESS-1","skill":1500}]}', NULL, NULL, NULL, 68401176709697542, '2027-01-04 15:43:00.869437+00', NULL, NULL);
INSERT INTO public.tickets VALUES (68401176709697541, '2027-01-04 15:43:00.865927+00', '761', 1500, 1, 0, 1, 'MATCHED', 'duel', 'default', '{"players":[{"id":"IN_PROGRESS-2","skill":1500}]}', NULL, NULL, NULL, 68401176709697542, '2027-01-04 15:43:00.869437+00', NULL, NULL);
INSERT INTO public.tickets VALUES (68401176709697544, '2027-01-04 15:43:00.906201+00', '773', 1500, 1, 0, 1, 'MATCHED', 'duel', 'default', '{"players":[{"id":"READY-1","skill":1500}]}', NULL, NULL, NULL, 68401176709697546, '2027-01-04 15:43:00.91009+00', NULL, NULL);
INSERT INTO public.tickets VALUES (68401176709697545, '2027-01-04 15:43:00.908414+00', '774', 1500, 1, 0, 1, 'MATCHED', 'duel', 'default', '{"players":[{"id":"READY-2","skill":1500}]}', NULL, NULL, NULL, 68401176709697546, '2027-01-04 15:43:00.91009+00', NULL, NULL);
INSERT INTO public.tickets VALUES (68401176709697548, '2027-01-04 15:43:00.951869+00', '786', 1500, 1, 0, 1, 'MATCHED', 'duel', 'default', '{"players":[{"id":"FORMING-1","skill":1500}]}', NULL, NULL, NULL, 68401176709697550, '2027-01-04 15:43:00.956866+00', NULL, NULL);
INSERT INTO public.tickets VALUES (68401176709697549, '2027-01-04 15:43:00.953244+00', '788', 1500, 1, 0, 1, 'MATCHED', 'duel', 'default', '{"players":[{"id":"FORMING-2","skill":1500}]}', NULL, NULL, NULL, 68401176709697550, '2027-01-04 15:43:00.956866+00', NULL, NULL);
INSERT INTO public.tickets VALUES (68401176709697552, '2027-01-04 15:43:00.975293+00', '797', 1500, 1, 0, 1, 'QUEUED', 'duel', 'default', '{"players":[{"id":"waiting","skill":1500}]}', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.uptime VALUES (true, '2027-01-04 15:43:00.754674+00', '2027-01-04 15:43:00.754674+00');
INSERT INTO public.warm_targets VALUES ('arena', 'ready', '', 5, 0, 0.08, '00:00:00');
INSERT INTO public.warm_targets VALUES ('arena', 'in_progress', '', 1, 0, 0, '00:00:00');
SELECT pg_catalog.setval('public.api_keys_id_seq', 1, true);
SELECT pg_catalog.setval('public.configs_version_seq', 1, true);
SELECT pg_catalog.setval('public.goose_db_version_id_seq', 10, true);
SELECT pg_catalog.setval('public.id_blocks', 1, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 1, false);
ALTER TABLE ONLY history.fleet_samples
    ADD CONSTRAINT fleet_samples_pkey PRIMARY KEY (taken_at, fleet, datacenter);
ALTER TABLE ONLY history.matches
    ADD CONSTRAINT matches_pkey PRIMARY KEY (id, formed_at);
ALTER TABLE ONLY history.matches_20270103
    ADD CONSTRAINT matches_20270103_pkey PRIMARY KEY (id, formed_at);
ALTER TABLE ONLY history.matches_20270104
    ADD CONSTRAINT matches_20270104_pkey PRIMARY KEY (id, formed_at);
ALTER TABLE ONLY history.matches_20270105
    ADD CONSTRAINT matches_20270105_pkey PRIMARY KEY (id, formed_at);
ALTER TABLE ONLY history.matches_20270106
    ADD CONSTRAINT matches_20270106_pkey PRIMARY KEY (id, formed_at);
ALTER TABLE ONLY history.tallied
    ADD CONSTRAINT tallied_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY history.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (step, starts_at, game_mode, region);
ALTER TABLE ONLY history.vacuum_horizon
    ADD CONSTRAINT vacuum_horizon_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_distinct UNIQUE (sha256);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.bans
    ADD CONSTRAINT bans_pkey PRIMARY KEY (player_id);
ALTER TABLE ONLY public.configs
    ADD CONSTRAINT configs_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.cooldowns
    ADD CONSTRAINT cooldowns_pkey PRIMARY KEY (player_id);
ALTER TABLE ONLY public.drains
    ADD CONSTRAINT drains_pkey PRIMARY KEY (datacenter, host);
ALTER TABLE ONLY public.goose_db_version
    ADD CONSTRAINT goose_db_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.hosts
    ADD CONSTRAINT hosts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.matches
    ADD CONSTRAINT matches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.parties
    ADD CONSTRAINT parties_distinct_codes UNIQUE (code);
ALTER TABLE ONLY public.parties
    ADD CONSTRAINT parties_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.party_members
    ADD CONSTRAINT party_members_one_party PRIMARY KEY (player_id);
ALTER TABLE ONLY public.pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (game_mode);
ALTER TABLE ONLY public.players
    ADD CONSTRAINT players_one_live_ticket PRIMARY KEY (player_id);
ALTER TABLE ONLY public.pool_cuts
    ADD CONSTRAINT pool_cuts_pkey PRIMARY KEY (game_mode, region);
ALTER TABLE ONLY public.pools
    ADD CONSTRAINT pools_pkey PRIMARY KEY (game_mode, region, part);
ALTER TABLE ONLY public.ratings
    ADD CONSTRAINT ratings_pkey PRIMARY KEY (player_id, game_mode);
ALTER TABLE ONLY public.seats
    ADD CONSTRAINT seats_one_for_a_player PRIMARY KEY (match_id, player_id);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.servers
    ADD CONSTRAINT servers_one_for_a_match UNIQUE (match_id);
ALTER TABLE ONLY public.servers
    ADD CONSTRAINT servers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.uptime
    ADD CONSTRAINT uptime_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.warm_targets
    ADD CONSTRAINT warm_targets_pkey PRIMARY KEY (fleet, datacenter, build);
CREATE INDEX matches_by_time ON ONLY history.matches USING brin (formed_at) WITH (autosummarize='true');
CREATE INDEX matches_20270103_formed_at_idx ON history.matches_20270103 USING brin (formed_at) WITH (autosummarize='true');
CREATE INDEX matches_20270104_formed_at_idx ON history.matches_20270104 USING brin (formed_at) WITH (autosummarize='true');
CREATE INDEX matches_20270105_formed_at_idx ON history.matches_20270105 USING brin (formed_at) WITH (autosummarize='true');
CREATE INDEX matches_20270106_formed_at_idx ON history.matches_20270106 USING brin (formed_at) WITH (autosummarize='true');
CREATE INDEX seats_by_match ON ONLY history.seats USING btree (match_id);
CREATE INDEX seats_20270103_match_id_idx ON history.seats_20270103 USING btree (match_id);
CREATE INDEX seats_by_player ON ONLY history.seats USING btree (player_id);
CREATE INDEX seats_20270103_player_id_idx ON history.seats_20270103 USING btree (player_id);
CREATE INDEX seats_20270104_match_id_idx ON history.seats_20270104 USING btree (match_id);
CREATE INDEX seats_20270104_player_id_idx ON history.seats_20270104 USING btree (player_id);
CREATE INDEX seats_20270105_match_id_idx ON history.seats_20270105 USING btree (match_id);
CREATE INDEX seats_20270105_player_id_idx ON history.seats_20270105 USING btree (player_id);
CREATE INDEX seats_20270106_match_id_idx ON history.seats_20270106 USING btree (match_id);
CREATE INDEX seats_20270106_player_id_idx ON history.seats_20270106 USING btree (player_id);
CREATE INDEX tickets_by_id ON ONLY history.tickets USING btree (id);
CREATE INDEX tickets_20270103_id_idx ON history.tickets_20270103 USING btree (id);
CREATE INDEX tickets_20270104_id_idx ON history.tickets_20270104 USING btree (id);
CREATE INDEX tickets_20270105_id_idx ON history.tickets_20270105 USING btree (id);
CREATE INDEX tickets_20270106_id_idx ON history.tickets_20270106 USING btree (id);
CREATE INDEX hosts_with_slots ON public.hosts USING btree (id) WHERE (slots > 0);
CREATE INDEX idempotency_keys_by_deadline ON public.idempotency_keys USING btree (expires_at);
CREATE INDEX matches_by_deadline ON public.matches USING btree (due_at);
CREATE INDEX matches_open ON public.matches USING btree (game_mode) WHERE open;
CREATE INDEX matches_waiting ON public.matches USING btree (state_since) WHERE (state = 'ALLOCATING'::text);
CREATE INDEX outbox_by_deadline ON public.outbox USING btree (webhook, due_at);
CREATE INDEX parties_by_deadline ON public.parties USING btree (expires_at);
CREATE INDEX party_members_by_party ON public.party_members USING btree (party_id);
CREATE INDEX servers_by_deadline ON public.servers USING btree (deadline) WHERE (deadline IS NOT NULL);
CREATE INDEX servers_by_host ON public.servers USING btree (host_id, changed_xid);
CREATE INDEX servers_warm ON public.servers USING btree (fleet, datacenter, state_since) WHERE (state = 'WARM'::text);
CREATE INDEX tickets_by_arrival ON public.tickets USING btree (queued_xid);
CREATE INDEX tickets_by_deadline ON public.tickets USING btree (LEAST(expires_at, present_until));
ALTER INDEX history.matches_by_time ATTACH PARTITION history.matches_20270103_formed_at_idx;
ALTER INDEX history.matches_pkey ATTACH PARTITION history.matches_20270103_pkey;
ALTER INDEX history.matches_by_time ATTACH PARTITION history.matches_20270104_formed_at_idx;
ALTER INDEX history.matches_pkey ATTACH PARTITION history.matches_20270104_pkey;
ALTER INDEX history.matches_by_time ATTACH PARTITION history.matches_20270105_formed_at_idx;
ALTER INDEX history.matches_pkey ATTACH PARTITION history.matches_20270105_pkey;
ALTER INDEX history.matches_by_time ATTACH PARTITION history.matches_20270106_formed_at_idx;
ALTER INDEX history.matches_pkey ATTACH PARTITION history.matches_20270106_pkey;
ALTER INDEX history.seats_by_match ATTACH PARTITION history.seats_20270103_match_id_idx;
ALTER INDEX history.seats_by_player ATTACH PARTITION history.seats_20270103_player_id_idx;
ALTER INDEX history.seats_by_match ATTACH PARTITION history.seats_20270104_match_id_idx;
ALTER INDEX history.seats_by_player ATTACH PARTITION history.seats_20270104_player_id_idx;
ALTER INDEX history.seats_by_match ATTACH PARTITION history.seats_20270105_match_id_idx;
ALTER INDEX history.seats_by_player ATTACH PARTITION history.seats_20270105_player_id_idx;
ALTER INDEX history.seats_by_match ATTACH PARTITION history.seats_20270106_match_id_idx;
ALTER INDEX history.seats_by_player ATTACH PARTITION history.seats_20270106_player_id_idx;
ALTER INDEX history.tickets_by_id ATTACH PARTITION history.tickets_20270103_id_idx;
ALTER INDEX history.tickets_by_id ATTACH PARTITION history.tickets_20270104_id_idx;
ALTER INDEX history.tickets_by_id ATTACH PARTITION history.tickets_20270105_id_idx;
ALTER INDEX history.tickets_by_id ATTACH PARTITION history.tickets_20270106_id_idx;
