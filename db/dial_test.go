package db

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDialer_AllowsOneAttemptInEachBackoffPeriod(t *testing.T) {
	backoffByCause := map[error]time.Duration{
		errors.New("the server is a standby"): backoffAfterRefusal,
		context.DeadlineExceeded:              backoffAfterTimeout,
	}
	for cause, backoff := range backoffByCause {
		synctest.Test(t, func(t *testing.T) {
			dialer := newDialer(defaultConnectTimeout)
			dialer.recordResult("failing", cause)
			require.NoError(t, dialer.beginAttempt("healthy"))

			for range 2 {
				time.Sleep(backoff - time.Millisecond)
				require.ErrorIs(t, dialer.beginAttempt("failing"), cause)
				time.Sleep(time.Millisecond)
				require.NoError(t, dialer.beginAttempt("failing"))
			}

			dialer.recordResult("failing", nil)
			for range 2 {
				require.NoError(t, dialer.beginAttempt("failing"), "a success must end the backoff")
			}
		})
	}
}
