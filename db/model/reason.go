package model

// Reason is why a ticket, a seat or a match ended.
type Reason string

// The reasons. docs/reference/lifecycle.md describes each.
const (
	ReasonCancelled     Reason = "cancelled_by_request"
	ReasonTimeout       Reason = "timeout"
	ReasonDisconnected  Reason = "client_disconnected"
	ReasonModeRemoved   Reason = "mode_removed"
	ReasonModeChanged   Reason = "mode_changed"
	ReasonModePaused    Reason = "mode_paused"
	ReasonPartyChanged  Reason = "party_changed"
	ReasonBanned        Reason = "banned"
	ReasonDeclined      Reason = "declined"
	ReasonPeerDeclined  Reason = "peer_declined"
	ReasonNoAnswer      Reason = "ready_check_timeout"
	ReasonNoShow        Reason = "player_failed_to_connect"
	ReasonLeft          Reason = "left_match"
	ReasonNoServer      Reason = "no_server"
	ReasonServerLost    Reason = "server_lost"
	ReasonInterrupted   Reason = "service_interrupted"
	ReasonFinished      Reason = "finished"
	ReasonMaxDuration   Reason = "max_duration"
	ReasonEverybodyLeft Reason = "everybody_left"
)
