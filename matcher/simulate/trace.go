package simulate

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/db/model"
)

const (
	maxLineBytes = 4 << 20
	// maxArrivalSeconds is large enough for a trace that uses Unix times.
	maxArrivalSeconds = 4e9
)

// DecodeFunc decodes a JSON request. Callers pass the API's decoder, so that a trace is read as the service would read
// its requests.
type DecodeFunc func(data []byte, into any) error

// traceLine is a line whose request is not decoded yet. The text takes a third of the memory of a decoded request.
type traceLine struct {
	number int
	at     time.Duration
	text   []byte
}

// ReadTrace returns all arrivals of a trace, in chronological order. Its error has name and the number of the invalid
// line.
func ReadTrace(name string, reader io.Reader, decode DecodeFunc) ([]Arrival, error) {
	workload, err := NewTraceWorkload(reader, decode)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}

	var arrivals []Arrival
	for arrival, err := range workload {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		arrivals = append(arrivals, *arrival)
	}
	return arrivals, nil
}

// NewTraceWorkload reads a trace: on each line, a JSON ticket request with the additional field "at", its arrival time
// in seconds. Each request is decoded when the workload yields it.
func NewTraceWorkload(reader io.Reader, decode DecodeFunc) (Workload, error) {
	lines, err := readLines(reader, decode)
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, errors.New("the trace has no tickets")
	}
	slices.SortFunc(lines, func(a, b traceLine) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.number, b.number))
	})

	return func(yield func(*Arrival, error) bool) {
		for i := range lines {
			arrival, err := lines[i].decodeArrival(decode)
			if !yield(arrival, err) || err != nil {
				return
			}
		}
	}, nil
}

// readLines returns the lines that are not blank, with their arrival times.
func readLines(reader io.Reader, decode DecodeFunc) ([]traceLine, error) {
	scanner := bufio.NewScanner(transform.NewReader(reader, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineBytes)

	var lines []traceLine
	lineCount := 0
	for scanner.Scan() {
		lineCount++
		text := bytes.TrimSpace(scanner.Bytes())
		if len(text) == 0 {
			continue
		}

		line := traceLine{number: lineCount, text: bytes.Clone(text)}
		if err := line.parseArrivalTime(decode); err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}

	err := scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: over the limit of 4 MiB; a trace has one ticket a line", lineCount+1)
	}
	return lines, err
}

// parseArrivalTime sets l.at. It uses decode only to find the most specific error for an invalid line.
func (l *traceLine) parseArrivalTime(decode DecodeFunc) error {
	var fields struct {
		At *float64 `json:"at"`
	}
	err := json.Unmarshal(l.text, &fields)
	if err == nil && fields.At != nil && *fields.At >= 0 && *fields.At <= maxArrivalSeconds {
		l.at = convertSeconds(*fields.At)
		return nil
	}

	if l.text[0] == '[' || string(l.text) == "{" {
		const format = "line %d: a trace has one whole JSON object a line; " +
			"convert an array with `jq -c '.[]'`, or indented objects with `jq -c .`"
		return fmt.Errorf(format, l.number)
	}
	if _, err := l.decodeArrival(decode); err != nil {
		return err
	}
	return fmt.Errorf("line %d: at: give the arrival in seconds, from 0 to %.0f", l.number, maxArrivalSeconds)
}

func (l *traceLine) decodeArrival(decode DecodeFunc) (*Arrival, error) {
	var fields struct {
		At float64 `json:"at"`
		model.TicketRequest
	}
	if err := decode(l.text, &fields); err != nil {
		return nil, fmt.Errorf("line %d: %w", l.number, err)
	}
	return &Arrival{Line: l.number, At: l.at, Request: fields.TicketRequest}, nil
}
