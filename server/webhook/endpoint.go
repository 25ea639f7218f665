package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/muster/muster/db/config"
)

const (
	// requestTimeout is within the 15 to 30 s that the specification recommends.
	requestTimeout = 20 * time.Second
	// maxResponseBytes limits the response headers, and the part of the body that is read to reuse the connection.
	maxResponseBytes = 64 << 10

	secretPrefix = "whsec_"
	// minSecretLength is the base64 length of the 24 bytes that the specification requires.
	minSecretLength = 32
)

// endpoint signs events and posts them to one URL. It has its own connection pool.
type endpoint struct {
	url     string
	signers []*standardwebhooks.Webhook
	client  *http.Client
}

func newEndpoint(settings *config.Webhook) (*endpoint, error) {
	signers, err := loadSigners(settings.SecretEnv)
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			MaxIdleConnsPerHost:    maxInFlight,
			IdleConnTimeout:        time.Minute,
			TLSHandshakeTimeout:    requestTimeout,
			DialContext:            (&net.Dialer{Timeout: requestTimeout}).DialContext,
			ForceAttemptHTTP2:      true,
			MaxResponseHeaderBytes: maxResponseBytes,
		},
		// The specification treats a redirect as a failure.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &endpoint{url: settings.URL, signers: signers, client: client}, nil
}

// loadSigners reads the secrets in an environment variable, which holds several during a rotation. Requiring
// secretPrefix prevents a configuration from signing with a variable that holds an unrelated secret.
func loadSigners(variable string) ([]*standardwebhooks.Webhook, error) {
	var signers []*standardwebhooks.Webhook
	for secret := range strings.FieldsSeq(os.Getenv(variable)) {
		encodedKey, hasPrefix := strings.CutPrefix(secret, secretPrefix)
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil || !hasPrefix || len(encodedKey) < minSecretLength {
			return nil, fmt.Errorf(
				"%s must hold %s and then at least 24 random bytes in base64; events stay in the outbox",
				variable,
				secretPrefix,
			)
		}
		signers = append(signers, signer)
	}
	if len(signers) == 0 {
		return nil, fmt.Errorf("%s is not set on this node; events stay in the outbox", variable)
	}
	return signers, nil
}

// postEvent makes one attempt.
func (e *endpoint) postEvent(ctx context.Context, eventID string, body []byte) result {
	request, err := e.buildRequest(ctx, eventID, body)
	if err != nil {
		return result{outcome: outcomeFailed, err: redactAddress(err)}
	}
	response, err := e.client.Do(request)
	if err != nil && ctx.Err() != nil {
		return result{outcome: outcomeCancelled}
	}
	if err != nil {
		return result{outcome: outcomeUnavailable, err: redactAddress(err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes) // the status code alone decides the outcome
	return classifyResponse(response.StatusCode, response.Header, time.Now())
}

func (e *endpoint) buildRequest(ctx context.Context, eventID string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signatures := make([]string, len(e.signers))
	for i, signer := range e.signers {
		signatures[i], err = signer.Sign(eventID, now, body)
		if err != nil {
			return nil, fmt.Errorf("sign event %s: %w", eventID, err)
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Muster")
	request.Header.Set(standardwebhooks.HeaderWebhookID, eventID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	// With this key, net/http repeats a request whose idle connection the receiver has just closed. A nil value is not sent.
	request.Header["Idempotency-Key"] = nil
	return request, nil
}

// redactAddress removes the URL, which may contain a token, from an error that will be logged.
func redactAddress(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
