package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestErase_PseudonymizesHistoryAndDeletesRatings(t *testing.T) {
	t.Parallel()
	const player = `gone<b>"'%\`
	env := testenv.New(t, basicConfig)
	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, player+"2"))
	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, player)).Expect(api.MessageMatched)
	waiting := env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, player))
	output, err := runCommand(env, "erase", player)
	require.Error(t, err)
	require.Contains(t, output, "queued or playing")

	_, err = env.Cancel(t.Context(), waiting.Ticket.TicketID)
	require.NoError(t, err)
	env.Exec("INSERT INTO ratings (player_id, game_mode, skill, deviation) VALUES ($1, '', 1500, 100)", player)
	env.Exec(
		`UPDATE history.tickets SET details = jsonb_set(details::jsonb || jsonb_build_object('build', $1::text), '{players,0}',
			(details::jsonb #> '{players,0}') || jsonb_build_object(
				'recent', jsonb_build_array(jsonb_build_object('id', $1::text)), 'attributes', jsonb_build_object('blocked', ARRAY[$1::text])))::json
		WHERE details #>> '{players,0,id}' <> $1`,
		player,
	)
	output, err = runCommand(env, "erase", player)
	require.NoError(t, err, output)
	require.Contains(t, output, "Seats changed: 1. Tickets changed: 3.")

	alias := testenv.QueryValue[string](env, "SELECT player_id FROM analytics.seats WHERE player_id <> $1", player+"2")
	require.NotContains(t, alias, "gone")
	require.Equal(t, 2, env.CountRows("analytics.tickets WHERE player_ids = ARRAY[$1]", alias))
	require.Equal(t, []string{player + "2", alias, alias, player}, testenv.QueryValue[[]string](env, `
		SELECT ARRAY[details #>> '{players,0,id}', details #>> '{players,0,recent,0,id}', details #>> '{players,0,attributes,blocked,0}', details ->> 'build']
		FROM history.tickets WHERE details ->> 'build' IS NOT NULL`), "a longer ID, and a build equal to the ID, must be unchanged")
	require.Zero(t, env.CountRows("ratings WHERE player_id = $1", player))
	erased, err := env.Ticket(t.Context(), waiting.Ticket.TicketID)
	require.NoError(t, err)
	require.Equal(t, []string{alias}, erased.PlayerIDs)

	output, err = runCommand(env, "erase", player)
	require.NoError(t, err, output)
	require.Contains(t, output, "Nothing to erase")
}

func TestErase_ReportsWhetherThePlayerWasKnown(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	createParty(env, "in-party")
	_, err := env.SetRating(t.Context(), "rated", api.Rating{Skill: new(1400.0)})
	require.NoError(t, err)
	expectedOutputs := map[string]string{
		"unknown":  "Nothing to erase",
		"rated":    "Erased",
		"in-party": "Erased",
	}
	for playerID, expected := range expectedOutputs {
		output, err := runCommand(env, "erase", playerID)
		require.NoError(t, err, output)
		require.Contains(t, output, expected)
	}
}
