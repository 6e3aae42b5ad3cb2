package scenario

import (
	"slices"
	"testing"
)

// AddKeys gives every section of the file format, until the test ends, the key
// added, whose default is 7, and the section more. Both may be left out at their defaults.
func AddKeys(t *testing.T, leftOut bool) {
	leaf := field("added", whole(0, 9), "7", "")
	section := object("more", "{}", "", field("detail", aTime, "1us", ""))
	for _, k := range []*key{leaf, section, section.fields[0]} {
		k.standard = readDefault(k, k.def)
	}
	if leftOut {
		leaf.leftOutAtDefault()
		section.leftOutAtDefault()
	}
	sections := map[*key][]*key{rootKey: rootKey.fields, flowKey: flowKey.fields, oneSwitchKey: oneSwitchKey.fields, portKey: portKey.fields}
	rootKey.walk("", func(_ string, k *key) {
		if k.shape == isObject && k != setKey && k != topologyKey {
			sections[k] = k.fields
		}
	})
	for k, fields := range sections {
		k.fields = append(slices.Clone(fields), leaf, section)
		t.Cleanup(func() { k.fields = fields })
	}
}
