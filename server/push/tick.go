package push

import (
	"context"
	"math"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

const (
	// tickInterval is the resolution of every watch's timers.
	tickInterval = 250 * time.Millisecond
	// minProgressInterval is the minimum time between a player's searching messages. Once the band has stopped
	// widening, the interval grows to the time waited divided by progressBackoffDivisor.
	minProgressInterval    = 2 * time.Second
	progressBackoffDivisor = 4
	// A new estimate is sent only if it differs from the last one by more than both of these.
	minEstimateChangeSeconds  = 1
	minEstimateChangeFraction = 0.5
	// serverWaitMessageDelay is how long a match waits for a server before its players get a waiting message.
	serverWaitMessageDelay = 500 * time.Millisecond
	// auditTicketCount is how many watched tickets each tick marks as dirty, in case their notification was lost.
	auditTicketCount = 50
)

// watchTimers is what a watch needs in order to send timed messages and pings without a query.
type watchTimers struct {
	gameMode          string
	ticket            *rules.Ticket
	queuedAt          time.Time // by this node's clock
	sentBand          float64
	sentEstimatedWait float64
	nextProgressAt    time.Time     // zero if no searching or waiting message is scheduled
	disconnectGrace   time.Duration // 0 if the client needs no pings
	nextPingAt        time.Time
	scheduledTick     int64 // the slot of timerWheel in which the watch is due
}

// startSearchingLocked records that watch's ticket is queued. A player's watch, unlike a backend's, then gets a
// searching message whenever the band or the estimate changes.
func (h *Hub) startSearchingLocked(watch *watch, gameMode string, ticket *rules.Ticket, queuedAt time.Time) {
	watch.isSearching = true
	watch.matchID = 0
	watch.firstMatchID = 0

	timers := watchTimers{gameMode: gameMode, queuedAt: queuedAt}
	timers.sentBand, timers.sentEstimatedWait = h.estimate(gameMode, ticket, time.Since(queuedAt))
	if mode, ok := h.configs.Current().Modes[gameMode]; ok {
		timers.disconnectGrace = mode.DisconnectGrace
	}
	if watch.playerID != "" {
		timers.ticket = ticket
		timers.nextProgressAt = time.Now().Add(minProgressInterval)
	}
	watch.timers = timers
	h.timerWheel.schedule(watch)
}

func (w *watch) sendSearching() {
	w.sendMessage(api.Message{
		Type:                 api.MessageSearching,
		SearchBand:           &w.timers.sentBand,
		EstimatedWaitSeconds: &w.timers.sentEstimatedWait,
	})
}

// scheduleServerWaitLocked schedules the waiting message of a match that has already waited for the given time.
func (h *Hub) scheduleServerWaitLocked(watch *watch, waited time.Duration) {
	watch.timers = watchTimers{nextProgressAt: time.Now().Add(serverWaitMessageDelay - waited)}
	h.timerWheel.schedule(watch)
}

// runTick sends the timed messages and pings that are due, and renews the presence of the clients that have responded.
func (h *Hub) runTick(ctx context.Context) error {
	h.mu.Lock()
	duePings := h.fireTimersLocked(time.Now())
	h.markAuditSampleLocked()
	presentTickets := h.presentTickets
	h.presentTickets = ticketsByGrace{}
	h.mu.Unlock()

	for socket, tickets := range duePings {
		go h.checkPresence(socket, tickets)
	}
	return h.renewPresence(ctx, presentTickets)
}

// fireTimersLocked sends the timed messages that are due, and returns the sockets to ping with their tickets.
func (h *Hub) fireTimersLocked(now time.Time) map[*Socket]ticketsByGrace {
	duePings := map[*Socket]ticketsByGrace{}
	for _, watch := range h.timerWheel.takeDue(now) {
		timers := &watch.timers
		if !timers.nextProgressAt.IsZero() && now.After(timers.nextProgressAt) {
			h.sendProgressLocked(watch, now)
		}
		if timers.disconnectGrace > 0 && now.After(timers.nextPingAt) {
			timers.nextPingAt = now.Add(timers.disconnectGrace / pingsPerGrace)
			if duePings[watch.socket] == nil {
				duePings[watch.socket] = ticketsByGrace{}
			}
			duePings[watch.socket].add(timers.disconnectGrace, watch.ticketID)
		}
		h.timerWheel.schedule(watch)
	}
	return duePings
}

// markAuditSampleLocked relies on the random start of a map iteration. It does not trigger the ticket loop.
func (h *Hub) markAuditSampleLocked() {
	markedCount := 0
	for ticketID := range h.watchesByTicket {
		h.dirtyTickets[ticketID] = struct{}{}
		markedCount++
		if markedCount == auditTicketCount {
			return
		}
	}
}

func (h *Hub) sendProgressLocked(watch *watch, now time.Time) {
	if !watch.isSearching {
		watch.sendWaiting(api.ForServer)
		watch.timers = watchTimers{}
		return
	}

	timers := &watch.timers
	waited := now.Sub(timers.queuedAt)
	band, estimatedWait := h.estimate(timers.gameMode, timers.ticket, waited)
	interval := minProgressInterval
	if band == timers.sentBand {
		interval = max(minProgressInterval, waited/progressBackoffDivisor)
	}
	timers.nextProgressAt = now.Add(interval)

	minChange := max(minEstimateChangeSeconds, timers.sentEstimatedWait*minEstimateChangeFraction)
	if band > timers.sentBand || math.Abs(estimatedWait-timers.sentEstimatedWait) > minChange {
		timers.sentBand = max(band, timers.sentBand)
		timers.sentEstimatedWait = estimatedWait
		watch.sendSearching()
	}
}
