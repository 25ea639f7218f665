package webhook

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	initialBackoff = time.Second
	maxBackoff     = 10 * time.Minute
	// maxOutageBackoff replaces maxBackoff while every attempt fails. It bounds the time from the receiver's recovery
	// until all its events are due. During the outage the throttles limit the request rate.
	maxOutageBackoff = 15 * time.Second
	// maxRetryAfter prevents one wrong header from delaying events until give_up_after.
	maxRetryAfter = time.Hour
)

// outcome classifies an attempt.
type outcome int

const (
	outcomeDelivered   outcome = iota // 2xx
	outcomeRejected                   // the receiver is up and refuses this event's content
	outcomeFailed                     // any other status; the cause may be the event or the receiver
	outcomeUnavailable                // 503, 408, a timeout or a network error
	outcomeOverloaded                 // 429, 502 or 504: the specification asks the sender to throttle
	outcomeGone                       // 410: the specification asks the sender to disable the endpoint
	outcomeCancelled                  // the sender stopped before the reply
)

// result is the result of one attempt.
type result struct {
	outcome outcome
	err     error // nil if the attempt was delivered or cancelled
	// retryAfter is the minimum delay of this event's next attempt.
	retryAfter time.Duration
	// endpointPause is the minimum delay of any request to the endpoint.
	endpointPause time.Duration
}

func classifyResponse(statusCode int, header http.Header, now time.Time) result {
	if statusCode >= 200 && statusCode < 300 {
		return result{outcome: outcomeDelivered}
	}
	r := result{
		outcome:    classifyFailureStatus(statusCode),
		err:        fmt.Errorf("the receiver answered with status %d", statusCode),
		retryAfter: parseRetryAfter(header, now),
	}
	// With these two statuses HTTP defines Retry-After for the client or the service, and not for one request.
	if statusCode == http.StatusTooManyRequests || statusCode == http.StatusServiceUnavailable {
		r.endpointPause = r.retryAfter
	}
	return r
}

func classifyFailureStatus(statusCode int) outcome {
	switch statusCode {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return outcomeRejected
	case http.StatusServiceUnavailable, http.StatusRequestTimeout:
		return outcomeUnavailable
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusGatewayTimeout:
		return outcomeOverloaded
	case http.StatusGone:
		return outcomeGone
	default:
		return outcomeFailed
	}
}

// parseRetryAfter reads a number of seconds or an HTTP date. It returns 0 for a missing or invalid header.
func parseRetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	retryAt, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// Both dates come from the receiver's clock, so their difference is independent of clock skew.
	sentAt, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		sentAt = now
	}
	return min(max(retryAt.Sub(sentAt), 0), maxRetryAfter)
}

// getRetryDelay returns the delay after a failed attempt: exponential backoff with jitter, and at least Retry-After.
// isOutage says that no recent attempt has succeeded.
func getRetryDelay(r result, previousFailures int32, isOutage bool) time.Duration {
	const maxDoublings = 20 // prevents overflow
	limit := maxBackoff
	if isOutage && r.outcome != outcomeRejected {
		limit = maxOutageBackoff
	}
	backoff := min(initialBackoff<<min(previousFailures, maxDoublings), limit)
	jitter := rand.N(backoff / 2)
	return max(backoff-jitter, r.retryAfter)
}
