// Package allocator binds each accepted match to a warm game server, and keeps enough servers warm for the matches to
// come. One node of the cluster holds the allocator lease and does the work. The allocators of other nodes stand by.
//
// Binding and scaling run in separate loops, so that neither delays the other.
//
// A binding pass ([Allocator.RunOnce]):
//
//  1. Renews the lease when that is due, and stops if another node holds it.
//  2. Reads the ALLOCATING matches, longest wait first (pendingMatchReader).
//  3. Selects a warm server for each from a cache, and verifies the selection in the database (selector).
//  4. Dissolves the unserved matches whose requirements the current configuration cannot meet (binder).
//  5. Commits the bindings, and temporarily excludes the matches and servers that fail (binder).
//
// A scaling pass (fleetScaler.runOnce):
//
//  1. Reads a snapshot of the hosts, the server counts, the pending matches and the queue lengths.
//  2. Groups it by fleet, datacenter and build (capacityModel), and ranks the hosts for the selector.
//  3. Attributes each new match, pending match and queue to the groups that will serve it (forecastDemand).
//  4. Computes the warm target of each group (package scaler).
//  5. Requests server starts from hosts, and retires surplus servers (planScaling).
//  6. Publishes the targets in the warm_targets table and as metrics.
//
// The lease and the caches are optimizations. A binding is a conditional update and servers.match_id is unique, so two
// allocators that run at once cannot bind a server twice. Both passes start from the tables, so a new lease holder
// continues the work of one that crashed.
package allocator
