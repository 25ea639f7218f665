package server

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/server/api"
)

// queueRefreshInterval bounds the age of this node's copy of the pool statistics, and the delay of a pause whose
// notification is lost.
const queueRefreshInterval = time.Second

type listQueuesInput struct {
	GameMode string `query:"game_mode" doc:"Only this mode."`
	Region   string `query:"region" doc:"Only this region."`
}

// listQueues does not query the database, so every client may poll it.
func (s *Server) listQueues(_ context.Context, _ requestContext, input *listQueuesInput) (*api.Queues, error) {
	compiledConfig := s.configs.Current()
	modeNames := slices.Sorted(maps.Keys(compiledConfig.Modes))
	if input.GameMode != "" {
		if _, err := compiledConfig.FindMode(input.GameMode); err != nil {
			return nil, err
		}
		modeNames = []string{input.GameMode}
	}
	regions := compiledConfig.ListRegionNames()
	if input.Region != "" {
		if !slices.Contains(regions, input.Region) {
			return nil, api.Refuse(api.CodeUnknownRegion, "there is no region %.64q", input.Region).About("region")
		}
		regions = []string{input.Region}
	}

	view := &api.Queues{}
	for _, modeName := range modeNames {
		for _, region := range regions {
			view.Queues = append(view.Queues, s.buildQueueView(modeName, region))
		}
	}
	return view, nil
}

// buildQueueView sums the pools of one mode and region. The expected wait is that of the middle pool by rating.
func (s *Server) buildQueueView(modeName, region string) api.Queue {
	pauseMessage, isPaused := s.pauses.getPauseMessage(modeName)
	view := api.Queue{GameMode: modeName, Region: region, Paused: isPaused, Message: pauseMessage}

	var medianWaits []float64
	for _, pool := range s.pools.getPools(modeName, region) {
		view.WaitingTickets += int(pool.WaitingTickets)
		view.WaitingPlayers += int(pool.WaitingPlayers)
		view.PlayersPerSecond += pool.PlayersPerSecond
		if medianWait, ok := pool.waitTable.MedianWait(time.Since(pool.lastMatchAt)); ok {
			medianWaits = append(medianWaits, medianWait)
		}
	}

	view.PlayersPerSecond = roundToTenth(view.PlayersPerSecond)
	if len(medianWaits) > 0 && !isPaused {
		expectedWait := roundToTenth(medianWaits[len(medianWaits)/2])
		view.ExpectedWaitSeconds = &expectedWait
	}
	return view
}

// runQueueRefresh keeps s.pauses and s.pools current until ctx ends.
func (s *Server) runQueueRefresh(ctx context.Context, log *slog.Logger) {
	refreshLoop := loop.Loop{
		Name:     "estimates",
		Log:      log,
		Trigger:  s.notifier.SubscribeTrigger(notify.TopicSettings),
		Interval: queueRefreshInterval,
	}
	refreshLoop.Run(ctx, func(ctx context.Context) error {
		if err := s.pauses.reloadPauses(ctx); err != nil {
			return err
		}
		return s.pools.reloadPools(ctx)
	})
}
