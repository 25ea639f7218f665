-- What API nodes tell each other about calls that they have not served in time, so that no node enforces a deadline
-- against a reply that waits on another one.

-- +goose Up

-- Every call that reached the node before served_until has been served, or is recorded in stalls.
CREATE TABLE node_watermarks (
    node         text PRIMARY KEY,
    served_until timestamptz NOT NULL,
    recorded_at  timestamptz NOT NULL
);

-- The last time at which Muster delayed or failed a call about a match, ticket, server or host. Subject 0 is everything.
CREATE TABLE stalls (
    subject_id    bigint PRIMARY KEY,
    stalled_until timestamptz NOT NULL
);

-- +goose Down
DROP TABLE stalls, node_watermarks;
