-- The pauses table has a row for each game mode that an operator has paused.

-- Returns all pauses.
-- name: PausesRead :many
SELECT * FROM pauses;

-- Inserts or replaces the pause of a mode.
-- name: PausesSave :exec
INSERT INTO pauses (game_mode, message, keep_waiting) VALUES (@game_mode, @message, @keep_waiting)
ON CONFLICT (game_mode) DO UPDATE SET message = excluded.message, keep_waiting = excluded.keep_waiting;

-- Resumes a mode.
-- name: PausesDelete :exec
DELETE FROM pauses WHERE game_mode = @game_mode;
