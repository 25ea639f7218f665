-- The idempotency_keys table maps the key of a request to the ticket or private match that the request created.

-- Inserts the keys that are new, and returns every key with its stored hash and ticket. Locks the rows in the order of
-- keys, which must be sorted, and before any player. The loser of a race waits, and then gets the winner's ticket.
-- name: IdempotencyKeysUpsert :many
INSERT INTO idempotency_keys (key, request_hash, ticket_id, expires_at)
SELECT unnest(@keys::bytea[]), unnest(@request_hashes::bytea[]), unnest(@ticket_ids::bigint[]),
       now() + @lifetime::interval
ON CONFLICT (key) DO UPDATE SET ticket_id = idempotency_keys.ticket_id
RETURNING key, request_hash, ticket_id;

-- Deletes keys that this transaction inserted for requests that it then rejected.
-- name: IdempotencyKeysDelete :exec
DELETE FROM idempotency_keys WHERE key = ANY (@keys::bytea[]);

-- Deletes expired keys, earliest first. It skips a key that a repeated request has locked; a later sweep deletes it.
-- name: IdempotencyKeysDeleteExpired :many
DELETE FROM idempotency_keys
WHERE key = ANY (ARRAY(
    SELECT k.key FROM idempotency_keys AS k WHERE k.expires_at BETWEEN @since::timestamptz AND now()
    ORDER BY k.expires_at LIMIT @max_rows FOR UPDATE SKIP LOCKED))
RETURNING expires_at;

-- Returns the earliest expiry that has passed, or now: the lower bound for IdempotencyKeysDeleteExpired.
-- name: IdempotencyKeysGetExpiryFloor :one
SELECT least(now(), (SELECT min(expires_at) FROM idempotency_keys WHERE expires_at <= now()))::timestamptz;
