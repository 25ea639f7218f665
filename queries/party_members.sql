-- The party_members table has a row for each player who is in a party. Its primary key limits a player to one party.

-- Returns the members of the parties, in joining order.
-- name: PartyMembersRead :many
SELECT * FROM party_members WHERE party_id = ANY (@party_ids::bigint[]) ORDER BY joined_at;

-- Returns the party of each of the players who is in one.
-- name: PartyMembersFind :many
SELECT player_id, party_id FROM party_members WHERE player_id = ANY (@player_ids::text[]);

-- Inserts a member, or replaces the member's details, and returns the member's party. If that is not party_id, the
-- caller must roll back. Locks the player's row, after the party. The loser of a race waits, and then gets the winner's
-- party.
-- name: PartyMembersSave :one
INSERT INTO party_members AS m (party_id, player_id, details) VALUES (@party_id, @player_id, @details)
ON CONFLICT (player_id) DO UPDATE SET details = excluded.details
RETURNING m.party_id;

-- Deletes a member of a party that this transaction has locked.
-- name: PartyMembersDelete :exec
DELETE FROM party_members WHERE player_id = @player_id;
