-- What happened, partitioned by day in UTC. There is no default partition: with one, adding a day would wait for analysts.

-- +goose Up
CREATE SCHEMA history;

-- An id starts with the second in which its node took a block of them, at most a minute before it was given out.
-- So an index on ids finds a stretch of time, with a margin, and no ticket pays for another.
CREATE FUNCTION history.id_at(moment timestamptz) RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT date_part('epoch', moment - '2026-01-01Z')::bigint * 2147483648 $$;

-- A row from the moment that a match forms. Spread, gap, ratings and waits are those of that moment.
CREATE TABLE history.matches (
    id                bigint NOT NULL,
    formed_at         timestamptz NOT NULL,
    skill_spread      double precision NOT NULL,
    team_gap          double precision NOT NULL,
    mean_rating       double precision NOT NULL,
    mean_wait_seconds double precision NOT NULL,
    max_wait_seconds  double precision NOT NULL,
    config_version    integer NOT NULL,
    players           smallint NOT NULL,
    private           boolean NOT NULL,
    state             text NOT NULL,
    reason            text NOT NULL,
    game_mode         text COLLATE "C" NOT NULL,
    region            text COLLATE "C" NOT NULL,
    fleet             text COLLATE "C" NOT NULL,
    build             text NOT NULL,
    datacenter        text NOT NULL,
    server_address    text NOT NULL,
    team_ratings      double precision[] NOT NULL,
    setup             json NOT NULL,
    mean_ping_ms      real,
    max_ping_ms       smallint,
    server_id         bigint,
    accepted_at       timestamptz,
    ready_at          timestamptz,
    started_at        timestamptz,
    ended_at          timestamptz,
    placings          smallint[], -- by team; 1 is the winner
    PRIMARY KEY (id, formed_at)
) PARTITION BY RANGE (formed_at);
CREATE INDEX matches_by_time ON history.matches USING brin (formed_at) WITH (autosummarize);

CREATE TABLE history.tickets (
    id                 bigint NOT NULL,
    queued_at          timestamptz NOT NULL,
    ended_at           timestamptz NOT NULL,
    rating             double precision NOT NULL,
    dissolves          integer NOT NULL,
    size               smallint NOT NULL,
    state              text NOT NULL,
    reason             text NOT NULL,
    game_mode          text COLLATE "C" NOT NULL,
    region             text COLLATE "C" NOT NULL,
    details            json NOT NULL,
    party_id           bigint,
    match_id           bigint,
    matched_at         timestamptz,
    dissolved_match_id bigint,
    dissolved_reason   text
) PARTITION BY RANGE (ended_at);
CREATE INDEX tickets_by_id ON history.tickets (id);

-- A row for each seat once it is vacated; state says how.
CREATE TABLE history.seats (
    match_id   bigint NOT NULL,
    ticket_id  bigint NOT NULL,
    skill      double precision NOT NULL,
    queued_at  timestamptz NOT NULL,
    seated_at  timestamptz NOT NULL,
    ended_at   timestamptz NOT NULL,
    team       smallint NOT NULL,
    party_size smallint NOT NULL,
    player_id  text COLLATE "C" NOT NULL,
    role       text NOT NULL,
    state      text NOT NULL,
    ping_ms    smallint
) PARTITION BY RANGE (ended_at);
CREATE INDEX seats_by_match ON history.seats (match_id);
CREATE INDEX seats_by_player ON history.seats (player_id);

-- Makes each partition alone and then attaches it, since PARTITION OF would wait for an analyst's transaction.
-- It runs as the schema's owner, so that nodes need no right to create tables.
-- +goose StatementBegin
CREATE FUNCTION history.add_partitions(first_day date, last_day date) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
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
-- +goose StatementEnd

SELECT history.add_partitions(current_date - 1, current_date + 2);

CREATE VIEW history.partitions AS
SELECT p.relname::text AS parent, to_date(substring(c.relname FROM '_(\d{8})$'), 'YYYYMMDD') AS day
FROM pg_catalog.pg_inherits AS i
JOIN pg_catalog.pg_class AS p ON p.oid = i.inhparent
JOIN pg_catalog.pg_class AS c ON c.oid = i.inhrelid
WHERE i.inhparent IN ('history.matches'::regclass, 'history.tickets'::regclass, 'history.seats'::regclass)
OFFSET 0; -- keeps a caller's condition on day from meeting the names of other tables

-- Dropping needs the parent to itself, and whoever waits for that lock makes every later writer wait. So this does
-- not ask while anyone but a node's short transaction holds the parent, and then asks only briefly.
-- Returns false if it must be tried again.
-- +goose StatementBegin
CREATE FUNCTION history.drop_partition(parent text, day date) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' AS $$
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
-- +goose StatementEnd

-- Running totals for the console's charts, at several resolutions, so that no page reads the rows behind them.
CREATE TABLE history.tallies (
    step            interval NOT NULL,
    starts_at       timestamptz NOT NULL,
    game_mode       text COLLATE "C" NOT NULL,
    region          text COLLATE "C" NOT NULL,
    waiting_players integer NOT NULL, -- the most that were seen
    matches         integer NOT NULL,
    spread_sum      double precision NOT NULL,
    gap_sum         double precision NOT NULL,
    waits           jsonb NOT NULL, -- players by bucket of wait
    PRIMARY KEY (step, starts_at, game_mode, region)
) WITH (fillfactor = 70);

-- Every match formed before this time is in the tallies, once.
CREATE TABLE history.tallied (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT tallied_one_row CHECK (only_row),
    until    timestamptz NOT NULL
);
INSERT INTO history.tallied (until) VALUES (now());

-- A count of the servers, once a minute.
CREATE TABLE history.fleet_samples (
    taken_at   timestamptz NOT NULL,
    fleet      text COLLATE "C" NOT NULL,
    datacenter text COLLATE "C" NOT NULL,
    servers    integer NOT NULL,
    warm       integer NOT NULL,
    busy       integer NOT NULL,
    PRIMARY KEY (taken_at, fleet, datacenter)
);

-- The tables whose rows are rewritten all the time.
CREATE VIEW history.churned_tables AS
SELECT unnest(ARRAY['tickets'::regclass, 'players'::regclass, 'matches'::regclass, 'seats'::regclass, 'servers'::regclass]) AS name
UNION ALL
SELECT inhrelid::regclass FROM pg_catalog.pg_inherits WHERE inhparent = 'history.matches'::regclass;

-- The sessions that hold vacuum back, oldest first: those of this database, and standbys that send feedback. Of another
-- user's session the start is hidden, and given as now.
CREATE VIEW history.snapshots AS
SELECT pid::integer AS pid, coalesce(backend_xmin, backend_xid)::text AS horizon, coalesce(backend_xid::text, '')::text AS writing_xid,
       coalesce(xact_start, now())::timestamptz AS since
FROM pg_catalog.pg_stat_activity
WHERE coalesce(backend_xmin, backend_xid) IS NOT NULL AND usename IS NOT NULL AND coalesce(datname = current_database(), true)
  AND pid NOT IN (SELECT v.pid FROM pg_catalog.pg_stat_progress_vacuum AS v)
ORDER BY age(coalesce(backend_xmin, backend_xid)) DESC;

-- The horizon of the oldest of those, and since when it has stood there.
CREATE TABLE history.vacuum_horizon (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT vacuum_horizon_one_row CHECK (only_row),
    xid      text NOT NULL,
    since    timestamptz NOT NULL
);
INSERT INTO history.vacuum_horizon (xid, since) VALUES ('', now());

-- While the horizon stands still, autovacuum would read a growing table again and again, and remove nothing. So a table
-- that has been vacuumed since the horizon last moved is rested until it moves again.
-- +goose StatementBegin
CREATE FUNCTION history.pace_autovacuum() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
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
-- +goose StatementEnd

-- +goose Down
DROP SCHEMA history CASCADE;
