package server

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"

	"github.com/muster/muster/server/api"
)

// decodeBody decodes a request body for huma. The text of its error is the problem as JSON, because huma passes only
// that text to convertHumaError.
func decodeBody(data []byte, target any) error {
	problem := api.Decode(data, target)
	if problem == nil {
		return nil
	}
	encoded, err := json.Marshal(problem)
	if err != nil {
		return fmt.Errorf("encode problem: %w", err)
	}
	return errors.New(string(encoded))
}

// encodeBody encodes a response body for huma. It ignores write errors, which mean that the client has disconnected:
// on an error huma would write a second status, or panic.
func encodeBody(w io.Writer, body any) error {
	return json.MarshalWrite(errorIgnoringWriter{w}, body)
}

type errorIgnoringWriter struct {
	io.Writer
}

func (w errorIgnoringWriter) Write(data []byte) (int, error) {
	_, _ = w.Writer.Write(data)
	return len(data), nil
}
