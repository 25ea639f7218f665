// Package gameserver connects a game server written in Go to Muster, either under `muster agent` or standalone.
//
// The game calls [Server.Run] on its own goroutine. It calls [Server.Host] to get a match, [Server.Admit] for each
// player who connects, and [Server.End] when the match is over. Only Host and End wait for a response from Muster, so a
// running match continues during an outage.
package gameserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// ErrRetired means that the server will get no further match, and should exit.
var ErrRetired = errors.New("this server is retired")

// Server is a game server's client of the fleet API. It is safe for concurrent use.
type Server struct {
	id     api.ID
	muster *client.Client

	mu             sync.Mutex    // guards the following fields
	changed        chan struct{} // closed and replaced when any of them changes
	status         api.Server    // from the latest heartbeat response
	stopped        bool          // Run has returned or is returning, for example because Muster removed the server
	hostedMatch    *api.Match    // the match that Host returned, until Host is called again
	pendingReports []*pendingReport
}

// New returns the server of a registration. It starts nothing.
func New(musterURL string, registration api.ServerRegistration) *Server {
	return &Server{
		id:      registration.ServerID,
		muster:  client.New(musterURL, registration.Token),
		changed: make(chan struct{}),
	}
}

// FromEnvironment returns the server that `muster agent` registered for this process. It reads MUSTER_URL,
// MUSTER_SERVER_ID and MUSTER_SERVER_TOKEN.
func FromEnvironment() (*Server, error) {
	registration := api.ServerRegistration{Token: os.Getenv("MUSTER_SERVER_TOKEN")}
	err := registration.ServerID.UnmarshalText([]byte(os.Getenv("MUSTER_SERVER_ID")))
	if err != nil || registration.Token == "" {
		return nil, errors.New(
			"MUSTER_SERVER_ID and MUSTER_SERVER_TOKEN are not set; start this server through `muster agent`",
		)
	}
	return New(os.Getenv("MUSTER_URL"), registration), nil
}

// Run sends heartbeats and reports, and retries them during an outage. It returns nil when ctx is cancelled, and an
// error when Muster rejects a heartbeat.
func (s *Server) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var reportSender sync.WaitGroup
	reportSender.Go(func() { s.sendReports(ctx) })

	err := s.sendHeartbeats(ctx)
	wasCancelled := ctx.Err() != nil
	s.updateState(func() { s.stopped = true })
	cancel()
	reportSender.Wait()

	if wasCancelled {
		return nil //nolint:nilerr // err is only the cancellation.
	}
	return fmt.Errorf("send a heartbeat: %w", err)
}

// sendHeartbeats long-polls for the server's status until a heartbeat fails permanently or ctx is cancelled.
func (s *Server) sendHeartbeats(ctx context.Context) error {
	heartbeat := api.Heartbeat{WaitSeconds: api.LongestPoll.Seconds()}
	sendHeartbeat := func(ctx context.Context) error {
		reply, err := s.muster.ServerHeartbeat(ctx, s.id, heartbeat)
		if err != nil {
			heartbeat.Cursor = "" // The cursor may be invalid after a restore or a failover of the database.
			return err
		}
		heartbeat.Cursor = reply.Cursor
		for _, status := range reply.Servers {
			s.applyStatus(status)
		}
		return nil
	}

	for {
		if err := client.Persist(ctx, sendHeartbeat); err != nil {
			return err
		}
	}
}

// applyStatus stores a status from Muster, and updates the hosted match from it. A different match does not replace the
// hosted one: a server hosts one match at a time, so that match dissolves unless Host is called.
func (s *Server) applyStatus(status api.Server) {
	s.updateState(func() {
		s.status = status
		if s.isHostedMatchBoundLocked() {
			s.hostedMatch = status.Match
		}
	})
}

// updateState calls update with s.mu held, and wakes the callers of waitUntil.
func (s *Server) updateState(update func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update()
	s.broadcastLocked()
}

// broadcastLocked wakes the callers of waitUntil. The caller holds s.mu.
func (s *Server) broadcastLocked() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// waitUntil calls condition with s.mu held, now and after each change, until it returns true or ctx is cancelled.
func (s *Server) waitUntil(ctx context.Context, condition func() bool) error {
	for {
		s.mu.Lock()
		isSatisfied := condition()
		changed := s.changed
		s.mu.Unlock()
		if isSatisfied {
			return nil
		}

		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
