package api

import (
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
)

// maxPingMs is the highest Latency.Ms that is a measurement, and not a sentinel for a timeout.
const maxPingMs = 30_000

// clearUnsetFields sets to nil every empty list, map and optional object under value, and removes failed pings and null
// attributes. A request from a serializer that cannot omit fields then equals the request that omits them.
func clearUnsetFields(value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		for index := range value.NumField() { //nolint:modernize // Value.Fields also builds a StructField for each field.
			field := value.Field(index)
			if field.CanSet() {
				clearUnsetFields(field)
			}
		}
	case reflect.Pointer:
		clearUnsetPointer(value)
	case reflect.Slice:
		clearUnsetSlice(value)
	case reflect.Map:
		clearUnsetMap(value)
	default:
	}
}

func clearUnsetPointer(pointer reflect.Value) {
	if pointer.IsNil() || pointer.Elem().Kind() != reflect.Struct {
		return
	}
	clearUnsetFields(pointer.Elem())
	// An empty Result is meaningful: it ends a match. Report.Normalize decides whether the sender meant it.
	if pointer.Elem().IsZero() && pointer.Type() != reflect.TypeFor[*Result]() {
		pointer.SetZero()
	}
}

func clearUnsetSlice(slice reflect.Value) {
	if slice.IsNil() {
		return
	}
	switch typed := slice.Addr().Interface().(type) {
	case *[]Latency:
		*typed = slices.DeleteFunc(*typed, isFailedPing)
	case *[]string:
		if !slices.ContainsFunc(*typed, func(element string) bool { return element != "" }) {
			*typed = nil
		}
	case json.UnmarshalerFrom: // A Batch decodes, and so clears, each item separately.
	default:
		for index := range slice.Len() {
			clearUnsetFields(slice.Index(index))
		}
	}
	if slice.Len() == 0 {
		slice.SetZero()
	}
}

func clearUnsetMap(mapping reflect.Value) {
	if mapping.IsNil() {
		return
	}
	if attributes, isAttributes := reflect.TypeAssert[Attributes](mapping); isAttributes {
		maps.DeleteFunc(attributes, func(_ string, value any) bool { return value == nil })
	}

	// A struct in a map is not addressable, so it is cleared in a copy.
	elementType := mapping.Type().Elem()
	if elementType.Kind() == reflect.Struct {
		element := reflect.New(elementType).Elem()
		for key, stored := range mapping.Seq2() {
			element.Set(stored)
			clearUnsetFields(element)
			mapping.SetMapIndex(key, element)
		}
	}
	if mapping.Len() == 0 {
		mapping.SetZero()
	}
}

// isFailedPing reports whether a reading has a sentinel value, such as -1 or the maximum integer, or no content at all.
func isFailedPing(reading Latency) bool {
	return reading.Ms < 0 || reading.Ms > maxPingMs || reading == Latency{}
}
