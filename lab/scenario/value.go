package scenario

import (
	"maps"
	"slices"

	"rocelab/dataplane/units"
)

type form uint8

const (
	null form = iota
	word
	list
	table
)

// value is a checked piece of a scenario's source. Values are shared between
// layers and between the nodes of a range, so none changes once it is built.
// A nil value is an absent one, and reads as zero.
type value struct {
	form form
	at   place // zero for a default

	// text is a word in the spelling that we print.
	text string
	// isName keeps a name such as 12 or null a string when printed.
	isName bool
	n      int64
	f      float64
	depth  Threshold
	names  []string

	items []*value

	keys  []string
	byKey map[string]*value
}

func newTable(at place) *value { return &value{form: table, at: at, byKey: map[string]*value{}} }

// put is for a table that is still being built. It ignores a nil child.
func (v *value) put(name string, child *value) *value {
	if child != nil {
		if v.byKey[name] == nil {
			v.keys = append(v.keys, name)
		}
		v.byKey[name] = child
	}
	return v
}

// without is a copy of a table, less some keys.
func (v *value) without(names ...string) *value {
	if v == nil {
		return newTable(place{})
	}
	out := &value{form: table, at: v.at, keys: slices.Clone(v.keys), byKey: maps.Clone(v.byKey)}
	for _, name := range names {
		delete(out.byKey, name)
	}
	out.keys = slices.DeleteFunc(out.keys, func(name string) bool { return out.byKey[name] == nil })
	return out
}

func (v *value) with(name string, child *value) *value {
	if child == nil {
		return v.without(name)
	}
	return v.without().put(name, child)
}

func (v *value) get(path ...string) *value {
	for _, name := range path {
		if v == nil {
			break
		}
		v = v.byKey[name]
	}
	return v
}

// entries yields a table's keys in the order written.
func (v *value) entries(yield func(string, *value) bool) {
	for _, name := range v.or().keys {
		if !yield(name, v.byKey[name]) {
			return
		}
	}
}

// each is a copy of a table with f applied to its children, once for all
// that are shared.
func (v *value) each(f func(*value) *value) *value {
	if !v.is(table) {
		return v
	}
	out, done := newTable(v.at), map[*value]*value{}
	for name, child := range v.entries {
		if _, ok := done[child]; !ok {
			done[child] = f(child)
		}
		out.put(name, done[child])
	}
	return out
}

var absent value

func (v *value) or() *value {
	if v == nil {
		return &absent
	}
	return v
}

func (v *value) is(f form) bool           { return v != nil && v.form == f }
func (v *value) says(text string) bool    { return v.is(word) && v.text == text }
func (v *value) isOff() bool              { return v.says("off") }
func (v *value) isAuto() bool             { return v.says("auto") }
func (v *value) yes() bool                { return v.says("true") }
func (v *value) int() int                 { return int(v.or().n) }
func (v *value) time() units.Time         { return units.Time(v.or().n) }
func (v *value) rate() units.Rate         { return units.Rate(v.or().n) }
func (v *value) bytes() units.Bytes       { return units.Bytes(v.or().n) }
func (v *value) share() units.Probability { return units.Probability(v.or().f) }

// same reports whether two values say the same, wherever they were written.
func same(a, b *value) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return a.form == b.form && a.text == b.text && slices.EqualFunc(a.items, b.items, same) && maps.EqualFunc(a.byKey, b.byKey, same)
}

// merge lays over on base. It keeps nulls, for prune to remove.
func merge(k *key, base, over *value) *value {
	if over == nil {
		return base
	}
	if !base.is(table) || !over.is(table) || k.whole {
		return over
	}
	out := base.without()
	out.at = over.at
	done := map[[2]*value]*value{}
	for name, child := range over.entries {
		field := k.child(name)
		if rivals := k.rivals(field); rivals != nil && !child.is(null) {
			out = out.without(rivals...)
		}
		pair := [2]*value{out.byKey[name], child}
		if done[pair] == nil {
			done[pair] = merge(field, pair[0], child)
		}
		out.put(name, done[pair])
	}
	return out
}

// prune removes nulls. Those in a set event stay, since they act later.
func prune(k *key, v *value) *value {
	switch {
	case v.is(null):
		return nil
	case v == nil, k == setKey:
		return v
	case v.form == list && k.each != nil:
		out := &value{form: list, at: v.at}
		for _, item := range v.items {
			out.items = append(out.items, prune(k.each, item))
		}
		return out
	case v.form != table:
		return v
	case k.each != nil:
		return v.each(func(child *value) *value { return prune(k.each, child) })
	}
	out := newTable(v.at)
	for name, child := range v.entries {
		out.put(name, prune(k.child(name), child))
	}
	return out
}
