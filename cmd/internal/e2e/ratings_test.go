package e2e

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestRatings_AreValidatedAndUsedForPlayerTickets(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes+"players: {default_skill: 1000}")
	ctx := t.Context()
	response := sendRawRequest(t, env.Client, http.MethodPost, "/api/matchmaking/ratings/batch", `{"ratings": [
		{"player_id": "a", "skill": 1}, {"player_id": "a", "skill": 1800}, {"player_id": "a", "game_mode": "duel", "skill": -20.5},
		{"player_id": "b"}, {"player_id": "b", "skill": 1e999}, {"player_id": "b", "skill": 1, "game_mode": "chess"}, {"skill": 1}]}`)
	var batch api.RatingResults
	require.NoError(t, json.Unmarshal(response.body, &batch))
	var invalidFields []string
	for _, result := range batch.Results[3:] {
		invalidFields = append(invalidFields, result.Error.Field)
	}
	require.Equal(t, []string{"skill", "skill", "game_mode", "player_id"}, invalidFields)

	stored, err := env.SetRating(ctx, "c/d é", api.Rating{Skill: new(0.0), Deviation: 80})
	require.NoError(t, err)
	expectedRatings := &api.Ratings{
		PlayerID:     "c/d é",
		Ratings:      []api.Rating{{Skill: new(0.0), Deviation: 80}},
		DefaultSkill: 1000,
	}
	require.Equal(t, expectedRatings, stored)

	for _, expected := range []struct {
		player, mode string
		skill        float64
	}{{"a", "duos", 1800}, {"a", "duel", -20.5}, {"b", "duel", 1000}, {"c/d é", "duel", 0}} {
		ticket := enqueueTicket(t, newPlayerClient(env, expected.player), api.TicketRequest{GameMode: expected.mode})
		require.InDelta(t, expected.skill, testenv.QueryValue[float64](env, "SELECT rating FROM tickets"), 0)
		_, err = env.Cancel(ctx, ticket.TicketID)
		require.NoError(t, err)
	}
}
