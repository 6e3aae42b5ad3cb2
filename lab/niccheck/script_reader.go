package niccheck

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/files/spelling"
	"rocelab/lab/internal/files/textfile"
)

// scriptReader reads the values of a script, and keeps the first error.
type scriptReader struct {
	file string
	err  error
	// sent has the packets of each pair's last send so far, and lost whether one of the device's has been lost.
	sent  [maxPairs + 1]int
	lost  [maxPairs + 1]bool
	named int // by all lists and ranges
}

func (r *scriptReader) fail(n *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d:%d: %s", r.file, max(n.Line, 1), max(n.Column, 1), textfile.Printable(fmt.Sprintf(format, args...)))
	}
}

func (r *scriptReader) load(data []byte) *yaml.Node {
	root := &yaml.Node{Kind: yaml.MappingNode}
	text, err := textfile.Decode(data)
	if err != nil {
		r.err = fmt.Errorf("%s: %w", r.file, err)
		return root
	}
	loader, err := yaml.NewLoader(strings.NewReader(text))
	for found := false; err == nil; {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil || len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
			continue
		}
		if root = doc.Content[0]; found {
			r.fail(root, "a second document begins here; keep one script in a file, and give --script for each")
		}
		found = true
	}
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		r.fail(&yaml.Node{Line: e.Mark.Line, Column: e.Mark.Column}, "not valid YAML: %s; indent with spaces, and put a space after each colon", e.Message)
	} else if !errors.Is(err, io.EOF) {
		r.fail(root, "not valid YAML: %v", err)
	}
	return root
}

// fields reads a map that may have these keys. An alias stands for what it names, and costs no more than that.
func (r *scriptReader) fields(n *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	found := map[string]*yaml.Node{}
	if n = resolved(n); n.Kind != yaml.MappingNode {
		r.fail(n, "%s is a map, with keys among %s", what, strings.Join(keys, ", "))
		return found
	}
	for entry := range slices.Chunk(n.Content, 2) {
		switch key := r.text(entry[0]); {
		case r.err != nil:
			return found // each further mistake would cost a search for the nearest key
		case found[key] != nil:
			r.fail(entry[0], "%s is given twice; keep one", key)
		case slices.Contains(keys, key):
			found[key] = resolved(entry[1])
		case spelling.Nearest(key, keys) != "":
			r.fail(entry[0], "%s has no key %.40q; did you mean %s?", what, key, spelling.Nearest(key, keys))
		default:
			r.fail(entry[0], "%s has no key %.40q; use %s", what, key, strings.Join(keys, ", "))
		}
	}
	return found
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (r *scriptReader) text(n *yaml.Node) string {
	if n = resolved(n); n.Kind != yaml.ScalarNode {
		r.fail(n, "one value goes here, not a list or a map")
	}
	return strings.TrimSpace(n.Value)
}

// parseWhole reads decimal or 0x1f. 010 is ten, as a tool that pads its numbers means it.
func parseWhole(text string, bits int) (uint64, error) {
	if hex, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		return strconv.ParseUint(hex, 16, bits)
	}
	return strconv.ParseUint(text, 10, bits)
}

func (r *scriptReader) whole(n *yaml.Node, low, high int) int {
	return r.wholeIn(n, r.text(n), low, high)
}

func (r *scriptReader) wholeIn(n *yaml.Node, text string, low, high int) int {
	v, err := parseWhole(strings.TrimSpace(text), 31)
	if err != nil || int(v) < low || int(v) > high {
		r.fail(n, "%.40q is not a whole number from %d to %d", text, low, high)
		return low
	}
	return int(v)
}

func (r *scriptReader) wholeOr(n *yaml.Node, absent, low, high int) int {
	if n == nil {
		return absent
	}
	return r.whole(n, low, high)
}

// numbers reads 7, 3..9, all, or a list of those. n may be nil.
func (r *scriptReader) numbers(n *yaml.Node, low, high int) (list []int) {
	if n == nil {
		return nil
	}
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode && len(n.Content) > 0 {
		items = n.Content
	}
	for _, item := range items {
		first, last := low, high
		if text := r.text(item); text != "all" {
			from, to, isRange := strings.Cut(text, "..")
			if first = r.wholeIn(item, from, low, high); isRange {
				last = r.wholeIn(item, to, first, high)
			} else {
				last = first
			}
		}
		const mostNamed = 1_000_000
		if r.named += last - first + 1; r.named > mostNamed {
			r.fail(item, "the script names over %d packets; split it", mostNamed)
			return nil
		}
		for i := first; i <= last; i++ {
			list = append(list, i)
		}
	}
	return list
}

// choice returns the index of a word.
func (r *scriptReader) choice(n *yaml.Node, words ...string) int {
	i := slices.Index(words, strings.ToLower(r.text(n)))
	if i < 0 {
		r.fail(n, "%.40q is none of %s", n.Value, strings.Join(words, ", "))
	}
	return max(i, 0)
}

func (r *scriptReader) time(n *yaml.Node) units.Time {
	t, err := units.ParseTime(r.text(n))
	if err != nil {
		r.fail(n, "%v", err)
	} else if t <= 0 || t > longestStep {
		r.fail(n, "%v is out of range; use a time above zero, and up to %v", t, longestStep)
	}
	return t
}
