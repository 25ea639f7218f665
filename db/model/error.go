package model

import (
	"fmt"
	"time"
)

// Error is the rejection of a request: invalid input, or a conflict with the current state. Its Detail is safe to
// show to the caller. Package server maps its Code to an HTTP status.
type Error struct {
	Code   Code
	Detail string
	// Field is the request field that caused the error, or "".
	Field string
	// Subject is the name of the attribute or rule that the error is about, or "".
	Subject string
	// PlayerID is the player who may not queue, or "".
	PlayerID string
	// TicketID is the live ticket that contains PlayerID, or 0.
	TicketID ID
	// PartyID is the party that the player is a member of, or 0.
	PartyID ID
	// EndsAt is the end of the player's cooldown or ban. It is zero for a permanent ban.
	EndsAt time.Time
}

// NewError returns an Error whose Detail is formatted as by fmt.Sprintf.
func NewError(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// WithField sets Field and returns e.
func (e *Error) WithField(field string) *Error {
	e.Field = field
	return e
}

// Error returns Detail, prefixed with Field if that is set.
func (e *Error) Error() string {
	if e.Field == "" {
		return e.Detail
	}
	return e.Field + ": " + e.Detail
}
