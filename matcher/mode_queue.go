package matcher

import (
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

const (
	// failureBackoff is how long a mode is neither planned nor claimed after a failure.
	failureBackoff = time.Second
	// failureLogInterval is the minimum time between log entries for the failures of one mode.
	failureLogInterval = time.Minute
)

// planner is implemented by *plan.Queue. Tests substitute one that panics.
type planner interface {
	Add(*rules.Ticket)
	Remove(ticketID int64)
	Len() int
	Plan(plan.Input) []*rules.MatchProposal
}

// modeQueue owns the planner of one mode, and keeps that mode's failures from affecting other modes.
type modeQueue struct {
	mode         *rules.Mode
	regionQueues map[string]*regionQueue
	log          *slog.Logger
	newPlanner   func(*rules.Mode) planner
	planner      planner // nil after a panic, until planMatches rebuilds it

	backoffUntil    time.Time
	failureLoggedAt time.Time

	// backfillers fill the open seats of matches that formed under other configuration versions, by version.
	backfillers map[int32]*versionBackfiller
	// withheldIDs are the tickets that were removed from planner because a backfiller proposed them in the latest pass.
	withheldIDs map[int64]bool
}

func newModeQueue(mode *rules.Mode, newPlanner func(*rules.Mode) planner, log *slog.Logger) *modeQueue {
	// An alert on the counter's increase needs the series to exist before the first failure.
	modeFailuresTotal.WithLabelValues(mode.Name)
	return &modeQueue{
		mode:         mode,
		regionQueues: map[string]*regionQueue{},
		log:          log,
		newPlanner:   newPlanner,
		planner:      newPlanner(mode),
		backfillers:  map[int32]*versionBackfiller{},
		withheldIDs:  map[int64]bool{},
	}
}

// addTicket adds a ticket to the planner and the backfillers.
func (q *modeQueue) addTicket(ticket *rules.Ticket) {
	defer q.recoverPanic()
	if q.planner != nil {
		q.planner.Add(ticket)
	}
	for _, backfiller := range q.backfillers {
		backfiller.addTicket(ticket)
	}
}

// removeTicket removes a ticket from the planner and the backfillers.
func (q *modeQueue) removeTicket(ticketID int64) {
	defer q.recoverPanic()
	if q.planner != nil {
		q.planner.Remove(ticketID)
	}
	for _, backfiller := range q.backfillers {
		backfiller.index.Remove(ticketID)
	}
}

// ownsTicket reports whether this node leases the ticket's pool.
func (q *modeQueue) ownsTicket(ticket *rules.Ticket) bool {
	queue := q.regionQueues[ticket.Region]
	return queue != nil && queue.findLeasedPool(ticket) != nil
}

// ownsAllPools reports whether this node leases every pool whose tickets it caches for the mode.
func (q *modeQueue) ownsAllPools() bool {
	for _, queue := range q.regionQueues {
		if queue.countLeasedPools() < len(queue.pools) {
			return false
		}
	}
	return true
}

// planMatches returns the proposed backfills and new matches of the mode. openMatches may include matches of other
// modes. It returns nil during a backoff, and after a panic.
func (q *modeQueue) planMatches(now time.Time, openMatches []modeProposal) []modeProposal {
	defer q.recoverPanic()
	if time.Now().Before(q.backoffUntil) {
		return nil
	}
	if q.planner == nil {
		q.rebuildPlanner()
	}
	q.restoreWithheldTickets()
	if q.planner.Len() == 0 {
		return nil
	}

	input := plan.Input{Now: now}
	if !q.ownsAllPools() {
		input.Owns = q.ownsTicket
	}
	for _, open := range openMatches {
		if open.mode == q.mode {
			input.Open = append(input.Open, open.match)
		}
	}

	proposals := q.backfillOtherVersions(now, openMatches)
	for _, match := range q.planner.Plan(input) {
		proposals = append(proposals, modeProposal{mode: q.mode, match: match})
	}
	return proposals
}

func (q *modeQueue) rebuildPlanner() {
	q.planner = q.newPlanner(q.mode)
	for _, queue := range q.regionQueues {
		for _, ticket := range queue.tickets {
			q.planner.Add(ticket)
		}
	}
}

// recoverPanic must be deferred directly by each entry point into the planner. After a panic it discards the planner
// and the backfillers, whose state may be inconsistent, and starts a backoff.
func (q *modeQueue) recoverPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	q.planner = nil
	clear(q.backfillers)
	q.startBackoff(newPanicError(cause))
}

// newPanicError describes a recovered panic, with the current goroutine's stack.
func newPanicError(cause any) error {
	return fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
}

// startBackoff reports err, and suspends the mode for failureBackoff.
func (q *modeQueue) startBackoff(err error) {
	q.backoffUntil = time.Now().Add(failureBackoff)
	q.reportFailure(err)
}

// reportFailure counts a failure, and logs it unless another was logged within failureLogInterval.
func (q *modeQueue) reportFailure(err error) {
	modeFailuresTotal.WithLabelValues(q.mode.Name).Inc()
	if time.Since(q.failureLoggedAt) > failureLogInterval {
		q.failureLoggedAt = time.Now()
		q.log.Error("matching failed for a mode", "mode", q.mode.Name, "error", err)
	}
}
