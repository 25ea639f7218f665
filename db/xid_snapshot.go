package db

import (
	"context"
	"slices"
)

// Snapshot is a PostgreSQL snapshot: the set of transactions that had ended at some instant. The zero value contains
// none.
//
// It serves as a cursor for incremental reads of rows that store the transaction id (xid) of their last change. A
// timestamp or a sequence cannot, because transactions commit in a different order than they start. A reader:
//
//  1. calls Tx.GetSnapshot, before it reads any row;
//  2. reads the rows whose xid is at least the OldestUnseenXID of its previous snapshot;
//  3. skips those for which IsVisible of the previous snapshot is true;
//  4. keeps the new snapshot for the next read.
//
// It then misses no change. In a READ COMMITTED transaction it may see a change twice.
type Snapshot struct {
	// NextXid is a bound: no transaction with this xid or a higher one had ended.
	NextXid int64
	// RunningXids are the transactions below NextXid that were still in progress.
	RunningXids []int64
}

// GetSnapshot returns the transactions whose writes are guaranteed to be visible to the later statements of tx.
func (tx *Tx) GetSnapshot(ctx context.Context) (Snapshot, error) {
	row, err := tx.SessionGetSnapshot(ctx)
	return Snapshot(row), err
}

// IsVisible reports whether the transaction xid had ended when the snapshot was taken.
func (s Snapshot) IsVisible(xid uint64) bool {
	return int64(xid) < s.NextXid && !slices.Contains(s.RunningXids, int64(xid))
}

// OldestUnseenXID returns the lowest xid for which IsVisible is false.
func (s Snapshot) OldestUnseenXID() int64 {
	oldestXID := s.NextXid
	for _, xid := range s.RunningXids {
		oldestXID = min(oldestXID, xid)
	}
	return oldestXID
}
