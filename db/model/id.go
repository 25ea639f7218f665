package model

import (
	"errors"
	"strconv"
)

// ID identifies a ticket, match, server, host or party. In JSON it is an opaque string.
type ID int64

// String returns the id in decimal.
func (id ID) String() string {
	return strconv.FormatInt(int64(id), 10)
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) {
	return id.AppendText(nil)
}

// AppendText implements encoding.TextAppender.
func (id ID) AppendText(b []byte) ([]byte, error) {
	return strconv.AppendInt(b, int64(id), 10), nil
}

// UnmarshalText implements encoding.TextUnmarshaler. It accepts only positive ids.
func (id *ID) UnmarshalText(text []byte) error {
	value, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || value <= 0 {
		return errors.New("invalid id: expected an id that Muster returned")
	}
	*id = ID(value)
	return nil
}
