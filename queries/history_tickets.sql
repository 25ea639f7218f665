-- The history.tickets table has every ended ticket, partitioned by the day of ended_at. TicketsClose inserts its rows,
-- and TicketsRead reads them by ID.

-- Returns the tickets that ended in [since, until) and whose details contain the text `mention`. It scans the range,
-- because an index would slow down every ticket.
-- name: HistoryTicketsSearchDetails :many
SELECT id, details FROM history.tickets
WHERE ended_at >= @since::timestamptz AND ended_at < @until::timestamptz AND strpos(details::text, @mention::text) > 0;

-- Replaces the details of tickets that ended in [since, until).
-- name: HistoryTicketsUpdateDetails :exec
UPDATE history.tickets AS t SET details = r.details
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@details::json[]) AS details) AS r
WHERE t.id = ANY (@ids::bigint[]) AND t.id = r.id
  AND t.ended_at >= @since::timestamptz AND t.ended_at < @until::timestamptz;
