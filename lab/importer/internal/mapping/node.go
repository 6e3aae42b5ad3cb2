package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// Node is a key of a partial scenario, with a value or with keys under it.
// Values are numbers and our own words, so none needs quoting in YAML.
type Node struct {
	Key, Value string
	From       qos.Source
	Under      []*Node
	// Runs is set on a map of code points, which prints in ranges.
	Runs bool
	// Curves lists the dotted keys of the sets of curves under this one.
	Curves []string
}

// At returns the node at a dotted path, made if need be.
func (n *Node) At(path string) *Node {
	for key := range strings.SplitSeq(path, ".") {
		i := slices.IndexFunc(n.Under, func(child *Node) bool { return child.Key == key })
		if i < 0 {
			i, n.Under = len(n.Under), append(n.Under, &Node{Key: key})
		}
		n = n.Under[i]
	}
	return n
}

// Get returns the node at a dotted path, or nil.
func (n *Node) Get(path string) *Node {
	for key := range strings.SplitSeq(path, ".") {
		i := slices.IndexFunc(n.Under, func(child *Node) bool { return child.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Under[i]
	}
	return n
}

func put[T any](n *Node, path string, v qos.Value[T]) {
	if v.Said() {
		leaf := n.At(path)
		leaf.Value, leaf.From = fmt.Sprint(v.V), v.From
	}
}

// Origin is the node's source, or for a section that of its first value that was read.
func (n *Node) Origin() qos.Source {
	from := n.From
	for _, child := range n.Under {
		if next := child.Origin(); !n.From.Said() && (!from.Said() || from.Assumed && !next.Assumed) {
			from = next
		}
	}
	return from
}

// Sources lists where each value at or under n came from.
func (n *Node) Sources() []qos.Source {
	sources := []qos.Source{n.From}
	for _, child := range n.Under {
		sources = append(sources, child.Sources()...)
	}
	return sources
}

// Line is a line of YAML.
type Line struct {
	Text string
	From qos.Source
	// IsValue is false for the heading of a section.
	IsValue bool
}

// Lines writes the keys under n as YAML. With runs, neighbouring code points
// of one priority share a line.
func (n *Node) Lines(runs bool) []Line {
	var lines []Line
	for i := 0; i < len(n.Under); i++ {
		child := n.Under[i]
		if child.Value == "" {
			lines = append(lines, Line{Text: child.Key + ":", From: child.Origin()})
			for _, l := range child.Lines(runs) {
				l.Text = "  " + l.Text
				lines = append(lines, l)
			}
			continue
		}
		key, from, others := child.Key, child.From, 0
		for runs && n.Runs && i+1 < len(n.Under) && n.Under[i+1].Value == child.Value && n.Under[i+1].From.Assumed == from.Assumed && n.Under[i+1].From.File == from.File {
			if i++; n.Under[i].From.Line != n.Under[i-1].From.Line {
				others++
			}
			key = child.Key + ".." + n.Under[i].Key
		}
		if others > 0 {
			from = from.With("and %d more", others)
		}
		lines = append(lines, Line{key + ": " + child.Value, from, true})
	}
	return lines
}

var literal = regexp.MustCompile(`^(true|false|\d+(\.\d+)?|\[.*\])$`)

// MarshalJSON keeps the order of the keys.
func (n *Node) MarshalJSON() ([]byte, error) {
	switch {
	case literal.MatchString(n.Value):
		return []byte(n.Value), nil
	case n.Value != "":
		return []byte(strconv.Quote(n.Value)), nil
	}
	var members []string
	for _, child := range n.Under {
		value, _ := child.MarshalJSON()
		members = append(members, strconv.Quote(child.Key)+":"+string(value))
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}
