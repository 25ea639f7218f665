-- The servers table has the registered game servers. A transaction locks servers after hosts and matches. An update
-- that a host must learn of sets changed_xid. The condition state || '' = 'WARM' prevents the planner from scanning an
-- index of all warm servers.

-- Inserts servers. The boot timeout is zero for a server that is already warm, and a boot time of zero means
-- unmeasured.
-- name: ServersInsert :exec
INSERT INTO servers (id, host_id, fleet, datacenter, build, address, unmodified, state, deadline, boot_time)
SELECT unnest(@ids::bigint[]), unnest(@host_ids::bigint[]), unnest(@fleets::text[]), unnest(@datacenters::text[]),
       unnest(@builds::text[]), unnest(@addresses::text[]), unnest(@unmodified::boolean[]), unnest(@states::text[]),
       now() + nullif(unnest(@boot_timeouts::interval[]), '0'), nullif(unnest(@boot_times::interval[]), '0');

-- Returns servers by ID.
-- name: ServersRead :many
SELECT * FROM servers WHERE id = ANY (@ids::bigint[]);

-- Returns the servers of each host whose changed_xid is at least the host's cursor, which is a transaction ID.
-- name: ServersListChanged :many
SELECT s.* FROM (SELECT unnest(@host_ids::bigint[]) AS id, unnest(@cursors::bigint[]) AS cursor) AS h,
LATERAL (SELECT * FROM servers WHERE host_id = h.id AND changed_xid >= h.cursor::text::xid8 OFFSET 0) AS s;

-- Binds each server that is still warm to its match, whose lock the caller holds. It skips a server that is being
-- drained or bound, and that server's match waits for the next pass. ids must be sorted, so that width_bucket finds the
-- index of each.
-- name: ServersBind :many
UPDATE servers
SET state = 'ALLOCATED', state_since = now(), changed_xid = pg_current_xact_id(),
    match_id = (@match_ids::bigint[])[width_bucket(id, @ids::bigint[])]
WHERE id = ANY (ARRAY(SELECT s.id FROM servers AS s
                      WHERE s.id = ANY (@ids::bigint[]) AND s.state || '' = 'WARM' FOR UPDATE SKIP LOCKED))
RETURNING *;

-- Marks the servers of match_ids as changed, and sets those of started_match_ids to IN_USE. The caller holds the locks
-- of the matches.
-- name: ServersMarkChanged :many
UPDATE servers
SET changed_xid = pg_current_xact_id(),
    state = CASE WHEN match_id = ANY (@started_match_ids::bigint[]) THEN 'IN_USE' ELSE state END
WHERE match_id = ANY (@match_ids::bigint[])
RETURNING host_id;

-- Unbinds the servers of ended matches, whose locks the caller holds. Each server is DRAINING until it reports that it
-- is ready, or is removed.
-- name: ServersRelease :many
UPDATE servers
SET state = 'DRAINING', deadline = now() + @drain_timeout::interval, match_id = NULL, state_since = now(),
    changed_xid = pg_current_xact_id()
WHERE match_id = ANY (@match_ids::bigint[])
RETURNING id, host_id;

-- Sets booting and draining servers to WARM. Locks in ID order. The loser of a race waits, and does not change a server
-- that the winner bound, retired or removed.
-- name: ServersMarkWarm :many
UPDATE servers
SET state = 'WARM', state_since = now(), deadline = NULL, changed_xid = pg_current_xact_id(),
    boot_time = CASE WHEN state = 'BOOTING' THEN coalesce(boot_time, '0') + (now() - state_since) ELSE boot_time END
WHERE id = ANY (ARRAY(SELECT s.id FROM servers AS s WHERE s.id = ANY (@ids::bigint[]) ORDER BY s.id FOR UPDATE))
  AND state IN ('BOOTING', 'DRAINING') AND NOT retiring
RETURNING host_id;

-- Returns the IDs of the hosts' servers.
-- name: ServersListByHost :many
SELECT id FROM servers WHERE host_id = ANY (@host_ids::bigint[]);

-- Locks the servers whose boot or drain deadline has passed, earliest first. `was_interrupted` is true if less than the
-- whole timeout has elapsed since up_since. These servers have no match, so they may be locked before matches. It skips
-- locked servers, which are reporting that they are ready.
-- name: ServersLockDue :many
SELECT id, (sqlc.arg(up_since)::timestamptz + (deadline - state_since) > now())::boolean AS was_interrupted FROM servers
WHERE deadline BETWEEN @since::timestamptz AND now()
ORDER BY deadline LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Restarts the timeout of locked servers from up_since, the end of an outage.
-- name: ServersExtendDeadline :exec
UPDATE servers
SET state_since = @up_since::timestamptz, deadline = sqlc.arg(up_since)::timestamptz + (deadline - state_since)
WHERE id = ANY (@ids::bigint[]);

-- Deletes servers. The caller holds the locks of the matches that it read for them. It waits for a concurrent bind,
-- whose match it then returns in match_id.
-- name: ServersDelete :many
DELETE FROM servers WHERE id = ANY (@ids::bigint[]) RETURNING id, host_id, match_id;

-- Counts servers by host and state, and standalone servers together under host 0. A server is unavailable if its host
-- is silent or in quarantined_host_ids. `timed` counts the servers whose boot time was measured.
-- name: ServersCountByState :many
SELECT fleet, datacenter, build, (CASE WHEN host_id = id THEN 0 ELSE host_id END)::bigint AS host, state, retiring,
       (host_id IN (SELECT h.id FROM hosts AS h WHERE host_is_silent(h.seen_at, h.timeout, h.disconnected_at)
                    UNION ALL SELECT unnest(@quarantined_host_ids::bigint[])))::boolean AS unavailable,
       count(*)::integer AS servers, (CASE WHEN state = 'BOOTING' THEN 0 ELSE count(boot_time) END)::integer AS timed,
       coalesce(sum(boot_time), '0')::interval AS boot_time
FROM servers GROUP BY 1, 2, 3, 4, 5, 6, 7;

-- Returns the IDs of the servers in a location. An empty datacenter or host matches any.
-- name: ServersListByLocation :many
SELECT s.id FROM servers AS s
WHERE s.host_id = ANY (ARRAY(SELECT h.id FROM hosts AS h
                             WHERE @datacenter::text IN ('', h.datacenter) AND @host::text IN ('', h.name)));

-- Marks servers as retiring, and sets those without a match to DRAINING. Locks in ID order. In a race with a bind, the
-- loser sees the winner's row: the server is either drained and never bound, or bound and left to finish its match.
-- name: ServersRetire :many
UPDATE servers
SET retiring = true, changed_xid = pg_current_xact_id(),
    state = CASE WHEN match_id IS NULL THEN 'DRAINING' ELSE state END,
    state_since = CASE WHEN match_id IS NULL THEN now() ELSE state_since END,
    deadline = CASE WHEN match_id IS NULL THEN now() + @drain_timeout::interval END
WHERE id = ANY (ARRAY(SELECT s.id FROM servers AS s WHERE s.id = ANY (@ids::bigint[]) ORDER BY s.id FOR UPDATE))
RETURNING host_id, match_id;

-- Locks up to counts[i] warm servers of host_ids[i], newest first, because those would be bound last. It skips servers
-- that are being bound.
-- name: ServersLockSurplus :many
SELECT s.id FROM (SELECT unnest(@host_ids::bigint[]) AS id, unnest(@counts::integer[]) AS count) AS h,
LATERAL (SELECT id FROM servers
         WHERE host_id = h.id AND state || '' = 'WARM'
         ORDER BY state_since DESC, id LIMIT h.count FOR UPDATE SKIP LOCKED) AS s;

-- Returns the warm servers whose last change an earlier snapshot did not see; with next_xid 0, all warm servers. LIKE
-- makes the planner use servers_warm_by_xid.
-- name: ServersListWarmSince :many
SELECT s.id, s.host_id, s.fleet, s.datacenter, s.build, s.address
FROM (SELECT * FROM servers WHERE state LIKE 'WARM' AND changed_xid >= sqlc.arg(next_xid)::bigint::text::xid8
      UNION ALL
      SELECT * FROM servers
      WHERE state LIKE 'WARM' AND changed_xid = ANY (sqlc.arg(running_xids)::bigint[]::text[]::xid8[])) AS s
ORDER BY s.state_since, s.id;

-- Returns those of the servers that are warm.
-- name: ServersFilterWarm :many
SELECT id FROM servers WHERE id = ANY (@ids::bigint[]) AND state || '' = 'WARM';

-- Returns up to 100 servers whose address contains `part`. That is bytea, because user input need not be valid
-- PostgreSQL text.
-- name: ServersSearchByAddress :many
SELECT id, fleet, datacenter, build, address, state, state_since, retiring, match_id FROM servers
WHERE position(@part::bytea IN convert_to(address, 'UTF8')) > 0 ORDER BY id LIMIT 100;

-- Returns the earliest deadline that has passed, or now: the lower bound for ServersLockDue.
-- name: ServersGetDeadlineFloor :one
SELECT least(now(), (SELECT min(deadline) FROM servers WHERE deadline <= now()))::timestamptz;
