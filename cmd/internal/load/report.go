package load

import (
	"slices"
)

// Keys of Report.Unmatched for tickets that had not completed when the run ended.
const (
	OutcomeWaiting  = "still queued at the end"
	OutcomeUnplaced = "matched, but with nowhere to go by the end"
)

// Report is the result of Run.
type Report struct {
	Seconds float64 `json:"seconds"` // the duration of sending
	Tickets int     `json:"tickets"`
	Players int     `json:"players"`

	// A ticket counts as matched once its players have received a server or ready message.
	MatchedTickets int `json:"matched_tickets"`
	MatchedPlayers int `json:"matched_players"`
	// The matching rates are measured over the second half of Seconds.
	TicketsPerSecond float64 `json:"tickets_per_second"`
	PlayersPerSecond float64 `json:"players_per_second"`
	// Unmatched counts the other tickets by outcome.
	Unmatched map[string]int `json:"unmatched"`

	Matches   int `json:"matches"`
	Dissolved int `json:"dissolved"`
	Backfills int `json:"backfilled_players"`
	// Unchecked counts the matches whose roster was not fully observed, or whose ratings are unknown.
	Unchecked int `json:"unchecked_matches"`

	// Results counts the results of simulated servers that Muster acknowledged.
	Results int `json:"results"`
	// RealGamesCompleted counts the players who stayed on a real server until its game ended.
	RealGamesCompleted int `json:"real_games_completed"`
	// RealGamesFailed counts the players whom a real server rejected or disconnected.
	RealGamesFailed int `json:"real_games_failed"`
	// UndeservedStrikes counts the players who got a strike without misbehaving. Each is also a violation.
	UndeservedStrikes int `json:"undeserved_strikes"`
	// MisbehavingPlayers lists the decliners, no-shows and leavers. Only they may have strikes.
	MisbehavingPlayers []string `json:"misbehaving_players"`

	EnqueueMs   Distribution `json:"enqueue_ms"`
	WaitSeconds Distribution `json:"wait_seconds"`
	SkillSpread Distribution `json:"skill_spread"`
	TeamGap     Distribution `json:"team_gap"`

	// Violations describes each observation that contradicts a guarantee or a configured limit.
	Violations []string `json:"violations"`
}

// buildReport checks every match and summarizes the run. It must be called only once.
func (l *eventLog) buildReport() *Report {
	l.mu.Lock()
	defer l.mu.Unlock()

	report := &Report{
		Tickets:            len(l.tickets),
		Unmatched:          map[string]int{},
		Results:            l.resultCount,
		RealGamesCompleted: l.realGamesCompleted,
		RealGamesFailed:    l.realGamesFailed,
		UndeservedStrikes:  len(l.undeservedStrikes),
	}
	l.summarizeTicketsLocked(report)
	l.summarizeMatchesLocked(report)
	report.Violations = slices.Clone(l.violations)
	return report
}

func (l *eventLog) summarizeTicketsLocked(report *Report) {
	sendingDuration := l.sendingEndedAt.Sub(l.sendingStartedAt)
	report.Seconds = sendingDuration.Seconds()
	rateWindowSeconds := report.Seconds / 2

	var enqueueLatenciesMs, waitsSeconds []float64
	for _, ticket := range l.tickets {
		playerCount := len(ticket.members)
		report.Players += playerCount
		for i, playerID := range ticket.request.PlayerIDs {
			if ticket.members[i].behavior != behaviorPlay {
				report.MisbehavingPlayers = append(report.MisbehavingPlayers, playerID)
			}
		}

		if ticket.id != 0 {
			enqueueLatenciesMs = append(enqueueLatenciesMs, ticket.enqueueLatency.Seconds()*1000)
		}
		if ticket.unmatchedOutcome != "" {
			report.Unmatched[ticket.unmatchedOutcome]++
			continue
		}

		wait := ticket.members[0].wait
		report.MatchedTickets++
		report.MatchedPlayers += playerCount
		waitsSeconds = append(waitsSeconds, wait.Seconds())

		matchedOffset := ticket.dueAt.Add(wait).Sub(l.sendingStartedAt)
		if matchedOffset >= sendingDuration/2 && matchedOffset < sendingDuration {
			report.TicketsPerSecond += 1 / rateWindowSeconds
			report.PlayersPerSecond += float64(playerCount) / rateWindowSeconds
		}
	}

	report.EnqueueMs = NewDistribution(enqueueLatenciesMs)
	report.WaitSeconds = NewDistribution(waitsSeconds)
}

func (l *eventLog) summarizeMatchesLocked(report *Report) {
	var skillSpreads, teamGaps []float64
	for matchID, match := range l.matches {
		// Dissolved matches must respect the limits too, but are left out of the statistics.
		quality, isChecked := l.checkMatchLocked(matchID, match)
		if match.isDissolved {
			report.Dissolved++
			continue
		}

		report.Matches++
		if !isChecked {
			report.Unchecked++
			continue
		}
		skillSpreads = append(skillSpreads, quality.skillSpread)
		teamGaps = append(teamGaps, quality.teamGap)
		report.Backfills += len(match.seats) - l.getMode(match).PlayerCount()
	}

	report.SkillSpread = NewDistribution(skillSpreads)
	report.TeamGap = NewDistribution(teamGaps)
}
