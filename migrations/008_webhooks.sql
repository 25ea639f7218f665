-- Events that a webhook has yet to acknowledge. They are written with the change that they tell of.

-- +goose Up
CREATE TABLE outbox (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at     timestamptz NOT NULL DEFAULT now(),
    -- The next attempt. A sender moves it on before it sends, so a crash only delays the event.
    due_at         timestamptz NOT NULL DEFAULT now(),
    attempts       integer NOT NULL DEFAULT 0,
    config_version integer NOT NULL,
    webhook        text COLLATE "C" NOT NULL,
    event_id       text NOT NULL,
    body           json NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0);
CREATE INDEX outbox_by_deadline ON outbox (webhook, due_at);

-- +goose Down
DROP TABLE outbox;
