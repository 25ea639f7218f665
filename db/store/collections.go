package store

import "time"

// byID indexes values by the ID that getID returns.
func byID[T any](values []T, getID func(T) int64) map[int64]T {
	index := make(map[int64]T, len(values))
	for _, value := range values {
		index[getID(value)] = value
	}
	return index
}

// inOrder returns the value of each key, in the order of keys. A missing key has the zero value.
func inOrder[K comparable, V any](keys []K, index map[K]V) []V {
	values := make([]V, len(keys))
	for i, key := range keys {
		values[i] = index[key]
	}
	return values
}

// orZero returns the value of a nullable column, or the zero value for NULL.
func orZero[T any](nullable *T) T {
	if nullable == nil {
		var zero T
		return zero
	}
	return *nullable
}

// getEarliest returns the earlier of two times. A zero b means that there is no second time.
func getEarliest(a, b time.Time) time.Time {
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
