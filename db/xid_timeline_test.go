package db

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestXIDTimeline_MeasuresAgeOfAdvancingHorizon(t *testing.T) {
	const firstXID = 1<<32 - 150 // the 32-bit xids wrap around during the test
	var timeline xidTimeline
	for minute, step := range []struct {
		horizon, nextXID int64
		expectedAge      time.Duration
	}{
		{horizon: 0, nextXID: 0},
		{horizon: 0, nextXID: 0},
		{horizon: 0, nextXID: 100},
		{horizon: 10, nextXID: 200, expectedAge: time.Minute},
		{horizon: 20, nextXID: 300, expectedAge: 2 * time.Minute},
		{horizon: 180, nextXID: 400, expectedAge: 2 * time.Minute},
		{horizon: 500, nextXID: 500},
	} {
		now := time.Unix(int64(60*minute), 0)
		age := timeline.measureAge(uint32(firstXID+step.horizon), firstXID+step.nextXID, now)
		assert.Equal(t, step.expectedAge, age, "minute %d", minute)
	}
}
