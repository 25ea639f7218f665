// Package browser drives headless Chromium for tests.
package browser

import (
	"context"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const (
	// startupTimeout bounds the wait for Chromium's DevTools URL. Startup is slow on an overloaded machine.
	startupTimeout = 2 * time.Minute

	// maxLifetime ends the browser of a test that hangs.
	maxLifetime = 10 * time.Minute

	windowWidth  = 1280
	windowHeight = 900
)

// Start runs a browser until the test ends, and returns the context of its first tab, for chromedp.Do.
// The browser resolves only loopback hosts. An uncaught exception in a page fails the test.
func Start(t testing.TB) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), maxLifetime)
	t.Cleanup(cancel)

	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, // containers run as root, where the sandbox refuses to start
		chromedp.DisableGPU,
		chromedp.WindowSize(windowWidth, windowHeight),
		chromedp.WSURLReadTimeout(startupTimeout),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	return OpenTab(ctx, t)
}

// OpenTab opens a new tab in the browser that parent belongs to, and returns the context of that tab.
func OpenTab(parent context.Context, t testing.TB) context.Context {
	t.Helper()
	reportException := func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			details := thrown.ExceptionDetails
			t.Errorf("uncaught exception in the page: %s %+v", details.Text, details.Exception)
		}
	}

	tab, cancel := chromedp.NewContext(parent, chromedp.WithListener(reportException))
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(tab), "start Chromium")
	return tab
}
