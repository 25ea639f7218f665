package plan_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/muster/muster/matcher/plan"
	"github.com/muster/muster/matcher/rules"
)

func normalSolos(tb *table, n int, apart time.Duration) []*rules.Ticket {
	random := rand.New(rand.NewPCG(1, 0))
	tickets := make([]*rules.Ticket, n)
	for i := range tickets {
		tickets[i] = tb.ticket(1, 1500+300*random.NormFloat64())
		tb.now = tb.now.Add(apart)
	}
	return tickets
}

// BenchmarkBacklog is one pass over solos who came in the last ten seconds, split into teams included.
func BenchmarkBacklog(b *testing.B) {
	for _, n := range []int{30_000, 300_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			tb := newTable(b, fiveEach+", skill_band: 100")
			tickets := normalSolos(tb, n, 10*time.Second/time.Duration(n))
			proposals := 0
			adding := time.Duration(0)
			for b.Loop() {
				b.StopTimer()
				queue := plan.NewQueue(tb.mode)
				began := time.Now()
				for _, t := range tickets {
					queue.Add(t)
				}
				adding += time.Since(began)
				runtime.GC()
				b.StartTimer()
				proposals = len(queue.Plan(plan.Input{Now: tb.now}))
			}
			b.ReportMetric(float64(proposals), "lobbies")
			b.ReportMetric(adding.Seconds()*1000/float64(b.N), "ms-to-add")
		})
	}
}

// BenchmarkStream is the whole cost of a ticket, from Add to Remove, at 25,000 a second with a pass every 20 ms.
func BenchmarkStream(b *testing.B) {
	const perPass = 500
	tb := newTable(b, fiveEach+", skill_band: 100")
	tickets := normalSolos(tb, b.N, 20*time.Millisecond/perPass)
	var waited time.Duration
	runtime.GC()
	b.ResetTimer()
	for i, t := range tickets {
		tb.queue.Add(t)
		if i%perPass > 0 {
			continue
		}
		for _, proposal := range tb.queue.Plan(plan.Input{Now: t.QueuedAt}) {
			for _, e := range proposal.Entries {
				waited += e.Wait(t.QueuedAt)
				tb.queue.Remove(e.Ticket.ID)
			}
		}
	}
	b.ReportMetric(waited.Seconds()*1000/float64(b.N), "ms-waited")
}

// BenchmarkAmidUnmatchable is a pass with a million tickets waiting that cannot match.
func BenchmarkAmidUnmatchable(b *testing.B) {
	const n = 1_000_000
	for _, kind := range []struct {
		name  string
		size  int
		apart float64
	}{{"far apart", 1, 500}, {"parties that do not fit", 3, 0.001}} {
		tb := newTable(b, fiveEach+", skill_band: 100, ticket_timeout: never")
		tickets := make([]*rules.Ticket, n)
		for i := range tickets {
			tickets[i] = tb.ticket(kind.size, 10_000+float64(i)*kind.apart)
		}
		before := heapBytes()
		for _, t := range tickets {
			tb.queue.Add(t)
		}
		var slowest, total time.Duration
		for ; tb.now.Before(start.Add(2 * time.Minute)); tb.now = tb.now.Add(tick) {
			began := time.Now()
			tb.queue.Plan(plan.Input{Now: tb.now})
			slowest = max(slowest, time.Since(began))
			total += time.Since(began)
		}
		bytes := float64(heapBytes()-before) / n
		runtime.KeepAlive(tickets)
		b.Run(kind.name+"/idle", func(b *testing.B) {
			for b.Loop() {
				tb.now = tb.now.Add(tick)
				tb.queue.Plan(plan.Input{Now: tb.now})
			}
			b.ReportMetric(bytes, "B/ticket")
			b.ReportMetric(slowest.Seconds()*1000, "ms-slowest-pass")
			b.ReportMetric(total.Seconds()*1000, "ms-first-2-min")
		})
		b.Run(kind.name+"/ten arrive", func(b *testing.B) {
			for b.Loop() {
				tb.now = tb.now.Add(tick)
				tb.solos(1500, 1500, 1500, 1500, 1500, 1500, 1500, 1500, 1500, 1500)
				if len(tb.pass()) != 1 {
					b.Fatal("they were not matched")
				}
			}
		})
	}
}

func heapBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
