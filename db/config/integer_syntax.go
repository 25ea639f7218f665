package config

import (
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ambiguousIntegerPattern matches numbers that the YAML library silently decodes as a different integer. It truncates
// 2.5 to 2 and 1.000 to 1, and reads 030 as octal 24.
var ambiguousIntegerPattern = regexp.MustCompile(`\.|[eE]-|^[-+]?0[0-9_]`)

// validateIntegerSyntax rejects ambiguous integers in the value at p, which was decoded into goType.
func (p position) validateIntegerSyntax(goType reflect.Type) {
	if p.node == nil {
		return
	}

	switch goType.Kind() {
	case reflect.Int:
		if p.hasKind(yaml.ScalarNode) && ambiguousIntegerPattern.MatchString(p.node.Value) {
			p.addError("expected a whole number with no decimal point or leading zero, not %s", p.node.Value)
		}
	case reflect.Pointer:
		p.validateIntegerSyntax(goType.Elem())
	case reflect.Slice:
		if !p.hasKind(yaml.SequenceNode) {
			// Teams may be written as a single mapping instead of a list.
			p.validateIntegerSyntax(goType.Elem())
			return
		}
		for i := range p.node.Content {
			p.atIndex(i).validateIntegerSyntax(goType.Elem())
		}
	case reflect.Map:
		for i := 0; i < len(p.node.Content); i += 2 {
			key := p.node.Content[i].Value
			p.atKey(key).validateIntegerSyntax(goType.Elem())
		}
	case reflect.Struct:
		for field := range goType.Fields() {
			key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if option == "inline" {
				p.validateIntegerSyntax(field.Type)
			} else if key != "" {
				p.atKey(key).validateIntegerSyntax(field.Type)
			}
		}
	default:
	}
}
