package load

import (
	"context"
	"slices"
	"time"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const strikeCheckTimeout = time.Minute

// strikeReasons are the cancellation reasons that can come with a strike.
var strikeReasons = []api.Reason{api.ReasonDeclined, api.ReasonNoAnswer, api.ReasonNoShow, api.ReasonLeft}

// checkStrike is called for players with behaviorPlay. It records a violation if message cancels the ticket and the
// player is now in a cooldown. It reads the cooldown immediately, because the API shows a strike only until its
// cooldown ends.
func (r *runner) checkStrike(ctx context.Context, playerID string, message *api.Message) {
	if message.Type != api.MessageCancelled || !slices.Contains(strikeReasons, message.Reason) {
		return
	}

	r.events.startAsyncCheck(func() {
		ctx, cancel := context.WithTimeout(ctx, strikeCheckTimeout)
		defer cancel()

		var standing *api.Standing
		err := r.callWithRetry(ctx, func(node *client.Client) error {
			var err error
			standing, err = node.Standing(ctx, playerID)
			return err
		})
		if err != nil {
			r.events.addViolation("cannot read the cooldown of player %s: %v", playerID, err)
			return
		}
		if standing.Cooldown != nil {
			r.events.recordUndeservedStrike(playerID, standing.Cooldown.Reason)
		}
	})
}

// startAsyncCheck runs check in a goroutine that Run waits for. It does nothing after stopRecording.
func (l *eventLog) startAsyncCheck(check func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isStopped {
		l.asyncChecks.Go(check)
	}
}

func (l *eventLog) recordUndeservedStrike(playerID string, reason api.Reason) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.undeservedStrikes[playerID] {
		l.undeservedStrikes[playerID] = true
		l.addViolationLocked("player %s did not misbehave, but got a strike for %s", playerID, reason)
	}
}
