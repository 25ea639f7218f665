package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// MaxRules is the maximum number of rules in a mode.
	MaxRules = 32
	// MaxAvoidRecent is the maximum of Rule.AvoidRecent.
	MaxAvoidRecent = 24 * time.Hour
)

// Rule is one entry of a mode's rules. Exactly one of the keys from Same to Expr is set; most name an attribute.
type Rule struct {
	// Name identifies the rule in explanations and errors. It defaults to the kind and the attribute, as in same_map.
	Name string `yaml:"name"`

	Same        string        `yaml:"same"`
	Overlap     string        `yaml:"overlap"`
	Distance    string        `yaml:"distance"`
	Limit       string        `yaml:"limit"`
	Block       string        `yaml:"block"`
	Crossplay   string        `yaml:"crossplay"`
	AvoidRecent time.Duration `yaml:"avoid_recent"`
	Expr        string        `yaml:"expr"`

	AtLeast int      `yaml:"at_least"`
	Max     Schedule `yaml:"max"`
	Value   string   `yaml:"value"`
	Consent string   `yaml:"consent"`
	// Until is the wait after which the rule no longer applies to a ticket.
	Until Wait `yaml:"until"`
}

// UnmarshalYAML applies the defaults before it decodes.
func (r *Rule) UnmarshalYAML(unmarshal func(any) error) error {
	type ruleFields Rule // has no UnmarshalYAML method
	*r = Rule{Until: Wait(Never)}
	return unmarshal((*ruleFields)(r))
}

// builtInRuleNames are the names under which a mode's other constraints are reported. No rule may have one.
var builtInRuleNames = []string{"teams", "roles", "build", "skill_band", "max_ping", "max_team_gap"}

// ruleKind describes one of the keys from Rule.Same to Rule.Expr, as a particular rule uses it.
type ruleKind struct {
	key string
	// attribute is the value of key, for the kinds that name an attribute, which must have one of attributeTypes.
	attribute      string
	attributeTypes []Type
	// isSet reports whether the rule has key, for the kinds that name no attribute.
	isSet bool
	// requiredOption and allowedOption are the other keys that this kind accepts, in addition to name and until.
	requiredOption string
	allowedOption  string
}

// listKinds returns the kinds whose key the rule sets. A valid rule has exactly one.
func (r *Rule) listKinds() []ruleKind {
	kinds := []ruleKind{
		{key: "same", attribute: r.Same, attributeTypes: []Type{Text, Number, Bool}},
		{key: "overlap", attribute: r.Overlap, attributeTypes: []Type{List}, allowedOption: "at_least"},
		{key: "distance", attribute: r.Distance, attributeTypes: []Type{Number}, requiredOption: "max"},
		{
			key:            "limit",
			attribute:      r.Limit,
			attributeTypes: []Type{Text, Number, Bool, List},
			requiredOption: "max",
			allowedOption:  "value",
		},
		{key: "block", attribute: r.Block, attributeTypes: []Type{List}},
		{key: "crossplay", attribute: r.Crossplay, attributeTypes: []Type{Text}, requiredOption: "consent"},
		{key: "avoid_recent", isSet: r.AvoidRecent != 0, requiredOption: "until"},
		{key: "expr", isSet: r.Expr != ""},
	}
	return slices.DeleteFunc(kinds, func(kind ruleKind) bool { return !kind.isSet && kind.attribute == "" })
}

func (m *Mode) validateRules(pos position, playerCount int) {
	if len(m.Rules) > MaxRules {
		pos.addError("there are %d rules, and the limit is %d", len(m.Rules), MaxRules)
		return
	}

	usedNames := slices.Clone(builtInRuleNames)
	for i := range m.Rules {
		rule := &m.Rules[i]
		rulePos := pos.atIndex(i)
		kinds := rule.listKinds()
		if len(kinds) != 1 {
			rulePos.addError(
				"set exactly one of same, overlap, distance, limit, block, crossplay, avoid_recent and expr",
			)
			continue
		}
		kind := kinds[0]

		if rule.Name == "" {
			rule.Name = generateRuleName(kind, i, usedNames)
		} else {
			rulePos.atKey("name").validateName(rule.Name)
		}
		if slices.Contains(usedNames, rule.Name) {
			rulePos.atKey("name").addError("another rule is named %s; rename one", rule.Name)
		}
		usedNames = append(usedNames, rule.Name)

		rule.validateOptionKeys(rulePos, kind)
		if kind.attribute != "" {
			isValid := m.validateAttributeReference(rulePos.atKey(kind.key), kind.attribute, kind.attributeTypes...)
			if !isValid {
				continue
			}
		}
		m.validateRuleValues(rulePos, rule, playerCount)
	}
}

// generateRuleName returns the default name of the rule at index. If that is in use, it appends the rule's number.
func generateRuleName(kind ruleKind, index int, usedNames []string) string {
	name := strings.TrimSuffix(kind.key+"_"+kind.attribute, "_")
	if slices.Contains(usedNames, name) {
		return fmt.Sprintf("%s_%d", name, index+1)
	}
	return name
}

// validateOptionKeys checks that the rule has the option that kind requires, and none that kind does not accept.
func (r *Rule) validateOptionKeys(pos position, kind ruleKind) {
	isSetByOption := map[string]bool{
		"at_least": r.AtLeast != 0,
		"max":      r.Max != nil,
		"value":    r.Value != "",
		"consent":  r.Consent != "",
		"until":    r.Until != Wait(Never),
	}
	for option, isSet := range isSetByOption {
		isRequired := option == kind.requiredOption
		isAccepted := isRequired || option == kind.allowedOption || option == "until"
		if isRequired && !isSet {
			pos.addError("%s needs %s", kind.key, option)
		}
		if isSet && !isAccepted {
			pos.atKey(option).addError("does not apply to %s; remove it", kind.key)
		}
	}
}

func (m *Mode) validateRuleValues(pos position, rule *Rule, playerCount int) {
	if rule.Until == 0 {
		pos.atKey("until").addError("must be above 0s, or the rule would never apply")
	}
	if rule.AtLeast < 0 || rule.AtLeast > MaxListLength {
		pos.atKey("at_least").addError("must be from 1 to %d", MaxListLength)
	}
	if rule.AvoidRecent < 0 || rule.AvoidRecent > MaxAvoidRecent {
		pos.atKey("avoid_recent").addError("must be from 1s to %v", MaxAvoidRecent)
	}
	if rule.Consent != "" {
		m.validateAttributeReference(pos.atKey("consent"), rule.Consent, Bool)
	}
	if rule.Limit != "" {
		m.validateLimitRule(pos, rule, playerCount)
	}
	if rule.Expr != "" {
		if _, err := m.CompileExpression(rule.Expr); err != nil {
			pos.atKey("expr").addError("%v", err)
		}
	}
}

// validateLimitRule rejects a limit that no match can satisfy.
func (m *Mode) validateLimitRule(pos position, rule *Rule, playerCount int) {
	attributeType := m.Attributes[rule.Limit].Type
	if attributeType == Bool && !slices.Contains([]string{"", "true", "false"}, rule.Value) {
		pos.atKey("value").addError("must be true or false, because %s is a bool", rule.Limit)
	}

	// A limit that applies to only one value, or only until some wait, can always be satisfied.
	if rule.Value != "" || rule.Until != Wait(Never) {
		return
	}

	maxPlayerCount := rule.Max.Cap()
	if maxPlayerCount < 1 {
		// A player whose list is empty counts toward no value.
		if attributeType != List {
			pos.atKey("max").addError("excludes every player; set it to at least 1, or set the value that it limits")
		}
		return
	}

	requiresSameValue := slices.ContainsFunc(m.Rules, func(other Rule) bool {
		return other.Same == rule.Limit && other.Until == Wait(Never)
	})
	if requiresSameValue && maxPlayerCount < float64(playerCount) && !m.AllowsPartialMatch() {
		pos.addError("contradicts the rule that all players have the same %s; remove one, or set its until", rule.Limit)
	}
}
