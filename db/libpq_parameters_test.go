package db_test

import (
	"crypto/tls"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/dbtest"
	"github.com/muster/muster/db/localpg"
)

func TestOpen_AcceptsLibpqParameters(t *testing.T) {
	t.Parallel()
	server := dbtest.StartPostgres(t, localpg.Options{})
	config, err := pgconn.ParseConfig(server.URL())
	require.NoError(t, err)
	_, err = dbtest.Open(t, server.URL()+"&connect_timeout=30").Migrate(t.Context())
	require.NoError(t, err)
	serverURL := server.URL() + "&connect_timeout=30"
	keywords := fmt.Sprintf("user=postgres password=%s port=%d connect_timeout=30", config.Password, config.Port)
	const urlWithoutHostFormat = "postgres://postgres:%s@/postgres?port=%d&connect_timeout=30"
	urlWithoutHost := fmt.Sprintf(urlWithoutHostFormat, config.Password, config.Port)
	const keepAliveParameters = "&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5"
	const tlsParameters = "&sslcompression=0&ssl_min_protocol_version=TLSv1.2&sslcrl=&requiressl=0"
	const otherParameters = "&load_balance_hosts=random&fallback_application_name=a&client_encoding=auto"

	for name, connString := range map[string]string{
		"keepalives":              serverURL + keepAliveParameters + "&tcp_user_timeout=9000",
		"GSSAPI":                  serverURL + "&gssencmode=prefer&gsslib=gssapi&gssdelegation=0",
		"TLS":                     serverURL + tlsParameters,
		"miscellaneous":           serverURL + otherParameters,
		"hostaddr with a host":    keywords + " host=db.invalid hostaddr=127.0.0.1 gssencmode=disable",
		"hostaddr with two hosts": keywords + " host=db1.invalid,db2.invalid hostaddr=127.0.0.1,127.0.0.1",
		"hostaddr alone":          keywords + " hostaddr=127.0.0.1",
		"hostaddr alone in a URL": urlWithoutHost + "&hostaddr=127.0.0.1,127.0.0.1",
	} {
		for _, directURL := range []string{"", connString} {
			database, err := db.Open(t.Context(), connString, directURL)
			require.NoError(t, err, name)
			assert.NoError(t, database.Pool().Ping(t.Context()), name)
			assert.NoError(t, database.CheckSchema(t.Context()), name)
			database.Close()
		}
	}
}

func TestOpen_KeepsTLSRequirements(t *testing.T) {
	t.Parallel()
	const parameters = "hostaddr=127.0.0.1 sslmode=verify-full ssl_min_protocol_version=TLSv1.3"
	for connString, expectedName := range map[string]string{
		parameters:                      "127.0.0.1",
		parameters + " host=db.invalid": "db.invalid",
	} {
		tlsConfig := dbtest.Open(t, "host=/tmp "+connString).Pool().Config().ConnConfig.TLSConfig
		require.NotNil(t, tlsConfig, connString)
		assert.Equal(t, expectedName, tlsConfig.ServerName)
		assert.EqualValues(t, tls.VersionTLS13, tlsConfig.MinVersion)
	}
}

func TestOpen_NamesUnsupportedParameter(t *testing.T) {
	t.Parallel()
	for parameter, expectedError := range map[string]string{
		"gssencmode=require":             "gssencmode=require is not supported",
		"sslcrl=revoked.pem":             "sslcrl is not supported",
		"requirepeer=postgres":           "requirepeer is not supported",
		"ssl_min_protocol_version=SSLv3": "ssl_min_protocol_version must be",
		"hostaddr=127.0.0.1":             "1 addresses for 2 hosts",
		"hostaddr=127.0.0.1,db":          `numeric IP addresses, not "db"`,
	} {
		_, err := db.Open(t.Context(), "postgres://muster@db1.invalid,db2.invalid/muster?"+parameter, "")
		assert.ErrorContains(t, err, expectedError)
	}
}
