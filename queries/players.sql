-- The players table has a row for each player from enqueueing until their ticket ends or their seat is vacated. Its
-- primary key limits a player to one live ticket. A transaction locks players last.

-- Inserts players, and returns those who cannot queue with the obstacle: 'taken', 'banned' or 'cooldown'. A banned or
-- cooling-down player's row is still inserted. Locks in the order of player_ids, which must be sorted so that two
-- batches cannot deadlock. It waits for a transaction that inserts or deletes the same player, and then sees that
-- transaction's result.
-- name: PlayersTryInsert :many
WITH wanted AS MATERIALIZED (
    SELECT unnest(@player_ids::text[]) COLLATE "C" AS player_id, unnest(@ticket_ids::bigint[]) AS ticket_id
), held AS (
    INSERT INTO players (player_id, ticket_id) SELECT player_id, ticket_id FROM wanted
    ON CONFLICT DO NOTHING
    RETURNING player_id
)
SELECT w.player_id::text AS player_id, 'taken'::text AS obstacle, NULL::timestamptz AS ends_at
FROM wanted AS w
WHERE (SELECT count(*) FROM held) < cardinality(@player_ids::text[])
  AND NOT EXISTS (SELECT FROM held AS h WHERE h.player_id = w.player_id)
UNION ALL
SELECT b.player_id, b.reason, b.ends_at FROM barred_players(@player_ids::text[], (SELECT count(*) FROM held)) AS b;

-- Returns the live ticket of each of the players who has one.
-- name: PlayersRead :many
SELECT * FROM players WHERE player_id = ANY (@player_ids::text[]);

-- Deletes players. The caller holds the lock of each player's ticket or match, so no other transaction writes these
-- rows.
-- name: PlayersDelete :exec
DELETE FROM players WHERE player_id = ANY (@player_ids::text[]);

-- Assigns players that this transaction has inserted to other tickets of the same batch.
-- name: PlayersReassign :exec
INSERT INTO players (player_id, ticket_id) SELECT unnest(@player_ids::text[]), unnest(@ticket_ids::bigint[])
ON CONFLICT (player_id) DO UPDATE SET ticket_id = excluded.ticket_id;

-- Returns the transactions that may be inserting players. A statement takes its table lock before its snapshot, so a
-- transaction that is not listed will see every ban that is committed now.
-- name: PlayersListWriterTransactions :many
SELECT virtualtransaction::text FROM pg_catalog.pg_locks
WHERE relation = 'players'::regclass AND mode = 'RowExclusiveLock'
  AND database = (SELECT d.oid FROM pg_catalog.pg_database AS d WHERE d.datname = current_database());

-- Like PlayersDelete, for tickets whose details cannot be decoded. It scans the whole table.
-- name: PlayersDeleteByTicket :exec
DELETE FROM players WHERE ticket_id = ANY (@ticket_ids::bigint[]);
