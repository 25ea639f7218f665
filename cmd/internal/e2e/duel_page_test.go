//go:build extra

package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/browser"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

func TestExamples_TwoBrowserPagesAreMatched(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.FileServer(http.Dir(docsDirectory + "/examples")))
	t.Cleanup(site.Close)
	probe := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.WriteHeader(http.StatusNoContent)
	}))
	t.Cleanup(probe.Close)
	env := testenv.New(t, `
fleets: {arena: {heartbeat_timeout: 10m}}
modes: {duel: {teams: {count: 2, size: 1}, fleet: arena, ready_check: 5m, max_ping: 30000}}
players: {guests: true, origins: ['`+site.URL+`']}`)
	hostRequest := api.HostRequest{
		Fleet:      "arena",
		Datacenter: "fra",
		Name:       "probe",
		Slots:      1,
		Probe:      api.Probe{HTTP: probe.URL},
	}
	host, err := env.RegisterHost(t.Context(), hostRequest)
	require.NoError(t, err)
	env.SetHeartbeatAge(host.HostID, -time.Hour) // a silent host's probe is not listed, and a browser may start slowly
	// With a second datacenter, a ticket without latency measurements would be rejected.
	env.RegisterWarmServer("arena", "ams")
	env.RegisterWarmServer("arena", "fra")

	guest := browser.Start(t)
	tabs := map[context.Context]string{guest: " ", browser.OpenTab(guest, t): newPlayerClient(env, "a").Token}
	waitForCondition := func(tab context.Context, condition string) {
		poll := chromedp.Poll[bool](
			condition,
			chromedp.WithPollingInterval(50*time.Millisecond),
			chromedp.WithPollingTimeout(testenv.WaitTimeout),
		)
		_, err := chromedp.Run(tab, poll)
		require.NoError(t, err, getPageStatus(t, tab))
	}
	click := func(id string) chromedp.Action[chromedp.Void] {
		return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
			action := chromedp.Evaluate[bool](`document.getElementById("` + id + `").click(), true`)
			return discardResult(action(ctx, target))
		})
	}
	for tab, token := range tabs {
		require.NoError(
			t,
			chromedp.Do(
				tab,
				chromedp.Navigate(site.URL+"/duel.html"),
				chromedp.SetValue("#url", env.URL),
				chromedp.SetValue("#token", token),
				click("play"),
			),
		)
	}
	for tab := range tabs {
		waitForCondition(tab, `!document.getElementById("accept").hidden`)
		require.NoError(t, chromedp.Do(tab, click("accept")))
	}
	matchID := api.ID(testenv.QueryValue[int64](env, "SELECT id FROM matches"))
	for tab := range tabs {
		waitForCondition(
			tab,
			`document.getElementById("status").textContent == "Match `+matchID.String()+` is at fra.test:7777"`,
		)
	}
	require.Equal(t, 2, testenv.QueryValue[int](env, "SELECT count(ping_ms) FROM seats"))
}

func getPageStatus(t *testing.T, tab context.Context) string {
	t.Helper()
	status, err := chromedp.Run(tab, chromedp.TextContent("#status"))
	require.NoError(t, err)
	return status
}
