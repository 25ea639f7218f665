-- These queries implement leases and group membership with session-level advisory locks. See package db/lease.

-- Takes those of the locks that are free, and returns their keys. It never waits.
-- name: LeasesTryAcquire :many
SELECT key::bigint FROM unnest(@keys::bigint[]) AS key WHERE pg_try_advisory_lock(key);

-- Releases locks that this session holds.
-- name: LeasesRelease :exec
SELECT pg_advisory_unlock(key) FROM unnest(@keys::bigint[]) AS key;

-- Joins a group by taking its lock in shared mode, and returns the session's process ID. It never waits, because no
-- session takes that lock in exclusive mode.
-- name: LeasesJoin :one
SELECT pg_backend_pid()::integer FROM pg_advisory_lock_shared(@group_key::integer, 0);

-- Returns the process IDs of the sessions that hold a group's lock.
-- name: LeasesListMembers :many
SELECT l.pid::integer
FROM pg_catalog.pg_locks AS l
WHERE l.locktype = 'advisory' AND l.objsubid = 2 AND l.classid::bigint = @group_key::integer AND l.granted
  AND l.database = (SELECT d.oid FROM pg_catalog.pg_database AS d WHERE d.datname = current_database())
ORDER BY 1;
