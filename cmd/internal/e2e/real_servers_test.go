//go:build extra && linux

package e2e

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/agent"
	"github.com/muster/muster/cmd/internal/testenv"
	"github.com/muster/muster/server/api"
)

// joinTeeworlds performs the Teeworlds 0.7 handshake, and reports whether the server accepts password.
func joinTeeworlds(t *testing.T, address, password string) bool {
	const control = 0x04 // the flag of a control packet
	const (              // control message types
		keepAlive = 0
		connect   = 1
		accepted  = 2
		closed    = 4
		askToken  = 5
	)
	conn, err := net.Dial("udp", address)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(testenv.WaitTimeout)))
	ignored := []byte{keepAlive}
	exchange := func(parts ...[]byte) []byte {
		_, err := conn.Write(slices.Concat(parts...))
		require.NoError(t, err)
		for {
			reply := make([]byte, 1400)
			length, err := conn.Read(reply)
			require.NoError(t, err)
			if reply[0]&control == 0 || !slices.Contains(ignored, reply[7]) {
				return reply[:length]
			}
		}
	}
	clientToken := []byte("mine")
	padding := make([]byte, 512)
	serverToken := exchange([]byte{control, 0, 0, 0xff, 0xff, 0xff, 0xff, askToken}, clientToken, padding)[8:12]
	exchange([]byte{control, 0, 0}, serverToken, []byte{connect}, clientToken, padding)
	ignored = append(ignored, accepted) // the server resends "accepted" until the client's next packet
	info := []byte("\x030.7 802f1be60a05665f\x00" + password + "\x00\x85\x1c")
	reply := exchange([]byte{0, 0, 1}, serverToken, []byte{0x40, byte(len(info)), 1}, info)
	if reply[0]&control != 0 && reply[7] == closed {
		require.Contains(t, string(reply), "Wrong password")
		return false
	}
	return true
}

func TestAgent_AllocatesAndReplacesTeeworldsServer(t *testing.T) {
	t.Parallel()
	const server = "/usr/games/teeworlds-server"
	require.FileExists(t, server, "install Debian's teeworlds-server")
	env := testenv.New(t, formatArenaConfig("max_servers: 1"))
	startAgent(env, agent.Options{Unmodified: true, Command: []string{
		"env",
		"HOME=" + t.TempDir(),
		server,
		"sv_register 0",
		"bindaddr 127.0.0.1",
		"sv_port {port}",
		"password {password}",
	}})
	player, _, matchID := matchDuel(env, "p", "")
	first := player.Expect(api.MessageServer)
	require.True(t, joinTeeworlds(t, first.Address, first.Token))

	env.ExpireMatchDeadlines(matchID, 24*time.Hour)
	player.ExpectReason(api.MessageEnded, api.ReasonMaxDuration)
	player, _, _ = matchDuel(env, "p", "")
	second := player.Expect(api.MessageServer)
	require.True(t, joinTeeworlds(t, second.Address, second.Token))
	require.False(t, joinTeeworlds(t, second.Address, first.Token))
	listener, err := net.ListenPacket("udp", first.Address)
	require.NoError(t, err, "the first server still runs")
	require.NoError(t, listener.Close())
}

func TestAgent_RunsDockerGameAndRemovesContainer(t *testing.T) {
	t.Parallel()
	runDocker := func(stdin []byte, args ...string) string {
		cmd := exec.Command("docker", args...)
		cmd.Stdin = bytes.NewReader(stdin)
		cmd.Stderr = t.Output()
		output, err := cmd.Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(output))
	}
	// The image is empty, and the host's programs are mounted into it.
	image := runDocker(make([]byte, 1024), "import", "-")
	t.Cleanup(func() { runDocker(nil, "rmi", image) })
	runArguments := []string{"docker", "run", "--network", "host"}
	for _, path := range []string{"/usr", "/lib", "/lib64", filepath.Dir(testenv.BuildBinary(t))} {
		if _, err := os.Stat(path); err == nil {
			runArguments = append(runArguments, "--volume", path+":"+path+":ro")
		}
	}
	env := testenv.New(t, formatArenaConfig(""))
	// As process 1, the shell ignores SIGTERM and outlives the game, so only removing the container ends it.
	command := slices.Concat(
		runArguments,
		[]string{image, "/usr/bin/sh", "-c", `"$@"; /usr/bin/sleep 600`, "sh"},
		buildExampleGameCommand(t, "100ms"),
	)
	host := startAgent(env, agent.Options{StopTimeout: 200 * time.Millisecond, Command: command})
	first, second, _ := matchDuel(env, "p", "")
	_, finish := playDuel(env, first, second)
	finish()
	first.ExpectReason(api.MessageEnded, api.ReasonFinished)
	host.terminate()
	<-host.stopped
	require.Empty(t, runDocker(nil, "ps", "--all", "--quiet", "--filter", "ancestor="+image))
}
