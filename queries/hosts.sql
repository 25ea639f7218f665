-- The hosts table has a row for each process that sends heartbeats. A standalone server has a host with its own ID and
-- no slots. A transaction locks hosts before matches and servers.

-- Inserts hosts.
-- name: HostsInsert :exec
INSERT INTO hosts (id, fleet, datacenter, name, build, slots, timeout, kind, probe_udp, probe_http)
SELECT unnest(@ids::bigint[]), unnest(@fleets::text[]), unnest(@datacenters::text[]), unnest(@names::text[]),
       unnest(@builds::text[]), unnest(@slots::integer[]), unnest(@timeouts::interval[]), unnest(@kinds::text[]),
       unnest(@udp_probes::text[]), unnest(@http_probes::text[]);

-- Records a heartbeat of each host, and returns the hosts. Locks in ID order. It waits for a host that is being
-- removed, and then does not return it.
-- name: HostsRenew :many
UPDATE hosts SET seen_at = now()
WHERE id = ANY (ARRAY(SELECT h.id FROM hosts AS h WHERE h.id = ANY (@ids::bigint[]) ORDER BY h.id FOR NO KEY UPDATE))
RETURNING *;

-- Locks the hosts that have sent no heartbeat for a whole timeout, counted from up_since at the earliest. It skips
-- locked hosts, which are being renewed.
-- name: HostsLockExpired :many
SELECT id FROM hosts WHERE greatest(seen_at, @up_since::timestamptz) + timeout < now() LIMIT @max_rows
FOR UPDATE SKIP LOCKED;

-- Deletes hosts. The loser of a race with a registration waits, and its next statement sees the new servers.
-- name: HostsDelete :exec
DELETE FROM hosts WHERE id = ANY (@ids::bigint[]);

-- Records a heartbeat of each host whose renewal interval has elapsed, or that is marked as disconnected. The interval
-- is timeout / renewals_per_timeout, and at most max_interval; it limits the writes to a busy host's row. It skips
-- locked rows.
-- name: HostsRenewDue :exec
UPDATE hosts SET seen_at = now()
WHERE id = ANY (ARRAY(
    SELECT h.id FROM hosts AS h WHERE h.id = ANY (@host_ids::bigint[])
      AND (h.seen_at < now() - least(h.timeout / @renewals_per_timeout::integer, @max_interval::interval)
           OR h.disconnected_at >= h.seen_at AND h.seen_at < now())
    FOR NO KEY UPDATE SKIP LOCKED));

-- Records that a host closed its long poll. It skips a locked host, which is being renewed or removed.
-- name: HostsMarkDisconnected :exec
UPDATE hosts SET disconnected_at = now()
WHERE id = (SELECT h.id FROM hosts AS h WHERE h.id = @host_id FOR NO KEY UPDATE SKIP LOCKED);

-- Returns hosts by ID.
-- name: HostsRead :many
SELECT * FROM hosts WHERE id = ANY (@ids::bigint[]);

-- Deletes the hosts of those servers that are standalone.
-- name: HostsDeleteStandalone :exec
DELETE FROM hosts WHERE id = ANY (@server_ids::bigint[]) AND slots = 0;

-- Returns every host that has slots, with its health, in ID order.
-- name: HostsList :many
SELECT sqlc.embed(hosts), host_is_silent(seen_at, timeout, disconnected_at)::boolean AS silent,
       coalesce((SELECT f.failure_count FROM host_failures AS f
                 WHERE f.health_key = hosts.health_key), 0)::integer AS failure_count
FROM hosts WHERE slots > 0 ORDER BY id;

-- Adds changes, which may be negative, to the hosts' pending server starts. Locks in ID order; the loser of a race
-- waits, and then adds to the winner's count. ids must be sorted, so that width_bucket finds the index of each.
-- name: HostsAddPendingStarts :exec
UPDATE hosts
SET ordered = greatest(0, ordered + (@changes::integer[])[width_bucket(id, @ids::bigint[])]),
    ordered_xid = pg_current_xact_id()
WHERE id = ANY (ARRAY(SELECT h.id FROM hosts AS h WHERE h.id = ANY (@ids::bigint[]) ORDER BY h.id FOR NO KEY UPDATE));

-- Records whether a host is unable to start servers, and the error that it reports.
-- name: HostsSetCondition :exec
UPDATE hosts SET paused = @paused, error = @error WHERE id = @id;

-- Marks a host as retiring, and cancels its pending starts. Locks the host before its servers are listed, so a
-- concurrent registration either commits first or sees that the host is retiring.
-- name: HostsRetire :exec
UPDATE hosts SET retiring = true, ordered = 0 WHERE id = @id;

-- Returns the health of the hosts, with the tickets that last failed to connect to each.
-- name: HostsGetHealth :many
SELECT h.id, h.health_key, host_is_silent(h.seen_at, h.timeout, h.disconnected_at)::boolean AS silent,
       coalesce((SELECT f.failure_count FROM host_failures AS f
                 WHERE f.health_key = h.health_key), 0)::integer AS failure_count,
       coalesce((SELECT f.ticket_ids FROM host_failures AS f
                 WHERE f.health_key = h.health_key), '{}')::bigint[] AS failed_ticket_ids
FROM hosts AS h WHERE h.id = ANY (@ids::bigint[]);

-- Returns the fleets that have hosts in more than one datacenter.
-- name: HostsListMultiDatacenterFleets :many
SELECT fleet FROM hosts GROUP BY fleet HAVING min(datacenter) <> max(datacenter);
