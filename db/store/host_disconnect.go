package store

import (
	"context"
	"fmt"

	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/sqlc"
)

// MarkHostDisconnected records that a host closed its long poll before the response, as a killed process does. The host
// counts as silent one second later unless it has opened another poll. In that case the notification wakes that poll,
// which renews the host.
func (s *Store) MarkHostDisconnected(ctx context.Context, hostID int64) error {
	err := s.execStatement(ctx, func(ctx context.Context, q *sqlc.Queries) error {
		return q.HostsMarkDisconnected(ctx, hostID)
	})
	s.notifier.Publish(notify.TopicHosts, hostID)
	if err != nil {
		return fmt.Errorf("mark host %d as disconnected: %w", hostID, err)
	}
	return nil
}
