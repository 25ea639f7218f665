package rules

import "github.com/cespare/xxhash/v2"

const (
	bloomFilterWords = 32
	// minBloomFilterValues is the size from which a binary search of a set costs more than a filter.
	minBloomFilterValues = 16
)

// bloomFilter rejects most values that are not in a large set with one memory access, where a binary search of its
// strings has a cache miss at each step. A nil filter rejects nothing.
type bloomFilter [bloomFilterWords]uint64

// newBloomFilter returns nil for fewer than minBloomFilterValues values.
func newBloomFilter(values stringSet) *bloomFilter {
	if len(values) < minBloomFilterValues {
		return nil
	}
	filter := &bloomFilter{}
	for _, value := range values {
		wordIndex, mask := hashBloomValue(value)
		filter[wordIndex] |= mask
	}
	return filter
}

func (f *bloomFilter) mayContain(value string) bool {
	if f == nil {
		return true
	}
	wordIndex, mask := hashBloomValue(value)
	return f[wordIndex]&mask == mask
}

// hashBloomValue selects two bits of one word.
func hashBloomValue(value string) (wordIndex, mask uint64) {
	hash := xxhash.Sum64String(value)
	firstBit := hash % 64
	secondBit := (hash >> 6) % 64
	wordIndex = (hash >> 12) % bloomFilterWords
	return wordIndex, 1<<firstBit | 1<<secondBit
}
