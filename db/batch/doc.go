// Package batch combines concurrent writes into one transaction, and isolates the items that make a batch fail.
//
// # Invariants
//
//   - The items of one call of [Batcher.Submit] are always in the same flush, so they succeed or fail together.
//   - Every call completes exactly once, with a result for each item or with an error.
//   - An invalid item fails only its own call, and a locked row delays only the calls that need it. [Bisect] finds
//     them by attempting halves of the failed batch.
//   - A flush that failed because the database is unavailable is not repeated, because it may have been committed.
//     A lock timeout is the exception: it guarantees a rollback.
//   - Every queue is bounded. A call that finds its queue full fails immediately with db.ErrOverloaded.
//   - An idle Batcher has no goroutine, so it does not have to be started or closed.
//
// Background loops, which select their own batches, call [Bisect] directly. They use [Exclusions] to omit the failed
// rows from their next batches.
package batch
