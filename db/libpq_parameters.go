package db

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// pgx sends every connection parameter that it does not implement to the server, which rejects libpq's own.
var (
	// ignoredParameters restrict nothing. The dialer sets the TCP timeouts that failover depends on, only the primary
	// is accepted whatever the order of hosts, and application_name identifies the node.
	ignoredParameters = []string{
		"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
		"load_balance_hosts", "fallback_application_name", "gsslib", "gssdelegation", "sslcompression", "sslkeylogfile",
	}

	// unsupportedParameters would make a connection less secure than the URL states, or fail it, if they were ignored.
	unsupportedParameters = []string{
		"sslcrl", "sslcrldir", "requirepeer", "requiressl", "replication", "scram_client_key", "scram_server_key",
		"oauth_issuer", "oauth_client_id", "oauth_client_secret", "oauth_scope",
	}

	tlsVersions = map[string]uint16{
		"tlsv1":   tls.VersionTLS10,
		"tlsv1.1": tls.VersionTLS11,
		"tlsv1.2": tls.VersionTLS12,
		"tlsv1.3": tls.VersionTLS13,
	}
)

// applyLibpqParameters implements, ignores or rejects each libpq parameter of connString that pgx left in
// config.RuntimeParams.
func applyLibpqParameters(config *pgconn.Config, connString string) error {
	if err := applyHostAddresses(config, connString); err != nil {
		return err
	}

	for _, name := range ignoredParameters {
		delete(config.RuntimeParams, name)
	}
	for _, name := range unsupportedParameters {
		value := takeParameter(config, name)
		if value != "" && value != "0" {
			return fmt.Errorf("the parameter %s is not supported", name)
		}
	}

	gssMode := takeParameter(config, "gssencmode")
	if !slices.Contains([]string{"", "disable", "prefer"}, gssMode) {
		return fmt.Errorf("gssencmode=%s is not supported: use disable or prefer, and sslmode for encryption", gssMode)
	}

	clientEncoding := takeParameter(config, "client_encoding")
	if clientEncoding != "" {
		// Go strings are UTF-8, and only libpq resolves the value "auto".
		config.RuntimeParams["client_encoding"] = "UTF8"
	}
	return applyTLSVersions(config)
}

// takeParameter removes a parameter from those sent to the server, and returns its value.
func takeParameter(config *pgconn.Config, name string) string {
	value := config.RuntimeParams[name]
	delete(config.RuntimeParams, name)
	return value
}

// applyTLSVersions implements ssl_min_protocol_version and ssl_max_protocol_version.
func applyTLSVersions(config *pgconn.Config) error {
	minVersion, err := takeTLSVersion(config, "ssl_min_protocol_version")
	if err != nil {
		return err
	}
	maxVersion, err := takeTLSVersion(config, "ssl_max_protocol_version")
	if err != nil {
		return err
	}

	for _, endpoint := range listEndpoints(config) {
		if endpoint.TLSConfig != nil {
			endpoint.TLSConfig.MinVersion = minVersion
			endpoint.TLSConfig.MaxVersion = maxVersion
		}
	}
	return nil
}

// takeTLSVersion returns 0, the default of crypto/tls, if the parameter is absent.
func takeTLSVersion(config *pgconn.Config, name string) (uint16, error) {
	value := takeParameter(config, name)
	version, isKnown := tlsVersions[strings.ToLower(value)]
	if value != "" && !isKnown {
		return 0, fmt.Errorf("%s must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3, not %q", name, value)
	}
	return version, nil
}

// listEndpoints returns the connection attempts in order. A host has two if sslmode is prefer or allow.
func listEndpoints(config *pgconn.Config) []*pgconn.FallbackConfig {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	return append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
}
