package agent_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/agent"
)

func FuzzPorts(f *testing.F) {
	f.Add("7777-7876")
	f.Add("65535")
	f.Fuzz(func(t *testing.T, text string) {
		var ports agent.Ports
		if ports.UnmarshalText([]byte(text)) == nil {
			require.IsNonDecreasing(t, []int{1, ports.First, ports.Last, math.MaxUint16})
		}
	})
}
