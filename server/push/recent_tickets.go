package push

// The minimum number of finished tickets that a socket remembers. A notification is late by the time that it spends in
// a queue, during which a player finishes at most a few tickets, and a whole installation some thousands a second.
const (
	playerFinishedCapacity   = 8
	followerFinishedCapacity = 1 << 17
)

// generationalSet is a set of ids, each of which is dropped by the second call to rotate after its insertion. The zero
// value is empty.
type generationalSet struct {
	current  map[int64]struct{}
	previous map[int64]struct{}
}

func (s *generationalSet) insert(id int64) {
	if s.current == nil {
		s.current = map[int64]struct{}{}
	}
	s.current[id] = struct{}{}
}

func (s *generationalSet) contains(id int64) bool {
	_, isInCurrent := s.current[id]
	_, isInPrevious := s.previous[id]
	return isInCurrent || isInPrevious
}

func (s *generationalSet) rotate() {
	s.previous = s.current
	s.current = nil
}

// recentTickets is a set of the ticket ids that were added last: at least capacity of them, and at most twice that.
// With a capacity of 0 it stays empty.
type recentTickets struct {
	generationalSet
	capacity int
}

func (r *recentTickets) add(ticketID int64) {
	if r.capacity == 0 {
		return
	}
	if len(r.current) >= r.capacity {
		r.rotate()
	}
	r.insert(ticketID)
}
