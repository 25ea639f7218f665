package visibility

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/muster/muster/server/api"
)

// decision is the condition under which a player receives a field. TestFilterMatch_FieldsByRoleAndState checks the
// decisions of Match, Team and Seat against the encoded reply.
type decision string

const (
	always          decision = "always, in a resource that the player may see"
	never           decision = "never"
	withRoster      decision = "after everybody accepted, or with reveal.roster"
	afterAcceptance decision = "after everybody accepted"
	ownOnly         decision = "only the player's own"
	ownOrRevealed   decision = "the player's own, or with reveal.ratings"
	byAttribute     decision = "without what derives from a hidden attribute or rule"
	byRating        decision = "without what derives from another player's rating"
)

// playerReplyTypes are the bodies and messages that a player can receive.
var playerReplyTypes = []any{
	api.Cancellation{},
	api.Datacenters{},
	api.Explanation{},
	api.Match{},
	api.Message{},
	api.Party{},
	api.PlayerToken{},
	api.Problem{},
	api.Queues{},
	api.Ratings{},
	api.ReadyCheck{},
	api.Standing{},
	api.Ticket{},
}

// decisions has the JSON names of each type's fields, separated by spaces.
var decisions = map[string]map[decision]string{
	"Match": {
		always:          "match_id state reason revision game_mode config_version private datacenter teams",
		withRoster:      "host",
		afterAcceptance: "server",
		byAttribute:     "chosen",
	},
	"MatchServer": {always: "address"},
	"Team": {
		always:     "name placing players",
		withRoster: "bots",
	},
	"Seat": {
		always:        "player_id ticket_id role state",
		ownOrRevealed: "skill",
		ownOnly:       "token",
		never:         "attributes",
	},
	"Message": {
		always: "type ref ticket_id match_id estimated_wait_seconds accept_deadline_ms " +
			"for reason requeued party ready_check error",
		ownOnly:         "team role token",
		afterAcceptance: "teams host address datacenter",
		byRating:        "search_band",
		never:           "player_id",
	},
	"Ticket": {
		always:   "ticket_id state reason game_mode region player_ids match_id wait_seconds estimated_wait_seconds",
		ownOnly:  "ws",
		byRating: "search_band",
		never:    "player_ws",
	},
	"Explanation": {
		always:      "ticket_id state wait_seconds candidates sampled",
		byAttribute: "summary outlook players_needed players_needed_at_caps suitable ruled_out",
		byRating:    "search_band legal_in_seconds",
	},
	"RuledOut": {byAttribute: "rule tickets for_good"},
	"Problem": {
		always:      "title status code player_id ticket_id party_id ends_at",
		byAttribute: "detail field",
	},
	"Ban": {
		ownOnly: "banned_at ends_at",
		never:   "reason",
	},
	"Standing":     {ownOnly: "player_id ticket_id party_id cooldown ban"},
	"Cooldown":     {ownOnly: "reason strikes ends_at"},
	"Ratings":      {ownOnly: "player_id ratings default_skill"},
	"Rating":       {ownOnly: "game_mode skill deviation"},
	"PlayerToken":  {ownOnly: "player_id token expires_at"},
	"Cancellation": {always: "ticket_id state"},
	"ReadyCheck":   {always: "match_id state accepted needed"},
	"Party":        {always: "party_id code leader_id player_ids expires_at"},
	"Queues":       {always: "queues"},
	"Queue": {
		always: "game_mode region paused message waiting_tickets waiting_players players_per_second " +
			"expected_wait_seconds",
	},
	"Datacenters": {always: "datacenters"},
	"Datacenter":  {always: "name region probes"},
	"Probe":       {always: "udp http"},
}

func getFieldDecisions(typeName string) map[string]decision {
	byField := map[string]decision{}
	for condition, fields := range decisions[typeName] {
		for field := range strings.FieldsSeq(fields) {
			byField[field] = condition
		}
	}
	return byField
}

// collectFields adds the JSON field names of every api struct that is reachable from current.
func collectFields(current reflect.Type, fieldsByType map[string][]string) {
	if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, current.Kind()) {
		collectFields(current.Elem(), fieldsByType)
		return
	}
	isAPIStruct := current.Kind() == reflect.Struct && current.PkgPath() == reflect.TypeFor[api.Match]().PkgPath()
	if !isAPIStruct || fieldsByType[current.Name()] != nil {
		return
	}
	for _, field := range reflect.VisibleFields(current) {
		if field.IsExported() && !field.Anonymous {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			fieldsByType[current.Name()] = append(fieldsByType[current.Name()], name)
			collectFields(field.Type, fieldsByType)
		}
	}
}

func TestDecisions_CoverEveryFieldThatAPlayerCanReceive(t *testing.T) {
	t.Parallel()
	fieldsByType := map[string][]string{}
	for _, reply := range playerReplyTypes {
		collectFields(reflect.TypeOf(reply), fieldsByType)
	}
	assert.Len(t, decisions, len(fieldsByType))
	for typeName, fields := range fieldsByType {
		decided := slices.Collect(maps.Keys(getFieldDecisions(typeName)))
		assert.ElementsMatch(t, fields, decided, "decisions must have an entry for each field of api.%s", typeName)
	}
}
