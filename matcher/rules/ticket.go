package rules

import (
	"time"

	"github.com/muster/muster/db/model"
)

// Ticket is a player or a party that is waiting for a match.
type Ticket struct {
	ID       int64
	QueuedAt time.Time
	Region   string
	model.Details
	// StoredRating is the rating in the ticket's row. It differs from Rating if the mode has changed since.
	StoredRating float64

	// admission.PrepareTicket computes the remaining fields.

	// Rating is the players' mean skill, plus PartyRatingOffset and the mode's party bonus.
	Rating float64
	// PartyRatingOffset is what party_rating adds to the players' mean skill.
	PartyRatingOffset float64
	// BandExtension is what deviation_weight adds to the ticket's skill band.
	BandExtension float64
	// ServerBuild is the game server build for the ticket's client build.
	ServerBuild string
	// Datacenters are the datacenters that the ticket may use at some wait.
	Datacenters []DatacenterOption
	// AnyDatacenter is true, and Datacenters empty, if neither the configuration nor the ticket names a datacenter.
	AnyDatacenter bool
	// PartitionKey joins the ticket's values for the `same` rules that never expire. Tickets with different keys are
	// never in one match.
	PartitionKey string

	ruleValues []ruleValues // indexed like Mode.conditions
}

// DatacenterOption is a datacenter that one ticket may use.
type DatacenterOption struct {
	Datacenter string
	// Ping is the highest ping of the ticket's players in milliseconds, or model.NoPing.
	Ping float64
	// After is the wait from which max_ping and adjacent_regions_after allow the datacenter.
	After time.Duration
}

// NewTicket converts a stored ticket, and shares its Players. Of the derived fields, only Rating is set.
func NewTicket(stored *model.Ticket) *Ticket {
	return &Ticket{
		ID:       stored.ID,
		QueuedAt: stored.QueuedAt,
		Region:   stored.Region,
		Details:  stored.Details,
		Rating:   stored.Rating,
	}
}

// ToModel converts an admitted ticket to the form that the store enqueues, and shares its Players. partyID is 0 unless
// the ticket is that of a stored party.
func (t *Ticket) ToModel(gameMode string, partyID int64) model.Ticket {
	return model.Ticket{GameMode: gameMode, Region: t.Region, Rating: t.Rating, PartyID: partyID, Details: t.Details}
}

// Wait returns how long the ticket has been queued at now.
func (t *Ticket) Wait(now time.Time) time.Duration {
	return max(0, now.Sub(t.QueuedAt))
}

// IsOlderThan reports whether t precedes other in the queue.
func (t *Ticket) IsOlderThan(other *Ticket) bool {
	if order := t.QueuedAt.Compare(other.QueuedAt); order != 0 {
		return order < 0
	}
	return t.ID < other.ID
}

// FindDatacenter returns the ticket's option for datacenter, and whether the ticket may use it at some wait.
func (t *Ticket) FindDatacenter(datacenter string) (DatacenterOption, bool) {
	for _, option := range t.Datacenters {
		if option.Datacenter == datacenter {
			return option, true
		}
	}
	return DatacenterOption{Datacenter: datacenter, Ping: model.NoPing}, t.AnyDatacenter
}
