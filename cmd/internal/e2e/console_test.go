package e2e

import (
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

const markupID = `<img src=x onerror="document.body.id='run'">'&`

func TestConsole_PagesRenderEscapedAndRequireRole(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, basicConfig+"# a secret\n")
	serverRequest := api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "<img>:7777"}
	server, err := env.RegisterServer(t.Context(), serverRequest)
	require.NoError(t, err)
	env.SetHeartbeatAge(server.ServerID, -time.Hour) // a silent server would not count as warm
	env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1520, "other"))
	played := env.EnqueueAndWatch(testenv.NewTicketRequest("peer", 1500, markupID))
	match := played.Expect(api.MessageMatched).MatchID.String()
	waiting := env.EnqueueAndWatch(testenv.NewTicketRequest("duel", 1500, markupID)).Ticket.TicketID.String()
	viewer := env.CreateKey(auth.Viewer)
	backend := env.CreateKey(auth.Backend)

	for page, expected := range map[string][]string{
		"":                              {`id="match-count">1<`, match, "duel in default has too few players: 1 of 2."},
		"?mode=peer&window=7d":          {`id="match-count">1<`, "<svg"},
		"pools":                         {"all ratings", "muster-"},
		"pool?mode=duel&region=default": {waiting, markupID, "<svg"},
		"ticket?id=" + waiting:          {"Why it waits", markupID},
		"ticket?id=" + played.Ticket.TicketID.String(): {"Seated in match", match, markupID},
		"match?id=" + match:                            {"Team A", "1,520", markupID},
		"search?q=" + url.QueryEscape(markupID):        {match, waiting, markupID},
		"search?q=" + match:                            {"a match of peer"},
		"fleet":                                        {"<img>:7777"},
		"fleet?address=%00%ff":                         {"No server has such an address"},
		"configuration":                                {"Configuration 1", "duel"},
		"playground":                                   {"Playground"},
	} {
		path := "/console/pages/" + page
		var body string
		env.WaitUntil(path+" shows "+strings.Join(expected, " and "), func() bool {
			var status int
			status, body = fetchText(env, viewer, path)
			require.Contains(t, []int{http.StatusOK, http.StatusNotFound}, status, body)
			return !slices.ContainsFunc(expected, func(text string) bool {
				return !strings.Contains(html.UnescapeString(body), text)
			})
		})
		for _, forbidden := range []string{"<img", "<button", "a secret"} {
			require.NotContains(t, body, forbidden, path)
		}
		expectedStatuses := map[string]int{
			"":        http.StatusUnauthorized,
			backend:   http.StatusForbidden,
			env.Token: http.StatusOK,
		}
		for key, expected := range expectedStatuses {
			status, _ := fetchText(env, key, path)
			require.Equal(t, expected, status, path)
		}
	}
	for page, expected := range map[string]int{
		"nowhere":                 404,
		"match?id=1":              404,
		"ticket?id=x":             404,
		"pool?mode=%00":           404,
		"?mode=%00":               404,
		"configuration?version=9": 404,
		"search?q=%00":            422,
	} {
		status, body := fetchText(env, viewer, "/console/pages/"+page)
		require.Equal(t, expected, status, page)
		require.Contains(t, body, "Back to the overview")
	}

	output, err := runCommand(env, "status")
	require.NoError(t, err, output)
	require.Regexp(t, `duel +default +1 +0 +-`, output)
	require.Regexp(t, `peer +default +0 +1 +\S+s +\S+s +20 +20`, output)
	require.Regexp(t, `arena +fra +"" +1 `, output)
}

func TestStatus_WarnsWhenNoMatcherRuns(t *testing.T) {
	t.Parallel()
	env := testenv.NewWithoutNodes(t, basicConfig)
	env.StartNode("api")
	_, body := fetchText(env, env.Token, "/api/admin/status")
	require.Contains(t, body, "No matcher holds a pool")
}
