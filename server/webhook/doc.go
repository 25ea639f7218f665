// Package webhook delivers the events in the outbox table, signed as Standard Webhooks specifies.
//
// Every API node runs one sender for each configured webhook. A sender repeats one transaction: it records the results
// of completed attempts, and claims due events by moving their due_at into the future. Each claimed event is then
// posted by its own goroutine, so no attempt waits for another.
//
// The guarantees are:
//
//   - Delivery is at least once, in no fixed order. A row is deleted only after a 2xx reply, after give_up_after or
//     max_backlog is exceeded, or after its webhook is removed. The claims of a killed node expire.
//   - Memory is bounded. The backlog stays in the table, and a sender holds at most maxInFlight events.
//   - First attempts are claimed before retries, and retries use at most half of maxInFlight.
//   - A failing receiver gets few requests (see throttle), and is sent its backlog soon after it recovers (see
//     getRetryDelay).
//
// The throttle limits the request rate and not the concurrency, because under a concurrency limit of 1 a single slow
// reply would block every other event until requestTimeout.
package webhook
