package simulate

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

// curveFairnessValues are the values of the fairness setting that Study.Curve compares.
var curveFairnessValues = []float64{0, 0.25, 0.5, 0.75, 1}

// Study is a set of simulations of one workload.
type Study struct {
	// Configs are each simulated with the planner. The other fields apply only to the first.
	Configs []Config
	// Baselines adds a run for each of the greedy matchers, nearest and first-fit.
	Baselines bool
	// Curve adds a run for each of curveFairnessValues.
	Curve bool
	// Matches, if not nil, receives a line of JSON for each match.
	Matches io.Writer
}

// Config is a configuration with a name for reports.
type Config struct {
	Name     string
	Compiled *rules.CompiledConfig
}

// Results has the results of a Study.
type Results struct {
	// Runs has the results of Study.Configs, followed by those of the baselines.
	Runs  []Result `json:"runs"`
	Curve []Result `json:"curve,omitempty"`
}

// Result is the result of one simulation, with a report for each mode that had tickets.
type Result struct {
	Name  string   `json:"name"`
	Modes []Report `json:"modes"`
}

// studyRun is the input of one simulation.
type studyRun struct {
	name    string
	config  *rules.CompiledConfig
	options Options
}

// Run runs the simulations of the study, up to GOMAXPROCS at a time.
func (s Study) Run(ctx context.Context, workload Workload) (Results, error) {
	mainRuns := s.listMainRuns()
	runs := slices.Concat(mainRuns, s.listCurveRuns())
	results := make([]Result, len(runs))

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, run := range runs {
		group.Go(func() error {
			reports, err := Run(ctx, run.config, workload, run.options)
			if err != nil && run.config != s.Configs[0].Compiled {
				return fmt.Errorf("with %s: %w", run.name, err)
			}
			results[i] = Result{Name: run.name, Modes: reports}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Results{}, err
	}
	return Results{Runs: slices.Clip(results[:len(mainRuns)]), Curve: results[len(mainRuns):]}, nil
}

func (s Study) listMainRuns() []studyRun {
	var runs []studyRun
	for _, config := range s.Configs {
		runs = append(runs, studyRun{name: config.Name, config: config.Compiled})
	}
	if s.Matches != nil {
		runs[0].options.OnMatch = newMatchWriter(s.Matches)
	}

	if s.Baselines {
		firstConfig := s.Configs[0].Compiled
		runs = append(runs,
			studyRun{name: "nearest", config: firstConfig, options: Options{NewMatcher: newNearestMatcher}},
			studyRun{name: "first-fit", config: firstConfig, options: Options{NewMatcher: newFirstFitMatcher}},
		)
	}
	return runs
}

func (s Study) listCurveRuns() []studyRun {
	if !s.Curve {
		return nil
	}

	var runs []studyRun
	for _, fairness := range curveFairnessValues {
		newMatcher := func(mode *rules.Mode) Matcher { return newPlannerWithFairness(mode, fairness) }
		runs = append(runs, studyRun{
			name:    fmt.Sprint(fairness),
			config:  s.Configs[0].Compiled,
			options: Options{NewMatcher: newMatcher},
		})
	}
	return runs
}

// newPlannerWithFairness returns a planner for a copy of mode with another fairness setting.
func newPlannerWithFairness(mode *rules.Mode, fairness float64) Matcher {
	settings := *mode.Mode
	settings.Fairness = fairness
	modeCopy := *mode
	modeCopy.Mode = &settings
	return plan.NewQueue(&modeCopy)
}

// matchRecord is a line of Study.Matches.
type matchRecord struct {
	At         float64    `json:"at"`
	Mode       string     `json:"game_mode"`
	Datacenter string     `json:"datacenter"`
	Teams      [][]string `json:"teams"`
}

// newMatchWriter returns an Options.OnMatch that writes a matchRecord for each match.
func newMatchWriter(writer io.Writer) func(*rules.Mode, *rules.MatchProposal, time.Time) error {
	encoder := jsontext.NewEncoder(writer)
	return func(mode *rules.Mode, proposal *rules.MatchProposal, now time.Time) error {
		record := matchRecord{
			At:         float64(now.UnixMicro()) / 1e6,
			Mode:       mode.Name,
			Datacenter: proposal.Datacenter,
			Teams:      make([][]string, len(proposal.Teams)),
		}
		for _, entry := range proposal.Entries {
			record.Teams[entry.Team] = append(record.Teams[entry.Team], entry.Ticket.PlayerIDs()...)
		}
		return json.MarshalEncode(encoder, &record)
	}
}

// findReport returns the report of mode, which is empty if the mode had no tickets in this run.
func (r Result) findReport(mode string) Report {
	for _, report := range r.Modes {
		if report.Mode == mode {
			return report
		}
	}
	return Report{}
}
