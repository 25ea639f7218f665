package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func formatFleetConfig(fleet, serverBuild, datacenters string) string {
	const template = `
regions: {eu: {datacenters: [%[3]s]}}
fleets: {%[1]s: {builds: {client: %[2]s}}}
modes: {duel: {teams: {count: 2, size: 1}, fleet: %[1]s, server_timeout: 1h}}
`
	return fmt.Sprintf(template, fleet, serverBuild, datacenters)
}

func TestApply_DissolvesMatchesWithObsoleteServerRequirements(t *testing.T) {
	t.Parallel()
	for name, configuration := range map[string]string{
		"fleet renamed":        formatFleetConfig("renamed", "v1", "fra, lon"),
		"build replaced":       formatFleetConfig("arena", "v2", "fra, lon"),
		"datacenters replaced": formatFleetConfig("arena", "v1", "ams"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := testenv.New(t, formatFleetConfig("arena", "v1", "fra, lon"))
			first := env.EnqueueAndWatch(api.TicketRequest{GameMode: "duel", PlayerIDs: []string{"a"}, Build: "client"})
			request := api.TicketRequest{GameMode: "duel", PlayerIDs: []string{"b"}, Build: "client"}
			second := env.EnqueueAndWatch(request)
			oldMatchID := testenv.ExpectAll(api.MessageMatched, first, second).MatchID

			env.ApplyConfig(configuration)
			env.WaitUntilRowCount("both tickets are in a new match", 2, "seats WHERE match_id <> $1", int64(oldMatchID))
			oldMatch, err := env.Match(t.Context(), oldMatchID)
			require.NoError(t, err)
			require.Equal(t, api.MatchDissolved, oldMatch.State)
			require.Equal(t, api.ReasonNoServer, oldMatch.Reason)
			require.Zero(t, env.CountRows("cooldowns"))
			env.CheckInvariants()
		})
	}
}
