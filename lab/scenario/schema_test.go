package scenario

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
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

func TestManualListsEveryKey(t *testing.T) {
	text := manual(t)
	rows := map[string]string{}
	section := ""
	for line := range strings.Lines(text) {
		cells := strings.Split(line, "|")
		if heading := regexp.MustCompile("^#+ `(.*)`").FindStringSubmatch(line); heading != nil {
			section = heading[1] + "."
			rows[heading[1]] += line
		} else if strings.HasPrefix(line, "## ") {
			section = ""
		} else if len(cells) > 2 {
			for _, m := range regexp.MustCompile("`([^`]*)`").FindAllStringSubmatch(cells[1], -1) {
				rows[section+m[1]] += line
			}
		}
	}
	seen := map[*key]bool{}
	rootKey.walk("", func(path string, k *key) {
		if seen[k] {
			return
		}
		seen[k] = true
		row := rows[strings.ReplaceAll(path, "*.", "")]
		if row == "" {
			t.Errorf("docs/scenario.md has no row for %s", path)
		}
		if k.def != "" && k.def != "{}" && !strings.Contains(row, "`"+k.def+"`") {
			t.Errorf("docs/scenario.md does not give the default of %s, %s", path, k.def)
		}
		if k.leaf != nil {
			for _, choice := range k.leaf.choices {
				if !strings.Contains(text, "`"+choice+"`") {
					t.Errorf("docs/scenario.md does not mention %s: %s", path, choice)
				}
			}
		}
	})
	for name, profile := range profiles {
		column := map[string]int{"paper": 2, "hpcc": 3, "connectx": 4, "connectx7": 4}[name]
		nicKey.walk("", func(path string, k *key) {
			v := profile.get(strings.Split(path, ".")...)
			if v == nil || k.leaf == nil {
				return
			}
			row, column := rows["nic."+path], column
			if own := rows[name+"."+path]; own != "" {
				row, column = own, 2
			}
			if cell := strings.Trim(strings.Split(row, "|")[column], " `"); !same(readDefault(k, cell), v) {
				t.Errorf("docs/scenario.md gives %s for %s's %s, not %s", cell, name, path, v.text)
			}
		})
	}
}
