package server

import (
	"context"
	"net/http"

	"github.com/muster/muster/server/api"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/console"
)

// newConsoleService gives the console the operations that it shares with the API. They run with the viewer role.
func (s *Server) newConsoleService() console.Service {
	viewer := requestContext{Caller: auth.Caller{Role: auth.Viewer}}
	return console.Service{
		Authorize: func(r *http.Request) (bool, error) {
			call, err := s.authorizer.authorizeRequest(r, getBearerToken(r), viewerRoles)
			return call.Role == auth.Admin, err
		},
		Problem: func(ctx context.Context, err error) *api.Problem {
			return convertError(ctx, s.log, err)
		},
		Queues: func(ctx context.Context, gameMode, region string) (*api.Queues, error) {
			return s.listQueues(ctx, viewer, &listQueuesInput{GameMode: gameMode, Region: region})
		},
		Explain: func(ctx context.Context, ticketID api.ID) (*api.Explanation, error) {
			return s.explainTicket(ctx, viewer, &idInput{ID: ticketID.String()})
		},
	}
}

// getStatus returns the data of the console's overview page.
func (s *Server) getStatus(ctx context.Context, _ requestContext, _ *emptyInput) (*api.Status, error) {
	return s.console.Status(ctx)
}
