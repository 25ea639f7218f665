// Package store reads and changes Muster's live state: tickets, players, parties, matches, seats, hosts and servers.
// It takes and returns the types of db/model, and rejects a request with a *model.Error. It knows neither HTTP nor the
// rules by which tickets are matched.
//
// # Writes
//
// A write that can affect a ticket or a match is one transaction, a unitOfWork, with three steps:
//
//  1. Lock and load the rows, in the order that unitOfWork documents.
//  2. Change the copies in memory. The state machine in db/model advances each match as far as it can go.
//  3. Write the net effect, with its webhook events, in a few set-based statements. Then commit, and publish the
//     notifications.
//
// So a decline, a timeout and a failed server all dissolve a match through the same code, and a match that ends as soon
// as it forms is written only to history.
//
// # Batching
//
// Frequent operations go through a batch.Batcher, which merges concurrent calls into one transaction. Such an operation
// has an exported method that submits its items, and a method named ...Batch that runs the transaction. The rejection of
// one item is that item's Result, and does not fail the others.
//
// # Files
//
// File names start with their aggregate: ticket_, player_, party_, match_, host_ and server_. The unit_of_work files
// write the changes, and the sweeper files enforce deadlines. The outage and stall files ensure that no player is
// penalized for a deadline that passed while Muster itself was unavailable.
package store
