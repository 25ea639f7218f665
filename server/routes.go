package server

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"github.com/muster/muster/server/auth"
)

// The sets of roles that may call a route.
var (
	adminRoles        = []auth.Role{auth.Admin}
	backendRoles      = []auth.Role{auth.Admin, auth.Backend}
	ticketWriterRoles = []auth.Role{auth.Admin, auth.Backend, auth.Player}
	readerRoles       = []auth.Role{auth.Admin, auth.Backend, auth.Player, auth.Viewer}
	viewerRoles       = []auth.Role{auth.Admin, auth.Viewer}
	fleetRoles        = []auth.Role{auth.Admin, auth.Fleet}
	gameServerRoles   = []auth.Role{auth.Admin, auth.Fleet, auth.Server}
	autoscalerRoles   = []auth.Role{auth.Autoscaler}
	anonymousRoles    = []auth.Role{auth.Anonymous}
)

// metricsPattern is also served by nodes without the api role: see MountMetrics.
const metricsPattern = "GET /metrics"

// worker is a background task. It returns when ctx ends.
type worker func(ctx context.Context, log *slog.Logger)

// listWorkers returns every background task that Run starts.
func (s *Server) listWorkers() []worker {
	return []worker{
		s.hub.Run,                      // pushes ticket and party changes to sockets
		s.auth.Keys.Run,                // reloads the API keys
		s.runQueueRefresh,              // reloads the paused modes and the pool statistics
		s.sessions.runCredentialChecks, // closes sessions whose key or token is no longer valid
		s.webhooks.Run,                 // delivers webhooks
	}
}

// registerRoutes adds every route to s.mux, and all but the console's pages to the OpenAPI description.
func (s *Server) registerRoutes() {
	routes := slices.Concat(
		s.listTicketRoutes(),
		s.listMatchRoutes(),
		s.listPartyRoutes(),
		s.listPlayerRoutes(),
		s.listTokenRoutes(),
		s.listQueueRoutes(),
		s.listSocketRoutes(),
		s.listHostRoutes(),
		s.listGameServerRoutes(),
		s.listFleetRoutes(),
		s.listMonitoringRoutes(),
	)
	for _, route := range routes {
		route.handler.register(s, route)
	}

	s.console.Mount(s.mux)
	s.mux.HandleFunc("/", s.serveUnknownRoute)
}

func (s *Server) listTicketRoutes() []route {
	return []route{
		{
			pattern: "POST /api/matchmaking/tickets",
			id:      "create-ticket",
			summary: "Queue a player or a party",
			roles:   ticketWriterRoles,
			status:  http.StatusCreated,
			handler: newJSONHandler(s.createTicket),
		},
		{
			pattern: "POST /api/matchmaking/tickets/batch",
			id:      "create-tickets",
			summary: "Queue up to 1,000 tickets",
			roles:   backendRoles,
			isBatch: true,
			handler: newJSONHandler(s.createTickets),
		},
		{
			pattern: "GET /api/matchmaking/tickets/{id}",
			id:      "get-ticket",
			summary: "Read a ticket",
			roles:   readerRoles,
			handler: newJSONHandler(s.getTicket),
		},
		{
			pattern: "DELETE /api/matchmaking/tickets/{id}",
			id:      "cancel-ticket",
			summary: "Cancel a ticket",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.cancelTicket),
		},
		{
			pattern: "GET /api/matchmaking/tickets/{id}/explanation",
			id:      "explain-ticket",
			summary: "Explain why a ticket is waiting",
			roles:   readerRoles,
			handler: newJSONHandler(s.explainTicket),
		},
		{
			pattern: "GET /api/matchmaking/players/{id}/ticket",
			id:      "get-player-ticket",
			summary: "Find a player's live ticket",
			roles:   readerRoles,
			handler: newJSONHandler(s.getPlayerTicket),
		},
	}
}

func (s *Server) listMatchRoutes() []route {
	return []route{
		{
			pattern: "POST /api/matchmaking/matches",
			id:      "create-match",
			summary: "Create a private match with a given roster",
			roles:   backendRoles,
			status:  http.StatusCreated,
			handler: newJSONHandler(s.createMatch),
		},
		{
			pattern: "GET /api/matchmaking/matches/{id}",
			id:      "get-match",
			summary: "Read a match",
			roles:   readerRoles,
			handler: newJSONHandler(s.getMatch),
		},
		{
			pattern: "POST /api/matchmaking/matches/{id}/accept",
			id:      "accept-match",
			summary: "Accept a ready check",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.acceptMatch),
		},
		{
			pattern: "POST /api/matchmaking/matches/{id}/decline",
			id:      "decline-match",
			summary: "Decline a match that has no server yet",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.declineMatch),
		},
		{
			pattern: "POST /api/matchmaking/matches/{id}/result",
			id:      "finish-match",
			summary: "End a match, with its result",
			roles:   backendRoles,
			handler: newJSONHandler(s.finishMatch),
		},
	}
}

func (s *Server) listPartyRoutes() []route {
	return []route{
		{
			pattern: "POST /api/matchmaking/parties",
			id:      "create-party",
			summary: "Create a party",
			roles:   ticketWriterRoles,
			status:  http.StatusCreated,
			handler: newJSONHandler(s.createParty),
		},
		{
			pattern: "POST /api/matchmaking/parties/join",
			id:      "join-party",
			summary: "Join a party by its code",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.joinParty),
		},
		{
			pattern: "GET /api/matchmaking/parties/{id}",
			id:      "get-party",
			summary: "Read a party",
			roles:   readerRoles,
			handler: newJSONHandler(s.getParty),
		},
		{
			pattern: "DELETE /api/matchmaking/parties/{id}",
			id:      "disband-party",
			summary: "Disband a party",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.disbandParty),
		},
		{
			pattern: "PUT /api/matchmaking/parties/{id}/leader",
			id:      "set-party-leader",
			summary: "Change a party's leader",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.setPartyLeader),
		},
		{
			pattern: "PUT /api/matchmaking/parties/{id}/members/{player_id}",
			id:      "describe-party-member",
			summary: "Update a member's details",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.updatePartyMember),
		},
		{
			pattern: "DELETE /api/matchmaking/parties/{id}/members/{player_id}",
			id:      "remove-party-member",
			summary: "Leave a party, or kick a member",
			roles:   ticketWriterRoles,
			handler: newJSONHandler(s.removePartyMember),
		},
	}
}

func (s *Server) listPlayerRoutes() []route {
	return []route{
		{
			pattern: "GET /api/matchmaking/players/{id}",
			id:      "get-player",
			summary: "Read a player's ticket, party, cooldown and ban",
			roles:   readerRoles,
			handler: newJSONHandler(s.getPlayerStatus),
		},
		{
			pattern: "PUT /api/matchmaking/players/{id}/ban",
			id:      "ban-player",
			summary: "Ban a player, and cancel their ticket",
			roles:   backendRoles,
			handler: newJSONHandler(s.banPlayer),
		},
		{
			pattern: "DELETE /api/matchmaking/players/{id}/ban",
			id:      "lift-ban",
			summary: "Lift a ban",
			roles:   backendRoles,
			handler: newJSONHandler(s.unbanPlayer),
		},
		{
			pattern: "DELETE /api/matchmaking/players/{id}/cooldown",
			id:      "lift-cooldown",
			summary: "Lift a cooldown, and reset its strikes",
			roles:   backendRoles,
			handler: newJSONHandler(s.clearCooldown),
		},
		{
			pattern: "GET /api/matchmaking/players/{id}/ratings",
			id:      "get-ratings",
			summary: "Read a player's ratings",
			roles:   readerRoles,
			handler: newJSONHandler(s.getRatings),
		},
		{
			pattern: "POST /api/matchmaking/players/{id}/ratings",
			id:      "set-rating",
			summary: "Store one of a player's ratings",
			roles:   backendRoles,
			handler: newJSONHandler(s.setRating),
		},
		{
			pattern: "POST /api/matchmaking/ratings/batch",
			id:      "set-ratings",
			summary: "Store up to 1,000 ratings",
			roles:   backendRoles,
			isBatch: true,
			handler: newJSONHandler(s.setRatings),
		},
	}
}

func (s *Server) listTokenRoutes() []route {
	return []route{
		{
			pattern: "POST /api/matchmaking/tokens",
			id:      "create-token",
			summary: "Issue a player token",
			roles:   backendRoles,
			status:  http.StatusCreated,
			handler: newJSONHandler(s.createToken),
		},
		{
			pattern: "POST /api/matchmaking/tokens/batch",
			id:      "create-tokens",
			summary: "Issue up to 1,000 player tokens",
			roles:   backendRoles,
			isBatch: true,
			handler: newJSONHandler(s.createTokens),
		},
		{
			pattern: "POST /api/matchmaking/guests",
			id:      "create-guest",
			summary: "Get a token for a new guest, where guests are allowed",
			roles:   []auth.Role{auth.Admin, auth.Anonymous},
			status:  http.StatusCreated,
			handler: newJSONHandler(s.createGuest),
		},
		{
			pattern: "GET /api/matchmaking/room-key",
			id:      "get-room-key",
			summary: "Read the key that signs the join tokens of matches with no fleet",
			roles:   backendRoles,
			handler: newJSONHandler(s.getRoomKey),
		},
	}
}

func (s *Server) listQueueRoutes() []route {
	return []route{
		{
			pattern: "GET /api/matchmaking/queues",
			id:      "list-queues",
			summary: "List queue sizes and wait times by mode and region",
			roles:   readerRoles,
			handler: newJSONHandler(s.listQueues),
		},
		{
			pattern: "GET /api/matchmaking/datacenters",
			id:      "list-datacenters",
			summary: "List the datacenters, with addresses to ping",
			roles:   readerRoles,
			handler: newJSONHandler(s.listDatacenters),
		},
		{
			pattern: "PUT /api/admin/modes/{id}/pause",
			id:      "pause-mode",
			summary: "Stop a mode from accepting tickets",
			roles:   adminRoles,
			handler: newJSONHandler(s.pauseMode),
		},
		{
			pattern: "DELETE /api/admin/modes/{id}/pause",
			id:      "resume-mode",
			summary: "Let a mode accept tickets again",
			roles:   adminRoles,
			handler: newJSONHandler(s.resumeMode),
		},
	}
}

func (s *Server) listSocketRoutes() []route {
	return []route{
		{
			pattern: "GET /ws/matchmaking/{id}",
			id:      "ticket-socket",
			summary: "Watch a ticket through its ws URL",
			roles:   anonymousRoles,
			handler: newRawHandler(s.serveTicketSocket, describeTicketSocket),
		},
		{
			pattern: "GET /ws/matchmaking",
			id:      "session-socket",
			summary: "Open the long-lived socket",
			roles:   ticketWriterRoles,
			handler: newRawHandler(s.serveSessionSocket, describeSessionSocket),
		},
	}
}

func (s *Server) listHostRoutes() []route {
	return []route{
		{
			pattern: "POST /api/fleet/hosts",
			id:      "register-host",
			summary: "Register a host",
			roles:   fleetRoles,
			status:  http.StatusCreated,
			handler: newJSONHandler(s.registerHost),
		},
		{
			pattern: "DELETE /api/fleet/hosts/{id}",
			id:      "remove-host",
			summary: "Remove a host and its servers",
			roles:   fleetRoles,
			handler: newJSONHandler(s.removeHost),
		},
		{
			pattern: "POST /api/fleet/hosts/{id}/heartbeat",
			id:      "host-heartbeat",
			summary: "Keep a host alive, and wait for changes to its servers",
			roles:   fleetRoles,
			handler: newJSONHandler(s.handleHostHeartbeat),
		},
		{
			pattern: "POST /api/fleet/hosts/{id}/drain",
			id:      "drain-host",
			summary: "Drain a host that is shutting down",
			roles:   fleetRoles,
			handler: newJSONHandler(s.drainHost),
		},
	}
}

func (s *Server) listGameServerRoutes() []route {
	return []route{
		{
			pattern: "POST /api/fleet/servers",
			id:      "register-server",
			summary: "Register a game server",
			roles:   fleetRoles,
			status:  http.StatusCreated,
			handler: newJSONHandler(s.registerServer),
		},
		{
			pattern: "POST /api/fleet/servers/batch",
			id:      "register-servers",
			summary: "Register up to 1,000 game servers",
			roles:   fleetRoles,
			isBatch: true,
			handler: newJSONHandler(s.registerServers),
		},
		{
			pattern: "DELETE /api/fleet/servers/{id}",
			id:      "remove-server",
			summary: "Remove a game server",
			roles:   gameServerRoles,
			handler: newJSONHandler(s.removeServer),
		},
		{
			pattern: "POST /api/fleet/servers/{id}/heartbeat",
			id:      "server-heartbeat",
			summary: "Wait for changes to a server, and keep it alive if it has no host",
			roles:   gameServerRoles,
			handler: newJSONHandler(s.handleServerHeartbeat),
		},
		{
			pattern: "POST /api/fleet/servers/{id}/report",
			id:      "report",
			summary: "Report connections, leavers, the end of a match, or readiness",
			roles:   gameServerRoles,
			handler: newJSONHandler(s.applyReport),
		},
		{
			pattern: "POST /api/fleet/reports",
			id:      "report-many",
			summary: "Report for up to 1,000 servers",
			roles:   fleetRoles,
			isBatch: true,
			handler: newJSONHandler(s.applyReports),
		},
	}
}

func (s *Server) listFleetRoutes() []route {
	return []route{
		{
			pattern: "GET /api/fleet",
			id:      "fleet-status",
			summary: "Read server counts, warm targets and host errors",
			roles:   []auth.Role{auth.Admin, auth.Fleet, auth.Viewer},
			handler: newJSONHandler(s.getFleetStatus),
		},
		{
			pattern: "POST /api/fleet/drain",
			id:      "drain",
			summary: "Drain a server, a machine or a datacenter, and let running matches finish",
			roles:   adminRoles,
			handler: newJSONHandler(s.drainFleet),
		},
		{
			pattern: "POST /api/fleet/agones/{fleet}/{datacenter}",
			id:      "autoscale-agones",
			summary: "Respond to an Agones FleetAutoscaler",
			roles:   autoscalerRoles,
			handler: newRawHandler(s.serveAgonesWebhook, describeAgonesWebhook),
		},
	}
}

func (s *Server) listMonitoringRoutes() []route {
	return []route{
		{
			pattern: "GET /api/admin/status",
			id:      "get-status",
			summary: "Read the status of the queues and the fleet",
			roles:   viewerRoles,
			handler: newJSONHandler(s.getStatus),
		},
		{
			pattern: metricsPattern,
			id:      "get-metrics",
			summary: "Read Prometheus metrics",
			roles:   viewerRoles,
			handler: newRawHandler(newMetricsHandler(s.authorizer, s.log), describeMetrics),
		},
		{
			pattern: "GET /healthz",
			id:      "get-health",
			summary: "Check that the process is running",
			roles:   anonymousRoles,
			handler: newExternalHandler(describeHealthCheck),
		},
		{
			pattern: "GET /readyz",
			id:      "get-readiness",
			summary: "Check that the node can serve requests",
			roles:   anonymousRoles,
			handler: newExternalHandler(describeHealthCheck),
		},
	}
}
