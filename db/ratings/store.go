// Package ratings reads and writes the stored ratings of players, for the API. The updates that follow a match result
// are made by db/store, in the transaction that records the result.
package ratings

import (
	"cmp"

	"github.com/muster/muster/db"
	"github.com/muster/muster/db/batch"
	"github.com/muster/muster/db/model"
)

// Store reads and writes ratings. It is safe for concurrent use, and concurrent calls share transactions.
type Store struct {
	db     *db.DB
	loads  *batch.Batcher[Unrated, struct{}]
	lists  *batch.Batcher[string, []model.Rating]
	writes *batch.Batcher[model.Rating, struct{}]
}

// NewStore returns a Store, and starts no goroutine.
func NewStore(database *db.DB) *Store {
	s := &Store{db: database}
	s.loads = batch.NewBatcher(s.loadBatch)
	s.lists = batch.NewBatcher(s.listBatch)
	s.writes = batch.NewBatcher(s.writeBatch)
	return s
}

// compareKeys orders ratings by player and then by mode, which is also the order in which their rows are locked.
func compareKeys(a, b model.Rating) int {
	return cmp.Or(cmp.Compare(a.PlayerID, b.PlayerID), cmp.Compare(a.GameMode, b.GameMode))
}
