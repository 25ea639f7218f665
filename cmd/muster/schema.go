package main

import (
	"encoding/json"
	"os"
	"reflect"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/muster/muster/db/config"
	"github.com/muster/muster/server/api"
)

const durationPattern = `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`

type schemaCommand struct{}

func (schemaCommand) Run() error {
	schema := buildSchema(reflect.TypeFor[config.Config]())
	schema.Version = jsonschema.Version
	schema.Title = "muster.yaml"
	schema.Required = []string{"modes"}

	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(schema)
}

// buildSchema returns the schema of goType without a $schema keyword, so that it can be nested.
func buildSchema(goType reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		FieldNameTag:               "yaml",
		Anonymous:                  true,
		DoNotReference:             true,
		RequiredFromJSONSchemaTags: true,
		Mapper:                     mapCustomType,
	}
	schema := reflector.ReflectFromType(goType)
	schema.Version = ""
	return schema
}

// mapCustomType returns the schema of a type whose YAML form differs from its Go structure, and nil for other types.
func mapCustomType(goType reflect.Type) *jsonschema.Schema {
	number := &jsonschema.Schema{Type: "number"}
	duration := &jsonschema.Schema{Type: "string", Pattern: durationPattern}

	switch {
	case goType == reflect.TypeFor[time.Duration]():
		return duration
	case goType == reflect.TypeFor[config.Wait]():
		return newUnionSchema(duration, &jsonschema.Schema{Enum: []any{"never", 0}})
	case goType.ConvertibleTo(reflect.TypeFor[config.Schedule]()):
		numberByDuration := &jsonschema.Schema{Type: "object", PropertyNames: duration, AdditionalProperties: number}
		return newUnionSchema(number, numberByDuration)
	case goType == reflect.TypeFor[config.Teams]():
		team := buildSchema(goType.Elem())
		return newUnionSchema(team, &jsonschema.Schema{Type: "array", Items: team})
	case goType == reflect.TypeFor[api.EventType]():
		schema := &jsonschema.Schema{}
		for _, eventType := range api.EventTypes {
			schema.Enum = append(schema.Enum, eventType)
		}
		return schema
	case goType == reflect.TypeFor[config.PartyRating]():
		return newUnionSchema(number, &jsonschema.Schema{Enum: []any{"mean", "highest"}})
	case goType == reflect.TypeFor[string](): // the parser reads any scalar as a string
		return newUnionSchema(&jsonschema.Schema{Type: "string"}, number, &jsonschema.Schema{Type: "boolean"})
	default:
		return nil
	}
}

func newUnionSchema(alternatives ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: alternatives}
}
