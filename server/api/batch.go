package api

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Batch is a list of requests. Each is decoded separately, so an invalid request does not fail the others.
type Batch[T any] []Item[T]

// Item is one request of a batch, or the error with which decoding it failed.
type Item[T any] struct {
	Value T
	Err   error
}

// NewBatch returns a Batch of values, for sending.
func NewBatch[T any](values ...T) Batch[T] {
	batch := make(Batch[T], len(values))
	for i := range values {
		batch[i].Value = values[i]
	}
	return batch
}

// MarshalJSONTo encodes only Value.
func (item Item[T]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return json.MarshalEncode(encoder, &item.Value)
}

// UnmarshalJSONFrom decodes an array or null. It fails as soon as it reaches an item beyond MaxBatch.
func (b *Batch[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == 'n' { // null
		return decoder.SkipValue()
	}
	if decoder.PeekKind() != '[' {
		return errors.New("not an array")
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}

	for decoder.PeekKind() != ']' {
		if len(*b) == MaxBatch {
			problem := Refuse(CodeTooLarge, "a batch may have up to %d items", MaxBatch)
			return problem.About(getFieldPath(decoder.StackPointer().Parent()))
		}
		rawItem, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		*b = append(*b, Item[T]{})
		item := &(*b)[len(*b)-1]
		item.Err = Decode(rawItem, &item.Value)
	}

	_, err := decoder.ReadToken()
	return err
}
