package loop

import (
	"context"
	"log/slog"
	"slices"
)

// maxRecentErrorCount is above 1 because, during an outage, a loop alternates between a few errors.
const maxRecentErrorCount = 8

// failureLog logs the failures of one loop without repeating itself.
type failureLog struct {
	log      *slog.Logger
	loopName string
	// recentErrors has the messages logged since the last successful pass, oldest first.
	recentErrors []string
}

// recordFailure logs err, unless the same message is among recentErrors.
func (f *failureLog) recordFailure(ctx context.Context, err error) {
	message := err.Error()
	if slices.Contains(f.recentErrors, message) {
		return
	}
	if len(f.recentErrors) == maxRecentErrorCount {
		f.recentErrors = f.recentErrors[1:]
	}
	f.recentErrors = append(f.recentErrors, message)
	f.log.ErrorContext(ctx, "pass failed", "loop", f.loopName, "error", err)
}

// recordSuccess logs the recovery if the previous pass failed.
func (f *failureLog) recordSuccess(ctx context.Context) {
	if len(f.recentErrors) == 0 {
		return
	}
	f.recentErrors = nil
	f.log.InfoContext(ctx, "loop recovered", "loop", f.loopName)
}
