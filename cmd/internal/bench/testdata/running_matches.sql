-- 60,000 running matches of conquest_32, with their 1,920,000 players, on the servers of the hosts named "peak".
WITH allocated AS (
    UPDATE servers SET state = 'IN_USE', match_id = id, deadline = NULL WHERE host_id IN (SELECT id FROM hosts WHERE name = 'peak') RETURNING *
), inserted_matches AS (
    INSERT INTO matches (id, formed_at, state_since, deadline, due_at, config_version, revision, state, game_mode, region, fleet, build,
                         datacenter, places, setup, private, backfill, open, unmodified, server_address, server_id)
    SELECT id, now(), now(), now() + '4 hours', now() + '4 hours', 1, 1, 'IN_PROGRESS', 'conquest_32', $1, fleet, '',
           datacenter, '[]', '{"teams": [{"name": "A", "size": 16}, {"name": "B", "size": 16}]}', false, false, false, false, address, id
    FROM allocated
), roster AS MATERIALIZED (
    SELECT row_number() OVER () AS ticket_id, id AS match_id, seat % 2 AS team, id || '-' || seat AS player_id FROM allocated, generate_series(1, 32) AS seat
), inserted_tickets AS (
    INSERT INTO tickets (id, rating, config_version, size, state, game_mode, region, details, match_id, matched_at)
    SELECT ticket_id, 3000, 1, 1, 'MATCHED', 'conquest_32', $1, ('{"players":[{"id":"' || player_id || '","skill":3000}]}')::json, match_id, now()
    FROM roster
), inserted_players AS (
    INSERT INTO players SELECT player_id, ticket_id FROM roster
)
INSERT INTO seats (match_id, ticket_id, skill, queued_at, seated_at, state_since, team, party_size, player_id, role, state)
SELECT match_id, ticket_id, 3000, now(), now(), now(), team, 1, player_id, '', 'CONNECTED' FROM roster;
