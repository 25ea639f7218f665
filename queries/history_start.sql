-- This query gives the lower bound of a search through all of history.

-- Returns when the first configuration was applied. No ticket is older, because a ticket needs a game mode.
-- name: HistoryReadStart :one
SELECT coalesce((SELECT applied_at FROM configs ORDER BY version LIMIT 1), now())::timestamptz;
