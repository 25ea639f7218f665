-- Agones writes its webhook's URL into Kubernetes Events, so the key in that URL has a role that opens no other route.
-- A node that does not know the role refuses such a key everywhere.

-- +goose Up
ALTER TABLE api_keys
    DROP CONSTRAINT api_keys_role,
    ADD CONSTRAINT api_keys_role CHECK (role IN ('admin', 'backend', 'fleet', 'viewer', 'autoscaler'));

-- +goose Down
DELETE FROM api_keys WHERE role = 'autoscaler';
ALTER TABLE api_keys
    DROP CONSTRAINT api_keys_role,
    ADD CONSTRAINT api_keys_role CHECK (role IN ('admin', 'backend', 'fleet', 'viewer'));
