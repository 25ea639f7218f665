-- Game servers, and the hosts whose heartbeats vouch for them.

-- +goose Up

-- A host is an agent, or a server that registered by itself, which is its own host under its own id.
-- One heartbeat writes one row, however many servers the host runs.
CREATE TABLE hosts (
    id          bigint PRIMARY KEY,
    fleet       text COLLATE "C" NOT NULL,
    datacenter  text COLLATE "C" NOT NULL,
    name        text NOT NULL,
    build       text NOT NULL,
    slots       integer NOT NULL, -- 0 where the host is a lone server
    seen_at     timestamptz NOT NULL DEFAULT now(),
    timeout     interval NOT NULL,
    kind        text NOT NULL CONSTRAINT hosts_kind CHECK (kind IN ('', 'agent', 'agones')),
    probe_udp   text NOT NULL,
    probe_http  text NOT NULL,
    -- Servers that an agent has been told to start and has yet to register. They count as booting, so none is ordered twice.
    ordered     integer NOT NULL DEFAULT 0 CONSTRAINT hosts_ordered CHECK (ordered >= 0),
    ordered_xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    retiring    boolean NOT NULL DEFAULT false, -- it is shutting down
    paused      boolean NOT NULL DEFAULT false, -- it can start nothing just now
    error       text NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
CREATE INDEX hosts_with_slots ON hosts (id) WHERE slots > 0;

CREATE TABLE servers (
    id          bigint PRIMARY KEY,
    host_id     bigint NOT NULL,
    state_since timestamptz NOT NULL DEFAULT now(),
    -- The transaction that last changed the server or its roster; a heartbeat returns what its host has not seen.
    changed_xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    state       text NOT NULL CONSTRAINT servers_state CHECK (state IN ('BOOTING', 'WARM', 'ALLOCATED', 'IN_USE', 'DRAINING')),
    fleet       text COLLATE "C" NOT NULL,
    datacenter  text COLLATE "C" NOT NULL,
    build       text COLLATE "C" NOT NULL,
    address     text NOT NULL,
    unmodified  boolean NOT NULL,
    retiring    boolean NOT NULL DEFAULT false, -- finishes its match, and is never warm again
    deadline    timestamptz,
    boot_time   interval, -- null until it has been measured
    match_id    bigint CONSTRAINT servers_one_for_a_match UNIQUE,
    CONSTRAINT servers_match CHECK ((match_id IS NOT NULL) = (state IN ('ALLOCATED', 'IN_USE'))),
    CONSTRAINT servers_deadline CHECK ((deadline IS NOT NULL) = (state IN ('BOOTING', 'DRAINING')))
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, autovacuum_analyze_threshold = 20000000);
CREATE INDEX servers_by_host ON servers (host_id, changed_xid);
CREATE INDEX servers_warm ON servers (fleet, datacenter, state_since) WHERE state = 'WARM';
CREATE INDEX servers_by_deadline ON servers (deadline) WHERE deadline IS NOT NULL;

-- Places that an operator has drained, where no server may register. An empty column stands for any.
CREATE TABLE drains (
    datacenter text NOT NULL,
    host       text NOT NULL,
    PRIMARY KEY (datacenter, host),
    CONSTRAINT drains_somewhere CHECK (datacenter <> '' OR host <> '')
);

-- The allocator's latest verdict, for the API, and for the allocator that takes over from it.
CREATE TABLE warm_targets (
    fleet              text COLLATE "C" NOT NULL,
    datacenter         text COLLATE "C" NOT NULL,
    build              text COLLATE "C" NOT NULL,
    target             integer NOT NULL,
    waiting_matches    integer NOT NULL,
    matches_per_second double precision NOT NULL,
    boot_time          interval NOT NULL,
    PRIMARY KEY (fleet, datacenter, build)
) WITH (fillfactor = 50);

-- +goose Down
DROP TABLE warm_targets, drains, servers, hosts;
