package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/node"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestReadyCheck_DeclineDissolvesAndPenalizesOnlyTheDecliner(t *testing.T) {
	env := newLifecycleEnv(t)
	watchers := env.EnqueueSolos("checked_doubles", "a", "b", "c", "d")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	env.AcceptAll(matchID, "b")
	_, err := env.Accept(t.Context(), matchID, "b")
	env.RequireErrorCode(err, api.CodeAlreadyAccepted)
	_, err = env.Decline(t.Context(), matchID, "stranger")
	env.RequireErrorCode(err, api.CodeNotFound)
	watchers[1].ExpectWaiting(api.ForPlayers)

	declineMatch(env, matchID, "a")
	watchers[0].ExpectDissolved(api.ReasonPeerDeclined, false)
	watchers[0].ExpectReason(api.MessageCancelled, api.ReasonDeclined)
	for _, other := range watchers[1:] {
		other.ExpectDissolved(api.ReasonPeerDeclined, true)
		other.Expect(api.MessageSearching)
	}
	require.Equal(t, "a:declined", listCooldowns(env))
	requireCooldown(env, "a")

	requeued := append(env.EnqueueSolos("checked_doubles", "e"), watchers[1:]...)
	matchID = testenv.ExpectAll(api.MessageMatched, requeued...).MatchID
	env.AcceptAll(matchID, "b", "c", "d")
	check, err := env.Accept(t.Context(), matchID, "e")
	require.NoError(t, err)
	require.Equal(t, api.ReadyCheck{MatchID: matchID, State: api.MatchAllocating, Accepted: 4, Needed: 4}, *check)
}

func TestReadyCheck_TimeoutPenalizesPlayerAndCancelsTheirParty(t *testing.T) {
	env := newLifecycleEnv(t)
	party := env.EnqueueAndWatch(testenv.NewTicketRequest("checked_doubles", 1500, "a", "b"))
	solos := env.EnqueueSolos("checked_doubles", "c", "d")
	matchID := testenv.ExpectAll(api.MessageMatched, party, solos[0], solos[1]).MatchID
	env.AcceptAll(matchID, "a", "c", "d")
	env.ExpireMatchDeadlines(matchID, lifecycleTimeout)
	_, err := env.Accept(t.Context(), matchID, "b")
	env.RequireErrorCode(err, api.CodeMatchOver)

	party.ExpectDissolved(api.ReasonNoAnswer, false)
	party.ExpectReason(api.MessageCancelled, api.ReasonNoAnswer)
	solos[0].ExpectDissolved(api.ReasonNoAnswer, true)
	require.Equal(t, "b:ready_check_timeout", listCooldowns(env))
	requireCanEnqueue(env, "a")
	requireCooldown(env, "b")
}

func TestOutage_AcrossDeadlinePenalizesNobody(t *testing.T) {
	t.Parallel()
	for _, outageDuration := range []time.Duration{2 * time.Second, time.Minute} {
		t.Run(outageDuration.String(), func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, lifecycleConfig)
			game := env.RegisterGameServer("arena")
			connectingID, _ := allocateMatch(env, "duel", "c", "d")
			game.Report(connectingID, api.Report{Connected: []string{"c"}})
			watchers := env.EnqueueSolos("checked_duel", "a", "b")
			checkingID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
			env.AcceptAll(checkingID, "a")
			queued, err := env.Queue(t.Context(), testenv.NewTicketRequest("watched", 1500, "e"))
			require.NoError(t, err)

			env.Nodes[0].Stop()
			env.ExpireMatchDeadlines(checkingID, lifecycleTimeout)
			env.ExpireMatchDeadlines(connectingID, lifecycleTimeout)
			game.BackdateHeartbeat(time.Hour)
			env.Exec("UPDATE tickets SET present_until = now() WHERE id = $1", int64(queued.TicketID))
			env.Exec("UPDATE uptime SET up_since = 'epoch', seen_at = now() - $1::interval", outageDuration)
			env.Client = env.StartNode().Client

			for _, watcher := range watchers {
				env.WaitUntil("the ticket is requeued", func() bool {
					reason := testenv.QueryValue[string](
						env,
						"SELECT coalesce(dissolved_reason, '') FROM tickets WHERE id = $1",
						int64(watcher.Ticket.TicketID),
					)
					return reason == "service_interrupted"
				})
			}
			env.WaitUntilQuery(
				"the presence deadline is extended",
				"SELECT present_until > now() FROM tickets WHERE id = $1",
				int64(queued.TicketID),
			)
			require.Empty(t, game.Report(connectingID, api.Report{Connected: []string{"d"}}).Unseated)
			require.Equal(t, api.MatchInProgress, getMatchState(env, connectingID))
			require.Empty(t, listCooldowns(env))
			env.CheckInvariants()
		})
	}
}

func TestReadyCheck_StaleReplyDoesNotAffectNewMatch(t *testing.T) {
	env := newLifecycleEnv(t)
	watchers := env.EnqueueSolos("checked_duel", "a", "b")
	first := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	env.AcceptAll(first, "a", "b")
	env.ExpireMatchDeadlines(first, lifecycleTimeout)
	watchers[0].ExpectDissolved(api.ReasonNoServer, true)
	watchers[1].ExpectDissolved(api.ReasonNoServer, true)
	second := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	require.NotEqual(t, first, second)
	before, err := env.Match(t.Context(), second)
	require.NoError(t, err)

	_, err = env.Accept(t.Context(), first, "a")
	env.RequireErrorCode(err, api.CodeMatchOver)
	_, err = env.Decline(t.Context(), first, "b")
	env.RequireErrorCode(err, api.CodeMatchOver)
	after, err := env.Match(t.Context(), second)
	require.NoError(t, err)
	require.Equal(t, before, after)
	require.Empty(t, listCooldowns(env))
	require.Zero(t, env.CountRows("matches WHERE id = $1", int64(first)), "the old match must not be live")
}

func TestRequeue_KeepsWaitTimeAndPriority(t *testing.T) {
	env := newLifecycleEnv(t, node.RoleAPI)
	matcher := env.StartNode(node.RoleMatcher)
	watchers := env.EnqueueSolos("checked_duel", "a", "b")
	matchID := testenv.ExpectAll(api.MessageMatched, watchers...).MatchID
	matcher.Stop()
	env.Exec("UPDATE tickets SET queued_at = queued_at - interval '2 minutes', expires_at = now()")
	env.EnqueueSolos("checked_duel", "c", "d")
	declineMatch(env, matchID, "b")
	env.StartNode(node.RoleMatcher)

	watchers[0].ExpectDissolved(api.ReasonPeerDeclined, true)
	watchers[0].Expect(api.MessageMatched)
	require.GreaterOrEqual(t, getTicket(env, watchers[0].Ticket.TicketID).WaitSeconds, 120.0)
}

func TestCooldown_EscalatesAndDecays(t *testing.T) {
	env := newLifecycleEnv(t)
	env.EnqueueSolos("checked_duel", "opponent")
	declineAfter := func(elapsed time.Duration) time.Duration {
		env.Exec("UPDATE cooldowns SET ends_at = now(), struck_at = struck_at - $1::interval", elapsed)
		declineMatch(env, env.EnqueueSolos("checked_duel", "a")[0].Expect(api.MessageMatched).MatchID, "a")
		_, err := env.Queue(t.Context(), testenv.NewTicketRequest("doubles", 1500, "friend", "a"))
		problem := env.RequireErrorCode(err, api.CodeCooldown)
		require.Equal(t, "a", problem.PlayerID)
		return problem.EndsAt.Sub(testenv.QueryValue[time.Time](env, "SELECT struck_at FROM cooldowns"))
	}
	for _, minutes := range []float64{10, 20, 40, 40, 40} {
		require.InDelta(t, minutes, declineAfter(0).Minutes(), 0)
	}
	require.Equal(t, 20*time.Minute, declineAfter(24*time.Hour), "two of three strikes have decayed")
	require.Equal(t, 10*time.Minute, declineAfter(24*time.Hour))
	requireCanEnqueue(env, "friend")

	env.Exec("UPDATE cooldowns SET ends_at = now(), struck_at = now() - interval '13 hours'")
	env.Exec("INSERT INTO cooldowns VALUES ('b', 2, now() - interval '13 hours', 'declined', now())")
	env.StartNode(node.RoleAPI) // a node sweeps cooldowns at startup, and rarely afterwards
	env.WaitUntil("only the fully decayed cooldown is deleted", func() bool {
		return listCooldowns(env) == "b:declined"
	})
}

func TestCooldown_AppliesToEnqueueConcurrentWithDecline(t *testing.T) {
	env := newLifecycleEnv(t)
	env.Exec("INSERT INTO players VALUES ('a', 1)")
	declining, err := env.DB.Pool().Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = declining.Rollback(t.Context()) }()
	_, err = declining.Exec(
		t.Context(),
		"INSERT INTO cooldowns VALUES ('a', 1, now(), 'declined', now() + '1 hour'); DELETE FROM players",
	)
	require.NoError(t, err)
	queued := make(chan error, 1)
	go func() {
		_, err := env.Queue(t.Context(), testenv.NewTicketRequest("duel", 1500, "a"))
		queued <- err
	}()
	env.WaitUntilQuery(
		"the enqueue is blocked on the player's row",
		"SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'",
	)
	require.NoError(t, declining.Commit(t.Context()))
	env.RequireErrorCode(<-queued, api.CodeCooldown)
}
