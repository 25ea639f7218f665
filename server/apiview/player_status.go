package apiview

import (
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
)

// NewStanding converts a player's status. Its times are in UTC.
func NewStanding(status *model.PlayerStatus) api.Standing {
	standing := api.Standing{
		PlayerID: status.PlayerID,
		TicketID: api.ID(status.TicketID),
		PartyID:  api.ID(status.PartyID),
	}
	if status.Cooldown != nil {
		standing.Cooldown = &api.Cooldown{
			Reason:  status.Cooldown.Reason,
			Strikes: status.Cooldown.StrikeCount,
			EndsAt:  status.Cooldown.EndsAt.UTC(),
		}
	}
	if status.Ban != nil {
		standing.Ban = &api.Ban{
			Reason:   status.Ban.Reason,
			BannedAt: status.Ban.BannedAt.UTC(),
			EndsAt:   status.Ban.EndsAt.UTC(),
		}
	}
	return standing
}
