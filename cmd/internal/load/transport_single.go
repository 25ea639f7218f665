package load

import (
	"context"
	"net/url"
	"strings"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

// singleTransport implements TransportSingle.
type singleTransport struct{ *runner }

func (t singleTransport) sendTickets(ctx context.Context, tickets []*ticket) {
	for _, ticket := range tickets {
		t.goroutines.Go(func() { t.enqueueAndWatch(ctx, ticket) })
	}
}

func (t singleTransport) enqueueAndWatch(ctx context.Context, ticket *ticket) {
	var created *api.Ticket
	err := t.callToEnqueue(ctx, func(node *client.Client) error {
		var err error
		created, err = node.Queue(ctx, ticket.request)
		return err
	})
	if err != nil {
		t.events.recordRejected(ticket, getErrorCode(err))
		return
	}
	t.events.recordAccepted(ticket, created.TicketID)

	for memberIndex := 1; memberIndex < len(ticket.members); memberIndex++ {
		socketURL := created.PlayerWS[ticket.request.PlayerIDs[memberIndex]]
		t.goroutines.Go(func() { t.watchMember(ctx, ticket, memberIndex, socketURL) })
	}
	t.watchMember(ctx, ticket, 0, created.WS)
}

// watchMember reads one member's socket until its final message, and reconnects to any node if the socket fails.
func (t singleTransport) watchMember(ctx context.Context, ticket *ticket, memberIndex int, socketURL string) {
	parsedURL, err := url.Parse(socketURL)
	if err != nil {
		t.events.addViolation("ticket %s has an invalid socket URL", ticket.id)
		return
	}

	err = t.callWithRetry(ctx, func(node *client.Client) error {
		nodeSocketURL := "ws" + strings.TrimPrefix(node.URL, "http") + parsedURL.RequestURI()
		socket, err := node.Watch(ctx, nodeSocketURL)
		if err != nil {
			return err
		}
		defer socket.Close()
		return t.readMessages(ctx, socket, ticket, memberIndex)
	})
	if err != nil && ctx.Err() == nil {
		t.events.addViolation("the socket of ticket %s was rejected: %v", ticket.id, err)
	}
}

// readMessages returns nil once the member needs no more messages.
func (t singleTransport) readMessages(
	ctx context.Context,
	socket *client.Socket,
	ticket *ticket,
	memberIndex int,
) error {
	// A real client closes its socket once it has a server address, unless the match may still dissolve.
	closesOnServerMessage := !t.shouldWatchUntilMatchEnd() && !t.Retry
	sendFrame := func(frame api.Frame) { t.answerReadyCheck(ctx, frame) }

	for {
		message, err := socket.Next(ctx)
		if err != nil {
			return err
		}
		isFinal := t.handleMessage(ctx, ticket, memberIndex, &message, sendFrame)
		if isFinal || (closesOnServerMessage && message.Type == api.MessageServer) {
			return nil
		}
	}
}

// answerReadyCheck makes the REST call that corresponds to frame. It ignores a rejection, which means that the ready
// check has ended: the socket delivers the outcome.
func (t singleTransport) answerReadyCheck(ctx context.Context, frame api.Frame) {
	_ = t.callWithRetry(ctx, func(node *client.Client) error {
		if frame.Type == api.FrameAccept {
			_, err := node.Accept(ctx, frame.MatchID, frame.PlayerID)
			return err
		}
		_, err := node.Decline(ctx, frame.MatchID, frame.PlayerID)
		return err
	})
}
