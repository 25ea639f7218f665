package server

import (
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/matcher/rules"
)

// idempotencyHashBytes is the stored length of both hashes: 128 bits of SHA-256.
const idempotencyHashBytes = 16

// hashIdempotentRequest returns the hashes of an idempotency key and of its request, or nil for an empty key. Each
// player has a separate key space. All API keys, for which playerID is empty, share one, so that a retry is still
// recognized after a key rotation.
func hashIdempotentRequest[Request any](
	playerID, key string,
	request *Request,
) (keyHash, requestHash []byte, err error) {
	if key == "" {
		return nil, nil, nil
	}
	if err := rules.ValidateText("Idempotency-Key", key); err != nil {
		return nil, nil, err
	}

	encoded, err := json.Marshal(request, json.Deterministic(true))
	if err != nil {
		return nil, nil, fmt.Errorf("hash a request: %w", err)
	}
	keySum := sha256.Sum256([]byte(playerID + "\x00" + key))
	requestSum := sha256.Sum256(encoded)
	return keySum[:idempotencyHashBytes], requestSum[:idempotencyHashBytes], nil
}
