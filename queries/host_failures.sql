-- The host_failures table counts each host's consecutive matches to which no player connected. The counts decide
-- quarantine. Rows are keyed by hosts.health_key, so that they outlive a registration.

-- Adds a failure to the host of server_id. A match that was bound after the quarantine began also counts as a trial.
-- Locks the failure row; the loser of a race waits, and then adds to the winner's count.
-- name: HostFailuresRecord :exec
INSERT INTO host_failures AS f (health_key, failure_count, trial_count, failed_at, ticket_ids)
SELECT h.health_key, 1, 0, now(), @ticket_ids::bigint[] FROM hosts AS h
WHERE h.id = (SELECT s.host_id FROM servers AS s WHERE s.id = @server_id)
ON CONFLICT (health_key) DO UPDATE
SET failure_count = f.failure_count + 1,
    trial_count = f.trial_count + (f.failure_count >= @quarantine_threshold::integer
                                     AND f.failed_at < @bound_at::timestamptz)::integer,
    failed_at = now(),
    ticket_ids = (excluded.ticket_ids || f.ticket_ids)[1:1000];

-- Deletes the failures of the servers' hosts. It skips a locked row, which the next player connection deletes.
-- name: HostFailuresClear :exec
DELETE FROM host_failures
WHERE health_key = ANY (ARRAY(
    SELECT f.health_key FROM host_failures AS f
    WHERE f.health_key = ANY (ARRAY(
        SELECT h.health_key FROM hosts AS h
        WHERE h.id = ANY (ARRAY(SELECT s.host_id FROM servers AS s WHERE s.id = ANY (@server_ids::bigint[])))))
    FOR UPDATE SKIP LOCKED));

-- Deletes the failures that are older than max_age. It skips locked rows.
-- name: HostFailuresDeleteExpired :exec
DELETE FROM host_failures
WHERE health_key = ANY (ARRAY(
    SELECT f.health_key FROM host_failures AS f WHERE f.failed_at < now() - @max_age::interval FOR UPDATE SKIP LOCKED));

-- Returns the hosts that have failures, including the hosts of standalone servers.
-- name: HostFailuresList :many
SELECT sqlc.embed(hosts), f.failure_count, f.trial_count, f.failed_at,
       host_is_silent(hosts.seen_at, hosts.timeout, hosts.disconnected_at)::boolean AS silent
FROM host_failures AS f JOIN hosts ON hosts.health_key = f.health_key
ORDER BY hosts.id;
