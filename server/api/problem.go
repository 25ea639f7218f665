package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/muster/muster/db/model"
)

// Code is the machine-readable type of an error. Codes are stable across releases; Problem.Detail is not.
type Code = model.Code

// The error codes.
const (
	CodeMalformed         = model.CodeMalformed
	CodeInvalid           = model.CodeInvalid
	CodeUnknownMode       = model.CodeUnknownMode
	CodeUnknownRegion     = model.CodeUnknownRegion
	CodeUnknownDatacenter = model.CodeUnknownDatacenter
	CodeUnknownFleet      = model.CodeUnknownFleet
	CodePartyTooLarge     = model.CodePartyTooLarge
	CodePingTooHigh       = model.CodePingTooHigh
	CodeUpdateRequired    = model.CodeUpdateRequired
	CodeKeyReused         = model.CodeKeyReused
	CodeUnauthorized      = model.CodeUnauthorized
	CodeForbidden         = model.CodeForbidden
	CodeCooldown          = model.CodeCooldown
	CodeBanned            = model.CodeBanned
	CodeNotFound          = model.CodeNotFound
	CodeRequestTimeout    = model.CodeRequestTimeout
	CodePlayerTaken       = model.CodePlayerTaken
	CodeAlreadyMatched    = model.CodeAlreadyMatched
	CodeAlreadyAccepted   = model.CodeAlreadyAccepted
	CodeMatchOver         = model.CodeMatchOver
	CodeInParty           = model.CodeInParty
	CodePartyFull         = model.CodePartyFull
	CodePartyChanged      = model.CodePartyChanged
	CodeWrongState        = model.CodeWrongState
	CodeModePaused        = model.CodeModePaused
	CodeGone              = model.CodeGone
	CodeTooLarge          = model.CodeTooLarge
	CodeRateLimited       = model.CodeRateLimited
	CodeInternal          = model.CodeInternal
	CodeOverloaded        = model.CodeOverloaded
	CodeUnavailable       = model.CodeUnavailable
)

// statusByCode has the codes whose HTTP status is not 422.
var statusByCode = map[Code]int{
	CodeMalformed:       http.StatusBadRequest,
	CodeUnauthorized:    http.StatusUnauthorized,
	CodeForbidden:       http.StatusForbidden,
	CodeCooldown:        http.StatusForbidden,
	CodeBanned:          http.StatusForbidden,
	CodeNotFound:        http.StatusNotFound,
	CodeRequestTimeout:  http.StatusRequestTimeout,
	CodePlayerTaken:     http.StatusConflict,
	CodeAlreadyMatched:  http.StatusConflict,
	CodeAlreadyAccepted: http.StatusConflict,
	CodeMatchOver:       http.StatusConflict,
	CodeInParty:         http.StatusConflict,
	CodePartyFull:       http.StatusConflict,
	CodePartyChanged:    http.StatusConflict,
	CodeWrongState:      http.StatusConflict,
	CodeModePaused:      http.StatusConflict,
	CodeGone:            http.StatusGone,
	CodeTooLarge:        http.StatusRequestEntityTooLarge,
	CodeRateLimited:     http.StatusTooManyRequests,
	CodeInternal:        http.StatusInternalServerError,
	CodeOverloaded:      http.StatusServiceUnavailable,
	CodeUnavailable:     http.StatusServiceUnavailable,
}

// Problem is the body of every error response, in the format of RFC 9457.
type Problem struct {
	Title    string    `json:"title"`
	Status   int       `json:"status"`
	Code     Code      `json:"code" doc:"The type of the error. It is stable across releases, so branch on it."`
	Detail   string    `json:"detail"`
	Field    string    `json:"field,omitzero" doc:"The path of the invalid field in the request."`
	PlayerID string    `json:"player_id,omitzero" doc:"The player who may not queue."`
	TicketID ID        `json:"ticket_id,omitzero" doc:"That player's active ticket."`
	PartyID  ID        `json:"party_id,omitzero" doc:"The party that the player is in."`
	EndsAt   time.Time `json:"ends_at,omitzero" doc:"When the cooldown or ban ends."`
}

// Refuse returns a Problem with code, the HTTP status of that code, and a formatted Detail.
func Refuse(code Code, format string, args ...any) *Problem {
	status, isListed := statusByCode[code]
	if !isListed {
		status = http.StatusUnprocessableEntity
	}
	return &Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// About sets Field, prefixes Detail with it, and returns p.
func (p *Problem) About(field string) *Problem {
	p.Field = field
	p.Detail = field + ": " + p.Detail
	return p
}

func (p *Problem) Error() string {
	return fmt.Sprintf("%s (%s)", p.Detail, p.Code)
}

// GetStatus returns the HTTP status.
func (p *Problem) GetStatus() int {
	return p.Status
}

// ContentType returns the media type of a problem.
func (*Problem) ContentType(string) string {
	return "application/problem+json"
}

// Retryable reports whether the same request may succeed if it is retried after a short delay.
func (p *Problem) Retryable() bool {
	return p.Status == http.StatusRequestTimeout || p.Status == http.StatusTooManyRequests ||
		p.Status == http.StatusServiceUnavailable
}
