// Package configstore stores the applied versions of the configuration, and caches them in parsed form.
//
// A stored version is immutable, and version numbers increase from 1. So a cached version never becomes stale, and
// the current version of a node only moves forward.
package configstore

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// MaxCachedVersions bounds the cache of older versions. A version is needed for as long as a match or a ticket that
// was created under it is live.
const MaxCachedVersions = 64

// pollInterval bounds how late a node finds a new version if it misses the notification.
const pollInterval = 2 * time.Second

// Store reads and writes configuration versions. It is safe for concurrent use.
type Store struct {
	db       *db.DB
	notifier *notify.Notifier
	current  atomic.Pointer[config.Config]
	versions *lru.Cache[int32, *config.Config]
}

// New returns a Store whose current configuration is empty, with version 0, until Refresh finds a stored one.
func New(database *db.DB, notifier *notify.Notifier) *Store {
	versions, _ := lru.New[int32, *config.Config](MaxCachedVersions) // fails only for a size below 1
	store := &Store{db: database, notifier: notifier, versions: versions}
	store.current.Store(&config.Config{})
	return store
}

// Current returns the newest version that this node has read.
func (s *Store) Current() *config.Config {
	return s.current.Load()
}

// GetVersion returns the given version. On a cache miss it reads the version through queries.
func (s *Store) GetVersion(ctx context.Context, queries *sqlc.Queries, version int32) (*config.Config, error) {
	if current := s.Current(); current.Version == version {
		return current, nil
	}
	if cached, ok := s.versions.Get(version); ok {
		return cached, nil
	}

	row, err := queries.ConfigsRead(ctx, version)
	if err != nil {
		return nil, fmt.Errorf("read configuration version %d: %w", version, err)
	}
	return s.parseAndCache(row)
}

// Refresh makes the newest stored version the current one.
func (s *Store) Refresh(ctx context.Context) error {
	rows, err := s.db.Autocommit().ConfigsReadNewest(ctx, s.Current().Version)
	if err != nil {
		return fmt.Errorf("read the configuration: %w", err)
	}
	if len(rows) == 0 {
		return nil
	}

	_, err = s.parseAndCache(rows[0])
	return err
}

// Run calls Refresh after each notification and every pollInterval, until ctx ends.
func (s *Store) Run(ctx context.Context, log *slog.Logger) {
	refreshLoop := loop.Loop{
		Name:     "configuration",
		Log:      log,
		Trigger:  s.notifier.SubscribeTrigger(notify.TopicSettings),
		Interval: pollInterval,
	}
	refreshLoop.Run(ctx, s.Refresh)
}

// ReadNewest returns the newest stored version without parsing it, so it also succeeds for a version that this
// release rejects. If no version is stored, it returns the zero value.
func (s *Store) ReadNewest(ctx context.Context) (sqlc.Config, error) {
	rows, err := s.db.Autocommit().ConfigsReadNewest(ctx, 0)
	if err != nil {
		return sqlc.Config{}, fmt.Errorf("read the configuration: %w", err)
	}
	if len(rows) == 0 {
		return sqlc.Config{}, nil
	}
	return rows[0], nil
}

// Apply validates source and stores it as a new version, unless the newest version has the same text. It returns the
// version that is then in force. fileName is used only in error messages.
func (s *Store) Apply(ctx context.Context, fileName string, source []byte) (*config.Config, error) {
	_, text, err := Validate(fileName, source)
	if err != nil {
		return nil, err
	}

	row := sqlc.Config{Source: text}
	err = s.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		version, err := insertIfChanged(ctx, tx, text)
		row.Version = version
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("store the configuration: %w", err)
	}

	s.notifier.Publish(notify.TopicSettings)
	return s.parseAndCache(row)
}

// insertIfChanged returns the number of the newest version, after inserting text if that version differs from it.
func insertIfChanged(ctx context.Context, tx *db.Tx, text string) (int32, error) {
	if err := tx.ConfigsLock(ctx); err != nil {
		return 0, err
	}

	newest, err := tx.ConfigsReadNewest(ctx, 0)
	if err != nil {
		return 0, err
	}
	if len(newest) > 0 && newest[0].Source == text {
		return newest[0].Version, nil
	}
	return tx.ConfigsInsert(ctx, text)
}

// parseAndCache parses row, caches the result, and makes it current unless a newer version is.
func (s *Store) parseAndCache(row sqlc.Config) (*config.Config, error) {
	parsed, err := config.Parse(fmt.Sprintf("configuration version %d", row.Version), []byte(row.Source))
	if err != nil {
		return nil, err
	}
	parsed.Version = row.Version
	s.versions.Add(parsed.Version, parsed)

	for {
		current := s.Current()
		if current.Version >= parsed.Version {
			return parsed, nil
		}
		if s.current.CompareAndSwap(current, parsed) {
			return parsed, nil
		}
	}
}
