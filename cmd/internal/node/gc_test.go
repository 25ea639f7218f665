package node

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mebibyte = 1 << 20

func TestGCController_BoundsHeadroom(t *testing.T) {
	t.Parallel()
	testCases := map[string]struct {
		stats           heapStats
		expectedPercent int
	}{
		"idle":              {heapStats{liveBytes: 32 * mebibyte}, 200},
		"empty heap":        {heapStats{}, 400},
		"large heap":        {heapStats{liveBytes: 2048 * mebibyte}, 20},
		"steady allocation": {heapStats{liveBytes: 32 * mebibyte, totalAllocatedBytes: 32 * mebibyte}, 400},
		"fast allocation":   {heapStats{liveBytes: 32 * mebibyte, totalAllocatedBytes: 1024 * mebibyte}, 500},
		"many sockets": {
			heapStats{liveBytes: 32 * mebibyte, totalAllocatedBytes: 1024 * mebibyte, goroutineCount: 10_240},
			1000,
		},
	}
	for name, testCase := range testCases {
		var controller gcController
		assert.Equal(t, testCase.expectedPercent, controller.computePercent(testCase.stats), name)
	}
}

func TestGCController_LowersHeadroomGradually(t *testing.T) {
	t.Parallel()
	var controller gcController
	stats := heapStats{liveBytes: 32 * mebibyte, totalAllocatedBytes: 32 * mebibyte}
	require.Equal(t, 400, controller.computePercent(stats))
	require.Equal(t, 375, controller.computePercent(stats), "after an interval without allocation")
}
