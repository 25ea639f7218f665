package rules

import (
	"fmt"
	"maps"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

// expressionRule is an expr rule on each player, or on each pair of players from different tickets.
type expressionRule struct {
	baseRule
	*config.Expression
}

func (expressionRule) precomputeValues(*Ticket) ruleValues {
	return ruleValues{}
}

func (r expressionRule) canAdd(_ *MatchProposal, others []Entry, entry Entry, now time.Time) bool {
	if r.isExpired(entry, now) {
		return true
	}

	for i := range entry.Ticket.Players {
		player := &entry.Ticket.Players[i]
		if r.Scope == config.EachPlayer && !r.isTrueFor(player, player, entry.Wait(now)) {
			return false
		}
		if r.Scope != config.EachPair {
			continue
		}

		for _, other := range others {
			if r.isExpired(other, now) {
				continue
			}
			longerWait := max(entry.Wait(now), other.Wait(now))
			if !r.isTrueForTicket(player, other.Ticket, longerWait) {
				return false
			}
		}
	}
	return true
}

// isTrueForTicket evaluates the expression for player and each player of ticket, in both directions.
func (r expressionRule) isTrueForTicket(player *model.Player, ticket *Ticket, wait time.Duration) bool {
	for i := range ticket.Players {
		other := &ticket.Players[i]
		if !r.isTrueFor(player, other, wait) || !r.isTrueFor(other, player, wait) {
			return false
		}
	}
	return true
}

// isTrueFor evaluates the expression for one ordered pair. An evaluation that fails counts as false.
func (r expressionRule) isTrueFor(player, other *model.Player, wait time.Duration) bool {
	const playerCount = 2
	isTrue, _ := evaluateExpression(r.Expression, playerCount, wait, func(variables map[string]any) {
		variables["player"] = map[string]any(player.ResolvedAttributes)
		variables["other"] = map[string]any(other.ResolvedAttributes)
	})
	return isTrue
}

// matchExpressionRule is an expr rule on all players or teams of a match. It uses the wait of the oldest entry. It is
// not a condition, because adding a ticket can make a false expression true.
type matchExpressionRule struct {
	expressionRule
	mode *Mode
}

func (r matchExpressionRule) Name() string {
	return r.Rule.Name
}

func (r matchExpressionRule) Check(proposal *MatchProposal, now time.Time) string {
	oldest := proposal.OldestEntry()
	if r.isExpired(oldest, now) {
		return ""
	}

	bindVariables := func(variables map[string]any) { r.bindVariables(proposal, variables) }
	isTrue, err := evaluateExpression(r.Expression, proposal.PlayerCount(), oldest.Wait(now), bindVariables)
	if err != nil {
		return fmt.Sprintf("the expression failed: %v", err)
	}
	if !isTrue {
		return "the expression is false: " + r.Expr
	}
	return ""
}

// bindVariables sets `players`, and for an expression on teams also `teams` and `team`.
func (r matchExpressionRule) bindVariables(proposal *MatchProposal, variables map[string]any) {
	players := make([]any, 0, proposal.PlayerCount())
	playersByTeam := make([][]any, len(proposal.Teams))
	for _, entry := range proposal.Entries {
		for i := range entry.Ticket.Players {
			player := map[string]any(entry.Ticket.Players[i].ResolvedAttributes)
			if entry.Roles != nil {
				player = maps.Clone(player)
				player["role"] = entry.Roles[i]
				player["skill"] = entry.Skill(i)
			}
			players = append(players, player)
			playersByTeam[entry.Team] = append(playersByTeam[entry.Team], player)
		}
	}
	variables["players"] = players
	if r.Scope != config.AllTeams {
		return
	}

	teams := make([]any, len(playersByTeam))
	playersByKind := make([][]any, len(r.mode.Teams))
	for i, teamPlayers := range playersByTeam {
		teams[i] = teamPlayers
		if limits := r.mode.FindTeamLimits(proposal.Teams[i].Name); limits != nil {
			playersByKind[limits.Kind] = append(playersByKind[limits.Kind], teamPlayers...)
		}
	}
	variables["teams"] = teams

	playersByTeamName := map[string]any{}
	for kind, team := range r.mode.Teams {
		playersByTeamName[team.Name] = playersByKind[kind]
	}
	variables["team"] = playersByTeamName
}
