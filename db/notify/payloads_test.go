package notify

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzPayload checks that any text can be parsed, and that the parsed ids survive a round trip.
func FuzzPayload(f *testing.F) {
	seeds := []string{"", "q", "t?", "tAAAA"}
	seeds = appendPayloads(seeds, TopicPlayers, []int64{-1, 0, 1 << 62})
	for _, seed := range seeds {
		f.Add(seed)
	}

	f.Fuzz(func(t *testing.T, input string) {
		_, ids := parsePayload(input)

		decodedIDs := []int64{}
		for _, payload := range appendPayloads(nil, TopicTickets, ids) {
			require.Less(t, len(payload), 8000)
			topic, chunk := parsePayload(payload)
			require.Equal(t, TopicTickets, topic)
			decodedIDs = append(decodedIDs, chunk...)
		}
		require.Equal(t, append([]int64{}, ids...), decodedIDs)
	})
}
