package lease

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/muster/muster/db"
)

var testPIDs = []int32{101, 205, 333, 4096, 70000}

func makeKeys(count int) []int64 {
	keys := make([]int64, count)
	for i := range keys {
		keys[i] = db.HashName(fmt.Sprint("pool-", i))
	}
	return keys
}

func TestAssignKeysToMembers_BalancesKeyCounts(t *testing.T) {
	for memberCount := 1; memberCount <= len(testPIDs); memberCount++ {
		for keyCount := range 30 {
			memberByKey := assignKeysToMembers(makeKeys(keyCount), testPIDs[:memberCount])
			require.Len(t, memberByKey, keyCount)

			keyCounts := make([]int, memberCount)
			for _, memberIndex := range memberByKey {
				keyCounts[memberIndex]++
			}
			assert.LessOrEqual(t, slices.Max(keyCounts)-slices.Min(keyCounts), 1, "key counts %v", keyCounts)
		}
	}
}

func TestAssignKeysToMembers_IgnoresKeyOrder(t *testing.T) {
	keys := makeKeys(23)
	expected := assignKeysToMembers(keys, testPIDs)
	slices.Reverse(keys)
	assert.Equal(t, expected, assignKeysToMembers(keys, testPIDs))
}

func TestAssignKeysToMembers_MovesFewKeysWhenAMemberJoins(t *testing.T) {
	keys := makeKeys(1000)
	before := assignKeysToMembers(keys, testPIDs[:4])
	after := assignKeysToMembers(keys, testPIDs)

	movedCount := 0
	for _, key := range keys {
		if before[key] != after[key] {
			movedCount++
		}
	}
	// The new member needs 200 keys. Assignment by key modulo member count would move about 800.
	assert.Less(t, movedCount, 300)
}

func TestListAssignedKeys_SpreadsPartitionsAndAssignsEachOnce(t *testing.T) {
	baseKeys := makeKeys(2)
	partitionCounts := []int{len(testPIDs), 1}

	var allKeys []int64
	for _, pid := range testPIDs {
		partitionsOfFirstKey := 0
		for key := range listAssignedKeys(baseKeys, partitionCounts, testPIDs, pid) {
			allKeys = append(allKeys, key)
			if key != baseKeys[1] {
				partitionsOfFirstKey++
			}
		}
		assert.Equal(t, 1, partitionsOfFirstKey, "member %d", pid)
	}

	expectedKeys := []int64{baseKeys[1]}
	for partition := range partitionCounts[0] {
		expectedKeys = append(expectedKeys, getPartitionKey(baseKeys[0], partition))
	}
	assert.ElementsMatch(t, expectedKeys, allKeys)
}
