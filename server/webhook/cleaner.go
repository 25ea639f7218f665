package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/matcher/configcache"
)

const (
	backlogCleanInterval = 10 * time.Second
	// orphanCleanInterval applies while the configuration is unchanged. A node with an outdated configuration can write
	// events for a webhook after its removal.
	orphanCleanInterval = 10 * time.Minute
	deleteBatchSize     = 10_000
)

// backlogCleaner enforces give_up_after and max_backlog for one webhook.
type backlogCleaner struct {
	db       *db.DB
	name     string
	settings *config.Webhook
	log      *slog.Logger
	dropped  prometheus.Counter
}

func (c *backlogCleaner) runUntilCancelled(ctx context.Context) {
	loop.Loop{Name: "trim webhooks", Log: c.log, Interval: backlogCleanInterval}.Run(ctx, c.runOnce)
}

func (c *backlogCleaner) runOnce(ctx context.Context) error {
	err := c.dropEvents(ctx, "give_up_after", func(ctx context.Context, tx *db.Tx) ([]int64, error) {
		return tx.OutboxDeleteExpired(ctx, c.name, c.settings.GiveUpAfter, deleteBatchSize)
	})
	if err != nil || c.settings.MaxBacklog == 0 {
		return err
	}
	return c.dropEvents(ctx, "max_backlog", func(ctx context.Context, tx *db.Tx) ([]int64, error) {
		return tx.OutboxDeleteExcess(ctx, c.name, int32(c.settings.MaxBacklog), deleteBatchSize)
	})
}

func (c *backlogCleaner) dropEvents(ctx context.Context, limitName string, deleteBatch deleteFunc) error {
	rowCount, err := deleteInBatches(ctx, c.db, deleteBatch)
	if rowCount > 0 {
		c.dropped.Add(float64(rowCount))
		c.log.WarnContext(ctx, "dropped undelivered events", "limit", limitName, "events", rowCount)
	}
	if err != nil {
		return fmt.Errorf("enforce %s: %w", limitName, err)
	}
	return nil
}

// orphanCleaner deletes the events of webhooks that the configuration no longer has.
type orphanCleaner struct {
	db      *db.DB
	configs *configcache.Cache
	log     *slog.Logger

	cleanedVersion int32
	cleanedAt      time.Time
}

func (c *orphanCleaner) runOnce(ctx context.Context) error {
	current := c.configs.Current()
	if current.Version == c.cleanedVersion && time.Since(c.cleanedAt) < orphanCleanInterval {
		return nil
	}
	names, err := c.listWebhooksWithEvents(ctx)
	if err != nil {
		return fmt.Errorf("list the webhooks in the outbox: %w", err)
	}
	for _, name := range names {
		if current.Webhooks[name] != nil {
			continue
		}
		rowCount, err := deleteInBatches(ctx, c.db, func(ctx context.Context, tx *db.Tx) ([]int64, error) {
			return tx.OutboxDeleteOrphans(ctx, name, current.Version, deleteBatchSize)
		})
		if err != nil {
			return fmt.Errorf("delete the events of removed webhook %q: %w", name, err)
		}
		if rowCount > 0 {
			c.log.WarnContext(ctx, "dropped the events of a removed webhook", "webhook", name, "events", rowCount)
		}
	}
	c.cleanedVersion = current.Version
	c.cleanedAt = time.Now()
	return nil
}

func (c *orphanCleaner) listWebhooksWithEvents(ctx context.Context) (names []string, err error) {
	err = c.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		names = nil
		previous := ""
		for {
			next, err := tx.OutboxGetNextWebhook(ctx, previous)
			if err != nil || len(next) == 0 {
				return err
			}
			previous = next[0]
			names = append(names, previous)
		}
	})
	return names, err
}

// deleteFunc deletes at most deleteBatchSize rows, and returns their IDs.
type deleteFunc func(context.Context, *db.Tx) ([]int64, error)

// deleteInBatches commits one batch after another until a batch is not full. rowCount is valid even with an error.
func deleteInBatches(ctx context.Context, database *db.DB, deleteBatch deleteFunc) (rowCount int, err error) {
	for ctx.Err() == nil {
		var deletedIDs []int64
		err := database.Write(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
			deletedIDs, err = deleteBatch(ctx, tx)
			return err
		})
		if err != nil {
			return rowCount, err
		}
		rowCount += len(deletedIDs)
		if len(deletedIDs) < deleteBatchSize {
			break
		}
	}
	return rowCount, nil
}
