package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestApply_WaitingTicketsFollowTheirDatacenters(t *testing.T) {
	t.Parallel()
	const modes = "\nmodes: {trio: {teams: {count: 3, size: 1}}}"
	readings := []api.Latency{{Datacenter: "fra", Ms: 20}, {Datacenter: "lon", Ms: 10}}
	for name, regions := range map[string]string{
		"datacenter removed": "{eu: {datacenters: [fra]}, na: {datacenters: [iad]}}",
		"region renamed":     "{europe: {datacenters: [fra]}, na: {datacenters: [iad]}}",
		"datacenter moved":   "{eu: {datacenters: [mad]}, central: {datacenters: [fra]}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, "regions: {eu: {datacenters: [fra, lon]}, na: {datacenters: [iad]}}"+modes)
			request := api.TicketRequest{GameMode: "trio", PlayerIDs: []string{"waiting"}, Latency: readings}
			waiting := env.EnqueueAndWatch(request)
			member := api.MemberRequest{PlayerID: "member", PlayerRequest: api.PlayerRequest{Latency: readings}}
			party, err := env.CreateParty(t.Context(), member)
			require.NoError(t, err)

			env.ApplyConfig("regions: " + regions + modes)
			stored := env.EnqueueAndWatch(api.TicketRequest{GameMode: "trio", PartyID: party.PartyID})
			ticketRequest := api.TicketRequest{GameMode: "trio", PlayerIDs: []string{"arriving"}, Latency: readings}
			arriving := env.EnqueueAndWatch(ticketRequest)
			matched := testenv.ExpectAll(api.MessageMatched, waiting, stored, arriving)
			match, err := env.Match(t.Context(), matched.MatchID)
			require.NoError(t, err)
			require.Equal(t, "fra", match.Datacenter)
			env.CheckInvariants()
		})
	}
}

func TestApply_TicketWithoutReadingsFollowsRenamedRegion(t *testing.T) {
	t.Parallel()
	const template = "regions: {%s: {datacenters: [fra]}, na: {datacenters: [iad]}}\nmodes: {duel: {teams: {count: 2, size: 1}}}"
	env := testenv.New(t, fmt.Sprintf(template, "eu"))
	waiting := env.EnqueueAndWatch(api.TicketRequest{GameMode: "duel", PlayerIDs: []string{"a"}, Region: "eu"})
	output, err := applyFile(env, fmt.Sprintf(template, "europe"), "--dry-run")
	require.NoError(t, err, output)
	require.NotContains(t, output, waiting.Ticket.TicketID.String())

	env.ApplyConfig(fmt.Sprintf(template, "europe"))
	arriving := env.EnqueueAndWatch(api.TicketRequest{GameMode: "duel", PlayerIDs: []string{"b"}, Region: "europe"})
	testenv.ExpectAll(api.MessageMatched, waiting, arriving)
}

func TestApply_RemovedRolesAndAttributesAreIgnored(t *testing.T) {
	t.Parallel()
	env := testenv.New(
		t,
		"modes: {duel: {teams: [{size: 1, roles: {tank: 1}}, {size: 1, roles: {sniper: 1}}], attributes: {hat: {type: text, default: none}}}}",
	)
	details := api.PlayerRequest{
		Roles:      []string{"tank", "sniper"},
		RoleSkills: api.RoleSkills{"tank": 1500},
		Attributes: api.Attributes{"hat": "red"},
	}
	party, err := env.CreateParty(t.Context(), api.MemberRequest{PlayerID: "member", PlayerRequest: details})
	require.NoError(t, err)
	waiting := env.EnqueueAndWatch(api.TicketRequest{
		GameMode:  "duel",
		PlayerIDs: []string{"a"},
		Players:   map[string]api.PlayerRequest{"a": details},
	})
	request := api.TicketRequest{
		GameMode:  "duel",
		PlayerIDs: []string{"b"},
		Roles:     []string{"tank"},
		Skill:     new(9000.0),
	}
	onlyTank := env.EnqueueAndWatch(request)

	env.ApplyConfig("modes: {duel: {teams: {count: 2, size: 1, roles: {sniper: 1}}}}")
	onlyTank.ExpectReason(api.MessageCancelled, api.ReasonModeChanged)
	stored := env.EnqueueAndWatch(api.TicketRequest{GameMode: "duel", PartyID: party.PartyID})
	require.Equal(t, "sniper", testenv.ExpectAll(api.MessageMatched, waiting, stored).Role)
}

func TestBackfill_UsesTheMatchConfigurationVersion(t *testing.T) {
	t.Parallel()
	const template = "regions: {%s: {datacenters: [fra]}}\nfleets: {arena: {}}\nmodes: {duos: {fleet: arena, backfill: true, %s}}"
	const roles = "roles: {tank: 1, healer: 1}"
	for name, changed := range map[string]string{
		"teams renamed":  fmt.Sprintf(template, "eu", "teams: {name: side, count: 2, size: 2, "+roles+"}"),
		"roles removed":  fmt.Sprintf(template, "eu", "teams: {count: 2, size: 2}"),
		"teams shrunk":   fmt.Sprintf(template, "eu", "teams: {count: 2, size: 1}, skill_band: 1"),
		"region renamed": fmt.Sprintf(template, "europe", "teams: {count: 2, size: 2, "+roles+"}"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, fmt.Sprintf(template, "eu", "teams: {count: 2, size: 2, "+roles+"}"))
			game := env.RegisterGameServer("arena")
			watchers := env.EnqueueSolos("duos", "a", "b", "c", "d")
			seat := watchers[0].Expect(api.MessageMatched)
			watchers[0].Expect(api.MessageServer)
			game.Report(seat.MatchID, api.Report{Connected: []string{"a", "b", "c", "d"}})

			env.ApplyConfig(changed)
			leaver := "a"
			for _, replacement := range []string{"first", "second"} {
				game.Report(seat.MatchID, api.Report{Left: []string{leaver}})
				request := testenv.NewTicketRequest("duos", 1520, replacement)
				replaced := env.EnqueueAndWatch(request).Expect(api.MessageMatched)
				require.Equal(
					t,
					[]any{seat.MatchID, seat.Team, seat.Role},
					[]any{replaced.MatchID, replaced.Team, replaced.Role},
				)
				game.Report(seat.MatchID, api.Report{Connected: []string{replacement}})
				leaver = replacement
			}
			env.CheckInvariants()
		})
	}
}

func TestResult_UsesTheMatchDefaultSkill(t *testing.T) {
	t.Parallel()
	const modes = "modes: {duel: {teams: {count: 2, size: 1}, rating_updates: {method: weng_lin}}}\n"
	env := testenv.New(t, modes+"players: {default_skill: 25}")
	matchID := testenv.ExpectAll(api.MessageMatched, env.EnqueueSolos("duel", "a", "b")...).MatchID

	env.ApplyConfig(modes)
	_, err := env.Finish(t.Context(), matchID, api.Result{Placings: map[string]int{"A": 1, "B": 1}})
	require.NoError(t, err)
	require.InDelta(t, 25, getStoredSkill(env, "duel", "a"), 1e-6)
}
