package visibility

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

func isAttributeVisible(mode *rules.Mode, name string) bool {
	return mode.Attributes[name].IsPlayerSettable() || slices.Contains(mode.Reveal.Attributes, name)
}

// isRuleHidden also hides an expression on skill: with an attribute that the player states, its result would let the
// player bisect another player's rating.
func isRuleHidden(mode *rules.Mode, rule config.Rule) bool {
	for name := range mode.Attributes {
		if !isAttributeVisible(mode, name) && rule.ReadsField(name) {
			return true
		}
	}
	return !mode.Reveal.Ratings && rule.ReadsField("skill")
}

// FilterAdmissionError replaces an error that names a hidden attribute or rule, and keeps its code. It is for errors
// that follow the check of the player's own request, when the ticket includes what a backend stated for the party.
func FilterAdmissionError(caller auth.Caller, mode *rules.Mode, err error) error {
	if err == nil || mode == nil || caller.Role != auth.Player {
		return err
	}
	code, subject := getErrorSubject(err)
	if !isErrorSubjectHidden(mode, code, subject) {
		return err
	}
	const detail = "the ticket fails a check that mode %s does not reveal to players; " +
		"the same request with a backend key returns the cause"
	return api.Refuse(code, detail, mode.Name).About("attributes")
}

// isErrorSubjectHidden reports whether an error is about an attribute or a rule that players may not see.
func isErrorSubjectHidden(mode *rules.Mode, code api.Code, subject string) bool {
	switch code {
	case api.CodeInvalidAttribute:
		return !isAttributeVisible(mode, subject)
	case api.CodeRuleNeverMet:
		isVisibleSubject := func(rule config.Rule) bool { return rule.Name == subject && !isRuleHidden(mode, rule) }
		return !slices.ContainsFunc(mode.Rules, isVisibleSubject)
	default:
		return false
	}
}

// getErrorSubject returns an error's code, and the name of the attribute or rule that it is about.
func getErrorSubject(err error) (code api.Code, subject string) {
	if modelErr, ok := errors.AsType[*model.Error](err); ok {
		return modelErr.Code, cmp.Or(modelErr.Subject, strings.TrimPrefix(modelErr.Field, "attributes."))
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Code, strings.TrimPrefix(problem.Field, "attributes.")
	}
	return "", ""
}
