-- The tickets table has the live tickets, which are QUEUED or MATCHED. A QUEUED ticket is protected by its row lock,
-- and a MATCHED one by the lock of its match. A transaction locks tickets after parties and matches. In the parameters,
-- a timeout or grace of zero means no deadline, and next_xid and running_xids are a result of SessionGetSnapshot.

-- Inserts queued tickets.
-- name: TicketsInsert :exec
INSERT INTO tickets (id, game_mode, region, rating, size, details, config_version, party_id, expires_at, present_until)
SELECT unnest(@ids::bigint[]), unnest(@game_modes::text[]), unnest(@regions::text[]), unnest(@ratings::float8[]),
       unnest(@sizes::smallint[]), unnest(@details::json[]), unnest(@config_versions::integer[]),
       nullif(unnest(@party_ids::bigint[]), 0),
       now() + nullif(unnest(@timeouts::interval[]), '0'), now() + nullif(unnest(@graces::interval[]), '0');

-- Returns live tickets, with the columns of TicketsRead.
-- name: TicketsReadLive :many
SELECT id, state, ''::text AS reason, false AS over, game_mode, region, rating, details, party_id,
       queued_at, match_id, matched_at, dissolves, dissolved_match_id, dissolved_reason, now()::timestamptz AS ended_at
FROM tickets WHERE id = ANY (@ids::bigint[]);

-- Returns live tickets, and tickets that ended between since and until. It is one statement, so that a ticket that is
-- moving to history is found exactly once.
-- name: TicketsRead :many
SELECT t.id, t.state, ''::text AS reason, false AS over, t.game_mode, t.region, t.rating, t.details, t.party_id,
       t.queued_at, t.match_id, t.matched_at, t.dissolves, t.dissolved_match_id, t.dissolved_reason,
       now()::timestamptz AS ended_at
FROM tickets AS t WHERE t.id = ANY (@ids::bigint[])
UNION ALL
SELECT h.id, h.state, h.reason, true, h.game_mode, h.region, h.rating, h.details, h.party_id,
       h.queued_at, h.match_id, h.matched_at, h.dissolves, h.dissolved_match_id, h.dissolved_reason, h.ended_at
FROM history.tickets AS h
WHERE h.id = ANY (@ids::bigint[]) AND h.ended_at BETWEEN @since::timestamptz AND @until::timestamptz;

-- Locks the candidates in a rating range that are queued and not overdue. It skips tickets that are being cancelled or
-- claimed.
-- name: TicketsLockCandidates :many
SELECT id, dissolves FROM tickets
WHERE id = ANY (@ids::bigint[]) AND rating BETWEEN @lowest_rating::float8 AND @highest_rating::float8
  AND state = 'QUEUED' AND coalesce(least(expires_at, present_until) > now(), true)
FOR UPDATE SKIP LOCKED;

-- Assigns tickets that this transaction has locked to matches, and returns their count. ids must be sorted, so that
-- width_bucket finds the index of each.
-- name: TicketsClaim :one
WITH claimed AS (
    UPDATE tickets
    SET state = 'MATCHED', matched_at = now(), match_id = (@match_ids::bigint[])[width_bucket(id, @ids::bigint[])]
    WHERE id = ANY (@ids::bigint[]) AND state = 'QUEUED'
    RETURNING 1
)
SELECT count(*) FROM claimed;

-- Locks queued tickets, and skips those that are locked. The caller reads the others, to distinguish a skipped ticket
-- from one that has left the queue.
-- name: TicketsLockQueued :many
SELECT id, details FROM tickets WHERE id = ANY (@ids::bigint[]) AND state = 'QUEUED' FOR UPDATE SKIP LOCKED;

-- Locks the queued tickets whose timeout or presence deadline has passed, earliest first. It skips tickets that are
-- being claimed or cancelled.
-- name: TicketsLockDue :many
SELECT id, game_mode, details, coalesce(expires_at <= now(), false)::boolean AS timed_out
FROM tickets
WHERE least(expires_at, present_until) BETWEEN @since::timestamptz AND now() AND state = 'QUEUED'
ORDER BY least(expires_at, present_until) LIMIT @max_rows
FOR UPDATE SKIP LOCKED;

-- Locks the queued tickets whose mode is not in game_modes, the modes of config_version. It skips locked tickets; the
-- next sweep finds them.
-- name: TicketsLockOrphans :many
SELECT id, details FROM tickets
WHERE id > @after_id AND state = 'QUEUED' AND game_mode <> ALL (@game_modes::text[])
  AND config_version <= @config_version
LIMIT @max_rows FOR UPDATE SKIP LOCKED;

-- Extends present_until of queued tickets. It skips locked tickets, which are either leaving the queue or extended by
-- the next renewal.
-- name: TicketsRenewPresence :exec
UPDATE tickets SET present_until = now() + @grace::interval
WHERE id = ANY (ARRAY(
    SELECT t.id FROM tickets AS t
    WHERE t.id = ANY (@ids::bigint[]) AND t.state = 'QUEUED' AND t.present_until IS NOT NULL
    FOR UPDATE SKIP LOCKED));

-- Returns the tickets of dissolved matches to the queue, and keeps their queued_at. The caller holds the locks of the
-- matches.
-- name: TicketsRequeue :exec
UPDATE tickets AS t
SET state = 'QUEUED', match_id = NULL, matched_at = NULL, queued_xid = pg_current_xact_id(),
    dissolves = t.dissolves + 1, dissolved_match_id = r.match_id, dissolved_reason = r.reason,
    expires_at = now() + nullif(r.timeout, '0'), present_until = now() + nullif(r.grace, '0')
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@match_ids::bigint[]) AS match_id, unnest(@reasons::text[]) AS reason,
             unnest(@timeouts::interval[]) AS timeout, unnest(@graces::interval[]) AS grace) AS r
WHERE t.id = ANY (@ids::bigint[]) AND t.id = r.id AND t.match_id = r.match_id;

-- Moves tickets to history. The caller holds the lock of each ticket, or of its match. dissolved_reason is not empty if
-- the tickets end because their match dissolved.
-- name: TicketsClose :exec
WITH closed AS (DELETE FROM tickets WHERE id = ANY (@ids::bigint[]) RETURNING *)
INSERT INTO history.tickets (id, queued_at, ended_at, rating, size, state, reason, game_mode, region, details, party_id,
                             match_id, matched_at, dissolves, dissolved_match_id, dissolved_reason)
SELECT t.id, t.queued_at, now(), t.rating, t.size, @state::text, @reason::text, t.game_mode, t.region, t.details,
       t.party_id, CASE WHEN @state::text = 'MATCHED' THEN t.match_id END,
       CASE WHEN @state::text = 'MATCHED' THEN t.matched_at END, t.dissolves + (@dissolved_reason::text <> '')::integer,
       CASE WHEN @dissolved_reason::text <> '' THEN t.match_id ELSE t.dissolved_match_id END,
       coalesce(nullif(@dissolved_reason::text, ''), t.dissolved_reason)
FROM closed AS t;

-- Returns the match of each of the tickets that is matched.
-- name: TicketsGetMatchIDs :many
SELECT match_id::bigint FROM tickets WHERE id = ANY (@ids::bigint[]) AND match_id IS NOT NULL;

-- Returns the 20 oldest queued tickets of a pool. A NULL rating bound means unbounded.
-- name: TicketsListOldest :many
SELECT id, rating, size, date_part('epoch', now() - queued_at)::float8 AS wait_seconds,
       (details -> 'players' -> 0 ->> 'id')::text AS first_player
FROM tickets
WHERE state = 'QUEUED' AND game_mode = @game_mode AND region = @region
  AND rating BETWEEN coalesce(sqlc.narg(low_rating)::float8, '-Infinity')
                 AND coalesce(sqlc.narg(high_rating)::float8, 'Infinity')
ORDER BY queued_at LIMIT 20;

-- Returns the details of the live tickets that contain the text `mention`. It scans the whole table.
-- name: TicketsSearchDetails :many
SELECT details FROM tickets WHERE strpos(details::text, @mention::text) > 0;

-- Returns the ratings of a mode's queued tickets that an earlier snapshot did not see. An explanation uses them to
-- select candidates before it reads their details, which are most of a row.
-- name: TicketsListRatingsSince :many
SELECT n.id, n.region, n.rating FROM tickets AS n
WHERE n.queued_xid >= (@next_xid::bigint)::text::xid8 AND n.state = 'QUEUED' AND n.game_mode = @game_mode
UNION ALL
SELECT r.id, r.region, r.rating FROM tickets AS r
WHERE r.queued_xid = ANY ((@running_xids::bigint[])::text[]::xid8[]) AND r.state = 'QUEUED' AND r.game_mode = @game_mode
LIMIT @max_rows;

-- Returns queued_at for those of the tickets that are queued.
-- name: TicketsGetQueueTimes :many
SELECT id, queued_at FROM tickets WHERE id = ANY (@ids::bigint[]) AND state = 'QUEUED';

-- Increments and returns connect_failures, for the tickets of a match to which no player connected. The caller holds
-- the lock of the match.
-- name: TicketsCountConnectFailure :many
UPDATE tickets SET connect_failures = connect_failures + 1
WHERE id = ANY (@ids::bigint[]) RETURNING id, connect_failures;

-- Returns the queued tickets that an earlier snapshot did not see, for a matcher's cache. It omits the rating ranges of
-- other nodes' pools. The tiebreak expression must equal the one in package matcher/partition.
-- name: TicketsListQueuedSince :many
SELECT t.id, t.game_mode, t.region, t.rating, t.details, t.queued_at, t.config_version
FROM (
    SELECT n.id, n.game_mode, n.region, n.rating, n.details, n.queued_at, n.config_version, n.state
    FROM tickets AS n WHERE n.queued_xid >= (@next_xid::bigint)::text::xid8
    UNION ALL
    SELECT r.id, r.game_mode, r.region, r.rating, r.details, r.queued_at, r.config_version, r.state
    FROM tickets AS r WHERE r.queued_xid = ANY ((@running_xids::bigint[])::text[]::xid8[])
) AS t
WHERE t.state = 'QUEUED' AND t.game_mode = ANY (@game_modes::text[]) AND NOT EXISTS (
    SELECT FROM (
        SELECT unnest(@other_modes::text[]) AS game_mode, unnest(@other_regions::text[]) AS region,
               unnest(@low_ratings::float8[]) AS low_rating, unnest(@low_tiebreaks::integer[]) AS low_tiebreak,
               unnest(@high_ratings::float8[]) AS high_rating, unnest(@high_tiebreaks::integer[]) AS high_tiebreak
    ) AS other
    WHERE other.game_mode = t.game_mode AND other.region = t.region
      AND (t.rating, t.id % 4093 * 2531 % 4093) >= (other.low_rating, other.low_tiebreak)
      AND (t.rating, t.id % 4093 * 2531 % 4093) < (other.high_rating, other.high_tiebreak))
LIMIT @max_rows;

-- Returns the tickets that were queued after one snapshot and before until_xid, and are still queued.
-- name: TicketsListQueuedBetween :many
SELECT n.id, n.game_mode, n.region FROM tickets AS n
WHERE n.queued_xid >= (@next_xid::bigint)::text::xid8 AND n.queued_xid < (@until_xid::bigint)::text::xid8
  AND n.state = 'QUEUED' AND n.game_mode = ANY (@game_modes::text[])
UNION ALL
SELECT r.id, r.game_mode, r.region FROM tickets AS r
WHERE r.queued_xid = ANY ((@running_xids::bigint[])::text[]::xid8[]) AND r.state = 'QUEUED'
  AND r.game_mode = ANY (@game_modes::text[])
LIMIT @max_rows;

-- Returns a page of the modes' queued tickets, in ID order.
-- name: TicketsListQueuedPage :many
SELECT id, game_mode, region FROM tickets
WHERE id > @after_id AND state = 'QUEUED' AND game_mode = ANY (@game_modes::text[])
ORDER BY id LIMIT @max_rows;

-- Returns those of the tickets that are queued, with their details.
-- name: TicketsGetQueued :many
SELECT id, game_mode, region, rating, details, queued_at, config_version
FROM tickets WHERE id = ANY (@ids::bigint[]) AND state = 'QUEUED';

-- Returns the IDs of those of the tickets that are queued.
-- name: TicketsFilterQueued :many
SELECT id FROM tickets WHERE id = ANY (@ids::bigint[]) AND state = 'QUEUED';

-- Returns the ratings of a mode's newest queued tickets, from which an explanation selects its candidates.
-- name: TicketsListRatings :many
SELECT id, region, rating FROM tickets
WHERE id > 0 AND state = 'QUEUED' AND game_mode = @game_mode ORDER BY id DESC LIMIT @max_rows;

-- Locks one queued ticket. Unlike TicketsLockQueued, it waits for a matcher that holds the lock, and returns no row if
-- that matcher claimed the ticket. The caller must hold no other ticket's lock.
-- name: TicketsLockQueuedWaiting :many
SELECT details FROM tickets WHERE id = @id AND state = 'QUEUED' FOR UPDATE;

-- Returns those of the tickets that are live, with their match if they have one.
-- name: TicketsGetLive :many
SELECT id, match_id FROM tickets WHERE id = ANY (@ids::bigint[]);

-- Returns the earliest deadline that has passed, or now: the lower bound for TicketsLockDue.
-- name: TicketsGetDeadlineFloor :one
SELECT least(now(), (
    SELECT least(t.expires_at, t.present_until) FROM tickets AS t
    WHERE least(t.expires_at, t.present_until) <= now() AND t.state = 'QUEUED'
    ORDER BY least(t.expires_at, t.present_until) LIMIT 1))::timestamptz;

-- Returns queued_at of the queued ticket with the lowest ID, or now: the lower bound for scans of the queue in ID
-- order.
-- name: TicketsGetQueuedFloor :one
SELECT least(now(), (SELECT t.queued_at FROM tickets AS t
                     WHERE t.id > 0 AND t.state = 'QUEUED' ORDER BY t.id LIMIT 1))::timestamptz;

-- Returns those of the tickets that are queued and whose presence expires by expires_by. Appending '' to state keeps
-- the planner on the primary key.
-- name: TicketsReadAbsent :many
SELECT id FROM tickets WHERE id = ANY (@ids::bigint[]) AND state || '' = 'QUEUED'
  AND present_until <= @expires_by::timestamptz;

-- Clears the presence deadline of locked tickets whose mode no longer has a disconnect_grace.
-- name: TicketsWaivePresence :exec
UPDATE tickets SET present_until = NULL WHERE id = ANY (@ids::bigint[]);

-- Returns the whole queue, oldest first, for the dry run of a configuration.
-- name: TicketsListAllQueued :many
SELECT id, game_mode, region, rating, details, queued_at, config_version FROM tickets
WHERE state = 'QUEUED' ORDER BY queued_at, id;

-- Moves queued tickets to other regions, unless config_version or a newer version has already moved them. The new
-- queued_xid makes matchers read them as arrivals. Locks in ID order, and waits, because no later pass would read a
-- skipped ticket. It does not move a ticket that the winner of a race took from the queue.
-- name: TicketsRelocate :exec
UPDATE tickets AS t
SET region = r.region, config_version = @config_version, queued_xid = pg_current_xact_id()
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@regions::text[]) AS region) AS r
WHERE t.id = r.id AND t.id = ANY (ARRAY(
    SELECT l.id FROM tickets AS l
    WHERE l.id = ANY (@ids::bigint[]) AND l.state = 'QUEUED' AND l.config_version < @config_version
    ORDER BY l.id FOR UPDATE));

-- Returns a page of the IDs of live tickets, in ID order.
-- name: TicketsListLivePage :many
SELECT id FROM tickets WHERE id > @after ORDER BY id LIMIT @max_rows;
