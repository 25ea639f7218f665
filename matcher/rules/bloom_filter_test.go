package rules

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBloomFilter_AcceptsEveryMemberAndFewOthers(t *testing.T) {
	t.Parallel()
	var members []string
	for index := range 200 {
		members = append(members, fmt.Sprint("member-", index))
	}
	filter := newBloomFilter(newStringSet(members))
	for _, member := range members {
		require.True(t, filter.mayContain(member), member)
	}
	falsePositiveCount := 0
	for index := range 1000 {
		if filter.mayContain(fmt.Sprint("other-", index)) {
			falsePositiveCount++
		}
	}
	require.Less(t, falsePositiveCount, 80)
}
