package server

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/push"
)

const (
	// maxRateLimitedFrames is the number of frames over the rate limit at which a player's socket is closed.
	maxRateLimitedFrames = 50
	// credentialCheckInterval bounds how long an idle session outlives its key or token.
	credentialCheckInterval = time.Second
)

// session serves the frames of one long-lived socket. A player's frames are served one at a time, and a backend's in
// batches: see frameQueue.
type session struct {
	server *Server
	call   requestContext
	socket *push.Socket
	// rateLimitedCount is the number of a player's frames that were over the rate limit. Only the reader uses it.
	rateLimitedCount int
}

// runSession serves socket until it closes.
func (s *Server) runSession(ctx context.Context, call requestContext, socket *push.Socket) {
	session := &session{server: s, call: call, socket: socket}
	s.sessions.addSession(session)
	defer s.sessions.removeSession(session)

	if call.Role != auth.Player {
		queue := newFrameQueue(session)
		socket.ReadFrames(func(data []byte) { queue.addFrame(ctx, data) })
		return
	}
	if err := socket.FollowPlayer(ctx, call.PlayerID); err != nil {
		socket.Close(websocket.StatusTryAgainLater, "the database is unavailable")
	}
	socket.ReadFrames(func(data []byte) { session.handlePlayerFrame(ctx, data) })
}

func (s *session) handlePlayerFrame(ctx context.Context, data []byte) {
	if s.rateLimitedCount >= maxRateLimitedFrames || s.closeIfUnauthorized() {
		return // frames are discarded until the socket has closed
	}

	frames := make(api.Batch[api.Frame], 1)
	decodeFrame(data, &frames[0])
	if err := s.server.limits.checkRequestRate(s.call.PlayerID); err != nil {
		frames[0].Err = err
		s.rateLimitedCount++
		if s.rateLimitedCount == maxRateLimitedFrames {
			s.closeWithProblem(
				api.CloseFlood,
				api.Refuse(api.CodeRateLimited, "too many frames were over the rate limit"),
			)
		}
	}

	// The socket is not read while this frame is served, so an accept may be waiting behind it.
	stalls := s.server.store.Stalls()
	trackedCall := stalls.BeginCall(s.socket.GetWatchedTicketIDs()...)
	defer stalls.EndCall(trackedCall, nil)
	s.handleFrames(ctx, frames)
}

// closeIfUnauthorized closes the session if its token has expired or its key was revoked, and reports whether it did.
func (s *session) closeIfUnauthorized() bool {
	if s.server.auth.IsValid(s.call.Caller) {
		return false
	}
	problem := api.Refuse(api.CodeUnauthorized, "the key or token has expired or was revoked")
	s.closeWithProblem(api.CloseUnauthorized, problem)
	return true
}

func (s *session) closeWithProblem(status websocket.StatusCode, problem *api.Problem) {
	s.socket.Send(&api.Message{Type: api.MessageError, Error: problem})
	s.socket.Close(status, problem.Detail)
}

// sessionRegistry is the set of this node's open sessions. It is safe for concurrent use.
type sessionRegistry struct {
	mu       sync.Mutex
	sessions map[*session]struct{}
}

func newSessionRegistry() *sessionRegistry {
	return &sessionRegistry{sessions: map[*session]struct{}{}}
}

func (r *sessionRegistry) addSession(session *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[session] = struct{}{}
}

func (r *sessionRegistry) removeSession(session *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sessions, session)
}

func (r *sessionRegistry) listSessions() []*session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.sessions))
}

// runCredentialChecks closes the sessions whose key or token is no longer valid, until ctx ends.
func (r *sessionRegistry) runCredentialChecks(ctx context.Context, log *slog.Logger) {
	checkLoop := loop.Loop{Name: "end lapsed sockets", Log: log, Interval: credentialCheckInterval}
	checkLoop.Run(ctx, func(context.Context) error {
		for _, session := range r.listSessions() {
			session.closeIfUnauthorized()
		}
		return nil
	})
}
