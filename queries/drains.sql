-- The drains table has the locations in which no server may register. An empty column matches any value.

-- Takes the drain advisory lock in exclusive mode, before any row lock. It waits for running registrations, and then
-- sees their servers. Later registrations wait for it, and then see the drain.
-- name: DrainsLock :exec
SELECT pg_advisory_xact_lock(hashtextextended('muster drains', 0));

-- Takes the lock of DrainsLock in shared mode, for a registration, before any row lock.
-- name: DrainsLockShared :exec
SELECT pg_advisory_xact_lock_shared(hashtextextended('muster drains', 0));

-- Returns all drained locations.
-- name: DrainsRead :many
SELECT * FROM drains ORDER BY datacenter, host;

-- Adds a location, unless it is already drained. The caller holds DrainsLock.
-- name: DrainsInsert :exec
INSERT INTO drains (datacenter, host) VALUES (@datacenter, @host) ON CONFLICT DO NOTHING;

-- Deletes a location, and returns no row if it was not drained.
-- name: DrainsDelete :many
DELETE FROM drains WHERE datacenter = @datacenter AND host = @host RETURNING *;
