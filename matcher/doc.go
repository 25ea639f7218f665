// Package matcher turns queued tickets into matches.
//
// The queue of each mode and region is divided by rating into one or more pools. The matchers of all nodes share the
// pools through advisory-lock leases. Each keeps the tickets that it needs in memory, and plans from those.
//
// A pass ([Matcher.RunOnce]):
//
//  1. Renews and rebalances the leases, and adapts the ticket cache if they or the configuration have changed
//     (leaseAssignment, ticketCache).
//  2. Synchronizes the cache with the database. It reads only what has changed, and locks nothing (queueReader).
//     [Matcher.Run] skips this step while no notification arrives.
//  3. Plans the new matches and the backfills of each mode in memory (modeQueue, package plan).
//  4. Validates each proposal, locks its tickets with SKIP LOCKED and claims them, in transactions of bounded size
//     (claim.go).
//  5. Publishes the statistics of its pools, and splits or merges pools according to their traffic (pool_statistics.go,
//     repartition.go).
//
// The cache and the leases are optimizations, and may be stale. A claim is a conditional update of all the tickets of a
// proposal, so staleness can make a claim fail, but cannot put a ticket in two matches.
//
// Failures are isolated. A mode whose planner panics or whose claims fail backs off while the other modes continue, and
// a row that another session keeps locked is left out of the plans (blockedRows).
package matcher
