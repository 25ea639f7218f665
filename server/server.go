// Package server serves Muster's HTTP API and WebSockets.
//
// routes.go lists every route and background worker. Each resource has a file with its handlers, which decode a
// request, call matcher/admission and db/store, and return what server/visibility lets the caller see. Socket frames
// (frames.go) call the same functions as the routes. errors.go converts errors to RFC 9457 problems.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/ratings"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/server/auth"
	"github.com/muster/muster/server/console"
	"github.com/muster/muster/server/push"
	"github.com/muster/muster/server/webhook"
)

// Options are the settings of one node. All other settings are in the stored configuration.
type Options struct {
	// Version is the version in the OpenAPI description.
	Version string
	// PublicURL is where clients reach Muster. If it is empty, the host of each request is used.
	PublicURL string
}

// Server is the api role of one node.
type Server struct {
	options  Options
	log      *slog.Logger
	db       *db.DB
	notifier *notify.Notifier
	configs  *configcache.Cache
	store    *store.Store
	ratings  *ratings.Store
	parties  *store.PartyStore

	auth         *auth.Authenticator
	authorizer   *authorizer
	limits       *clientLimits
	backpressure *backpressure

	pools                 *poolCache
	pauses                *pauseCache
	corsPolicies          *corsPolicyCache
	probes                expiringCache[struct{}, probesByDatacenter]
	multiDatacenterFleets expiringCache[struct{}, []string]

	hub               *push.Hub
	sessions          *sessionRegistry
	hostSubscriptions *hostSubscriptions
	explainer         *explainer
	webhooks          *webhook.Dispatcher
	console           *console.Console

	mux      *http.ServeMux
	handler  http.Handler // mux with metrics
	api      huma.API
	stopping chan struct{} // closed by Shutdown
}

// New returns a Server with all its routes. Its workers start with Run.
func New(
	ctx context.Context,
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	dataStore *store.Store,
	options Options,
	log *slog.Logger,
) (*Server, error) {
	authenticator, err := auth.New(ctx, database, notifier, configs, log)
	if err != nil {
		return nil, err
	}
	limits := newClientLimits(authenticator.PlayerSettings)
	mux := http.NewServeMux()

	s := &Server{
		options:           options,
		log:               log,
		db:                database,
		notifier:          notifier,
		configs:           configs,
		store:             dataStore,
		ratings:           ratings.NewStore(database),
		parties:           store.NewPartyStore(dataStore),
		auth:              authenticator,
		authorizer:        &authorizer{auth: authenticator, limits: limits, publicURL: options.PublicURL},
		limits:            limits,
		backpressure:      newBackpressure(notifier),
		pools:             newPoolCache(database, configs),
		pauses:            newPauseCache(database),
		corsPolicies:      newCORSPolicyCache(),
		sessions:          newSessionRegistry(),
		hostSubscriptions: newHostSubscriptions(notifier),
		explainer:         newExplainer(database),
		webhooks:          webhook.New(database, notifier, configs),
		mux:               mux,
		handler:           instrumentMux(mux),
		api:               newHumaAPI(mux, options.Version),
		stopping:          make(chan struct{}),
	}
	s.hub = push.NewHub(push.Dependencies{
		DB:       database,
		Notifier: notifier,
		Configs:  configs,
		Store:    dataStore,
		Parties:  s.parties,
		Signer:   authenticator.Signer,
		Estimate: s.pools.estimateBandAndWait,
	})
	s.console = console.New(database, configs, dataStore, s.newConsoleService())

	s.registerRoutes()
	relaxRequestSchemas(s.api.OpenAPI())
	return s, nil
}

// ServeHTTP serves every route, and applies the CORS policy to requests with an Origin header.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header["Origin"] == nil {
		s.handler.ServeHTTP(w, r)
		return
	}
	s.getCORSPolicy().ServeHTTP(w, r, s.handler.ServeHTTP)
}

// Run runs the background workers, and returns when ctx has ended and they have stopped.
func (s *Server) Run(ctx context.Context) {
	defer s.auth.Close()
	var workers sync.WaitGroup
	for _, runWorker := range s.listWorkers() {
		workers.Go(func() { runWorker(ctx, s.log) })
	}
	workers.Wait()
}

// Shutdown completes the long polls and tells sockets to reconnect, neither of which http.Server.Shutdown does.
func (s *Server) Shutdown() {
	close(s.stopping)
	s.hub.Shutdown()
}

// SocketCount returns the number of sockets that are open or being upgraded.
func (s *Server) SocketCount() int {
	return s.hub.SocketCount()
}

// MountMetrics adds the authenticated /metrics route to the mux of a node without the api role. The caller must run
// the returned worker, which applies key revocations until its context ends.
func MountMetrics(
	ctx context.Context,
	mux *http.ServeMux,
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	log *slog.Logger,
) (func(context.Context), error) {
	authenticator, err := auth.New(ctx, database, notifier, configs, log)
	if err != nil {
		return nil, err
	}
	metricsAuthorizer := &authorizer{auth: authenticator, limits: newClientLimits(authenticator.PlayerSettings)}
	mux.Handle(metricsPattern, newMetricsHandler(metricsAuthorizer, log))

	return func(ctx context.Context) {
		defer authenticator.Close()
		authenticator.Keys.Run(ctx, log)
	}, nil
}
