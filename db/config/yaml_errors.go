package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML library reports errors only as text. These patterns match its messages.
var (
	// yamlErrorPattern matches every message. It captures the line number, if there is one, and the rest.
	yamlErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	// unknownKeyPattern captures the key.
	unknownKeyPattern = regexp.MustCompile(`^field (.*) not found in type \S+$`)
	// wrongTypePattern captures the YAML tag, the value if it is a scalar, and the Go type.
	wrongTypePattern = regexp.MustCompile("^cannot unmarshal !!(\\w+) ?(`.*`)? into (\\S+)$")
)

// These hints are appended to the library's syntax errors.
const (
	invalidCharacterHint = ": indent with spaces, not tabs; quote a value that begins with ` or @; " +
		"remove any Markdown fence"
	keySyntaxHint = ": each key needs a colon and a plain space after it, and the same indentation as its siblings"
)

// addDecodeErrors records each message in an error of the YAML library. p is the root of the document.
func (p position) addDecodeErrors(err error) {
	messages := []string{err.Error()}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = typeErr.Errors
	}

	for _, message := range messages {
		submatches := yamlErrorPattern.FindStringSubmatch(message)
		line, _ := strconv.Atoi(submatches[1]) // 0 if the message has no line number
		errorPosition := p.findOutermostOnLine(line)
		errorPosition.line = max(line, 1)
		errorPosition.addError("%s", rewordYAMLMessage(submatches[2]))
	}
}

// rewordYAMLMessage replaces the names of Go types in message, and adds a hint to the common syntax errors.
func rewordYAMLMessage(message string) string {
	unknownKey := unknownKeyPattern.FindStringSubmatch(message)
	wrongType := wrongTypePattern.FindStringSubmatch(message)
	isKeySyntaxError := strings.Contains(message, "could not find expected ':'") ||
		strings.Contains(message, "mapping values are not allowed")

	switch {
	case unknownKey != nil:
		return fmt.Sprintf("unknown key %q", unknownKey[1])
	case wrongType != nil:
		actual := describeYAMLValue(wrongType[1], wrongType[2])
		return fmt.Sprintf("expected %s, not %s", describeGoType(wrongType[3]), actual)
	case strings.Contains(message, "cannot start any token"):
		return message + invalidCharacterHint
	case isKeySyntaxError:
		return message + keySyntaxHint
	default:
		return message
	}
}

func describeYAMLValue(tag, quotedValue string) string {
	switch tag {
	case "seq":
		return "a list"
	case "map":
		return "a mapping"
	case "str":
		return "the text " + quotedValue
	default:
		return cmp.Or(quotedValue, "this value")
	}
}

func describeGoType(goType string) string {
	switch {
	case goType == "time.Duration":
		return "a duration with its unit, such as 30s"
	case goType == "bool":
		return "true or false"
	case goType == "string":
		return "text"
	case strings.HasPrefix(goType, "int"):
		return "a whole number"
	case strings.HasPrefix(goType, "float"):
		return "a number"
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	default:
		return "a mapping"
	}
}

// findOutermostOnLine returns the outermost key or list element under p that starts on line. If none does, it returns
// the innermost one that contains line.
func (p position) findOutermostOnLine(line int) position {
	if p.node == nil {
		return p
	}

	// Find the first child that starts on line, or else the last that starts before it.
	child := p
	for i, node := range p.node.Content {
		if node.Line > line || child.line >= line {
			break
		}
		isMappingKey := i%2 == 0
		if p.node.Kind == yaml.SequenceNode {
			child = p.atIndex(i)
		} else if isMappingKey {
			child = p.atKey(node.Value)
		}
	}

	if child.path == p.path || child.line == line {
		return child
	}
	return child.findOutermostOnLine(line)
}
