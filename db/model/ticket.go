package model

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// Ticket is the request of a player or a party for a match. It is either live (queued, or seated in a match) or in
// history. A Ticket that the store has returned is shared, and must not be modified.
type Ticket struct {
	ID       int64
	GameMode string
	Region   string
	// Rating is the rating of the whole ticket, as the mode computed it at admission.
	Rating float64
	// PartyID is 0 unless the ticket was created for a stored party.
	PartyID int64
	Details
	// EncodedDetails is the JSON of Details while that has not been decoded, and otherwise nil. See DecodeDetails.
	EncodedDetails []byte

	State  TicketState
	Reason Reason
	// IsFinished is true if the ticket is in history.
	IsFinished bool
	// Match is nil unless State is TicketMatched.
	Match *Match

	QueuedAt time.Time
	// Waited is the time in the queue: until ReadAt, or until the ticket was matched or ended.
	Waited time.Duration
	// EndedAt is when the ticket moved to history. It is valid only if IsFinished is true.
	EndedAt time.Time
	// ReadAt is the database time of the transaction that read the ticket.
	ReadAt time.Time

	// DissolveCount is the number of the ticket's matches that dissolved. The next two fields describe the last one.
	DissolveCount    int32
	DissolvedMatchID int64
	DissolvedReason  Reason
}

// DecodeDetails sets Details from EncodedDetails, unless that has been done. Decoding is most of the cost of reading a
// ticket, so some reads leave it to the caller. If the JSON is invalid the ticket has no players, so that one corrupt
// row does not fail the other tickets of its batch.
func (t *Ticket) DecodeDetails() {
	if t.EncodedDetails == nil {
		return
	}
	t.Details, _ = DecodeDetails(t.ID, t.EncodedDetails)
	t.EncodedDetails = nil
}

// QueuedTicket is the stored form of a queued ticket, with the fields that a mode needs to admit it again.
type QueuedTicket struct {
	ID       int64
	GameMode string
	Region   string
	Rating   float64
	// Details is the JSON of the ticket's Details.
	Details  []byte
	QueuedAt time.Time
	// ConfigVersion is the configuration version that chose Region.
	ConfigVersion int32
}

// DecodeDetails decodes the details column of a ticket. ticketID is used only in the error.
func DecodeDetails(ticketID int64, encoded []byte) (Details, error) {
	var details Details
	if err := json.Unmarshal(encoded, &details); err != nil {
		return Details{}, fmt.Errorf("decode the details of ticket %d: %w", ticketID, err)
	}
	return details, nil
}
