package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	defaultRelayAddress = "127.0.0.1:0"
	defaultStopTimeout  = 10 * time.Second
)

// Options are an agent's settings. The struct tags define the flags of `muster agent`.
type Options struct {
	Fleet      string `required:"" help:"The fleet that the servers belong to."`
	Datacenter string `required:"" help:"The datacenter of this machine."`
	Host       string `help:"The hostname or IP address at which players reach this machine."`
	Name       string `help:"The machine's name in the fleet status and in drain requests. The default is --host."`
	Build      string `help:"The server build that the command runs."`
	Slots      int    `help:"The maximum number of servers that run at once."`
	Ports      Ports  `placeholder:"A-B" help:"The port range for servers. By default the operating system picks ports."`

	Unmodified bool `help:"The server has no Muster integration: it is warm once its port is bound, and players join with {password}."`
	Reuse      bool `help:"Give another match to a server that reports ready again, instead of starting a new process."`
	Agones     bool `help:"Run in an Agones pod, which provides the address and has one slot."`
	AgonesPort int  `env:"AGONES_SDK_HTTP_PORT" default:"9358" help:"The HTTP port of the Agones SDK server."`

	Dir          string        `help:"The directory for logs and rosters. The default is muster/agent in the user's cache directory."`
	Relay        string        `placeholder:"ADDR" help:"The address at which servers reach the agent. The default is a free loopback port."`
	NoProbe      bool          `help:"Do not answer players' latency probes."`
	ProbeURL     string        `placeholder:"URL" help:"The probe URL for browsers, such as an HTTPS proxy in front of the probe."`
	StopTimeout  time.Duration `help:"How long a server has to exit before it is killed. The default is 10s."`
	DrainTimeout time.Duration `help:"How long matches may continue after the agent is told to stop. The default is no limit."`

	Command []string `arg:"" optional:"" help:"The game server command. {port}, {password}, {roster} and {server_id} are substituted."`
}

// validateFlags returns an error that names the first missing or conflicting flag.
func (o *Options) validateFlags() error {
	switch {
	case !o.Agones && (o.Host == "" || o.Slots < 1):
		return errors.New("--host and --slots (at least 1) are required")
	case strings.Contains(o.Host, ":") && net.ParseIP(o.Host) == nil:
		return fmt.Errorf("--host must be a hostname or an IP address without a port, not %q", o.Host)
	case (!o.Agones || o.Unmodified) && len(o.Command) == 0:
		return errors.New("the game server's command is required after --")
	case o.Unmodified && o.Reuse:
		return errors.New("--reuse cannot be combined with --unmodified: the server must report when it is ready again")
	case o.Agones && o.Reuse:
		return errors.New("--reuse cannot be combined with --agones: each match gets a new pod")
	case o.Agones || o.Ports == (Ports{}):
		return nil // A pod needs one port, and the operating system has enough.
	}

	requiredPortCount := o.Slots
	if !o.NoProbe {
		requiredPortCount++
	}
	if o.Ports.getCount() < requiredPortCount {
		return fmt.Errorf(
			"--ports must have %d ports: one for each slot, and one for the probe unless --no-probe is set",
			requiredPortCount,
		)
	}
	return nil
}

// applyDefaults sets the options that are unset or implied by Agones, and makes Dir absolute.
func (o *Options) applyDefaults() error {
	if o.Agones {
		o.Slots = 1
		o.NoProbe = true
	}
	o.Name = cmp.Or(o.Name, o.Host)
	o.Relay = cmp.Or(o.Relay, defaultRelayAddress)
	o.StopTimeout = cmp.Or(o.StopTimeout, defaultStopTimeout)

	if o.Dir == "" {
		cacheDirectory, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("--dir is required, because the user has no cache directory: %w", err)
		}
		o.Dir = filepath.Join(cacheDirectory, "muster", "agent")
	}
	absoluteDirectory, err := filepath.Abs(o.Dir)
	if err != nil {
		return fmt.Errorf("resolve --dir %q: %w", o.Dir, err)
	}
	o.Dir = absoluteDirectory
	return nil
}
