package rules

import (
	"cmp"
	"fmt"

	"github.com/muster/muster/db/config"
)

// compileConfiguredRules appends the entries of the mode's `rules` list to m.rules, and the monotonic ones also to
// m.conditions.
func (m *Mode) compileConfiguredRules() error {
	// Expressions on a whole match are checked last, because they are the most expensive.
	var matchRules []Rule

	for i := range m.Rules {
		base := baseRule{Rule: &m.Rules[i], conditionIndex: len(m.conditions)}
		m.RecentOpponentWindow = max(m.RecentOpponentWindow, base.AvoidRecent)

		if evaluator, description := m.newEvaluator(base); evaluator != nil {
			m.addCondition(condition{name: base.Name, description: description, evaluator: evaluator})
			continue
		}

		compiled, err := m.CompileExpression(base.Expr)
		if err != nil {
			return err
		}
		expression := expressionRule{baseRule: base, Expression: compiled}
		if expression.Scope < config.AllPlayers {
			m.addCondition(condition{name: base.Name, description: base.Expr, evaluator: expression})
			continue
		}

		matchRules = append(matchRules, matchExpressionRule{expressionRule: expression, mode: m})
		if expression.Scope == config.AllTeams {
			m.HasTeamExpression = true
		}
	}

	m.rules = append(m.rules, matchRules...)
	return nil
}

func (m *Mode) addCondition(added condition) {
	m.conditions = append(m.conditions, added)
	m.rules = append(m.rules, added)
}

// newEvaluator returns the evaluator of rule and the description of its requirement. It returns nil for an expr rule.
func (m *Mode) newEvaluator(rule baseRule) (evaluator, string) {
	switch {
	case rule.Same != "":
		description := fmt.Sprintf("all must have the same %s", rule.Same)
		return overlapRule{baseRule: rule, attribute: rule.Same, minCommonCount: 1}, description
	case rule.Overlap != "":
		minCommonCount := max(1, rule.AtLeast)
		description := fmt.Sprintf("all must have %d of their %s in common", minCommonCount, rule.Overlap)
		return overlapRule{baseRule: rule, attribute: rule.Overlap, minCommonCount: minCommonCount}, description
	case rule.Distance != "":
		return distanceRule{rule}, fmt.Sprintf("all must be near in %s", rule.Distance)
	case rule.Limit != "":
		description := fmt.Sprintf("only so many may have %s as their %s", cmp.Or(rule.Value, "one value"), rule.Limit)
		return newLimitRule(rule, m.Attributes[rule.Limit].Type), description
	case rule.Block != "":
		return blockRule{rule}, fmt.Sprintf("nobody may be in another's %s", rule.Block)
	case rule.Crossplay != "":
		description := fmt.Sprintf("a player without %s meets only their own %s", rule.Consent, rule.Crossplay)
		return crossplayRule{rule}, description
	case rule.AvoidRecent != 0:
		return avoidRecentRule{rule}, "recent opponents wait before they meet again"
	}
	return nil, ""
}
