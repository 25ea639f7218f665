-- Parties: players who have agreed to queue together. Whoever changes or queues one first locks its row here.

-- +goose Up
CREATE TABLE parties (
    id         bigint PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    -- Counts changes of roster. A ticket drafted from an older revision is refused.
    revision   integer NOT NULL,
    -- The party's last ticket, live or not, which a change of roster must cancel.
    ticket_id  bigint,
    code       text COLLATE "C" NOT NULL CONSTRAINT parties_distinct_codes UNIQUE,
    leader_id  text COLLATE "C" NOT NULL
);
CREATE INDEX parties_by_deadline ON parties (expires_at);

CREATE TABLE party_members (
    party_id  bigint NOT NULL,
    joined_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    player_id text COLLATE "C" CONSTRAINT party_members_one_party PRIMARY KEY,
    -- What the member says of themself, such as their pings.
    details   json NOT NULL
);
CREATE INDEX party_members_by_party ON party_members (party_id);

-- +goose Down
DROP TABLE party_members, parties;
