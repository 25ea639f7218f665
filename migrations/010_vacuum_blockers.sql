-- history.snapshots lists everything that holds vacuum back, not only the sessions of this database.

-- +goose Up
-- Oldest first. A writer in another database counts because every snapshot in this one starts at its xid. pid is 0 for
-- a replication slot or a prepared transaction. writing_xid is set only for a writer in this database. Where PostgreSQL
-- hides or lacks the start time, since is the time at which nodes first recorded the horizon, or now.
CREATE OR REPLACE VIEW history.snapshots AS
SELECT b.pid::integer AS pid, b.horizon::text AS horizon, coalesce(b.writing_xid::text, '')::text AS writing_xid,
       coalesce(b.since, (SELECT h.since FROM history.vacuum_horizon AS h WHERE h.xid = b.horizon::text), now())::timestamptz AS since,
       b.holder::text AS holder
FROM (
    SELECT a.pid, coalesce(a.backend_xmin, a.backend_xid) AS horizon, a.backend_xid AS writing_xid, a.xact_start AS since,
           CASE WHEN a.datname IS NULL THEN 'standby ' || a.application_name ELSE 'session of ' || a.usename END AS holder
    FROM pg_catalog.pg_stat_activity AS a
    WHERE a.usename IS NOT NULL AND coalesce(a.datname = current_database(), true)
      AND a.pid NOT IN (SELECT v.pid FROM pg_catalog.pg_stat_progress_vacuum AS v)
    UNION ALL
    SELECT w.pid, w.backend_xid, NULL, w.xact_start, 'writer in database ' || w.datname
    FROM pg_catalog.pg_stat_activity AS w
    WHERE w.datname <> current_database()
    UNION ALL
    SELECT 0, s.xmin, NULL, NULL, 'replication slot ' || s.slot_name
    FROM pg_catalog.pg_replication_slots AS s
    UNION ALL
    SELECT 0, p.transaction, CASE WHEN p.database = current_database() THEN p.transaction END, p.prepared,
           'prepared transaction ' || p.gid
    FROM pg_catalog.pg_prepared_xacts AS p
) AS b
WHERE b.horizon IS NOT NULL
ORDER BY age(b.horizon) DESC, 4;

-- +goose Down
DROP VIEW history.snapshots;
CREATE VIEW history.snapshots AS
SELECT pid::integer AS pid, coalesce(backend_xmin, backend_xid)::text AS horizon, coalesce(backend_xid::text, '')::text AS writing_xid,
       coalesce(xact_start, now())::timestamptz AS since
FROM pg_catalog.pg_stat_activity
WHERE coalesce(backend_xmin, backend_xid) IS NOT NULL AND usename IS NOT NULL AND coalesce(datname = current_database(), true)
  AND pid NOT IN (SELECT v.pid FROM pg_catalog.pg_stat_progress_vacuum AS v)
ORDER BY age(coalesce(backend_xmin, backend_xid)) DESC;
