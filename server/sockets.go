package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/db"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/push"
)

const (
	// socketURLGracePeriod is how long a ticket's ws URL stays valid after the ticket has finished, so that a client
	// that reconnects still receives the outcome.
	socketURLGracePeriod = 5 * time.Minute
	// socketTokenKeyPrefix turns the token of a ws URL into a key for clientLimits. No player id contains it.
	socketTokenKeyPrefix = "\x00"
)

// buildSocketURL returns the ws URL for the ticket's player at memberIndex.
func (s *Server) buildSocketURL(call requestContext, ticketID int64, memberIndex int) string {
	token := s.auth.Signer.SocketToken(ticketID, memberIndex)
	return call.socketBaseURL + "/ws/matchmaking/" + api.ID(ticketID).String() + "?token=" + token
}

// serveTicketSocket serves a ws URL: the messages of one ticket, for one of its players.
func (s *Server) serveTicketSocket(w http.ResponseWriter, r *http.Request) {
	token := r.URL.Query().Get("token")
	ticketID, parseErr := parseID("ticket", r.PathValue("id"))
	memberIndex, isValidToken := s.auth.Signer.SocketMember(ticketID, token)
	if parseErr != nil || !isValidToken {
		err := api.Refuse(api.CodeUnauthorized, "invalid ticket id or token: use the ticket's ws URL unchanged")
		writeProblem(w, r, s.log, err)
		return
	}
	clientKey := socketTokenKeyPrefix + token
	if err := s.checkTicketSocketRequest(r, clientKey, ticketID); err != nil {
		writeProblem(w, r, s.log, err)
		return
	}

	s.upgradeRequest(w, r, clientKey, func(socket *push.Socket) {
		socket.WatchMember(ticketID, memberIndex)
		socket.ReadFrames(func([]byte) {
			socket.Close(websocket.StatusPolicyViolation, "this socket accepts no frames; use /ws/matchmaking")
		})
	})
}

// checkTicketSocketRequest checks the origin, the rate limit and the expiry of a ws URL. The URL is its own credential,
// so any origin may open it unless players.origins is set.
func (s *Server) checkTicketSocketRequest(r *http.Request, clientKey string, ticketID int64) error {
	// A request from a forbidden origin also counts against the limit.
	rateErr := s.limits.checkRequestRate(clientKey)
	if len(s.auth.PlayerSettings().Origins) > 0 {
		if err := s.checkSocketOrigin(r); err != nil {
			return err
		}
	}
	if rateErr != nil {
		return rateErr
	}
	return s.checkSocketURLExpiry(r.Context(), ticketID)
}

// checkSocketURLExpiry rejects the ws URL of a ticket that finished at least socketURLGracePeriod ago. The expiry is
// not signed into the URL, because a ticket's lifetime is unknown when the URL is issued.
func (s *Server) checkSocketURLExpiry(ctx context.Context, ticketID int64) error {
	// Most sockets open just after their ticket is created, and need no read.
	ticketAge := s.db.Now().Sub(db.GetIDTime(ticketID))
	if ticketAge < socketURLGracePeriod {
		return nil
	}

	tickets, err := s.store.GetTickets(ctx, []int64{ticketID})
	if err != nil {
		return err
	}
	ticket := tickets[0]
	if ticket == nil || ticket.IsFinished && ticket.ReadAt.Sub(ticket.EndedAt) >= socketURLGracePeriod {
		const detail = "the ws URL has expired: its ticket ended more than %.0f minutes ago"
		return api.Refuse(api.CodeUnauthorized, detail, socketURLGracePeriod.Minutes())
	}
	return nil
}

// serveSessionSocket serves the long-lived socket of a player or a backend.
func (s *Server) serveSessionSocket(w http.ResponseWriter, r *http.Request) {
	call, err := s.authorizer.authorizeRequest(r, getSessionToken(r), ticketWriterRoles)
	if err != nil {
		writeProblem(w, r, s.log, err)
		return
	}
	if err := s.checkSocketOrigin(r); err != nil {
		writeProblem(w, r, s.log, err)
		return
	}

	s.upgradeRequest(w, r, call.PlayerID, func(socket *push.Socket) {
		s.runSession(context.Background(), call, socket)
	})
}

// getSessionToken returns the token of the subprotocol "bearer.TOKEN", or else that of the Authorization header, which
// a browser cannot set on a WebSocket.
func getSessionToken(r *http.Request) string {
	token := getBearerToken(r)
	protocols := strings.Join(r.Header.Values("Sec-Websocket-Protocol"), ",")
	for protocol := range strings.SplitSeq(protocols, ",") {
		if protocolToken, ok := strings.CutPrefix(strings.TrimSpace(protocol), "bearer."); ok {
			token = protocolToken
		}
	}
	return token
}

// upgradeRequest opens a socket, and calls serve in a new goroutine, so that the request's memory can be freed.
// clientKey is "" for a backend, which has no limits.
func (s *Server) upgradeRequest(w http.ResponseWriter, r *http.Request, clientKey string, serve func(*push.Socket)) {
	if r.Header.Get("Upgrade") == "" {
		const detail = "this route is a WebSocket, and a proxy must forward the upgrade headers"
		writeProblem(w, r, s.log, api.Refuse(api.CodeMalformed, detail).About("Upgrade"))
		return
	}
	if err := s.limits.acquireSocket(clientKey); err != nil {
		writeProblem(w, r, s.log, err)
		return
	}

	isBackend := clientKey == ""
	socket, err := s.hub.Accept(w, r, isBackend)
	if err != nil {
		s.limits.releaseSocket(clientKey) // Accept has written the response
		return
	}
	go func() {
		defer s.limits.releaseSocket(clientKey)
		serve(socket)
	}()
}
