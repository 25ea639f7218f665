package server

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/muster/muster/server/api"
)

// relaxRequestSchemas makes the description of every request body and frame allow what api.Decode accepts. It must run
// after all routes are registered.
func relaxRequestSchemas(description *huma.OpenAPI) {
	relaxer := schemaRelaxer{registry: description.Components.Schemas, visited: map[string]bool{}}
	relaxer.relaxReferences(getSchemaReference[api.Frame](relaxer.registry))
	for _, path := range description.Paths {
		for _, operation := range []*huma.Operation{path.Post, path.Put, path.Patch, path.Delete} {
			if operation == nil || operation.RequestBody == nil {
				continue
			}
			for _, content := range operation.RequestBody.Content {
				relaxer.relaxReferences(content.Schema)
			}
		}
	}
}

type schemaRelaxer struct {
	registry huma.Registry
	visited  map[string]bool // by reference
}

// relaxReferences relaxes each object that schema refers to, directly or as an element of a list or a map.
func (r schemaRelaxer) relaxReferences(schema *huma.Schema) {
	if schema == nil {
		return
	}
	r.relaxReferences(schema.Items)
	if values, ok := schema.AdditionalProperties.(*huma.Schema); ok {
		r.relaxReferences(values)
	}
	if schema.Ref == "" || r.visited[schema.Ref] {
		return
	}
	r.visited[schema.Ref] = true
	object := r.registry.SchemaFromRef(schema.Ref)
	objectType := r.registry.TypeFromRef(schema.Ref)
	if objectType == reflect.TypeFor[api.Latency]() {
		object.Required = nil
	}
	for _, field := range reflect.VisibleFields(objectType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := object.Properties[name]
		if property == nil {
			continue
		}
		r.relaxReferences(property)
		if api.IsPlayerIDField(name) {
			allowNumericID(cmp.Or(property.Items, property))
		}
		if !slices.Contains(object.Required, name) {
			allowUnset(property, field.Type)
		}
	}
}

// allowUnset allows the values that stand for an omitted optional property.
func allowUnset(property *huma.Schema, fieldType reflect.Type) {
	property.Nullable = true
	switch {
	case property.Ref != "":
		emptyObject := &huma.Schema{Type: huma.TypeObject, MaxProperties: new(0), Nullable: true}
		alternatives := []*huma.Schema{{Ref: property.Ref}, emptyObject}
		*property = huma.Schema{Description: property.Description, AnyOf: alternatives}
	case fieldType == reflect.TypeFor[api.ID](), property.Extensions["type"] != nil:
		property.Extensions = map[string]any{"type": []string{huma.TypeString, huma.TypeInteger, "null"}}
	case fieldType == reflect.TypeFor[api.RoleSkills]():
		property.AdditionalProperties = &huma.Schema{Type: huma.TypeNumber, Format: "double", Nullable: true}
	case property.Enum != nil:
		property.Enum = append(property.Enum, "", nil)
	}
}

// allowNumericID overrides the type through an extension, because huma.Schema holds only one type.
func allowNumericID(schema *huma.Schema) {
	schema.Extensions = map[string]any{"type": []string{huma.TypeString, huma.TypeInteger}}
}
