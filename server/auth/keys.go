package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
)

const (
	apiKeyPrefix = "msk_"
	// keyReloadInterval bounds the delay of a revocation whose notification was lost.
	keyReloadInterval = 2 * time.Second
)

// Keys are the API keys. Only their hashes are stored; a key is random enough that a fast hash is safe.
type Keys struct {
	db            *db.DB
	notifier      *notify.Notifier
	activeKeys    atomic.Pointer[keySet]
	reloadBatcher *batch.Batcher[struct{}, struct{}]
}

// keySet is an immutable snapshot of the keys that are not revoked.
type keySet struct {
	callerByHash map[[sha256.Size]byte]Caller
	isActiveID   map[int32]bool
}

// NewKeys returns an empty cache of the API keys in a database. The first authentication or Run loads it.
func NewKeys(database *db.DB, notifier *notify.Notifier) *Keys {
	k := &Keys{db: database, notifier: notifier}
	k.activeKeys.Store(&keySet{})
	k.reloadBatcher = batch.NewBatcher(k.readKeys)
	return k
}

// Create stores a new key and returns its text, which cannot be recovered later.
func (k *Keys) Create(ctx context.Context, name string, role Role) (string, error) {
	key := apiKeyPrefix + rand.Text()
	hash := sha256.Sum256([]byte(key))
	err := k.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		_, err := tx.APIKeysInsert(ctx, name, string(role), hash[:])
		return err
	})
	if err != nil {
		return "", fmt.Errorf("store a key: %w", err)
	}
	return key, nil
}

// Revoke invalidates a key, and notifies every node.
func (k *Keys) Revoke(ctx context.Context, id int32) error {
	var revokedIDs []int32
	err := k.db.Write(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
		revokedIDs, err = tx.APIKeysRevoke(ctx, id)
		return err
	})
	if err != nil {
		return fmt.Errorf("revoke a key: %w", err)
	}
	if len(revokedIDs) == 0 {
		return fmt.Errorf("there is no key %d", id)
	}
	k.notifier.Publish(notify.TopicSettings)
	return nil
}

// Run reloads the keys after each notification, and every keyReloadInterval, until ctx is cancelled.
func (k *Keys) Run(ctx context.Context, log *slog.Logger) {
	reloadLoop := loop.Loop{
		Name:     "keys",
		Log:      log,
		Trigger:  k.notifier.SubscribeTrigger(notify.TopicSettings),
		Interval: keyReloadInterval,
	}
	reloadLoop.Run(ctx, k.reloadKeys)
}

func (k *Keys) authenticateKey(ctx context.Context, key string) (caller Caller, err error) {
	hash := sha256.Sum256([]byte(key))
	err = k.requireKey(ctx, func(set *keySet) (valid bool) {
		caller, valid = set.callerByHash[hash]
		return valid
	})
	return caller, err
}

// requireKey returns an error unless hasKey is true of the active keys. It reloads them before it fails, since
// the key may be newer than the cache.
func (k *Keys) requireKey(ctx context.Context, hasKey func(*keySet) bool) error {
	if hasKey(k.activeKeys.Load()) {
		return nil
	}
	if err := k.reloadKeys(ctx); err != nil {
		return err
	}
	if hasKey(k.activeKeys.Load()) {
		return nil
	}
	return newInvalidTokenError()
}

// reloadKeys shares one query among its concurrent callers, so a flood of invalid keys takes one connection at most.
func (k *Keys) reloadKeys(ctx context.Context) error {
	_, err := k.reloadBatcher.SubmitOne(ctx, struct{}{})
	return err
}

func (k *Keys) readKeys(ctx context.Context, callers []struct{}) ([]struct{}, error) {
	valid := keySet{callerByHash: map[[sha256.Size]byte]Caller{}, isActiveID: map[int32]bool{}}
	err := k.db.Read(ctx, func(ctx context.Context, tx *db.Tx) error {
		rows, err := tx.APIKeysList(ctx)
		for _, row := range rows {
			if row.RevokedAt == nil {
				hash := [sha256.Size]byte(row.Sha256)
				valid.callerByHash[hash] = Caller{Role: Role(row.Role), KeyID: row.ID}
				valid.isActiveID[row.ID] = true
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the keys: %w", err)
	}
	k.activeKeys.Store(&valid)
	return callers, nil
}
