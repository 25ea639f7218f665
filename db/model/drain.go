package model

import "slices"

// DrainLocation is a datacenter, a host name, or a host name within a datacenter. An empty field matches any value.
type DrainLocation struct {
	Datacenter string
	Host       string
}

// Drains lists the locations that an operator has drained. No server can register in them.
type Drains []DrainLocation

// CoversHost reports whether the host is in a drained location. If hostName is "", it reports whether the whole
// datacenter is drained.
func (d Drains) CoversHost(datacenter, hostName string) bool {
	return slices.ContainsFunc(d, func(location DrainLocation) bool {
		matchesDatacenter := location.Datacenter == "" || location.Datacenter == datacenter
		matchesHost := location.Host == "" || location.Host == hostName
		return matchesDatacenter && matchesHost
	})
}

// DrainResult counts the servers that a drain has retired.
type DrainResult struct {
	// ServerCount is the number of retired servers that are still registered.
	ServerCount int
	// PlayingCount is the number of those servers that still have a match.
	PlayingCount int
}
