package console

import (
	"context"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/muster/muster/db/history"
	"github.com/muster/muster/db/sqlc"
	"github.com/muster/muster/server/api"
)

type overviewPage struct {
	*api.Status
	// Filter and Window are the operator's selection. Windows, Modes and Regions are the options.
	Filter  history.Queue
	Window  history.Window
	Windows []history.Window
	Modes   []string
	Regions []string

	WaitingPlayers int64
	Trend          *history.Trend
	Charts         overviewCharts
	Matches        []sqlc.HistoryMatchesListNewestRow
}

// overviewCharts are SVG images. All but Waiting are empty if no match formed in the window.
type overviewCharts struct {
	Waiting template.HTML
	Wait    template.HTML
	Spread  template.HTML
	Gap     template.HTML
}

func (c *Console) loadOverviewPage(ctx context.Context, query url.Values) (*overviewPage, error) {
	compiledConfig := c.configs.Current()
	filter := history.Queue{GameMode: query.Get("mode"), Region: query.Get("region")}
	page := &overviewPage{
		Filter:  filter,
		Window:  findWindow(query.Get("window")),
		Windows: history.Windows,
		Modes:   slices.Sorted(maps.Keys(compiledConfig.Modes)),
		Regions: compiledConfig.ListRegionNames(),
	}
	isUnknownMode := filter.GameMode != "" && !slices.Contains(page.Modes, filter.GameMode)
	isUnknownRegion := filter.Region != "" && !slices.Contains(page.Regions, filter.Region)
	if isUnknownMode || isUnknownRegion {
		return nil, newNotFoundError("mode or region")
	}

	var err error
	page.Trend, err = history.ReadTrend(ctx, c.db, page.Window, filter)
	if err != nil {
		return nil, err
	}
	page.Status, err = c.buildStatus(ctx, page.Window, filter, page.Trend)
	if err != nil {
		return nil, err
	}
	for _, queue := range page.Queues {
		page.WaitingPlayers += int64(queue.WaitingPlayers)
	}

	since := time.Now().Add(-page.Window.Length)
	page.Matches, err = c.db.Autocommit().HistoryMatchesListNewest(ctx, since, filter.GameMode, filter.Region)
	if err != nil {
		return nil, fmt.Errorf("list the newest matches: %w", err)
	}
	page.Charts, err = renderOverviewCharts(page.Trend, page.Window)
	return page, err
}

// findWindow returns the window with the given name, or else the shortest.
func findWindow(name string) history.Window {
	for _, window := range history.Windows {
		if window.Name == name {
			return window
		}
	}
	return history.Windows[0]
}

func renderOverviewCharts(trend *history.Trend, window history.Window) (overviewCharts, error) {
	getWaitingPlayers := func(point *history.Point) float64 { return float64(point.WaitingPlayers) }
	getMedianWait := func(point *history.Point) float64 { return point.WaitQuantile(0.5) }
	getP95Wait := func(point *history.Point) float64 { return point.WaitQuantile(0.95) }

	var rendered overviewCharts
	var err error
	rendered.Waiting, err = renderTrendChart(trend, window, getWaitingPlayers)
	if err != nil || trend.Players == 0 {
		return rendered, err
	}
	rendered.Wait, err = renderTrendChart(trend, window, getMedianWait, getP95Wait)
	if err != nil {
		return rendered, err
	}
	rendered.Spread, err = renderTrendChart(trend, window, (*history.Point).MeanSpread)
	if err != nil {
		return rendered, err
	}
	rendered.Gap, err = renderTrendChart(trend, window, (*history.Point).MeanGap)
	return rendered, err
}
