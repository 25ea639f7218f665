package db

import "github.com/cespare/xxhash/v2"

// HashName returns the 64-bit key that represents name in a notification or an advisory lock. A collision causes only
// redundant work. The function must not change, because nodes of different releases exchange these keys.
func HashName(name string) int64 {
	return int64(xxhash.Sum64String(name))
}
