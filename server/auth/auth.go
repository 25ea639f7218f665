// Package auth authenticates callers, and issues the tokens of players, game servers, sockets and seats.
package auth

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/config"
	"github.com/muster/muster/db/notify"
	"github.com/muster/muster/matcher/configcache"
	"github.com/muster/muster/server/api"
)

// Role determines which routes a caller may use.
type Role string

// Admin, Backend, Fleet, Viewer and Autoscaler are the roles of API keys.
const (
	Admin   Role = "admin"
	Backend Role = "backend"
	Fleet   Role = "fleet"
	Viewer  Role = "viewer"
	// Autoscaler is accepted by the Agones webhook alone, whose URL contains the key.
	Autoscaler Role = "autoscaler"
	Player     Role = "player"
	Server     Role = "server"
	// Anonymous is the role of every caller of a route that needs no credential.
	Anonymous Role = "anybody"
)

// Caller is the authenticated sender of a request.
type Caller struct {
	Role      Role
	KeyID     int32  // The API key, or the key that minted a player token; otherwise 0.
	PlayerID  string // Set for the role Player.
	ServerID  int64  // Set for the role Server.
	Guest     bool
	ExpiresAt time.Time // The expiry of a player token.
}

// CanActFor reports whether the caller may queue and answer for a player, and see that player's tokens.
func (caller Caller) CanActFor(playerID string) bool {
	return caller.Role == Admin || caller.Role == Backend || caller.Role == Player && caller.PlayerID == playerID
}

// Authenticator checks bearer tokens.
type Authenticator struct {
	Keys     *Keys
	Signer   *Signer
	db       *db.DB
	configs  *configcache.Cache
	provider identityProvider
}

// New returns an Authenticator. It reads the installation's signing secret from the database.
func New(
	ctx context.Context,
	database *db.DB,
	notifier *notify.Notifier,
	configs *configcache.Cache,
	log *slog.Logger,
) (*Authenticator, error) {
	signer, err := NewSigner(ctx, database)
	if err != nil {
		return nil, err
	}
	return &Authenticator{
		Keys:     NewKeys(database, notifier),
		Signer:   signer,
		db:       database,
		configs:  configs,
		provider: identityProvider{log: log, missingSecretLog: rate.Sometimes{Interval: time.Minute}},
	}, nil
}

// Authenticate identifies the bearer of a token.
func (a *Authenticator) Authenticate(ctx context.Context, token string) (Caller, error) {
	switch {
	case token == "":
		return Caller{}, api.Refuse(api.CodeUnauthorized, "send a key or token as Authorization: Bearer")
	case strings.HasPrefix(token, apiKeyPrefix):
		return a.Keys.authenticateKey(ctx, token)
	case strings.HasPrefix(token, serverTokenPrefix):
		return a.Signer.authenticateServer(token)
	}
	return a.authenticatePlayer(ctx, token)
}

// IsValid reports whether the credential of a caller who authenticated earlier is still valid, by this node's cached
// keys and configuration. Sockets use it, since they outlive the request that opened them.
func (a *Authenticator) IsValid(caller Caller) bool {
	if caller.Guest && !a.PlayerSettings().Guests {
		return false
	}
	isExpired := !caller.ExpiresAt.IsZero() && !a.db.Now().Before(caller.ExpiresAt)
	return !isExpired &&
		(caller.KeyID == 0 || a.Keys.activeKeys.Load().isActiveID[caller.KeyID])
}

// PlayerSettings returns the players section of the current configuration, or the defaults if none is applied.
func (a *Authenticator) PlayerSettings() *config.Players {
	if compiledConfig := a.configs.Current(); compiledConfig.Version != 0 {
		return &compiledConfig.Players
	}
	return &config.DefaultPlayers
}

// Close stops refreshing the identity provider's public keys.
func (a *Authenticator) Close() {
	a.provider.stopRefresh()
}

func newInvalidTokenError() error {
	return api.Refuse(api.CodeUnauthorized, "the key or token is not valid, or no longer")
}
