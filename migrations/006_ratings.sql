-- Stored ratings: what a player is worth when their ticket states no skill.

-- +goose Up
CREATE TABLE ratings (
    player_id  text COLLATE "C" NOT NULL,
    game_mode  text COLLATE "C" NOT NULL, -- empty for the rating that holds in every mode without its own
    skill      double precision NOT NULL,
    deviation  double precision NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (player_id, game_mode)
);

-- +goose Down
DROP TABLE ratings;
