package agent

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// maxEphemeralPortAttempts bounds the search for a port when the operating system picks them. A picked TCP port may
// be in use for UDP, or locked for a server that has not bound it yet.
const maxEphemeralPortAttempts = 100

// Ports is an inclusive range of ports. With the zero value, the operating system picks ports.
type Ports struct {
	First int
	Last  int
}

// UnmarshalText parses a range such as "7777-7876", or a single port.
func (p *Ports) UnmarshalText(text []byte) error {
	firstText, lastText, isRange := strings.Cut(string(text), "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := strconv.ParseUint(firstText, 10, 16)
	last, lastErr := strconv.ParseUint(lastText, 10, 16)
	if firstErr != nil || lastErr != nil || first == 0 || first > last {
		return fmt.Errorf("%q is not a range of ports such as 7777-7876", text)
	}
	*p = Ports{First: int(first), Last: int(last)}
	return nil
}

func (p *Ports) getCount() int {
	return p.Last - p.First + 1
}

// portPool reserves ports in round-robin order, so that late packets for one server do not reach the next. A lock file
// reserves each port while its server boots and runs, against this agent and any other that shares lockDirectory.
type portPool struct {
	Ports
	host          string // the address at which players reach this machine
	lockDirectory string
	nextIndex     int
}

// reservedPort is a port whose lock file is held.
type reservedPort struct {
	number int
	lock   *flock.Flock
}

func (p *reservedPort) releaseLock() {
	_ = p.lock.Unlock() // At the latest, the lock is released when the agent exits.
}

// reservePort locks and returns the next port that is free for both TCP and UDP.
func (p *portPool) reservePort() (*reservedPort, error) {
	attemptCount := p.getCount()
	if p.First == 0 {
		attemptCount = maxEphemeralPortAttempts
	}

	for range attemptCount {
		number, ok := p.pickCandidate()
		if !ok {
			continue
		}

		// Lock before the test bind, which could otherwise make the bind of a booting server fail.
		lockPath := filepath.Join(p.lockDirectory, strconv.Itoa(number))
		port := &reservedPort{number: number, lock: flock.New(lockPath)}
		isLocked, err := port.lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("lock port %d: %w", number, err)
		}
		if !isLocked {
			continue
		}
		if _, ok := p.tryBind(number); ok {
			return port, nil
		}
		port.releaseLock()
	}
	return nil, errors.New("no port of --ports is free")
}

// pickCandidate returns the next port of the range or, without a range, a port that the operating system picks.
func (p *portPool) pickCandidate() (int, bool) {
	if p.First == 0 {
		return p.tryBind(0)
	}
	number := p.First + p.nextIndex%p.getCount()
	p.nextIndex++
	return number, true
}

// tryBind binds and closes a port for TCP and UDP. It returns the port's number, and whether both binds succeeded.
func (p *portPool) tryBind(number int) (int, bool) {
	tcpListener, udpConn, err := p.bindPort(number)
	if err != nil {
		return 0, false
	}
	defer tcpListener.Close()
	defer udpConn.Close()
	return getListenerPort(tcpListener), true
}

// bindPort binds the same port for TCP and UDP. If number is 0, the operating system picks it. The sockets are bound on
// all interfaces, unless p.host is a loopback address.
func (p *portPool) bindPort(number int) (*net.TCPListener, *net.UDPConn, error) {
	var bindIP net.IP
	hostIP := net.ParseIP(strings.Replace(p.host, "localhost", "127.0.0.1", 1))
	if hostIP.IsLoopback() {
		bindIP = hostIP
	}

	tcpListener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: bindIP, Port: number})
	if err != nil {
		return nil, nil, err
	}
	udpConn, err := net.ListenUDP("udp", &net.UDPAddr{IP: bindIP, Port: getListenerPort(tcpListener)})
	if err != nil {
		_ = tcpListener.Close()
		return nil, nil, err
	}
	return tcpListener, udpConn, nil
}

func getListenerPort(listener *net.TCPListener) int {
	address := netip.MustParseAddrPort(listener.Addr().String())
	return int(address.Port())
}
