package admission

import (
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/rules"
)

// LoadQueuedTicket admits a stored ticket to the current version of its mode. It returns nil if that version could
// never match the ticket in its region, or if the ticket cannot be decoded.
func LoadQueuedTicket(mode *rules.Mode, stored *model.QueuedTicket) *rules.Ticket {
	ticket, err := decodeQueuedTicket(stored)
	if err != nil || PrepareStoredTicket(mode, ticket) != nil {
		return nil
	}
	return ticket
}

// FindNewRegion returns the region to which a stored ticket must move for mode to admit it. It returns false if there
// is no such other region. origin is the configuration of stored.ConfigVersion.
func FindNewRegion(mode *rules.Mode, origin *config.Config, stored *model.QueuedTicket) (region string, ok bool) {
	ticket, err := decodeQueuedTicket(stored)
	if err != nil || RelocateTicket(mode, ticket, origin) != nil {
		return "", false
	}
	return ticket.Region, ticket.Region != stored.Region
}

// IncompatibleTicket is a queued ticket that a configuration admits in no region.
type IncompatibleTicket struct {
	TicketID  int64
	GameMode  string
	PlayerIDs []string
	Cause     error
}

// ListIncompatibleTickets returns the tickets of queue that would be cancelled if proposed replaced current.
func ListIncompatibleTickets(
	proposed *rules.CompiledConfig,
	current *config.Config,
	queue []model.QueuedTicket,
) []IncompatibleTicket {
	var incompatible []IncompatibleTicket
	for _, stored := range queue {
		result := IncompatibleTicket{TicketID: stored.ID, GameMode: stored.GameMode}
		ticket, err := decodeQueuedTicket(&stored)
		if err == nil {
			result.PlayerIDs = ticket.PlayerIDs()
			err = checkCompatibility(proposed, current, stored.GameMode, ticket)
		}
		if err != nil {
			result.Cause = err
			incompatible = append(incompatible, result)
		}
	}
	return incompatible
}

func checkCompatibility(
	proposed *rules.CompiledConfig,
	current *config.Config,
	gameMode string,
	ticket *rules.Ticket,
) error {
	mode, err := proposed.FindMode(gameMode)
	if err != nil {
		return err
	}
	return RelocateTicket(mode, ticket, current)
}

func decodeQueuedTicket(stored *model.QueuedTicket) (*rules.Ticket, error) {
	details, err := model.DecodeDetails(stored.ID, stored.Details)
	if err != nil {
		return nil, err
	}
	return &rules.Ticket{
		ID:           stored.ID,
		QueuedAt:     stored.QueuedAt,
		Region:       stored.Region,
		Details:      details,
		StoredRating: stored.Rating,
	}, nil
}
