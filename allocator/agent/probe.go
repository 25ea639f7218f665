package agent

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"

	"github.com/muster/muster/server/api"
)

// maxProbeBytes is the size to which a longer UDP probe is truncated.
const maxProbeBytes = 256

// startProbe answers players' latency probes over UDP and HTTP until ctx is cancelled. It uses a port of the servers'
// range, which the firewall already allows.
func (a *Agent) startProbe(ctx context.Context, services *sync.WaitGroup) error {
	port, err := a.ports.reservePort()
	if err != nil {
		return fmt.Errorf("reserve a port for the probe: %w", err)
	}
	tcpListener, udpConn, err := a.ports.bindPort(port.number)
	if err != nil {
		port.releaseLock()
		return fmt.Errorf("listen for probes on port %d: %w", port.number, err)
	}
	address := net.JoinHostPort(a.options.Host, strconv.Itoa(port.number))
	a.probe = api.Probe{UDP: address, HTTP: cmp.Or(a.options.ProbeURL, "http://"+address+"/probe")}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /probe", handleHTTPProbe)
	services.Go(func() {
		defer port.releaseLock()
		defer udpConn.Close() // This unblocks answerUDPProbes.
		serveHTTP(ctx, tcpListener, mux)
	})
	services.Go(func() { answerUDPProbes(ctx, udpConn) })
	return nil
}

// handleHTTPProbe sends an empty response that a page of any origin may time.
func handleHTTPProbe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Timing-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusNoContent)
}

// answerUDPProbes echoes each datagram that starts with api.ProbeQuestion, with that prefix replaced by
// api.ProbeAnswer. A response is never larger than its request, so it cannot amplify traffic. A response is not a valid
// request, so two agents cannot answer each other in a loop.
func answerUDPProbes(ctx context.Context, udpConn *net.UDPConn) {
	buffer := make([]byte, maxProbeBytes)
	for ctx.Err() == nil {
		size, sender, err := udpConn.ReadFromUDPAddrPort(buffer)
		if err != nil || !bytes.HasPrefix(buffer[:size], []byte(api.ProbeQuestion)) {
			continue
		}
		copy(buffer, api.ProbeAnswer)
		_, _ = udpConn.WriteToUDPAddrPort(buffer[:size], sender) // The client sees a failed write as packet loss.
	}
}
