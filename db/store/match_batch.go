package store

import (
	"context"
	"sync"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
)

// submitMatchCalls submits items to batcher, and tracks them in stalls. If they have several subjects and get a lock
// timeout, it submits each subject's items again separately, in their order. Then only the blocked items wait, and
// only their results have the error.
func submitMatchCalls[In, Out any](
	ctx context.Context,
	stalls *StallTracker,
	batcher *batch.Batcher[In, Result[Out]],
	items []In,
	getSubjectID func(In) int64,
) ([]Result[Out], error) {
	subjectIDs := make([]int64, len(items))
	hasSeveralSubjects := false
	for i, item := range items {
		subjectIDs[i] = getSubjectID(item)
		hasSeveralSubjects = hasSeveralSubjects || subjectIDs[i] != subjectIDs[0]
	}

	batchCtx := ctx
	if hasSeveralSubjects {
		batchCtx = db.WithoutLockRetries(ctx)
	}
	call := stalls.BeginCall(subjectIDs...)
	results, err := batcher.Submit(batchCtx, items)
	if !hasSeveralSubjects || !db.IsLockTimeout(err) {
		stalls.EndCall(call, err)
		return results, err
	}

	indexesBySubject := map[int64][]int{}
	for i, id := range subjectIDs {
		indexesBySubject[id] = append(indexesBySubject[id], i)
	}

	results = make([]Result[Out], len(items))
	var submissions sync.WaitGroup
	for id, indexes := range indexesBySubject {
		subjectCall := stalls.beginCallAt(call.startedAt, id)
		submissions.Go(func() {
			err := submitSubset(ctx, batcher, items, indexes, results)
			stalls.EndCall(subjectCall, err)
		})
	}
	// The original call ends only after the separate ones have begun, so that the watermark cannot pass them.
	stalls.EndCall(call, nil)
	submissions.Wait()
	return results, nil
}

// submitSubset submits the items at indexes, and stores their results, or the error, at the same indexes of results.
func submitSubset[In, Out any](
	ctx context.Context, batcher *batch.Batcher[In, Result[Out]], items []In, indexes []int, results []Result[Out],
) error {
	subset := make([]In, len(indexes))
	for i, index := range indexes {
		subset[i] = items[index]
	}

	subsetResults, err := batcher.Submit(ctx, subset)
	for i, index := range indexes {
		if err != nil {
			results[index].Err = err
		} else {
			results[index] = subsetResults[i]
		}
	}
	return err
}
