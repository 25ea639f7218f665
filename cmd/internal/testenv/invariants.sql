-- Returns one row of text for each invariant violation.
WITH participations AS (
    SELECT p ->> 'id' AS player_id, t.id AS ticket_id FROM tickets AS t, json_array_elements(t.details -> 'players') AS p WHERE t.state = 'QUEUED'
    UNION ALL
    SELECT player_id, ticket_id FROM seats
), seat_intervals AS (
    SELECT match_id, player_id, seated_at, ended_at FROM history.seats
    UNION ALL
    SELECT match_id, player_id, seated_at, 'infinity' FROM seats
), all_tickets AS (
    SELECT id FROM tickets UNION ALL SELECT id FROM history.tickets
)

-- A player is in at most one live ticket or match, and is free otherwise.
SELECT format('player %s is in %s tickets or seats', player_id, count(*)) FROM participations GROUP BY player_id HAVING count(*) > 1
UNION ALL
SELECT format('player %s is registered with ticket %s, but queued or seated with ticket %s', player_id, h.ticket_id, p.ticket_id)
FROM players AS h FULL JOIN participations AS p USING (player_id) WHERE h.ticket_id IS DISTINCT FROM p.ticket_id
UNION ALL
SELECT format('player %s was seated in match %s before leaving the previous match', player_id, match_id)
FROM (SELECT *, lag(ended_at) OVER (PARTITION BY player_id ORDER BY seated_at) AS free_at FROM seat_intervals WHERE player_id <> '') AS s
WHERE seated_at < free_at
UNION ALL
SELECT format('ticket %s is recorded %s times', id, count(*)) FROM all_tickets GROUP BY id HAVING count(*) > 1
UNION ALL
SELECT format('ticket %s had a seat, but has no row', ticket_id) FROM history.seats AS s WHERE NOT EXISTS (SELECT FROM all_tickets WHERE id = s.ticket_id)

-- A match contains all of its tickets or none.
UNION ALL
SELECT format('ticket %s references match %s, but has seats in match %s', coalesce(t.id, s.ticket_id), t.match_id, s.match_id)
FROM tickets AS t FULL JOIN seats AS s ON s.ticket_id = t.id WHERE t.match_id IS DISTINCT FROM s.match_id
UNION ALL
SELECT format('player %s has a seat in match %s, which is not live', player_id, match_id) FROM seats WHERE match_id NOT IN (SELECT id FROM matches)
UNION ALL
SELECT format('match %s is %s without all of its %s players', m.id, m.state, h.players)
FROM matches AS m JOIN history.matches AS h USING (id)
WHERE m.state IN ('FORMING', 'ALLOCATING') AND h.players <> (SELECT count(*) FROM seats WHERE match_id = m.id)
UNION ALL
SELECT format('team %s of match %s exceeds its size', s.team, m.id)
FROM matches AS m JOIN seats AS s ON s.match_id = m.id GROUP BY m.id, s.team HAVING count(*) > (m.setup -> 'teams' -> s.team::integer ->> 'size')::integer
UNION ALL
SELECT format('ticket %s is split between teams', ticket_id) FROM seats GROUP BY ticket_id HAVING count(DISTINCT team) > 1
UNION ALL
SELECT format('match %s is %s, but its history row is %s', id, coalesce(m.state, 'not live'), h.state)
FROM matches AS m FULL JOIN (SELECT id, state FROM history.matches WHERE state NOT IN ('ENDED', 'DISSOLVED')) AS h USING (id)
WHERE m.state IS DISTINCT FROM h.state

-- A match has at most one server, and a server at most one match.
UNION ALL
SELECT format('match %s references server %s, but is bound to server %s', coalesce(m.id, s.match_id), m.server_id, s.id)
FROM matches AS m FULL JOIN (SELECT id, match_id FROM servers WHERE match_id IS NOT NULL) AS s ON s.match_id = m.id
WHERE m.server_id IS DISTINCT FROM s.id
UNION ALL
SELECT format('server %s was bound to match %s before its previous match ended', server_id, id)
FROM (SELECT id, server_id, ready_at, lag(coalesce(ended_at, 'infinity')) OVER (PARTITION BY server_id ORDER BY ready_at) AS free_at
      FROM history.matches WHERE server_id IS NOT NULL) AS m
WHERE ready_at < free_at

-- Every state that is not final has a deadline that the sweeper will find.
UNION ALL
SELECT format('match %s is due after its deadline', id) FROM matches WHERE due_at > deadline
UNION ALL
SELECT format('the %s seat of player %s has no deadline that match %s is due for', s.state, s.player_id, m.id)
FROM seats AS s JOIN matches AS m ON m.id = s.match_id
WHERE (s.state IN ('OFFERED', 'DISCONNECTED') OR s.state = 'RESERVED' AND m.server_id IS NOT NULL)
  AND NOT coalesce(m.due_at <= s.deadline, s.state = 'RESERVED' AND m.state = 'READY' AND s.seated_at = m.formed_at)
