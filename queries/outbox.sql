-- The outbox table has the webhook events that are not delivered yet, with one row for each event and webhook. No query
-- here waits for a row lock. A skipped row stays in the outbox, so at worst its event is sent again.

-- Inserts events, in the transaction that caused them.
-- name: OutboxInsert :exec
INSERT INTO outbox (config_version, webhook, event_id, body)
SELECT @config_version::integer, unnest(@webhooks::text[]), unnest(@event_ids::text[]), unnest(@bodies::json[]);

-- Locks due events that have never failed, oldest first. It skips rows that another node is claiming.
-- name: OutboxLockFirstAttempts :many
SELECT id, due_at, attempts, event_id, body FROM outbox
WHERE webhook = @webhook AND attempts = 0 AND due_at BETWEEN @since::timestamptz AND now()
ORDER BY due_at LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Locks the same events as OutboxLockFirstAttempts, newest first.
-- name: OutboxLockNewestFirstAttempts :many
SELECT id, due_at, attempts, event_id, body FROM outbox
WHERE webhook = @webhook AND attempts = 0 AND due_at BETWEEN @since::timestamptz AND now()
ORDER BY due_at DESC LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Locks due events that have failed before, earliest first. It skips rows that another node is claiming.
-- name: OutboxLockRetries :many
SELECT id, due_at, attempts, event_id, body FROM outbox
WHERE webhook = @webhook AND attempts > 0 AND due_at BETWEEN @since::timestamptz AND now()
ORDER BY due_at LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Hides events that this transaction has locked from other nodes, until claim_duration has elapsed.
-- name: OutboxClaim :exec
UPDATE outbox SET due_at = now() + @claim_duration::interval WHERE id = ANY (@ids::bigint[]);

-- Sets the attempt count and the next attempt time of each event. ids must be sorted, so that width_bucket finds the
-- index of each.
-- name: OutboxReschedule :exec
UPDATE outbox AS u
SET attempts = (@attempts::integer[])[width_bucket(u.id, @ids::bigint[])],
    due_at = now() + (@delays::interval[])[width_bucket(u.id, @ids::bigint[])]
WHERE u.id = ANY (ARRAY(SELECT o.id FROM outbox AS o WHERE o.id = ANY (@ids::bigint[]) FOR UPDATE SKIP LOCKED));

-- Deletes events by ID.
-- name: OutboxDelete :exec
DELETE FROM outbox AS d
WHERE d.id = ANY (ARRAY(SELECT o.id FROM outbox AS o WHERE o.id = ANY (@ids::bigint[]) FOR UPDATE SKIP LOCKED));

-- Deletes a webhook's events that are older than give_up_after, oldest first.
-- name: OutboxDeleteExpired :many
DELETE FROM outbox AS d
WHERE d.id = ANY (ARRAY(
    SELECT o.id FROM outbox AS o
    WHERE o.webhook = @webhook AND o.created_at < now() - @give_up_after::interval
    ORDER BY o.created_at LIMIT @max_rows FOR UPDATE SKIP LOCKED))
RETURNING d.id;

-- Deletes a webhook's events that have at least max_backlog newer events. Only the deleted rows are locked.
-- name: OutboxDeleteExcess :many
DELETE FROM outbox AS d
WHERE d.id = ANY (ARRAY(
    SELECT o.id FROM outbox AS o
    WHERE o.id = ANY (ARRAY(
        SELECT n.id FROM outbox AS n WHERE n.webhook = @webhook
        ORDER BY n.created_at DESC, n.id DESC OFFSET @max_backlog::integer LIMIT @max_rows))
    FOR UPDATE SKIP LOCKED))
RETURNING d.id;

-- Returns the first webhook name after previous_webhook that has events, with one index lookup.
-- name: OutboxGetNextWebhook :many
SELECT webhook FROM outbox WHERE webhook > @previous_webhook ORDER BY webhook LIMIT 1;

-- Deletes the events of a webhook that config_version does not have. Events of later versions are kept, because those
-- versions may have the webhook.
-- name: OutboxDeleteOrphans :many
DELETE FROM outbox AS d
WHERE d.id = ANY (ARRAY(
    SELECT o.id FROM outbox AS o
    WHERE o.webhook = @webhook AND o.config_version < @config_version
    LIMIT @max_rows FOR UPDATE SKIP LOCKED))
RETURNING d.id;
