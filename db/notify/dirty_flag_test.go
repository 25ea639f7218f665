package notify

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDirtyFlag_IsDueAfterSetOrFallbackInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flag DirtyFlag
		assert.True(t, flag.IsDue(), "the first read is due immediately")
		assert.False(t, flag.IsDue())

		flag.Set()
		assert.True(t, flag.IsDue())

		time.Sleep(fallbackPollInterval - time.Millisecond)
		assert.False(t, flag.IsDue())
		time.Sleep(time.Millisecond)
		assert.True(t, flag.IsDue())
	})
}
