package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestCooldown_OfOneMemberBlocksParty(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig+"cooldowns: {steps: [10m]}")
	ctx := t.Context()
	socket := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b"))
	rival := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "rival"))
	_, err := env.Decline(ctx, socket.Expect(api.MessageMatched).MatchID, "b")
	require.NoError(t, err)
	_, err = env.Cancel(ctx, rival.Ticket.TicketID)
	require.NoError(t, err)

	leader := newPlayerClient(env, "a")
	partyRequest := api.TicketRequest{GameMode: "duos", PartyID: createParty(env, "a", "b").PartyID}
	_, err = leader.Queue(ctx, partyRequest)
	problem := env.RequireErrorCode(err, api.CodeCooldown)
	standing, err := newPlayerClient(env, "b").Standing(ctx, "b")
	require.NoError(t, err)
	require.Equal(t, "b", problem.PlayerID)
	require.Equal(t, &api.Cooldown{Reason: api.ReasonDeclined, Strikes: 1, EndsAt: problem.EndsAt}, standing.Cooldown)
	require.WithinDuration(t, time.Now().Add(10*time.Minute), problem.EndsAt, time.Minute)
	_, err = leader.Cancel(ctx, enqueueTicket(t, leader, api.TicketRequest{GameMode: "duos"}).TicketID)
	require.NoError(t, err)

	standing, err = env.LiftCooldown(ctx, "b")
	require.NoError(t, err)
	require.Nil(t, standing.Cooldown)
	enqueueTicket(t, leader, partyRequest)
}

func TestBan_CancelsTicketAndBlocksEnqueue(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	socket := env.EnqueueAndWatch(testenv.NewTicketRequest("duos", 1500, "friend", "cheat"))
	cheater := newPlayerClient(env, "cheat")
	standing, err := env.Ban(ctx, "cheat", api.BanRequest{Reason: "aimbot", DurationSeconds: 3600})
	require.NoError(t, err)
	require.Zero(t, standing.TicketID)
	require.Equal(t, "aimbot", standing.Ban.Reason)
	socket.ExpectReason(api.MessageCancelled, api.ReasonBanned)

	_, err = cheater.Queue(ctx, api.TicketRequest{GameMode: "duel"})
	problem := env.RequireErrorCode(err, api.CodeBanned)
	require.Equal(t, standing.Ban.EndsAt, problem.EndsAt)
	standing, err = cheater.Standing(ctx, "cheat")
	require.NoError(t, err)
	require.Empty(t, standing.Ban.Reason)
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, "friend"))
	_, err = env.LiftBan(ctx, "cheat")
	require.NoError(t, err)
	enqueueTicket(t, cheater, api.TicketRequest{GameMode: "duel"})
}

func TestBan_RemovesPlayerFromUnstartedMatch(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	env.RegisterWarmServer("arena", "fra")
	honest := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "honest"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "early"))
	honest.Expect(api.MessageMatched)
	_, err := env.Ban(ctx, "early", api.BanRequest{})
	require.NoError(t, err)
	require.True(t, *honest.Expect(api.MessageDissolved).Requeued)

	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "late"))
	matchID := honest.Expect(api.MessageMatched).MatchID
	_, err = env.Accept(ctx, matchID, "honest")
	require.NoError(t, err)
	_, err = env.Accept(ctx, matchID, "late")
	require.NoError(t, err)
	honest.Expect(api.MessageServer)
	_, err = env.Ban(ctx, "late", api.BanRequest{})
	require.NoError(t, err)
	require.Equal(t, []string{"honest"}, testenv.QueryValue[[]string](env, "SELECT array_agg(player_id) FROM players"))
	env.CheckInvariants()
}

// The enqueue passes the ban check, and a trigger then blocks it until the ban has committed.
func TestBan_CancelsConcurrentEnqueue(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	// The trigger polls: a lock wait would exceed lock_timeout, and the retried enqueue would see the ban.
	env.Exec(`CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN WHILE NOT pg_try_advisory_xact_lock(7) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NEW; END';
		CREATE TRIGGER held_up BEFORE INSERT ON tickets FOR EACH ROW EXECUTE FUNCTION hold_up()`)
	lockHolder, err := env.DB.Pool().Begin(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { _ = lockHolder.Rollback(ctx) })
	_, err = lockHolder.Exec(ctx, "SELECT pg_advisory_xact_lock(7)")
	require.NoError(t, err)
	queued := make(chan error, 1)
	banned := make(chan error, 1)
	go func() { queued <- discardResult(env.Queue(ctx, testenv.NewTicketRequest("duos", 1500, "a", "cheat"))) }()
	env.WaitUntilQuery(
		"the enqueue is blocked in the trigger",
		"SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
	)
	go func() { banned <- discardResult(env.Ban(ctx, "cheat", api.BanRequest{})) }()
	env.WaitUntilRowCount("the ban is committed", 1, "bans")
	time.Sleep(100 * time.Millisecond) // lets a ban that fails to wait for the enqueue return first
	require.NoError(t, lockHolder.Rollback(ctx))

	require.NoError(t, <-queued)
	require.NoError(t, <-banned)
	require.Equal(t, "banned", testenv.QueryValue[string](env, "SELECT reason FROM history.tickets"))
}
