-- The warm_targets table has the allocator's last target for each fleet, datacenter and build. The API reports it, and
-- the next allocator resumes from it. Only the allocator that holds the lease writes it.

-- Returns all targets.
-- name: WarmTargetsRead :many
SELECT * FROM warm_targets ORDER BY fleet, datacenter, build;

-- Inserts or replaces targets.
-- name: WarmTargetsSave :exec
INSERT INTO warm_targets (fleet, datacenter, build, target, waiting_matches, matches_per_second, boot_time)
SELECT unnest(@fleets::text[]), unnest(@datacenters::text[]), unnest(@builds::text[]), unnest(@targets::integer[]),
       unnest(@waiting_matches::integer[]), unnest(@rates::float8[]), unnest(@boot_times::interval[])
ON CONFLICT (fleet, datacenter, build) DO UPDATE
SET target = excluded.target, waiting_matches = excluded.waiting_matches,
    matches_per_second = excluded.matches_per_second, boot_time = excluded.boot_time;

-- Deletes one target.
-- name: WarmTargetsDelete :exec
DELETE FROM warm_targets WHERE fleet = @fleet AND datacenter = @datacenter AND build = @build;
