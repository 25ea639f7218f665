package console

import (
	"context"
	"slices"

	"github.com/muster/muster/db/history"
	"github.com/muster/muster/server/api"
)

// Status returns the data of the overview page, for all queues and the shortest window.
func (c *Console) Status(ctx context.Context) (*api.Status, error) {
	window := history.Windows[0]
	trend, err := history.ReadTrend(ctx, c.db, window, history.Queue{})
	if err != nil {
		return nil, err
	}
	return c.buildStatus(ctx, window, history.Queue{}, trend)
}

func (c *Console) buildStatus(
	ctx context.Context,
	window history.Window,
	filter history.Queue,
	trend *history.Trend,
) (*api.Status, error) {
	queues, err := c.service.Queues(ctx, filter.GameMode, filter.Region)
	if err != nil {
		return nil, err
	}
	fleet, err := c.getFleetStatus(ctx)
	if err != nil {
		return nil, err
	}
	pools, err := c.listPools(ctx)
	if err != nil {
		return nil, err
	}

	compiledConfig := c.configs.Current()
	status := &api.Status{
		ConfigVersion: compiledConfig.Version,
		WindowSeconds: window.Length.Seconds(),
		Fleet:         fleet.Groups,
	}
	for _, queue := range queues.Queues {
		summary := trend.ByQueue[history.Queue{GameMode: queue.GameMode, Region: queue.Region}]
		status.Queues = append(status.Queues, api.QueueStatus{Queue: queue, Recent: newQuality(summary)})
	}
	status.Warnings = slices.Concat(listQueueWarnings(compiledConfig, status.Queues, pools), listFleetWarnings(fleet))
	return status, nil
}

// newQuality returns nil for a queue that formed no match.
func newQuality(summary *history.Summary) *api.Quality {
	if summary == nil || summary.Players == 0 {
		return nil
	}
	return &api.Quality{
		Matches:        summary.Matches,
		P50WaitSeconds: summary.WaitQuantile(0.5),
		P95WaitSeconds: summary.WaitQuantile(0.95),
		MeanSpread:     summary.MeanSpread(),
		MeanGap:        summary.MeanGap(),
	}
}
