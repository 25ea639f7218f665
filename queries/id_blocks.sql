-- The id_blocks sequence numbers the blocks of IDs that nodes reserve.

-- Returns the next block number, and the database time that the block's IDs encode.
-- name: IDBlocksReserve :one
SELECT now()::timestamptz AS taken_at, nextval('id_blocks')::bigint AS block;
