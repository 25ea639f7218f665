-- These queries create and drop the daily partitions of the history tables. Days are in UTC.

-- Creates the missing partitions from yesterday until days_ahead days from today.
-- name: HistoryPartitionsAdd :exec
SELECT history.add_partitions((now() AT TIME ZONE 'UTC')::date - 1,
                              (now() AT TIME ZONE 'UTC')::date + @days_ahead::integer);

-- Returns the partitions that are older than retention_days, oldest first. A day is kept while a match that formed on
-- it is live, because that match still updates its row.
-- name: HistoryPartitionsListExpired :many
SELECT parent, day::date FROM history.partitions
WHERE day < (now() AT TIME ZONE 'UTC')::date - @retention_days::integer
  AND day < (SELECT coalesce(min(formed_at), now()) AT TIME ZONE 'UTC' FROM matches)::date
ORDER BY day;

-- Drops one partition. It returns false if a reader prevents it from locking the parent table.
-- name: HistoryPartitionsDrop :one
SELECT history.drop_partition(@parent::text, @day::date)::boolean;

-- Returns the start of each day that has a partition, oldest first.
-- name: HistoryPartitionsListDays :many
SELECT (day::timestamp AT TIME ZONE 'UTC')::timestamptz AS since FROM history.partitions
WHERE parent = 'tickets' ORDER BY day;
