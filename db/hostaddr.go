package db

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// applyHostAddresses implements libpq's hostaddr: each address replaces the DNS lookup of the host at the same index,
// whose name is still used to verify the certificate.
func applyHostAddresses(config *pgconn.Config, connString string) error {
	hostaddr := takeParameter(config, "hostaddr")
	if hostaddr == "" {
		return nil
	}

	network, _ := pgconn.NetworkAddress(config.Host, config.Port)
	if network == "unix" {
		// Without a host, pgx chose a socket directory and configured no TLS.
		reparsed, err := pgconn.ParseConfig(appendHost(connString, hostaddr))
		if err != nil {
			return err
		}
		config.Host = reparsed.Host
		config.Password = reparsed.Password
		config.TLSConfig = reparsed.TLSConfig
		config.Fallbacks = reparsed.Fallbacks
	}

	addressesByHost, err := groupAddressesByHost(config, strings.Split(hostaddr, ","))
	if err != nil {
		return err
	}

	lookUpInDNS := config.LookupFunc
	config.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		if hostAddresses, isListed := addressesByHost[host]; isListed {
			return hostAddresses, nil
		}
		return lookUpInDNS(ctx, host)
	}
	return nil
}

// groupAddressesByHost pairs addresses with the hosts of config, and returns the "address:port" strings of each host
// name. A single host gets every address. An empty address leaves its host to DNS.
func groupAddressesByHost(config *pgconn.Config, addresses []string) (map[string][]string, error) {
	hosts := slices.CompactFunc(listEndpoints(config), func(a, b *pgconn.FallbackConfig) bool {
		return a.Host == b.Host && a.Port == b.Port
	})
	if len(hosts) == 1 {
		hosts = slices.Repeat(hosts, len(addresses))
	}
	if len(hosts) != len(addresses) {
		return nil, fmt.Errorf("hostaddr has %d addresses for %d hosts", len(addresses), len(hosts))
	}

	addressesByHost := map[string][]string{}
	for index, host := range hosts {
		if addresses[index] == "" {
			continue
		}
		address, err := netip.ParseAddr(addresses[index])
		if err != nil {
			return nil, fmt.Errorf("hostaddr must list numeric IP addresses, not %q", addresses[index])
		}
		addressWithPort := netip.AddrPortFrom(address, host.Port).String()
		addressesByHost[host.Host] = append(addressesByHost[host.Host], addressWithPort)
	}
	return addressesByHost, nil
}

// appendHost adds the parameter host to a URL or to a keyword/value string that already has another parameter.
func appendHost(connString, host string) string {
	if strings.HasPrefix(connString, "postgres://") || strings.HasPrefix(connString, "postgresql://") {
		return connString + "&host=" + host
	}
	return connString + " host=" + host
}
