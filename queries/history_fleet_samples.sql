-- The history.fleet_samples table has the server counts of each fleet and datacenter, once a minute, for analysts.

-- Inserts the samples of the current minute, unless they exist. Rows are inserted in key order; the loser of a race
-- waits, and then inserts nothing.
-- name: FleetSamplesAdd :exec
INSERT INTO history.fleet_samples (taken_at, fleet, datacenter, servers, warm, busy)
SELECT date_trunc('minute', now()), fleet, datacenter, count(*), count(*) FILTER (WHERE state = 'WARM'), count(match_id)
FROM servers WHERE NOT EXISTS (SELECT FROM history.fleet_samples WHERE taken_at = date_trunc('minute', now()))
GROUP BY 2, 3 ORDER BY 2, 3
ON CONFLICT DO NOTHING;

-- Deletes the samples that are older than retention_days whole days.
-- name: FleetSamplesPrune :exec
DELETE FROM history.fleet_samples WHERE taken_at < now() - interval '1 day' * (sqlc.arg(retention_days)::integer + 1);
