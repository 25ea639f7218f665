package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// GetSeatAttributes returns the attributes of the players in the rosters of matches, resolved under each match's own
// configuration version. It reads no tickets for a mode that declares no attributes.
func (s *Store) GetSeatAttributes(ctx context.Context, matches ...*model.Match) (model.SeatAttributes, error) {
	return s.readSeatAttributes(ctx, s.db.Autocommit(), matches, func(ids []int64) ([]*model.Ticket, error) {
		return s.GetTickets(ctx, ids)
	})
}

// readSeatAttributes implements GetSeatAttributes. It reads uncached configurations with q. readTickets may return the
// tickets in any order, and nil for those that do not exist.
func (s *Store) readSeatAttributes(
	ctx context.Context,
	q *sqlc.Queries,
	matches []*model.Match,
	readTickets func(ids []int64) ([]*model.Ticket, error),
) (model.SeatAttributes, error) {
	modes := map[*model.Seat]*config.Mode{}
	var ticketIDs []int64
	for _, match := range matches {
		matchConfig, err := s.configs.GetVersion(ctx, q, match.ConfigVersion)
		if err != nil {
			return nil, err
		}
		mode := matchConfig.Modes[match.GameMode]
		if len(mode.Attributes) == 0 {
			continue
		}
		for _, seat := range match.Roster() {
			modes[seat] = mode
			ticketIDs = append(ticketIDs, seat.TicketID)
		}
	}
	if len(ticketIDs) == 0 {
		return nil, nil
	}

	tickets, err := readTickets(ticketIDs)
	if err != nil {
		return nil, fmt.Errorf("read player attributes: %w", err)
	}
	ticketsByID := make(map[int64]*model.Ticket, len(tickets))
	for _, ticket := range tickets {
		if ticket != nil {
			ticket.DecodeDetails()
			ticketsByID[ticket.ID] = ticket
		}
	}

	attributes := make(model.SeatAttributes, len(modes))
	for seat, mode := range modes {
		// A ticket is missing if it is past its retention.
		if ticket, ok := ticketsByID[seat.TicketID]; ok {
			attributes[seat] = resolvePlayerAttributes(mode, ticket, seat.PlayerID)
		}
	}
	return attributes, nil
}

// resolvePlayerAttributes returns nil if the player lacks a valid value for an attribute of mode. That is possible for
// a replacement player who was admitted under a later configuration version.
func resolvePlayerAttributes(mode *config.Mode, ticket *model.Ticket, playerID string) model.Attributes {
	index := slices.IndexFunc(ticket.Players, func(player model.Player) bool {
		return player.ID == playerID
	})
	if index < 0 {
		return nil
	}
	values := make(model.Attributes, len(mode.Attributes))
	for name := range mode.Attributes {
		value, err := mode.ResolveAttribute(name, &ticket.Details, &ticket.Players[index])
		if err != nil {
			return nil
		}
		values[name] = value
	}
	return values
}
