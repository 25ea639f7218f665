-- The uptime table has one row: the start of the current period in which API nodes have reached the database without
-- interruption. A deadline that passed before up_since penalizes nobody.

-- Records that an API node is up now. It skips the row if it is locked, because another node is recording the same.
-- name: UptimeRecord :exec
UPDATE uptime
SET up_since = uptime_start(up_since, seen_at, @gap::interval),
    seen_at = now()
WHERE only_row = (SELECT u.only_row FROM uptime AS u FOR UPDATE SKIP LOCKED);

-- Returns the start of the current uptime period, which is now during an outage.
-- name: UptimeRead :one
SELECT uptime_start(up_since, seen_at, @gap::interval)::timestamptz
FROM uptime WHERE only_row;
