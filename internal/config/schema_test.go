package config

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
)

func readSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	data, err := os.ReadFile("../../docs/settings.schema.json")
	require.NoError(t, err)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(data, &schema))
	return &schema
}

func keysOf[T any](more ...string) []string {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key := field.Tag.Get("json"); key != "" && key != "-" {
			more = append(more, key)
		}
	}
	return slices.Sorted(slices.Values(more))
}

func TestSchemaHasEveryKeyAndDefault(t *testing.T) {
	schema := readSchema(t)
	properties := func(s *jsonschema.Schema) []string { return slices.Sorted(maps.Keys(s.Properties)) }
	equal(t, keysOf[Settings]("$schema"), properties(schema))
	equal(t, keysOf[Settings]("$schema", "trace"), slices.Sorted(maps.Keys(newMerger(builtIns, &Settings{}).keys())))
	equal(t, keysOf[Budget](), properties(schema.Properties["budget"]))
	equal(t, keysOf[Action](), properties(schema.Definitions["action"]))
	equal(t, keysOf[Choice](), properties(schema.Definitions["choice"]))

	var got Settings
	for to, s := range map[any]*jsonschema.Schema{&got: schema, &got.Budget: schema.Properties["budget"]} {
		for key, property := range s.Properties {
			if property.Default != nil {
				require.NoError(t, json.Unmarshal([]byte(`{"`+key+`":`+string(property.Default)+`}`), to))
			}
		}
	}
	equal(t, Defaults(), got)
}

func TestSchemaAgreesWithTheServer(t *testing.T) {
	schema, err := readSchema(t).Resolve(nil)
	require.NoError(t, err)
	places := []string{`{"budget": {"cost": ?}}`, `{"budget": {"steps": ?}}`, `{"budget": {"suggestions": ?}}`}
	for _, key := range keysOf[Settings]("other") {
		places = append(places, `{"`+key+`": ?}`)
	}
	for _, key := range keysOf[Action]("other") {
		places = append(places, `{"actions": {"mine": {"prompt": "Do it.", "`+key+`": ?}}}`, `{"actions": {"fix": {"`+key+`": ?}}}`)
	}
	for _, name := range append(slices.Clone(builtIns), "/test") {
		places = append(places, `{"actions": {"`+name+`": {"title": ?}}}`)
	}
	for _, place := range places {
		for value := range strings.FieldsSeq(`true -1 0 1 1.5 ["fix"] [1] {} "x" "apply" "review" "plan" "build" "auto" "off" "manual" "quick" "agent" "answer"`) {
			content := strings.Replace(place, "?", value, 1)
			var values map[string]any
			require.NoError(t, json.Unmarshal([]byte(content), &values))
			m := newMerger(builtIns, &Settings{})
			m.add(&layer{values: values}, fromUser)
			if _, problems := m.finish(); (schema.Validate(values) == nil) != (problems == nil) {
				t.Errorf("%s: the schema says %v, and the server %v", content, schema.Validate(values), problems)
			}
		}
	}
}

func TestDocumentedExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	examples := strings.Split(string(page), "```jsonc\n")[1:]
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		content, _, _ := strings.Cut(example, "```")
		setUp(t, content, "").restarted()
	}
}
