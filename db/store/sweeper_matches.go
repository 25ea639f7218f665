package store

import (
	"context"

	"github.com/muster/muster/db/sqlc"
)

// sweepMatches locks the matches that have an expired deadline, which applies it.
func sweepMatches(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	rows, err := u.tx.MatchesLockDue(ctx, current.since, current.maxRows)
	if err != nil {
		return err
	}
	rows = selectRows(current, rows, func(row sqlc.Match) int64 { return row.ID })
	if err := u.loadLockedMatches(ctx, rows); err != nil {
		return err
	}

	for _, match := range u.matches {
		isStillDue := !match.State.IsTerminal() && !match.GetDueAt().After(u.now)
		if isStillDue {
			current.postponedCount++
		}
	}
	return nil
}
