package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/notify"
)

// BindServers binds each match to its proposed server, if the match is still ALLOCATING and the server is still WARM.
// It returns the matches that it bound. Repeating the call changes nothing.
func (s *Store) BindServers(ctx context.Context, serverIDsByMatchID map[int64]int64) ([]*model.Match, error) {
	matchIDs := slices.Collect(maps.Keys(serverIDsByMatchID))

	// Connect deadlines count from the start of the transaction, but no player can be notified before it commits.
	call := s.stalls.BeginCall(matchIDs...)
	defer s.stalls.EndCall(call, nil)

	var boundMatches []*model.Match
	err := s.runUnitOfWork(ctx, func(ctx context.Context, u *unitOfWork) error {
		if err := u.lockMatches(ctx, matchIDs); err != nil {
			return err
		}
		var err error
		boundMatches, err = u.bindServers(ctx, serverIDsByMatchID)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("bind servers: %w", err)
	}
	return boundMatches, nil
}

func (u *unitOfWork) bindServers(ctx context.Context, serverIDsByMatchID map[int64]int64) ([]*model.Match, error) {
	matchIDsByServerID := map[int64]int64{}
	for _, match := range u.matches {
		if match.State == model.MatchAllocating {
			matchIDsByServerID[serverIDsByMatchID[match.ID]] = match.ID
		}
	}
	serverIDs := slices.Sorted(maps.Keys(matchIDsByServerID))
	servers, err := u.tx.ServersBind(ctx, inOrder(serverIDs, matchIDsByServerID), serverIDs)
	if err != nil {
		return nil, err
	}

	var boundMatches, relocatedMatches []*model.Match
	for _, server := range servers {
		match := u.matchesByID[matchIDsByServerID[server.ID]].Match
		if match.Datacenter != server.Datacenter {
			relocatedMatches = append(relocatedMatches, match)
		}
		match.BindServer(u.now, model.ServerBinding{
			ServerID:   server.ID,
			Address:    server.Address,
			Datacenter: server.Datacenter,
			Unmodified: server.Unmodified,
		})
		u.queueNotification(notify.TopicHosts, server.HostID)
		boundMatches = append(boundMatches, match)
	}
	return boundMatches, u.updateSeatPings(ctx, relocatedMatches)
}

// updateSeatPings corrects the pings in the seats of matches whose server is not in the planned datacenter.
func (u *unitOfWork) updateSeatPings(ctx context.Context, matches []*model.Match) error {
	tickets, err := readSeatedTickets(ctx, u.tx, matches)
	if err != nil {
		return err
	}

	for _, match := range matches {
		for _, seat := range match.Seats {
			players := tickets[seat.TicketID].Details.Players
			for i := range players {
				if players[i].ID == seat.PlayerID {
					seat.UpdatePing(&players[i], match.Datacenter)
				}
			}
		}
	}
	return nil
}
