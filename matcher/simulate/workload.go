package simulate

import (
	"iter"
	"time"

	"github.com/muster/muster/db/model"
)

// Arrival is a ticket request and the time at which it is made.
type Arrival struct {
	// Line is the line number in the trace. It is 0 for a synthetic arrival.
	Line int
	// At is the time since Start.
	At      time.Duration
	Request model.TicketRequest
}

// Workload yields arrivals in chronological order, and stops after an error. Every iteration yields the same arrivals.
type Workload = iter.Seq2[*Arrival, error]

// convertSeconds converts a non-negative number of seconds to the nearest microsecond, the precision of the database.
func convertSeconds(seconds float64) time.Duration {
	return time.Duration(seconds*1e6+0.5) * time.Microsecond
}
