package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/matcher/fill"
	"github.com/muster/muster/matcher/rules"
)

// Feasibility is what would become of a ticket if nobody else came or went.
type Feasibility string

// The outlooks, from the best to the worst.
const (
	// MatchNow: a legal match exists. The planner is waiting a moment for a better one, or is about to take it.
	MatchNow Feasibility = "match_now"
	// MatchLater: a match becomes legal as limits widen.
	MatchLater Feasibility = "match_later"
	// NoFit: enough players suit the ticket within the caps, but no match of them was found. They do not suit each
	// other, or their parties do not make teams within the gap.
	NoFit Feasibility = "no_fit"
	// TooFew: too few players suit the ticket even with every limit at its cap.
	TooFew Feasibility = "too_few"
)

// Explanation says why a ticket is waiting.
type Explanation struct {
	Outlook Feasibility
	// Candidates is the number of other tickets that were looked at, and Suitable the number that no limit keeps
	// from this one now.
	Candidates, Suitable int
	// PlayersNeeded is how many more players a full match needs beyond the ticket's own and the suitable ones.
	// PlayersNeededAtCaps is the same once every limit is at its widest.
	PlayersNeeded, PlayersNeededAtCaps int
	// RuledOut counts each unsuitable candidate once. The rule that stops the most comes first.
	RuledOut []RuledOut
	// LegalIn is, for MatchLater, the time until the match that was found is legal.
	LegalIn time.Duration
}

// RuledOut is the candidates that one limit or rule keeps from a ticket.
type RuledOut struct {
	Rule    string // its key in the configuration
	Tickets int
	// ForGood is how many of those no wait would let in.
	ForGood int
}

// Explain says why a ticket is not matched with the others, which are admitted tickets of its mode and may include it.
func Explain(mode *rules.Mode, t *rules.Ticket, others []*rules.Ticket, now time.Time) Explanation {
	const atCaps = 365 * 24 * time.Hour
	vacant := mode.PlayerCount() - len(t.Players)
	e := Explanation{PlayersNeeded: vacant, PlayersNeededAtCaps: vacant}
	index := fill.NewIndex(mode)
	index.Add(t)
	for _, other := range others {
		if other.ID == t.ID {
			continue
		}
		e.Candidates++
		lasting := mode.FindPairViolation(t, other, now.Add(atCaps))
		if lasting == "" {
			index.Add(other)
			e.PlayersNeededAtCaps = max(0, e.PlayersNeededAtCaps-len(other.Players))
		}
		if present := mode.FindPairViolation(t, other, now); present != "" {
			e.ruleOut(cmp.Or(lasting, present), lasting != "")
		} else {
			e.Suitable++
			e.PlayersNeeded = max(0, e.PlayersNeeded-len(other.Players))
		}
	}
	slices.SortFunc(e.RuledOut, func(a, b RuledOut) int {
		return cmp.Or(b.Tickets-a.Tickets, cmp.Compare(a.Rule, b.Rule))
	})

	search := func(delay time.Duration) *rules.MatchProposal {
		return index.Begin(now.Add(delay)).SearchAround(t, nil)
	}
	switch proposal, delay := soonest(mode, now, atCaps, search); {
	case proposal != nil && delay == 0:
		e.Outlook = MatchNow
	case proposal != nil:
		e.Outlook = MatchLater
		e.LegalIn = delay
	case e.PlayersNeededAtCaps > 0:
		e.Outlook = TooFew
	default:
		e.Outlook = NoFit
	}
	return e
}

func (e *Explanation) ruleOut(rule string, forGood bool) {
	i := slices.IndexFunc(e.RuledOut, func(r RuledOut) bool { return r.Rule == rule })
	if i < 0 {
		i = len(e.RuledOut)
		e.RuledOut = append(e.RuledOut, RuledOut{Rule: rule})
	}
	e.RuledOut[i].Tickets++
	if forGood {
		e.RuledOut[i].ForGood++
	}
}

// soonest asks a search for a lobby that is legal now, or else as early as a few tries find, and says how soon.
func soonest(
	mode *rules.Mode,
	now time.Time,
	longest time.Duration,
	search func(delay time.Duration) *rules.MatchProposal,
) (*rules.MatchProposal, time.Duration) {
	if proposal := search(0); proposal != nil {
		return proposal, 0
	}
	proposal := search(longest)
	if proposal == nil {
		return nil, 0
	}
	delay := legalAfter(mode, proposal, now, longest)
	for range 2 {
		if delay < time.Second {
			break
		}
		sooner := search(delay / 2)
		if sooner == nil {
			break
		}
		proposal = sooner
		delay = legalAfter(mode, sooner, now, delay/2)
	}
	return proposal, delay
}
