package scenario

import (
	"slices"
	"strings"
)

// Unused lists the keys that were stated and that mean nothing to a user of only
// these dotted keys and those under them. Each is given with its place, as in
// "events (lab.yaml:9:3)". A section of which nothing is used is listed once.
func (s *Scenario) Unused(used ...string) (keys []string) {
	var visit func(prefix string, section *value)
	visit = func(prefix string, section *value) {
		for name, v := range section.entries {
			switch path := prefix + name; {
			case slices.Contains(used, path):
			case slices.ContainsFunc(used, func(key string) bool { return strings.HasPrefix(key, path+".") }):
				visit(path+".", v)
			case v.stated() && (prefix != "" || !v.is(list) || len(v.items) > 0):
				keys = append(keys, harmless(path+" ("+v.at.String()+")"))
			}
		}
	}
	visit("", s.recipe.passedOver)
	visit("", s.recipe.source.without("version"))
	return keys
}

// stated is false for a section that is empty, or holds only the defaults of an imported device.
func (v *value) stated() bool {
	for _, child := range v.entries {
		if child.stated() {
			return true
		}
	}
	return !v.at.assumed && (v.is(word) || v.is(list))
}
