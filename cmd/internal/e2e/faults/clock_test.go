//go:build extra && linux

package faults

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// buildSkewedBinary builds muster with a time.Now that adds the seconds in the environment variable CLOCK_SKEW. Go
// reads the clock without libc, so LD_PRELOAD has no effect and the standard library must be patched.
func buildSkewedBinary(t *testing.T) string {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	timeSourcePath := filepath.Join(strings.TrimSpace(string(goroot)), "src", "time", "time.go")

	const nowPrologue = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	const skewDeclaration = `var skew = func() int64 {
	text, _ := syscall.Getenv("CLOCK_SKEW")
	seconds, _ := atoi(text)
	return int64(seconds)
}()
`
	importSyscall := sourcePatch{oldText: "import (\n", newText: "import (\n\t\"syscall\"\n"}
	addSkew := sourcePatch{oldText: nowPrologue, newText: skewDeclaration + nowPrologue + "\tsec += skew\n"}
	return buildPatchedBinary(t, timeSourcePath, importSyscall, addSkew)
}

func TestClockSkew_DoesNotAffectDeadlinesOrTokens(t *testing.T) {
	if !*isLongRun {
		t.Skip("requires -long, because the first run recompiles every package")
	}
	binaryPath := buildSkewedBinary(t)
	c := newClusterWithPostgres(t)
	for _, skew := range []time.Duration{5 * time.Minute, -5 * time.Minute} {
		process := c.addNodeWithCommand([]string{binaryPath, "serve"}, fmt.Sprint("CLOCK_SKEW=", skew.Seconds()))
		response, err := http.Get(process.URL + "/healthz")
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		nodeTime, err := http.ParseTime(response.Header.Get("Date"))
		require.NoError(t, err)
		require.WithinDuration(t, time.Now().Add(skew), nodeTime, 10*time.Second)
	}

	c.runUnderLoad(func() { time.Sleep(10 * time.Second) })
	c.assertNoCooldowns()
	assert.Zero(t, c.queryCount("SELECT count(*) FROM history.matches WHERE state = 'DISSOLVED'"))

	for i, process := range c.nodes {
		otherProcess := c.nodes[1-i]
		c.Client = process.Client

		// The accept deadline and the wait are correct on either node.
		var watchers []*testenv.Watcher
		for playerIndex := range 4 {
			request := testenv.NewTicketRequest("squad", 1500, fmt.Sprint("late-", i, playerIndex))
			watchers = append(watchers, c.EnqueueAndWatch(request))
		}
		matched := watchers[0].Expect(api.MessageMatched)
		assert.InDelta(t, getSquadReadyCheck().Milliseconds(), matched.AcceptDeadlineMs, 2000)
		ticket, err := otherProcess.Ticket(t.Context(), watchers[0].Ticket.TicketID)
		require.NoError(t, err)
		assert.InDelta(t, 0, ticket.WaitSeconds, 5)

		// A token with a lifetime shorter than the skew is valid on the other node.
		token, err := process.MintToken(t.Context(), api.TokenRequest{PlayerID: "player", LifetimeSeconds: 60})
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now().Add(time.Minute), token.ExpiresAt, 10*time.Second)
		_, err = client.New(otherProcess.URL, token.Token).PlayerTicket(t.Context(), "player")
		c.RequireErrorCode(err, api.CodeNotFound)
	}
}
