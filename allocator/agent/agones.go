package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/muster/muster/server/client"
)

const (
	healthPingInterval = time.Second
	podPollInterval    = 500 * time.Millisecond
	// podReserveSeconds is how long a new pod is Reserved. It covers binding the match that the pod was started for.
	podReserveSeconds = 15
	// maxPodStartupTime caps the startup time that is reported to Muster as part of the server's boot time.
	maxPodStartupTime = time.Hour
)

// agonesPod is the Agones GameServer that the agent runs in. It is controlled through the REST API of the Agones SDK.
//
// Once its server is warm, the pod is Reserved for podReserveSeconds, after which the SDK server makes it Ready. It
// must not stay Reserved: Agones never deletes a Reserved pod, so after a Fleet update the old image would keep taking
// matches.
type agonesPod struct {
	sdk         *client.Client
	address     string        // the host and port that players connect to
	startupTime time.Duration // from the creation of the GameServer until the agent got its address
	used        bool          // the pod's only server has been started; guarded by Agent.mu

	mu        sync.Mutex // guards the following fields
	reserved  bool
	allocated bool
}

// gameServerResource has the fields of the SDK's GameServer that the agent reads.
type gameServerResource struct {
	Meta struct {
		Name      string `json:"name"`
		CreatedAt int64  `json:"creation_timestamp,string"`
		DeletedAt int64  `json:"deletion_timestamp,string"`
	} `json:"object_meta"`
	Status struct {
		State   string `json:"state"`
		Address string `json:"address"`
		Ports   []struct {
			Port int `json:"port"`
		} `json:"ports"`
	} `json:"status"`
}

func newAgonesPod(sdkPort int) *agonesPod {
	return &agonesPod{sdk: client.New("http://localhost:"+strconv.Itoa(sdkPort), "")}
}

// waitForPodAddress waits until Agones has assigned the pod's address, and derives the unset options from it. Players
// connect to the pod's first port.
func (a *Agent) waitForPodAddress(ctx context.Context) error {
	return a.callWithRetries(ctx, "get the pod's address from Agones", func(ctx context.Context) error {
		resource, err := a.pod.getResource(ctx)
		if err != nil {
			return err
		}
		if resource.Status.Address == "" || len(resource.Status.Ports) == 0 {
			return errors.New("the GameServer has no address and port yet")
		}

		publicHost := cmp.Or(a.options.Host, resource.Status.Address)
		publicPort := resource.Status.Ports[0].Port
		podAge := time.Since(time.Unix(resource.Meta.CreatedAt, 0))
		a.pod.address = net.JoinHostPort(publicHost, strconv.Itoa(publicPort))
		a.pod.startupTime = min(max(0, podAge), maxPodStartupTime)
		a.options.Name = cmp.Or(a.options.Name, resource.Meta.Name)
		a.ports.Ports = cmp.Or(a.options.Ports, Ports{First: publicPort, Last: publicPort})
		return nil
	})
}

// watchPodDeletion stops the server if Agones deletes the pod before it is Allocated. A match that was bound in the
// meantime then dissolves and its players are requeued, instead of starting on a pod that is about to be killed.
func (a *Agent) watchPodDeletion(ctx context.Context) {
	for ctx.Err() == nil {
		requestCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		resource, err := a.pod.getResource(requestCtx)
		cancel()

		switch {
		case err != nil: // The next iteration retries.
		case resource.Status.State == "Allocated":
			return
		case resource.Status.State == "Shutdown" || resource.Meta.DeletedAt != 0:
			a.stopAllServers()
			a.beginShutdown()
			return
		}
		sleepContext(ctx, podPollInterval)
	}
}

// sendHealthPings reports the pod as healthy until ctx is cancelled.
func (p *agonesPod) sendHealthPings(ctx context.Context) {
	sendPing := func(ctx context.Context) error { return p.postRequest(ctx, "/health", struct{}{}) }
	for ctx.Err() == nil {
		_ = callWithTimeout(ctx, sendPing) // Agones tolerates a few missed pings.
		sleepContext(ctx, healthPingInterval)
	}
}

// markReserved makes the pod Reserved for podReserveSeconds. It does nothing if the pod was reserved or allocated
// before.
func (p *agonesPod) markReserved(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reserved || p.allocated {
		return nil
	}

	body := map[string]string{"seconds": strconv.Itoa(podReserveSeconds)}
	if err := p.postRequest(ctx, "/reserve", body); err != nil {
		return err
	}
	p.reserved = true
	return nil
}

// markAllocated makes the pod Allocated, unless it already is.
func (p *agonesPod) markAllocated(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.allocated {
		return nil
	}

	if err := p.postRequest(ctx, "/allocate", struct{}{}); err != nil {
		return err
	}
	p.allocated = true
	return nil
}

func (p *agonesPod) shutDown(ctx context.Context) error {
	return p.postRequest(ctx, "/shutdown", struct{}{})
}

func (p *agonesPod) getResource(ctx context.Context) (*gameServerResource, error) {
	return client.Call[gameServerResource](ctx, p.sdk, http.MethodGet, "/gameserver", nil)
}

func (p *agonesPod) postRequest(ctx context.Context, path string, body any) error {
	_, err := client.Call[struct{}](ctx, p.sdk, http.MethodPost, path, body)
	if err != nil {
		// err is not wrapped: the relay would forward an *api.Problem to the game as if Muster had returned it.
		return fmt.Errorf("POST %s to the Agones SDK server: %s", path, err.Error())
	}
	return nil
}
