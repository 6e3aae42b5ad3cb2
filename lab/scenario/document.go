package scenario

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"rocelab/lab/internal/files/textfile"
)

// document reads YAML or JSON text as the value of k, or of the dotted path under k.
func (r *reader) document(k *key, path, text string) *value {
	node := r.load(text)
	if node == nil {
		return nil
	}
	return r.read(k, entry{name: "the scenario", key: node, rest: path, value: node})
}

// load parses one document, and checks it against the limits. Empty text gives an empty node.
func (r *reader) load(text string) *yaml.Node {
	if json.Valid([]byte(text)) {
		text = jsonEscapes.ReplaceAllStringFunc(text, joinSurrogates)
	}
	loader, err := yaml.NewLoader(strings.NewReader(text))
	root := &yaml.Node{Kind: yaml.ScalarNode}
	for err == nil {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil || len(doc.Content) == 0 || isEmpty(doc.Content[0]) {
			continue
		}
		if !isEmpty(root) {
			r.add(r.place(doc.Content[0]), "a second document begins here: keep one scenario in a file, and lay others over it with --with")
			return nil
		}
		root = doc.Content[0]
	}
	if !errors.Is(err, io.EOF) {
		r.syntax(text, err)
		return nil
	}
	if m := (measurer{reader: r, sizes: map[*yaml.Node]int{}}); m.size(root, 0) < 0 {
		return nil
	}
	return root
}

// JSON writes a character beyond U+FFFF as two escapes, which YAML does not allow.
var jsonEscapes = regexp.MustCompile(`\\\\|\\u[dD][89abAB]\w\w\\u\w{4}`)

func joinSurrogates(escape string) string {
	var s string
	if escape == `\\` || json.Unmarshal([]byte(`"`+escape+`"`), &s) != nil {
		return escape
	}
	return strings.Trim(strconv.QuoteToASCII(s), `"`)
}

func (r *reader) syntax(text string, err error) {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		r.add(place{source: r.source}, "not YAML: %v", err)
		return
	}
	message := e.Message
	if e.ContextMsg != "" && r.hasLines && e.ContextMark.Line != e.Mark.Line && e.ContextMark.Line > 0 {
		message += " (" + e.ContextMsg + numbered(" that began on line ", e.ContextMark.Line, 0) + ")"
	}
	if lines := strings.SplitN(text, "\n", e.Mark.Line+1); e.Mark.Line > 0 && e.Mark.Line <= len(lines) {
		switch line := strings.TrimLeft(lines[e.Mark.Line-1], " "); {
		case strings.HasPrefix(line, "\t"):
			message = "the line is indented with a tab: use spaces"
		case strings.HasPrefix(line, "```"):
			message = "the line is a Markdown code fence: remove it"
		case strings.HasPrefix(strings.TrimSpace(text), "//") || strings.Contains(text, "\n//") || strings.Contains(text, " // "):
			message += " (a comment begins with #, not //)"
		}
	}
	r.add(r.place(&yaml.Node{Line: e.Mark.Line, Column: e.Mark.Column}), "not valid YAML: %s", message)
}

// measurer bounds a document before anything follows its aliases.
type measurer struct {
	*reader
	sizes   map[*yaml.Node]int
	aliased int
}

// size weighs what a node stands for, and is negative past a limit.
func (m *measurer) size(n *yaml.Node, depth int) int {
	if depth > deepest {
		m.add(m.place(n), "nested deeper than the limit of %d", deepest)
		return -1
	}
	if n.Kind == yaml.AliasNode {
		size, complete := m.sizes[n.Alias]
		if m.aliased += size; !complete || m.aliased > mostAliased {
			m.add(m.place(n), "aliases stand for more values than the limit of %d", mostAliased)
			return -1
		}
		return size
	}
	total := 1 + len(n.Value)/longestName
	for _, child := range n.Content {
		size := m.size(child, depth+1)
		if size < 0 {
			return -1
		}
		total += size
	}
	if n.Anchor != "" {
		m.sizes[n] = total
	}
	return total
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isBare(n *yaml.Node) bool  { return n.Kind == yaml.ScalarNode && n.Style == 0 }
func isEmpty(n *yaml.Node) bool { return isBare(n) && n.Value == "" }
func isNull(n *yaml.Node) bool {
	return isBare(n) && (n.Value == "~" || strings.EqualFold(n.Value, "null"))
}

// textOf also undresses characters that were written as escapes.
func textOf(n *yaml.Node) string { return strings.TrimSpace(strings.Map(textfile.Plain, n.Value)) }

// entry is a key of a mapping with its value.
type entry struct {
	name string
	// rest is what is left of a dotted key; value belongs to its last step.
	rest       string
	key, value *yaml.Node
}

// entries lists a mapping, with merge keys (<<) applied.
func (r *reader) entries(n *yaml.Node) []entry {
	var own, inherited []entry
	seen := map[string]*yaml.Node{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		k, v := follow(n.Content[i]), follow(n.Content[i+1])
		name := textOf(k)
		switch {
		case k.Kind != yaml.ScalarNode:
			r.add(r.place(k), "a key must be a word; write several names as h1,h2 or h1..h4")
		case len(own) > 0 && isEmpty(v) && continues(own[len(own)-1].value, k):
			joined := *own[len(own)-1].value
			joined.Value += "," + k.Value
			own[len(own)-1].value = &joined
		case seen[name] != nil:
			r.twice(name, r.place(k), r.place(seen[name]))
		case name == "<<" && isBare(k):
			seen[name] = k
			inherited = r.inherit(v)
		default:
			seen[name] = k
			own = append(own, entry{name: name, key: k, value: v})
		}
	}
	inherited = slices.DeleteFunc(inherited, func(e entry) bool {
		hidden := seen[e.name] != nil
		seen[e.name] = e.key
		return hidden
	})
	return append(inherited, own...)
}

func (r *reader) inherit(from *yaml.Node) []entry {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	var out []entry
	for _, source := range sources {
		if follow(source).Kind != yaml.MappingNode {
			r.add(r.place(source), "<< must be given a map")
			continue
		}
		out = append(out, r.entries(follow(source))...)
	}
	return out
}

// continues reports whether next follows a comma straight after prev. Inside
// braces YAML cuts 1,500,000 and h1,h2 at each comma, which nobody means.
func continues(prev, next *yaml.Node) bool {
	return len(prev.Value) < 10*longestName && isBare(prev) && isBare(next) && !isEmpty(prev) && !strings.Contains(next.Value, ":") &&
		next.Line == prev.Line && next.Column == prev.Column+utf8.RuneCountInString(prev.Value)+1
}
