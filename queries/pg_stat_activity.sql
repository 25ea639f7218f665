-- These queries find nodes by their sessions. A node's name is the application_name of its connections.

-- Returns the application names that are connected to this database.
-- name: NodesListApplicationNames :many
SELECT DISTINCT application_name::text FROM pg_catalog.pg_stat_activity WHERE datname = current_database();

-- Returns the nodes that hold a group's advisory lock.
-- name: NodesList :many
SELECT a.application_name::text
FROM pg_catalog.pg_locks AS l JOIN pg_catalog.pg_stat_activity AS a ON a.pid = l.pid
WHERE l.locktype = 'advisory' AND l.objsubid = 2 AND l.classid::bigint = @group_key::integer
  AND a.datname = current_database();

-- Terminates every session of those nodes whose sessions have all been inactive for `silence`. It returns the node name
-- of each terminated session.
-- name: NodesTerminateStale :many
WITH sessions AS MATERIALIZED (
    SELECT a.pid, a.application_name, max(a.state_change) OVER (PARTITION BY a.application_name) AS heard_at
    FROM pg_catalog.pg_stat_activity AS a
    WHERE a.application_name = ANY (@nodes::text[]) AND a.datname = current_database()
), silent AS MATERIALIZED (
    SELECT pid, application_name FROM sessions WHERE heard_at < now() - @silence::interval
)
SELECT application_name::text FROM silent WHERE pg_terminate_backend(pid);
