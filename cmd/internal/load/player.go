package load

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/muster/muster/cmd/internal/examplegame"
	"github.com/muster/muster/server/api"
)

// allMembers is the member index of a message that applies to every player of a ticket, as on a backend socket.
const allMembers = -1

// behavior is what a simulated player does once matched.
type behavior uint8

const (
	behaviorPlay    behavior = iota // accepts, connects and stays until the end
	behaviorDecline                 // declines the ready check
	behaviorNoShow                  // never connects
	behaviorLeave                   // disconnects during the game
)

// assignBehaviors gives each member of ticket a random behavior and reaction time.
func (r *runner) assignBehaviors(rng *rand.Rand, ticket *ticket) {
	for i := range ticket.members {
		member := &ticket.members[i]
		member.behavior = r.sampleBehavior(rng)
		if r.ReactionTime > 0 {
			member.reactionTime = time.Duration(rng.Int64N(int64(r.ReactionTime)))
		}
	}
}

func (r *runner) sampleBehavior(rng *rand.Rand) behavior {
	sample := rng.Float64()
	switch {
	case sample < r.Decliners:
		return behaviorDecline
	case sample < r.Decliners+r.NoShows:
		return behaviorNoShow
	case sample < r.Decliners+r.NoShows+r.Leavers:
		return behaviorLeave
	default:
		return behaviorPlay
	}
}

// handleMessage handles a message received on the socket of the member at memberIndex, or of allMembers. It reports
// whether every member on that socket has now received their final message. sendFrame answers a ready check.
func (r *runner) handleMessage(
	ctx context.Context,
	ticket *ticket,
	memberIndex int,
	message *api.Message,
	sendFrame func(api.Frame),
) bool {
	if r.OnMatched != nil && message.Type == api.MessageMatched {
		r.OnMatched(message.MatchID)
	}

	areAllDone := true
	for i, playerID := range ticket.request.PlayerIDs {
		if memberIndex != allMembers && memberIndex != i {
			continue
		}
		var isDone bool
		if message.PlayerID == "" || message.PlayerID == playerID {
			isDone = r.handleMemberMessage(ctx, ticket, i, message, sendFrame)
		} else {
			isDone = ticket.members[i].isDone
		}
		areAllDone = areAllDone && isDone
	}
	return areAllDone
}

// handleMemberMessage records message for one member and acts on it according to their behavior. It reports whether
// the member has received their final message.
func (r *runner) handleMemberMessage(
	ctx context.Context,
	ticket *ticket,
	memberIndex int,
	message *api.Message,
	sendFrame func(api.Frame),
) bool {
	playerID := ticket.request.PlayerIDs[memberIndex]
	member := &ticket.members[memberIndex]

	// A reconnected socket repeats the server message, and the player must not join twice.
	shouldJoin := message.Type == api.MessageServer &&
		member.behavior != behaviorNoShow &&
		!r.events.isAdmitted(member, message.MatchID)

	// These steps precede recordMessage, because the run can end as soon as the last message is recorded.
	if shouldJoin && member.reactionTime == 0 {
		r.joinServer(ctx, ticket, memberIndex, message)
	}
	if member.behavior == behaviorPlay {
		r.checkStrike(ctx, playerID, message)
	}

	isDone := r.events.recordMessage(ticket, memberIndex, message, r.shouldWatchUntilMatchEnd())

	if shouldJoin && member.reactionTime > 0 {
		r.scheduleJoin(ctx, ticket, memberIndex, *message)
	}
	if message.AcceptDeadlineMs > 0 {
		frame := api.Frame{Type: api.FrameAccept, MatchID: message.MatchID, PlayerID: playerID}
		if member.behavior == behaviorDecline {
			frame.Type = api.FrameDecline
		}
		r.runAfter(ctx, member.reactionTime, func() { sendFrame(frame) })
	}
	return isDone
}

// runAfter calls action after delay, unless ctx is cancelled first. If delay is zero, it calls action synchronously.
func (r *runner) runAfter(ctx context.Context, delay time.Duration, action func()) {
	if delay == 0 {
		action()
		return
	}
	r.goroutines.Go(func() {
		if sleepUnlessCancelled(ctx, delay) {
			action()
		}
	})
}

// scheduleJoin calls joinServer after the member's reaction time, if they are still in the match then.
func (r *runner) scheduleJoin(ctx context.Context, ticket *ticket, memberIndex int, message api.Message) {
	member := &ticket.members[memberIndex]
	r.runAfter(ctx, member.reactionTime, func() {
		if r.events.isInMatch(member, message.MatchID) {
			r.joinServer(ctx, ticket, memberIndex, &message)
		}
	})
}

// joinServer connects a member to the real or simulated server that message names.
func (r *runner) joinServer(ctx context.Context, ticket *ticket, memberIndex int, message *api.Message) {
	isLeaver := ticket.members[memberIndex].behavior == behaviorLeave
	if slices.Contains(r.RealDatacenters, message.Datacenter) {
		address := message.Address
		token := message.Token
		r.goroutines.Go(func() { r.playRealGame(ctx, address, token, isLeaver) })
	} else if r.fleet != nil {
		r.fleet.connectPlayer(message, ticket.request.PlayerIDs[memberIndex], isLeaver)
	}
}

// playRealGame stays connected until the game ends or, for a leaver, until the leave delay has elapsed. It does not
// reconnect: if the server fails, Muster ends the match and reports that on the ticket's socket.
func (r *runner) playRealGame(ctx context.Context, address, token string, isLeaver bool) {
	if isLeaver {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.getLeaveDelay())
		defer cancel()
	}

	_, err := examplegame.Play(ctx, address, token)
	if ctx.Err() == nil {
		r.events.recordRealGame(err == nil)
	}
}
