// Package model defines Muster's entities (tickets, matches, seats, parties, hosts and servers), their states and
// their errors, and the state machine of a match. match_state_machine.go has the diagram of the states.
//
// The package is pure: it uses no database, network or clock, and takes the time as an argument. Package store loads
// and saves its types.
package model
