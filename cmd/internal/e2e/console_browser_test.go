//go:build extra

package e2e

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/browser"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

// consoleTab is a browser tab that shows the console.
type consoleTab struct {
	*testenv.Env
	runActions        func(...chromedp.Action[chromedp.Void])
	evaluateCondition func(script string) bool
	takeScreenshot    func() []byte
}

func newConsoleTab(tab context.Context, env *testenv.Env) consoleTab {
	return consoleTab{
		Env:        env,
		runActions: func(actions ...chromedp.Action[chromedp.Void]) { require.NoError(env.T, chromedp.Do(tab, actions...)) },
		evaluateCondition: func(script string) bool {
			holds, err := chromedp.Run(tab, chromedp.Evaluate[bool](script))
			require.NoError(env.T, err, script)
			return holds
		},
		takeScreenshot: func() []byte {
			screenshot, err := chromedp.Run(tab, chromedp.FullScreenshot(100))
			require.NoError(env.T, err)
			return screenshot
		},
	}
}

func (c consoleTab) waitForText(text string) {
	c.T.Helper()
	script := fmt.Sprintf("document.body.innerText.includes(%q)", text)
	c.WaitUntil("the page shows "+text, func() bool { return c.evaluateCondition(script) })
}

// clickElement finds and clicks an element in one script, because the page may refresh between two scripts.
func (c consoleTab) clickElement(selector string) {
	c.T.Helper()
	c.WaitUntil("a click on "+selector, func() bool {
		script := fmt.Sprintf(
			"[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && (e.click(), true))",
			selector,
		)
		return c.evaluateCondition(script)
	})
}

// confirmDialog also waits for the response, which would otherwise close the dialog of the next action.
func (c consoleTab) confirmDialog() {
	c.T.Helper()
	c.clickElement("#proceed")
	c.WaitUntil("the dialog has closed", func() bool {
		return c.evaluateCondition("!document.querySelector('#confirm').open")
	})
}

// checkPage waits for text, and checks that the page fits phone and desktop widths and renders no player ID as markup.
// If MUSTER_SCREENSHOTS names a directory, it saves screenshots there.
func (c consoleTab) checkPage(name, text string) {
	c.T.Helper()
	c.waitForText(text)
	for _, width := range []int64{390, 1280} {
		c.runActions(chromedp.EmulateViewport(width, 800))
		fitsWidth := c.evaluateCondition("document.documentElement.scrollWidth <= innerWidth")
		require.True(c.T, fitsWidth, "%s is wider than %d", name, width)
		if outputDirectory := os.Getenv("MUSTER_SCREENSHOTS"); outputDirectory != "" {
			path := filepath.Join(outputDirectory, fmt.Sprintf("%s-%d.png", name, width))
			require.NoError(c.T, os.WriteFile(path, c.takeScreenshot(), 0o600))
		}
	}
	isEscaped := c.evaluateCondition("document.body.id === '' && !document.querySelector('main img')")
	require.True(c.T, isEscaped, "a player ID was rendered as markup on page %s", name)
}

func TestConsole_OperatorWorkflowsInBrowser(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, generatedHistoryConfig+"  casual: {teams: {count: 2, size: 1}, ready_check: 1m}\n")
	env.RegisterGameServer("arena")
	console := newConsoleTab(browser.Start(t), env)
	console.runActions(chromedp.Navigate(env.URL))
	console.checkPage("sign-in", "API key")
	console.runActions(chromedp.SendKeys(chromedp.CSS("[name=key]"), "wrong\r"))
	console.waitForText("That key is not valid")
	console.runActions(chromedp.SendKeys(chromedp.CSS("[name=key]"), env.Token+"\r"))
	console.checkPage("empty", "No recent match")

	console.checkMatchPages()
	console.findAndCancelTicket()
	console.pauseModeAndDrainServer()
	console.runPlayground()

	console.runActions(chromedp.Navigate(env.URL + "/console/match?id=1"))
	console.checkPage("missing", "there is no such match")
	console.clickElement("#sign-out")
	console.waitForText("API key")
	console.runActions(chromedp.Navigate(env.URL + "/console/reference/"))
	console.checkPage("reference", "Queue a player or a party")

	console.runActions(chromedp.Navigate(env.URL + "/console/#key=" + url.QueryEscape(env.CreateKey(auth.Viewer))))
	console.waitForText("Newest matches")
	isReadOnly := console.evaluateCondition("location.hash === '' && !document.querySelector('[data-call]')")
	require.True(t, isReadOnly, "the key must be removed from the URL, and a viewer must see no actions")
	env.Nodes[0].Stop()
	console.checkPage("unreachable", "Muster cannot be reached")
}

func (c consoleTab) enqueuePlayers(mode string, skill float64, players ...string) api.ID {
	request := testenv.NewTicketRequest(mode, skill, players...)
	request.Latency = []api.Latency{{Datacenter: "fra", Ms: float64(15 + int(skill)%23)}}
	ticket, err := c.Queue(c.T.Context(), request)
	require.NoError(c.T, err)
	return ticket.TicketID
}

func (c consoleTab) checkMatchPages() {
	c.enqueuePlayers("ranked_5v5", 1500, markupID, "friend")
	for i := range 8 {
		c.enqueuePlayers("ranked_5v5", float64(1485+4*i), fmt.Sprint("solo_", i))
	}
	c.clickElement("#matches td a")
	c.checkPage("match", markupID)
	c.clickElement("#teams a[href*=ticket]")
	c.checkPage("matched-ticket", "Server assigned")
}

func (c consoleTab) findAndCancelTicket() {
	for i := range 24 {
		c.enqueuePlayers("conquest_32", float64(1200+i*i), fmt.Sprint("queued_", i))
	}
	c.clickElement("nav a[href$=pools]")
	c.checkPage("pools", "all ratings")
	c.clickElement("a[href*='conquest_32&region=eu-west']")
	c.checkPage("pool", "queued_7")
	c.runActions(chromedp.KeyEvent("/"), chromedp.KeyEvent("\bqueued_7\r")) // chromedp types the slash as well
	c.checkPage("search", "queued or playing")
	c.clickElement(".notice a")
	c.checkPage("ticket", "Why it waits")
	c.clickElement("[data-call]")
	c.checkPage("confirm", "Take this ticket out")
	c.confirmDialog()
	c.waitForText("Ticket cancelled: cancelled by request")
}

func (c consoleTab) pauseModeAndDrainServer() {
	c.clickElement("nav a")
	c.clickElement("[data-call*='/duel/']")
	c.confirmDialog()
	c.checkPage("overview", "duel is paused")
	c.clickElement("[data-call^=DELETE]")
	c.confirmDialog()
	c.WaitUntilRowCount("duel is resumed", 0, "pauses")

	c.clickElement("nav a[href$=fleet]")
	c.checkPage("fleet", "fra.test:7777")
	c.clickElement("[data-call]")
	c.confirmDialog()
	c.waitForText("retiring")
	c.clickElement("nav a[href$=configuration]")
	c.checkPage("configuration", "min_warm")
}

func (c consoleTab) runPlayground() {
	c.clickElement("nav a[href$=playground]")
	c.clickElement("[name=fill]")
	c.WaitUntil("both players see the ready check", func() bool {
		return c.evaluateCondition("document.querySelectorAll('[data-part=accept]:not([hidden])').length === 2")
	})
	c.clickElement("#tickets > :first-child [data-part=accept]")
	c.clickElement("#tickets > :last-child [data-part=accept]")
	c.checkPage("playground", `"host":`)
	c.clickElement("[data-part=match]")
	c.waitForText("Everybody accepted")
}
