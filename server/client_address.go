package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/muster/muster/db/config"
)

// subscriberPrefixBits is the length of the IPv6 prefix that one subscriber usually has.
const subscriberPrefixBits = 64

// resolveClientAddress returns the rate-limit key of the client of r. It reads X-Forwarded-For from the right, and
// only as far as the configured proxies wrote it. An IPv6 /64 is one key, because one subscriber has all of it.
func resolveClientAddress(r *http.Request, limits *config.Limits) string {
	address := parseForwardedAddress(r.RemoteAddr)
	forwardedFor := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	entries := strings.Split(forwardedFor, ",")
	if limits.Proxies > 0 && len(entries) >= limits.Proxies {
		forwarded := parseForwardedAddress(entries[len(entries)-limits.Proxies])
		if forwarded.IsValid() {
			address = forwarded
		}
	}
	for _, entry := range slices.Backward(entries) {
		forwarded := parseForwardedAddress(entry)
		if !limits.IsTrustedProxy(address) || !forwarded.IsValid() {
			break
		}
		address = forwarded
	}
	if address.Is6() {
		return netip.PrefixFrom(address, subscriberPrefixBits).Masked().String()
	}
	return address.String()
}

// parseForwardedAddress parses an IP address with or without a port. For any other text it returns the zero address.
func parseForwardedAddress(text string) netip.Addr {
	text = strings.TrimSpace(text)
	address, _ := netip.ParseAddr(strings.Trim(text, "[]"))
	addressPort, err := netip.ParseAddrPort(text)
	if err == nil {
		address = addressPort.Addr()
	}
	return address.Unmap().WithZone("")
}
