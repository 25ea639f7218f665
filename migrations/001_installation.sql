-- What every node shares: ids, the signing secret, configuration, keys and the record of outages.

-- +goose Up

-- An id is 32 bits of seconds, 19 bits of this sequence and 12 bits that a node counts by itself.
CREATE SEQUENCE id_blocks MAXVALUE 524287 CYCLE;

-- Socket URLs, server tokens and join keys all derive from this one secret, so none is stored.
CREATE TABLE secrets (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT secrets_one_row CHECK (only_row),
    secret   bytea NOT NULL
);
INSERT INTO secrets (secret) VALUES (sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())));

-- The present unbroken stretch in which some node served the API. Nobody is blamed for silence outside it.
CREATE TABLE uptime (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT uptime_one_row CHECK (only_row),
    up_since timestamptz NOT NULL,
    seen_at  timestamptz NOT NULL
);
INSERT INTO uptime (up_since, seen_at) VALUES ('epoch', 'epoch');

CREATE TABLE configs (
    version    integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source     text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE api_keys (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL,
    role       text NOT NULL CONSTRAINT api_keys_role CHECK (role IN ('admin', 'backend', 'fleet', 'viewer')),
    sha256     bytea NOT NULL CONSTRAINT api_keys_distinct UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- +goose Down
DROP TABLE api_keys, configs, uptime, secrets;
DROP SEQUENCE id_blocks;
