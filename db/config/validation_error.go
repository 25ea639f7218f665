package config

import (
	"fmt"
	"strings"
)

// ValidationError is one error in a configuration file.
type ValidationError struct {
	File string
	Line int
	// Key is the path of the invalid value, such as modes.duel.teams. It is empty for an error of the whole file.
	Key     string
	Message string
}

func (e ValidationError) formatLine() string {
	if e.Key == "" {
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", e.File, e.Line, e.Key, e.Message)
}

// ValidationErrors is the error that Parse returns. It is sorted by line.
type ValidationErrors []ValidationError

// Error returns one line for each error.
func (e ValidationErrors) Error() string {
	lines := make([]string, len(e))
	for i, validationError := range e {
		lines[i] = validationError.formatLine()
	}
	return strings.Join(lines, "\n")
}
