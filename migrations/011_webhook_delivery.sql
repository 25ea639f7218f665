-- Lets the outbox hold a backlog of any size, and stores the replies by which a receiver suspends delivery.

-- +goose Up
-- First attempts are claimed before retries, so each has its own index.
CREATE INDEX outbox_first_attempts ON outbox (webhook, due_at) WHERE attempts = 0;
CREATE INDEX outbox_retries ON outbox (webhook, due_at) WHERE attempts > 0;
-- Finds expired events without reading the rest of the backlog.
CREATE INDEX outbox_by_age ON outbox (webhook, created_at);

-- A suspension applies to every node and survives a restart. It does not apply after the webhook's URL changes.
CREATE TABLE webhook_suspensions (
    webhook             text COLLATE "C" NOT NULL,
    url_hash            bigint NOT NULL,
    -- From Retry-After.
    paused_until        timestamptz NOT NULL,
    -- The newest configuration version under which the receiver answered 410, or 0.
    gone_config_version integer NOT NULL,
    PRIMARY KEY (webhook, url_hash)
);

-- +goose Down
DROP TABLE webhook_suspensions;
DROP INDEX outbox_first_attempts, outbox_retries, outbox_by_age;
