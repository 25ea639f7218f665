package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
)

const (
	// sweepInterval is the interval of the sweeper's loop.
	sweepInterval = 250 * time.Millisecond
	// scheduleTolerance is subtracted from task intervals. The loop wakes every sweepInterval, and each task records
	// its start slightly later, so a task that is due every N iterations would otherwise wait for iteration N+1.
	scheduleTolerance = sweepInterval / 5

	// everyIteration is the interval of a task that runs in each iteration of the loop.
	everyIteration = scheduleTolerance
	// everyThirdIteration is the interval of tasks whose deadlines need less precision.
	everyThirdIteration = 3*sweepInterval - scheduleTolerance
	partySweepInterval  = time.Second - scheduleTolerance
	// cleanupInterval is the interval of the tasks that only delete old rows.
	cleanupInterval = 10 * time.Minute

	// idleThreshold is the time without ticket notifications after which the sweeper is idle. Short deadlines are set
	// only when tickets change, so an idle sweeper can run its frequent tasks less often.
	idleThreshold = time.Minute
	// idleIntervalFactor multiplies the intervals of the frequent tasks of an idle sweeper.
	idleIntervalFactor = 4
)

// Sweeper enforces every deadline, by the database's clock, and deletes expired rows. Each node that serves the API
// runs one, which also records that node's uptime (see outages.go). Sweepers skip the rows that another has locked.
type Sweeper struct {
	store *Store
	tasks []*sweepTask
	// trigger starts the next iteration at once, when a task has more rows to process.
	trigger loop.Trigger
	// ticketActivity is set by notifications about tickets, and lastActiveAt is when it was last found set.
	ticketActivity *notify.DirtyFlag
	lastActiveAt   time.Time
}

// NewSweeper returns a Sweeper. It starts nothing.
func NewSweeper(store *Store) *Sweeper {
	return &Sweeper{
		store:          store,
		tasks:          newSweepTasks(store),
		trigger:        loop.NewTrigger(),
		ticketActivity: store.notifier.SubscribeDirtyFlag(notify.TopicTickets, notify.TopicArrivals),
		lastActiveAt:   time.Now(),
	}
}

func newSweepTasks(store *Store) []*sweepTask {
	removedModes := &removedModeSchedule{configs: store.configs}
	return []*sweepTask{
		{
			name:        "hosts",
			getInterval: newFixedInterval(everyThirdIteration),
			sweep:       sweepHosts,
		},
		{
			name:        "servers",
			getInterval: newFixedInterval(everyThirdIteration),
			sweep:       sweepServers,
			watermark:   db.ScanWatermark{Index: db.IndexServerDeadlines},
		},
		{
			name:        "matches",
			getInterval: newFixedInterval(everyIteration),
			sweep:       sweepMatches,
			watermark:   db.ScanWatermark{Index: db.IndexMatchDeadlines},
		},
		{
			name:        "tickets",
			getInterval: newFixedInterval(everyIteration),
			sweep:       sweepTickets,
			watermark:   db.ScanWatermark{Index: db.IndexTicketDeadlines},
		},
		{
			name:        "tickets of removed modes",
			getInterval: removedModes.getInterval,
			sweep:       sweepRemovedModeTickets,
		},
		{
			name:        "parties",
			getInterval: newFixedInterval(partySweepInterval),
			sweep:       sweepParties,
			watermark:   db.ScanWatermark{Index: db.IndexPartyDeadlines},
		},
		{
			name:        "idempotency keys",
			getInterval: newFixedInterval(everyThirdIteration),
			sweep:       sweepIdempotencyKeys,
			watermark:   db.ScanWatermark{Index: db.IndexIdempotencyKeys},
		},
		{
			name:        "cooldowns",
			getInterval: newFixedInterval(cleanupInterval),
			sweep:       sweepCooldowns,
		},
		{
			name:        "stalls",
			getInterval: newFixedInterval(cleanupInterval),
			sweep:       sweepStalls,
		},
	}
}

func newFixedInterval(interval time.Duration) func() time.Duration {
	return func() time.Duration { return interval }
}

// Run calls RunOnce repeatedly, and records the node's outages, until ctx ends.
func (s *Sweeper) Run(ctx context.Context, log *slog.Logger) {
	var recorder sync.WaitGroup
	defer recorder.Wait()

	// The first record must precede the first sweep, since it is what detects a short outage of the only node.
	firstRecordDone := make(chan struct{})
	recorder.Go(func() { newOutageRecorder(s.store).runLoop(ctx, log, firstRecordDone) })
	<-firstRecordDone

	sweepLoop := loop.Loop{Name: "sweep", Log: log, Trigger: s.trigger, Interval: sweepInterval}
	sweepLoop.Run(ctx, s.RunOnce)
}

// RunOnce runs one batch of each task that is due. A failed task does not stop the others, unless the database is
// unavailable.
func (s *Sweeper) RunOnce(ctx context.Context) error {
	if s.ticketActivity.TestAndClear() {
		s.lastActiveAt = time.Now()
	}

	var errs []error
	for _, task := range s.tasks {
		if !s.isDue(task) {
			continue
		}
		hasMoreRows, err := task.runBatch(ctx, s.store)
		if hasMoreRows {
			task.lastRunAt = time.Time{}
			s.trigger.Notify()
		}
		errs = append(errs, err)
		if db.IsUnavailable(err) {
			break
		}
	}
	return errors.Join(errs...)
}

func (s *Sweeper) isDue(task *sweepTask) bool {
	interval := task.getInterval()
	isIdle := time.Since(s.lastActiveAt) > idleThreshold
	if isIdle && interval <= everyThirdIteration {
		interval = idleIntervalFactor * max(interval, sweepInterval-scheduleTolerance)
	}
	return time.Since(task.lastRunAt) >= interval
}
