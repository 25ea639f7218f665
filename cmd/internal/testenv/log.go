package testenv

import (
	"bytes"
	"slices"
	"sync"
)

// errorLog is an io.Writer for a slog text handler that keeps the lines of level ERROR.
type errorLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *errorLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(" level=ERROR ")) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lines = append(l.lines, string(line))
	}
	return len(line), nil
}

// ListLoggedErrors returns the lines of level ERROR that the nodes have logged so far.
func (e *Env) ListLoggedErrors() []string {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	return slices.Clone(e.log.lines)
}
