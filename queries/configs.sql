-- The configs table has the text of every applied configuration version. Rows are never changed.

-- Locks the table against other writers, but not readers, so that versions are committed in order. The loser of a race
-- waits, and then sees the winner's version.
-- name: ConfigsLock :exec
LOCK TABLE configs IN SHARE ROW EXCLUSIVE MODE;

-- Inserts the next version. The caller holds ConfigsLock.
-- name: ConfigsInsert :one
INSERT INTO configs (source) VALUES (@source) RETURNING version;

-- Returns one version.
-- name: ConfigsRead :one
SELECT * FROM configs WHERE version = @version;

-- Returns the newest version, or no row if it is not newer than after_version.
-- name: ConfigsReadNewest :many
SELECT * FROM configs WHERE version > @after_version ORDER BY version DESC LIMIT 1;

-- Returns the 100 newest versions, without their text.
-- name: ConfigsListVersions :many
SELECT version, applied_at FROM configs ORDER BY version DESC LIMIT 100;
