package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/client"
)

// createParty creates a party of players with the admin key. The first player is the leader.
func createParty(env *testenv.Env, players ...string) *api.Party {
	env.T.Helper()
	party, err := env.CreateParty(env.T.Context(), api.MemberRequest{PlayerID: players[0]})
	require.NoError(env.T, err)
	for _, playerID := range players[1:] {
		party, err = env.JoinParty(env.T.Context(), party.Code, api.MemberRequest{PlayerID: playerID})
		require.NoError(env.T, err)
	}
	return party
}

func TestParty_RunsFromJoinCodeToServer(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	env.RegisterWarmServer("arena", "fra")
	env.RegisterWarmServer("arena", "ams")
	buildPing := func(ms float64) api.PlayerRequest {
		return api.PlayerRequest{Latency: []api.Latency{{Datacenter: "fra", Ms: ms}}}
	}
	leader := newPlayerClient(env, "leader")
	member := newPlayerClient(env, "member")
	member.URL = env.StartNode("api").URL
	sockets := []*testenv.Watcher{openSession(env, leader), openSession(env, member)}

	party, err := leader.CreateParty(ctx, api.MemberRequest{})
	require.NoError(t, err)
	require.Equal(t, party.Code, sockets[0].Expect(api.MessageParty).Party.Code)
	_, err = member.JoinParty(ctx, party.Code, api.MemberRequest{PlayerRequest: api.PlayerRequest{Skill: new(1.0)}})
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = member.JoinParty(ctx, " "+strings.ToLower(party.Code[:5]+"-"+party.Code[5:])+"\n", api.MemberRequest{})
	require.NoError(t, err)
	for _, socket := range sockets {
		require.Equal(t, []string{"leader", "member"}, socket.Expect(api.MessageParty).Party.PlayerIDs)
	}

	request := api.TicketRequest{GameMode: "duos", PartyID: party.PartyID, Latency: buildPing(10).Latency}
	_, err = leader.Queue(ctx, request)
	problem := env.RequireErrorCode(err, api.CodeInvalid)
	require.Equal(t, "member", problem.PlayerID, "the leader's pings must not apply to the member")
	_, err = leader.DescribeMember(ctx, party.PartyID, "member", buildPing(1))
	env.RequireErrorCode(err, api.CodeForbidden)

	_, err = member.DescribeMember(ctx, party.PartyID, "member", buildPing(40))
	require.NoError(t, err)
	_, err = member.Queue(ctx, request)
	env.RequireErrorCode(err, api.CodeForbidden)
	_, err = newPlayerClient(env, "stranger").Queue(ctx, request)
	env.RequireErrorCode(err, api.CodeNotFound)
	require.Empty(t, enqueueTicket(t, leader, request).PlayerWS, "a member's socket URL would reveal their join token")

	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, "c", "d"))
	var matchID api.ID
	for _, socket := range sockets {
		matchID = socket.Expect(api.MessageMatched).MatchID
	}
	seatPings := testenv.QueryValue[[]int](
		env,
		"SELECT array_agg(ping_ms ORDER BY player_id) FROM seats WHERE player_id IN ('leader', 'member')",
	)
	require.Equal(t, []int{10, 40}, seatPings)

	_, err = member.RemoveMember(ctx, party.PartyID, "member")
	env.RequireErrorCode(err, api.CodeAlreadyMatched)
	for _, playerID := range []string{"leader", "member", "c", "d"} {
		_, err = env.Accept(ctx, matchID, playerID)
		require.NoError(t, err)
	}
	require.NotEqual(t, sockets[0].Expect(api.MessageServer).Token, sockets[1].Expect(api.MessageServer).Token)

	serverID := api.ID(testenv.QueryValue[int64](env, "SELECT server_id FROM matches"))
	report := api.Report{ServerID: serverID, MatchID: matchID, Connected: []string{"leader", "member", "c", "d"}}
	_, err = env.Report(ctx, report)
	require.NoError(t, err)
	_, err = member.RemoveMember(ctx, party.PartyID, "member")
	require.NoError(t, err, "a member may leave the party once the match is in progress")
	require.Nil(t, sockets[1].Expect(api.MessageParty).Party)
	require.Equal(t, 4, env.CountRows("seats"))
}

func TestParty_AttributesArePerMember(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, `
modes:
  duos:
    teams: {count: 2, size: 2}
    attributes: {language: {type: text, default: en, stated_by: player}, platform: {type: text, default: pc, stated_by: player}}`)
	ctx := t.Context()
	leader := newPlayerClient(env, "leader")
	member := newPlayerClient(env, "member")
	party, err := leader.CreateParty(ctx, api.MemberRequest{
		PlayerRequest: api.PlayerRequest{Attributes: api.Attributes{"platform": "handheld", "language": "de"}},
	})
	require.NoError(t, err)
	_, err = member.JoinParty(ctx, party.Code, api.MemberRequest{})
	require.NoError(t, err)
	request := api.TicketRequest{GameMode: "duos", PartyID: party.PartyID, Attributes: api.Attributes{"language": "fr"}}
	ticket := enqueueTicket(t, leader, request)
	enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, "c", "d"))
	matchID := env.WatchTicket(ticket.WS).Expect(api.MessageMatched).MatchID

	getAttributesAs := func(caller *client.Client) map[string]api.Attributes {
		match, err := caller.Match(ctx, matchID)
		require.NoError(t, err)
		attributes := map[string]api.Attributes{}
		for _, seat := range slices.Concat(match.Teams[0].Players, match.Teams[1].Players) {
			attributes[seat.PlayerID] = seat.Attributes
		}
		return attributes
	}
	require.Equal(t, api.Attributes{"language": "fr", "platform": "handheld"}, getAttributesAs(env.Client)["leader"])
	require.Equal(t, api.Attributes{"language": "en", "platform": "pc"}, getAttributesAs(env.Client)["member"])
	require.Empty(t, getAttributesAs(member)["leader"])
}

func TestParty_ChangesRequirePermission(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes+"players: {parties: {max_size: 3}}")
	ctx := t.Context()
	leader := newPlayerClient(env, "a")
	member := newPlayerClient(env, "b")
	kicked := newPlayerClient(env, "c")
	outsider := newPlayerClient(env, "d")
	party := createParty(env, "a", "b", "c")
	partyID := party.PartyID
	_, err := outsider.JoinParty(ctx, party.Code, api.MemberRequest{})
	env.RequireErrorCode(err, api.CodePartyFull)

	_, err = member.JoinParty(ctx, party.Code, api.MemberRequest{})
	require.NoError(t, err, "JoinParty must be idempotent")
	_, err = outsider.JoinParty(ctx, "NO\x00SUCH", api.MemberRequest{})
	env.RequireErrorCode(err, api.CodeNotFound)
	_, err = outsider.CreateParty(ctx, api.MemberRequest{PlayerID: "e"})
	env.RequireErrorCode(err, api.CodeForbidden)

	_, err = member.CreateParty(ctx, api.MemberRequest{})
	problem := env.RequireErrorCode(err, api.CodeInParty)
	require.Equal(t, partyID, problem.PartyID)
	require.Equal(t, 1, env.CountRows("parties"))
	outsiderErrors := []error{
		discardResult(outsider.Party(ctx, partyID)),
		discardResult(outsider.RemoveMember(ctx, partyID, "a")),
		discardResult(outsider.DisbandParty(ctx, partyID)),
		discardResult(leader.SetLeader(ctx, partyID, "d")),
	}
	for _, err := range outsiderErrors {
		env.RequireErrorCode(err, api.CodeNotFound)
	}
	memberErrors := []error{
		discardResult(member.RemoveMember(ctx, partyID, "c")),
		discardResult(member.SetLeader(ctx, partyID, "b")),
		discardResult(member.DisbandParty(ctx, partyID)),
	}
	for _, err := range memberErrors {
		env.RequireErrorCode(err, api.CodeForbidden)
	}
	viewed, err := env.NewClient(env.CreateKey(auth.Viewer)).Party(ctx, partyID)
	require.NoError(t, err)
	require.Empty(t, viewed.Code)

	_, err = leader.RemoveMember(ctx, partyID, "c")
	require.NoError(t, err)
	_, err = kicked.JoinParty(ctx, party.Code, api.MemberRequest{})
	env.RequireErrorCode(err, api.CodeNotFound)
	ticket := enqueueTicket(t, leader, api.TicketRequest{GameMode: "duos", PartyID: partyID})
	_, err = leader.SetLeader(ctx, partyID, "b")
	require.NoError(t, err)
	ticket, err = member.Ticket(ctx, ticket.TicketID)
	require.NoError(t, err)
	require.Equal(t, api.TicketQueued, ticket.State, "a change of leader must not cancel the ticket")

	party, err = member.RemoveMember(ctx, partyID, "b")
	require.NoError(t, err)
	require.Equal(t, "a", party.LeaderID)
	_, err = leader.RemoveMember(ctx, partyID, "a")
	require.NoError(t, err)
	partyRowCount := testenv.QueryValue[int](
		env,
		"SELECT (SELECT count(*) FROM parties) + (SELECT count(*) FROM party_members)",
	)
	require.Zero(t, partyRowCount)
}

func TestParty_RosterChangeCancelsTicket(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	for name, change := range map[string]func(party *api.Party) error{
		"leave": func(party *api.Party) error {
			member := newPlayerClient(env, party.PlayerIDs[1])
			return discardResult(member.RemoveMember(ctx, party.PartyID, party.PlayerIDs[1]))
		},
		"kick": func(party *api.Party) error {
			leader := newPlayerClient(env, party.LeaderID)
			return discardResult(leader.RemoveMember(ctx, party.PartyID, party.PlayerIDs[1]))
		},
		"join": func(party *api.Party) error {
			return discardResult(newPlayerClient(env, "third").JoinParty(ctx, party.Code, api.MemberRequest{}))
		},
		"disband": func(party *api.Party) error {
			return discardResult(newPlayerClient(env, party.LeaderID).DisbandParty(ctx, party.PartyID))
		},
	} {
		party := createParty(env, name+"1", name+"2")
		ticket := enqueueTicket(t, env.Client, api.TicketRequest{GameMode: "duos", PartyID: party.PartyID})
		require.NoError(t, change(party))
		require.Len(t, ticket.PlayerWS, 2)
		for _, url := range ticket.PlayerWS {
			require.Equal(t, api.ReasonPartyChanged, env.WatchTicket(url).Expect(api.MessageCancelled).Reason, name)
		}
	}
	env.WaitUntilEmpty()
}

// Either the leave request fails with already_matched, or the leaver is in no ticket or match of the party afterwards.
func TestParty_LeaveIsAtomicWithEnqueueAndMatch(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	ctx := t.Context()
	otherNode := env.StartNode()
	var requests sync.WaitGroup
	stayed := map[string]bool{}
	var mu sync.Mutex
	for i := range 120 {
		leaver := fmt.Sprint("leaver", i)
		party := createParty(env, fmt.Sprint("leader", i), leaver)
		enqueueParty := func() {
			if _, err := env.Queue(ctx, api.TicketRequest{GameMode: "duos", PartyID: party.PartyID}); err != nil {
				assert.ErrorContains(t, err, string(api.CodePartyChanged))
			}
		}
		if i%2 == 0 {
			enqueueTicket(t, env.Client, testenv.NewTicketRequest("duos", 1500, fmt.Sprint("x", i), fmt.Sprint("y", i)))
			enqueueParty()
		} else {
			requests.Go(enqueueParty)
		}
		requests.Go(func() {
			if _, err := otherNode.RemoveMember(ctx, party.PartyID, leaver); err != nil {
				assert.ErrorContains(t, err, string(api.CodeAlreadyMatched))
				mu.Lock()
				defer mu.Unlock()
				stayed[leaver] = true
			}
		})
	}
	requests.Wait()
	activeLeavers := testenv.QueryValue[[]string](
		env,
		"SELECT array_agg(player_id) FROM players WHERE player_id LIKE 'leaver%'",
	)
	for _, leaver := range activeLeavers {
		require.True(t, stayed[leaver], "%s left, and is still in the party's ticket", leaver)
	}
	require.Len(t, activeLeavers, len(stayed))
	require.Equal(t, len(stayed), env.CountRows("seats WHERE player_id LIKE 'leaver%'"))
	t.Logf("the match won the race %d times", len(stayed))
	env.CheckInvariants()
}

func TestParty_IsDisbandedWhenIdle(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	createParty(env, "a", "b")
	busy := createParty(env, "c", "d")
	enqueueTicket(t, env.Client, api.TicketRequest{GameMode: "duos", PartyID: busy.PartyID})
	socket := openSession(env, newPlayerClient(env, "b"))
	require.NotNil(t, socket.Expect(api.MessageParty).Party)

	env.Exec("UPDATE parties SET expires_at = now() + '0.5 seconds'")
	require.Nil(t, socket.Expect(api.MessageParty).Party)
	remainingMembers := testenv.QueryValue[[]string](
		env,
		"SELECT array_agg(player_id ORDER BY player_id) FROM party_members",
	)
	require.Equal(t, []string{"c", "d"}, remainingMembers)
	require.True(t, testenv.QueryValue[bool](env, "SELECT expires_at > now() + '1 hour' FROM parties"))
}
