// Package visibility decides which data a caller may see, for every route and socket. It does no I/O.
//
// Unless the mode's reveal key says otherwise, a player sees no other player's rating, no roster beyond their party
// before everybody has accepted, and nothing that is derived from a backend-only attribute. Keys see all of these.
// fields_test.go has a decision for every field that a player can receive, and fails for a field without one.
package visibility

import (
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

// CanSeeTicket reports whether the ticket exists for the caller.
func CanSeeTicket(caller auth.Caller, ticket *model.Ticket) bool {
	return caller.Role != auth.Player || slices.Contains(ticket.PlayerIDs(), caller.PlayerID)
}

// CanSeeMatch reports whether the match exists for the caller. A player must hold or have held a seat in it.
func CanSeeMatch(caller auth.Caller, match *model.Match) bool {
	return caller.Role != auth.Player || findLatestSeat(match, caller.PlayerID) != nil
}

// CanSeeParty reports whether the party exists for the caller.
func CanSeeParty(caller auth.Caller, party *model.Party) bool {
	return caller.Role != auth.Player || party.HasMember(caller.PlayerID)
}

// FilterParty returns the caller's view of party. It has the join code only if the caller may invite others. A party
// without members has been disbanded, and has no leader, expiry or code.
func FilterParty(caller auth.Caller, party *model.Party) *api.Party {
	view := &api.Party{PartyID: api.ID(party.ID), PlayerIDs: party.PlayerIDs()}
	if len(party.Members) == 0 {
		return view
	}
	view.LeaderID = party.LeaderID
	view.ExpiresAt = party.ExpiresAt.UTC()
	if caller.Role != auth.Viewer && CanSeeParty(caller, party) {
		view.Code = party.Code
	}
	return view
}

// CanSeeSeatAttributes reports whether the caller gets each seat's attributes, which include block lists.
func CanSeeSeatAttributes(caller auth.Caller) bool {
	return caller.Role == auth.Backend || caller.Role == auth.Admin
}

// FilterBan removes the reason for a player. It does not modify ban, which concurrent requests may share.
func FilterBan(caller auth.Caller, ban *api.Ban) *api.Ban {
	if ban == nil || caller.Role != auth.Player {
		return ban
	}
	return &api.Ban{BannedAt: ban.BannedAt, EndsAt: ban.EndsAt}
}

// FilterAdmittedTicket returns the ticket from which the caller's search band is computed. Admission widens the band
// by the members' mean rating deviation, from which one member of a party could derive another's.
func FilterAdmittedTicket(caller auth.Caller, mode *rules.Mode, ticket *rules.Ticket) rules.Ticket {
	if caller.Role != auth.Player || mode.Reveal.Ratings || len(ticket.Players) == 1 {
		return *ticket
	}
	return rules.Ticket{
		ID:       ticket.ID,
		QueuedAt: ticket.QueuedAt,
		Region:   ticket.Region,
		Details:  ticket.Details,
		Rating:   ticket.Rating,
	}
}
