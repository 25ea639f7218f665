-- These queries read or change the state of the session or the transaction, and use none of Muster's tables.

-- Begins every transaction on the live tables, and returns its start time. Those tables are empty at start-up and at
-- night, and a plan that is cached then must still suit a million rows. So the settings allow only index scans and hash
-- joins, and every query must bound each table with a condition of its own, such as id = ANY (...). The settings are
-- local to the transaction, so that they also work behind a pooler. The idle timeout releases the row locks of a frozen
-- node. For lock_timeout, see the lock policy in package db.
-- name: SessionPrepare :one
SELECT now()::timestamptz
WHERE concat(
    set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('enable_nestloop', 'off', true), set_config('enable_mergejoin', 'off', true),
    set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true),
    set_config('max_parallel_workers_per_gather', '0', true), set_config('lock_timeout', '100ms', true),
    set_config('idle_in_transaction_session_timeout', '5s', true)) <> '';

-- Replaces the lock_timeout of SessionPrepare with a shorter one.
-- name: SessionShortenLockTimeout :exec
SELECT set_config('lock_timeout', '10ms', true);

-- Selects custom or generic plans for the following statements of the transaction.
-- name: SessionChoosePlans :exec
SELECT set_config('plan_cache_mode', CASE WHEN @custom::boolean THEN 'force_custom_plan' ELSE 'force_generic_plan' END,
                  true);

-- Ends the session when its node has sent nothing for `timeout`. This makes the session's advisory locks expire like
-- leases.
-- name: SessionLimitIdle :exec
SELECT set_config('idle_session_timeout', @timeout::text, false), set_config('tcp_user_timeout', @timeout::text, false);

-- Subscribes the session to Muster's notification channel.
-- name: SessionListen :exec
LISTEN muster;

-- Sends one notification for each payload.
-- name: SessionNotify :exec
SELECT pg_notify('muster', payload) FROM unnest(@payloads::text[]) AS payload;

-- Returns the current snapshot. Later statements see every transaction below next_xid, except possibly those in
-- running_xids.
-- name: SessionGetSnapshot :one
SELECT pg_snapshot_xmax(s)::text::bigint AS next_xid,
       ARRAY(SELECT x::text::bigint FROM pg_snapshot_xip(s) AS x)::bigint[] AS running_xids
FROM pg_current_snapshot() AS s;

-- Makes the commit wait for the synchronous standby, and with it for every earlier commit. PostgreSQL waits only if the
-- transaction has an xid and wrote WAL before its commit record; a transactional message does both and changes no
-- table. A cancelled wait is reported only by a WARNING, which client_min_messages must not suppress. Without a
-- synchronous standby, the statement does nothing.
-- name: SessionRequireStandby :exec
SELECT pg_logical_emit_message(true, 'muster', ''::text), set_config('client_min_messages', 'warning', true)
WHERE current_setting('synchronous_standby_names') <> '';

-- Returns the database time.
-- name: SessionGetTime :one
SELECT now()::timestamptz;

-- Returns the ID of the session's server process.
-- name: SessionGetBackendPID :one
SELECT pg_backend_pid()::integer;

-- Disables statement_timeout for the transaction. The Get...Floor queries need this: under an old snapshot, finding the
-- first live row of an index can take minutes.
-- name: SessionDisableStatementTimeout :exec
SELECT set_config('statement_timeout', '0', true);

-- Returns whether any migration has run. goose would try to create its table instead, which a node's user may not be
-- allowed to do.
-- name: SchemaHasVersionTable :one
SELECT (to_regclass('goose_db_version') IS NOT NULL)::boolean;

-- Sets enable_sort for the transaction. The planner estimates that ServersCountByState has a group for each server, and
-- would sort them on disk, which is several times slower than hashing.
-- name: SessionAllowSort :exec
SELECT set_config('enable_sort', (sqlc.arg(allowed)::boolean)::text, true);
