package scaler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/muster/muster/allocator/scaler"
)

func secondToTime(second int) time.Time {
	return time.Unix(int64(second), 0)
}

// applyDemand updates sizer once for each second in [firstSecond, endSecond), and returns the last target.
func applyDemand(sizer *scaler.Sizer, firstSecond, endSecond int, demand scaler.Demand) scaler.Target {
	var target scaler.Target
	for second := firstSecond; second < endSecond; second++ {
		target = sizer.UpdateTarget(secondToTime(second), demand)
	}
	return target
}

func TestSizer_WaitingMatchAddsOneServerWhileItWaits(t *testing.T) {
	t.Parallel()
	for minWarm := range 3 {
		var sizer scaler.Sizer
		demand := scaler.Demand{
			ArrivalCount:   1,
			WaitingCount:   1,
			QueuedMatches:  1,
			LeadTime:       time.Minute,
			MinWarm:        minWarm,
			ScaleDownDelay: time.Minute,
		}
		for second := range 60 {
			require.Equal(t, minWarm+1, sizer.UpdateTarget(secondToTime(second), demand).Desired)
			demand.ArrivalCount = 0
			demand.QueuedMatches = 0
		}

		demand.WaitingCount = 0
		require.Equal(t, minWarm, sizer.UpdateTarget(secondToTime(60), demand).Desired)
	}
}

func TestSizer_RetainsServersUntilScaleDownDelayHasPassed(t *testing.T) {
	t.Parallel()
	var sizer scaler.Sizer
	for second := range 600 {
		// The demand alternates between 3 and 0 waiting matches every 10 seconds.
		demand := scaler.Demand{WaitingCount: 3 * (1 - second/10%2), LeadTime: time.Second, ScaleDownDelay: time.Minute}
		expected := scaler.Target{Desired: demand.WaitingCount, Retained: 3}
		require.Equal(t, expected, sizer.UpdateTarget(secondToTime(second), demand))
	}

	noDemand := scaler.Demand{ScaleDownDelay: time.Minute}
	require.Equal(t, 3, sizer.UpdateTarget(secondToTime(649), noDemand).Retained)
	require.Zero(t, sizer.UpdateTarget(secondToTime(650), noDemand))
}

func TestSizer_BufferFollowsRateAndLeadTime(t *testing.T) {
	t.Parallel()
	fastBootDemand := scaler.Demand{ArrivalCount: 1, LeadTime: 10 * time.Second}
	slowBootDemand := scaler.Demand{ArrivalCount: 1, LeadTime: time.Minute}
	var fastBootSizer, slowBootSizer scaler.Sizer
	require.InDelta(t, 19, applyDemand(&fastBootSizer, 0, 3000, fastBootDemand).Desired, 1)
	require.InDelta(t, 80, applyDemand(&slowBootSizer, 0, 3000, slowBootDemand).Desired, 2)
	require.Zero(t, applyDemand(&slowBootSizer, 3000, 6000, scaler.Demand{LeadTime: time.Minute}))

	restoredSizer := scaler.RestoreSizer(secondToTime(3000), fastBootSizer.EstimateRate(), 19)
	require.InDelta(t, 19, applyDemand(restoredSizer, 3000, 3002, fastBootDemand).Desired, 1)
}

func TestSizer_OnlyQueueGrowthRaisesTheTarget(t *testing.T) {
	t.Parallel()
	var sizer scaler.Sizer
	demand := scaler.Demand{QueuedMatches: 40}
	require.Equal(t, 40, sizer.UpdateTarget(secondToTime(0), demand).Desired)
	require.Zero(t, sizer.UpdateTarget(secondToTime(900), demand).Desired)
}
