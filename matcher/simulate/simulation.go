// Package simulate runs the production planner on a trace or on a synthetic population, in virtual time. It is pure:
// the same input gives the same matches.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

// Planning passes are scheduled as in a real matcher: after an arrival, and on a timer.
const (
	// minPassInterval is the minimum time between a pass and the next one that an arrival triggers.
	minPassInterval = 20 * time.Millisecond
	// timerPassInterval is the time between passes when no ticket arrives.
	timerPassInterval = 100 * time.Millisecond
	// idleIntervalDivisor lengthens that interval to this fraction of the time since the last arrival, so that a long
	// idle period needs few passes.
	idleIntervalDivisor = 2000
)

const (
	// minDrainDuration is how long a simulation continues after the last arrival, if tickets remain queued.
	minDrainDuration = time.Hour
	// maxFiniteTimeout is the ticket_timeout from which a simulation does not wait for tickets to expire.
	maxFiniteTimeout = 100 * time.Hour
)

// rejectionAlreadyQueued is the key in Report.Refused for a ticket with a player who is in another queued ticket.
const rejectionAlreadyQueued = "already_queued"

// Start is the virtual time of an Arrival whose At is zero.
var Start = time.Unix(0, 0).UTC()

// Matcher proposes the matches of one mode. *plan.Queue implements it.
type Matcher interface {
	Add(*rules.Ticket)
	Remove(id int64)
	Plan(plan.Input) []*rules.MatchProposal
}

// Options customizes Run. Every field is optional.
type Options struct {
	// NewMatcher replaces plan.NewQueue.
	NewMatcher func(*rules.Mode) Matcher
	// OnArrival is called with each ticket just before it is queued.
	OnArrival func(*rules.Mode, *rules.Ticket)
	// OnMatch is called with each match, in chronological order.
	OnMatch func(mode *rules.Mode, proposal *rules.MatchProposal, now time.Time) error
}

// simulation is the state of one call to Run.
type simulation struct {
	options         Options
	config          *rules.CompiledConfig
	queues          []*modeQueue // in the order of each mode's first ticket
	queuedPlayerIDs map[string]bool
	lastTicketID    int64

	lastArrivalAt time.Time
	lastPassAt    time.Time
	nextPassAt    time.Time
}

// modeQueue is the queued tickets of one mode.
type modeQueue struct {
	mode            *rules.Mode
	matcher         Matcher
	queuedTicketIDs map[int64]bool
	// ticketsByAge is oldest first. A matched ticket stays in it until it reaches the front.
	ticketsByAge []*rules.Ticket
	recorder     outcomeRecorder
}

// Run queues the tickets of workload, and plans until each has been matched or has expired. It returns a report for
// each mode that had a ticket. It fails if the matcher proposes a match that violates a rule.
func Run(
	ctx context.Context,
	compiledConfig *rules.CompiledConfig,
	workload Workload,
	options Options,
) ([]Report, error) {
	if options.NewMatcher == nil {
		options.NewMatcher = func(mode *rules.Mode) Matcher { return plan.NewQueue(mode) }
	}
	sim := &simulation{
		options:         options,
		config:          compiledConfig,
		queuedPlayerIDs: map[string]bool{},
		lastPassAt:      Start.Add(-minPassInterval),
	}

	for arrival, err := range workload {
		if err != nil {
			return nil, err
		}
		if err := sim.processArrival(ctx, arrival); err != nil {
			return nil, err
		}
	}
	if err := sim.runPassesUntil(ctx, sim.lastArrivalAt.Add(sim.getDrainDuration())); err != nil {
		return nil, err
	}

	var reports []Report
	for _, queue := range sim.queues {
		sim.expireTickets(queue, func(*rules.Ticket) bool { return true })
		reports = append(reports, queue.recorder.buildReport(queue.mode.Name))
	}
	return reports, nil
}

// getDrainDuration returns a time after the last arrival by which every ticket with a finite timeout has expired.
func (s *simulation) getDrainDuration() time.Duration {
	duration := minDrainDuration
	for _, queue := range s.queues {
		if timeout := time.Duration(queue.mode.TicketTimeout); timeout < maxFiniteTimeout {
			duration = max(duration, 2*timeout)
		}
	}
	return duration
}

// processArrival advances the virtual time to arrival, and queues its ticket.
func (s *simulation) processArrival(ctx context.Context, arrival *Arrival) error {
	now := Start.Add(arrival.At)
	if err := s.runPassesUntil(ctx, now); err != nil {
		return err
	}

	err := s.admitTicket(&arrival.Request, now)
	if err != nil && arrival.Line > 0 {
		return fmt.Errorf("line %d: %w", arrival.Line, err)
	}
	return err
}

// admitTicket queues the ticket of request. An invalid request is an error. A valid one that the service would reject
// because of the player's ping, build or other ticket is only counted.
func (s *simulation) admitTicket(request *model.TicketRequest, now time.Time) error {
	draft, err := admission.NewDraft(s.config, admission.Request{Ticket: request})
	if err != nil {
		return err
	}
	for _, player := range draft.UnratedPlayers {
		player.Skill = s.config.Players.DefaultSkill
	}

	queue := s.getQueue(draft.Mode)
	if err := draft.Complete(); err != nil {
		rejection, ok := errors.AsType[*model.Error](err)
		if !ok || (rejection.Code != model.CodePingTooHigh && rejection.Code != model.CodeUpdateRequired) {
			return err
		}
		queue.recorder.recordRejection(string(rejection.Code))
		return nil
	}

	isQueued := func(player model.Player) bool { return s.queuedPlayerIDs[player.ID] }
	if slices.ContainsFunc(draft.Ticket.Players, isQueued) {
		queue.recorder.recordRejection(rejectionAlreadyQueued)
		return nil
	}

	s.addTicket(queue, draft.Ticket, now)
	return nil
}

// getQueue returns the queue of mode, which it creates on first use.
func (s *simulation) getQueue(mode *rules.Mode) *modeQueue {
	for _, queue := range s.queues {
		if queue.mode == mode {
			return queue
		}
	}

	queue := &modeQueue{mode: mode, matcher: s.options.NewMatcher(mode), queuedTicketIDs: map[int64]bool{}}
	s.queues = append(s.queues, queue)
	return queue
}

// addTicket gives ticket its ID and queue time, adds it to queue, and schedules a pass.
func (s *simulation) addTicket(queue *modeQueue, ticket *rules.Ticket, now time.Time) {
	s.lastTicketID++
	ticket.ID = s.lastTicketID
	ticket.QueuedAt = now
	if s.options.OnArrival != nil {
		s.options.OnArrival(queue.mode, ticket)
	}

	queue.matcher.Add(ticket)
	queue.queuedTicketIDs[ticket.ID] = true
	queue.ticketsByAge = append(queue.ticketsByAge, ticket)
	for i := range ticket.Players {
		s.queuedPlayerIDs[ticket.Players[i].ID] = true
	}

	s.lastArrivalAt = now
	s.nextPassAt = s.lastPassAt.Add(minPassInterval)
	if s.nextPassAt.Before(now) {
		s.nextPassAt = now
	}
}

func (s *simulation) removeTicket(queue *modeQueue, ticket *rules.Ticket) {
	queue.matcher.Remove(ticket.ID)
	delete(queue.queuedTicketIDs, ticket.ID)
	for i := range ticket.Players {
		delete(s.queuedPlayerIDs, ticket.Players[i].ID)
	}
}

// runPassesUntil runs the passes that are due before end. It returns early when no ticket is queued.
func (s *simulation) runPassesUntil(ctx context.Context, end time.Time) error {
	for len(s.queuedPlayerIDs) > 0 && s.nextPassAt.Before(end) {
		if err := ctx.Err(); err != nil {
			return err
		}

		now := s.nextPassAt
		for _, queue := range s.queues {
			if err := s.runPass(queue, now); err != nil {
				return err
			}
		}

		idleDuration := now.Sub(s.lastArrivalAt)
		s.lastPassAt = now
		s.nextPassAt = now.Add(max(timerPassInterval, idleDuration/idleIntervalDivisor))
	}
	return nil
}

func (s *simulation) runPass(queue *modeQueue, now time.Time) error {
	timeout := time.Duration(queue.mode.TicketTimeout)
	s.expireTickets(queue, func(ticket *rules.Ticket) bool { return ticket.Wait(now) >= timeout })

	for _, proposal := range queue.matcher.Plan(plan.Input{Now: now}) {
		if err := s.commitMatch(queue, proposal, now); err != nil {
			return err
		}
	}
	return nil
}

// commitMatch validates proposal, removes its tickets from queue, and records it.
func (s *simulation) commitMatch(queue *modeQueue, proposal *rules.MatchProposal, now time.Time) error {
	if err := queue.mode.Validate(proposal, now); err != nil {
		return fmt.Errorf("the planner violated a rule of mode %s: %w", queue.mode.Name, err)
	}
	for _, entry := range proposal.Entries {
		if !queue.queuedTicketIDs[entry.Ticket.ID] {
			const format = "the planner of mode %s matched ticket %d, which is not queued"
			return fmt.Errorf(format, queue.mode.Name, entry.Ticket.ID)
		}
		s.removeTicket(queue, entry.Ticket)
	}

	queue.recorder.recordMatch(queue.mode, proposal, now)
	if s.options.OnMatch == nil {
		return nil
	}
	return s.options.OnMatch(queue.mode, proposal, now)
}

// expireTickets removes queued tickets, oldest first, until isExpired returns false for one.
func (s *simulation) expireTickets(queue *modeQueue, isExpired func(*rules.Ticket) bool) {
	for len(queue.ticketsByAge) > 0 {
		ticket := queue.ticketsByAge[0]
		if queue.queuedTicketIDs[ticket.ID] {
			if !isExpired(ticket) {
				return
			}
			s.removeTicket(queue, ticket)
			queue.recorder.recordExpiry(ticket)
		}
		queue.ticketsByAge = queue.ticketsByAge[1:]
	}
}
