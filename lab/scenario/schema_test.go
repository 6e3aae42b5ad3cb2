package scenario

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

func TestSchema(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(must(Schema())(t), &schema); err != nil {
		t.Fatal(err)
	}
	resolved := must(schema.Resolve(nil))(t)
	// An editor sees YAML as JSON, in which every key is a string.
	var asJSON func(*yaml.Node)
	asJSON = func(n *yaml.Node) {
		for i, child := range n.Content {
			if asJSON(child); n.Kind == yaml.MappingNode && i%2 == 0 {
				child.Tag = "!!str"
			}
		}
	}
	validate := func(text string) error {
		var node yaml.Node
		var doc map[string]any
		if err := yaml.Load([]byte(text), &node); err != nil {
			t.Fatal(err)
		}
		asJSON(&node)
		if err := node.Decode(&doc); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(doc)
	}
	good := examples(t)
	for _, e := range Builtins() {
		good = append(good, e.Text, string(must(json.Marshal(must(Resolve(must(Builtin(e.Name))(t)))(t)))(t)))
	}
	for _, text := range good {
		if err := validate(text); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
	}
	for _, text := range []string{"swich: {}", "nic: {profile: papr}", "switches: {s1: {ports: {h1: {buffer: 1MB}}}}", "flows: [{form: h1}]", "link: off"} {
		if validate(text) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}

func manual(t *testing.T) string { return string(must(os.ReadFile("../../docs/scenario.md"))(t)) }

func examples(t *testing.T) (texts []string) {
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		texts = append(texts, m[1])
	}
	return texts
}

// The first example in the manual is a whole scenario, and the rest go over it.
func TestManualExamples(t *testing.T) {
	texts := examples(t)
	for _, text := range texts {
		loadsAgain(t, load(t, texts[0], text))
	}
}
