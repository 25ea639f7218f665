package rules_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/rules"
)

// queuedAt is the QueuedAt of every test ticket.
var queuedAt = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// lastTicketID needs no lock, because the tests that use it do not run in parallel.
var lastTicketID int64

type team = []*rules.Ticket

// loadMode compiles a mode from the contents of a YAML flow mapping.
func loadMode(t *testing.T, settings string) *rules.Mode {
	t.Helper()
	compiledConfig, err := rules.Load("test.yaml", []byte("modes: {game: {"+settings+"}}"))
	require.NoError(t, err)
	return compiledConfig.Modes["game"]
}

// newTicket gives the ticket and its players unique IDs.
func newTicket(players ...model.Player) *rules.Ticket {
	lastTicketID++
	for i := range players {
		players[i].ID = fmt.Sprintf("p%d.%d", lastTicketID, i)
	}
	return &rules.Ticket{ID: lastTicketID, QueuedAt: queuedAt, Details: model.Details{Players: players}}
}

// newParty returns a ticket with a player for each of skills.
func newParty(skills ...float64) *rules.Ticket {
	players := make([]model.Player, len(skills))
	for i, skill := range skills {
		players[i].Skill = skill
	}
	return newTicket(players...)
}

// newProposal prepares the tickets for mode, and returns a new match with the mode's full shape.
func newProposal(t *testing.T, mode *rules.Mode, teams ...team) *rules.MatchProposal {
	t.Helper()
	proposal := &rules.MatchProposal{Setup: model.Setup{Teams: mode.Shape}}
	for teamIndex, tickets := range teams {
		for _, ticket := range tickets {
			require.NoError(t, admission.PrepareTicket(mode, ticket))
			proposal.Entries = append(proposal.Entries, rules.Entry{Ticket: ticket, Team: teamIndex})
		}
	}
	return proposal
}

func TestValidate_SkillBandAppliesToEveryPairInclusively(t *testing.T) {
	mode := loadMode(t, "teams: {size: 3}, skill_band: 100")
	for _, skills := range [][3]float64{{1400, 1500, 1600}, {1500, 1400, 1600}, {1600, 1400, 1500}} {
		proposal := newProposal(t, mode, team{newParty(skills[0]), newParty(skills[1]), newParty(skills[2])})
		require.ErrorContains(t, mode.Validate(proposal, queuedAt.Add(time.Hour)), "skill_band")
	}

	atLimit := newProposal(t, mode, team{newParty(1400), newParty(1500), newParty(1450)})
	require.NoError(t, mode.Validate(atLimit, queuedAt))
}

func TestValidate_DatacenterMustBeAllowedForEveryTicket(t *testing.T) {
	mode := loadMode(t, "teams: {size: 4}")
	newPlayer := func(pingToX, pingToY float64) model.Player {
		return model.Player{Pings: []model.Ping{{Datacenter: "x", Ms: pingToX}, {Datacenter: "y", Ms: pingToY}}}
	}
	proposal := newProposal(t, mode, team{
		newTicket(newPlayer(40, 90), newPlayer(45, 95)),
		newTicket(newPlayer(50, 60)),
		newTicket(newPlayer(55, 30)),
	})
	selected, _ := proposal.SelectDatacenter(queuedAt.Add(time.Minute))
	require.Equal(t, "x", selected)

	proposal.Datacenter = "y"
	require.ErrorContains(t, mode.Validate(proposal, queuedAt.Add(19*time.Second)), "max_ping")
	require.NoError(t, mode.Validate(proposal, queuedAt.Add(20*time.Second)))

	proposal.Entries[2].Ticket = newTicket(model.Player{Pings: []model.Ping{{Datacenter: "x", Ms: 30}}})
	require.NoError(t, admission.PrepareTicket(mode, proposal.Entries[2].Ticket))
	require.Len(t, proposal.ListCandidateDatacenters(), 1)
	require.ErrorContains(t, mode.Validate(proposal, queuedAt.Add(time.Hour)), "max_ping")
}

func TestValidate_EnforcesMaxTeamGap(t *testing.T) {
	mode := loadMode(t, "teams: {count: 2, size: 2}, skill_band: 1000, max_team_gap: 100")

	unbalanced := newProposal(t, mode, team{newParty(1800, 1800)}, team{newParty(1500), newParty(1500)})
	require.ErrorContains(t, mode.Validate(unbalanced, queuedAt), "max_team_gap")

	balanced := newProposal(t, mode, team{newParty(1800, 1800)}, team{newParty(1780, 1800)})
	require.NoError(t, mode.Validate(balanced, queuedAt))
}

func TestValidate_PartialMatchMustFitItsPhase(t *testing.T) {
	mode := loadMode(t, "teams: {count: 2, size: 3, min_size: {10s: 1}}, bots_after: 20s")
	cases := []struct {
		sizes         [2]int
		botCounts     [2]int
		wait          time.Duration
		expectedError string
	}{
		{sizes: [2]int{2, 2}, wait: 9 * time.Second, expectedError: "needs 3 to 3"},
		{sizes: [2]int{2, 2}, wait: 10 * time.Second},
		{sizes: [2]int{2, 1}, wait: 10 * time.Second, expectedError: "too uneven"},
		{sizes: [2]int{2, 2}, botCounts: [2]int{1, 1}, wait: 19 * time.Second, expectedError: "may not have 1 bots"},
		{sizes: [2]int{2, 1}, botCounts: [2]int{1, 2}, wait: 20 * time.Second},
		{sizes: [2]int{2, 1}, botCounts: [2]int{1, 1}, wait: 20 * time.Second, expectedError: "may not have 1 bots"},
	}
	for _, testCase := range cases {
		firstParty := newParty(make([]float64, testCase.sizes[0])...)
		secondParty := newParty(make([]float64, testCase.sizes[1])...)
		proposal := newProposal(t, mode, team{firstParty}, team{secondParty})
		proposal.Teams = []model.Team{
			{Name: "A", Size: testCase.sizes[0], Bots: testCase.botCounts[0]},
			{Name: "B", Size: testCase.sizes[1], Bots: testCase.botCounts[1]},
		}

		err := mode.Validate(proposal, queuedAt.Add(testCase.wait))
		if testCase.expectedError == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, testCase.expectedError)
		}
	}
}

func TestPartyRating_InterpolatesBetweenMeanAndHighest(t *testing.T) {
	for setting, expected := range map[string]float64{"mean": 1510, "0.5": 1610, "highest": 1710} {
		mode := loadMode(t, "teams: {size: 2}, premade_bonus: 10, party_rating: "+setting)
		proposal := newProposal(t, mode, team{newParty(1300, 1700)})
		require.InDelta(t, expected, proposal.Entries[0].Ticket.Rating, 1e-9)
		require.InDelta(t, expected, mode.MeasureQuality(proposal).TeamRatings[0], 1e-9)
	}
}

func TestPrepareTicket_RejectsUnmatchableTicket(t *testing.T) {
	mode := loadMode(t, `teams: {count: 2, size: 2, roles: {tank: 1, healer: 1}}, max_party_spread: 500,
 attributes: {maps: {type: list}, level: {type: number, default: 10}, platform: {type: text, default: pc},
   mixes: {type: bool, default: true}},
 rules: [{overlap: maps}, {expr: 'player.level >= 10'}, {crossplay: platform, consent: mixes}]`)
	withAttribute := func(name string, value any) model.Player {
		return model.Player{Attributes: model.Attributes{name: value}}
	}
	withRoles := func(roles ...string) model.Player { return model.Player{Roles: roles} }

	ticketByExpectedError := map[string]*rules.Ticket{
		"does not fit a team": newParty(1, 2, 3),
		"limit of 500":        newParty(1000, 1501),
		"there is no role":    newTicket(withRoles("bard")),
		"no team has seats":   newTicket(withRoles("tank"), withRoles("tank")),
		"rule overlap_maps": newTicket(
			withAttribute("maps", []string{"a"}),
			withAttribute("maps", []string{"b"}),
		),
		"player.level >= 10":      newTicket(withAttribute("level", 9)),
		"level must be a number":  newTicket(withAttribute("level", "ten")),
		"up to 500 strings":       newTicket(withAttribute("maps", make([]string, config.MaxListLength+1))),
		"control characters":      newTicket(withAttribute("platform", "p\x00c")),
		"rule crossplay_platform": newTicket(withAttribute("platform", "pad"), withAttribute("mixes", false)),
	}
	for expectedError, ticket := range ticketByExpectedError {
		require.ErrorContains(t, admission.PrepareTicket(mode, ticket), expectedError)
	}
	require.NoError(t, admission.PrepareTicket(mode, newTicket(withRoles("tank", "healer"), withRoles("tank"))))
}

func TestMode_BuiltinRulesAllocateLittle(t *testing.T) {
	mode := loadMode(t, "teams: {count: 2, size: 2}")
	proposal := newProposal(t, mode, team{newParty(1), newParty(4)}, team{newParty(2, 3)})
	require.True(t, mode.HasOnlyBuiltinRules())

	prepareAllocations := testing.AllocsPerRun(100, func() {
		_ = admission.PrepareTicket(mode, proposal.Entries[0].Ticket)
	})
	require.Zero(t, prepareAllocations)

	// Validate allocates the slices of team ratings and vacancies.
	validateAllocations := testing.AllocsPerRun(100, func() { _ = mode.Validate(proposal, queuedAt) })
	require.LessOrEqual(t, validateAllocations, 3.0)
}

func TestLoad_AcceptsDocumentedExamples(t *testing.T) {
	yamlBlock := regexp.MustCompile("(?s)```yaml\n(.*?)```")
	for _, page := range []string{"tutorial", "guides/modes", "guides/ratings", "reference/configuration"} {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		require.NoError(t, err)

		examples := yamlBlock.FindAllSubmatch(text, -1)
		require.NotEmpty(t, examples)
		for _, example := range examples {
			_, err := rules.Load(page, example[1])
			require.NoError(t, err)
		}
	}
}
