package db

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/db/sqlc"
)

// A node reserves ids from the database in blocks, and issues them from memory. After the sign bit, an id
// consists of:
//
//	32 bits  the database time at which its block was reserved, in seconds since idEpoch
//	19 bits  the number of the block, from the cyclic sequence id_blocks
//	12 bits  its index in the block
//
// So ids are roughly in order of creation, and an id determines which history partitions can hold its row.
const (
	// idEpoch is 2026-01-01T00:00:00Z in Unix seconds.
	idEpoch     = 1_767_225_600
	idTimeShift = 31
	idBlockSize = 1 << 12
	// maxIDBlockAge is the age at which the rest of a block is discarded, so that the time in an id stays accurate.
	maxIDBlockAge = time.Minute
)

// IDTimeMargin bounds the difference between an id's time and the creation time of its row. It allows for a database
// clock that was set back.
const IDTimeMargin = time.Hour

// idBlock is the range of ids [nextID, endID) that this node has reserved and not yet issued.
type idBlock struct {
	mutex      sync.Mutex
	nextID     int64
	endID      int64
	reservedAt time.Time
}

// NewIDs returns count increasing ids that are unique among all nodes. Call it outside a transaction, because it may
// need a connection of its own.
func (d *DB) NewIDs(ctx context.Context, count int) ([]int64, error) {
	block := &d.idBlock
	block.mutex.Lock()
	defer block.mutex.Unlock()

	if time.Since(block.reservedAt) > maxIDBlockAge {
		block.nextID = block.endID
	}

	ids := make([]int64, count)
	for i := range ids {
		if block.nextID == block.endID {
			firstID, err := d.reserveIDBlock(ctx)
			if err != nil {
				return nil, fmt.Errorf("reserve a block of ids: %w", err)
			}
			block.nextID = firstID
			block.endID = firstID + idBlockSize
			block.reservedAt = time.Now()
		}
		ids[i] = block.nextID
		block.nextID++
	}
	return ids, nil
}

// reserveIDBlock returns the first id of a new block.
func (d *DB) reserveIDBlock(ctx context.Context) (int64, error) {
	var reservation sqlc.IDBlocksReserveRow
	err := d.Write(ctx, func(ctx context.Context, tx *Tx) error {
		var err error
		reservation, err = tx.IDBlocksReserve(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	blockOffset := reservation.Block * idBlockSize
	return getMinIDAt(reservation.TakenAt) | blockOffset, nil
}

// getMinIDAt returns the lowest id that a block reserved at reservedAt can contain.
func getMinIDAt(reservedAt time.Time) int64 {
	return (reservedAt.Unix() - idEpoch) << idTimeShift
}

// GetIDTime returns the database time at which the block of id was reserved. The id was issued no earlier.
func GetIDTime(id int64) time.Time {
	secondsSinceEpoch := id >> idTimeShift
	return time.Unix(idEpoch+secondsSinceEpoch, 0)
}

// MinCreationTime returns a lower bound for the creation times of the rows with these ids, or the zero time if ids is
// empty. As a query parameter it prunes the older history partitions.
func MinCreationTime(ids []int64) time.Time {
	if len(ids) == 0 {
		return time.Time{}
	}
	oldestID := slices.Min(ids)
	return GetIDTime(oldestID).Add(-IDTimeMargin)
}
