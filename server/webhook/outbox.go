package webhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/sqlc"
)

// claimDuration is how long other nodes skip a claimed event. It leaves 10 s to record the result of the slowest request.
const claimDuration = requestTimeout + 10*time.Second

// event is a claimed row of the outbox. Attempts counts its failed attempts.
type event sqlc.OutboxLockFirstAttemptsRow

func (e event) isRetry() bool {
	return e.Attempts > 0
}

// attempt is a completed attempt.
type attempt struct {
	result
	rowID            int64
	previousFailures int32
	// configVersion was current when the event was claimed.
	configVersion int32
}

// outbox runs one webhook's statements on the outbox and webhook_suspensions tables. It is not safe for concurrent use.
type outbox struct {
	db      *db.DB
	webhook string
	urlHash int64

	firstAttemptWatermark db.ScanWatermark
	retryWatermark        db.ScanWatermark
}

// claim is the result of claimEvents.
type claim struct {
	firstAttempts []event
	retries       []event
	isSuspended   bool

	// No unclaimed event of the kind was due before these times. Zero means unknown.
	firstAttemptsScannedTo time.Time
	retriesScannedTo       time.Time
}

// recordAndClaim stores completed attempts and claims due events, in one transaction.
func (o *outbox) recordAndClaim(
	ctx context.Context,
	completed []attempt,
	isOutage bool,
	limits quota,
	configVersion int32,
) (claim, error) {
	var c claim
	err := o.db.Write(ctx, func(ctx context.Context, tx *db.Tx) error {
		err := o.recordAttempts(ctx, tx, completed, isOutage)
		if err != nil || limits.total == 0 {
			return err
		}
		c, err = o.claimEvents(ctx, tx, limits, configVersion)
		return err
	})
	if err != nil {
		return claim{}, fmt.Errorf("record attempts and claim events: %w", err)
	}
	if !c.firstAttemptsScannedTo.IsZero() {
		o.firstAttemptWatermark.Advance(c.firstAttemptsScannedTo)
	}
	if !c.retriesScannedTo.IsZero() {
		o.retryWatermark.Advance(c.retriesScannedTo)
	}
	return c, nil
}

// recordAttempts deletes delivered events, reschedules the others, and stores a suspension that a reply requested.
func (o *outbox) recordAttempts(ctx context.Context, tx *db.Tx, completed []attempt, isOutage bool) error {
	var deliveredIDs, undeliveredIDs []int64
	var failureCounts []int32
	var delays []time.Duration
	suspension := sqlc.WebhookSuspensionsExtendParams{Webhook: o.webhook, UrlHash: o.urlHash}

	slices.SortFunc(completed, func(a, b attempt) int { return cmp.Compare(a.rowID, b.rowID) })
	for _, a := range completed {
		switch a.outcome {
		case outcomeDelivered:
			deliveredIDs = append(deliveredIDs, a.rowID)
		case outcomeCancelled:
			undeliveredIDs = append(undeliveredIDs, a.rowID)
			failureCounts = append(failureCounts, a.previousFailures)
			delays = append(delays, 0)
		default:
			undeliveredIDs = append(undeliveredIDs, a.rowID)
			failureCounts = append(failureCounts, a.previousFailures+1)
			delays = append(delays, getRetryDelay(a.result, a.previousFailures, isOutage))
		}
		suspension.Pause = max(suspension.Pause, a.endpointPause)
		if a.outcome == outcomeGone {
			suspension.GoneConfigVersion = max(suspension.GoneConfigVersion, a.configVersion)
		}
	}

	if len(deliveredIDs) > 0 {
		tx.Defer(func(queries *sqlc.Queries) error {
			return queries.OutboxDelete(ctx, deliveredIDs)
		})
	}
	if len(undeliveredIDs) > 0 {
		tx.Defer(func(queries *sqlc.Queries) error {
			return queries.OutboxReschedule(ctx, failureCounts, undeliveredIDs, delays)
		})
	}
	if suspension.Pause > 0 || suspension.GoneConfigVersion > 0 {
		return tx.WebhookSuspensionsExtend(ctx, suspension)
	}
	return nil
}

func (o *outbox) claimEvents(ctx context.Context, tx *db.Tx, limits quota, configVersion int32) (c claim, err error) {
	c.isSuspended, err = tx.WebhookSuspensionsIsActive(ctx, o.webhook, o.urlHash, configVersion)
	if err != nil || c.isSuspended {
		return c, err
	}
	lockSteps := []func(context.Context, *db.Tx, quota, *claim) error{o.lockFirstAttempts, o.lockRetries}
	if limits.retriesFirst {
		slices.Reverse(lockSteps)
	}
	for _, lockEvents := range lockSteps {
		if err := lockEvents(ctx, tx, limits, &c); err != nil {
			return c, err
		}
	}
	var rowIDs []int64
	for _, e := range slices.Concat(c.firstAttempts, c.retries) {
		rowIDs = append(rowIDs, e.ID)
	}
	if len(rowIDs) == 0 {
		return c, nil
	}
	tx.Defer(func(queries *sqlc.Queries) error {
		return queries.OutboxClaim(ctx, claimDuration, rowIDs)
	})
	return c, nil
}

func (o *outbox) lockFirstAttempts(ctx context.Context, tx *db.Tx, limits quota, c *claim) (err error) {
	maxRows := int32(limits.total - len(c.retries))
	if maxRows == 0 {
		return nil
	}
	since := o.firstAttemptWatermark.GetScanStart(o.db)
	if limits.newestFirst { // this scan says nothing about older events, so the watermark stays
		c.firstAttempts, err = convertRows(tx.OutboxLockNewestFirstAttempts(ctx, o.webhook, since, maxRows))
		return err
	}
	c.firstAttempts, err = convertRows(tx.OutboxLockFirstAttempts(ctx, o.webhook, since, maxRows))
	if err != nil {
		return err
	}
	c.firstAttemptsScannedTo, err = getScanPosition(ctx, tx, c.firstAttempts)
	return err
}

func (o *outbox) lockRetries(ctx context.Context, tx *db.Tx, limits quota, c *claim) (err error) {
	maxRows := int32(min(limits.retries, limits.total-len(c.firstAttempts)))
	if maxRows == 0 {
		return nil
	}
	c.retries, err = convertRows(tx.OutboxLockRetries(ctx, o.webhook, o.retryWatermark.GetScanStart(o.db), maxRows))
	if err != nil {
		return err
	}
	c.retriesScannedTo, err = getScanPosition(ctx, tx, c.retries)
	return err
}

// getScanPosition returns the time before which an oldest-first scan found nothing.
func getScanPosition(ctx context.Context, tx *db.Tx, events []event) (time.Time, error) {
	if len(events) > 0 {
		return events[0].DueAt, nil
	}
	return tx.Now(ctx)
}

// eventRow is any of the identical row types that sqlc generates for the locking queries.
type eventRow interface {
	sqlc.OutboxLockFirstAttemptsRow | sqlc.OutboxLockNewestFirstAttemptsRow | sqlc.OutboxLockRetriesRow
}

func convertRows[Row eventRow](rows []Row, err error) ([]event, error) {
	events := make([]event, len(rows))
	for i, row := range rows {
		events[i] = event(row)
	}
	return events, err
}
