package scenario

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// Origin says where a setting's value came from.
type Origin struct {
	// Stated is false for a default: ours, a chip's, or that of a device whose settings were imported.
	Stated bool
	// Place is where it was stated, as in "leaf1.yaml:7:18" or "--set switch.buffer=12MB".
	// For a device's default it says whose, and for ours it is empty.
	Place string
}

// Origin tells where a dotted key such as switch.buffer, switch.pfc.headroom,
// nic.mtu or link.rate got the value that it has at a port. On a host's port
// the switch keys are those of the port that it faces, and on a switch's port
// the nic keys those of the host that it faces. For a port that does not
// exist, as in a Scenario with no nodes, it tells of the settings before any
// override, and for port -1 of a switch, of those before its ports' overrides.
// The keys under one that is off share its origin.
func (s *Scenario) Origin(port PortID, key string) Origin {
	at, ok := s.placeOfKey(port, key)
	if path, isSwitch := strings.CutPrefix(key, "switch."); isSwitch && !ok {
		if chip := s.stated(port, "switch.chip").or().text; chipDefaults[chip].get(strings.Split(path, ".")...).is(word) {
			return Origin{Place: chip + " default"}
		}
	}
	return Origin{Stated: ok && !at.assumed, Place: at.String()}
}

// System is the system, as given to ParseImported, of the layer from which a key
// got its value at a port. It is empty for a value from anywhere else.
func (s *Scenario) System(port PortID, key string) string {
	at, _ := s.placeOfKey(port, key)
	return at.system
}

func (s *Scenario) placeOfKey(port PortID, key string) (_ place, ok bool) {
	v := s.stated(port, key)
	if v == nil || v.isAuto() {
		return place{}, false
	}
	return v.at, true
}

// stated is what the layers say of a key at a port, or nil.
func (s *Scenario) stated(port PortID, key string) *value {
	f := s.recipe.fabric
	source := s.recipe.asOverrides(s.recipe.source, f)
	path := strings.Split(key, ".")
	v := source.get(path[0])
	if f != nil && port.Node >= 0 && int(port.Node) < len(f.ends) && port.Port >= 0 && port.Port < len(f.ends[port.Node]) {
		if f.isHost(port.Node) == (path[0] == "switch") {
			port = f.ends[port.Node][port.Port].peer
		}
		name, e := f.names[port.Node], f.ends[port.Node][port.Port]
		switch path[0] {
		case "link":
			v = e.cable.settings(v)
		case "nic":
			v = merge(nicKey, v, source.get("hosts", name, "nic"))
		case "switch":
			overrides := portOverrides{source.get("switches", name)}
			copy(overrides[1:], f.overridesOf(overrides[0], e))
			v = statedForPort(source, overrides)
		}
	} else if f != nil && port.Node >= 0 && int(port.Node) < len(f.ends) && port.Port == -1 && path[0] == "switch" {
		v = statedForPort(source, portOverrides{source.get("switches", f.names[port.Node])})
	}
	for _, step := range path[1:] {
		if key == "link.delay" && v.get("length") != nil {
			step = "length"
		}
		if !v.isOff() {
			v = v.get(step)
		}
	}
	return v
}

// assumedPaths lists the keys of filled that source does not state.
func assumedPaths(k *key, path string, source, filled *value) []*value {
	var out []*value
	if k.shape == isDict && k.each.shape == isObject {
		// Nodes that read the same once filled in may differ in what they state.
		var order []string
		names := map[string][]string{}
		done := map[[2]*value][]*value{}
		for _, name := range sortedKeys(filled) {
			pair := [2]*value{source.get(name), filled.get(name)}
			if _, ok := done[pair]; !ok {
				done[pair] = assumedPaths(k.each, "", pair[0], pair[1])
			}
			for _, under := range done[pair] {
				if names[under.text] == nil {
					order = append(order, under.text)
				}
				names[under.text] = append(names[under.text], name)
			}
		}
		for _, under := range order {
			for _, group := range groupNames(names[under]) {
				out = append(out, &value{form: word, isName: true, text: path + quoteStep(group) + "." + under})
			}
		}
		return out
	}
	for _, f := range k.fields {
		stated, v := source.get(f.name), filled.get(f.name)
		if v != nil && (stated == nil || stated.at.assumed && f.shape != isObject) {
			out = append(out, &value{form: word, isName: true, text: path + f.name})
		} else if v.is(table) {
			out = append(out, assumedPaths(f, path+f.name+".", stated, v)...)
		}
	}
	return out
}

// forgetAssumed takes the keys that a saved scenario lists as assumed out of
// it, so that they are defaults again. One whose value is not what the default
// would now give has been edited, and stays.
func (r *reader) forgetAssumed(root *value) *value {
	assumed := root.get("assumed")
	root = root.without("assumed")
	if !assumed.is(list) || root.get("flows").is(table) {
		return root
	}
	bare := root
	for _, path := range assumed.items {
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: "null", Line: path.at.line, Column: path.at.column}
		bare = remove(bare, r.read(rootKey, entry{key: node, rest: path.text, value: node}), &r.names)
		if !r.spend(0, path.at) {
			return root
		}
	}
	for {
		restored := restore(root, bare, fillAll(prune(rootKey, bare)))
		if restored == bare {
			return bare
		}
		bare = restored
	}
}

// remove takes out of v the keys that are null in mask, and adds its work to cost.
func remove(v, mask *value, cost *int) *value {
	if mask.is(null) {
		return nil
	}
	if !v.is(table) || !mask.is(table) {
		return v
	}
	out, done := newTable(v.at), map[[2]*value]*value{}
	*cost += len(v.keys) / 16
	for name, child := range v.entries {
		if under := mask.get(name); under != nil {
			pair := [2]*value{child, under}
			if _, ok := done[pair]; !ok {
				done[pair] = remove(child, under, cost)
			}
			child = done[pair]
		}
		out.put(name, child)
	}
	return out
}

// restore puts back into bare what written says and refilled does not. It
// returns bare itself where there is nothing to put back.
func restore(written, bare, refilled *value) *value {
	switch {
	case written == bare, bare == nil && same(written, refilled):
		return bare
	case !written.is(table), bare == nil && !refilled.is(table), bare == nil && isWholeTable(written):
		return written
	}
	out, done := bare, map[[3]*value]*value{}
	for name, child := range written.entries {
		three := [3]*value{child, bare.get(name), refilled.get(name)}
		if _, ok := done[three]; !ok {
			done[three] = restore(three[0], three[1], three[2])
		}
		if done[three] != three[1] {
			if out == bare {
				out = bare.without()
				out.at = written.at
			}
			out.put(name, done[three])
		}
	}
	return out
}

// isWholeTable spots a table of priorities, or an empty one, whose meaning
// lies as much in the keys that it leaves out.
func isWholeTable(v *value) bool { return len(v.keys) == 0 || leadingDigits(v.keys[0]) > 0 }
