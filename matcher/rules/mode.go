package rules

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// maxFiniteWait replaces an infinite ticket_timeout where a wait is added to a time, which would overflow.
const maxFiniteWait = 100 * 365 * 24 * time.Hour

// Mode is a game mode with its rules compiled. It is immutable.
type Mode struct {
	*config.Mode
	// CompiledConfig is the configuration version that the mode belongs to.
	CompiledConfig *CompiledConfig
	// Shape is the teams of a full match.
	Shape []model.Team
	// MaxTeamSize is the size of the largest team, and so of the largest party.
	MaxTeamSize int
	// Roles is the sorted names of the mode's roles. It is nil in a mode without roles.
	Roles []string
	// AttributeNames is the sorted keys of Attributes.
	AttributeNames []string
	// HasTeamExpression is true if an expression depends on which players are on which team.
	HasTeamExpression bool
	// RecentOpponentWindow is the longest avoid_recent period of the mode's rules, or 0.
	RecentOpponentWindow time.Duration

	rules      []Rule      // every rule, in the order in which Validate checks them
	conditions []condition // the configured rules that CanAdd checks
	phases     []*Phase    // by increasing After; the first has After 0
}

func compileMode(compiledConfig *CompiledConfig, settings *config.Mode) (*Mode, error) {
	mode := &Mode{
		Mode:           settings,
		CompiledConfig: compiledConfig,
		AttributeNames: slices.Sorted(maps.Keys(settings.Attributes)),
	}
	mode.compileShape()

	// shapeRule is first, because the other rules assume that every entry has a valid team.
	mode.rules = []Rule{shapeRule{mode}, skillBandRule{mode}, datacenterRule{}, buildRule{}}
	if mode.Roles != nil {
		mode.rules = append(mode.rules, roleRule{mode})
	}
	mode.rules = append(mode.rules, teamGapRule{mode})

	if err := mode.compileConfiguredRules(); err != nil {
		return nil, err
	}
	return mode, nil
}

// WithoutRules compiles a copy of the mode that lacks the configured rules for which exclude returns true. It returns
// m itself if there are none. A ticket must be prepared for the copy before it is used with the copy.
func (m *Mode) WithoutRules(exclude func(config.Rule) bool) (*Mode, error) {
	settings := *m.Mode
	settings.Rules = slices.DeleteFunc(slices.Clone(m.Rules), exclude)
	if len(settings.Rules) == len(m.Rules) {
		return m, nil
	}
	return compileMode(m.CompiledConfig, &settings)
}

// PlayerCount returns the number of seats in a full match.
func (m *Mode) PlayerCount() int {
	return m.Teams.PlayerCount()
}

// HasOnlyBuiltinRules reports whether every match has full teams of equal size, and is constrained only by skill_band,
// max_ping, the build and max_team_gap.
func (m *Mode) HasOnlyBuiltinRules() bool {
	hasUnequalTeams := slices.ContainsFunc(m.Shape, func(team model.Team) bool { return team.Size != m.MaxTeamSize })
	return !hasUnequalTeams && !m.AllowsPartialMatch() && m.Roles == nil && len(m.Rules) == 0 && m.DeviationWeight == 0
}

// IsEquivalent reports whether two versions of a mode have the same settings, regions and fleet.
func (m *Mode) IsEquivalent(other *Mode) bool {
	if m == other {
		return true
	}
	return reflect.DeepEqual(m.Mode, other.Mode) &&
		reflect.DeepEqual(m.CompiledConfig.Regions, other.CompiledConfig.Regions) &&
		reflect.DeepEqual(m.CompiledConfig.Fleets[m.Fleet], other.CompiledConfig.Fleets[other.Fleet])
}

// getMaxWait returns the longest wait at which a ticket can still be matched.
func (m *Mode) getMaxWait() time.Duration {
	return min(time.Duration(m.TicketTimeout)-1, maxFiniteWait)
}
