package config

import (
	"fmt"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"
)

// namePattern matches the name of a mode, region, fleet, team, role, attribute, rule or webhook.
var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]{0,63}$`)

// position locates a value in the YAML document, and records validation errors at that location. Every validate method
// takes the position of the value that it validates.
type position struct {
	file string
	// path is the value's ValidationError.Key.
	path string
	// node is nil if the file omits the value. line is then the line of the nearest enclosing value.
	node *yaml.Node
	line int
	// errors is shared by all positions of a document.
	errors *ValidationErrors
}

// atKey returns the position of the value for key in the mapping at p.
func (p position) atKey(key string) position {
	child := p
	child.node = nil
	child.path = key
	if p.path != "" {
		child.path = p.path + "." + key
	}
	if !p.hasKind(yaml.MappingNode) {
		return child
	}

	// The content of a mapping alternates between keys and values.
	for i := 0; i < len(p.node.Content); i += 2 {
		keyNode := p.node.Content[i]
		if keyNode.Value == key {
			child.node = p.node.Content[i+1]
			child.line = keyNode.Line
		}
	}
	return child
}

// atIndex returns the position of an element of the list at p.
func (p position) atIndex(index int) position {
	child := p
	child.node = nil
	child.path = fmt.Sprintf("%s[%d]", p.path, index)
	if p.hasKind(yaml.SequenceNode) && index < len(p.node.Content) {
		child.node = p.node.Content[index]
		child.line = child.node.Line
	}
	return child
}

func (p position) hasKind(kind yaml.Kind) bool {
	return p.node != nil && p.node.Kind == kind
}

func (p position) addError(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	*p.errors = append(*p.errors, ValidationError{File: p.file, Line: p.line, Key: p.path, Message: message})
}

func (p position) validateName(name string) {
	if !namePattern.MatchString(name) {
		p.addError("%q is not a valid name: use up to 64 letters, digits, dots, dashes and underscores", name)
	}
}

func (p position) validateMinDuration(duration, minDuration time.Duration) {
	if duration < minDuration {
		p.addError("must be at least %v", minDuration)
	}
}

func (p position) validatePositive(value int) {
	if value < 1 {
		p.addError("must be at least 1")
	}
}

// isInRange reports whether value is from minValue to maxValue inclusive. It is false for NaN, which YAML can express.
func isInRange(value, minValue, maxValue float64) bool {
	return value >= minValue && value <= maxValue
}
