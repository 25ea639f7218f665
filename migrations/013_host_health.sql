-- Keeps matches away from hosts that send no heartbeats, or that players cannot reach.

-- +goose Up

ALTER TABLE hosts
    -- When the host last closed a long poll before its reply. A later seen_at supersedes it.
    ADD COLUMN disconnected_at timestamptz NOT NULL DEFAULT 'epoch',
    -- Identifies the host across registrations, so that a restart does not reset its failures.
    ADD COLUMN health_key bigint NOT NULL
        GENERATED ALWAYS AS (hashtextextended(fleet || '/' || datacenter || '/' || build || '/' || name, 0)) STORED;

-- A host is silent if its next long poll is overdue (one lasts at most 10 s, and a quarter of the timeout), or if it
-- closed the last one and has not opened another within a second.
-- +goose StatementBegin
CREATE FUNCTION host_is_silent(seen_at timestamptz, timeout interval, disconnected_at timestamptz) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT seen_at + least(timeout / 2, '15 seconds') <= now()
        OR disconnected_at >= seen_at AND disconnected_at + interval '1 second' <= now()
$$;
-- +goose StatementEnd

-- A row for each host whose latest matches had no player connect. The next connect deletes it.
CREATE TABLE host_failures (
    health_key    bigint PRIMARY KEY,
    failure_count integer NOT NULL,
    -- The number of matches that were bound during the quarantine and failed too. It sets the backoff.
    trial_count   integer NOT NULL,
    failed_at     timestamptz NOT NULL,
    -- The latest tickets that failed to connect. The allocator prefers another host for them.
    ticket_ids    bigint[] NOT NULL
);

-- The number of the ticket's matches to which no player connected.
ALTER TABLE tickets ADD COLUMN connect_failures smallint NOT NULL DEFAULT 0;

-- The allocator reads the servers that became warm since its last snapshot. Its query uses the same LIKE, which does not
-- imply the predicate of servers_warm, so that the planner cannot choose a full scan of that index.
CREATE INDEX servers_warm_by_xid ON servers (changed_xid) WHERE state LIKE 'WARM';

-- +goose Down
DROP INDEX servers_warm_by_xid;
ALTER TABLE tickets DROP COLUMN connect_failures;
DROP TABLE host_failures;
DROP FUNCTION host_is_silent;
ALTER TABLE hosts DROP COLUMN health_key, DROP COLUMN disconnected_at;
