-- The api_keys table has the SHA-256 hash and the role of each API key. A revoked key keeps its row.

-- Inserts a key, and returns its ID.
-- name: APIKeysInsert :one
INSERT INTO api_keys (name, role, sha256) VALUES (@name, @role, @sha256) RETURNING id;

-- Returns all keys, including the revoked ones.
-- name: APIKeysList :many
SELECT * FROM api_keys ORDER BY id;

-- Revokes a key, and returns no row if it does not exist. A repeated call keeps the first revoked_at.
-- name: APIKeysRevoke :many
UPDATE api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = @id RETURNING id;
