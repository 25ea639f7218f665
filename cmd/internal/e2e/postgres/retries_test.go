package postgres

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const retriesConfig = `
fleets: {arena: {}, spare: {}}
modes:
  rated: {teams: {count: 2, size: 1}, rating_updates: {method: weng_lin}}
  hosted: {teams: {count: 2, size: 1}, fleet: arena}
  checked: {teams: {count: 2, size: 1}, ready_check: 5m}
  large: {teams: {count: 2, size: 20}}
  paused: {teams: {count: 2, size: 1}}
  resumed: {teams: {count: 2, size: 1}}
`

// retryableWrite is a write that a client repeats until it gets a definite response.
type retryableWrite struct {
	name string
	send func() error
	// retryCode is the error that tells a retry that the first attempt took effect, if that is not a success.
	retryCode api.Code
	// storedCondition is an SQL condition that is true once the write is stored.
	storedCondition string
}

// buildRequest returns a function that sends one request.
func buildRequest(env *testenv.Env, method, path string, body any) func() error {
	return func() error {
		_, err := client.Call[map[string]any](env.T.Context(), env.Client, method, "/api"+path, body)
		return err
	}
}

// buildCommand returns a function that runs the muster command.
func buildCommand(env *testenv.Env, args ...string) func() error {
	binary := testenv.BuildBinary(env.T)
	return func() error {
		command := exec.CommandContext(env.T.Context(), binary, args...)
		command.Env = append(os.Environ(), "MUSTER_DATABASE_URL="+env.DatabaseURL)
		output, err := command.CombinedOutput()
		if err != nil && strings.Contains(string(output), db.ErrUnavailable.Error()) {
			return db.ErrUnavailable
		}
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
}

func buildExists(format string, args ...any) string {
	return "EXISTS (SELECT FROM " + fmt.Sprintf(format, args...) + ")"
}

func createMatch(env *testenv.Env, mode string, playerIDs ...string) api.ID {
	return testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos(mode, playerIDs...)...).MatchID
}

func prepareTicketWrites(env *testenv.Env) []retryableWrite {
	keyed := testenv.NewTicketRequest("large", 1500, "keyed")
	keyed.IdempotencyKey = "ticket"
	private := map[string]any{
		"game_mode":       "rated",
		"idempotency_key": "match",
		"teams":           []map[string]any{{"player_ids": []string{"private1"}}, {"player_ids": []string{"private2"}}},
	}
	ticket := env.EnqueueAll([]api.TicketRequest{testenv.NewTicketRequest("large", 1500, "cancelled")})[0]
	return []retryableWrite{
		{
			name:            "enqueue with an idempotency key",
			send:            buildRequest(env, http.MethodPost, "/matchmaking/tickets", keyed),
			storedCondition: buildExists("players WHERE player_id = 'keyed'"),
		},
		{
			name: "enqueue without one",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/tickets",
				testenv.NewTicketRequest("large", 1500, "unkeyed"),
			),
			retryCode:       api.CodePlayerTaken,
			storedCondition: buildExists("players WHERE player_id = 'unkeyed'"),
		},
		{
			name: "cancel",
			send: buildRequest(
				env,
				http.MethodDelete,
				"/matchmaking/tickets/"+ticket.TicketID.String(),
				nil,
			),
			storedCondition: "NOT " + buildExists("players WHERE player_id = 'cancelled'"),
		},
		{
			name:            "private match",
			send:            buildRequest(env, http.MethodPost, "/matchmaking/matches", private),
			storedCondition: buildExists("history.matches WHERE private"),
		},
	}
}

func prepareMatchWrites(env *testenv.Env) []retryableWrite {
	game := env.RegisterGameServer("arena")
	hostedPlayers := env.EnqueueSolos("hosted", "hosted1", "hosted2")
	hostedID := testenv.ExpectAll(api.MessageMatched, hostedPlayers...).MatchID
	testenv.ExpectAll(api.MessageServer, hostedPlayers...)
	game.Report(hostedID, api.Report{Connected: []string{"hosted1", "hosted2"}})
	ratedID := createMatch(env, "rated", "rated1", "rated2")
	acceptedID := createMatch(env, "checked", "accepts", "silent1")
	declinedID := createMatch(env, "checked", "declines", "silent2")
	result := api.Result{Placings: map[string]int{"A": 1, "B": 2}}
	return []retryableWrite{
		{
			name: "result",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/matches/"+ratedID.String()+"/result",
				result,
			),
			storedCondition: buildExists("ratings WHERE player_id = 'rated1'"),
		},
		{
			name: "report",
			send: buildRequest(
				env,
				http.MethodPost,
				"/fleet/servers/"+game.ServerID.String()+"/report",
				api.Report{MatchID: hostedID, Ended: &result},
			),
			storedCondition: buildExists("history.matches WHERE id = %d AND placings IS NOT NULL", int64(hostedID)),
		},
		{
			name: "accept",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/matches/"+acceptedID.String()+"/accept",
				api.Reply{PlayerID: "accepts"},
			),
			retryCode:       api.CodeAlreadyAccepted,
			storedCondition: buildExists("seats WHERE player_id = 'accepts' AND state <> 'OFFERED'"),
		},
		{
			name: "decline",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/matches/"+declinedID.String()+"/decline",
				api.Reply{PlayerID: "declines"},
			),
			retryCode:       api.CodeMatchOver,
			storedCondition: "NOT " + buildExists("players WHERE player_id = 'declines'"),
		},
	}
}

func preparePartyWrites(env *testenv.Env) []retryableWrite {
	ctx := env.T.Context()
	party, err := env.CreateParty(ctx, api.MemberRequest{PlayerID: "leader"})
	require.NoError(env.T, err)
	for _, playerID := range []string{"leaves", "promoted"} {
		_, err = env.JoinParty(ctx, party.Code, api.MemberRequest{PlayerID: playerID})
		require.NoError(env.T, err)
	}
	joined, err := env.CreateParty(ctx, api.MemberRequest{PlayerID: "inviter"})
	require.NoError(env.T, err)
	disbanded, err := env.CreateParty(ctx, api.MemberRequest{PlayerID: "disbands"})
	require.NoError(env.T, err)
	partyPath := "/matchmaking/parties/" + party.PartyID.String()
	return []retryableWrite{
		{
			name: "create a party",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/parties",
				api.MemberRequest{PlayerID: "creates"},
			),
			retryCode:       api.CodeInParty,
			storedCondition: buildExists("party_members WHERE player_id = 'creates'"),
		},
		{
			name: "join a party",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/parties/join",
				map[string]string{"code": joined.Code, "player_id": "joins"},
			),
			storedCondition: buildExists("party_members WHERE player_id = 'joins'"),
		},
		{
			name:            "leave a party",
			send:            buildRequest(env, http.MethodDelete, partyPath+"/members/leaves", nil),
			retryCode:       api.CodeNotFound,
			storedCondition: "NOT " + buildExists("party_members WHERE player_id = 'leaves'"),
		},
		{
			name: "set a party's leader",
			send: buildRequest(
				env,
				http.MethodPut,
				partyPath+"/leader",
				api.LeaderRequest{PlayerID: "promoted"},
			),
			storedCondition: buildExists("parties WHERE leader_id = 'promoted'"),
		},
		{
			name: "disband a party",
			send: buildRequest(
				env,
				http.MethodDelete,
				"/matchmaking/parties/"+disbanded.PartyID.String(),
				nil,
			),
			retryCode:       api.CodeNotFound,
			storedCondition: "NOT " + buildExists("party_members WHERE player_id = 'disbands'"),
		},
	}
}

func preparePlayerWrites(env *testenv.Env) []retryableWrite {
	_, err := env.Ban(env.T.Context(), "unbanned", api.BanRequest{})
	require.NoError(env.T, err)
	return []retryableWrite{
		{
			name:            "ban",
			send:            buildRequest(env, http.MethodPut, "/matchmaking/players/banned/ban", api.BanRequest{}),
			storedCondition: buildExists("bans WHERE player_id = 'banned'"),
		},
		{
			name:            "lift a ban",
			send:            buildRequest(env, http.MethodDelete, "/matchmaking/players/unbanned/ban", nil),
			storedCondition: "NOT " + buildExists("bans WHERE player_id = 'unbanned'"),
		},
		{
			name:            "lift a cooldown",
			send:            buildRequest(env, http.MethodDelete, "/matchmaking/players/declines/cooldown", nil),
			storedCondition: "NOT " + buildExists("cooldowns WHERE player_id = 'declines'"),
		},
		{
			name: "set a rating",
			send: buildRequest(
				env,
				http.MethodPost,
				"/matchmaking/players/imported/ratings",
				map[string]float64{"skill": 1700},
			),
			storedCondition: buildExists("ratings WHERE player_id = 'imported'"),
		},
	}
}

func prepareAdminWrites(env *testenv.Env) []retryableWrite {
	drained := env.RegisterGameServer("spare")
	removed := env.RegisterGameServer("spare")
	env.Exec("INSERT INTO drains (datacenter, host) VALUES ('lon', '')")
	_, err := env.Pause(env.T.Context(), "resumed", api.PauseRequest{})
	require.NoError(env.T, err)
	return []retryableWrite{
		{
			name: "drain a server",
			send: buildRequest(
				env,
				http.MethodPost,
				"/fleet/drain",
				api.DrainRequest{ServerID: drained.ServerID},
			),
			storedCondition: "NOT " + buildExists("servers WHERE id = %d AND NOT retiring", int64(drained.ServerID)),
		},
		{
			name: "undo a drain",
			send: buildRequest(
				env,
				http.MethodPost,
				"/fleet/drain",
				map[string]any{"datacenter": "lon", "undo": true},
			),
			retryCode:       api.CodeNotFound,
			storedCondition: "NOT " + buildExists("drains"),
		},
		{
			name:            "remove a server",
			send:            buildRequest(env, http.MethodDelete, "/fleet/servers/"+removed.ServerID.String(), nil),
			storedCondition: "NOT " + buildExists("servers WHERE id = %d", int64(removed.ServerID)),
		},
		{
			name:            "pause a mode",
			send:            buildRequest(env, http.MethodPut, "/admin/modes/paused/pause", api.PauseRequest{}),
			storedCondition: buildExists("pauses WHERE game_mode = 'paused'"),
		},
		{
			name:            "resume a mode",
			send:            buildRequest(env, http.MethodDelete, "/admin/modes/resumed/pause", nil),
			storedCondition: "NOT " + buildExists("pauses WHERE game_mode = 'resumed'"),
		},
	}
}

func prepareCommandWrites(env *testenv.Env) []retryableWrite {
	configPath := filepath.Join(env.T.TempDir(), "muster.yaml")
	require.NoError(env.T, os.WriteFile(configPath, []byte(retriesConfig+"# edited\n"), 0o600))
	env.Exec("INSERT INTO ratings (player_id, game_mode, skill, deviation) VALUES ('erased', '', 1500, 100)")
	keyID := testenv.QueryValue[string](
		env,
		"INSERT INTO api_keys (name, role, sha256) VALUES ('revoked', 'viewer', sha256('')) RETURNING id::text",
	)
	return []retryableWrite{
		{
			name:            "apply",
			send:            buildCommand(env, "apply", configPath),
			storedCondition: buildExists("configs WHERE source LIKE '%%# edited%%'"),
		},
		{
			name:            "erase",
			send:            buildCommand(env, "erase", "erased"),
			storedCondition: "NOT " + buildExists("ratings WHERE player_id = 'erased'"),
		},
		{
			name:            "create a key",
			send:            buildCommand(env, "keys", "create", "--role", "fleet"),
			storedCondition: buildExists("api_keys WHERE role = 'fleet'"),
		},
		{
			name:            "revoke a key",
			send:            buildCommand(env, "keys", "revoke", keyID),
			storedCondition: buildExists("api_keys WHERE revoked_at IS NOT NULL"),
		},
		{
			name:            "migrate",
			send:            buildCommand(env, "migrate"),
			storedCondition: buildExists("goose_db_version"),
		},
	}
}

func getProblemCode(err error) api.Code {
	if problem, isProblem := errors.AsType[*api.Problem](err); isProblem {
		return problem.Code
	}
	return ""
}

func isUnavailable(err error) bool {
	return errors.Is(err, db.ErrUnavailable) || getProblemCode(err) == api.CodeUnavailable
}

func TestRetries_AreAcknowledgedOnlyOnceReplicated(t *testing.T) {
	t.Parallel()
	pair := dbtest.StartReplicatedPair(t)
	env := installMuster(t, pair.Primary, retriesConfig)
	writes := prepareCommandWrites(env)
	node := env.StartNode()
	for _, prepare := range []func(*testenv.Env) []retryableWrite{
		prepareMatchWrites, prepareTicketWrites, preparePartyWrites, preparePlayerWrites, prepareAdminWrites,
	} {
		writes = append(writes, prepare(env)...)
	}

	pair.DisconnectStandby(t)
	stopCancelling := pair.CancelStandbyWaits(t)
	for _, write := range writes {
		for _, attempt := range []string{"first attempt", "retry"} {
			err := write.send()
			assert.True(t, isUnavailable(err), "%s, %s without the standby: %v", write.name, attempt, err)
		}
	}
	stopCancelling()

	pair.ReconnectStandby(t)
	for _, write := range writes {
		var err error
		env.WaitUntil(write.name+" gets a definite response", func() bool {
			err = write.send()
			return !isUnavailable(err)
		})
		if write.retryCode == "" || getProblemCode(err) != write.retryCode {
			assert.NoError(t, err, write.name)
		}
	}

	pair.PromoteStandby(t)
	node.Stop()
	env.DB = dbtest.Open(t, pair.Standby.URL()+"&connect_timeout=30")
	for _, write := range writes {
		assert.True(t, testenv.QueryValue[bool](env, "SELECT "+write.storedCondition), "%s is lost", write.name)
	}
}
