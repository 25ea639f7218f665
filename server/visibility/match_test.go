package visibility

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
	"github.com/muster/muster/server/auth"
)

var playerCaller = auth.Caller{Role: auth.Player, PlayerID: "self"}

func loadMode(t *testing.T, settings string) *rules.Mode {
	t.Helper()
	compiledConfig, err := rules.Load("muster.yaml", []byte(`
modes:
  duos:
    teams: {count: 2, size: 2}
    attributes:
      pool: {type: text, default: normal}
      trusted: {type: bool, default: true}
      map: {type: text, default: reef, stated_by: player}
    `+settings))
	require.NoError(t, err)
	return compiledConfig.Modes["duos"]
}

// matchScenario has the seats of "self" and "partner", who are a party, and of "opponent".
type matchScenario struct {
	name                    string
	state                   api.MatchState
	self, partner, opponent api.SeatState
	expectedAccepted        bool
	expectedOpponentVisible bool
}

var matchScenarios = []matchScenario{
	{
		name:     "nobody accepted",
		state:    api.MatchForming,
		self:     api.SeatOffered,
		partner:  api.SeatOffered,
		opponent: api.SeatOffered,
	},
	{
		name:     "own party accepted",
		state:    api.MatchForming,
		self:     api.SeatReserved,
		partner:  api.SeatReserved,
		opponent: api.SeatOffered,
	},
	{
		name:     "only the player is missing",
		state:    api.MatchForming,
		self:     api.SeatOffered,
		partner:  api.SeatReserved,
		opponent: api.SeatReserved,
	},
	{
		name:     "player declined",
		state:    api.MatchDissolved,
		self:     api.SeatDeclined,
		partner:  api.SeatReleased,
		opponent: api.SeatReleased,
	},
	{
		name:     "opponent declined",
		state:    api.MatchDissolved,
		self:     api.SeatReleased,
		partner:  api.SeatReleased,
		opponent: api.SeatDeclined,
	},
	{
		name:                    "everybody accepted",
		state:                   api.MatchAllocating,
		self:                    api.SeatReserved,
		partner:                 api.SeatReserved,
		opponent:                api.SeatReserved,
		expectedAccepted:        true,
		expectedOpponentVisible: true,
	},
	{
		name:                    "server is ready",
		state:                   api.MatchReady,
		self:                    api.SeatReserved,
		partner:                 api.SeatConnected,
		opponent:                api.SeatReserved,
		expectedAccepted:        true,
		expectedOpponentVisible: true,
	},
	{
		name:     "player is offered a replacement seat",
		state:    api.MatchReady,
		self:     api.SeatOffered,
		partner:  api.SeatOffered,
		opponent: api.SeatConnected,
	},
	{
		name:                    "running",
		state:                   api.MatchInProgress,
		self:                    api.SeatDisconnected,
		partner:                 api.SeatConnected,
		opponent:                api.SeatConnected,
		expectedAccepted:        true,
		expectedOpponentVisible: true,
	},
	{
		name:     "player is offered a backfill",
		state:    api.MatchInProgress,
		self:     api.SeatOffered,
		partner:  api.SeatOffered,
		opponent: api.SeatConnected,
	},
	{
		name:     "partner has not accepted a backfill",
		state:    api.MatchInProgress,
		self:     api.SeatReserved,
		partner:  api.SeatOffered,
		opponent: api.SeatConnected,
	},
	{
		name:     "player declined a backfill",
		state:    api.MatchInProgress,
		self:     api.SeatDeclined,
		partner:  api.SeatReleased,
		opponent: api.SeatConnected,
	},
	{
		name:     "player ignored a backfill",
		state:    api.MatchEnded,
		self:     api.SeatNoAnswer,
		partner:  api.SeatReleased,
		opponent: api.SeatPlayed,
	},
	{
		name:             "opponent is offered a backfill",
		state:            api.MatchInProgress,
		self:             api.SeatConnected,
		partner:          api.SeatConnected,
		opponent:         api.SeatOffered,
		expectedAccepted: true,
	},
	{
		name:                    "ended",
		state:                   api.MatchEnded,
		self:                    api.SeatLeft,
		partner:                 api.SeatPlayed,
		opponent:                api.SeatPlayed,
		expectedAccepted:        true,
		expectedOpponentVisible: true,
	},
}

// buildMatch returns a match, and a view of it in which every field is set.
func (s matchScenario) buildMatch() (*model.Match, *api.Match) {
	match := &model.Match{
		ID:            9,
		State:         s.state,
		Reason:        api.ReasonFinished,
		Revision:      2,
		Private:       true,
		ServerAddress: "fra.test:7777",
		Placings:      []int16{1, 2},
		Setup: model.Setup{
			Teams:  []model.Team{{Name: "A", Bots: 1}, {Name: "B", Bots: 1}},
			Chosen: map[string]string{"pool": "suspected_cheater", "map": "reef"},
		},
	}
	seats := []*model.Seat{
		{PlayerID: "self", TicketID: 1, Role: "tank", State: s.self, Skill: 1500},
		{PlayerID: "partner", TicketID: 1, Role: "tank", State: s.partner, Skill: 1510},
		{PlayerID: "opponent", TicketID: 2, Role: "tank", State: s.opponent, Skill: 0, Team: 1},
	}
	for _, seat := range seats {
		switch seat.State {
		case api.SeatOffered, api.SeatReserved, api.SeatConnected, api.SeatDisconnected:
			match.Seats = append(match.Seats, seat)
		default:
			match.Vacated = append(match.Vacated, seat)
		}
	}
	return match, apiview.NewMatch(match, func(_ *model.Seat, seatView *api.Seat) bool {
		seatView.Token = "token"
		seatView.Attributes = api.Attributes{"pool": "suspected_cheater"}
		return true
	})
}

func encodeAsObject(t *testing.T, value any) map[string]any {
	t.Helper()
	var object map[string]any
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &object))
	return object
}

func getObjects(parent map[string]any, field string) []map[string]any {
	var objects []map[string]any
	items, _ := parent[field].([]any)
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}

// applyDecisions deletes the fields of a complete object whose conditions are not met.
func applyDecisions(t *testing.T, typeName string, object map[string]any, isMet map[decision]bool) {
	t.Helper()
	for field, condition := range getFieldDecisions(typeName) {
		require.Contains(t, object, field, "buildMatch must set every field of api.%s", typeName)
		if condition != always && !isMet[condition] {
			delete(object, field)
		}
	}
}

// buildPlayerReply derives the reply for "self" from the complete view and the table of decisions.
func (s matchScenario) buildPlayerReply(t *testing.T, mode *rules.Mode, view *api.Match) map[string]any {
	t.Helper()
	isMet := map[decision]bool{
		withRoster:      s.expectedAccepted || mode.Reveal.Roster,
		afterAcceptance: s.expectedAccepted,
		byAttribute:     true,
	}
	reply := encodeAsObject(t, view)
	applyDecisions(t, "Match", reply, isMet)
	if len(mode.Reveal.Attributes) == 0 {
		reply["chosen"] = map[string]any{"map": "reef"}
	}
	for _, team := range getObjects(reply, "teams") {
		applyDecisions(t, "Team", team, isMet)
		seats := []any{}
		for _, seat := range getObjects(team, "players") {
			isMet[ownOnly] = seat["player_id"] == "self"
			isMet[ownOrRevealed] = isMet[ownOnly] || mode.Reveal.Ratings
			applyDecisions(t, "Seat", seat, isMet)
			if seat["player_id"] != "opponent" || s.expectedOpponentVisible || mode.Reveal.Roster {
				seats = append(seats, seat)
			}
		}
		team["players"] = seats
	}
	return reply
}

func TestFilterMatch_FieldsByRoleAndState(t *testing.T) {
	t.Parallel()
	for _, reveal := range []string{"{}", "{ratings: true}", "{roster: true}", "{attributes: [pool]}"} {
		mode := loadMode(t, "reveal: "+reveal)
		for _, scenario := range matchScenarios {
			label := fmt.Sprintf("%s, reveal %s", scenario.name, reveal)
			match, view := scenario.buildMatch()
			actual := encodeAsObject(t, FilterMatch(playerCaller, mode, match, view))
			assert.Equal(t, scenario.buildPlayerReply(t, mode, view), actual, label)
			for _, role := range []auth.Role{auth.Admin, auth.Backend, auth.Viewer} {
				actual := encodeAsObject(t, FilterMatch(auth.Caller{Role: role}, mode, match, view))
				assert.Equal(t, encodeAsObject(t, view), actual, "%s, role %s", label, role)
			}
		}
	}
}

func TestFilterMatch_EarlierSeatGivesNoAccessAfterADecline(t *testing.T) {
	t.Parallel()
	scenario := matchScenario{
		state:    api.MatchInProgress,
		self:     api.SeatDeclined,
		partner:  api.SeatReleased,
		opponent: api.SeatConnected,
	}
	match, view := scenario.buildMatch()
	match.Vacated[0].SeatedAt = time.Unix(1, 0)
	match.Vacated = append(match.Vacated, &model.Seat{PlayerID: "self", TicketID: 3, State: api.SeatLeft})
	assert.Empty(t, FilterMatch(playerCaller, loadMode(t, ""), match, view).Teams[1].Players)
}
