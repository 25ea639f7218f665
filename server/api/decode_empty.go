package api

import (
	"errors"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// emptyFieldPattern matches the input after a field's name if the field's value is "", [] or {}.
var emptyFieldPattern = regexp.MustCompile(`^\s*:\s*(?:""|\[\s*\]|\{\s*\})`)

// skipEmptyField leaves target unset if the next value is a field's "", [] or {}, whatever the type of target.
// The decoder must have buffered the whole input, as it has under json.Unmarshal.
func skipEmptyField(decoder *jsontext.Decoder, target any) error {
	switch target.(type) {
	case *any, *[]any, *map[string]any, *Result, **Result:
		// An empty attribute is a value, and an empty Result ends a match.
		return errors.ErrUnsupported
	}
	if !emptyFieldPattern.Match(decoder.UnreadBuffer()) {
		return errors.ErrUnsupported
	}
	return decoder.SkipValue()
}
