package auth

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"golang.org/x/time/rate"

	"github.com/muster/muster/server/api"
)

const minSecretBytes = 32

// identityProvider supplies the keys that verify the tokens of the studio's identity provider.
type identityProvider struct {
	log              *slog.Logger
	missingSecretLog rate.Sometimes

	mu            sync.Mutex
	jwks          *jwksCache
	cancelRefresh context.CancelFunc
}

func (p *identityProvider) getSecret(ctx context.Context, variable string) ([]byte, error) {
	secret := os.Getenv(variable)
	if len(secret) < minSecretBytes {
		p.missingSecretLog.Do(func() {
			p.log.ErrorContext(
				ctx,
				"players cannot sign in: the variable that secret_env names must hold at least 32 bytes",
				"variable",
				variable,
			)
		})
		return nil, api.Refuse(
			api.CodeUnavailable,
			"this node lacks the secret of player tokens; its log has the cause",
		)
	}
	return []byte(secret), nil
}

// getJWKSCache returns the keys at url, which are refreshed until the configuration names another URL.
func (p *identityProvider) getJWKSCache(ctx context.Context, url string) *jwksCache {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.jwks != nil && p.jwks.url == url {
		return p.jwks
	}
	if p.cancelRefresh != nil {
		p.cancelRefresh()
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.cancelRefresh = stop
	p.jwks = newJWKSCache(url, p.log)
	go p.jwks.runRefreshLoop(ctx)
	return p.jwks
}

func (p *identityProvider) stopRefresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cancelRefresh != nil {
		p.cancelRefresh()
	}
}
