package apiview

import (
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

// SeatFilter is called for each seat of a roster. It may add to view, and returns false to omit the seat.
type SeatFilter func(seat *model.Seat, view *api.Seat) bool

// NewMatch converts a match with its roster. A nil filter includes every seat.
func NewMatch(match *model.Match, filter SeatFilter) *api.Match {
	view := &api.Match{
		MatchID:       api.ID(match.ID),
		State:         match.State,
		Reason:        match.Reason,
		Revision:      match.Revision,
		GameMode:      match.GameMode,
		ConfigVersion: match.ConfigVersion,
		Private:       match.Private,
		Datacenter:    match.Datacenter,
		Host:          match.HostPlayerID(),
		Teams:         make([]api.Team, len(match.Setup.Teams)),
		Chosen:        match.Setup.Chosen,
	}
	if match.ServerAddress != "" {
		view.Server = &api.MatchServer{Address: match.ServerAddress}
	}

	for i, team := range match.Setup.Teams {
		view.Teams[i] = api.Team{Name: team.Name, Bots: team.Bots, Players: make([]api.Seat, 0, team.Size)}
		if match.Placings != nil {
			view.Teams[i].Placing = int(match.Placings[i])
		}
	}

	for _, seat := range match.Roster() {
		seatView := api.Seat{
			PlayerID: seat.PlayerID,
			TicketID: api.ID(seat.TicketID),
			Skill:    seat.Skill,
			Role:     seat.Role,
			State:    seat.State,
		}
		if filter == nil || filter(seat, &seatView) {
			team := &view.Teams[seat.Team]
			team.Players = append(team.Players, seatView)
		}
	}
	return view
}
