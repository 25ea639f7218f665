package config

import (
	"net/netip"
	"slices"
)

// IsTrustedProxy reports whether address is in one of TrustedProxies.
func (l Limits) IsTrustedProxy(address netip.Addr) bool {
	return slices.ContainsFunc(l.TrustedProxies, func(entry string) bool {
		return parseProxyRange(entry).Contains(address)
	})
}

// parseProxyRange parses an IP address or a CIDR range. For any other text it returns an invalid prefix.
func parseProxyRange(text string) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

func (l Limits) validateTrustedProxies(pos position) {
	if l.Proxies > 0 && len(l.TrustedProxies) > 0 {
		pos.addError("set either trusted_proxies or proxies, not both")
	}
	for index, entry := range l.TrustedProxies {
		prefix := parseProxyRange(entry)
		switch {
		case !prefix.IsValid():
			pos.atIndex(index).addError("%q is not an IP address or a CIDR range such as 10.0.0.0/8", entry)
		case prefix.Bits() == 0:
			pos.atIndex(index).addError("%q trusts every address, so any client could forge its address", entry)
		}
	}
}
