package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

const ticketsPath = "/api/matchmaking/tickets"

// rawResponse is an HTTP response whose body is not decoded.
type rawResponse struct {
	status int
	header http.Header
	body   []byte
}

func (r rawResponse) decodeProblem(t testing.TB) api.Problem {
	t.Helper()
	var problem api.Problem
	require.Equal(t, "application/problem+json", r.header.Get("Content-Type"), "%d %.300s", r.status, r.body)
	require.NoError(t, json.Unmarshal(r.body, &problem))
	require.Equal(t, r.status, problem.Status)
	return problem
}

// sendRawRequest sends body unmodified with the credential of caller. headers alternates names and values.
func sendRawRequest(t testing.TB, caller *client.Client, method, path, body string, headers ...string) rawResponse {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, caller.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	if caller.Token != "" {
		request.Header.Set("Authorization", "Bearer "+caller.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := caller.HTTP.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	raw := rawResponse{status: response.StatusCode, header: response.Header}
	if raw.status != http.StatusSwitchingProtocols {
		raw.body, err = io.ReadAll(response.Body)
		require.NoError(t, err)
	}
	return raw
}

var upgradeHeaders = []string{
	"Connection", "Upgrade",
	"Upgrade", "websocket",
	"Sec-WebSocket-Version", "13",
	"Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==",
}

// rawSession is a session socket that can send arbitrary frames, and is read only when the test reads it.
type rawSession struct {
	*websocket.Conn
	t *testing.T
}

func (s rawSession) sendFrame(frame string) error {
	return s.Write(s.t.Context(), websocket.MessageText, []byte(frame))
}

func (s rawSession) readFrame() ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), testenv.WaitTimeout)
	defer cancel()
	_, data, err := s.Read(ctx)
	require.NoError(s.t, ctx.Err(), "timed out waiting for a message")
	return data, err
}

func (s rawSession) sendAndReceive(frame string) api.Message {
	s.t.Helper()
	require.NoError(s.t, s.sendFrame(frame))
	return s.readMessage()
}

func (s rawSession) readMessage() api.Message {
	s.t.Helper()
	var message api.Message
	data, err := s.readFrame()
	require.NoError(s.t, err)
	require.NoError(s.t, json.Unmarshal(data, &message))
	return message
}

// waitForClose discards messages until the socket closes, and returns the close status.
func (s rawSession) waitForClose() websocket.StatusCode {
	s.t.Helper()
	for {
		if _, err := s.readFrame(); err != nil {
			return websocket.CloseStatus(err)
		}
	}
}

// dialRawSession opens a session socket. It sends the token as a subprotocol, as a browser must.
func dialRawSession(t *testing.T, caller *client.Client) rawSession {
	t.Helper()
	options := &websocket.DialOptions{Subprotocols: []string{"muster", "bearer." + caller.Token}}
	//nolint:bodyclose // the library closes the response body
	conn, _, err := websocket.Dial(t.Context(), caller.URL+"/ws/matchmaking", options)
	require.NoError(t, err)
	require.Equal(t, "muster", conn.Subprotocol())
	t.Cleanup(func() { _ = conn.CloseNow() })
	return rawSession{Conn: conn, t: t}
}

func fetchText(env *testenv.Env, key, path string) (status int, body string) {
	response := sendRawRequest(env.T, env.NewClient(key), http.MethodGet, path, "")
	require.Empty(env.T, response.header.Values("Set-Cookie"), "a cookie would allow cross-site requests")
	return response.status, string(response.body)
}
