package store

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/db/model"
	"github.com/muster/muster/db/sqlc"
)

// idempotencyLifetime is how long a request can be repeated with the same key.
const idempotencyLifetime = 24 * time.Hour

// lockIdempotencyKeys inserts or locks the keys of requests. It sets results[i] for each request that repeats one of an
// earlier transaction, or that reuses a key with a different hash.
//
// For each request it returns the index of its original: the earlier request in this batch that it repeats, or else
// its own index.
func (u *unitOfWork) lockIdempotencyKeys(
	ctx context.Context,
	requests []EnqueueRequest,
	results []Result[EnqueueResult],
) ([]int, error) {
	originalIndexes := make([]int, len(requests))
	firstIndexByKey := map[string]int{}
	for i, request := range requests {
		originalIndexes[i] = i
		if _, ok := firstIndexByKey[string(request.Key)]; !ok && request.Key != nil {
			firstIndexByKey[string(request.Key)] = i
		}
	}
	if len(firstIndexByKey) == 0 {
		return originalIndexes, nil
	}

	params := sqlc.IdempotencyKeysUpsertParams{Lifetime: idempotencyLifetime}
	for _, key := range slices.Sorted(maps.Keys(firstIndexByKey)) {
		request := requests[firstIndexByKey[key]]
		params.Keys = append(params.Keys, request.Key)
		params.RequestHashes = append(params.RequestHashes, request.Hash)
		params.TicketIDs = append(params.TicketIDs, request.Ticket.ID)
	}
	rows, err := u.tx.IdempotencyKeysUpsert(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("lock idempotency keys: %w", err)
	}
	rowsByKey := make(map[string]sqlc.IdempotencyKeysUpsertRow, len(rows))
	for _, row := range rows {
		rowsByKey[string(row.Key)] = row
	}

	for i, request := range requests {
		if request.Key == nil {
			continue
		}
		row := rowsByKey[string(request.Key)]
		firstIndex := firstIndexByKey[string(request.Key)]
		switch {
		case !bytes.Equal(row.RequestHash, request.Hash):
			results[i].Err = errKeyReused()
		case row.TicketID != requests[firstIndex].Ticket.ID:
			results[i].Value = EnqueueResult{TicketID: row.TicketID, Repeat: true}
		default:
			originalIndexes[i] = firstIndex
		}
	}
	return originalIndexes, nil
}

func errKeyReused() error {
	return model.NewError(model.CodeKeyReused, "it was used for a different request").WithField("Idempotency-Key")
}
