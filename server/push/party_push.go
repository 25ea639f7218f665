package push

import (
	"context"
	"slices"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/visibility"
)

// partyVersion changes whenever a player's view of their party does. It is zero for a player without a party.
type partyVersion struct {
	partyID  int64
	revision int32
	leaderID string
}

// handleChangedParties handles store.TopicParties.
func (h *Hub) handleChangedParties(playerHashes []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, playerHash := range playerHashes {
		h.markPartiesDirtyLocked(h.socketsByPlayer[playerHash]...)
	}
}

func (h *Hub) markAllPartiesDirty() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, sockets := range h.socketsByPlayer {
		h.markPartiesDirtyLocked(sockets...)
	}
}

// markPartiesDirtyLocked schedules a read of the party of each socket's player.
func (h *Hub) markPartiesDirtyLocked(sockets ...*Socket) {
	for _, socket := range sockets {
		h.dirtyPartySockets[socket] = struct{}{}
		h.partyTrigger.Notify()
	}
}

// runPartyPush is one iteration of the party loop. After an error, the next iteration has the same sockets again.
func (h *Hub) runPartyPush(ctx context.Context) error {
	sockets := takeKeys(&h.mu, &h.dirtyPartySockets)
	for chunk := range slices.Chunk(sockets, api.MaxBatch) {
		if err := h.pushParties(ctx, chunk); err != nil {
			h.mu.Lock()
			h.markPartiesDirtyLocked(sockets...)
			h.mu.Unlock()
			return err
		}
	}
	return nil
}

// pushParties reads the party of each socket's player, and sends it if it has changed.
func (h *Hub) pushParties(ctx context.Context, sockets []*Socket) error {
	playerIDs := make([]string, len(sockets))
	for i, socket := range sockets {
		playerIDs[i] = socket.playerID // set once, before the socket is first marked
	}
	partyIDs, err := h.parties.GetPartyIDs(ctx, playerIDs)
	if err != nil {
		return err
	}
	nonzeroIDs := slices.DeleteFunc(slices.Clone(partyIDs), func(partyID int64) bool { return partyID == 0 })
	parties, err := h.parties.GetParties(ctx, nonzeroIDs)
	if err != nil {
		return err
	}

	partyByID := make(map[int64]*model.Party, len(parties))
	for i, party := range parties {
		partyByID[nonzeroIDs[i]] = party
	}
	for i, socket := range sockets {
		socket.sendPartyIfChanged(partyByID[partyIDs[i]])
	}
	return nil
}

// sendPartyIfChanged treats party as nil if the player has left it between the two reads of pushParties.
func (s *Socket) sendPartyIfChanged(party *model.Party) {
	caller := auth.Caller{Role: auth.Player, PlayerID: s.playerID}
	var version partyVersion
	var view *api.Party
	if party != nil && visibility.CanSeeParty(caller, party) {
		version = partyVersion{partyID: party.ID, revision: party.Revision, leaderID: party.LeaderID}
		view = visibility.FilterParty(caller, party)
	}
	if version != s.sentParty {
		s.sentParty = version
		s.Send(&api.Message{Type: api.MessageParty, Party: view})
	}
}
