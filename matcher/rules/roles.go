package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// OpenRoles returns the roles that player accepts after wait, in order of preference.
func (m *Mode) OpenRoles(player *model.Player, wait time.Duration) []string {
	if len(player.Roles) == 0 {
		return m.Roles
	}

	fallbackInterval := time.Duration(m.RoleFallbackAfter)
	if fallbackInterval == 0 {
		return player.Roles
	}
	fallbackCount := int64(wait / fallbackInterval)
	if fallbackCount >= int64(len(player.Roles)) {
		return player.Roles
	}
	return player.Roles[:1+fallbackCount]
}

// RoleIndex returns the index in TeamLimits.Seats of the role of one of entry's players. It returns -1 for a seated
// player whose role the mode does not have.
func (m *Mode) RoleIndex(entry Entry, playerIndex int) int {
	switch {
	case m.Roles == nil:
		return 0
	case playerIndex >= len(entry.Roles):
		return -1
	}
	return slices.Index(m.Roles, entry.Roles[playerIndex])
}

// FreeSeats returns the number of unoccupied seats of a team for each role, indexed like TeamLimits.Seats. It returns
// nil if the mode has no team of that name.
func (m *Mode) FreeSeats(proposal *MatchProposal, teamIndex int) []int {
	limits := m.FindTeamLimits(proposal.Teams[teamIndex].Name)
	if limits == nil {
		return nil
	}

	freeSeats := slices.Clone(limits.Seats)
	for _, entry := range proposal.Entries {
		if entry.Team != teamIndex {
			continue
		}
		for i := range entry.Ticket.Players {
			if roleIndex := m.RoleIndex(entry, i); roleIndex >= 0 {
				freeSeats[roleIndex]--
			}
		}
	}
	return freeSeats
}

// CanSeatParty reports whether some team has a seat for each of players, in a role that the player accepts before the
// ticket expires. The mode must have every role that the players list.
func (m *Mode) CanSeatParty(players []model.Player) bool {
	return slices.ContainsFunc(m.phases[0].TeamLimits, func(limits TeamLimits) bool {
		return m.canAssignRoles(players, limits.Seats)
	})
}

// canAssignRoles solves the bipartite matching of players to seats by augmenting paths: a player whose roles are full
// displaces a player who can be assigned another role.
func (m *Mode) canAssignRoles(players []model.Player, seatCounts []int) bool {
	playersByRole := make([][]int, len(seatCounts))
	var isVisited [config.MaxRoles]bool

	var assignPlayer func(playerIndex int) bool
	assignPlayer = func(playerIndex int) bool {
		for _, role := range m.OpenRoles(&players[playerIndex], m.getMaxWait()) {
			roleIndex := slices.Index(m.Roles, role)
			if isVisited[roleIndex] {
				continue
			}
			isVisited[roleIndex] = true

			if len(playersByRole[roleIndex]) < seatCounts[roleIndex] {
				playersByRole[roleIndex] = append(playersByRole[roleIndex], playerIndex)
				return true
			}
			vacatedSeat := slices.IndexFunc(playersByRole[roleIndex], assignPlayer)
			if vacatedSeat >= 0 {
				playersByRole[roleIndex][vacatedSeat] = playerIndex
				return true
			}
		}
		return false
	}

	for playerIndex := range players {
		clear(isVisited[:])
		if !assignPlayer(playerIndex) {
			return false
		}
	}
	return true
}

// roleRule requires every new player to have a role that they accept, and for which their team has a seat.
type roleRule struct{ mode *Mode }

func (roleRule) Name() string {
	return roleRuleName
}

func (r roleRule) Check(proposal *MatchProposal, now time.Time) string {
	freeSeatsByTeam := make([][]int, len(proposal.Teams))
	for _, entry := range proposal.Entries {
		if entry.IsSeated() {
			continue
		}
		if len(entry.Roles) != len(entry.Ticket.Players) {
			return fmt.Sprintf("ticket %d needs a role for each player", entry.Ticket.ID)
		}

		if freeSeatsByTeam[entry.Team] == nil {
			freeSeatsByTeam[entry.Team] = r.mode.FreeSeats(proposal, entry.Team)
		}
		freeSeats := freeSeatsByTeam[entry.Team]

		for i, role := range entry.Roles {
			player := &entry.Ticket.Players[i]
			if !slices.Contains(r.mode.OpenRoles(player, entry.Wait(now)), role) {
				return fmt.Sprintf("player %q does not accept the role %s", player.ID, role)
			}
			if freeSeats == nil || freeSeats[r.mode.RoleIndex(entry, i)] < 0 {
				return fmt.Sprintf("team %s has too many players in the role %s", proposal.Teams[entry.Team].Name, role)
			}
		}
	}
	return ""
}
