package gameserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/muster/muster/server/api"
)

// rosterWaitTimeout is how long Admit waits for the roster to include a player. A player can connect before the
// heartbeat response with their seat has arrived.
const rosterWaitTimeout = 5 * time.Second

// Player is a player whom [Server.Admit] has accepted.
type Player struct {
	api.Seat
	Team string
}

// Admit verifies a join token, checks that its player has a seat in the hosted match, and queues a report that the
// player has connected. It does not wait for a request to Muster.
func (s *Server) Admit(ctx context.Context, token string) (Player, error) {
	var claims api.JoinClaims
	getSigningKey := func(*jwt.Token) (any, error) { return []byte(s.muster.Token), nil }
	_, err := jwt.ParseWithClaims(token, &claims, getSigningKey,
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	if err != nil {
		return Player{}, fmt.Errorf("verify the join token: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, rosterWaitTimeout)
	defer cancel()
	var player Player
	err = s.waitUntil(ctx, func() bool {
		if s.hostedMatch == nil || s.hostedMatch.MatchID != claims.MatchID {
			return false
		}
		var hasSeat bool
		player, hasSeat = findPlayer(s.hostedMatch, claims.Subject)
		return hasSeat
	})
	if err != nil {
		return Player{}, errors.New("the token's player has no seat in this server's match")
	}

	s.queueReport(api.Report{Connected: []string{player.PlayerID}})
	return player, nil
}

func findPlayer(match *api.Match, playerID string) (Player, bool) {
	for _, team := range match.Teams {
		for _, seat := range team.Players {
			if seat.PlayerID == playerID {
				return Player{Seat: seat, Team: team.Name}, true
			}
		}
	}
	return Player{}, false
}
