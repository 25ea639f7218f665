package config

import (
	"math"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// MaxSkill bounds the absolute value of ratings, so that their sums stay precise enough to compare.
const MaxSkill = 1e9

// The range of Parties.MaxSize.
const (
	minPartySizeLimit = 2
	maxPartySizeLimit = 100
)

// Players configures how game clients sign in, and what they may do.
type Players struct {
	// DefaultSkill is the rating of a player who has none stored.
	DefaultSkill float64 `yaml:"default_skill"`
	// Identity, if set, accepts the tokens of the studio's own identity provider.
	Identity Identity `yaml:"identity"`
	// Guests lets any client get a token for a new player id.
	Guests bool `yaml:"guests"`
	// TokenLifetime is the maximum lifetime of a token that Muster issues.
	TokenLifetime time.Duration `yaml:"token_lifetime"`
	// Origins are the web pages that may call Muster, such as https://play.example.com or https://*.example.com.
	Origins []string `yaml:"origins"`
	Limits  Limits   `yaml:"limits"`
	Parties Parties  `yaml:"parties"`
}

// Identity configures which JWTs authenticate players.
type Identity struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// JWKSURL is where the provider publishes its public keys.
	JWKSURL string `yaml:"jwks_url"`
	// SecretEnv names the environment variable that holds a shared secret, instead of JWKSURL.
	SecretEnv string `yaml:"secret_env"`
}

// Limits are the rate and connection limits of game clients on each node. They do not apply to API keys.
type Limits struct {
	// RequestsPerSecond and Burst count one player's requests and frames together.
	RequestsPerSecond float64 `yaml:"requests_per_second"`
	Burst             int     `yaml:"burst"`
	SocketsPerPlayer  int     `yaml:"sockets_per_player"`
	SocketsPerNode    int     `yaml:"sockets_per_node"`
	// GuestsPerMinute applies to each client IP address.
	GuestsPerMinute int `yaml:"guests_per_minute"`
	// TrustedProxies are the IP addresses and CIDR ranges whose X-Forwarded-For entries are trusted.
	TrustedProxies []string `yaml:"trusted_proxies"`
	// Proxies is the number of X-Forwarded-For entries that proxies append, for proxies whose addresses are unknown.
	Proxies int `yaml:"proxies"`
}

// Parties has the limits of parties.
type Parties struct {
	MaxSize int `yaml:"max_size"`
	// IdleTimeout disbands a party that has neither changed nor queued for this long.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
}

func newDefaultPlayers() Players {
	return Players{
		DefaultSkill:  1500,
		TokenLifetime: 12 * time.Hour,
		Limits: Limits{
			RequestsPerSecond: 10,
			Burst:             50,
			SocketsPerPlayer:  8,
			SocketsPerNode:    100_000,
			GuestsPerMinute:   20,
		},
		Parties: Parties{MaxSize: 16, IdleTimeout: 2 * time.Hour},
	}
}

// DefaultPlayers is in force until the first configuration is applied.
var DefaultPlayers = newDefaultPlayers()

var (
	originPattern              = regexp.MustCompile(`^(\*|null|[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#@*\s]*\*?[^/?#@*\s]*)$`)
	environmentVariablePattern = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

func (p *Players) validate(pos position) {
	if !isInRange(p.DefaultSkill, -MaxSkill, MaxSkill) {
		pos.atKey("default_skill").addError("must be within ±%g", MaxSkill)
	}
	pos.atKey("token_lifetime").validateMinDuration(p.TokenLifetime, time.Second)

	for i, origin := range p.Origins {
		if !originPattern.MatchString(origin) {
			const format = "%q is not an origin such as https://play.example.com, with no path or trailing slash"
			pos.atKey("origins").atIndex(i).addError(format, origin)
		}
	}

	if p.Identity != (Identity{}) {
		p.Identity.validate(pos.atKey("identity"))
	}
	p.Limits.validate(pos.atKey("limits"))
	p.Parties.validate(pos.atKey("parties"))
}

func (i Identity) validate(pos position) {
	if i.Issuer == "" || i.Audience == "" {
		pos.addError("needs an issuer and an audience, so that tokens meant for another service are rejected")
	}

	hasJWKSURL := i.JWKSURL != ""
	hasSecretEnv := i.SecretEnv != ""
	switch {
	case hasJWKSURL == hasSecretEnv:
		pos.addError("needs exactly one of jwks_url and secret_env")
	case hasSecretEnv && !environmentVariablePattern.MatchString(i.SecretEnv):
		// The message omits the value, because it may be the secret itself.
		pos.atKey("secret_env").addError("must be the name of an environment variable, such as PLAYER_TOKEN_SECRET")
	case hasJWKSURL && !isSecureURL(i.JWKSURL):
		pos.atKey("jwks_url").addError("must be an https URL, or an http URL on localhost, without credentials")
	}
}

// isSecureURL reports whether rawURL has no credentials, and uses either https or http on a loopback address.
func isSecureURL(rawURL string) bool {
	parsedURL, err := url.Parse(rawURL)
	if err != nil || parsedURL.Host == "" || parsedURL.User != nil {
		return false
	}
	if parsedURL.Scheme == "https" {
		return true
	}

	address, _ := netip.ParseAddr(parsedURL.Hostname()) // a host name gives the zero Addr, which is not loopback
	isLoopback := address.IsLoopback() || strings.EqualFold(parsedURL.Hostname(), "localhost")
	return parsedURL.Scheme == "http" && isLoopback
}

func (l Limits) validate(pos position) {
	if l.RequestsPerSecond <= 0 || math.IsNaN(l.RequestsPerSecond) {
		pos.atKey("requests_per_second").addError("must be above 0")
	}
	pos.atKey("burst").validatePositive(l.Burst)
	pos.atKey("sockets_per_player").validatePositive(l.SocketsPerPlayer)
	pos.atKey("sockets_per_node").validatePositive(l.SocketsPerNode)
	pos.atKey("guests_per_minute").validatePositive(l.GuestsPerMinute)

	if l.Proxies < 0 {
		pos.atKey("proxies").addError("must not be negative")
	}
	l.validateTrustedProxies(pos.atKey("trusted_proxies"))
}

func (p Parties) validate(pos position) {
	pos.atKey("idle_timeout").validateMinDuration(p.IdleTimeout, time.Second)
	if p.MaxSize < minPartySizeLimit || p.MaxSize > maxPartySizeLimit {
		pos.atKey("max_size").addError("must be from %d to %d", minPartySizeLimit, maxPartySizeLimit)
	}
}
