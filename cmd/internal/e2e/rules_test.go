package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

const rulesConfig = `
fleets: {arena: {}}
modes:
  raid:
    teams: {size: 3, roles: {tank: 1, healer: 2}}
    bots_after: 3s
    fleet: arena
    attributes:
      maps: {type: list, of: ticket, stated_by: player}
      blocked: {type: list, stated_by: player}
      trust: {type: number, default: 5}
    rules: [{overlap: maps}, {block: blocked}]
  duel:
    teams: {count: 2, size: 1}
    rules: [{avoid_recent: 1h, until: 9m}]
`

func TestRules_RolesBotsAndAttributesReachGameServer(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, rulesConfig)
	ctx := t.Context()
	server := env.RegisterWarmServer("arena", "fra")
	request := testenv.NewTicketRequest("raid", 1500, "a", "b")
	request.Attributes = api.Attributes{"maps": []string{"reef", "dune"}}
	request.Players = map[string]api.PlayerRequest{
		"a": {Roles: []string{"tank"}, Attributes: api.Attributes{"blocked": []string{"c"}}},
	}
	party := env.EnqueueAndWatch(request)
	party.Expect(api.MessageMatched)
	party.Expect(api.MessageServer)

	heartbeatReply, err := env.NewClient(server.Token).ServerHeartbeat(ctx, server.ServerID, api.Heartbeat{})
	require.NoError(t, err)
	match := heartbeatReply.Servers[0].Match
	require.Equal(t, map[string]string{"maps": "reef"}, match.Chosen)
	team := match.Teams[0]
	require.Equal(t, 1, team.Bots)
	require.Equal(t, []string{"tank", "healer"}, []string{team.Players[0].Role, team.Players[1].Role})
	expectedAttributes := api.Attributes{"maps": []any{"reef", "dune"}, "blocked": []any{"c"}, "trust": 5.0}
	require.Equal(t, expectedAttributes, team.Players[0].Attributes)

	request = testenv.NewTicketRequest("raid", 1500, "d")
	request.Attributes = api.Attributes{"mpas": []string{"reef"}}
	_, err = env.Queue(ctx, request)
	env.RequireErrorCode(err, api.CodeInvalidAttribute)
}

func TestRules_RecentOpponentsAreNotRematched(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, rulesConfig)
	returning := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "a"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b"))
	returning.Expect(api.MessageMatched)
	returning.Expect(api.MessageReady)

	returning = env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "a"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, "b"))
	newOpponent := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1510, "c"))
	require.Equal(t, newOpponent.Expect(api.MessageMatched).MatchID, returning.Expect(api.MessageMatched).MatchID)
}

func TestRules_PartyWaitsRatherThanExceedMaxTeamGap(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, "modes: {duos: {teams: {count: 2, size: 2}, skill_band: 1000, max_team_gap: 100}}")
	duo := env.EnqueueAndWatch(testenv.NewTicketRequest("duos", 1800, "a", "b"))
	env.EnqueueSolos("duos", "c", "d")
	env.WaitUntil("the matcher has loaded all three tickets", func() bool {
		return getQueue(env, env.Client, "duos").WaitingTickets == 3
	})

	request := testenv.NewTicketRequest("duos", 1800, "e", "f")
	request.Players = map[string]api.PlayerRequest{"e": {Skill: new(1780.0)}}
	testenv.ExpectAll(api.MessageMatched, duo, env.EnqueueAndWatch(request))
}
