-- The node_watermarks table has, for each API node, the time until which it has completed the calls that deadlines
-- depend on. No player is penalized for a deadline after the lowest watermark.

-- Inserts or updates a node's watermark. Locks that node's row, which other nodes lock only to delete it.
-- name: NodeWatermarksSave :exec
INSERT INTO node_watermarks (node, served_until, recorded_at)
VALUES (@node, least(@served_until::timestamptz, now()), now())
ON CONFLICT (node) DO UPDATE SET served_until = excluded.served_until, recorded_at = excluded.recorded_at;

-- Deletes the watermark of a node that is shutting down.
-- name: NodeWatermarksDelete :exec
DELETE FROM node_watermarks WHERE node = @node;

-- Deletes the rows of lost nodes and, if there are any, records a stall of all subjects (subject_id 0). A node is lost
-- if it has saved nothing for silence_timeout, or for one second while it has no session. It skips locked rows, which
-- are being saved.
-- name: NodeWatermarksDeleteLost :exec
WITH lost AS (
    DELETE FROM node_watermarks
    WHERE node = ANY (ARRAY(
        SELECT w.node FROM node_watermarks AS w
        WHERE CASE
            WHEN w.recorded_at >= now() - interval '1 second' THEN false
            WHEN @judge_silence::boolean AND w.recorded_at < now() - @silence_timeout::interval THEN true
            ELSE w.node <> ALL (ARRAY(SELECT coalesce(a.application_name, '') FROM pg_catalog.pg_stat_activity AS a))
        END
        FOR UPDATE SKIP LOCKED))
    RETURNING node
)
INSERT INTO stalls AS s (subject_id, stalled_until)
SELECT 0, now() WHERE EXISTS (SELECT FROM lost)
ON CONFLICT (subject_id) DO UPDATE SET stalled_until = greatest(s.stalled_until, excluded.stalled_until);

-- Returns the lowest watermark of the other nodes, and the end of the last stall of all subjects, from one snapshot.
-- name: NodeWatermarksRead :one
SELECT least(now(), (SELECT min(w.served_until) FROM node_watermarks AS w
                     WHERE w.node <> @own_node))::timestamptz AS served_until,
       coalesce((SELECT s.stalled_until FROM stalls AS s WHERE s.subject_id = 0),
                'epoch')::timestamptz AS stalled_until;
