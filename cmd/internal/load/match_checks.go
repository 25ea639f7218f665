package load

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// roundingTolerance absorbs floating-point error. No tolerance is needed for time: clients measure slightly longer
// waits than Muster does, so the limits computed here are at least as wide as Muster's.
const roundingTolerance = 1e-6

// matchQuality is computed from the ratings in the ticket requests.
type matchQuality struct {
	skillSpread float64 // between the highest and lowest rated tickets
	teamGap     float64 // between the highest and lowest mean team ratings
}

// matchChecker checks one match against the limits of its mode. Its user holds events.mu.
type matchChecker struct {
	events       *eventLog
	matchID      api.ID
	match        *match
	mode         *rules.Mode
	initialSeats []seat // without backfilled players
}

// checkMatchLocked records a violation for each limit that match exceeds, and returns its quality. It returns false
// if not all of the initial players were observed, or their ratings are unknown.
func (l *eventLog) checkMatchLocked(matchID api.ID, match *match) (matchQuality, bool) {
	if len(match.seats) == 0 {
		return matchQuality{}, false
	}
	mode := l.getMode(match)
	if mode == nil || len(match.seats) < mode.PlayerCount() {
		return matchQuality{}, false
	}

	initialSeats := match.seats[:mode.PlayerCount()]
	checker := matchChecker{events: l, matchID: matchID, match: match, mode: mode, initialSeats: initialSeats}
	if !checker.checkTeams() {
		return matchQuality{}, false
	}

	if match.datacenter != "" {
		for _, seat := range initialSeats {
			wait := match.admittedAt.Sub(seat.ticket.dueAt)
			checker.checkRegion(seat, wait)
			checker.checkPing(seat, wait)
		}
	}

	hasUnknownSkill := slices.ContainsFunc(initialSeats, func(s seat) bool { return s.getSkill() == nil })
	if hasUnknownSkill {
		return matchQuality{}, false
	}
	return checker.checkRatings(), true
}

// getMode returns the mode of a match that has at least one seat, or nil if the configuration lacks it.
func (l *eventLog) getMode(match *match) *rules.Mode {
	return l.config.Modes[match.seats[0].ticket.request.GameMode]
}

func (c *matchChecker) addViolation(format string, args ...any) {
	c.events.addViolationLocked("match %s: %s", c.matchID, fmt.Sprintf(format, args...))
}

// checkTeams reports whether the initial seats fill every team with whole parties.
func (c *matchChecker) checkTeams() bool {
	sizeByTeam := map[string]int{}
	teamByTicket := map[*ticket]string{}
	for _, seat := range c.initialSeats {
		sizeByTeam[seat.team]++
		if team, ok := teamByTicket[seat.ticket]; ok && team != seat.team {
			c.addViolation("ticket %s is on two teams", seat.ticket.id)
		}
		teamByTicket[seat.ticket] = seat.team
		if seat.ticket.request.GameMode != c.mode.Name {
			c.addViolation("ticket %s is not of mode %s", seat.ticket.id, c.mode.Name)
		}
	}

	playerCount := 0
	for ticket := range teamByTicket {
		playerCount += len(ticket.members)
	}
	isComplete := playerCount == len(c.initialSeats)
	for _, team := range c.mode.Shape {
		isComplete = isComplete && sizeByTeam[team.Name] == team.Size
	}

	// A backfilled player's message can precede that of an initial player whose socket was reconnecting.
	isBackfilled := len(c.match.seats) > len(c.initialSeats)
	if !isComplete && !isBackfilled {
		c.addViolation("the team sizes %v are wrong, or a party is split", sizeByTeam)
	}
	return isComplete
}

func (c *matchChecker) checkRegion(seat seat, wait time.Duration) {
	settings := c.events.config.Config
	matchRegion, _ := settings.GetRegion(c.match.datacenter)
	homeRegion := seat.ticket.request.Region
	if homeRegion == "" || homeRegion == matchRegion {
		return
	}

	isAdjacent := slices.Contains(settings.Regions[homeRegion].Adjacent, matchRegion)
	if !isAdjacent || wait < time.Duration(c.mode.AdjacentRegionsAfter) {
		const format = "ticket %s of region %s was sent to %s after %v"
		c.addViolation(format, seat.ticket.id, homeRegion, c.match.datacenter, wait)
	}
}

// checkPing allows a ping up to max_ping, and always allows the player's nearest datacenter.
func (c *matchChecker) checkPing(seat seat, wait time.Duration) {
	latencies := seat.getLatencies()
	if len(latencies) == 0 {
		return
	}

	ping := math.Inf(1)
	minPing := math.Inf(1)
	for _, latency := range latencies {
		minPing = min(minPing, latency.Ms)
		if latency.Datacenter == c.match.datacenter {
			ping = latency.Ms
		}
	}

	maxPing := max(minPing, c.mode.MaxPing.At(wait))
	if ping > maxPing+roundingTolerance {
		c.addViolation("ticket %s has a ping of %g to %s after %v", seat.ticket.id, ping, c.match.datacenter, wait)
	}
}

// checkRatings checks skill_band and max_team_gap. Every seat must have a skill.
func (c *matchChecker) checkRatings() matchQuality {
	ratingByTicket := map[*ticket]float64{}
	ratingSumByTeam := map[string]float64{}
	var maxWait time.Duration
	for _, seat := range c.initialSeats {
		partySize := float64(len(seat.ticket.members))
		rating := *seat.getSkill() + c.mode.PremadeBonus*(partySize-1)
		ratingByTicket[seat.ticket] += rating / partySize
		ratingSumByTeam[seat.team] += rating
		maxWait = max(maxWait, seat.wait)
	}

	ticketRatings := slices.Collect(maps.Values(ratingByTicket))
	minRating := slices.Min(ticketRatings)
	maxRating := slices.Max(ticketRatings)

	var teamMeans []float64
	for _, team := range c.mode.Shape {
		teamMeans = append(teamMeans, ratingSumByTeam[team.Name]/float64(team.Size))
	}
	quality := matchQuality{skillSpread: maxRating - minRating, teamGap: slices.Max(teamMeans) - slices.Min(teamMeans)}

	// Custom rules can rate a party or a role differently.
	if !c.mode.HasOnlyBuiltinRules() {
		return quality
	}

	for _, seat := range c.initialSeats {
		rating := ratingByTicket[seat.ticket]
		band := c.mode.SkillBand.At(seat.wait)
		if max(rating-minRating, maxRating-rating) > band+roundingTolerance {
			const format = "ratings span %g to %g, outside the band of %g around ticket %s at %g"
			c.addViolation(format, minRating, maxRating, band, seat.ticket.id, rating)
		}
	}

	maxTeamGap := c.mode.MaxTeamGap.At(maxWait)
	if quality.teamGap > maxTeamGap+roundingTolerance {
		c.addViolation("the team gap of %g exceeds max_team_gap of %g", quality.teamGap, maxTeamGap)
	}
	return quality
}
