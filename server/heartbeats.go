package server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/apiview"
)

const (
	// maxHostErrorBytes is the length at which the error that a host reports is truncated.
	maxHostErrorBytes = 500
	// minHeartbeatsPerTimeout limits a long poll to this fraction of heartbeat_timeout, so that a host survives a few
	// failed heartbeats.
	minHeartbeatsPerTimeout = 4
)

// heartbeatPoll is one long poll for the changes to a host's servers.
type heartbeatPoll struct {
	hostID  int64
	request *api.Heartbeat
	// isFromHost is true if the caller is the host, which the poll then keeps alive, and not one of its servers.
	isFromHost bool
	// afterRead, if not nil, is called with the result of each read, and may modify it.
	afterRead func(*store.HostChanges) error
}

func (s *Server) handleHostHeartbeat(
	ctx context.Context,
	_ requestContext,
	input *idBodyInput[api.Heartbeat],
) (*api.HeartbeatReply, error) {
	hostID, err := parseID("host", input.ID)
	if err != nil {
		return nil, err
	}
	request := &input.Body
	hostError := sanitizeHostError(request.Error)
	storeCondition := func(changes *store.HostChanges) error {
		if changes.Host.Paused == request.Paused && changes.Host.Error == hostError {
			return nil
		}
		return s.store.SetHostCondition(ctx, hostID, request.Paused, hostError)
	}

	poll := heartbeatPoll{hostID: hostID, request: request, isFromHost: true, afterRead: storeCondition}
	reply, err := s.runHeartbeatPoll(ctx, poll)
	if err != nil {
		return nil, err
	}
	if !request.RollCall {
		return reply, nil
	}

	serverIDs, err := s.store.ListHostServerIDs(ctx, hostID)
	if err != nil {
		return nil, err
	}
	for _, serverID := range serverIDs {
		reply.Registered = append(reply.Registered, api.ID(serverID))
	}
	return reply, nil
}

// sanitizeHostError truncates text, and makes it one line of valid UTF-8.
func sanitizeHostError(text string) string {
	truncated := text[:min(len(text), maxHostErrorBytes)]
	lines := strings.FieldsFunc(strings.ToValidUTF8(truncated, ""), unicode.IsControl)
	return strings.Join(lines, " ")
}

func (s *Server) handleServerHeartbeat(
	ctx context.Context,
	call requestContext,
	input *idBodyInput[api.Heartbeat],
) (*api.HeartbeatReply, error) {
	serverID, err := call.parseServerID(input.ID)
	if err != nil {
		return nil, err
	}

	// A standalone server has a host with its own id. For any other server, that host does not exist.
	reply, err := s.runHeartbeatPoll(ctx, heartbeatPoll{hostID: serverID, request: &input.Body, isFromHost: true})
	if !hasErrorCode(err, api.CodeGone) {
		return reply, err
	}

	// A server of a host receives only its own changes, and does not keep the host alive.
	hostID, err := s.store.GetServerHostID(ctx, serverID)
	if err != nil {
		return nil, err
	}
	keepOwnChanges := func(changes *store.HostChanges) error {
		changes.Servers = slices.DeleteFunc(changes.Servers, func(server model.Server) bool {
			return server.ID != serverID
		})
		changes.Host.PendingStarts = 0
		return nil
	}
	return s.runHeartbeatPoll(ctx, heartbeatPoll{hostID: hostID, request: &input.Body, afterRead: keepOwnChanges})
}

// runHeartbeatPoll reads a host's changes until there are some, the wait has elapsed or the node shuts down. Only the
// first read renews the host's deadline.
func (s *Server) runHeartbeatPoll(ctx context.Context, poll heartbeatPoll) (*api.HeartbeatReply, error) {
	cursor, err := parseCursor(poll.request.Cursor)
	if err != nil {
		return nil, err
	}
	trigger := s.hostSubscriptions.addTrigger(poll.hostID)
	defer s.hostSubscriptions.removeTrigger(poll.hostID, trigger)

	startedAt := time.Now()
	heartbeat := store.Heartbeat{HostID: poll.hostID, Cursor: cursor, Renew: poll.isFromHost}
	for {
		changes, err := s.readHostChanges(ctx, poll, heartbeat)
		if err != nil {
			return nil, err
		}
		maxWait := min(poll.request.Wait(), changes.Host.HeartbeatTimeout/minHeartbeatsPerTimeout)
		remainingWait := maxWait - time.Since(startedAt)
		if hasChangesSince(changes, heartbeat.Cursor) || remainingWait <= 0 {
			return s.buildHeartbeatReply(ctx, changes)
		}

		heartbeat.Cursor = changes.Cursor
		if poll.isFromHost && !heartbeat.Renew && changes.Host.IsDisconnected() {
			// The host closed an earlier poll, but this one shows that it is alive.
			heartbeat.Renew = true
			continue
		}
		heartbeat.Renew = false

		select {
		case <-trigger:
			continue
		case <-time.After(remainingWait):
		case <-s.stopping:
		case <-ctx.Done():
			if poll.isFromHost && errors.Is(ctx.Err(), context.Canceled) {
				return nil, s.handleHostDisconnect(ctx, poll.hostID)
			}
		}
		return s.buildHeartbeatReply(ctx, changes)
	}
}

func (s *Server) readHostChanges(
	ctx context.Context,
	poll heartbeatPoll,
	heartbeat store.Heartbeat,
) (*store.HostChanges, error) {
	changes, err := s.store.RecordHeartbeat(ctx, heartbeat)
	if err != nil {
		return nil, err
	}
	if changes == nil {
		return nil, store.ErrServerGone(poll.hostID)
	}
	if poll.afterRead != nil {
		if err := poll.afterRead(changes); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// hasChangesSince reports whether changes, which were read from cursor, have a changed server or new start requests.
func hasChangesSince(changes *store.HostChanges, cursor db.Snapshot) bool {
	hasNewStarts := changes.Host.PendingStarts > 0 && !cursor.IsVisible(changes.Host.PendingStartsXID)
	return len(changes.Servers) > 0 || hasNewStarts
}

// handleHostDisconnect records that a host closed its long poll, and returns the error of that poll.
func (s *Server) handleHostDisconnect(ctx context.Context, hostID int64) error {
	if err := s.store.MarkHostDisconnected(ctx, hostID); err != nil {
		return errors.Join(ctx.Err(), err)
	}
	return ctx.Err()
}

func (s *Server) buildHeartbeatReply(ctx context.Context, changes *store.HostChanges) (*api.HeartbeatReply, error) {
	var matches []*model.Match
	for _, server := range changes.Servers {
		if server.Match != nil {
			matches = append(matches, server.Match)
		}
	}
	attributes, err := s.store.GetSeatAttributes(ctx, matches...)
	if err != nil {
		return nil, err
	}
	filterSeat := func(seat *model.Seat, seatView *api.Seat) bool {
		seatView.Attributes = attributes[seat]
		return seat.State != api.SeatOffered
	}

	reply := &api.HeartbeatReply{
		Cursor:  formatCursor(changes.Cursor),
		Start:   int(changes.Host.PendingStarts),
		Servers: make([]api.Server, len(changes.Servers)),
	}
	for i, server := range changes.Servers {
		reply.Servers[i] = api.Server{ServerID: api.ID(server.ID), State: server.State, Retiring: server.Retiring}
		if server.Match != nil {
			reply.Servers[i].Match = apiview.NewMatch(server.Match, filterSeat)
		}
	}
	return reply, nil
}
