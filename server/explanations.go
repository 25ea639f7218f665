package server

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/visibility"
)

func (s *Server) explainTicket(ctx context.Context, call requestContext, input *idInput) (*api.Explanation, error) {
	ticketID, err := parseID("ticket", input.ID)
	if err != nil {
		return nil, err
	}
	ticket, err := s.getVisibleTicket(ctx, call, ticketID)
	if err != nil {
		return nil, err
	}

	completeMode := s.configs.Current().Modes[ticket.GameMode]
	mode, err := visibility.GetExplanationMode(call.Caller, completeMode)
	if err != nil {
		return nil, err
	}

	view := &api.Explanation{
		TicketID:    api.ID(ticketID),
		State:       ticket.State,
		WaitSeconds: roundToTenth(ticket.Waited.Seconds()),
	}
	if ticket.State != api.TicketQueued {
		view.Summary = summarizeDequeuedTicket(ticket)
		return view, nil
	}

	// PrepareStoredTicket modifies the players for one mode, and concurrent requests can share one ticket.
	admitted := rules.NewTicket(ticket)
	admitted.Players = slices.Clone(ticket.Players)
	isAdmitted := mode != nil && admission.PrepareStoredTicket(mode, admitted) == nil
	if !isAdmitted {
		view.Summary = "The mode has changed and no longer accepts this ticket, which is about to be cancelled."
		return view, nil
	}

	if err := s.addFeasibility(ctx, call.Caller, mode, ticket, admitted, view); err != nil {
		return nil, err
	}
	if mode != completeMode {
		view.Summary += visibility.HiddenRulesNotice
	}
	if _, isPaused := s.pauses.getPauseMessage(mode.Name); isPaused {
		view.Summary += " The mode is paused, so no new tickets will arrive."
	}
	return view, nil
}

// addFeasibility compares a queued ticket with its candidates, and sets the fields of view that describe the result.
func (s *Server) addFeasibility(
	ctx context.Context,
	caller auth.Caller,
	mode *rules.Mode,
	ticket *model.Ticket,
	admitted *rules.Ticket,
	view *api.Explanation,
) error {
	explanation, isSampled, err := s.explainer.computeExplanation(ctx, caller, mode, admitted, ticket.ReadAt)
	if err != nil {
		return err
	}
	explanation.LegalIn = visibility.FilterLegalIn(caller, mode, ticket.Waited, explanation.LegalIn)
	visibleTicket := visibility.FilterAdmittedTicket(caller, mode, admitted)

	view.Outlook = string(explanation.Outlook)
	view.Summary = summarizeExplanation(explanation)
	view.LegalInSeconds = roundToTenth(explanation.LegalIn.Seconds())
	view.SearchBand = roundToTenth(mode.Band(&visibleTicket, ticket.Waited))
	view.Sampled = isSampled
	view.PlayersNeeded = explanation.PlayersNeeded
	view.PlayersNeededAtCaps = explanation.PlayersNeededAtCaps
	view.Candidates = explanation.Candidates
	view.Suitable = explanation.Suitable
	for _, ruledOut := range explanation.RuledOut {
		view.RuledOut = append(view.RuledOut, api.RuledOut(ruledOut))
	}
	return nil
}

func summarizeDequeuedTicket(ticket *model.Ticket) string {
	switch {
	case ticket.State != api.TicketMatched:
		state := strings.ToLower(string(ticket.State))
		return fmt.Sprintf("The ticket no longer waits: it is %s (%s).", state, ticket.Reason)
	case ticket.Match != nil && ticket.Match.State == api.MatchForming:
		return "The ticket is matched, and waits for the other players to accept."
	case ticket.Match != nil && ticket.Match.State == api.MatchAllocating:
		return "The ticket is matched, and waits for a game server."
	default:
		return "The ticket no longer waits: it is matched."
	}
}

func summarizeExplanation(explanation plan.Explanation) string {
	switch explanation.Outlook {
	case plan.MatchNow:
		return "A match is possible now. It is about to form, or a fairer one is expected in a moment."
	case plan.MatchLater:
		delay := max(time.Second, explanation.LegalIn.Round(time.Second))
		return fmt.Sprintf("Enough players are waiting. Their limits will be wide enough for a match in %s.", delay)
	case plan.NoFit:
		return "Enough players suit this ticket, but no match of them was found within the caps: " +
			"they do not suit each other, or their parties do not make fair teams."
	default:
		players := fmt.Sprintf("%d more players", explanation.PlayersNeededAtCaps)
		if explanation.PlayersNeededAtCaps == 1 {
			players = "1 more player"
		}
		return fmt.Sprintf("No match is possible within the caps with those who wait now: it needs %s.", players)
	}
}
