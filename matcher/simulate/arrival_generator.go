package simulate

import (
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
)

const secondsPerDay = 24 * 60 * 60

// A synthetic ping is a base plus two exponential delays. Its mean is 30 ms in the player's region, and 75 ms in an
// adjacent one.
const (
	homeBasePingMs     = 10
	adjacentBasePingMs = 55
	meanPingDelayMs    = 10
)

// partyDeviationDivisor divides RatingDeviation for the ratings within a party, which are closer than those of
// strangers.
const partyDeviationDivisor = 3

// arrivalGenerator is the state of one iteration over the workload of a Population.
type arrivalGenerator struct {
	population    Population
	config        *config.Config
	random        *rand.Rand
	regionNames   []string
	regionWeights []float64
	playerCount   int
}

func newArrivalGenerator(population Population, settings *config.Config) *arrivalGenerator {
	return &arrivalGenerator{
		population:    population,
		config:        settings,
		random:        rand.New(rand.NewPCG(population.Seed, 0)),
		regionNames:   settings.ListRegionNames(),
		regionWeights: population.listRegionWeights(settings),
	}
}

// generateArrivals produces a time-varying rate by thinning: it draws arrivals at the peak rate, and keeps each with
// the probability of the current rate divided by the peak rate.
func (g *arrivalGenerator) generateArrivals(yield func(*Arrival, error) bool) {
	population := g.population
	peakRate := population.Rate * (1 + population.DailySwing)

	var seconds float64
	for {
		seconds += g.random.ExpFloat64() / peakRate
		if seconds >= population.Duration.Seconds() {
			return
		}

		currentRate := population.Rate * (1 - population.DailySwing*math.Cos(2*math.Pi*seconds/secondsPerDay))
		if g.random.Float64()*peakRate > currentRate {
			continue
		}
		if !yield(&Arrival{At: convertSeconds(seconds), Request: g.drawRequest()}, nil) {
			return
		}
	}
}

func (g *arrivalGenerator) drawRequest() model.TicketRequest {
	region := g.regionNames[g.drawIndex(g.regionWeights)]
	request := model.TicketRequest{GameMode: g.population.Mode, Region: region, Latency: g.drawReadings(region)}

	leaderSkill := g.population.RatingMean + g.population.RatingDeviation*g.drawStandardScore()
	request.Skill = &leaderSkill
	request.PlayerIDs = []string{g.newPlayerID()}

	otherMemberCount := g.drawIndex(g.population.Parties)
	if otherMemberCount > 0 {
		request.Players = map[string]model.PlayerRequest{}
	}
	for range otherMemberCount {
		playerID := g.newPlayerID()
		skill := leaderSkill + g.population.RatingDeviation/partyDeviationDivisor*g.random.NormFloat64()
		request.PlayerIDs = append(request.PlayerIDs, playerID)
		request.Players[playerID] = model.PlayerRequest{Skill: &skill}
	}
	return request
}

func (g *arrivalGenerator) newPlayerID() string {
	g.playerCount++
	return "p" + strconv.Itoa(g.playerCount)
}

// drawStandardScore draws from the distribution that RatingShape names, scaled to mean 0 and standard deviation 1.
func (g *arrivalGenerator) drawStandardScore() float64 {
	switch g.population.RatingShape {
	case shapeSkewed:
		// A gamma distribution with an integer shape k is a sum of k exponentials. Its mean and variance are both k.
		const gammaShape = 4
		var sum float64
		for range gammaShape {
			sum += g.random.ExpFloat64()
		}
		return (sum - gammaShape) / math.Sqrt(gammaShape)
	case shapeUniform:
		// The variance of a uniform distribution of width 1 is 1/12.
		return (g.random.Float64() - 0.5) * math.Sqrt(12)
	default:
		return g.random.NormFloat64()
	}
}

// drawReadings returns a ping for each datacenter of homeRegion and of its adjacent regions.
func (g *arrivalGenerator) drawReadings(homeRegion string) []model.Latency {
	readings := g.appendReadings(nil, homeRegion, homeBasePingMs)
	for _, region := range g.config.Regions[homeRegion].Adjacent {
		readings = g.appendReadings(readings, region, adjacentBasePingMs)
	}
	return readings
}

func (g *arrivalGenerator) appendReadings(readings []model.Latency, region string, baseMs float64) []model.Latency {
	for _, datacenter := range g.config.Regions[region].Datacenters {
		pingMs := baseMs + meanPingDelayMs*(g.random.ExpFloat64()+g.random.ExpFloat64())
		readings = append(readings, model.Latency{Datacenter: datacenter, Ms: math.Round(pingMs)})
	}
	return readings
}

// drawIndex returns an index of weights, with a probability proportional to its weight. It returns 0 for no weights.
func (g *arrivalGenerator) drawIndex(weights []float64) int {
	remaining := g.random.Float64() * sumWeights(weights)
	for i, weight := range weights {
		remaining -= weight
		if remaining < 0 {
			return i
		}
	}
	return 0
}
