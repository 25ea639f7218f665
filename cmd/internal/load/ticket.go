package load

import (
	"cmp"
	"time"

	"github.com/muster/muster/server/api"
)

// ticket is one arrival and what was observed of it. eventLog.mu guards the fields from id on, and the observed
// fields of members.
type ticket struct {
	index   int // in eventLog.tickets
	request api.TicketRequest
	members []member  // parallel to request.PlayerIDs
	dueAt   time.Time // the scheduled send time, from which latency and wait are measured

	id               api.ID // zero until the ticket is accepted
	enqueueLatency   time.Duration
	unmatchedOutcome string // the key in Report.Unmatched; empty for a matched ticket
	isCompleted      bool   // the drain does not wait for this ticket
}

// member is one player of a ticket. The observed state is kept for each, because each may have their own socket.
type member struct {
	behavior     behavior
	reactionTime time.Duration // the delay before answering a ready check, and before connecting

	matchID          api.ID
	dissolvedMatchID api.ID        // from the last dissolved message
	wait             time.Duration // from dueAt to the last matched message
	isAdmitted       bool          // has received the server or ready message of matchID
	isDone           bool          // has received a final message
}

// match is a match as its players observed it.
type match struct {
	seats       []seat // in the order of the matched messages, so backfilled players come last
	address     string
	datacenter  string
	admittedAt  time.Time // of the first server or ready message
	isDissolved bool
}

// seat is one matched message.
type seat struct {
	ticket      *ticket
	memberIndex int
	team        string
	wait        time.Duration
}

func (s seat) getPlayerID() string {
	return s.ticket.request.PlayerIDs[s.memberIndex]
}

// getSkill returns the player's skill, or nil if the request does not state it.
func (s seat) getSkill() *float64 {
	request := &s.ticket.request
	return cmp.Or(request.Players[s.getPlayerID()].Skill, request.Skill)
}

// getLatencies returns the player's own latencies, or else those of the ticket.
func (s seat) getLatencies() []api.Latency {
	request := &s.ticket.request
	latencies := request.Players[s.getPlayerID()].Latency
	if latencies != nil {
		return latencies
	}
	return request.Latency
}
