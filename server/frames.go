package server

import (
	"cmp"
	"context"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
)

// maxRefBytes limits a frame's ref, which the reply repeats.
const maxRefBytes = 128

// decodeFrame decodes and validates data, and sets frame.Err if it is invalid.
func decodeFrame(data []byte, frame *api.Item[api.Frame]) {
	frame.Err = api.Decode(data, &frame.Value)
	if len(frame.Value.Ref) > maxRefBytes {
		frame.Value = api.Frame{}
		frame.Err = newInvalidFieldError("ref", "must have at most %d bytes", maxRefBytes)
	}
	if frame.Err == nil {
		frame.Err = validateFrame(&frame.Value)
	}
}

// validateFrame checks that frame has the field that its type requires.
func validateFrame(frame *api.Frame) error {
	switch {
	case frame.Type == api.FrameQueue && frame.Ticket == nil:
		return newRequiredFieldError("ticket")
	case (frame.Type == api.FrameCancel || frame.Type == api.FrameWatch) && frame.TicketID == 0:
		return newRequiredFieldError("ticket_id")
	case (frame.Type == api.FrameAccept || frame.Type == api.FrameDecline) && frame.MatchID == 0:
		return newRequiredFieldError("match_id")
	default:
		return nil
	}
}

// getFrameOperation returns the same value for frames that can be served together: api.FrameAccept for accepts and
// declines, "" for invalid frames, and otherwise the frame's type.
func getFrameOperation(frame api.Item[api.Frame]) api.FrameType {
	switch {
	case frame.Err != nil:
		return ""
	case frame.Value.Type == api.FrameDecline:
		return api.FrameAccept
	default:
		return frame.Value.Type
	}
}

// handleFrames serves frames, which must all have the same operation, and sends one reply for each. The handler of an
// operation either sends all the replies, or sends none and returns an error.
func (s *session) handleFrames(ctx context.Context, frames api.Batch[api.Frame]) {
	var err error
	switch getFrameOperation(frames[0]) {
	case api.FrameQueue:
		err = s.socket.RunEnqueue(func() ([]int64, error) { return s.handleQueueFrames(ctx, frames) })
	case api.FrameCancel:
		err = s.handleCancelFrames(ctx, frames)
	case api.FrameAccept:
		err = s.handleReadyCheckFrames(ctx, frames)
	case api.FrameWatch:
		err = s.handleWatchFrames(ctx, frames)
	case api.FrameWatchAll:
		err = s.handleWatchAllFrames(ctx, frames)
	default:
		err = newInvalidFieldError("type", "expected queue, cancel, accept, decline, watch or watch_all")
	}
	if err == nil {
		return
	}
	for i := range frames {
		s.sendReply(ctx, &frames[i].Value, api.Message{}, cmp.Or(frames[i].Err, err))
	}
}

// sendReply replies to frame with message, or with an error message if err is not nil.
func (s *session) sendReply(ctx context.Context, frame *api.Frame, message api.Message, err error) {
	if err != nil {
		message = api.Message{Type: api.MessageError, Error: convertError(ctx, s.server.log, err)}
	}
	message.Ref = frame.Ref
	message.TicketID = cmp.Or(message.TicketID, frame.TicketID)
	message.MatchID = frame.MatchID
	countFrame(message.Error)
	s.socket.Send(&message)
}

// handleQueueFrames creates and watches tickets, and returns their ids.
func (s *session) handleQueueFrames(ctx context.Context, frames api.Batch[api.Frame]) ([]int64, error) {
	requests := make(api.Batch[api.TicketRequest], len(frames))
	for i := range frames {
		requests[i].Value = *frames[i].Value.Ticket
	}
	startedAt := time.Now()
	results, err := s.server.enqueueTickets(ctx, s.call, requests)
	if err != nil {
		return nil, err
	}

	var ticketIDs []int64
	for i, result := range results {
		frame := &frames[i].Value
		if result.err != nil {
			s.sendReply(ctx, frame, api.Message{}, result.err)
			continue
		}

		ticket := result.ticket
		band, estimatedWait := s.server.pools.estimateBandAndWait(ticket.GameMode, result.admitted, ticket.Waited)
		message := api.Message{
			Type:                 api.MessageQueued,
			TicketID:             api.ID(ticket.ID),
			SearchBand:           &band,
			EstimatedWaitSeconds: &estimatedWait,
		}
		s.sendReply(ctx, frame, message, nil)

		ticketIDs = append(ticketIDs, ticket.ID)
		if result.isRepeat {
			s.socket.Watch(ticket.ID)
		} else {
			s.socket.WatchNew(result.mode, result.admitted, startedAt)
		}
	}
	return ticketIDs, nil
}

func (s *session) handleCancelFrames(ctx context.Context, frames api.Batch[api.Frame]) error {
	_, errs, err := s.server.cancelTickets(ctx, s.call, getFrameTicketIDs(frames))
	if err != nil {
		return err
	}
	for i := range frames {
		s.sendReply(ctx, &frames[i].Value, api.Message{Type: api.MessageOK}, errs[i])
	}
	return nil
}

func (s *session) handleReadyCheckFrames(ctx context.Context, frames api.Batch[api.Frame]) error {
	replies := make([]model.Reply, len(frames))
	for i := range frames {
		frame := &frames[i].Value
		replies[i] = model.Reply{
			MatchID:  int64(frame.MatchID),
			PlayerID: frame.PlayerID,
			Accept:   frame.Type == api.FrameAccept,
		}
	}
	readyChecks, errs, err := s.server.applyReadyCheckReplies(ctx, s.call, replies)
	if err != nil {
		return err
	}
	for i := range frames {
		s.sendReply(ctx, &frames[i].Value, api.Message{Type: api.MessageOK, ReadyCheck: readyChecks[i]}, errs[i])
	}
	return nil
}

func (s *session) handleWatchFrames(ctx context.Context, frames api.Batch[api.Frame]) error {
	ticketIDs := getFrameTicketIDs(frames)
	_, errs, err := s.server.getVisibleTickets(ctx, s.call, ticketIDs)
	if err != nil {
		return err
	}
	for i := range frames {
		s.sendReply(ctx, &frames[i].Value, api.Message{Type: api.MessageOK}, errs[i])
		if errs[i] == nil {
			s.socket.Watch(ticketIDs[i])
		}
	}
	return nil
}

func (s *session) handleWatchAllFrames(ctx context.Context, frames api.Batch[api.Frame]) error {
	if s.call.Role == auth.Player {
		return api.Refuse(api.CodeForbidden, "only a backend may watch every ticket")
	}
	if err := s.socket.FollowAll(ctx); err != nil {
		return err
	}
	for i := range frames {
		s.sendReply(ctx, &frames[i].Value, api.Message{Type: api.MessageOK}, nil)
	}
	return nil
}

func getFrameTicketIDs(frames api.Batch[api.Frame]) []int64 {
	ticketIDs := make([]int64, len(frames))
	for i := range frames {
		ticketIDs[i] = int64(frames[i].Value.TicketID)
	}
	return ticketIDs
}
