package admission

import (
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// convertAttributes returns the values that mode declares, converted to their declared types. It treats null as an
// omitted value, and also "" and [] for an attribute that has a default.
func convertAttributes(mode *rules.Mode, values model.Attributes) (model.Attributes, error) {
	var converted model.Attributes
	for name, value := range values {
		declaration, isDeclared := mode.Attributes[name]
		if !isDeclared && !isAttributeDeclared(mode.CompiledConfig, name) {
			return nil, newUnknownAttributeError(name)
		}
		isOmitted := value == nil || (isEmptyValue(value) && declaration.Default != nil)
		if !isDeclared || isOmitted {
			continue
		}

		typedValue, err := declaration.Type.Convert(value)
		if err != nil {
			return nil, newFieldError(model.CodeInvalidAttribute, "attributes."+name, "%v", err)
		}
		if converted == nil {
			converted = make(model.Attributes, len(values))
		}
		converted[name] = typedValue
	}
	return converted, nil
}

// moveTicketAttributes moves the ticket-scoped attributes of player to ticket. So any party member can set one, as long
// as no other member sets a different value.
func moveTicketAttributes(mode *rules.Mode, ticket *rules.Ticket, player *model.Player) error {
	for name, value := range player.Attributes {
		if !mode.Attributes[name].IsTicketScoped() {
			continue
		}
		if existing, ok := ticket.Attributes[name]; ok && !isEqualValue(existing, value) {
			const format = "a ticket has one value, and %q states another"
			return newFieldError(model.CodeInvalidAttribute, "attributes."+name, format, player.ID)
		}

		if ticket.Attributes == nil {
			ticket.Attributes = model.Attributes{}
		}
		ticket.Attributes[name] = value
		delete(player.Attributes, name)
	}
	return nil
}

// computeRuleValues sets each player's ResolvedAttributes and the ticket's precomputed rule values. It rejects a ticket
// that violates a rule on its own at every wait.
func computeRuleValues(mode *rules.Mode, ticket *rules.Ticket) error {
	if len(mode.AttributeNames) > 0 || len(mode.Rules) > 0 {
		for i := range ticket.Players {
			if err := setResolvedAttributes(mode, ticket, &ticket.Players[i]); err != nil {
				return err
			}
		}
	}
	mode.PrecomputeRuleValues(ticket)

	if violation := mode.FindUnsatisfiableRule(ticket); violation != nil {
		const format = "the ticket by itself breaks the rule %s: %s"
		return newSubjectError(model.CodeRuleNeverMet, violation.Rule, format, violation.Rule, violation.Detail)
	}
	return nil
}

// setResolvedAttributes stores the mode's attributes in player, with the built-in fields that expressions can read.
func setResolvedAttributes(mode *rules.Mode, ticket *rules.Ticket, player *model.Player) error {
	resolved := make(model.Attributes, len(mode.AttributeNames))
	for _, name := range mode.AttributeNames {
		value, err := mode.ResolveAttribute(name, &ticket.Details, player)
		if err != nil {
			return newSubjectError(model.CodeInvalidAttribute, name, "%v", err)
		}
		resolved[name] = value
	}

	resolved["id"] = player.ID
	resolved["skill"] = player.Skill
	resolved["role"] = ""
	resolved["party_size"] = len(ticket.Players)
	player.ResolvedAttributes = resolved
	return nil
}

// isAttributeDeclared reports whether any mode declares the attribute.
func isAttributeDeclared(compiledConfig *rules.CompiledConfig, name string) bool {
	for _, mode := range compiledConfig.Modes {
		if _, ok := mode.Attributes[name]; ok {
			return true
		}
	}
	return false
}

// isEmptyValue reports whether a value decoded from JSON is "" or [].
func isEmptyValue(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0
	}
	return value == ""
}

// isEqualValue compares two converted values of one attribute.
func isEqualValue(first, second any) bool {
	if firstList, ok := first.([]string); ok {
		secondList, _ := second.([]string)
		return slices.Equal(firstList, secondList)
	}
	return first == second
}

func newUnknownAttributeError(name string) error {
	return newFieldError(model.CodeInvalidAttribute, "attributes", "no mode declares an attribute %.64q", name)
}

// newSubjectError returns an error about the attribute or rule named subject. The API uses subject to decide whether a
// player may see the error.
func newSubjectError(code model.Code, subject, format string, args ...any) error {
	err := newFieldError(code, "attributes", format, args...)
	err.Subject = subject
	return err
}
