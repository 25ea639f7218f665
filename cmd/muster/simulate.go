package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/matcher/simulate"
	"github.com/muster/muster/server/api"
)

const (
	// defaultRatingDeviation is on the default rating scale.
	defaultRatingDeviation = 300
	outputFileMode         = 0o644
)

type simulateCommand struct {
	Config    string `default:"muster.yaml" placeholder:"FILE" help:"The configuration file."`
	Trace     string `placeholder:"FILE" xor:"source" help:"A trace with one ticket and its arrival time on each line; - for standard input."`
	Compare   string `placeholder:"FILE" help:"Run a second configuration on the same tickets."`
	Baselines bool   `help:"Run two greedy matchers on the same tickets."`
	Matches   string `placeholder:"OUT" help:"Write one JSON line for each match to this file."`
	HTML      string `name:"html" placeholder:"OUT" help:"Write an HTML page with the tables and a chart of wait against spread."`
	JSON      bool   `name:"json" help:"Print the report as JSON."`

	populationFlags `group:"A generated population, instead of a trace"`
}

type populationFlags struct {
	Rate            float64            `xor:"source" help:"Tickets per second."`
	Mode            string             `help:"The mode, if there are several."`
	Duration        time.Duration      `default:"10m" help:"The duration of the arrivals."`
	DailySwing      float64            `help:"From 0 to 1: the fraction by which the rate is lower at 0 h and higher at 12 h."`
	RatingShape     string             `default:"normal" enum:"normal,skewed,uniform" help:"normal, skewed or uniform."`
	RatingMean      *float64           `help:"The mean rating; players.default_skill by default."`
	RatingDeviation *float64           `help:"The standard deviation of ratings; 300 multiplied by the rating scale by default."`
	Parties         []float64          `placeholder:"70,20,10" help:"The weights of party sizes, from 1 up."`
	Regions         map[string]float64 `mapsep:"," placeholder:"NAME=WEIGHT" help:"The weights of regions; equal by default."`
	Seed            uint64             `default:"1" help:"The random seed. The same seed generates the same tickets."`
}

func (c *simulateCommand) Run(ctx context.Context) error {
	if err := c.validateOutputPaths(); err != nil {
		return err
	}
	configs, err := c.compileConfigs()
	if err != nil {
		return err
	}
	workload, err := c.buildWorkload(configs[0].Compiled)
	if err != nil {
		return err
	}

	// Files are written only after a successful run, so that an invalid trace leaves earlier results intact.
	var matches bytes.Buffer
	study := simulate.Study{Configs: configs, Baselines: c.Baselines, Curve: c.HTML != ""}
	if c.Matches != "" {
		study.Matches = &matches
	}
	results, err := study.Run(ctx, workload)
	if err != nil {
		return err
	}

	// Files are written first, because printing to a closed pipe ends the process. A failure to write them does not
	// suppress the report.
	writeErr := c.writeOutputFiles(results, matches.Bytes())
	printErr := c.printResults(results)
	return errors.Join(writeErr, printErr)
}

// validateOutputPaths rejects an output file that would overwrite an input, or the other output.
func (c *simulateCommand) validateOutputPaths() error {
	if c.Matches != "" && c.Matches == c.HTML {
		return errors.New("--matches and --html name the same file")
	}
	for _, outputPath := range []string{c.Matches, c.HTML} {
		for _, inputPath := range []string{c.Config, c.Compare, c.Trace} {
			if isSameFile(outputPath, inputPath) {
				return fmt.Errorf("%s is an input; write to another file", outputPath)
			}
		}
	}
	return nil
}

// isSameFile reports whether both paths exist and refer to one file.
func isSameFile(firstPath, secondPath string) bool {
	first, firstErr := os.Stat(firstPath)
	second, secondErr := os.Stat(secondPath)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// compileConfigs returns the configurations of --config and --compare, of which there is at least one.
func (c *simulateCommand) compileConfigs() ([]simulate.Config, error) {
	var configs []simulate.Config
	for _, path := range []string{c.Config, c.Compare} {
		if path == "" {
			continue
		}
		compiledConfig, err := compileConfigFile(path)
		if err != nil {
			return nil, err
		}
		configs = append(configs, simulate.Config{Name: path, Compiled: compiledConfig})
	}

	if len(configs) == 0 {
		return nil, errors.New("--config is required")
	}
	return configs, nil
}

func (c *simulateCommand) buildWorkload(compiledConfig *rules.CompiledConfig) (simulate.Workload, error) {
	if c.Trace == "" {
		return c.generateWorkload(compiledConfig.Config)
	}
	if c.Mode != "" {
		return nil, errors.New("--mode applies only to a generated population; each line of a trace names its mode")
	}
	if c.Trace == "-" {
		return simulate.NewTraceWorkload(os.Stdin, api.Decode)
	}

	file, err := os.Open(c.Trace)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return simulate.NewTraceWorkload(file, api.Decode)
}

func (f *populationFlags) generateWorkload(settings *config.Config) (simulate.Workload, error) {
	if f.Rate == 0 {
		return nil, errors.New("specify --trace, or --rate for a generated population")
	}

	mode := f.Mode
	if mode == "" {
		modes := slices.Sorted(maps.Keys(settings.Modes))
		if len(modes) > 1 {
			return nil, fmt.Errorf("--mode is required, and must be one of %v", modes)
		}
		mode = modes[0]
	}

	population := simulate.Population{
		Mode:            mode,
		Rate:            f.Rate,
		Duration:        f.Duration,
		DailySwing:      f.DailySwing,
		Parties:         f.Parties,
		Regions:         f.Regions,
		Seed:            f.Seed,
		RatingShape:     f.RatingShape,
		RatingMean:      settings.Players.DefaultSkill,
		RatingDeviation: defaultRatingDeviation * settings.GetRatingScale(settings.Modes[mode]),
	}
	if f.RatingMean != nil {
		population.RatingMean = *f.RatingMean
	}
	if f.RatingDeviation != nil {
		population.RatingDeviation = *f.RatingDeviation
	}
	return population.Workload(settings)
}

func (c *simulateCommand) printResults(results simulate.Results) error {
	if c.JSON {
		return printJSON(results)
	}

	stdout := bufio.NewWriter(os.Stdout)
	if err := results.WriteText(stdout); err != nil {
		return err
	}
	return stdout.Flush()
}

func (c *simulateCommand) writeOutputFiles(results simulate.Results, matches []byte) error {
	if c.Matches != "" {
		if err := os.WriteFile(c.Matches, matches, outputFileMode); err != nil {
			return err
		}
	}
	if c.HTML == "" {
		return nil
	}

	var page bytes.Buffer
	if err := results.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(c.HTML, page.Bytes(), outputFileMode)
}
