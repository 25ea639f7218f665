package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/visibility"
)

const millisecondsPerSecond = float64(time.Second / time.Millisecond)

type createTicketInput struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"Makes the request safe to repeat, for a day."`
	Body           api.TicketRequest
}

func (s *Server) createTicket(ctx context.Context, call requestContext, input *createTicketInput) (*api.Ticket, error) {
	input.Body.IdempotencyKey = cmp.Or(input.IdempotencyKey, input.Body.IdempotencyKey)
	results, err := s.enqueueTickets(ctx, call, api.NewBatch(input.Body))
	if err != nil {
		return nil, err
	}
	if results[0].err != nil {
		return nil, results[0].err
	}
	return s.buildTicketView(call, results[0].ticket, results[0].admitted), nil
}

func (s *Server) createTickets(
	ctx context.Context,
	call requestContext,
	input *bodyInput[api.TicketBatch],
) (*api.TicketResults, error) {
	results, err := s.enqueueTickets(ctx, call, input.Body.Tickets)
	if err != nil {
		return nil, err
	}

	views := make([]api.TicketResult, len(results))
	for i, result := range results {
		views[i].Status, views[i].Error = s.getItemStatus(ctx, result.err, http.StatusCreated)
		if result.err == nil {
			views[i].Ticket = s.buildTicketView(call, result.ticket, result.admitted)
		}
	}
	return &api.TicketResults{Results: views}, nil
}

func (s *Server) getTicket(ctx context.Context, call requestContext, input *idInput) (*api.Ticket, error) {
	ticketID, err := parseID("ticket", input.ID)
	if err != nil {
		return nil, err
	}
	return s.pollTicket(ctx, call, ticketID)
}

func (s *Server) getPlayerTicket(ctx context.Context, call requestContext, input *idInput) (*api.Ticket, error) {
	if err := call.checkPlayerID("id", input.ID); err != nil {
		return nil, err
	}
	ticketIDs, err := s.store.GetLiveTicketIDs(ctx, []string{input.ID})
	if err != nil {
		return nil, err
	}
	if ticketIDs[0] == 0 {
		return nil, api.Refuse(api.CodeNotFound, "the player has no live ticket")
	}
	return s.pollTicket(ctx, call, ticketIDs[0])
}

// pollTicket returns the view of a ticket. A read by a player or a backend also renews the ticket's presence, so that
// a client may poll instead of opening a socket.
func (s *Server) pollTicket(ctx context.Context, call requestContext, ticketID int64) (*api.Ticket, error) {
	ticket, err := s.getVisibleTicket(ctx, call, ticketID)
	if err != nil {
		return nil, err
	}

	mode := s.configs.Current().Modes[ticket.GameMode]
	isOperator := call.Role == auth.Viewer || call.Role == auth.Admin
	if mode != nil && mode.DisconnectGrace > 0 && !isOperator {
		s.hub.RecordPresence(ticketID, mode.DisconnectGrace)
	}
	return s.buildTicketView(call, ticket, rules.NewTicket(ticket)), nil
}

func (s *Server) getVisibleTicket(ctx context.Context, call requestContext, ticketID int64) (*model.Ticket, error) {
	tickets, errs, err := s.getVisibleTickets(ctx, call, []int64{ticketID})
	if err != nil {
		return nil, err
	}
	return tickets[0], errs[0]
}

// getVisibleTickets returns a ticket and an error for each of ticketIDs. A ticket that the caller may not see is
// reported as not found.
func (s *Server) getVisibleTickets(
	ctx context.Context,
	call requestContext,
	ticketIDs []int64,
) ([]*model.Ticket, []error, error) {
	tickets, err := s.store.GetTickets(ctx, ticketIDs)
	if err != nil {
		return nil, nil, err
	}

	errs := make([]error, len(tickets))
	for i, ticket := range tickets {
		if ticket == nil || !visibility.CanSeeTicket(call.Caller, ticket) {
			errs[i] = newNotFoundError("ticket")
		}
	}
	return tickets, errs, nil
}

func (s *Server) cancelTicket(ctx context.Context, call requestContext, input *idInput) (*api.Cancellation, error) {
	ticketID, err := parseID("ticket", input.ID)
	if err != nil {
		return nil, err
	}
	states, errs, err := s.cancelTickets(ctx, call, []int64{ticketID})
	if err != nil {
		return nil, err
	}
	if errs[0] != nil {
		return nil, errs[0]
	}
	return &api.Cancellation{TicketID: api.ID(ticketID), State: states[0]}, nil
}

// cancelTickets cancels tickets, for both HTTP and sockets. It returns the resulting state and an error for each of
// ticketIDs. A ticket that has already expired or been cancelled keeps its state, which is not an error.
func (s *Server) cancelTickets(
	ctx context.Context,
	call requestContext,
	ticketIDs []int64,
) ([]api.TicketState, []error, error) {
	errs := make([]error, len(ticketIDs))
	if call.Role == auth.Player {
		_, visibilityErrs, err := s.getVisibleTickets(ctx, call, ticketIDs)
		if err != nil {
			return nil, nil, err
		}
		errs = visibilityErrs
	}

	getTicketID := func(i int) int64 { return ticketIDs[i] }
	states, err := applyToValidItems(ctx, errs, getTicketID, s.cancelAuthorizedTickets)
	if err != nil {
		return nil, nil, err
	}
	return states, errs, nil
}

func (s *Server) cancelAuthorizedTickets(
	ctx context.Context,
	ticketIDs []int64,
) ([]store.Result[api.TicketState], error) {
	states, err := s.store.CancelTickets(ctx, ticketIDs, api.ReasonCancelled)
	if err != nil {
		return nil, err
	}

	results := make([]store.Result[api.TicketState], len(states))
	for i, state := range states {
		switch state {
		case "":
			results[i].Err = newNotFoundError("ticket")
		case api.TicketMatched:
			const detail = "ticket %d is matched; decline its match instead"
			results[i].Err = api.Refuse(api.CodeAlreadyMatched, detail, ticketIDs[i])
		default:
			results[i].Value = state
		}
	}
	return results, nil
}

// buildTicketView returns the API form of ticket, with a ws URL for each player for whom the caller may act. The
// search band is computed from admitted, which is the same ticket as the rules see it.
func (s *Server) buildTicketView(call requestContext, ticket *model.Ticket, admitted *rules.Ticket) *api.Ticket {
	band, estimatedWait := s.pools.estimateBandAndWait(ticket.GameMode, admitted, ticket.Waited)
	view := &api.Ticket{
		TicketID:             api.ID(ticket.ID),
		State:                ticket.State,
		Reason:               ticket.Reason,
		GameMode:             ticket.GameMode,
		Region:               ticket.Region,
		PlayerIDs:            ticket.PlayerIDs(),
		WaitSeconds:          float64(ticket.Waited.Milliseconds()) / millisecondsPerSecond,
		SearchBand:           band,
		EstimatedWaitSeconds: estimatedWait,
	}
	if ticket.Match != nil {
		view.MatchID = api.ID(ticket.Match.ID)
	}

	if len(ticket.Players) > 1 && call.Role != auth.Player {
		view.PlayerWS = map[string]string{}
	}
	for memberIndex, playerID := range view.PlayerIDs {
		if !call.CanActFor(playerID) {
			continue
		}
		socketURL := s.buildSocketURL(call, ticket.ID, memberIndex)
		view.WS = cmp.Or(view.WS, socketURL)
		if view.PlayerWS != nil {
			view.PlayerWS[playerID] = socketURL
		}
	}
	return view
}
