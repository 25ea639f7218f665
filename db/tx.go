package db

import (
	"context"
	"time"

	"github.com/muster/muster/db/sqlc"
)

const (
	// partitionBoundMargin allows for rows of transactions that started after this one and have already committed.
	partitionBoundMargin = time.Minute
	// unboundedPartitionYears gives an upper bound that excludes no partition.
	unboundedPartitionYears = 100
)

// Tx is the transaction that DB.Read and DB.Write pass to their function. Each query runs immediately, in one round
// trip with any statements that were deferred before it. A Tx is not safe for concurrent use.
type Tx struct {
	// Queries use generic plans, which are made once for each connection.
	*sqlc.Queries
	// History is for queries that search the partitioned history tables. They use custom plans, which prune
	// partitions by the arguments; a generic plan would lock every partition.
	History *sqlc.Queries

	pipeline *pipeline
}

func newTx(pipeline *pipeline) *Tx {
	return &Tx{
		Queries:  sqlc.New(executor{pipeline: pipeline, planMode: genericPlan}),
		History:  sqlc.New(executor{pipeline: pipeline, planMode: customPlan}),
		pipeline: pipeline,
	}
}

// Defer saves a round trip for a statement that returns no rows. It calls statement at once, but only to record the
// SQL and its arguments. They are sent with the next query or with the commit, which returns their error. statement
// must call only :exec queries.
func (tx *Tx) Defer(statement func(*sqlc.Queries) error) {
	tx.pipeline.deferStatement(genericPlan, statement)
}

// DeferHistory is Defer for a statement that needs the custom plans of History.
func (tx *Tx) DeferHistory(statement func(*sqlc.Queries) error) {
	tx.pipeline.deferStatement(customPlan, statement)
}

// Now returns the database time at the start of the transaction. It costs a round trip only if no query has run yet.
func (tx *Tx) Now(ctx context.Context) (time.Time, error) {
	if tx.pipeline.startedAt.IsZero() {
		if err := tx.pipeline.flush(ctx); err != nil {
			return time.Time{}, err
		}
	}
	return tx.pipeline.startedAt, nil
}

// PartitionUpperBound returns a time later than that of any history row that the transaction can see. Passed as a
// query parameter it lets the planner prune the partitions for future days, which now() does not. Those partitions
// account for most of the planning time. Before the transaction's first query, the bound prunes nothing.
func (tx *Tx) PartitionUpperBound() time.Time {
	if tx.pipeline.startedAt.IsZero() {
		return time.Now().AddDate(unboundedPartitionYears, 0, 0)
	}
	return tx.pipeline.startedAt.Add(partitionBoundMargin)
}
