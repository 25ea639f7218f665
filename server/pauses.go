package server

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/server/api"
)

func (s *Server) pauseMode(
	ctx context.Context,
	_ requestContext,
	input *idBodyInput[*api.PauseRequest],
) (*api.ModeStatus, error) {
	if s.configs.Current().Modes[input.ID] == nil {
		return nil, newNotFoundError("mode")
	}
	request := cmp.Or(input.Body, &api.PauseRequest{})
	if err := validateOptionalText("message", request.Message); err != nil {
		return nil, err
	}

	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		return tx.PausesSave(ctx, input.ID, request.Message, request.KeepWaiting)
	})
	if err != nil {
		return nil, fmt.Errorf("pause mode %s: %w", input.ID, err)
	}
	if err := s.publishPauseChange(ctx); err != nil {
		return nil, err
	}
	return &api.ModeStatus{GameMode: input.ID, Paused: true}, nil
}

func (s *Server) resumeMode(ctx context.Context, _ requestContext, input *idInput) (*api.ModeStatus, error) {
	if s.configs.Current().Modes[input.ID] == nil {
		return nil, newNotFoundError("mode")
	}

	err := s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		return tx.PausesDelete(ctx, input.ID)
	})
	if err != nil {
		return nil, fmt.Errorf("resume mode %s: %w", input.ID, err)
	}
	if err := s.publishPauseChange(ctx); err != nil {
		return nil, err
	}
	return &api.ModeStatus{GameMode: input.ID, Paused: false}, nil
}

// publishPauseChange notifies the other nodes, and applies the change on this node before the response is sent.
func (s *Server) publishPauseChange(ctx context.Context) error {
	s.notifier.Publish(notify.TopicSettings)
	return s.pauses.reloadPauses(ctx)
}

// pauseCache is this node's copy of the paused modes. It is safe for concurrent use.
type pauseCache struct {
	db            *db.DB
	messageByMode atomic.Pointer[map[string]string] // has an entry, which may be "", for each paused mode
	refreshMu     sync.Mutex                        // keeps an older read from replacing a newer one
}

func newPauseCache(database *db.DB) *pauseCache {
	cache := &pauseCache{db: database}
	cache.messageByMode.Store(&map[string]string{})
	return cache
}

func (c *pauseCache) reloadPauses(ctx context.Context) error {
	c.refreshMu.Lock()
	defer c.refreshMu.Unlock()
	rows, err := c.db.Autocommit().PausesRead(ctx)
	if err != nil {
		return fmt.Errorf("read paused modes: %w", err)
	}

	messageByMode := make(map[string]string, len(rows))
	for _, row := range rows {
		messageByMode[row.GameMode] = row.Message
	}
	c.messageByMode.Store(&messageByMode)
	return nil
}

// getPauseMessage returns the operator's message for a mode, and whether the mode is paused.
func (c *pauseCache) getPauseMessage(modeName string) (string, bool) {
	messageByMode := *c.messageByMode.Load()
	message, isPaused := messageByMode[modeName]
	return message, isPaused
}

// checkNotPaused returns a mode_paused error if the mode accepts no tickets now.
func (c *pauseCache) checkNotPaused(modeName string) error {
	message, isPaused := c.getPauseMessage(modeName)
	switch {
	case !isPaused:
		return nil
	case message == "":
		return api.Refuse(api.CodeModePaused, "mode %s is paused", modeName)
	default:
		return api.Refuse(api.CodeModePaused, "mode %s is paused: %s", modeName, message)
	}
}
