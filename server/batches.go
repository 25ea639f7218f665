package server

import (
	"context"

	"github.com/muster/muster/db/store"
	"github.com/muster/muster/server/api"
)

// applyToValidItems calls operation once, with getItem(i) for each index i at which errs is nil. It stores each item's
// error in errs, and returns the values indexed like errs. Its own error applies to the whole batch.
func applyToValidItems[Item, Value any](
	ctx context.Context,
	errs []error,
	getItem func(index int) Item,
	operation func(context.Context, []Item) ([]store.Result[Value], error),
) ([]Value, error) {
	var items []Item
	for i, err := range errs {
		if err == nil {
			items = append(items, getItem(i))
		}
	}
	results, err := operation(ctx, items)
	if err != nil {
		return nil, err
	}

	values := make([]Value, len(errs))
	for i := range errs {
		if errs[i] == nil {
			values[i] = results[0].Value
			errs[i] = results[0].Err
			results = results[1:]
		}
	}
	return values, nil
}

// getItemStatus returns the HTTP status of one item of a batch response, and its problem if err is not nil.
func (s *Server) getItemStatus(ctx context.Context, err error, successStatus int) (int, *api.Problem) {
	if err == nil {
		return successStatus, nil
	}
	problem := convertError(ctx, s.log, err)
	return problem.Status, problem
}
