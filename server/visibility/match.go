package visibility

import (
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

// Match encodes as an api.Match in which a hidden rating is absent, and so differs from a rating of 0.
type Match struct {
	api.Match
	Teams []Team `json:"teams"`
}

// Team encodes as an api.Team.
type Team struct {
	api.Team
	Players []Seat `json:"players"`
}

// Seat encodes as an api.Seat.
type Seat struct {
	api.Seat
	Skill *float64 `json:"skill,omitzero"`
}

// matchAccess is what one caller may see of one match.
type matchAccess struct {
	isPlayer       bool
	playerID       string // "" for data that all accepted players share
	ticketID       api.ID // identifies the player's party
	hasAccepted    bool   // the match's ready check succeeded, and the player's whole party accepted
	revealsRatings bool
	revealsRoster  bool
}

// FilterMatch returns the part of view that the caller may see. The view is the complete one of match, and mode is
// from the match's configuration version.
func FilterMatch(caller auth.Caller, mode *rules.Mode, match *model.Match, view *api.Match) *Match {
	if caller.Role != auth.Player {
		return &Match{Match: *view, Teams: matchAccess{}.filterTeams(view.Teams)}
	}
	access := newPlayerAccess(mode)
	access.playerID = caller.PlayerID
	seat := findLatestSeat(match, caller.PlayerID)
	if seat != nil {
		access.ticketID = api.ID(seat.TicketID)
		access.hasAccepted = hasPassedReadyCheck(match, seat)
	}
	filtered := &Match{Teams: access.filterTeams(view.Teams)}
	filtered.Match = api.Match{
		MatchID:       view.MatchID,
		State:         view.State,
		Reason:        view.Reason,
		Revision:      view.Revision,
		GameMode:      view.GameMode,
		ConfigVersion: view.ConfigVersion,
		Private:       view.Private,
		Datacenter:    view.Datacenter,
		Chosen:        filterChosen(mode, view.Chosen),
	}
	if access.canSeeRoster() {
		filtered.Host = view.Host
	}
	if access.hasAccepted {
		filtered.Server = view.Server // a game server's query protocol can list its players
	}
	return filtered
}

// FilterReadyTeams returns the teams of a ready message, which is sent only after everybody has accepted. All players
// of a match share one encoding of them, so a player's own rating is absent with the others.
func FilterReadyTeams(role auth.Role, mode *rules.Mode, teams []api.Team) []Team {
	if role != auth.Player {
		return matchAccess{}.filterTeams(teams)
	}
	access := newPlayerAccess(mode)
	access.hasAccepted = true
	return access.filterTeams(teams)
}

func newPlayerAccess(mode *rules.Mode) matchAccess {
	return matchAccess{isPlayer: true, revealsRatings: mode.Reveal.Ratings, revealsRoster: mode.Reveal.Roster}
}

func (a matchAccess) canSeeRoster() bool {
	return !a.isPlayer || a.revealsRoster || a.hasAccepted
}

func (a matchAccess) filterTeams(teams []api.Team) []Team {
	filtered := make([]Team, len(teams))
	for index := range teams {
		team := &teams[index]
		filtered[index].Team = api.Team{Name: team.Name, Placing: team.Placing}
		if a.canSeeRoster() {
			filtered[index].Bots = team.Bots
		}
		seats := make([]Seat, 0, len(team.Players))
		for seatIndex := range team.Players {
			seat := &team.Players[seatIndex]
			if a.canSeeSeat(team, seat) {
				seats = append(seats, a.filterSeat(seat))
			}
		}
		filtered[index].Players = seats
	}
	return filtered
}

// canSeeSeat hides a backfilled party from the other players until all its members have accepted.
func (a matchAccess) canSeeSeat(team *api.Team, seat *api.Seat) bool {
	if !a.isPlayer || a.revealsRoster || seat.TicketID == a.ticketID {
		return true
	}
	return a.hasAccepted && !slices.ContainsFunc(team.Players, func(member api.Seat) bool {
		return member.TicketID == seat.TicketID && member.State == api.SeatOffered
	})
}

func (a matchAccess) filterSeat(seat *api.Seat) Seat {
	if !a.isPlayer {
		return Seat{Seat: *seat, Skill: &seat.Skill}
	}
	filtered := Seat{
		Seat: api.Seat{PlayerID: seat.PlayerID, TicketID: seat.TicketID, Role: seat.Role, State: seat.State},
	}
	isOwnSeat := seat.PlayerID == a.playerID
	if isOwnSeat {
		filtered.Token = seat.Token
	}
	if isOwnSeat || a.revealsRatings {
		filtered.Skill = &seat.Skill
	}
	return filtered
}

func filterChosen(mode *rules.Mode, chosen map[string]string) map[string]string {
	filtered := map[string]string{}
	for name, value := range chosen {
		if isAttributeVisible(mode, name) {
			filtered[name] = value
		}
	}
	return filtered
}

// hasPassedReadyCheck is false in a dissolved match: its players are requeued, and could otherwise avoid each other.
func hasPassedReadyCheck(match *model.Match, seat *model.Seat) bool {
	if match.State == api.MatchForming || match.State == api.MatchDissolved {
		return false
	}
	switch seat.State {
	case api.SeatReserved, api.SeatConnected, api.SeatDisconnected, api.SeatPlayed, api.SeatLeft, api.SeatNoShow:
		return !slices.ContainsFunc(match.Seats, func(member *model.Seat) bool {
			return member.TicketID == seat.TicketID && member.State == api.SeatOffered
		})
	default:
		return false
	}
}

// findLatestSeat returns the seat that the player holds, else the one that they vacated last, else nil.
func findLatestSeat(match *model.Match, playerID string) *model.Seat {
	held := match.FindSeat(playerID)
	if held != nil {
		return held
	}
	var latest *model.Seat
	for _, seat := range match.Vacated {
		if seat.PlayerID == playerID && (latest == nil || seat.SeatedAt.After(latest.SeatedAt)) {
			latest = seat
		}
	}
	return latest
}
