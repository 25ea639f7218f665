// Package lease distributes named units of work, such as matchmaking pools, among the live nodes of a group.
//
// # Invariants
//
//   - A lease is a session-level advisory lock. PostgreSQL grants it to at most one session, and releases it when that
//     session ends.
//   - A lease is an optimization that prevents duplicate work. It can expire before its holder notices, so every write
//     must still check the state that it expects.
//   - The members of a group are the sessions that hold its shared advisory lock. There is no leader: each member
//     computes the same assignment from the list of members and the list of names.
//   - A member never waits for a lease. It releases those that are no longer assigned to it, and tries to acquire those
//     that are. A handover therefore takes up to one [RenewalInterval] on each of the two nodes.
//   - A session that is idle for leaseTimeout is terminated by PostgreSQL, so a frozen node loses its leases.
//     [TerminateStaleNodes] covers the cases that PostgreSQL's timeouts miss.
//
// Nodes of different releases run together during an upgrade, so the lock keys and the assignment must not change.
package lease
