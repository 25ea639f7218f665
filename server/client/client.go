// Package client is the Go client of Muster's HTTP and WebSocket API. An error response is returned as an *api.Problem.
package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
)

// maxIdleConnections is enough for a backend's concurrent calls. The default of net/http is 2.
const maxIdleConnections = 1024

// sharedTransport is the connection pool of every Client that New returns.
var sharedTransport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	MaxIdleConnsPerHost: maxIdleConnections,
	IdleConnTimeout:     time.Minute,
}

// Client calls one Muster deployment with one credential. It is safe for concurrent use.
type Client struct {
	// URL is the base URL, without a trailing slash.
	URL string
	// Token is an API key, a player token or a server token.
	Token string
	HTTP  *http.Client
}

// New returns a client for a base URL such as https://muster.example.
func New(baseURL, token string) *Client {
	return &Client{
		URL:   strings.TrimSuffix(baseURL, "/"),
		Token: token,
		HTTP:  &http.Client{Transport: sharedTransport},
	}
}

// Call sends a request to any route, and decodes the response as an Out. If body is nil, the request has no body.
func Call[Out any](ctx context.Context, c *Client, method, path string, body any) (*Out, error) {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, readProblem(response)
	}
	result := new(Out)
	if err := json.UnmarshalRead(response.Body, result); err != nil {
		return nil, fmt.Errorf("decode the response to %s %s: %w", method, path, err)
	}
	return result, nil
}

func (c *Client) newRequest(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var encodedBody []byte
	if body != nil {
		var err error
		encodedBody, err = json.Marshal(body)
		if err != nil {
			return nil, fmt.Errorf("encode the request to %s %s: %w", method, path, err)
		}
	}

	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(encodedBody))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

// readProblem decodes an error response. If its body is not a problem, such as the error page of a proxy, the result
// has only the HTTP status.
func readProblem(response *http.Response) *api.Problem {
	problem := &api.Problem{Status: response.StatusCode, Detail: response.Status}
	_ = json.UnmarshalRead(io.LimitReader(response.Body, api.MaxBodyBytes), problem)
	return problem
}
