-- Nodes no longer disable autovacuum during an old snapshot. That overrode the administrator's setting, and gave no
-- measurable gain.

-- +goose Up

-- Nodes of release 0.1.0 still call this function during an upgrade.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION history.pace_autovacuum() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
END
$$;
-- +goose StatementEnd

-- Enables autovacuum on the tables on which a node has disabled it.
-- +goose StatementBegin
DO $$
DECLARE
    table_name regclass;
BEGIN
    FOR table_name IN
        SELECT t.name FROM history.churned_tables AS t JOIN pg_catalog.pg_class AS c ON c.oid = t.name
        WHERE 'autovacuum_enabled=false' = ANY (c.reloptions)
    LOOP
        EXECUTE format('ALTER TABLE %s RESET (autovacuum_enabled)', table_name);
    END LOOP;
END
$$;
-- +goose StatementEnd

DROP VIEW history.churned_tables;

-- +goose Down
CREATE VIEW history.churned_tables AS
SELECT unnest(ARRAY['tickets'::regclass, 'players'::regclass, 'matches'::regclass, 'seats'::regclass, 'servers'::regclass]) AS name
UNION ALL
SELECT inhrelid::regclass FROM pg_catalog.pg_inherits WHERE inhparent = 'history.matches'::regclass;

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION history.pace_autovacuum() RETURNS void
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
