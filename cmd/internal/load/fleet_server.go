package load

import (
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/muster/muster/server/api"
)

var joinTokenParser = jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())

// simulatedServer is one game server of a simulatedFleet.
type simulatedServer struct {
	group      *serverGroup
	id         api.ID
	signingKey []byte // verifies join tokens

	isWarm     bool
	isActive   bool // is in simulatedFleet.activeServers
	isDraining bool

	matchID      api.ID      // the running match; set when its first player connects
	endedMatchID api.ID      // the previous match, whose late players are ignored
	assignment   *assignment // the last match that a heartbeat reported, or nil

	endsAt              time.Time
	leaversDisconnectAt time.Time
	unreportedConnected []string // player IDs
	unreportedLeavers   []string // player IDs
}

// assignment holds what a server needs to report the result of a match.
type assignment struct {
	matchID   api.ID
	teamNames []string
}

func (s *simulatedServer) setWarm(isWarm bool) {
	if isWarm && !s.isWarm {
		s.group.warmCount++
	} else if !isWarm && s.isWarm {
		s.group.warmCount--
	}
	s.isWarm = isWarm
}

// applyServerUpdateLocked applies one entry of a heartbeat reply.
func (f *simulatedFleet) applyServerUpdateLocked(server *simulatedServer, update api.Server) {
	server.setWarm(update.State == api.ServerWarm)
	if update.State == api.ServerDraining {
		server.isDraining = true
		server.endedMatchID = server.matchID
		if server.matchID == 0 && server.assignment != nil {
			server.endedMatchID = server.assignment.matchID // its players may still connect
		}
		f.activateServerLocked(server)
	}

	if update.Match == nil {
		return
	}
	server.assignment = &assignment{matchID: update.Match.MatchID}
	for _, team := range update.Match.Teams {
		server.assignment.teamNames = append(server.assignment.teamNames, team.Name)
	}
	f.checkTeamSizes(update.Match)
}

func (f *simulatedFleet) checkTeamSizes(match *api.Match) {
	mode := f.runner.Config.Modes[match.GameMode]
	if mode == nil {
		return
	}
	for i, team := range match.Teams {
		playerCount := len(team.Players)
		if i < len(mode.Shape) && playerCount > mode.Shape[i].Size {
			f.runner.events.addViolation("team %s of match %s has %d players", team.Name, match.MatchID, playerCount)
		}
	}
}

func (f *simulatedFleet) activateServerLocked(server *simulatedServer) {
	if !server.isActive {
		server.isActive = true
		f.activeServers = append(f.activeServers, server)
	}
}

// connectPlayer simulates a connection to the address in a server message. It ignores addresses of other servers.
func (f *simulatedFleet) connectPlayer(message *api.Message, playerID string, isLeaver bool) {
	f.mu.Lock()
	server := f.serverByAddress[message.Address]
	f.mu.Unlock()
	if server == nil {
		return
	}

	events := f.runner.events
	matchID := message.MatchID
	if err := server.verifyJoinToken(message.Token, playerID, matchID); err != nil {
		events.addViolation("the join token of player %s for match %s is invalid: %v", playerID, matchID, err)
		return
	}

	f.mu.Lock()
	defer f.mu.Unlock()

	switch {
	case server.endedMatchID == matchID:
		return
	case server.matchID == 0:
		now := time.Now()
		server.matchID = matchID
		server.leaversDisconnectAt = now.Add(f.runner.getLeaveDelay())
		server.endsAt = now.Add(f.runner.GameLength)
	case server.matchID != matchID:
		events.addViolation("server %s was assigned match %s during match %s", message.Address, matchID, server.matchID)
		return
	}

	server.unreportedConnected = append(server.unreportedConnected, playerID)
	if isLeaver {
		server.unreportedLeavers = append(server.unreportedLeavers, playerID)
	}
	f.activateServerLocked(server)
}

func (s *simulatedServer) verifyJoinToken(token, playerID string, matchID api.ID) error {
	var claims api.JoinClaims
	getKey := func(*jwt.Token) (any, error) { return s.signingKey, nil }
	if _, err := joinTokenParser.ParseWithClaims(token, &claims, getKey); err != nil {
		return err
	}
	if claims.Subject != playerID || claims.MatchID != matchID {
		return fmt.Errorf("it names player %s and match %s", claims.Subject, claims.MatchID)
	}
	return nil
}
