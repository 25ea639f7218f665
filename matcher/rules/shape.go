package rules

import (
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// Phase is the team sizes that a new match may have once its oldest ticket has waited for After.
type Phase struct {
	After time.Duration
	// TeamLimits is indexed like Mode.Shape.
	TeamLimits []TeamLimits
	// Bots is true if a bot takes every empty seat.
	Bots bool
	// MinPlayers is the minimum number of players in a new match.
	MinPlayers int
}

// TeamLimits is the size and role limits of one team.
type TeamLimits struct {
	model.Team
	// Kind is the index of the team's definition in config.Mode.Teams. Teams of one Kind are interchangeable.
	Kind    int
	MinSize int
	// Optional is true if a match may omit the team.
	Optional bool
	// Seats has the number of seats for each of Mode.Roles. In a mode without roles it has one element.
	Seats []int
}

// PhaseAt returns the phase of a proposal whose oldest ticket has waited for wait.
func (m *Mode) PhaseAt(wait time.Duration) *Phase {
	phase := m.phases[0]
	for _, later := range m.phases[1:] {
		if wait >= later.After {
			phase = later
		}
	}
	return phase
}

// FindTeamLimits returns the initial limits of the team with the given name. It returns nil for an unknown name, which
// a match from an older configuration version can have.
func (m *Mode) FindTeamLimits(name string) *TeamLimits {
	teamLimits := m.phases[0].TeamLimits
	for i := range teamLimits {
		if teamLimits[i].Name == name {
			return &teamLimits[i]
		}
	}
	return nil
}

// compileShape sets Shape, MaxTeamSize, Roles and phases. A phase starts at each wait at which a size limit changes.
func (m *Mode) compileShape() {
	phaseStarts := []time.Duration{0, time.Duration(m.BotsAfter)}
	for kind, team := range m.Teams {
		for _, name := range m.Teams.ListNames(kind) {
			m.Shape = append(m.Shape, model.Team{Name: name, Size: team.Size})
		}
		for _, step := range slices.Concat(team.MinSize, team.MinCount) {
			phaseStarts = append(phaseStarts, step.After)
		}
		m.Roles = slices.AppendSeq(m.Roles, maps.Keys(team.Roles))
		m.MaxTeamSize = max(m.MaxTeamSize, team.Size)
	}
	slices.Sort(m.Roles)
	m.Roles = slices.Compact(m.Roles)

	slices.Sort(phaseStarts)
	for _, wait := range slices.Compact(phaseStarts) {
		if wait != config.Never {
			m.phases = append(m.phases, m.newPhase(wait))
		}
	}
}

func (m *Mode) newPhase(wait time.Duration) *Phase {
	phase := &Phase{After: wait, Bots: wait >= time.Duration(m.BotsAfter)}
	for kind, team := range m.Teams {
		seatCounts := []int{team.Size}
		if m.Roles != nil {
			seatCounts = nil
			for _, role := range m.Roles {
				seatCounts = append(seatCounts, team.Roles[role])
			}
		}

		for i := range team.Count {
			limits := TeamLimits{Team: m.Shape[len(phase.TeamLimits)], Kind: kind, Seats: seatCounts}
			if !phase.Bots {
				limits.MinSize = team.MinSize.At(wait, team.Size)
				limits.Optional = i >= team.MinCount.At(wait, team.Count)
			}
			phase.TeamLimits = append(phase.TeamLimits, limits)
			if !limits.Optional {
				phase.MinPlayers += limits.MinSize
			}
		}
	}
	phase.MinPlayers = max(phase.MinPlayers, 1)
	return phase
}
