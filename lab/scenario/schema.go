package scenario

import (
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the JSON schema of a scenario file, for editors. It knows the keys
// and their words; only Parse and Resolve judge units, ranges and names.
func Schema() ([]byte, error) {
	w := schemaWriter{defs: map[string]*jsonschema.Schema{}, refs: map[*key]string{}}
	root := w.body(rootKey, "")
	root.Schema, root.Title, root.Description = "https://json-schema.org/draft/2020-12/schema", "rocelab scenario", rootKey.doc
	root.Defs = w.defs
	out, err := json.MarshalIndent(root, "", "  ")
	return append(out, '\n'), err
}

// schemaWriter defines each section once, however many overrides repeat it.
type schemaWriter struct {
	defs map[string]*jsonschema.Schema
	refs map[*key]string
}

func scalarSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number"}}
}

func arrayOf(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: item}
}

// enumOf takes JSON values.
func enumOf(values ...string) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	_ = json.Unmarshal([]byte("["+strings.Join(values, ",")+"]"), &s.Enum)
	return s
}

func (w schemaWriter) key(k *key, path string) *jsonschema.Schema {
	s := &jsonschema.Schema{Description: k.doc}
	if k.standard != nil {
		s.Default = appendJSON(nil, k.standard)
	}
	body := func() *jsonschema.Schema { return w.body(k, path+".") }
	if k.shape != isObject {
		s.AnyOf = append(s.AnyOf, body())
	} else {
		if w.refs[k] == "" {
			w.refs[k], w.defs[path] = path, body()
		}
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Ref: "#/$defs/" + w.refs[k]})
	}
	words := []string{"null"}
	if k.canOff {
		words = append(words, `"off"`, "false")
	}
	if k.canOff && k.shape == isObject {
		words = append(words, `"on"`, "true")
	}
	if k.canAuto {
		words = append(words, `"auto"`)
	}
	s.AnyOf = append(s.AnyOf, enumOf(words...))
	if k.ifWord != "" || k == conditionKey {
		s.AnyOf = append(s.AnyOf, scalarSchema())
	}
	if k.ifList != "" || k == switchesKey {
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Type: "array"})
	}
	if k == flowsKey {
		s.AnyOf = append(s.AnyOf, w.body(flowPatchKey, path+"."))
	}
	return s
}

func (w schemaWriter) body(k *key, path string) *jsonschema.Schema {
	switch k.shape {
	case isObject:
		s := &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{}, PropertyOrder: k.fieldNames(),
			PatternProperties:    map[string]*jsonschema.Schema{`^(` + strings.Join(k.fieldNames(), "|") + `)\.`: {}},
			AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		}
		for _, f := range k.fields {
			s.Properties[f.name] = w.key(f, path+f.name)
		}
		return s
	case isDict:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: w.key(k.each, path+"entry")}
	case isExpect:
		// A condition may also be true, false, or a nested part of the path.
		other := &jsonschema.Schema{Types: []string{"boolean", "object"}}
		return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{AnyOf: []*jsonschema.Schema{w.key(k.each, path+"entry"), other}}}
	case isList:
		return arrayOf(w.key(k.each, path+"entry"))
	case isRows:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "object"}, arrayOf(arrayOf(scalarSchema()))}}
	}
	return leafSchema(k.leaf)
}

func leafSchema(l *leaf) *jsonschema.Schema {
	one := scalarSchema
	switch {
	case l == aSwitchWord:
		return enumOf("true", "false", `"on"`, `"off"`)
	case l.choices != nil:
		var values []string
		for _, choice := range l.choices {
			values = append(values, string(appendJSON(nil, &value{form: word, text: choice})))
		}
		one = func() *jsonschema.Schema { return enumOf(values...) }
	}
	if l.many {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{arrayOf(one()), scalarSchema()}}
	}
	return one()
}
