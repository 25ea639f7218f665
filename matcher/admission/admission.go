// Package admission turns a ticket request into a ticket that the matcher can use. The API, private matches and the
// simulator all use it, and the matcher uses it to derive the fields of a stored ticket again.
//
// The package is pure, so a request passes through three steps:
//
//  1. NewDraft checks the caller's permissions, expands a party, and builds the ticket. The Draft names the stored
//     data that the ticket needs.
//  2. The caller loads that data, for many drafts at once.
//  3. Draft.Complete validates the ticket against its mode, and computes its derived fields.
//
// Every error that the package returns is a *model.Error.
package admission

import (
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// Request is a ticket request with the context in which it was made.
type Request struct {
	// Ticket is the request as it was sent. NewDraft modifies it.
	Ticket *model.TicketRequest
	// CallerPlayerID is the player whose game client sent the request. It is empty for a backend, which is trusted.
	CallerPlayerID string
	// Party is the stored party that Ticket.PartyID names. It is nil if there is no such party.
	Party *model.Party
}

// Draft is a ticket that lacks its stored data, and that has not been validated against its mode.
//
// Before it calls Complete, the caller must set the Skill and Deviation of UnratedPlayers, each player's Recent if the
// mode has a RecentOpponentWindow, and IsMultiDatacenterFleet if NeedsFleetLocations returns true.
type Draft struct {
	Mode   *rules.Mode
	Ticket *rules.Ticket
	// UnratedPlayers point to the elements of Ticket.Players for which the request has no skill.
	UnratedPlayers []*model.Player
	// IsMultiDatacenterFleet is true if the mode's fleet has hosts in more than one datacenter.
	IsMultiDatacenterFleet bool

	// unmeasuredPlayerID is the first player without latency readings in a game client's request, or "".
	unmeasuredPlayerID string
}

// NewDraft builds the ticket of a request. With an error, the Draft has only Mode, and only if the mode was found.
func NewDraft(compiledConfig *rules.CompiledConfig, request Request) (Draft, error) {
	isFromPlayer := request.CallerPlayerID != ""
	if isFromPlayer {
		if err := restrictTicketRequest(compiledConfig, request.Ticket, request.CallerPlayerID); err != nil {
			return Draft{}, err
		}
	}

	if request.Ticket.PartyID != 0 {
		if err := expandParty(compiledConfig, request); err != nil {
			return Draft{}, err
		}
	}

	mode, err := compiledConfig.FindMode(request.Ticket.GameMode)
	if err != nil {
		return Draft{}, err
	}

	ticket, unratedPlayers, err := buildTicket(mode, request.Ticket)
	if err != nil {
		return Draft{Mode: mode}, err
	}

	draft := Draft{Mode: mode, Ticket: ticket, UnratedPlayers: unratedPlayers}
	if isFromPlayer {
		draft.unmeasuredPlayerID = findUnmeasuredPlayerID(ticket.Players)
	}
	return draft, nil
}

// NeedsFleetLocations reports whether the result of Complete depends on IsMultiDatacenterFleet.
func (d *Draft) NeedsFleetLocations() bool {
	return d.unmeasuredPlayerID != "" && d.Mode.Fleet != ""
}

// Complete validates d.Ticket and computes its derived fields.
func (d *Draft) Complete() error {
	// A player without readings is accepted in every datacenter. A game client must not gain that by omitting them.
	if d.NeedsFleetLocations() && d.IsMultiDatacenterFleet {
		const format = "%q must give readings, since the mode's servers run in several datacenters"
		err := newFieldError(model.CodeInvalid, "latency", format, d.unmeasuredPlayerID)
		err.PlayerID = d.unmeasuredPlayerID
		return err
	}
	return PrepareTicket(d.Mode, d.Ticket)
}

// PrepareTicket rejects a ticket that mode could never match, and computes the ticket's derived fields. It also selects
// the ticket's region if Region is empty.
func PrepareTicket(mode *rules.Mode, ticket *rules.Ticket) error {
	if err := validatePlayers(mode, ticket.Players); err != nil {
		return err
	}
	if err := validateRoles(mode, ticket.Players); err != nil {
		return err
	}
	if err := computeRating(mode, ticket); err != nil {
		return err
	}
	if err := computeRuleValues(mode, ticket); err != nil {
		return err
	}
	if err := resolveServerBuild(mode, ticket); err != nil {
		return err
	}
	return resolveDatacenters(mode, ticket)
}

// findUnmeasuredPlayerID returns the ID of the first player without latency readings, or "".
func findUnmeasuredPlayerID(players []model.Player) string {
	index := slices.IndexFunc(players, func(player model.Player) bool { return !hasReadings(player) })
	if index < 0 {
		return ""
	}
	return players[index].ID
}

// newFieldError returns an error about one field of the request.
func newFieldError(code model.Code, field, format string, args ...any) *model.Error {
	return model.NewError(code, format, args...).WithField(field)
}
