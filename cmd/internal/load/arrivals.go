package load

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

// ratingDeviation is the standard deviation of generated ratings, on the default rating scale.
const ratingDeviation = 300

// GenerateSolos returns Poisson arrivals of solo tickets at rate per second for duration, distributed uniformly over
// modes and the regions. Ratings are Normal(1500, 300), converted to the rating scale of the mode.
//
// seed determines the times and ratings. Player IDs differ between calls, so that runs can overlap.
func GenerateSolos(
	compiledConfig *rules.CompiledConfig,
	modes []string,
	rate float64,
	duration time.Duration,
	seed uint64,
) Arrivals {
	settings := compiledConfig.Config
	playerIDPrefix := strconv.FormatUint(uint64(rand.Uint32()), 36) + "-"
	regions := settings.ListRegionNames()
	if len(regions) == 1 {
		regions = []string{""}
	}

	return func(yield func(time.Duration, api.TicketRequest) bool) {
		rng := rand.New(rand.NewPCG(seed, 1))
		elapsedSeconds := 0.0
		for playerNumber := 1; ; playerNumber++ {
			elapsedSeconds += rng.ExpFloat64() / rate
			if elapsedSeconds >= duration.Seconds() {
				return
			}

			skillOffset := math.Round(ratingDeviation * rng.NormFloat64())
			mode := modes[rng.IntN(len(modes))]
			ratingScale := settings.GetRatingScale(settings.Modes[mode])
			skill := settings.Players.DefaultSkill + skillOffset*ratingScale
			request := api.TicketRequest{
				PlayerIDs: []string{playerIDPrefix + strconv.Itoa(playerNumber)},
				Skill:     &skill,
				GameMode:  mode,
				Region:    regions[rng.IntN(len(regions))],
			}

			offset := time.Duration(elapsedSeconds * float64(time.Second))
			if !yield(offset, request) {
				return
			}
		}
	}
}

// ReplayTrace returns the arrivals of trace, shifted so that the first is at offset zero.
func ReplayTrace(trace []simulate.Arrival) Arrivals {
	return func(yield func(time.Duration, api.TicketRequest) bool) {
		for _, arrival := range trace {
			if !yield(arrival.At-trace[0].At, arrival.Request) {
				return
			}
		}
	}
}
