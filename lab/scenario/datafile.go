package scenario

import (
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"rocelab/lab/internal/files/textfile"
)

// dataFile is a file that a scenario names, with the unit that it states for a column, if any.
type dataFile struct{ path, text, unit string }

// fromFile parses a key's file once, however many entries name it.
func (r *reader) fromFile(key string, n *yaml.Node, parse func(dataFile, place) *value) *value {
	f, ok := r.dataFile(key, n)
	if !ok {
		return nil
	}
	name := [3]string{key, f.path, f.unit}
	if _, done := r.parsed[name]; !done {
		if r.parsed == nil {
			r.parsed = map[[3]string]*value{}
		}
		r.parsed[name] = parse(f, r.place(n))
	}
	r.spend(len(r.parsed[name].or().items), r.place(n))
	return r.parsed[name]
}

// dataFile reads the file of a key whose value is NAME, or {file: NAME, unit: UNIT}.
func (r *reader) dataFile(key string, n *yaml.Node) (f dataFile, ok bool) {
	at := r.place(n)
	if n.Kind == yaml.ScalarNode {
		f.path = textOf(n)
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		field := map[string]*string{"file": &f.path, "unit": &f.unit}[textOf(n.Content[i])]
		if field == nil {
			r.add(r.place(n.Content[i]), "%s takes the keys file and unit", key)
			return f, false
		}
		*field = textOf(follow(n.Content[i+1]))
	}
	switch {
	case f.path == "":
		r.add(at, "%s needs the name of a file", key)
		return f, false
	case r.dir == "":
		r.add(at, "%s must be written out as a list here, not as the name of a file", key)
		return f, false
	case !filepath.IsAbs(f.path):
		f.path = filepath.Join(r.dir, f.path)
	}
	// A scenario comes from anywhere, and must not make us wait on a pipe or a terminal.
	if info, err := os.Stat(f.path); f.path == "-" || err == nil && !info.Mode().IsRegular() {
		r.add(at, "%s: %s is not an ordinary file", key, f.path)
		return f, false
	}
	if f.text, ok = r.files[f.path]; ok {
		return f, true
	}
	data, err := textfile.Read(f.path, largestFile)
	if err != nil {
		r.add(at, "%s: %v", key, err)
		return f, false
	}
	if f.text, err = textfile.Decode(data); err != nil {
		r.add(at, "%s: %s: %v", key, f.path, err)
		return f, false
	}
	if r.files == nil {
		r.files = map[string]string{}
	}
	r.files[f.path] = f.text
	return f, true
}

// lines yields each with its place, and without its comment.
func (f dataFile) lines(yield func(place, string) bool) {
	number := 0
	for line := range strings.Lines(f.text) {
		number++
		if line, _, _ = strings.Cut(line, "#"); !yield(place{source: f.path, line: number, column: 1}, line) {
			return
		}
	}
}
