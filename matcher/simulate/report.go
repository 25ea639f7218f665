package simulate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/muster/muster/matcher/rules"
)

const decileCount = 10

// Report is the result of one mode in one simulation.
type Report struct {
	Mode    string `json:"game_mode"`
	Matches int    `json:"matches"`
	// Refused counts the tickets that were not queued, by cause.
	Refused     map[string]int `json:"refused"`
	Overall     Summary        `json:"overall"`
	ByRegion    []Summary      `json:"by_region"`
	ByDecile    []Summary      `json:"by_rating_decile"`
	ByPartySize []Summary      `json:"by_party_size"`
}

// ticketOutcome is how one ticket ended. Its types are narrow because a run stores up to maxTicketCount of them.
type ticketOutcome struct {
	rating      float64
	waitSeconds float32
	spread      float32
	teamGap     float32
	pingMs      float32
	regionIndex uint16 // in outcomeRecorder.regions
	partySize   uint8
	isExpired   bool
}

// outcomeRecorder collects the data for the Report of one mode. Its zero value is ready for use.
type outcomeRecorder struct {
	outcomes        []ticketOutcome
	regions         []string
	rejectionCounts map[string]int
	matchCount      int
}

func (r *outcomeRecorder) recordRejection(cause string) {
	if r.rejectionCounts == nil {
		r.rejectionCounts = map[string]int{}
	}
	r.rejectionCounts[cause]++
}

func (r *outcomeRecorder) recordExpiry(ticket *rules.Ticket) {
	r.recordOutcome(ticket, ticketOutcome{isExpired: true})
}

func (r *outcomeRecorder) recordMatch(mode *rules.Mode, proposal *rules.MatchProposal, now time.Time) {
	r.matchCount++
	quality := mode.MeasureQuality(proposal)
	for _, entry := range proposal.Entries {
		option, _ := entry.Ticket.FindDatacenter(proposal.Datacenter)
		r.recordOutcome(entry.Ticket, ticketOutcome{
			waitSeconds: float32(entry.Wait(now).Seconds()),
			spread:      float32(quality.Spread),
			teamGap:     float32(quality.Gap),
			pingMs:      float32(option.Ping),
		})
	}
}

// recordOutcome stores outcome with the rating, region and party size of ticket.
func (r *outcomeRecorder) recordOutcome(ticket *rules.Ticket, outcome ticketOutcome) {
	regionIndex := slices.Index(r.regions, ticket.Region)
	if regionIndex < 0 {
		regionIndex = len(r.regions)
		r.regions = append(r.regions, ticket.Region)
	}

	outcome.rating = ticket.Rating
	outcome.regionIndex = uint16(regionIndex)
	outcome.partySize = uint8(len(ticket.Players))
	r.outcomes = append(r.outcomes, outcome)
}

func (r *outcomeRecorder) buildReport(mode string) Report {
	// Every summaryBuilder needs its outcomes in order of wait, so they are sorted once for all groups.
	slices.SortFunc(r.outcomes, func(a, b ticketOutcome) int { return cmp.Compare(a.waitSeconds, b.waitSeconds) })

	var overall summaryBuilder
	for _, outcome := range r.outcomes {
		overall.addOutcome(outcome)
	}

	decileBoundaries := computeDecileBoundaries(r.outcomes)
	getDecile := func(outcome ticketOutcome) int {
		// A rating that equals a boundary belongs to the decile above it.
		index, _ := slices.BinarySearch(decileBoundaries, math.Nextafter(outcome.rating, math.Inf(1)))
		return index + 1
	}
	getRegion := func(outcome ticketOutcome) string { return r.regions[outcome.regionIndex] }
	getPartySize := func(outcome ticketOutcome) int { return int(outcome.partySize) }

	return Report{
		Mode:        mode,
		Matches:     r.matchCount,
		Refused:     r.rejectionCounts,
		Overall:     overall.buildSummary("all"),
		ByRegion:    summarizeGroups(r.outcomes, getRegion, func(region string) string { return region }),
		ByDecile:    summarizeGroups(r.outcomes, getDecile, strconv.Itoa),
		ByPartySize: summarizeGroups(r.outcomes, getPartySize, strconv.Itoa),
	}
}

// computeDecileBoundaries returns the lowest rating of each decile but the first.
func computeDecileBoundaries(outcomes []ticketOutcome) []float64 {
	if len(outcomes) == 0 {
		return nil
	}

	ratings := make([]float64, len(outcomes))
	for i, outcome := range outcomes {
		ratings[i] = outcome.rating
	}
	slices.Sort(ratings)

	var boundaries []float64
	for decile := 1; decile < decileCount; decile++ {
		boundaries = append(boundaries, ratings[decile*len(ratings)/decileCount])
	}
	return boundaries
}

// summarizeGroups groups outcomes by getKey, and returns a Summary for each group, sorted by key.
func summarizeGroups[Key cmp.Ordered](
	outcomes []ticketOutcome,
	getKey func(ticketOutcome) Key,
	formatKey func(Key) string,
) []Summary {
	builders := map[Key]*summaryBuilder{}
	for _, outcome := range outcomes {
		key := getKey(outcome)
		if builders[key] == nil {
			builders[key] = &summaryBuilder{}
		}
		builders[key].addOutcome(outcome)
	}

	var summaries []Summary
	for _, key := range slices.Sorted(maps.Keys(builders)) {
		summaries = append(summaries, builders[key].buildSummary(formatKey(key)))
	}
	return summaries
}
