//go:build extra && linux

package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/server/api"
)

const (
	maxMemoryBytes = 512 << 20
	// hugeInputBytes exceeds maxMemoryBytes, so a process that buffers such an input is killed.
	hugeInputBytes = 2 * maxMemoryBytes

	ticketsPath = "/api/matchmaking/tickets"
	batchPath   = "/api/matchmaking/tickets/batch"
)

// buildLimitedArgv returns a muster command line that is limited to maxMemoryBytes and 20 s of CPU time.
func buildLimitedArgv(t *testing.T, args ...string) []string {
	argv := []string{"prlimit", fmt.Sprint("--data=", maxMemoryBytes), "--cpu=20", testenv.BuildBinary(t)}
	return append(argv, args...)
}

// whitespaceReader returns spaces forever, which is a valid prefix of a JSON document.
type whitespaceReader struct{}

func (whitespaceReader) Read(buffer []byte) (int, error) {
	return copy(buffer, strings.Repeat(" ", len(buffer))), nil
}

func newRepeatedBody(prefix, item string, count int, suffix string) io.Reader {
	return strings.NewReader(prefix + strings.Repeat(item, count) + suffix)
}

type oversizedRequest struct {
	path           string
	body           io.Reader
	expectedStatus int
}

func buildOversizedRequests() map[string]oversizedRequest {
	const latencyPrefix = `{"tickets":[{"game_mode":"side","player_ids":["a"],"latency":[`
	return map[string]oversizedRequest{
		"body one byte over the limit": {
			path:           ticketsPath,
			body:           newRepeatedBody("{}", " ", api.MaxBodyBytes-1, ""),
			expectedStatus: http.StatusRequestEntityTooLarge,
		},
		"1 GB body": {
			path:           ticketsPath,
			body:           io.LimitReader(whitespaceReader{}, hugeInputBytes),
			expectedStatus: http.StatusRequestEntityTooLarge,
		},
		"1 GB batch": {
			path:           batchPath,
			body:           io.LimitReader(whitespaceReader{}, hugeInputBytes),
			expectedStatus: http.StatusRequestEntityTooLarge,
		},
		"batch one item over the limit": {
			path:           batchPath,
			body:           newRepeatedBody(`{"tickets":[`, "{},", api.MaxBatch, "{}]}"),
			expectedStatus: http.StatusRequestEntityTooLarge,
		},
		"batch with millions of items": {
			path:           batchPath,
			body:           newRepeatedBody(`{"tickets":[`, "{},", 2_500_000, "{}]}"),
			expectedStatus: http.StatusRequestEntityTooLarge,
		},
		"deep nesting": {
			path:           batchPath,
			body:           newRepeatedBody(`{"tickets":[`, "[", 4_000_000, ""),
			expectedStatus: http.StatusBadRequest,
		},
		"party with thousands of players": {
			path:           ticketsPath,
			body:           newRepeatedBody(`{"game_mode":"side","player_ids":[`, `"a",`, 200_000, `"a"]}`),
			expectedStatus: http.StatusUnprocessableEntity,
		},
		"batch item with millions of latencies": {
			path:           batchPath,
			body:           newRepeatedBody(latencyPrefix, "{},", 2_500_000, "{}]}]}"),
			expectedStatus: http.StatusOK, // the error is in the item's result
		},
	}
}

func TestLimits_OversizedRequestsAreRejectedInBoundedMemory(t *testing.T) {
	t.Parallel()
	c := newClusterWithPostgres(t)
	process := c.addNodeWithCommand(buildLimitedArgv(t, "serve"))
	authorization := "Bearer " + c.adminKey

	for name, testCase := range buildOversizedRequests() {
		requestURL := process.URL + testCase.path
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, requestURL, testCase.body)
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/json"}}

		response, err := http.DefaultClient.Do(request)
		_, isStreamed := testCase.body.(*io.LimitedReader)
		if isStreamed && err != nil {
			continue // the node closed the connection before the client had read the response
		}
		require.NoError(t, err, name)
		assert.Equal(t, testCase.expectedStatus, response.StatusCode, name)
		require.NoError(t, response.Body.Close())
	}

	ctx, cancel := context.WithTimeout(t.Context(), testenv.WaitTimeout)
	defer cancel()
	socketURL := process.URL + "/ws/matchmaking"
	dialOptions := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {authorization}}}
	socket, _, err := websocket.Dial(ctx, socketURL, dialOptions) //nolint:bodyclose // the library closes it
	require.NoError(t, err)
	require.NoError(t, socket.Write(ctx, websocket.MessageText, make([]byte, api.MaxFrameBytes+1)))
	_, _, err = socket.Read(ctx)
	assert.Equal(t, websocket.StatusMessageTooBig, websocket.CloseStatus(err), err)

	assert.Zero(t, c.queryCount("SELECT count(*) FROM tickets"))
	_, err = process.Queue(ctx, testenv.NewTicketRequest("side", 1500, "a"))
	require.NoError(t, err, "the node must still accept tickets")
}

func TestLimits_ExcessSocketsAreRejectedInBoundedMemory(t *testing.T) {
	t.Parallel()
	const maxSockets = 500
	c := newClusterWithPostgres(t)
	c.Exec(insertConfigSQL, fmt.Sprintf("%s\nplayers: {limits: {sockets_per_node: %d}}", buildConfig(), maxSockets))
	process := c.addNodeWithCommand(buildLimitedArgv(t, "serve"))

	for i := range maxSockets + 20 {
		ticket, err := process.Queue(t.Context(), testenv.NewTicketRequest("side", float64(1000*i), fmt.Sprint(i)))
		require.NoError(t, err)

		socket, err := process.Watch(t.Context(), ticket.WS)
		if i >= maxSockets {
			c.RequireErrorCode(err, api.CodeOverloaded)
			continue
		}
		require.NoError(t, err)
		// The socket must be read, or it misses pings and the node closes it.
		c.WatchSocket(socket).Expect(api.MessageSearching)
	}
}

func TestLimits_OversizedConfigsAreRejectedInBoundedMemory(t *testing.T) {
	t.Parallel()
	c := newClusterWithPostgres(t)

	const contentBytes = config.MaxSize - 100
	var modeKeys, aliases strings.Builder
	for i := 0; modeKeys.Len() < contentBytes; i++ {
		fmt.Fprintf(&modeKeys, "  m%d:\n", i)
	}
	for i := range 2000 {
		fmt.Fprintf(&aliases, "  r%d: *wide\n", i)
	}
	anchor := "regions:\n  wide: &wide {datacenters: [" + strings.Repeat("a,", 200_000) + "a]}\n"

	testCases := map[string]struct {
		content    string
		paddedSize int64
	}{
		"1 GB file":       {paddedSize: hugeInputBytes},
		"deep nesting":    {content: "modes: " + strings.Repeat("[", contentBytes)},
		"too many modes":  {content: "modes:\n" + modeKeys.String()},
		"alias expansion": {content: anchor + aliases.String()},
	}
	for name, testCase := range testCases {
		path := writeFile(t, t.TempDir(), "big.yaml", testCase.content)
		if testCase.paddedSize > 0 {
			require.NoError(t, os.Truncate(path, testCase.paddedSize))
		}

		command := newChildCommand(buildLimitedArgv(t, "apply", "--database-url", c.DatabaseURL, path)...)
		output, err := command.CombinedOutput()
		assert.EqualError(t, err, "exit status 1", name)
		assert.Contains(t, string(output[:min(len(output), 500)]), "big.yaml:", name)
		t.Logf("%s: %s of CPU time", name, command.ProcessState.UserTime())
	}
	assert.Equal(t, 1, c.queryCount("SELECT count(*) FROM configs"))
}
