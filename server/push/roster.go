package push

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/visibility"
)

// roster is the part of a ready message that is the same for all of a match's sockets with one role.
type roster struct {
	encodedTeams []byte // a JSON array
	hostPlayerID string
}

type rosterKey struct {
	matchID int64
	role    auth.Role
}

// loadModes loads the modes that getRoster needs, which runs under Hub.mu and so must not query.
func (b *messageBuilder) loadModes(ctx context.Context, matches map[int64]*model.Match) error {
	for matchID, match := range matches {
		if match.Fleet != "" {
			continue
		}
		matchConfig, err := b.hub.configs.GetVersion(ctx, b.hub.db.Autocommit(), match.ConfigVersion)
		if err != nil {
			return err
		}
		b.modeByMatch[matchID] = matchConfig.Modes[match.GameMode]
	}
	return nil
}

// getRoster returns the roster of match that watch may see. It builds each one once.
func (b *messageBuilder) getRoster(match *model.Match, watch *watch) roster {
	key := rosterKey{matchID: match.ID, role: auth.Player}
	if watch.playerID == "" {
		key.role = auth.Backend
	}
	if cached, ok := b.rosters[key]; ok {
		return cached
	}

	view := apiview.NewMatch(match, func(_ *model.Seat, seatView *api.Seat) bool {
		seatView.State = ""
		return true
	})
	teams := visibility.FilterReadyTeams(key.role, b.modeByMatch[match.ID], view.Teams)
	encodedTeams, _ := json.Marshal(teams) // Cannot fail: every value was decoded from JSON or read from PostgreSQL.
	b.rosters[key] = roster{encodedTeams: encodedTeams, hostPlayerID: view.Host}
	return b.rosters[key]
}
