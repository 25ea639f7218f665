package api

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxExactInteger is the largest integer that no other integer rounds to in a float64.
const maxExactInteger = 1<<53 - 1

var errNotIntegral = errors.New("not an integer")

// IsPlayerIDField reports whether a request's field of this name holds player ids, which may be sent as integers.
func IsPlayerIDField(name string) bool {
	return slices.Contains([]string{"player_id", "player_ids", "connected", "disconnected", "left"}, name)
}

// engineEncodings accepts the encodings of integers and ids that game engines produce: 1.0 for 1, a number for an id,
// and "" or 0 for an unset id. It also accepts an empty value of another type for an unset field.
var engineEncodings = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(skipEmptyField),
	json.UnmarshalFromFunc(decodeID),
	json.UnmarshalFromFunc(decodeNumericPlayerID),
	json.UnmarshalFromFunc(decodeInfinitePing),
	json.UnmarshalFromFunc(decodeIntegralNumber),
))

// decodeID accepts a string or a number. "" and 0 leave id unset.
func decodeID(decoder *jsontext.Decoder, id *ID) error {
	switch decoder.PeekKind() {
	case '"':
		token, err := decoder.ReadToken()
		if err != nil || token.String() == "" {
			return err
		}
		return id.UnmarshalText([]byte(token.String()))
	case '0':
		number, err := readNumericID(decoder)
		*id = ID(number)
		return err
	default:
		return errors.ErrUnsupported
	}
}

// decodeNumericPlayerID accepts an integer in place of a string, but only in a field that holds player ids.
func decodeNumericPlayerID(decoder *jsontext.Decoder, playerID *string) error {
	if decoder.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	number, err := readNumericID(decoder)
	pointer := decoder.StackPointer()
	if !IsPlayerIDField(pointer.LastToken()) && !IsPlayerIDField(pointer.Parent().LastToken()) {
		return errors.New("not a string")
	}
	*playerID = strconv.FormatInt(number, 10)
	return err
}

// readNumericID rejects a number above maxExactInteger, because the sender may have rounded it to another valid id.
func readNumericID(decoder *jsontext.Decoder) (int64, error) {
	number, err := readIntegralNumber(decoder)
	switch {
	case err != nil:
		return 0, err
	case number < 0:
		return 0, errors.New("negative id")
	case number > maxExactInteger:
		problem := Refuse(CodeInvalid, "send this id as a string: a JSON number of 2^53 or more may have been rounded")
		return 0, problem.About(getFieldPath(decoder.StackPointer()))
	}
	return int64(number), nil
}

// decodeInfinitePing accepts an ms that overflows a float64, such as the 1e99999 that Godot writes for INF.
func decodeInfinitePing(decoder *jsontext.Decoder, number *float64) error {
	if decoder.PeekKind() != '0' || decoder.StackPointer().LastToken() != "ms" {
		return errors.ErrUnsupported
	}
	literal, err := decoder.ReadValue()
	*number, _ = strconv.ParseFloat(string(literal), 64) // An overflow gives an infinity, which is a failed ping.
	return err
}

// decodeIntegralNumber decodes a number such as 1.0 or 1e3 into a signed integer of any size.
func decodeIntegralNumber(decoder *jsontext.Decoder, target any) error {
	value := reflect.ValueOf(target).Elem()
	if !value.CanInt() || decoder.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	number, err := readIntegralNumber(decoder)
	if errors.Is(err, errNotIntegral) || math.Abs(number) > maxExactInteger || value.OverflowInt(int64(number)) {
		return newTypeProblem(value.Type(), decoder.StackPointer())
	}
	if err != nil {
		return err
	}
	value.SetInt(int64(number))
	return nil
}

// readIntegralNumber reads a JSON number, and returns errNotIntegral if it has a fractional part.
func readIntegralNumber(decoder *jsontext.Decoder) (float64, error) {
	literal, err := decoder.ReadValue()
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseFloat(string(literal), 64)
	if err != nil || number != math.Trunc(number) {
		return 0, errNotIntegral
	}
	return number, nil
}
