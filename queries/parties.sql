-- The parties table has a row for each party. That row's lock also protects the party's members. A transaction locks
-- parties before matches and tickets.

-- Inserts a party, and returns no row if code is in use.
-- name: PartiesInsert :many
INSERT INTO parties (id, code, leader_id, revision, expires_at) VALUES (@id, @code, @leader_id, 0, now())
ON CONFLICT (code) DO NOTHING RETURNING *;

-- Returns parties by ID.
-- name: PartiesRead :many
SELECT * FROM parties WHERE id = ANY (@ids::bigint[]);

-- Locks parties in ID order. The loser of a race waits, and then sees the winner's row, or no row if the party was
-- disbanded.
-- name: PartiesLock :many
SELECT * FROM parties WHERE id = ANY (@ids::bigint[]) ORDER BY id FOR UPDATE;

-- Locks the party that has code. The loser of a race waits, and gets no row if the winner changed the code.
-- name: PartiesLockByCode :many
SELECT * FROM parties WHERE code = @code FOR UPDATE;

-- Locks expired parties, earliest first. It skips locked parties, because the holder of the lock extends their expiry.
-- name: PartiesLockDue :many
SELECT * FROM parties WHERE expires_at BETWEEN @since::timestamptz AND now()
ORDER BY expires_at LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Updates parties that this transaction has locked, and extends their expiry to idle_timeout from now.
-- name: PartiesSave :exec
UPDATE parties AS p
SET code = s.code, leader_id = s.leader_id, revision = s.revision, ticket_id = nullif(s.ticket_id, 0),
    expires_at = now() + @idle_timeout::interval
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@codes::text[]) AS code, unnest(@leaders::text[]) AS leader_id,
             unnest(@revisions::integer[]) AS revision, unnest(@ticket_ids::bigint[]) AS ticket_id) AS s
WHERE p.id = ANY (@ids::bigint[]) AND p.id = s.id;

-- Deletes parties that this transaction has locked, with their members.
-- name: PartiesDelete :exec
WITH members AS (DELETE FROM party_members WHERE party_id = ANY (@ids::bigint[]))
DELETE FROM parties WHERE id = ANY (@ids::bigint[]);

-- Returns the earliest expiry that has passed, or now: the lower bound for PartiesLockDue.
-- name: PartiesGetDeadlineFloor :one
SELECT least(now(), (SELECT min(expires_at) FROM parties WHERE expires_at <= now()))::timestamptz;
