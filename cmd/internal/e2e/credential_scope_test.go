package e2e

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

func TestMetrics_PublicListenerRequiresKeyInEveryRole(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, clientModes)
	expectedStatuses := map[string]int{
		"":                          http.StatusUnauthorized,
		env.CreateKey(auth.Backend): http.StatusForbidden,
		env.CreateKey(auth.Viewer):  http.StatusOK,
	}
	for _, role := range []string{"api", "matcher", "allocator"} {
		caller := *env.StartNode(role).Client
		for key, expectedStatus := range expectedStatuses {
			caller.Token = key
			require.Equal(t, expectedStatus, sendRawRequest(t, &caller, http.MethodGet, "/metrics", "").status, role)
		}
	}
}

// The fixture's tickets are days old, and release 0.1.0 issued their URLs.
func TestTicketSocket_URLExpiresAfterItsTicketEnds(t *testing.T) {
	t.Parallel()
	env, fixture := openFixture(t, "testdata/upgrade/v0.1.0")
	getSocketURL := func(playerID string) string {
		issuedURL, err := url.Parse(fixture.Tickets[playerID].WS)
		require.NoError(t, err)
		return env.URL + issuedURL.RequestURI()
	}
	requireExpired := func(playerID string) {
		_, err := env.Watch(t.Context(), getSocketURL(playerID))
		require.Contains(t, env.RequireErrorCode(err, api.CodeUnauthorized).Detail, "expired")
	}
	requireExpired("cancelled")
	requireExpired("ENDED-1")
	env.WatchTicket(getSocketURL("IN_PROGRESS-1")).Expect(api.MessageMatched)
	env.WatchTicket(getSocketURL("waiting")).Expect(api.MessageSearching)

	ticketID := fixture.Tickets["waiting"].TicketID
	_, err := env.Cancel(t.Context(), ticketID)
	require.NoError(t, err)
	env.WatchTicket(getSocketURL("waiting")).Expect(api.MessageCancelled)

	env.Exec("DELETE FROM history.tickets WHERE id = $1", int64(ticketID))
	requireExpired("waiting")
}
