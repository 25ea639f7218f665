// Package api defines the wire types of Muster's public API: HTTP requests and responses, WebSocket messages, webhook
// events and error codes. Decode parses a request as the server does.
package api

import "github.com/muster/muster/db/model"

// The limits on a request.
const (
	// MaxBatch is the maximum number of items in a batch request.
	MaxBatch = 1000
	// MaxBodyBytes is the maximum size of the body of a single request.
	MaxBodyBytes = 1 << 20
	// MaxBatchBytes is the maximum size of the body of a batch request.
	MaxBatchBytes = 8 << 20
	// MaxFrameBytes is the maximum size of a WebSocket message.
	MaxFrameBytes = 1 << 20
	// MaxPlayerBytes is the maximum size of a body or a frame from a player.
	MaxPlayerBytes = 64 << 10
)

// ID identifies a ticket, match, server, host or party. On the wire it is an opaque string.
type ID = model.ID

// Reason is the cause for which a ticket, a seat or a match ended.
type Reason = model.Reason

// The reasons.
const (
	ReasonCancelled     = model.ReasonCancelled
	ReasonTimeout       = model.ReasonTimeout
	ReasonDisconnected  = model.ReasonDisconnected
	ReasonModeRemoved   = model.ReasonModeRemoved
	ReasonModeChanged   = model.ReasonModeChanged
	ReasonModePaused    = model.ReasonModePaused
	ReasonPartyChanged  = model.ReasonPartyChanged
	ReasonBanned        = model.ReasonBanned
	ReasonDeclined      = model.ReasonDeclined
	ReasonPeerDeclined  = model.ReasonPeerDeclined
	ReasonNoAnswer      = model.ReasonNoAnswer
	ReasonNoShow        = model.ReasonNoShow
	ReasonLeft          = model.ReasonLeft
	ReasonNoServer      = model.ReasonNoServer
	ReasonServerLost    = model.ReasonServerLost
	ReasonInterrupted   = model.ReasonInterrupted
	ReasonFinished      = model.ReasonFinished
	ReasonMaxDuration   = model.ReasonMaxDuration
	ReasonEverybodyLeft = model.ReasonEverybodyLeft
)
