package notify

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// A payload is the topic byte, followed by the ids as little-endian 64-bit integers in base64.
const (
	bytesPerID = 8
	// maxIDsPerPayload keeps a payload below PostgreSQL's limit of 8,000 bytes. It is even, so that no pair of ids is
	// split between payloads.
	maxIDsPerPayload = 720
)

// appendPayloads encodes a notification as one or more payloads, and appends them to payloads.
func appendPayloads(payloads []string, topic Topic, ids []int64) []string {
	if len(ids) == 0 {
		return append(payloads, string(topic))
	}
	for chunk := range slices.Chunk(ids, maxIDsPerPayload) {
		idBytes, _ := binary.Append(nil, binary.LittleEndian, chunk) // cannot fail for a []int64
		payload := base64.StdEncoding.AppendEncode([]byte{byte(topic)}, idBytes)
		payloads = append(payloads, string(payload))
	}
	return payloads
}

// parsePayload decodes a payload. Any database role can send a NOTIFY, so a malformed payload is not an error: it
// returns topic 0, which has no subscribers.
func parsePayload(payload string) (Topic, []int64) {
	if payload == "" {
		return 0, nil
	}
	idBytes, err := base64.StdEncoding.DecodeString(payload[1:])
	if err != nil {
		return 0, nil
	}

	ids := make([]int64, len(idBytes)/bytesPerID)
	_, _ = binary.Decode(idBytes, binary.LittleEndian, ids) // cannot fail, because idBytes is long enough
	return Topic(payload[0]), ids
}
