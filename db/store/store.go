package store

import (
	"golang.org/x/sync/semaphore"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/configstore"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
)

// Store gives access to the live state. It is safe for concurrent use, and concurrent calls share transactions.
type Store struct {
	db          *db.DB
	notifier    *notify.Notifier
	configs     *configstore.Store
	encodeEvent EventEncoder
	// onMatchEnded is set by SetMatchEndedHandler.
	onMatchEnded func(*model.Match)
	stalls       *StallTracker
	seatCache    seatCache

	enqueues      *batch.Batcher[EnqueueRequest, Result[EnqueueResult]]
	cancellations *batch.Batcher[cancelRequest, model.TicketState]
	replies       *batch.Batcher[model.Reply, Result[*model.Match]]
	reports       *batch.Batcher[model.Report, Result[[]string]]
	registrations *batch.Batcher[Registration, Result[int64]]
	heartbeats    *batch.Batcher[Heartbeat, *HostChanges]

	ticketReads       *batch.Batcher[int64, *model.Ticket]
	matchReads        *batch.Batcher[int64, *model.Match]
	liveTicketIDReads *batch.Batcher[string, int64]
	playerStatusReads *batch.Batcher[string, *model.PlayerStatus]
	opponentReads     *batch.Batcher[OpponentQuery, struct{}]
	// oldReadSlots limits the searches for old tickets to maxConcurrentOldReads.
	oldReadSlots *semaphore.Weighted
}

// Result is the outcome of one item of a batch.
type Result[T any] struct {
	Value T
	// Err is a *model.Error if the item was rejected. Any other error is that of a transaction that contained only
	// some of the caller's items.
	Err error
}

// New returns a Store, and starts no goroutine. Any write can cause webhook events, so every process must pass
// encodeEvent, whatever its roles.
func New(database *db.DB, notifier *notify.Notifier, configs *configstore.Store, encodeEvent EventEncoder) *Store {
	s := &Store{
		db:           database,
		notifier:     notifier,
		configs:      configs,
		encodeEvent:  encodeEvent,
		stalls:       newStallTracker(),
		seatCache:    newSeatCache(),
		oldReadSlots: semaphore.NewWeighted(maxConcurrentOldReads),
	}

	s.enqueues = batch.NewBatcher(s.enqueueBatch)
	s.cancellations = batch.NewBatcher(s.cancelBatch)
	s.replies = batch.NewBatcher(s.applyReplyBatch)
	s.reports = batch.NewBatcher(s.applyReportBatch)
	s.registrations = batch.NewBatcher(s.registerBatch)
	s.heartbeats = batch.NewBatcher(s.recordHeartbeatBatch)

	s.ticketReads = batch.NewBatcher(s.readTicketBatch)
	s.matchReads = batch.NewBatcher(s.readMatchBatch)
	s.liveTicketIDReads = batch.NewBatcher(s.readLiveTicketIDBatch)
	s.playerStatusReads = batch.NewBatcher(s.readPlayerStatusBatch)
	s.opponentReads = batch.NewBatcher(s.loadOpponentBatch)
	return s
}

// SetMatchEndedHandler sets a function that is called with each match that this node ends, after the commit and before
// the notification. An ended match cannot become stale, so a subscriber need not read it back. Its Vacated lacks the
// seats that earlier transactions vacated. SetMatchEndedHandler must be called before the first write.
func (s *Store) SetMatchEndedHandler(handler func(*model.Match)) {
	s.onMatchEnded = handler
}

// Stalls returns the tracker of the calls on which deadlines depend.
func (s *Store) Stalls() *StallTracker {
	return s.stalls
}
