package scenario

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// shape is how a key's value is laid out.
type shape uint8

const (
	isLeaf   shape = iota
	isObject       // fixed keys
	isDict         // keys that the user chooses: nodes, ports or numbers
	isList
	isRows // a file, or its rows written out
	isExpect
)

// key describes one key of the file format. The reader, the defaults, the
// Scenario's fields, the printer and the JSON schema all follow the tree of these from rootKey.
type key struct {
	name, doc string
	shape     shape
	leaf      *leaf
	fields    []*key
	// each describes the entries of a dict or a list.
	each *key
	// index expands one of a dict's keys, which may be a range.
	index func(string) ([]string, error)
	// rows reads those of a key that has them.
	rows func(*reader, *yaml.Node) *value
	// longest bounds a list.
	longest int

	// def is the default as YAML, and standard the same once read.
	def      string
	standard *value
	// canOff and canAuto allow those words in place of a value.
	canOff, canAuto bool
	// whole makes a later value replace an earlier one rather than merge with it.
	whole bool
	// group is shared by alternatives.
	group string
	// ifWord and ifList name the field that a bare word or list stands for.
	ifWord, ifList string
	// target names the field that takes the value, in the struct of the section. See bind.
	target string
	// quiet leaves the key out of a saved scenario that makes no use of it. See withoutIdle.
	quiet bool
}

func field(name string, l *leaf, def, doc string) *key {
	return &key{name: name, leaf: l, def: def, doc: doc}
}

func object(name, def, doc string, fields ...*key) *key {
	return &key{name: name, shape: isObject, def: def, doc: doc, fields: fields}
}

func dict(name string, index func(string) ([]string, error), each *key, def, doc string) *key {
	return &key{name: name, shape: isDict, index: index, each: each, def: def, doc: doc}
}

func listOf(name string, longest int, each *key, doc string) *key {
	return &key{name: name, shape: isList, longest: longest, each: each, doc: doc}
}

func (k *key) orOff() *key               { k.canOff = true; return k }
func (k *key) orAuto() *key              { k.canAuto = true; return k }
func (k *key) replacedWhole() *key       { k.whole = true; return k }
func (k *key) oneOf(group string) *key   { k.group = group; return k }
func (k *key) into(field string) *key    { k.target = field; return k }
func (k *key) leftOutAtDefault() *key    { k.quiet = true; return k }
func (k *key) short(word, l string) *key { k.ifWord, k.ifList = word, l; return k }

// child describes the entry of this name, and is nil where there can be none.
func (k *key) child(name string) *key {
	if k.each != nil {
		return k.each
	}
	if i := slices.IndexFunc(k.fields, func(f *key) bool { return f.name == name }); i >= 0 {
		return k.fields[i]
	}
	return nil
}

func (k *key) fieldNames() []string {
	var names []string
	for _, f := range k.fields {
		names = append(names, f.name)
	}
	return names
}

// rivals names the fields that are alternatives to this one.
func (k *key) rivals(of *key) []string {
	var names []string
	for _, f := range k.fields {
		if f != of && f.group != "" && f.group == of.group {
			names = append(names, f.name)
		}
	}
	return names
}

// walk visits the keys under k, with their dotted paths.
func (k *key) walk(path string, visit func(path string, k *key)) {
	if k.each != nil {
		k.each.walk(path+"*.", visit)
	}
	for _, f := range k.fields {
		visit(path+f.name, f)
		f.walk(path+f.name+".", visit)
	}
}

func byNode(s string) ([]string, error)     { return expand(s, checkName) }
func byPeer(s string) ([]string, error)     { return expand(s, checkPeer) }
func byPriority(s string) ([]string, error) { return expandNumbers(s, aPriority) }
func byDSCP(s string) ([]string, error)     { return expandNumbers(s, aDSCP) }
