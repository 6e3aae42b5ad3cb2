package scenario

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/files/textfile"
)

// Layer is a whole or partial scenario whose keys and values have been
// checked. Resolve lays one over another. A Layer never changes.
type Layer struct {
	root *value
	// source is the file or the argument that it came from.
	source string
	// title names a scenario that states no name.
	title    string
	builtin  bool
	argument bool
	// translated marks a device's own settings, which say all there is of its curves.
	translated bool
	// only is nil unless the layer applies to some nodes alone.
	only *value
	// err is a mistake that its constructor leaves for Resolve to report.
	err error
}

// ReadFile parses a file, or standard input for "-".
func ReadFile(path string) (*Layer, error) {
	data, err := textfile.Read(path, largestFile)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads YAML or JSON. name is the file's path: errors show it, and sizes
// files are found beside it. An error has a line for each mistake.
func Parse(name string, data []byte) (*Layer, error) {
	r := &reader{source: name, hasLines: true, dir: filepath.Dir(name)}
	if name == "-" || name == "" {
		r.source = "stdin"
	}
	if len(data) > int(largestFile) {
		r.add(place{source: r.source}, "larger than the limit of %v", largestFile)
		return nil, r.err()
	}
	// The YAML parser takes some 200 bytes for each entry, so count them first.
	entries := 0
	for _, mark := range []string{",", "[", "{", "\n", "\r", "- -"} {
		entries += bytes.Count(data, []byte(mark))
	}
	if entries-bytes.Count(data, []byte("\r\n")) > mostEntries {
		r.add(place{source: r.source}, "more lines, keys and list entries than the limit of %d", mostEntries)
		return nil, r.err()
	}
	return r.file(data)
}

// ParseTranslated reads YAML that was made from a file in another format.
// origins has an entry for each line, which errors and Origin give in its place.
func ParseTranslated(name, text string, origins []Origin) (*Layer, error) {
	return ParseImported("", name, text, origins)
}

// ParseImported is ParseTranslated for the settings of a known system, such as "sonic".
func ParseImported(system, name, text string, origins []Origin) (*Layer, error) {
	r := &reader{source: name, hasLines: true, origins: origins, system: system}
	root := r.document(rootKey, "", text)
	if r.any() {
		return nil, r.err()
	}
	return &Layer{root: root, source: name, translated: true}, nil
}

func (r *reader) file(data []byte) (*Layer, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		r.add(place{source: r.source}, "%v", err)
		return nil, r.err()
	}
	root := r.document(rootKey, "", text)
	if !r.any() && (!root.is(table) || root.at.line == 0 && r.hasLines) {
		r.add(place{source: r.source}, "the file holds no settings")
	}
	if !r.any() {
		root = r.forgetAssumed(root)
	}
	if r.any() {
		return nil, r.err()
	}
	return &Layer{root: root, source: r.source, title: titleOf(r.source)}, nil
}

// titleOf makes a sound name of a file's.
func titleOf(path string) string {
	base := filepath.Base(path)
	letters := []rune(strings.Map(func(r rune) rune {
		if r = textfile.Plain(r); !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, strings.TrimSuffix(base, filepath.Ext(base))))
	return strings.TrimSpace(string(letters[:min(len(letters), longestName)]))
}

// Set reads the argument of --set: a dotted key, "=" and a YAML value.
func Set(assignment string) (*Layer, error) { return readAssignment("--set ", assignment) }

// readAssignment has errors name an assignment with a prefix.
func readAssignment(prefix, assignment string) (*Layer, error) {
	r := &reader{source: prefix + assignment, dir: "."}
	if letters := []rune(r.source); len(letters) > longestName {
		r.source = string(letters[:longestName]) + "..."
	}
	path, text, ok := cutAssignment(strings.Map(textfile.Plain, assignment))
	path, text = strings.TrimSpace(path), strings.TrimSpace(text)
	var root *value
	switch {
	case !ok || path == "":
		r.add(place{source: r.source}, "write KEY=VALUE, as in switch.ecn.kmin=100KB")
	case text == "":
		r.add(place{source: r.source}, "%s has no value: give it one, or write null for its default", path)
	default:
		root = r.document(rootKey, path, text)
	}
	if root.get("assumed") != nil {
		r.add(place{source: r.source}, "assumed belongs in a saved scenario")
	}
	if r.any() {
		return nil, r.err()
	}
	return &Layer{root: root, source: r.source, argument: true}, nil
}

// Incast is a star in which n senders share one more host. It replaces the
// fabric and the flows of earlier layers.
func Incast(n int) *Layer {
	r := &reader{source: fmt.Sprintf("--incast %d", n)}
	if n < 1 || n >= mostHosts {
		r.add(place{source: r.source}, "the number of senders must be from 1 to %d", mostHosts-1)
		return &Layer{err: r.err()}
	}
	text := fmt.Sprintf("{topology: {star: %d}, links: null, flows: [{name: incast, from: h1..h%d, to: h%[1]d}]}", n+1, n)
	return &Layer{root: r.document(rootKey, "", text), source: r.source, argument: true}
}

// Only is l applied to some nodes alone, as in "leaf1..leaf4,h7". Its switch
// and nic keys override those nodes' settings, and its link keys their links'.
func (l *Layer) Only(nodes string) *Layer {
	out := *l
	out.title, out.builtin = "", false
	var m mistakes
	at := place{source: "--with " + nodes + "=" + l.source}
	only, err := parseNames(strings.Map(textfile.Plain, nodes))
	if err != nil {
		m.add(at, "%v", err)
	}
	for name, v := range l.root.without("version", "name", "link", "switch", "nic").entries {
		m.add(v.at, "%s cannot apply to %s alone: only link, switch and nic can", name, nodes)
	}
	only.at, out.only = at, &only
	if out.err == nil {
		out.err = m.err()
	}
	return &out
}

// HasFabric reports whether l gives a topology or links.
func (l *Layer) HasFabric() bool {
	return l.root.get("topology").is(table) || l.root.get("links").is(list)
}

// lay puts one layer's keys over those gathered so far.
func (b *builder) lay(base, over *value) *value {
	if patch := over.get("flows"); patch.is(table) {
		over = over.with("flows", b.patchFlows(base.get("flows"), patch))
	}
	// Under expect, a null with nothing to remove is the value wanted.
	if expect := over.get("expect"); expect.is(table) {
		expect = expect.without()
		for path, v := range expect.entries {
			if v.is(null) && base.get("expect", path) == nil {
				expect.put(path, &value{form: word, at: v.at, text: "null", isName: true})
			}
		}
		over = over.with("expect", expect)
	}
	return prune(rootKey, merge(rootKey, base, over))
}

func (b *builder) patchFlows(flows, patch *value) *value {
	out := &value{form: list, at: patch.at}
	var names []string
	found := map[string]bool{}
	for i, flow := range flows.or().items {
		name := flowName(flow, i)
		names, found[name.text] = append(names, name.text), true
		if change := patch.get(name.text); !change.is(null) {
			// The name is pinned, since removing a flow would renumber the rest.
			out.items = append(out.items, merge(flowKey, flow.with("name", name), change))
		}
	}
	for name, v := range patch.entries {
		if !found[name] && !b.full() {
			b.add(v.at, "there is no flow named %q to change%s", name, suggest(name, names))
		}
	}
	return out
}

// narrow turns a layer for some nodes into overrides of them. wide holds the keys for every switch.
func (b *builder) narrow(l *Layer, wide *value) *value {
	settings := l.switchKeys(wide)
	switches, hosts := newTable(l.only.at), newTable(l.only.at)
	var host *value
	if nic := l.root.get("nic"); nic != nil {
		host = newTable(nic.at).put("nic", nic)
	}
	for _, name := range l.only.names {
		id, ok := b.node(name, l.only.at)
		switch {
		case !ok:
			return nil
		case b.isHost(id):
			hosts.put(name, host)
		default:
			switches.put(name, settings)
		}
		if l.root.get("link") == nil && hosts.get(name) == nil && switches.get(name) == nil {
			b.add(l.only.at, "%s is a %s, and %s has no settings for one", name, b.kind(id), l.source)
			return nil
		}
	}
	out := newTable(l.only.at)
	if len(switches.keys) > 0 {
		out.put("switches", switches)
	} else if v := l.root.get("switch"); v != nil {
		b.add(v.at, "switch would not apply: there is no switch among %s", l.only.text)
	}
	if len(hosts.keys) > 0 {
		out.put("hosts", hosts)
	} else if host != nil {
		b.add(host.at, "nic would not apply: there is no host among %s", l.only.text)
	}
	return out
}

// switchKeys is what a layer for some nodes says under switch. wide holds the keys for every switch.
func (l *Layer) switchKeys(wide *value) *value {
	if l.translated {
		return pinCurves(pinCurves(l.root.get("switch"), wide, "ecn"), wide, "lossy", "wred")
	}
	return l.root.get("switch")
}

// pinCurves spells out, in the curves at path, each priority that has a curve of
// its own in wide, since that would otherwise outrank the main one.
func pinCurves(v, wide *value, path ...string) *value {
	switch {
	case !v.is(table):
		return v
	case len(path) > 0:
		return v.with(path[0], pinCurves(v.get(path[0]), wide.get(path[0]), path[1:]...))
	case v.get("priorities") == nil || wide.get("per_priority") == nil:
		return v
	}
	own := v.get("per_priority").without()
	for p := range wire.Priority(wire.Priorities) {
		switch name := strconv.Itoa(int(p)); {
		case wide.get("per_priority", name) == nil || own.get(name) != nil:
		case priorities(v.get("priorities"), 0).Has(p):
			own.put(name, v.without("priorities", "per_priority", "at", "not_ect"))
		default:
			own.put(name, &value{form: word, at: v.at, text: "off"})
		}
	}
	return v.with("per_priority", own)
}
