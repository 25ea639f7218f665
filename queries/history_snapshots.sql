-- The history.snapshots view lists the open snapshots that prevent vacuum from removing dead rows.

-- Returns the open snapshots, oldest first. The result is never empty, because it includes this statement's own.
-- name: SnapshotsList :many
SELECT horizon::bigint AS horizon, writing_xid, since, now()::timestamptz AS now,
       pg_snapshot_xmax(pg_current_snapshot())::text::bigint AS next_xid
FROM history.snapshots;

-- Records when the oldest horizon was first seen. history.snapshots reports that time for a holder whose start time
-- PostgreSQL hides or does not have. Locks the single row only if the horizon has changed; the loser of a race waits.
-- name: SnapshotsRecordHorizon :exec
UPDATE history.vacuum_horizon SET xid = oldest.horizon, since = now()
FROM (SELECT s.horizon FROM history.snapshots AS s LIMIT 1) AS oldest
WHERE xid <> oldest.horizon;
