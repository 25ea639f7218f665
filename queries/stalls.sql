-- The stalls table has the last time at which Muster itself delayed a call about a subject: a ticket, match, host or
-- server, or 0 for all. A deadline that passes during a stall penalizes nobody.

-- Records a stall of each subject until now. Locks in the order of subject_ids, which must be sorted and distinct. The
-- loser of a race waits, and the later time is kept.
-- name: StallsRecord :exec
INSERT INTO stalls AS s (subject_id, stalled_until)
SELECT unnest(@subject_ids::bigint[]), now()
ON CONFLICT (subject_id) DO UPDATE SET stalled_until = greatest(s.stalled_until, excluded.stalled_until);

-- Returns the stalls of the subjects.
-- name: StallsRead :many
SELECT * FROM stalls WHERE subject_id = ANY (@subject_ids::bigint[]);

-- Deletes the stalls that are older than retention. It skips locked rows, which are being recorded again.
-- name: StallsDeleteOld :many
DELETE FROM stalls
WHERE subject_id = ANY (ARRAY(
    SELECT s.subject_id FROM stalls AS s
    WHERE s.stalled_until < now() - @retention::interval LIMIT @max_rows FOR UPDATE SKIP LOCKED))
RETURNING subject_id;
