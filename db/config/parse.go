package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxSize is the maximum size of a configuration in bytes.
	MaxSize = 1 << 20
	// MaxKeys is the maximum number of keys in one mapping. The YAML library's check for duplicate keys is quadratic.
	MaxKeys = 1000
)

// Parse decodes and validates a configuration, and fills in its defaults. Its error is a ValidationErrors. fileName is
// used only in those errors.
func Parse(fileName string, source []byte) (*Config, error) {
	if len(source) > MaxSize {
		return nil, ValidationErrors{{File: fileName, Line: 1, Message: "the file exceeds the limit of 1 MiB"}}
	}

	var document yaml.Node
	config, decodeErr := decodeDocument(source, &document)

	var validationErrors ValidationErrors
	root := position{file: fileName, node: &document, line: 1, errors: &validationErrors}
	if len(document.Content) > 0 {
		root.node = document.Content[0]
	}
	if decodeErr != nil {
		root.addDecodeErrors(decodeErr)
	} else {
		root.validateIntegerSyntax(reflect.TypeFor[Config]())
		config.validate(root)
	}
	if len(validationErrors) == 0 {
		return config, nil
	}

	slices.SortFunc(validationErrors, func(a, b ValidationError) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return nil, validationErrors
}

// decodeDocument decodes source twice: into document, which has the line numbers, and into the Config that it returns.
func decodeDocument(source []byte, document *yaml.Node) (*Config, error) {
	if err := yaml.Unmarshal(source, document); err != nil {
		return nil, err
	}
	if err := checkKeyCounts(document); err != nil {
		return nil, err
	}

	config := newDefaultConfig()
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	decoder.KnownFields(true)
	err := decoder.Decode(config)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}

	var secondDocument yaml.Node
	err = decoder.Decode(&secondDocument)
	hasSecondDocument := err == nil && secondDocument.Content[0].Tag != "!!null"
	if hasSecondDocument {
		return nil, newDecodeError(
			&secondDocument,
			"a second YAML document begins here; the file must contain only one",
		)
	}
	return config, nil
}

// checkKeyCounts returns an error if a mapping under node has more than MaxKeys keys.
func checkKeyCounts(node *yaml.Node) error {
	keyCount := len(node.Content) / 2
	if node.Kind == yaml.MappingNode && keyCount > MaxKeys {
		return newDecodeError(node, "a mapping has %d keys, and the limit is %d", keyCount, MaxKeys)
	}
	for _, child := range node.Content {
		if err := checkKeyCounts(child); err != nil {
			return err
		}
	}
	return nil
}

// newDecodeError returns the error for an UnmarshalYAML method. The library continues decoding after a TypeError, so
// all such errors are reported together.
func newDecodeError(node *yaml.Node, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %s", node.Line, message)}}
}
