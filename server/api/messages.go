package api

// MessageType is the type of a WebSocket message from Muster.
type MessageType string

// The messages about a ticket.
const (
	MessageSearching MessageType = "searching"
	MessageMatched   MessageType = "matched"
	MessageWaiting   MessageType = "waiting"
	MessageReady     MessageType = "ready"
	MessageServer    MessageType = "server"
	MessageDissolved MessageType = "dissolved"
	MessageCancelled MessageType = "cancelled"
	MessageExpired   MessageType = "expired"
	MessageEnded     MessageType = "ended"
)

// MessageParty carries a player's party on their long-lived socket. It is sent on connecting if they are in a party,
// and whenever the party changes.
const MessageParty MessageType = "party"

// Muster's own close codes for the long-lived socket. An error message precedes the close.
const (
	CloseUnauthorized = 4401 // the token has expired, or the key was revoked
	CloseFlood        = 4429 // too many frames were over the rate limit
)

// The responses to frames on the long-lived socket.
const (
	MessageQueued MessageType = "queued" // answers a queue frame, and replaces the ticket's first searching message
	MessageOK     MessageType = "ok"
	MessageError  MessageType = "error"
)

// The values of Message.For in a waiting message.
const (
	ForPlayers = "players"
	ForServer  = "server"
)

// Message is a WebSocket message from Muster. Its Type determines which other fields are set.
type Message struct {
	Type     MessageType `json:"type" enum:"searching,matched,waiting,ready,server,dissolved,cancelled,expired,ended,party,queued,ok,error"`
	Ref      string      `json:"ref,omitzero" doc:"The ref of the frame that this message answers."`
	TicketID ID          `json:"ticket_id,omitzero"`
	PlayerID string      `json:"player_id,omitzero" doc:"Set if the message concerns one player and not the whole ticket."`
	MatchID  ID          `json:"match_id,omitzero"`

	EstimatedWaitSeconds *float64 `json:"estimated_wait_seconds,omitzero"`
	SearchBand           *float64 `json:"search_band,omitzero"`

	Team             string `json:"team,omitzero"`
	Role             string `json:"role,omitzero"`
	AcceptDeadlineMs int64  `json:"accept_deadline_ms,omitzero" doc:"The time left to accept. Only while the player has not answered."`
	For              string `json:"for,omitzero" enum:"players,server"`
	Teams            []Team `json:"teams,omitzero"`
	Host             string `json:"host,omitzero"`
	Address          string `json:"address,omitzero"`
	Datacenter       string `json:"datacenter,omitzero"`
	Token            string `json:"token,omitzero"`

	Reason   Reason `json:"reason,omitzero"`
	Requeued *bool  `json:"requeued,omitzero"`

	Party      *Party      `json:"party,omitzero" doc:"Omitted from a party message if the player is no longer in a party."`
	ReadyCheck *ReadyCheck `json:"ready_check,omitzero" doc:"The response to an accept or decline frame."`
	Error      *Problem    `json:"error,omitzero"`
}

// FrameType is the type of a client's request on the long-lived socket.
type FrameType string

// The frame types.
const (
	FrameQueue   FrameType = "queue"
	FrameCancel  FrameType = "cancel"
	FrameAccept  FrameType = "accept"
	FrameDecline FrameType = "decline"
	FrameWatch   FrameType = "watch" // subscribes to a ticket that was queued elsewhere, or before a reconnect
	// FrameWatchAll subscribes a backend to every ticket, regardless of who queued it.
	FrameWatchAll FrameType = "watch_all"
)

// Frame is a client's request on the long-lived socket. Each gets one response. Frames of one type take effect in
// order, and a queue frame takes effect after all frames that were sent before it.
type Frame struct {
	Type     FrameType      `json:"type" enum:"queue,cancel,accept,decline,watch,watch_all"`
	Ref      string         `json:"ref,omitempty" doc:"A correlation id chosen by the client. The response repeats it."`
	Ticket   *TicketRequest `json:"ticket,omitzero" doc:"For queue."`
	TicketID ID             `json:"ticket_id,omitzero" doc:"For cancel and watch."`
	MatchID  ID             `json:"match_id,omitzero" doc:"For accept and decline."`
	PlayerID string         `json:"player_id,omitempty" doc:"For a backend's accept and decline."`
}
