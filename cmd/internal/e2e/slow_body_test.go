package e2e

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/client"
)

// stallingTransport never sends the body of its first request.
type stallingTransport struct {
	stalledBody io.ReadCloser
	responses   []*http.Response
}

func (s *stallingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if len(s.responses) == 0 {
		request = request.Clone(request.Context())
		request.Body = s.stalledBody
		request.ContentLength = -1
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		s.responses = append(s.responses, response)
	}
	return response, err
}

func TestRequestBody_TimeoutIs408AndIsRetried(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientModes)
	stalledBody, bodyWriter := io.Pipe()
	defer bodyWriter.Close()
	transport := &stallingTransport{stalledBody: stalledBody}
	caller := env.NewClient(env.Token)
	caller.HTTP = &http.Client{Transport: transport}

	err := client.Persist(t.Context(), func(ctx context.Context) error {
		_, err := caller.Queue(ctx, testenv.NewTicketRequest("duel", 1500, "a"))
		return err
	})
	require.NoError(t, err)
	require.Len(t, transport.responses, 2)
	require.Equal(t, http.StatusRequestTimeout, transport.responses[0].StatusCode)
	require.Equal(t, "1", transport.responses[0].Header.Get("Retry-After"))
}
