package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/client"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "seed of the model test's choices; it does not fix scheduling")
	modelSteps = flag.Int64("model.steps", 2500, "minimum number of steps in the model test")
)

// modelConfig has timeouts that elapse in real time, and are short enough to race with the clients' calls.
const modelConfig = `
fleets: {arena: {heartbeat_timeout: 10m}}
cooldowns: {steps: [0s, 100ms]}
modes:
  duel: &duel
    teams: {count: 2, size: 1}
    skill_band: 1000
    fleet: arena
    ticket_timeout: 1500ms
    ready_check: 600ms
    server_timeout: 500ms
    connect_timeout: 600ms
    replace_timeout: 400ms
    rejoin_grace: 300ms
    max_duration: 2s
  doubles: {<<: *duel, teams: {count: 2, size: 2}, max_team_gap: 1000, backfill: true, min_connected: 3}
  trios: {<<: *duel, teams: {count: 2, size: 3}, max_team_gap: 1000, backfill: true, ready_check: 0s}
  peer: {teams: {count: 2, size: 1}, ticket_timeout: 1500ms, ready_check: 600ms}
`

// modelCoverageSQL returns true once the run has produced every seat state and end reason under test, and a backfill.
const modelCoverageSQL = `SELECT ARRAY(SELECT DISTINCT state FROM history.seats) @> '{PLAYED,RELEASED,DECLINED,NO_ANSWER,NO_SHOW,LEFT}'
	AND ARRAY(SELECT DISTINCT reason FROM history.matches) @> '{finished,peer_declined,server_lost,player_failed_to_connect}'
	AND ARRAY(SELECT DISTINCT reason FROM history.tickets) @> '{cancelled_by_request}'
	AND EXISTS (SELECT FROM history.seats AS s JOIN history.matches AS m ON m.id = s.match_id WHERE s.seated_at > m.formed_at)`

// referenceModel records the responses and messages that clients received, for comparison with the final stored state.
type referenceModel struct {
	*testenv.Env
	sockets sync.WaitGroup

	mu            sync.Mutex
	closedSockets map[api.ID]closedSocket    // by acknowledged ticket
	cancelReplies map[api.ID]api.TicketState // by ticket
}

// closedSocket holds the last message on the socket of a ticket's first player.
type closedSocket struct {
	playerID    string
	lastMessage finalMessage
}

func TestModel_RandomClientsPreserveInvariants(t *testing.T) {
	t.Parallel()
	t.Logf("-model.seed=%d", *modelSeed)
	reference := &referenceModel{
		Env:           testenv.NewWithoutNodes(t, modelConfig),
		closedSockets: map[api.ID]closedSocket{},
		cancelReplies: map[api.ID]api.TicketState{},
	}
	getStalls := monitorStalls(reference.Env)
	reference.DisableOutageDetection()
	reference.StartNode()
	reference.StartNode()
	for range 6 {
		reference.RegisterWarmServer("arena", "fra")
	}
	reference.runRandomClients()
	reference.WaitUntilEmpty()
	reference.sockets.Wait()

	reference.checkOutcomes()
	penalizedWithoutFault := testenv.QueryValue[[]string](
		reference.Env,
		`SELECT ARRAY(SELECT player_id FROM cooldowns EXCEPT
		SELECT player_id FROM history.seats WHERE state IN ('DECLINED', 'NO_ANSWER', 'NO_SHOW', 'LEFT'))`,
	)
	require.Empty(t, penalizedWithoutFault, "players have a strike without a seat lost by their fault")
	checkLoggedErrors(reference.Env, getStalls)
	t.Logf("%d tickets, %d matches", len(reference.closedSockets), reference.CountRows("history.matches"))
}

// runRandomClients runs four clients that take random steps, and checks the invariants while they run.
func (m *referenceModel) runRandomClients() {
	var stepCount atomic.Int64
	var stop atomic.Bool
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop.Store(true)
	for i := range uint64(4) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(*modelSeed, i))
			for !stop.Load() {
				node := m.Nodes[random.IntN(len(m.Nodes))]
				err := m.runStep(m.T.Context(), random, node.Client)
				if err != nil && !isExpectedRejection(err) {
					assert.NoError(m.T, err)
					stop.Store(true)
				}
				stepCount.Add(1)
			}
		})
	}
	for stepCount.Load() < *modelSteps && !stop.Load() {
		m.CheckInvariants()
		time.Sleep(100 * time.Millisecond)
	}
	m.WaitUntil("every outcome under test has occurred", func() bool {
		m.CheckInvariants()
		return stop.Load() || testenv.QueryValue[bool](m.Env, modelCoverageSQL)
	})
}

// isExpectedRejection reports whether err is a problem that a valid request can get when it loses a race.
func isExpectedRejection(err error) bool {
	problem, isProblem := errors.AsType[*api.Problem](err)
	return isProblem && problem.Code != api.CodeInternal && problem.Code != api.CodeInvalid
}

// playerStateSQL returns the IDs of a player's ticket, match and server (0 for none), and the state of their seat.
const playerStateSQL = `
SELECT coalesce(p.ticket_id, 0), coalesce(s.match_id, 0), coalesce(m.server_id, 0), coalesce(s.state, '')
FROM (SELECT $1::text AS player_id) AS w
LEFT JOIN players AS p USING (player_id)
LEFT JOIN seats AS s USING (player_id)
LEFT JOIN matches AS m ON m.id = s.match_id`

// runStep performs one random action as a player, or as the server of that player's match. As for any client, the state
// that it read may be stale by the time it acts.
func (m *referenceModel) runStep(ctx context.Context, random *rand.Rand, node *client.Client) error {
	const playerCount = 48
	playerIndex := random.IntN(playerCount)
	player := fmt.Sprint("p", playerIndex)
	percentile := random.IntN(100)
	var ticketID, matchID, serverID api.ID
	var seatState api.SeatState
	err := m.DB.Pool().QueryRow(ctx, playerStateSQL, player).Scan(&ticketID, &matchID, &serverID, &seatState)
	if err != nil {
		return err
	}

	absent := playerIndex%12 == 0 // such a player rarely responds to a match
	switch {
	case ticketID == 0:
		modes := []string{"duel", "doubles", "doubles", "trios", "peer"}
		request := testenv.NewTicketRequest(modes[percentile%len(modes)], 1500+float64(percentile%40), player)
		if (request.GameMode == "doubles" || request.GameMode == "trios") && percentile < 25 {
			request.PlayerIDs = append(request.PlayerIDs, fmt.Sprint("p", (playerIndex+1)%playerCount))
		}
		err = m.enqueueTicket(ctx, node, request)
	case percentile < 8:
		err = m.cancelTicket(ctx, node, ticketID)
	case matchID == 0 || absent && percentile < 98:
	case serverID != 0 && matchID%4 == 0 && playerIndex%2 == 0:
		// A no-show, however many steps run before the deadline.
	case percentile < 13:
		_, err = node.Decline(ctx, matchID, player)
	case seatState == api.SeatOffered:
		_, err = node.Accept(ctx, matchID, player)
	case serverID == 0:
		err = m.replenishServers(ctx, node)
	case percentile < 15:
		err = node.RemoveServer(ctx, serverID)
	default:
		report := generateReport(random, api.Report{ServerID: serverID, MatchID: matchID}, player, seatState)
		_, err = node.Report(ctx, report)
	}
	return err
}

func generateReport(random *rand.Rand, report api.Report, player string, seatState api.SeatState) api.Report {
	percentile := random.IntN(100)
	switch {
	case seatState != api.SeatConnected || percentile < 75:
		report.Connected = []string{player}
	case percentile < 85:
		report.Disconnected = []string{player}
	case percentile < 93:
		report.Left = []string{player}
	default:
		report.Ended = &api.Result{Placings: map[string]int{"A": 1, "B": 2}}
		report.Ready = true
	}
	return report
}

func (m *referenceModel) replenishServers(ctx context.Context, node *client.Client) error {
	var needsServer bool
	err := m.DB.Pool().QueryRow(ctx, "SELECT count(*) < 8 FROM servers WHERE state <> 'DRAINING'").Scan(&needsServer)
	if needsServer {
		serverRequest := api.ServerRequest{Fleet: "arena", Datacenter: "fra", Address: "fra.test:7777"}
		_, err = node.RegisterServer(ctx, serverRequest)
	}
	return err
}

// enqueueTicket creates a ticket, and reads its socket in a goroutine until Muster closes it.
func (m *referenceModel) enqueueTicket(ctx context.Context, node *client.Client, request api.TicketRequest) error {
	ticket, err := node.Queue(ctx, request)
	if err != nil {
		return err
	}
	socket, err := node.Watch(ctx, ticket.WS)
	if err != nil {
		return err
	}
	m.sockets.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, 2*testenv.WaitTimeout)
		defer cancel()
		var lastMessage api.Message
		var matchID api.ID
		for {
			message, err := socket.Next(ctx)
			if err != nil {
				break
			}
			lastMessage = message
			if message.Type == api.MessageMatched {
				matchID = message.MatchID
			}
			if message.Token != "" {
				assert.Equal(
					m.T,
					matchID,
					message.MatchID,
					"a join token arrived without a matched message for its match",
				)
			}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.closedSockets[ticket.TicketID] = closedSocket{
			playerID:    request.PlayerIDs[0],
			lastMessage: finalMessage{Type: lastMessage.Type, Reason: lastMessage.Reason, MatchID: lastMessage.MatchID},
		}
	})
	return nil
}

// cancelTicket repeats the request until its outcome is known, since the ticket's expected final state depends on it.
func (m *referenceModel) cancelTicket(ctx context.Context, node *client.Client, ticketID api.ID) error {
	ctx, cancel := context.WithTimeout(ctx, testenv.WaitTimeout)
	defer cancel()
	for {
		reply, err := node.Cancel(ctx, ticketID)
		problem, refused := errors.AsType[*api.Problem](err)
		if refused && problem.Retryable() {
			continue
		}
		if err != nil {
			return err
		}
		m.mu.Lock()
		m.cancelReplies[ticketID] = reply.State
		m.mu.Unlock()
		return nil
	}
}
