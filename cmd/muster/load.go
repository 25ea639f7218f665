package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/muster/muster/cmd/internal/load"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

const (
	maxLoadRate = 1e6
	// loadGCPercent trades memory for CPU time, because the load may share its machine with the nodes that it measures.
	loadGCPercent = 400
)

type loadCommand struct {
	URL    []string `env:"MUSTER_URL" default:"http://127.0.0.1:8080" help:"The base URLs of the nodes, used round-robin."`
	APIKey string   `env:"MUSTER_API_KEY" required:"" name:"api-key" placeholder:"KEY" help:"An admin key. Without --servers, a backend key is enough."`
	Config string   `default:"muster.yaml" help:"The applied configuration, whose limits are checked."`

	Trace    string        `xor:"source" required:"" placeholder:"FILE" help:"Replay a trace in the format of muster simulate."`
	Rate     float64       `xor:"source" required:"" help:"Instead of a trace, send this many solos per second, rated Normal(1500, 300)."`
	Mode     []string      `help:"The modes for --rate; all by default."`
	Duration time.Duration `default:"20s" help:"The duration of --rate."`
	Seed     uint64        `default:"1" help:"The random seed of arrivals and player behavior."`

	Via     load.Transport `default:"single" enum:"single,batch,backend,players" help:"The transport. single: a POST and a socket for each ticket. batch: the batch endpoint. backend: backend sockets. players: a session socket for each player."`
	Players int            `default:"1000" help:"The number of sockets for --via players."`
	Retry   bool           `help:"Retry failed requests, with idempotency keys."`
	Drain   time.Duration  `default:"35s" help:"How long to wait for results after the last arrival."`

	Servers        int           `help:"Simulate this many game servers in each datacenter, and more as needed."`
	GameLength     time.Duration `default:"2s" help:"The duration of a simulated game."`
	Results        bool          `help:"End simulated games with random placings."`
	RealDatacenter []string      `placeholder:"NAME" help:"Simulate no servers in these datacenters, and connect to the example games that agents run there."`

	ReactionTime time.Duration `help:"The maximum random delay before a player answers a ready check, and before they connect."`
	Decliners    float64       `help:"The fraction of players who decline ready checks."`
	NoShows      float64       `help:"The fraction of players who never connect."`
	Leavers      float64       `help:"The fraction of players who leave during the game."`

	JSON bool `help:"Print the report as JSON."`
}

// Validate is called by kong after parsing.
func (c *loadCommand) Validate() error {
	for _, serviceURL := range c.URL {
		if err := validateServiceURL(serviceURL); err != nil {
			return err
		}
	}

	// These conditions are stated positively, so that NaN fails them.
	isRateValid := c.Rate > 0 && c.Rate <= maxLoadRate
	areFractionsValid := min(c.Decliners, c.NoShows, c.Leavers) >= 0 && c.Decliners+c.NoShows+c.Leavers <= 1

	switch {
	case c.Trace == "" && !isRateValid:
		return fmt.Errorf("specify --trace, or a --rate above 0 and at most %.0f", maxLoadRate)
	case !areFractionsValid:
		return errors.New("--decliners, --no-shows and --leavers must be non-negative fractions that sum to at most 1")
	case c.Servers == 0 && len(c.RealDatacenter) == 0 && c.NoShows+c.Leavers > 0:
		return errors.New("--no-shows and --leavers need --servers or --real-datacenter")
	case c.Servers == 0 && c.Results:
		return errors.New("--results needs --servers")
	case c.ReactionTime < 0:
		return fmt.Errorf("--reaction-time must not be negative, and is %v", c.ReactionTime)
	}
	return nil
}

func (c *loadCommand) Run(ctx context.Context) error {
	debug.SetGCPercent(loadGCPercent)

	compiledConfig, err := compileConfigFile(c.Config)
	if err != nil {
		return err
	}
	for _, datacenter := range c.RealDatacenter {
		if !slices.Contains(compiledConfig.ListDatacenters(), datacenter) {
			return fmt.Errorf("--real-datacenter %q is not a datacenter of %s", datacenter, c.Config)
		}
	}
	arrivals, expectedCount, err := c.buildArrivals(compiledConfig)
	if err != nil {
		return err
	}

	bar := progressbar.Default(int64(expectedCount), "tickets completed")
	options := c.buildOptions(compiledConfig, arrivals)
	// expectedCount is an estimate, so the bar stops one short of full.
	options.Progress = func(_, completedCount int) { _ = bar.Set(min(completedCount, expectedCount-1)) }
	report, runErr := load.Run(ctx, options)
	barErr := bar.Exit()
	if err := errors.Join(runErr, barErr); err != nil {
		return err
	}

	if err := c.printReport(report); err != nil {
		return err
	}
	if len(report.Violations) > 0 {
		return fmt.Errorf("found %d violations", len(report.Violations))
	}
	if report.EnqueueMs.Count == 0 {
		return errors.New("no ticket was accepted")
	}
	return nil
}

func (c *loadCommand) buildOptions(compiledConfig *rules.CompiledConfig, arrivals load.Arrivals) load.Options {
	return load.Options{
		URLs:            c.URL,
		Key:             c.APIKey,
		Config:          compiledConfig,
		Arrivals:        arrivals,
		Transport:       c.Via,
		Players:         c.Players,
		Retry:           c.Retry,
		Drain:           c.Drain,
		Servers:         c.Servers,
		GameLength:      c.GameLength,
		Results:         c.Results,
		RealDatacenters: c.RealDatacenter,
		ReactionTime:    c.ReactionTime,
		Decliners:       c.Decliners,
		NoShows:         c.NoShows,
		Leavers:         c.Leavers,
		Seed:            c.Seed,
	}
}

// buildArrivals returns the arrivals of --trace or --rate, and their approximate number.
func (c *loadCommand) buildArrivals(compiledConfig *rules.CompiledConfig) (load.Arrivals, int, error) {
	if c.Trace != "" {
		return readTraceArrivals(c.Trace)
	}

	modes := c.Mode
	if len(modes) == 0 {
		modes = slices.Sorted(maps.Keys(compiledConfig.Modes))
	}
	for _, mode := range modes {
		if _, err := compiledConfig.FindMode(mode); err != nil {
			return nil, 0, err
		}
	}

	arrivals := load.GenerateSolos(compiledConfig, modes, c.Rate, c.Duration, c.Seed)
	expectedCount := 1 + int(c.Rate*c.Duration.Seconds())
	return arrivals, expectedCount, nil
}

func readTraceArrivals(path string) (load.Arrivals, int, error) {
	file, err := os.Open(path) //nolint:gosec // the path is the user's own argument
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()

	trace, err := simulate.ReadTrace(path, file, api.Decode)
	if err != nil {
		return nil, 0, err
	}
	return load.ReplayTrace(trace), len(trace), nil
}

func (c *loadCommand) printReport(report *load.Report) error {
	if c.JSON {
		return printJSON(report)
	}
	return report.WriteTable(os.Stdout)
}
