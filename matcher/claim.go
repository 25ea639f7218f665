package matcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
)

const (
	// maxTicketsPerTransaction limits the time for which a transaction holds row locks to about 20 ms. A claim exceeds
	// it by less than one proposal.
	maxTicketsPerTransaction = 600
	// maxConcurrentClaims lets the database use more than one core for a busy pool.
	maxConcurrentClaims = 4

	// A pass claims for claimTimeFactor times its planning time, but for at least minClaimTime and at most
	// maxClaimTime. The next pass then reads new arrivals, and plans the unclaimed tickets again.
	claimTimeFactor = 3
	minClaimTime    = 250 * time.Millisecond
	maxClaimTime    = 2 * time.Second

	// overloadGracePeriod is how long passes may leave proposals unclaimed before the API rejects new tickets.
	overloadGracePeriod = 3 * time.Second
)

// claimBatch is the proposals that one transaction claims, and its outcome.
type claimBatch struct {
	proposals []modeProposal
	results   []error // one for each proposal, as validateAndCommit returns them; valid only if err is nil
	err       error   // the failure of the whole transaction
}

// claimProposals claims the proposals of all modes until the claim time is used up. The mode with the fewest proposals
// goes first, so that a long queue does not delay a short one. An error means that the database is unavailable.
func (m *Matcher) claimProposals(ctx context.Context, proposalsByMode [][]modeProposal, now time.Time) error {
	slices.SortFunc(proposalsByMode, func(a, b []modeProposal) int { return cmp.Compare(len(a), len(b)) })
	claimTime := min(max(minClaimTime, claimTimeFactor*m.planningTime), maxClaimTime)
	deadline := time.Now().Add(claimTime)

	remaining := slices.Concat(proposalsByMode...)
	for len(remaining) > 0 {
		var batches []*claimBatch
		for len(batches) < maxConcurrentClaims && len(remaining) > 0 {
			count := countNextBatch(remaining)
			batches = append(batches, &claimBatch{proposals: remaining[:count:count]})
			remaining = remaining[count:]
		}
		if err := m.claimBatches(ctx, batches, now); err != nil {
			return err
		}
		if len(remaining) > 0 && time.Now().After(deadline) {
			m.reportOverload(remaining)
			return nil
		}
	}
	m.overloadedSince = time.Time{}
	return nil
}

// countNextBatch returns the length of the shortest prefix of proposals that has maxTicketsPerTransaction tickets, or
// len(proposals) if there is none.
func countNextBatch(proposals []modeProposal) int {
	ticketCount := 0
	for i, proposal := range proposals {
		ticketCount += len(proposal.match.Entries)
		if ticketCount >= maxTicketsPerTransaction {
			return i + 1
		}
	}
	return len(proposals)
}

// reportOverload schedules another pass for the unclaimed proposals, which are grouped by mode. Once the overload has
// lasted for overloadGracePeriod, it also publishes TopicOverload for each of their modes.
func (m *Matcher) reportOverload(unclaimed []modeProposal) {
	m.wakeLoop()
	if m.overloadedSince.IsZero() {
		m.overloadedSince = m.planningStartedAt
	}
	if time.Since(m.overloadedSince) <= overloadGracePeriod {
		return
	}

	for i, proposal := range unclaimed {
		if i == 0 || proposal.mode != unclaimed[i-1].mode {
			m.notifier.Publish(notify.TopicOverload, db.HashName(proposal.mode.Name))
		}
	}
}

// claimBatches commits batches concurrently, and then applies their results. An error means that the database is
// unavailable.
func (m *Matcher) claimBatches(ctx context.Context, batches []*claimBatch, now time.Time) error {
	// An earlier batch of this pass may have put a mode into backoff.
	isInBackoff := func(proposal modeProposal) bool {
		return m.cache.modeQueues[proposal.mode.Name].backoffUntil.After(m.planningStartedAt)
	}
	var commits sync.WaitGroup
	for _, claim := range batches {
		claim.proposals = slices.DeleteFunc(claim.proposals, isInBackoff)
		if len(claim.proposals) > 0 {
			commits.Go(func() { m.commitBatch(db.WithoutLockRetries(ctx), claim, now) })
		}
	}
	commits.Wait()

	// Every batch is processed even after an error, because the others may have committed.
	var firstErr error
	for _, claim := range batches {
		if claim.err == nil {
			m.applyResults(claim, now)
			continue
		}
		err := m.bisectFailedBatch(ctx, claim, now)
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// bisectFailedBatch retries a failed batch in smaller parts, to commit the proposals that are not at fault. A proposal
// that a lock blocks is left to a later pass. Any other failing proposal puts its mode into backoff. An error means
// that the database is unavailable.
func (m *Matcher) bisectFailedBatch(ctx context.Context, claim *claimBatch, now time.Time) error {
	retryPart := func(ctx context.Context, proposals []modeProposal) error {
		part := &claimBatch{proposals: proposals}
		m.commitBatch(ctx, part, now)
		if part.err != nil {
			return part.err
		}
		m.applyResults(part, now)
		return nil
	}

	var unavailableErr error
	handleFailure := func(failed []modeProposal, err error) {
		switch {
		case db.IsLockTimeout(err):
			m.excludeBlockedBackfills(failed)
		case db.IsUnavailable(err) || ctx.Err() != nil:
			if unavailableErr == nil {
				unavailableErr = err
			}
		default:
			m.cache.modeQueues[failed[0].mode.Name].startBackoff(err)
		}
	}

	batch.Bisect(ctx, claim.proposals, claim.err, retryPart, handleFailure)
	return unavailableErr
}

// commitBatch runs the transaction of claim, and stores its outcome in claim. A panic is stored as an error.
func (m *Matcher) commitBatch(ctx context.Context, claim *claimBatch, now time.Time) {
	defer func() {
		cause := recover()
		if cause != nil {
			claim.err = newPanicError(cause)
		}
	}()
	claim.results, claim.err = validateAndCommit(ctx, m.store, claim.proposals, now)
}

// applyResults updates the cache and the metrics after a batch has committed.
func (m *Matcher) applyResults(claim *claimBatch, now time.Time) {
	for i, proposal := range claim.proposals {
		result := claim.results[i]
		switch {
		case result == nil:
			m.handleWonClaim(proposal, now)
		case errors.Is(result, store.ErrClaimLost):
			m.handleLostClaim(proposal, result)
		default:
			m.cache.modeQueues[proposal.mode.Name].reportFailure(fmt.Errorf("a proposal violates a rule: %w", result))
		}
	}
}

// handleLostClaim schedules a check of which tickets of the proposal are still queued.
func (m *Matcher) handleLostClaim(proposal modeProposal, claimErr error) {
	claimsTotal.WithLabelValues(proposal.mode.Name, "lost").Inc()
	m.excludeSkippedTickets(claimErr)
	for _, entry := range proposal.match.Entries {
		m.reader.invalidations.invalidateTickets([]int64{entry.Ticket.ID})
	}
}

// handleWonClaim evicts the claimed tickets from the cache, and records their waits and the quality of the match.
func (m *Matcher) handleWonClaim(proposal modeProposal, now time.Time) {
	modeName := proposal.mode.Name
	claimsTotal.WithLabelValues(modeName, "won").Inc()
	if !proposal.isBackfill() {
		quality := proposal.mode.MeasureQuality(proposal.match)
		matchSpread.WithLabelValues(modeName).Observe(quality.Spread)
		matchTeamGap.WithLabelValues(modeName).Observe(quality.Gap)
	}

	waitObserver := waitSeconds.WithLabelValues(modeName)
	for _, entry := range proposal.match.Entries {
		if entry.IsSeated() {
			continue // The ticket was in the match before this backfill.
		}
		waitObserver.Observe(entry.Wait(now).Seconds())
		ticket, leasedPool := m.cache.removeTicket(entry.Ticket.ID)
		if leasedPool != nil {
			leasedPool.recordMatch(ticket, now)
		}
	}
}
