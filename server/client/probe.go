package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/server/api"
)

const (
	pingsPerProbe = 3
	pingTimeout   = time.Second
	// pingBufferSize is more than the length of api.ProbeAnswer and a nonce.
	pingBufferSize        = 64
	millisecondsPerSecond = 1000
)

// Datacenters lists the datacenters, with the endpoints at which to measure latency.
func (c *Client) Datacenters(ctx context.Context) ([]api.Datacenter, error) {
	response, err := Call[api.Datacenters](ctx, c, http.MethodGet, "/api/matchmaking/datacenters", nil)
	if err != nil {
		return nil, err
	}
	return response.Datacenters, nil
}

// MeasureLatency pings all datacenters concurrently over UDP, and returns the shortest round trip to each, for
// api.TicketRequest.Latency. It omits a datacenter that does not respond.
func (c *Client) MeasureLatency(ctx context.Context) ([]api.Latency, error) {
	datacenters, err := c.Datacenters(ctx)
	if err != nil {
		return nil, err
	}

	roundTrips := make([][]time.Duration, len(datacenters))
	var waitGroup sync.WaitGroup
	for i, datacenter := range datacenters {
		waitGroup.Go(func() { roundTrips[i] = pingProbes(ctx, datacenter.Probes) })
	}
	waitGroup.Wait()

	var latencies []api.Latency
	for i, datacenter := range datacenters {
		if len(roundTrips[i]) == 0 {
			continue
		}
		milliseconds := slices.Min(roundTrips[i]).Seconds() * millisecondsPerSecond
		latencies = append(latencies, api.Latency{Datacenter: datacenter.Name, Ms: milliseconds})
	}
	return latencies, ctx.Err()
}

// pingProbes sends pingsPerProbe concurrent pings to each probe, and returns the round trips of those that succeed.
func pingProbes(ctx context.Context, probes []api.Probe) []time.Duration {
	var mutex sync.Mutex
	var roundTrips []time.Duration
	var waitGroup sync.WaitGroup
	for _, probe := range probes {
		for range pingsPerProbe {
			waitGroup.Go(func() {
				roundTrip, err := measureRoundTrip(ctx, probe.UDP)
				if err != nil {
					return
				}
				mutex.Lock()
				defer mutex.Unlock()
				roundTrips = append(roundTrips, roundTrip)
			})
		}
	}
	waitGroup.Wait()
	return roundTrips
}

// measureRoundTrip sends one UDP ping to address, and waits up to pingTimeout for its response.
func measureRoundTrip(ctx context.Context, address string) (time.Duration, error) {
	dialer := net.Dialer{Timeout: pingTimeout}
	conn, err := dialer.DialContext(ctx, "udp", address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()

	nonce := rand.Text()
	sentAt := time.Now()
	if _, err := conn.Write([]byte(api.ProbeQuestion + nonce)); err != nil {
		return 0, err
	}

	if err := conn.SetReadDeadline(sentAt.Add(pingTimeout)); err != nil {
		return 0, err
	}
	buffer := make([]byte, pingBufferSize)
	length, err := conn.Read(buffer)
	if err != nil {
		return 0, err
	}
	if string(buffer[:length]) != api.ProbeAnswer+nonce {
		return 0, errors.New("the response does not match the nonce of the ping")
	}
	return time.Since(sentAt), nil
}
