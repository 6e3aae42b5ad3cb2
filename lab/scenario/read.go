package scenario

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// reader checks YAML against the key table, and turns it into values.
type reader struct {
	mistakes
	source   string
	hasLines bool
	// origins replaces the place of each line of a translated file.
	origins []Origin
	system  string
	// dir is where files of sizes and flows are found. It is empty where none may be read.
	dir    string
	parsed map[[3]string]*value
	files  map[string]string
	// names counts what ranges and sizes files have stood for so far.
	names int
}

func (r *reader) place(n *yaml.Node) place {
	if !r.hasLines {
		return place{source: r.source}
	}
	if n.Line > 0 && n.Line <= len(r.origins) {
		o := r.origins[n.Line-1]
		return place{source: o.Place, assumed: !o.Stated, system: r.system}
	}
	return place{source: r.source, line: n.Line, column: n.Column}
}

func (r *reader) twice(name string, at, first place) {
	if first.line == 0 {
		r.add(at, "%s is set twice", name)
	} else {
		r.add(at, "%s is set twice, here and on line %d: keep one", name, first.line)
	}
}

// spend counts n more names against the limit.
func (r *reader) spend(n int, at place) bool {
	if r.names += n; r.names > mostNames {
		r.add(at, "ranges, lists and dotted keys stand for more entries than the limit of %d", mostNames)
	}
	return r.names <= mostNames
}

// read is nil after a mistake, and for a section left empty.
func (r *reader) read(k *key, e entry) *value {
	n, at := e.value, r.place(e.value)
	switch {
	case r.full() || r.names > mostNames:
		return nil
	case e.rest != "" && (k.shape == isLeaf || k.shape == isRows):
		r.add(r.place(e.key), "%s has no keys under it, such as %q", e.name, e.rest)
		return nil
	case e.rest != "":
	case isNull(n):
		return &value{form: null, at: at}
	case isEmpty(n) && (k.shape == isLeaf || k.shape == isRows || k.canOff):
		r.add(r.place(e.key), "%s has no value: give it one, or write null for its default", e.name)
		return nil
	case isEmpty(n) && k.name == "":
		return newTable(r.place(e.key))
	case isEmpty(n):
		return nil
	case n.Kind != yaml.ScalarNode:
	case k.canOff && isOff(textOf(n)):
		return &value{form: word, at: at, text: "off"}
	case k.canAuto && strings.EqualFold(textOf(n), "auto"):
		return &value{form: word, at: at, text: "auto"}
	case k.canOff && k.shape == isObject && isOn(textOf(n)):
		return newTable(at)
	}
	switch k.shape {
	case isObject:
		return r.object(k, e)
	case isDict:
		return r.dict(k, e)
	case isList:
		return r.list(k, e)
	case isRows:
		return k.rows(r, n)
	case isExpect:
		return r.expect(e)
	}
	return r.leaf(k, e)
}

func (r *reader) leaf(k *key, e entry) *value {
	n, at := e.value, r.place(e.value)
	parts := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode && k.leaf.many {
		parts = n.Content
	}
	var words []string
	for _, part := range parts {
		if part = follow(part); part.Kind != yaml.ScalarNode {
			r.add(r.place(part), "%s must be %s", e.name, k.leaf.what)
			return nil
		}
		words = append(words, textOf(part))
	}
	v, err := k.leaf.parse(strings.Join(words, ","))
	if err != nil {
		r.add(at, "%s: %v%s", e.name, err, k.otherWords())
		return nil
	}
	if v.form == null {
		v.form = word
	}
	v.at = at
	r.spend(len(v.names), at)
	return &v
}

func (k *key) otherWords() string {
	switch {
	case k.canOff:
		return " (it may also be off)"
	case k.canAuto:
		return " (it may also be auto)"
	}
	return ""
}

// inside lists the entries of a map, or the one that a dotted key leads to.
func (r *reader) inside(k *key, e entry) ([]entry, bool) {
	switch {
	case e.rest != "":
		e.name, e.rest = cutStep(e.rest)
		return []entry{e}, true
	case e.value.Kind == yaml.MappingNode:
		return r.entries(e.value), true
	case e.value.Kind == yaml.ScalarNode && k.ifWord != "":
		e.name = k.ifWord
		return []entry{e}, true
	case e.value.Kind == yaml.SequenceNode && k.ifList != "":
		e.name = k.ifList
		return []entry{e}, true
	case k.shape == isObject:
		r.add(r.place(e.value), "%s must be a map with keys from: %s%s", e.name, strings.Join(k.fieldNames(), ", "), k.otherWords())
	default:
		r.add(r.place(e.value), "%s must be a map, as in {KEY: VALUE}%s", e.name, k.otherWords())
	}
	return nil, false
}

var keySpelling = strings.NewReplacer("-", "_", " ", "_")

func (r *reader) object(k *key, e entry) *value {
	entries, ok := r.inside(k, e)
	if !ok {
		return nil
	}
	out := newTable(r.place(e.key))
	for _, e := range entries {
		if e.rest == "" {
			e.name, e.rest = cutStep(e.name)
		}
		f := k.child(keySpelling.Replace(strings.ToLower(e.name)))
		if f == nil {
			r.unknown(k, e)
			continue
		}
		e.name = f.name
		if v := r.read(f, e); v != nil {
			r.include(k, out, f.name, v)
		}
	}
	return out
}

// combine joins what two keys of one map say, as dotted keys may share a stem.
func (r *reader) combine(k *key, a, b *value, name string) *value {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if !a.is(table) || !b.is(table) {
		r.twice(name, b.at, a.at)
		return a
	}
	out := a.without()
	for name, child := range b.entries {
		r.include(k, out, name, child)
	}
	r.spend(len(out.keys), b.at)
	return out
}

// include adds a key to a table that is being built.
func (r *reader) include(k *key, out *value, name string, v *value) {
	f := k.child(name)
	for _, rival := range k.rivals(f) {
		if other := out.get(rival); other != nil && !other.is(null) && !v.is(null) {
			r.add(v.at, "%s and %s are alternatives: keep one", rival, name)
		}
	}
	out.put(name, r.combine(f, out.get(name), v, name))
}

func (r *reader) unknown(k *key, e entry) {
	if r.full() {
		return
	}
	at := r.place(e.key)
	hint := suggest(e.name, k.fieldNames())
	var homes []string
	rootKey.walk("", func(path string, other *key) {
		if other.name == e.name && other != interfacesKey && !strings.Contains(path, "*") {
			homes = append(homes, path)
		}
	})
	switch {
	case strings.ContainsAny(e.name, ":="):
		r.add(at, "unknown key %q: write KEY: VALUE, with a space after the colon", e.name)
	case (k == portKey || k == interfaceKey) && switchKey.child(e.name) != nil:
		r.add(at, "%s is the same on all ports of a switch: set it %s", e.name, map[*key]string{portKey: "beside ports", interfaceKey: "under switch"}[k])
	case k == setKey && rootKey.child(e.name) != nil:
		r.add(at, "an event cannot change %s: set takes keys under switch, switches, nic and hosts", e.name)
	case k == hostKey && nicKey.child(e.name) != nil:
		r.add(at, "unknown key %q: it belongs under nic, as in {nic: {%[1]s: ...}}", e.name)
	case len(homes) > 0 && len(homes) <= 2:
		r.add(at, "unknown key %q here; it belongs at %s", e.name, strings.Join(homes, " or "))
	case isEmpty(e.value) && !strings.HasSuffix(hint, "?"):
		r.add(at, "unknown key %.60q; if it is part of a list, put the list in [brackets]", e.name)
	default:
		r.add(at, "unknown key %.60q%s", e.name, hint)
	}
}

// dict gives every name of a range its own entry. Where ranges overlap the
// narrower wins, since tools that handle JSON may reorder keys.
func (r *reader) dict(k *key, e entry) *value {
	if k == switchesKey && e.rest == "" && e.value.Kind == yaml.SequenceNode {
		e.value = namesAsKeys(e.value)
	}
	entries, ok := r.inside(k, e)
	if !ok {
		return nil
	}
	type override struct {
		names []string
		v     *value
	}
	var overrides []override
	written := map[string]place{}
	for _, child := range entries {
		at := r.place(child.key)
		names, err := k.index(child.name)
		if err != nil {
			r.add(at, "%s: %v", e.name, err)
			continue
		}
		child.name = e.name + "." + child.name
		v := r.read(k.each, child)
		if !r.spend(len(names)*(1+len(v.get("ports").or().keys)), at) {
			return nil
		}
		spelling := strings.Join(runs(names), ",")
		if first, ok := written[spelling]; ok {
			r.twice(child.name, at, first)
		}
		written[spelling] = at
		overrides = append(overrides, override{names, v})
	}
	slices.SortStableFunc(overrides, func(a, b override) int { return len(b.names) - len(a.names) })
	out := newTable(r.place(e.key))
	for _, o := range overrides {
		done := map[*value]*value{}
		for _, name := range o.names {
			under := out.get(name)
			if done[under] == nil {
				done[under] = merge(k.each, under, o.v)
			}
			out.put(name, done[under])
		}
	}
	return out
}

// namesAsKeys turns [s1, s2] into {s1: {}, s2: {}}.
func namesAsKeys(n *yaml.Node) *yaml.Node {
	out := &yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Column: n.Column}
	for _, name := range n.Content {
		out.Content = append(out.Content, name, &yaml.Node{Kind: yaml.MappingNode})
	}
	return out
}

func (r *reader) list(k *key, e entry) *value {
	n, at := e.value, r.place(e.value)
	switch {
	case k == flowsKey && (e.rest != "" || n.Kind == yaml.MappingNode && len(n.Content) > 0 && follow(n.Content[1]).Kind == yaml.MappingNode):
		return r.dict(flowPatchKey, e)
	case e.rest != "":
		r.add(at, "%s is a list, and is replaced whole: write %[1]s=[...]", e.name)
		return nil
	case k.name == "between" && (n.Kind != yaml.SequenceNode || len(n.Content) != 2):
		r.add(at, "between must list two ends, as in [s1, h5]")
		return nil
	case n.Kind != yaml.SequenceNode:
		r.add(at, "%s must be a list: begin each entry with \"- \", or put them in [brackets]", e.name)
		return nil
	case len(n.Content) > k.longest:
		r.add(at, "%s has %d entries, above the limit of %d", e.name, len(n.Content), k.longest)
		return nil
	}
	out := &value{form: list, at: at}
	for _, item := range n.Content {
		item = follow(item)
		if isEmpty(item) || isNull(item) {
			r.add(r.place(item), "an entry of %s is empty", e.name)
		} else if v := r.read(k.each, entry{name: "an entry of " + e.name, key: item, value: item}); v != nil {
			out.items = append(out.items, v)
		}
	}
	return out
}

// flowPatchKey reads flows as a map, which changes earlier flows by name.
var flowPatchKey = dict("flows", byNode, flowKey, "", "")
