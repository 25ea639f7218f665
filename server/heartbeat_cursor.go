package server

import (
	"strconv"
	"strings"

	"github.com/muster/muster/db"
)

// A heartbeat cursor is a db.Snapshot as text: NextXid and then each of RunningXids, separated by dots.
const (
	cursorRadix = 36
	// cursorXidBits limits a parsed transaction id to the range of an int64.
	cursorXidBits = 63
)

func formatCursor(cursor db.Snapshot) string {
	text := strconv.AppendInt(nil, cursor.NextXid, cursorRadix)
	for _, xid := range cursor.RunningXids {
		text = append(text, '.')
		text = strconv.AppendInt(text, xid, cursorRadix)
	}
	return string(text)
}

// parseCursor is the inverse of formatCursor. For "" it returns the zero snapshot, in which nothing is visible.
func parseCursor(text string) (db.Snapshot, error) {
	if text == "" {
		return db.Snapshot{}, nil
	}
	var xids []int64
	for part := range strings.SplitSeq(text, ".") {
		xid, err := strconv.ParseUint(part, cursorRadix, cursorXidBits)
		if err != nil {
			const detail = "invalid cursor %.64q: expected that of the previous heartbeat response, or an empty string"
			return db.Snapshot{}, newInvalidFieldError("cursor", detail, text)
		}
		xids = append(xids, int64(xid))
	}
	return db.Snapshot{NextXid: xids[0], RunningXids: xids[1:]}, nil
}
