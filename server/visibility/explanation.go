package visibility

import (
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/auth"
)

const (
	playerModeCacheSize = 1024
	// legalWaitResolution is the resolution of the wait at which a player is told that a match becomes legal.
	legalWaitResolution = 5 * time.Second
	// HiddenRulesNotice ends the summary of an explanation that leaves out some of the mode's rules.
	HiddenRulesNotice = " The mode has further rules, which this explanation does not cover."
)

// playerModes caches the result of GetExplanationMode, since compiling expressions costs more than most explanations.
var playerModes, _ = lru.New[*rules.Mode, *rules.Mode](playerModeCacheSize) // fails only for a size below 1

// GetExplanationMode returns the mode under which the caller's explanation is computed. For a player it lacks the
// hidden rules, because removing only their names would leave their effect in every count and in the outlook.
func GetExplanationMode(caller auth.Caller, mode *rules.Mode) (*rules.Mode, error) {
	if caller.Role != auth.Player || mode == nil {
		return mode, nil
	}
	if cached, found := playerModes.Get(mode); found {
		return cached, nil
	}
	playerMode, err := mode.WithoutRules(func(rule config.Rule) bool { return isRuleHidden(mode, rule) })
	if err != nil {
		return nil, fmt.Errorf("remove the hidden rules of mode %s: %w", mode.Name, err)
	}
	playerModes.Add(mode, playerMode)
	return playerMode, nil
}

// FilterLegalIn rounds the time until a match is legal up for a player, since the skill band at the exact time is the
// distance to another player's rating. It rounds the ticket's total wait, so that polling adds no precision.
func FilterLegalIn(caller auth.Caller, mode *rules.Mode, waited, legalIn time.Duration) time.Duration {
	if caller.Role != auth.Player || mode.Reveal.Ratings || legalIn == 0 {
		return legalIn
	}
	legalWait := (waited + legalIn).Truncate(legalWaitResolution) + legalWaitResolution
	return legalWait - waited
}
