package scenario

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// saved is the scenario as it is printed.
func (s *Scenario) saved() *value {
	source, filled := s.recipe.source, withoutIdle(s.recipe.filled)
	// The name comes from the file's, and the version is no assumption about a fabric.
	paths := assumedPaths(rootKey, "", source, filled.without("name", "version"))
	return arrange(rootKey, filled.with("assumed", &value{form: list, items: paths}))
}

// YAML is the scenario as a file with every default filled in. It loads again
// to an equal Scenario, and needs no other file.
func (s *Scenario) YAML() ([]byte, error) {
	if s.recipe.source == nil {
		return nil, errUnresolved
	}
	return yaml.Dump(yamlNode(s.saved(), 0), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

// MarshalJSON gives the same as YAML, in JSON.
func (s *Scenario) MarshalJSON() ([]byte, error) {
	if s.recipe.source == nil {
		return nil, errUnresolved
	}
	return appendJSON(nil, s.saved()), nil
}

// UnmarshalJSON loads what MarshalJSON gave. It reads no other file.
func (s *Scenario) UnmarshalJSON(data []byte) error {
	if bytes.Equal(data, []byte("null")) {
		return nil
	}
	l, err := (&reader{source: "the saved scenario"}).file(data)
	if err != nil {
		return err
	}
	p := forSettings
	if l.HasFabric() {
		p = toStayUp
	}
	loaded, err := resolve(p, []*Layer{l})
	if err != nil {
		return err
	}
	if b := (&builder{Scenario: loaded}); p == toStayUp {
		if b.checkRunnable(); !b.any() {
			loaded.recipe.purpose = toRun
		}
	}
	*s = *loaded
	return nil
}

func sortedKeys(v *value) []string {
	return slices.SortedFunc(slices.Values(v.or().keys), natural)
}

// groupNames writes sorted names as ranges and comma lists, each short enough for a YAML key.
func groupNames(names []string) []string {
	var groups []string
	for _, run := range runs(names) {
		if last := len(groups) - 1; last >= 0 && len(groups[last])+len(run) < longestName {
			groups[last] += "," + run
		} else {
			groups = append(groups, run)
		}
	}
	return groups
}

// arrange puts keys in the order of the key table, and nodes with equal settings in ranges.
func arrange(k *key, v *value) *value {
	if v.is(list) && k.each != nil {
		return fillList(v, func(item *value, _ int) *value { return arrange(k.each, item) })
	}
	if !v.is(table) {
		return v
	}
	out := newTable(v.at)
	if k.shape == isObject {
		for _, f := range k.fields {
			out.put(f.name, arrange(f, v.get(f.name)))
		}
		return out
	}
	v = v.each(func(child *value) *value { return arrange(k.each, child) })
	if k.shape == isExpect {
		return v
	}
	var order []string
	names, prints := map[string][]string{}, map[*value]string{}
	for _, name := range sortedKeys(v) {
		child := v.get(name)
		if k.each.shape == isLeaf || k.name == "per_priority" {
			out.put(name, child)
			continue
		}
		if prints[child] == "" {
			prints[child] = string(appendJSON(nil, child))
		}
		if names[prints[child]] == nil {
			order = append(order, prints[child])
		}
		names[prints[child]] = append(names[prints[child]], name)
	}
	for _, print := range order {
		for _, group := range groupNames(names[print]) {
			out.put(group, v.get(names[print][0]))
		}
	}
	return out
}

var jsonLiteral = regexp.MustCompile(`^(true|false|(0|[1-9][0-9]*)(\.[0-9]+)?)$`)

func appendString(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s)
	return append(out, quoted...)
}

func appendJSON(out []byte, v *value) []byte {
	switch {
	case v.form == null:
		return append(out, "null"...)
	case v.form == word && !v.isName && jsonLiteral.MatchString(v.text):
		return append(out, v.text...)
	case v.form == word:
		return appendString(out, v.text)
	case v.form == list:
		out = append(out, '[')
		for _, item := range v.items {
			out = append(appendJSON(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	out = append(out, '{')
	for name, child := range v.entries {
		out = append(appendJSON(append(appendString(out, name), ':'), child), ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}

// yamlText leaves the emitter to quote what YAML's syntax needs, and quotes what our reader would take for something else.
func yamlText(text string, isName bool) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if isName && (isNull(n) || text == "<<" || strings.Contains(text, ",")) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// yamlNode writes on one line what is short, and each entry of a list.
func yamlNode(v *value, depth int) *yaml.Node {
	const lineWidth = 100
	n := &yaml.Node{Kind: yaml.MappingNode}
	switch v.form {
	case null:
		return yamlText("null", false)
	case word:
		return yamlText(v.text, v.isName)
	case list:
		n.Kind = yaml.SequenceNode
		for _, item := range v.items {
			child := yamlNode(item, depth+1)
			if child.Kind != yaml.ScalarNode {
				child.Style = yaml.FlowStyle
			}
			n.Content = append(n.Content, child)
		}
	}
	for name, child := range v.entries {
		n.Content = append(n.Content, yamlText(name, true), yamlNode(child, depth+1))
	}
	holdsMaps := len(v.items) > 0 && v.items[0].is(table)
	if depth > 0 && !holdsMaps && len(appendJSON(nil, v)) < lineWidth {
		n.Style = yaml.FlowStyle
	}
	return n
}
