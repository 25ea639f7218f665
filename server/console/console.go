// Package console is the web console.
//
// The browser loads a static shell, stores the operator's API key, and fetches each page as HTML with that key as a
// bearer token. Buttons call the public API. No cookie is used, so a cross-site request carries no credential.
//
// Each page has a template, a struct with the template's data, and a load function that fills the struct.
package console

import (
	"context"
	"net/http"

	"github.com/swaggest/swgui"
	"github.com/swaggest/swgui/v5emb"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/server/api"
)

// Service is the API operations that the console calls, so that both show the same results.
type Service struct {
	// Authorize returns an error unless the request has an admin or a viewer key.
	Authorize func(*http.Request) (isAdmin bool, err error)
	// Problem converts an error to the form that a caller may see.
	Problem func(context.Context, error) *api.Problem
	// Queues lists the queues. An empty gameMode or region selects all.
	Queues func(ctx context.Context, gameMode, region string) (*api.Queues, error)
	// Explain returns the reason why a ticket is still queued.
	Explain func(context.Context, api.ID) (*api.Explanation, error)
}

// Console serves everything under /console/.
type Console struct {
	db      *db.DB
	configs *configcache.Cache
	store   *store.Store
	service Service
}

// New returns a Console.
func New(database *db.DB, configs *configcache.Cache, dataStore *store.Store, service Service) *Console {
	return &Console{db: database, configs: configs, store: dataStore, service: service}
}

// Mount registers the console's routes on mux.
func (c *Console) Mount(mux *http.ServeMux) {
	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	mux.HandleFunc("GET /console/", serveShell)
	mux.HandleFunc("GET /console/static/{file}", serveAsset)
	mux.Handle("GET /console/reference/", newSwaggerUIHandler())

	mux.Handle("GET /console/pages/{$}", newPageHandler(c.service, "overview.html", c.loadOverviewPage))
	mux.Handle("GET /console/pages/pools", newPageHandler(c.service, "pools.html", c.loadPoolListPage))
	mux.Handle("GET /console/pages/pool", newPageHandler(c.service, "pool.html", c.loadPoolPage))
	mux.Handle("GET /console/pages/ticket", newPageHandler(c.service, "ticket.html", c.loadTicketPage))
	mux.Handle("GET /console/pages/match", newPageHandler(c.service, "match.html", c.loadMatchPage))
	mux.Handle("GET /console/pages/search", newPageHandler(c.service, "search.html", c.loadSearchPage))
	mux.Handle("GET /console/pages/fleet", newPageHandler(c.service, "fleet.html", c.loadFleetPage))
	mux.Handle("GET /console/pages/configuration", newPageHandler(c.service, "configuration.html", c.loadConfigPage))
	mux.Handle("GET /console/pages/playground", newPageHandler(c.service, "playground.html", c.loadPlaygroundPage))
	mux.Handle("GET /console/pages/", newPageHandler(c.service, "", rejectUnknownPage))
}

// newSwaggerUIHandler serves the API reference. It has an inline script, so contentSecurityPolicy does not apply.
func newSwaggerUIHandler() http.Handler {
	settings := swgui.Config{SettingsUI: map[string]string{"validatorUrl": "null"}}
	newHandler := v5emb.NewWithConfig(settings)
	return newHandler("Muster API", "/openapi.json", "/console/reference/")
}
