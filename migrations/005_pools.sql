-- Pools and their statistics. Matchers write them; estimates, splitting, the warm target and the console read them.

-- +goose Up

-- A row for each rating range of a mode and region, written by the node that leases it. Sum the parts for the whole.
-- A quiet pool's row is left as it is, so an old updated_at does not mean that its node is gone.
CREATE TABLE pools (
    game_mode          text COLLATE "C" NOT NULL,
    region             text COLLATE "C" NOT NULL,
    part               integer NOT NULL DEFAULT 0, -- from 0, by rising rating
    low_rating         double precision,           -- null at an open end
    high_rating        double precision,
    node               text NOT NULL,
    waiting_tickets    integer NOT NULL,
    waiting_players    integer NOT NULL,
    -- Players queued and players seated, and the mean wait of those, over about the last five seconds.
    queued_per_second  double precision NOT NULL DEFAULT 0,
    players_per_second double precision NOT NULL,
    mean_wait_seconds  double precision NOT NULL,
    -- rating_players[i] players wait with a rating from rating_floors[i] up to that plus rating_step. Empty bars are left out.
    rating_step        double precision NOT NULL DEFAULT 1,
    rating_floors      double precision[] NOT NULL DEFAULT '{}',
    rating_players     integer[] NOT NULL DEFAULT '{}',
    -- Evenly spaced quantiles of the ratings of recent arrivals, if there are enough of them to split the pool.
    arrival_ratings    double precision[] NOT NULL DEFAULT '{}',
    -- Recent waits by party size and rating, from which estimates are made.
    waits              json,
    matched_at         timestamptz,
    updated_at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (game_mode, region, part)
) WITH (fillfactor = 50);

-- Where a busy mode and region is cut into parts. A ticket lies above a cut if its (rating, tiebreak) is at least the cut's.
CREATE TABLE pool_cuts (
    game_mode text COLLATE "C" NOT NULL,
    region    text COLLATE "C" NOT NULL,
    ratings   double precision[] NOT NULL,
    tiebreaks integer[] NOT NULL,
    PRIMARY KEY (game_mode, region),
    CONSTRAINT pool_cuts_paired CHECK (cardinality(ratings) = cardinality(tiebreaks))
);

-- Modes that take no tickets. A pause outlives configurations.
CREATE TABLE pauses (
    game_mode    text COLLATE "C" PRIMARY KEY,
    message      text NOT NULL,
    keep_waiting boolean NOT NULL, -- whether the tickets that wait may still match; if not, they are cancelled
    paused_at    timestamptz NOT NULL DEFAULT now()
);

-- +goose Down
DROP TABLE pauses, pool_cuts, pools;
