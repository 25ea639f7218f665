package api

import (
	"bytes"
	"errors"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/muster/muster/db/model"
)

const (
	byteOrderMark = "\uFEFF"
	// maxFieldPathLength truncates Problem.Field, which repeats keys that the client chose.
	maxFieldPathLength = 200
)

var rejectUnknownFields = json.RejectUnknownMembers(true)

// normalizer is a request in which the meaning of an empty field depends on its other fields.
type normalizer interface {
	Normalize() error
}

// Decode parses a request into the zero value that into points to. A field that is null, "", [] or {} equals an omitted
// field, and 1.0 equals 1. An unknown field is an error. The error is a *Problem that names the invalid field.
func Decode(data []byte, into any) error {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	target := reflect.ValueOf(into).Elem()

	err := json.Unmarshal(data, into, rejectUnknownFields)
	if isTypeMismatch(err) {
		// Custom unmarshalers cost a lookup for every value, so they are used only for a body that needs them.
		target.SetZero()
		err = json.Unmarshal(data, into, rejectUnknownFields, engineEncodings)
	}
	if err != nil {
		return convertDecodeError(err)
	}

	clearUnsetFields(target)
	if request, ok := into.(normalizer); ok {
		return request.Normalize()
	}
	return nil
}

func isTypeMismatch(err error) bool {
	_, isSemanticError := errors.AsType[*json.SemanticError](err)
	return isSemanticError && !errors.Is(err, json.ErrUnknownName)
}

func convertDecodeError(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		problem := Refuse(CodeMalformed, "not valid JSON at byte %d: %v", syntaxErr.ByteOffset, syntaxErr.Err)
		return problem.About(getFieldPath(syntaxErr.JSONPointer))
	}

	semanticErr, isSemanticError := errors.AsType[*json.SemanticError](err)
	if !isSemanticError {
		return Refuse(CodeMalformed, "not valid JSON").About("body")
	}
	pointer := semanticErr.JSONPointer
	if lengthErr, ok := errors.AsType[*model.Error](err); ok {
		// The unmarshaler of an element found that its list is too long.
		return Refuse(lengthErr.Code, "%s", lengthErr.Detail).About(getFieldPath(pointer.Parent()))
	}
	if errors.Is(err, json.ErrUnknownName) {
		return Refuse(CodeInvalid, "unknown field").About(getFieldPath(pointer))
	}
	return newTypeProblem(semanticErr.GoType, pointer)
}

// newTypeProblem reports that the value at pointer cannot be decoded as expectedType.
func newTypeProblem(expectedType reflect.Type, pointer jsontext.Pointer) *Problem {
	problem := Refuse(CodeInvalid, "expected %s", describeType(expectedType))
	return problem.About(getFieldPath(pointer))
}

// getFieldPath converts a JSON pointer such as /latency/0/ms to latency.0.ms. The path of the whole request is "body".
func getFieldPath(pointer jsontext.Pointer) string {
	path := strings.TrimPrefix(string(pointer), "/")
	if path == "" {
		return "body"
	}
	path = strings.ReplaceAll(path, "/", ".")
	path = path[:min(len(path), maxFieldPathLength)]
	return strings.ToValidUTF8(path, "")
}

// describeType returns the JSON representation of goType in words.
func describeType(goType reflect.Type) string {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}

	kind := goType.Kind()
	switch {
	case goType == reflect.TypeFor[ID]():
		return "an id issued by Muster, as a string"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "an array"
	case kind == reflect.Float64:
		return "a finite number"
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return "a whole number"
	default:
		return "an object"
	}
}
