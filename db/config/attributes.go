package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits on attributes.
const (
	MaxAttributes = 32
	MaxListLength = 500
	MaxTextBytes  = 128
	MaxNumber     = 1e15
)

// Type is the type of an attribute.
type Type string

// The attribute types. Their Go values are string, float64, bool and []string.
const (
	Text   Type = "text"
	Number Type = "number"
	Bool   Type = "bool"
	List   Type = "list"
)

// Attribute declares a custom value that a ticket provides for itself or for each of its players.
type Attribute struct {
	Type Type `yaml:"type"`
	// Default is nil for a required attribute.
	Default any `yaml:"default"`
	// Of is "player" (the default) or "ticket".
	Of string `yaml:"of"`
	// StatedBy is "backend" (the default) or "player". A backend may set any attribute.
	StatedBy string `yaml:"stated_by"`
}

// IsTicketScoped reports whether the attribute has one value for a whole ticket.
func (a Attribute) IsTicketScoped() bool {
	return a.Of == "ticket"
}

// IsPlayerSettable reports whether a game client may set the attribute.
func (a Attribute) IsPlayerSettable() bool {
	return a.StatedBy == "player"
}

// IsValidText reports whether text is valid UTF-8 of at most MaxTextBytes, without control characters.
func IsValidText(text string) bool {
	isForbidden := func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }
	return len(text) <= MaxTextBytes && !strings.ContainsFunc(text, isForbidden)
}

var errInvalidList = fmt.Errorf(
	"must be a list of up to %d strings, each of up to %d bytes without control characters",
	MaxListLength, MaxTextBytes,
)

// Convert validates a value that was decoded from JSON or YAML, and returns it as the Go type of t.
func (t Type) Convert(value any) (any, error) {
	switch t {
	case Number:
		if integer, ok := value.(int); ok {
			value = float64(integer)
		}
		number, isNumber := value.(float64)
		if !isNumber || !isInRange(number, -MaxNumber, MaxNumber) {
			return nil, fmt.Errorf("must be a number within ±%g", MaxNumber)
		}
	case Bool:
		if _, ok := value.(bool); !ok {
			return nil, errors.New("must be true or false")
		}
	case Text:
		text, isString := value.(string)
		if !isString || !IsValidText(text) {
			return nil, fmt.Errorf("must be a string of up to %d bytes, without control characters", MaxTextBytes)
		}
	case List:
		return convertList(value)
	}
	return value, nil
}

func convertList(value any) ([]string, error) {
	list, isList := getStrings(value)
	if !isList {
		return nil, errInvalidList
	}
	for _, text := range list {
		if !IsValidText(text) {
			return nil, errInvalidList
		}
	}
	return list, nil
}

// getStrings returns the elements of value, and whether it is a list of at most MaxListLength strings.
func getStrings(value any) ([]string, bool) {
	if list, ok := value.([]string); ok {
		return list, len(list) <= MaxListLength
	}
	elements, isList := value.([]any)
	if !isList || len(elements) > MaxListLength {
		return nil, false
	}

	list := make([]string, len(elements))
	for i, element := range elements {
		text, isString := element.(string)
		if !isString {
			return nil, false
		}
		list[i] = text
	}
	return list, true
}

// validateAttributes reports whether every attribute is valid.
func (m *Mode) validateAttributes(pos position) bool {
	previousErrorCount := len(*pos.errors)
	if len(m.Attributes) > MaxAttributes {
		pos.addError("there are %d attributes, and the limit is %d", len(m.Attributes), MaxAttributes)
	}

	for name, attribute := range m.Attributes {
		attributePos := pos.atKey(name)
		attributePos.validateName(name)
		if _, ok := builtInFields[name]; ok {
			attributePos.addError("%s is a built-in field of every player; choose another name", name)
		}
		attribute.validate(attributePos)
		m.Attributes[name] = attribute
	}
	return len(*pos.errors) == previousErrorCount
}

// validate also converts Default to the Go type of the attribute.
func (a *Attribute) validate(pos position) {
	if !slices.Contains([]string{"", "player", "ticket"}, a.Of) {
		pos.atKey("of").addError("expected player or ticket, not %q", a.Of)
	}
	if !slices.Contains([]string{"", "player", "backend"}, a.StatedBy) {
		pos.atKey("stated_by").addError("expected player or backend, not %q", a.StatedBy)
	}

	switch {
	case expressionTypes[a.Type] == nil:
		pos.atKey("type").addError("expected text, number, bool or list, not %q", a.Type)
	case a.Default != nil:
		defaultValue, err := a.Type.Convert(a.Default)
		if err != nil {
			pos.atKey("default").addError("%v", err)
		}
		a.Default = defaultValue
	case a.Type == List:
		a.Default = []string{}
	}
}

// validateAttributeReference reports whether name is a declared attribute with one of allowedTypes.
func (m *Mode) validateAttributeReference(pos position, name string, allowedTypes ...Type) bool {
	attribute, isDeclared := m.Attributes[name]
	if !isDeclared {
		declaredNames := slices.Sorted(maps.Keys(m.Attributes))
		declaredList := cmp.Or(strings.Join(declaredNames, ", "), "none")
		pos.addError("there is no attribute %q; declare it under attributes, which has %s", name, declaredList)
		return false
	}
	if !slices.Contains(allowedTypes, attribute.Type) {
		pos.addError("%s has type %s, and this key needs one of %v", name, attribute.Type, allowedTypes)
		return false
	}
	return true
}
