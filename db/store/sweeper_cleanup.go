package store

import (
	"context"
	"time"
)

// stallRetention is how long the record of a stall is kept.
const stallRetention = 24 * time.Hour

// sweepIdempotencyKeys deletes the expired idempotency keys.
func sweepIdempotencyKeys(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	deletedRows, err := u.tx.IdempotencyKeysDeleteExpired(ctx, current.since, current.maxRows)
	current.foundCount = len(deletedRows)
	return err
}

// sweepCooldowns deletes the cooldowns rows of players whose strikes have all decayed.
func sweepCooldowns(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	deletedRows, err := u.tx.CooldownsDeleteDecayed(ctx, u.config.Cooldowns.ForgetAfter.Seconds(), current.maxRows)
	current.foundCount = len(deletedRows)
	return err
}

// sweepStalls deletes the stalls that are older than stallRetention.
func sweepStalls(ctx context.Context, u *unitOfWork, current *sweepBatch) error {
	deletedRows, err := u.tx.StallsDeleteOld(ctx, stallRetention, current.maxRows)
	current.foundCount = len(deletedRows)
	return err
}
