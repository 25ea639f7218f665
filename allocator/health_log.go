package allocator

import (
	"context"
	"log/slog"

	"github.com/muster/muster/server/api"
)

// healthLog logs each change in a host's health once.
type healthLog struct {
	log       *slog.Logger
	unhealthy map[api.ID]api.Host // as of the previous fleet snapshot
}

func (l *healthLog) logChanges(ctx context.Context, hosts []api.Host) {
	unhealthy := map[api.ID]api.Host{}
	for _, host := range hosts {
		previous, wasUnhealthy := l.unhealthy[host.HostID]
		isUnhealthy := host.Silent || host.Quarantine != nil
		if !isUnhealthy && !wasUnhealthy {
			continue
		}

		log := l.log.With("host_id", host.HostID, "name", host.Name,
			"fleet", host.Fleet, "datacenter", host.Datacenter, "build", host.Build)
		switch {
		case host.Quarantine != nil && previous.Quarantine == nil:
			log.WarnContext(ctx, "host is quarantined: no player connected to its last matches",
				"failed_matches", host.Quarantine.FailedMatches, "retry_at", host.Quarantine.RetryAt)
		case host.Silent && !previous.Silent:
			log.WarnContext(ctx, "host sends no heartbeats, and gets no matches", "seen_at", host.SeenAt)
		case !isUnhealthy:
			log.InfoContext(ctx, "host gets matches again")
		}
		if isUnhealthy {
			unhealthy[host.HostID] = host
		}
	}
	l.unhealthy = unhealthy
}
