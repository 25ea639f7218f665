package fill_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/matcher/admission"
	"github.com/muster/muster/matcher/fill"
	"github.com/muster/muster/matcher/rules"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time {
	return start.Add(time.Duration(seconds * float64(time.Second)))
}

type has = model.Attributes

// world is one mode and its queue.
type world struct {
	tb      testing.TB
	mode    *rules.Mode
	index   *fill.Index
	waiting []*rules.Ticket
	issued  int64
}

// newWorld takes a mode's keys, one or more a line, as they would stand in a flow mapping.
func newWorld(tb testing.TB, keys ...string) *world {
	tb.Helper()
	compiledConfig, err := rules.Load("test.yaml", []byte("modes: {game: {"+strings.Join(keys, ",\n ")+"}}"))
	require.NoError(tb, err)
	return &world{tb: tb, mode: compiledConfig.Modes["game"], index: fill.NewIndex(compiledConfig.Modes["game"])}
}

func (w *world) admit(second float64, players ...model.Player) (*rules.Ticket, error) {
	w.issued++
	for i := range players {
		if players[i].ID == "" {
			players[i].ID = fmt.Sprintf("p%d.%d", w.issued, i)
		}
	}
	t := &rules.Ticket{ID: w.issued, QueuedAt: at(second), Details: model.Details{Players: players}}
	return t, admission.PrepareTicket(w.mode, t)
}

// join queues a party.
func (w *world) join(second float64, players ...model.Player) {
	w.tb.Helper()
	t, err := w.admit(second, players...)
	require.NoError(w.tb, err)
	w.add(t)
}

func (w *world) add(t *rules.Ticket) {
	w.index.Add(t)
	w.waiting = append(w.waiting, t)
}

// solos queues so many like a model.
func (w *world) solos(second float64, count int, model model.Player) {
	w.tb.Helper()
	for range count {
		w.join(second, model)
	}
}

// plan runs one pass in order of arrival, and leaves the queue as it is.
func (w *world) plan(second float64) (proposals []*rules.MatchProposal) {
	pass := w.index.Begin(at(second))
	taken := make(map[*rules.Ticket]bool, len(w.waiting))
	for _, t := range w.waiting {
		if taken[t] {
			continue
		}
		if l := pass.SearchAround(t, nil); l != nil {
			for _, e := range l.Entries {
				taken[e.Ticket] = true
				pass.Take(e.Ticket)
			}
			proposals = append(proposals, l)
		}
	}
	return proposals
}

func (w *world) none(second float64) {
	w.tb.Helper()
	require.Empty(w.tb, w.plan(second), "at %g s", second)
}

// one expects a single, valid match.
func (w *world) one(second float64) *rules.MatchProposal {
	w.tb.Helper()
	proposals := w.plan(second)
	require.Len(w.tb, proposals, 1, "at %g s", second)
	require.NoError(w.tb, w.mode.Validate(proposals[0], at(second)))
	return proposals[0]
}

// first expects a match at a time, and none just before.
func (w *world) first(second float64) *rules.MatchProposal {
	w.tb.Helper()
	w.none(second - 0.01)
	return w.one(second)
}

// running takes a match's tickets off the queue, seats them, and lets some players leave.
func (w *world) running(l *rules.MatchProposal, second float64, leavers ...string) *rules.MatchProposal {
	l.MatchID = 1
	for i, e := range l.Entries {
		l.Entries[i].SeatedAt = at(second)
		w.index.Remove(e.Ticket.ID)
		w.waiting = slices.DeleteFunc(w.waiting, func(t *rules.Ticket) bool { return t == e.Ticket })
	}
	l.Entries = slices.DeleteFunc(l.Entries, func(e rules.Entry) bool {
		return slices.Contains(leavers, e.Ticket.Players[0].ID)
	})
	return l
}

// backfill returns the newcomers' ids by team.
func (w *world) backfill(open *rules.MatchProposal, second float64) map[int][]string {
	w.tb.Helper()
	l := w.index.Begin(at(second)).Backfill(open, nil)
	if l == nil {
		return nil
	}
	require.NoError(w.tb, w.mode.Validate(l, at(second)))
	newcomers := map[int][]string{}
	for _, e := range l.Entries[len(open.Entries):] {
		newcomers[e.Team] = append(newcomers[e.Team], e.Ticket.PlayerIDs()...)
	}
	return newcomers
}

func ids(l *rules.MatchProposal) (all []string) {
	for _, e := range l.Entries {
		all = append(all, e.Ticket.PlayerIDs()...)
	}
	slices.Sort(all)
	return all
}

func sizes(l *rules.MatchProposal) (all []int) {
	for _, team := range l.Teams {
		all = append(all, team.Size)
	}
	return all
}

func entryOf(l *rules.MatchProposal, id string) rules.Entry {
	return l.Entries[slices.IndexFunc(l.Entries, func(e rules.Entry) bool { return e.Ticket.Players[0].ID == id })]
}
