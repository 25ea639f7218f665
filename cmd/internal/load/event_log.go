package load

import (
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/api"
)

// rejectedOutcomePrefix precedes the error code in the outcome of a ticket that was not accepted.
const rejectedOutcomePrefix = "refused: "

// eventLog records everything that the simulated clients observe. It is safe for concurrent use. Methods whose names
// end in Locked require the caller to hold mu.
type eventLog struct {
	config      *rules.CompiledConfig
	asyncChecks sync.WaitGroup

	mu               sync.Mutex
	sendingStartedAt time.Time
	sendingEndedAt   time.Time
	isStopped        bool
	tickets          []*ticket
	completedCount   int // of tickets with isCompleted
	matches          map[api.ID]*match
	violations       []string

	undeservedStrikes  map[string]bool // by player ID
	resultCount        int
	realGamesCompleted int
	realGamesFailed    int
}

func newEventLog(compiledConfig *rules.CompiledConfig) *eventLog {
	return &eventLog{config: compiledConfig, matches: map[api.ID]*match{}, undeservedStrikes: map[string]bool{}}
}

func (l *eventLog) recordSendingStart() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendingStartedAt = time.Now()
	return l.sendingStartedAt
}

func (l *eventLog) recordSendingEnd() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sendingEndedAt = time.Now()
}

func (l *eventLog) addTicket(request api.TicketRequest, dueAt time.Time) *ticket {
	l.mu.Lock()
	defer l.mu.Unlock()

	added := &ticket{
		index:   len(l.tickets),
		request: request,
		members: make([]member, len(request.PlayerIDs)),
		dueAt:   dueAt,
	}
	l.tickets = append(l.tickets, added)
	return added
}

func (l *eventLog) countTickets() (sentCount, completedCount int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.tickets), l.completedCount
}

// recordAccepted records that Muster created ticket with the given ID.
func (l *eventLog) recordAccepted(ticket *ticket, id api.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ticket.id = id
	ticket.enqueueLatency = time.Since(ticket.dueAt)
}

// recordRejected records that the request to create ticket failed with code.
func (l *eventLog) recordRejected(ticket *ticket, code api.Code) {
	l.mu.Lock()
	defer l.mu.Unlock()

	ticket.unmatchedOutcome = rejectedOutcomePrefix + string(code)
	l.setCompletedLocked(ticket, true)
	if code == api.CodeInternal {
		l.addViolationLocked("a ticket request failed with an internal error")
	}
}

// recordResult counts a match result that Muster acknowledged.
func (l *eventLog) recordResult() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.resultCount++
}

// recordRealGame counts one player's connection to a real server.
func (l *eventLog) recordRealGame(isCompleted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if isCompleted {
		l.realGamesCompleted++
	} else {
		l.realGamesFailed++
	}
}

func (l *eventLog) addViolation(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addViolationLocked(format, args...)
}

func (l *eventLog) addViolationLocked(format string, args ...any) {
	l.violations = append(l.violations, fmt.Sprintf(format, args...))
}

// setCompletedLocked keeps completedCount in step. A completed ticket becomes incomplete if its match dissolves.
func (l *eventLog) setCompletedLocked(ticket *ticket, isCompleted bool) {
	if isCompleted && !ticket.isCompleted {
		l.completedCount++
	} else if !isCompleted && ticket.isCompleted {
		l.completedCount--
	}
	ticket.isCompleted = isCompleted
}

// stopRecording makes the log ignore further messages, and returns the accepted tickets that are neither completed nor
// admitted to a server.
func (l *eventLog) stopRecording() []*ticket {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.isStopped = true
	var remaining []*ticket
	for _, ticket := range l.tickets {
		if ticket.isCompleted || ticket.members[0].isAdmitted {
			continue
		}
		if ticket.id == 0 {
			ticket.unmatchedOutcome = rejectedOutcomePrefix + string(codeUnanswered)
		} else {
			remaining = append(remaining, ticket)
		}
	}
	return remaining
}

// recordFinalCancel records the response to cancelling a ticket after the drain. code is empty on success.
func (l *eventLog) recordFinalCancel(ticket *ticket, code api.Code) {
	l.mu.Lock()
	defer l.mu.Unlock()

	switch code {
	case api.CodeNotFound:
		l.addViolationLocked("ticket %s was acknowledged, and then lost", ticket.id)
	case api.CodeAlreadyMatched:
		ticket.unmatchedOutcome = OutcomeUnplaced
	default:
		ticket.unmatchedOutcome = OutcomeWaiting
	}
}
