package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/cmd/internal/testenv"
)

func TestURLFlag_RequiresHTTPScheme(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, clientConfig)
	address := strings.TrimPrefix(env.URL, "http://")
	for _, arguments := range [][]string{
		{"status", "--url", address},
		{"status", "--url", strings.Replace(address, "127.0.0.1", "localhost", 1)},
		{"load", "--rate", "1", "--url", env.URL + "," + address},
	} {
		output, err := runCommand(env, arguments...)
		require.Error(t, err)
		require.Contains(t, output, "--url (MUSTER_URL) needs http:// or https://")
	}
	output, err := runCommand(env, "status")
	require.NoError(t, err, output)
}
