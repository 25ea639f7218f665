-- Live tickets and matches. Rows leave for the history schema when they are over, so these tables stay small.
-- There are no foreign keys between them: they cost a third of the throughput, and one package writes them all.
-- They are vacuumed eagerly, and seldom analyzed: that takes longer than a vacuum, and their hot plans use no statistics.

-- +goose Up

-- No index covers a column that a claim changes, and pages are half full, so a claim writes no index entry.
CREATE TABLE tickets (
    id                 bigint PRIMARY KEY,
    queued_at          timestamptz NOT NULL DEFAULT now(),
    -- The transaction that last queued the ticket. Matchers read on from the last one that they saw,
    -- and so never walk the dead rows that an analyst's open snapshot keeps from vacuum.
    queued_xid         xid8 NOT NULL DEFAULT pg_current_xact_id(),
    rating             double precision NOT NULL,
    config_version     integer NOT NULL,
    dissolves          integer NOT NULL DEFAULT 0,
    size               smallint NOT NULL,
    state              text NOT NULL DEFAULT 'QUEUED',
    game_mode          text COLLATE "C" NOT NULL,
    region             text COLLATE "C" NOT NULL,
    -- Players, pings, attributes and build. Only Go reads it here, so json saves jsonb's conversion.
    details            json NOT NULL,
    party_id           bigint,
    expires_at         timestamptz,
    -- In a mode that wants queued clients connected, the time by which one must show itself again.
    present_until      timestamptz,
    match_id           bigint,
    matched_at         timestamptz,
    dissolved_match_id bigint,
    dissolved_reason   text,
    CONSTRAINT tickets_state CHECK (state = CASE WHEN match_id IS NULL THEN 'QUEUED' ELSE 'MATCHED' END)
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, autovacuum_analyze_threshold = 20000000);
CREATE INDEX tickets_by_arrival ON tickets (queued_xid);
CREATE INDEX tickets_by_deadline ON tickets (least(expires_at, present_until));

-- A row from the moment that a player queues until their ticket ends or their seat is vacated.
CREATE TABLE players (
    player_id text COLLATE "C" CONSTRAINT players_one_live_ticket PRIMARY KEY,
    ticket_id bigint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, autovacuum_analyze_threshold = 20000000);

CREATE TABLE idempotency_keys (
    key          bytea PRIMARY KEY, -- a hash of the caller and their key
    request_hash bytea NOT NULL,
    ticket_id    bigint NOT NULL, -- or the id of a private match
    expires_at   timestamptz NOT NULL
);
CREATE INDEX idempotency_keys_by_deadline ON idempotency_keys (expires_at);

CREATE TABLE matches (
    id             bigint PRIMARY KEY,
    formed_at      timestamptz NOT NULL,
    state_since    timestamptz NOT NULL,
    -- Drawn anew with every change to the seats. A node that has the seats of this stamp need not read them.
    seats_stamp    bigint NOT NULL DEFAULT 0,
    -- When the present state runs out, and the earliest of that and the seats' deadlines.
    deadline       timestamptz NOT NULL,
    due_at         timestamptz NOT NULL,
    config_version integer NOT NULL,
    -- Counts changes of state and roster. A backfill planned against an older revision is refused.
    revision       integer NOT NULL,
    state          text NOT NULL CONSTRAINT matches_state CHECK (state IN ('FORMING', 'ALLOCATING', 'READY', 'IN_PROGRESS')),
    game_mode      text COLLATE "C" NOT NULL,
    region         text COLLATE "C" NOT NULL,
    fleet          text COLLATE "C" NOT NULL,
    build          text NOT NULL,
    datacenter     text NOT NULL,
    -- The datacenters that suit every player, best first, each with the time from which it does.
    places         json NOT NULL,
    -- Team names and sizes, bot seats and the values that rules chose.
    setup          json NOT NULL,
    private        boolean NOT NULL,
    backfill       boolean NOT NULL, -- whether leavers are replaced; the server may change it
    open           boolean NOT NULL, -- whether a seat is on offer now
    unmodified     boolean NOT NULL,
    server_address text NOT NULL,
    server_id      bigint,
    CONSTRAINT matches_server CHECK ((server_id IS NOT NULL) = (fleet <> '' AND state IN ('READY', 'IN_PROGRESS')))
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, autovacuum_analyze_threshold = 20000000);
CREATE INDEX matches_by_deadline ON matches (due_at);
CREATE INDEX matches_waiting ON matches (state_since) WHERE state = 'ALLOCATING';
CREATE INDEX matches_open ON matches (game_mode) WHERE open;

-- The seat ledger: who holds a place in a live match.
CREATE TABLE seats (
    match_id    bigint NOT NULL,
    ticket_id   bigint NOT NULL,
    skill       double precision NOT NULL,
    queued_at   timestamptz NOT NULL,
    seated_at   timestamptz NOT NULL,
    state_since timestamptz NOT NULL,
    team        smallint NOT NULL,
    party_size  smallint NOT NULL,
    player_id   text COLLATE "C" NOT NULL,
    role        text NOT NULL,
    state       text NOT NULL CONSTRAINT seats_state CHECK (state IN ('OFFERED', 'RESERVED', 'CONNECTED', 'DISCONNECTED')),
    ping_ms     smallint,
    deadline    timestamptz, -- null where the match's row gives it: before and just after a server is bound
    CONSTRAINT seats_one_for_a_player PRIMARY KEY (match_id, player_id)
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, autovacuum_analyze_threshold = 20000000);

CREATE TABLE cooldowns (
    player_id text COLLATE "C" PRIMARY KEY,
    strikes   integer NOT NULL,
    struck_at timestamptz NOT NULL,
    reason    text NOT NULL,
    ends_at   timestamptz NOT NULL
);

CREATE TABLE bans (
    player_id text COLLATE "C" PRIMARY KEY,
    reason    text NOT NULL,
    banned_at timestamptz NOT NULL DEFAULT now(),
    ends_at   timestamptz
);

-- The cooldowns and bans in force, each as a ban whose reason says which it is. A volatile function reads a fresh
-- snapshot, so it sees the cooldown of a player whom its caller has just waited for. The second argument is only there
-- to be evaluated first.
-- +goose StatementBegin
CREATE FUNCTION barred_players(player_ids text[], held bigint) RETURNS SETOF bans LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    RETURN QUERY
    SELECT c.player_id, 'cooldown', c.struck_at, c.ends_at FROM cooldowns AS c WHERE c.player_id = ANY (player_ids) AND c.ends_at > now()
    UNION ALL
    SELECT b.player_id, 'banned', b.banned_at, b.ends_at FROM bans AS b
    WHERE b.player_id = ANY (player_ids) AND (b.ends_at IS NULL OR b.ends_at > now());
END
$$;
-- +goose StatementEnd

-- +goose Down
DROP FUNCTION barred_players;
DROP TABLE bans, cooldowns, seats, matches, idempotency_keys, players, tickets;
