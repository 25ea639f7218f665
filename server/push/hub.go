package push

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/loop"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/db/store"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/matcher/rules"
	"github.com/muster/muster/server/auth"
)

const (
	// The ticket loop starts at most this often, so that one read serves many notifications. It slows under load.
	minTicketPushInterval       = 15 * time.Millisecond
	minLoadedTicketPushInterval = 30 * time.Millisecond
	// minPartyPushInterval is the same limit for the party loop.
	minPartyPushInterval = 20 * time.Millisecond
	// maxPushInterval is the time between the iterations of a push loop that no notification triggers.
	maxPushInterval = time.Second
)

var openSockets = promauto.NewGauge(prometheus.GaugeOpts{Name: "muster_sockets", Help: "Open WebSockets."})

// EstimateFunc returns the search band of a ticket that has waited for the given time, and its estimated total wait in
// seconds. It is called under Hub.mu, and must not block.
type EstimateFunc func(gameMode string, ticket *rules.Ticket, waited time.Duration) (band, estimatedWait float64)

// Dependencies are the services that a Hub uses.
type Dependencies struct {
	DB       *db.DB
	Notifier *notify.Notifier
	Configs  *configcache.Cache
	Store    *store.Store
	Parties  *store.PartyStore
	Signer   *auth.Signer
	Estimate EstimateFunc
}

// Hub holds one node's sockets and what they watch. It is safe for concurrent use.
type Hub struct {
	db       *db.DB
	configs  *configcache.Cache
	store    *store.Store
	parties  *store.PartyStore
	signer   *auth.Signer
	estimate EstimateFunc

	ticketTrigger loop.Trigger
	partyTrigger  loop.Trigger
	// blockedTickets are read again when their exclusion expires. Only the ticket loop uses them.
	blockedTickets batch.Exclusions

	mu              sync.Mutex
	sockets         map[*Socket]struct{}
	pendingUpgrades int // connections that http.Server may no longer track, and that are not yet in sockets
	isShutDown      bool
	watchesByTicket map[int64][]*watch
	socketsByPlayer map[int64][]*Socket // by db.HashName of the player id
	followers       []*Socket           // the sockets that watch every ticket

	dirtyTickets      map[int64]struct{}
	dirtyPartySockets map[*Socket]struct{} // the sockets whose player's party may have changed
	unwatchedTickets  unwatchedTickets
	needsResync       bool   // whether notifications may have been lost
	readSequence      uint64 // the number of ticket reads that have begun

	timerWheel     timerWheel
	presentTickets ticketsByGrace // the tickets whose presence the next tick renews
}

// NewHub returns a Hub that is subscribed to notifications. It sends nothing until Run is called.
func NewHub(dependencies Dependencies) *Hub {
	h := &Hub{
		db:                dependencies.DB,
		configs:           dependencies.Configs,
		store:             dependencies.Store,
		parties:           dependencies.Parties,
		signer:            dependencies.Signer,
		estimate:          dependencies.Estimate,
		ticketTrigger:     loop.NewTrigger(),
		partyTrigger:      loop.NewTrigger(),
		sockets:           map[*Socket]struct{}{},
		watchesByTicket:   map[int64][]*watch{},
		socketsByPlayer:   map[int64][]*Socket{},
		dirtyTickets:      map[int64]struct{}{},
		dirtyPartySockets: map[*Socket]struct{}{},
		timerWheel:        newTimerWheel(),
		presentTickets:    ticketsByGrace{},
	}

	notifier := dependencies.Notifier
	coveredByResync := func() {}
	notifier.Subscribe(notify.TopicTickets, h.handleChangedTickets, h.requestResync)
	notifier.Subscribe(notify.TopicMatchCreated, h.handleCreatedMatches, coveredByResync)
	notifier.Subscribe(notify.TopicPlayers, h.handleNewTickets, coveredByResync)
	notifier.Subscribe(store.TopicParties, h.handleChangedParties, h.markAllPartiesDirty)
	h.store.SetMatchEndedHandler(h.handleEndedMatch)
	return h
}

// Run pushes ticket changes, party changes and timed messages until ctx ends.
func (h *Hub) Run(ctx context.Context, log *slog.Logger) {
	ticketLoop := loop.Loop{
		Name:        "push",
		Log:         log,
		Trigger:     h.ticketTrigger,
		Interval:    maxPushInterval,
		MinInterval: loop.AdaptiveInterval(minTicketPushInterval, minLoadedTicketPushInterval),
	}
	partyLoop := loop.Loop{
		Name:        "push parties",
		Log:         log,
		Trigger:     h.partyTrigger,
		Interval:    maxPushInterval,
		MinInterval: loop.AdaptiveInterval(minPartyPushInterval, minPartyPushInterval),
	}
	tickLoop := loop.Loop{Name: "push clock", Log: log, Interval: tickInterval}

	var loops sync.WaitGroup
	loops.Go(func() { ticketLoop.Run(ctx, h.runTicketPush) })
	loops.Go(func() { partyLoop.Run(ctx, h.runPartyPush) })
	loops.Go(func() { tickLoop.Run(ctx, h.runTick) })
	loops.Wait()
}

// Shutdown closes every socket, and any that opens later, with a status that tells its client to reconnect.
func (h *Hub) Shutdown() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isShutDown = true
	for socket := range h.sockets {
		socket.Close(websocket.StatusServiceRestart, "reconnect")
	}
}

// SocketCount returns the number of sockets that are open or being upgraded.
func (h *Hub) SocketCount() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.sockets) + h.pendingUpgrades
}

func (h *Hub) addPendingUpgrades(delta int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pendingUpgrades += delta
}

func (h *Hub) addSocket(socket *Socket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sockets[socket] = struct{}{}
	openSockets.Inc()
	if h.isShutDown {
		socket.Close(websocket.StatusServiceRestart, "reconnect")
	}
}

func (h *Hub) removeSocket(socket *Socket) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, watch := range socket.watches {
		h.removeWatchLocked(watch)
	}
	removeFromMultimap(h.socketsByPlayer, db.HashName(socket.playerID), socket)
	h.followers = slices.DeleteFunc(h.followers, func(other *Socket) bool { return other == socket })
	delete(h.dirtyPartySockets, socket)
	delete(h.sockets, socket)
	openSockets.Dec()
	socket.isRemoved = true
}

// removeFromMultimap removes value from the list of key, and deletes the key if its list becomes empty.
func removeFromMultimap[Value comparable](multimap map[int64][]Value, key int64, value Value) {
	remaining := slices.DeleteFunc(multimap[key], func(other Value) bool { return other == value })
	if len(remaining) == 0 {
		delete(multimap, key)
		return
	}
	multimap[key] = remaining
}

// takeKeys empties a set that mu guards, and returns its keys. It replaces the map, which releases the memory
// of a burst.
func takeKeys[Key comparable](mu *sync.Mutex, set *map[Key]struct{}) []Key {
	mu.Lock()
	defer mu.Unlock()
	keys := slices.Collect(maps.Keys(*set))
	*set = map[Key]struct{}{}
	return keys
}
