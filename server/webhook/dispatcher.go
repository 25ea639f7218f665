package webhook

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
)

// configPollInterval is how often the node's cached configuration is compared with the running senders.
const configPollInterval = time.Second

// Dispatcher keeps one sender running for each configured webhook.
type Dispatcher struct {
	db      *db.DB
	configs *configcache.Cache

	mu      sync.Mutex
	senders map[string]runningSender
}

type runningSender struct {
	*sender
	stop context.CancelFunc
}

// New returns a Dispatcher, and starts nothing.
func New(database *db.DB, notifier *notify.Notifier, configs *configcache.Cache) *Dispatcher {
	d := &Dispatcher{db: database, configs: configs, senders: map[string]runningSender{}}
	notifier.Subscribe(store.TopicOutbox, func([]int64) { d.wakeSenders() }, d.wakeSenders)
	return d
}

// Run delivers events until ctx ends, and returns when every sender has stopped.
func (d *Dispatcher) Run(ctx context.Context, log *slog.Logger) {
	var running sync.WaitGroup
	defer running.Wait()

	orphans := &orphanCleaner{db: d.db, configs: d.configs, log: log}
	orphanLoop := loop.Loop{Name: "clean removed webhooks", Log: log, Interval: configPollInterval}
	running.Go(func() { orphanLoop.Run(ctx, orphans.runOnce) })

	configLoop := loop.Loop{Name: "follow webhooks", Log: log, Interval: configPollInterval}
	configLoop.Run(ctx, func(ctx context.Context) error {
		d.reconcileSenders(ctx, d.configs.Current().Webhooks, log, &running)
		return nil
	})
}

func (d *Dispatcher) wakeSenders() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.senders {
		s.wake.Notify()
	}
}

// reconcileSenders stops the senders of changed or removed webhooks, and starts a sender for each webhook without one.
func (d *Dispatcher) reconcileSenders(
	ctx context.Context,
	webhooks config.Webhooks,
	log *slog.Logger,
	running *sync.WaitGroup,
) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, s := range d.senders {
		if !reflect.DeepEqual(s.settings, webhooks[name]) {
			s.stop()
			delete(d.senders, name)
		}
	}
	for name, settings := range webhooks {
		if _, isRunning := d.senders[name]; isRunning {
			continue
		}
		webhookLog := log.With("webhook", name)
		s := newSender(d.db, d.configs, name, settings, webhookLog)
		cleaner := &backlogCleaner{
			db:       d.db,
			name:     name,
			settings: settings,
			log:      webhookLog,
			dropped:  s.metrics.dropped,
		}
		senderCtx, stop := context.WithCancel(ctx)
		d.senders[name] = runningSender{sender: s, stop: stop}
		running.Go(func() { s.runUntilCancelled(senderCtx) })
		running.Go(func() { cleaner.runUntilCancelled(senderCtx) })
	}
}
