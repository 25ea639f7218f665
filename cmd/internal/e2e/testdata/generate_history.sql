-- Fills history with matches that end now: generated.seats seats a day, for generated.days days. Of ten matches, four
-- are duels and one has 16 a side; the others have 5. In a third of the team matches, team A has a party of two.
SELECT setseed(0.5);
SELECT history.add_partitions(current_date - current_setting('generated.days')::integer - 1, current_date);

CREATE TEMPORARY TABLE generated_matches AS
SELECT history.id_at(at) + n % 1000000 * 64 AS id, n, at, at + interval '10 minutes' AS ended_at,
       CASE WHEN n % 10 < 4 THEN 1 WHEN n % 10 < 9 THEN 5 ELSE 16 END AS size,
       CASE WHEN n % 10 < 4 THEN 'duel' WHEN n % 10 < 9 THEN 'ranked_5v5' ELSE 'conquest_32' END AS game_mode,
       (ARRAY['eu-west', 'us-east', 'us-west', 'ap-south'])[1 + n / 10 % 4] AS region, (ARRAY['fra', 'iad', 'sjc', 'sin'])[1 + n / 10 % 4] AS dc,
       round(600 + 600 * (random() + random() + random())) AS rating, round(90 * random() ^ 2) AS gap, round(20 + 200 * random() ^ 2) AS spread,
       n % 10 >= 4 AND n % 3 = 0 AS party, random() < 0.03 AS dissolved
FROM (SELECT current_setting('generated.days')::integer AS days, current_setting('generated.seats')::integer / 9 AS matches_per_day) AS settings,
     generate_series(1::bigint, days * matches_per_day) AS n,
     LATERAL (SELECT now() - interval '10 minutes' - interval '1 day' * (days - n::float8 / matches_per_day) AS at) AS t;

INSERT INTO history.matches (id, formed_at, skill_spread, team_gap, mean_rating, mean_wait_seconds, max_wait_seconds, config_version, players, private,
                             state, reason, game_mode, region, fleet, build, datacenter, server_address, team_ratings, setup,
                             mean_ping_ms, max_ping_ms, server_id, accepted_at, ready_at, started_at, ended_at, placings)
SELECT id, at, spread, gap, rating, 4, 12, 1, 2 * size, false, CASE WHEN dissolved THEN 'DISSOLVED' ELSE 'ENDED' END,
       CASE WHEN dissolved THEN 'player_failed_to_connect' ELSE 'finished' END, game_mode, region, 'arena', '', dc, dc || '.example:7777',
       ARRAY[rating + gap / 2, rating - gap / 2], format('{"teams":[{"name":"A","size":%s},{"name":"B","size":%1$s}]}', size)::json,
       30, 45, n, at, at + interval '50 ms', at + interval '5 s', ended_at,
       CASE WHEN dissolved THEN NULL WHEN random() < 1 / (1 + 10 ^ (-gap / 400)) THEN '{1,2}'::smallint[] ELSE '{2,1}' END
FROM generated_matches;

WITH seats AS (
    INSERT INTO history.seats (match_id, ticket_id, skill, queued_at, seated_at, ended_at, team, party_size, player_id, role, state, ping_ms)
    SELECT id, id + CASE WHEN party AND seat < 2 THEN 1 ELSE seat + 1 END, round(rating + spread * (random() - 0.5)),
           at - interval '1 second' * (0.1 - 4 * ln(1 - random())), at, ended_at, seat / size, CASE WHEN party AND seat < 2 THEN 2 ELSE 1 END,
           'p_' || (n * 37 + seat) % 200000, '', CASE WHEN NOT dissolved THEN 'PLAYED' WHEN seat = 0 THEN 'NO_SHOW' ELSE 'RELEASED' END,
           15 + 30 * random()
    FROM generated_matches, generate_series(0, 2 * size - 1) AS seat
    RETURNING *
)
INSERT INTO history.tickets (id, queued_at, ended_at, rating, dissolves, size, state, reason, game_mode, region, details, match_id, matched_at)
SELECT ticket_id, queued_at, s.ended_at, skill, dissolved::integer, party_size, CASE WHEN dissolved THEN 'CANCELLED' ELSE 'MATCHED' END,
       CASE WHEN dissolved THEN 'cancelled_by_request' ELSE 'finished' END, game_mode, region,
       ('{"players":[{"id":"' || player_id || '","skill":' || skill || ',"pings":[{"dc":"' || dc || '","ms":' || ping_ms || '}]}'
        || CASE WHEN party_size = 2 THEN ',{"id":"p_' || (n * 37 + 1) % 200000 || '","skill":' || skill || '}' ELSE '' END || ']}')::json,
       CASE WHEN NOT dissolved THEN id END, CASE WHEN NOT dissolved THEN at END
FROM seats AS s JOIN generated_matches ON id = match_id
WHERE party_size = 1 OR player_id = 'p_' || n * 37 % 200000;

INSERT INTO history.fleet_samples (taken_at, fleet, datacenter, servers, warm, busy)
SELECT date_trunc('minute', at), 'arena', dc, 10 * count(*) + 5, 5, 10 * count(*) FROM generated_matches GROUP BY 1, 3 ON CONFLICT DO NOTHING;

UPDATE history.tallied SET until = now() - interval '7 days';
DELETE FROM history.tallies;
DROP TABLE generated_matches;
