package lease

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// getPartitionKey returns the advisory lock key of one partition of the work with baseKey.
func getPartitionKey(baseKey int64, partition int) int64 {
	return baseKey + int64(partition)
}

// listAssignedKeys returns the set of partition keys that the member pid should hold. The first partition of a base key
// goes to the member that assignKeysToMembers selects, and the others go to the following members, round-robin.
func listAssignedKeys(baseKeys []int64, partitionCounts []int, memberPIDs []int32, pid int32) map[int64]bool {
	firstMemberByKey := assignKeysToMembers(baseKeys, memberPIDs)
	assignedKeys := map[int64]bool{}
	for i, baseKey := range baseKeys {
		for partition := range partitionCounts[i] {
			memberIndex := (firstMemberByKey[baseKey] + partition) % len(memberPIDs)
			if memberPIDs[memberIndex] == pid {
				assignedKeys[getPartitionKey(baseKey, partition)] = true
			}
		}
	}
	return assignedKeys
}

// assignKeysToMembers maps each key to an index of memberPIDs by rendezvous hashing with bounded loads: a key goes to
// the member with the highest score for it, among those that are not full. As a result:
//
//   - The assignment does not depend on the order of keys, so every node computes the same one.
//   - The key counts of two members differ by at most one.
//   - Few keys move when a member joins or leaves.
func assignKeysToMembers(keys []int64, memberPIDs []int32) map[int64]int {
	memberByKey := make(map[int64]int, len(keys))
	keyCounts := make([]int, len(memberPIDs))
	// Every member gets minKeyCount keys, and extraKeyCount members get one more.
	minKeyCount := len(keys) / len(memberPIDs)
	extraKeyCount := len(keys) % len(memberPIDs)

	for _, key := range slices.Sorted(slices.Values(keys)) {
		capacity := minKeyCount
		if extraKeyCount > 0 {
			capacity++
		}

		var bestIndex int
		var bestScore uint64
		for index, pid := range memberPIDs {
			score := getRendezvousScore(key, pid)
			if score >= bestScore && keyCounts[index] < capacity {
				bestIndex = index
				bestScore = score
			}
		}

		memberByKey[key] = bestIndex
		keyCounts[bestIndex]++
		if keyCounts[bestIndex] > minKeyCount {
			extraKeyCount--
		}
	}
	return memberByKey
}

// getRendezvousScore hashes the 8 bytes of key followed by the 4 bytes of pid.
func getRendezvousScore(key int64, pid int32) uint64 {
	var buffer [12]byte
	binary.LittleEndian.PutUint64(buffer[:8], uint64(key))
	binary.LittleEndian.PutUint32(buffer[8:], uint32(pid))
	return xxhash.Sum64(buffer[:])
}
