package scenario

import (
	"errors"
	"slices"
	"strings"
)

var errNoPorts = errors.New("the scenario has no ports for an event to act on; make it with ResolveOpen or ResolvePorts")

// ResolvePorts is ResolveSettings for one switch on these interfaces. The key ports,
// and layers for some of the interfaces alone, apply to them. Nodes has a host named for
// each interface, in order, and then the switch, whose name is "switch".
func ResolvePorts(interfaces []string, layers ...*Layer) (*Scenario, error) {
	return resolveRecipe(recipe{purpose: forSettings, layers: layers, ports: append([]string{}, interfaces...)})
}

// OnPorts is s made afresh as by ResolvePorts. Of a whole scenario it takes the settings before any override.
func (s *Scenario) OnPorts(interfaces []string) (*Scenario, error) {
	switch {
	case s.recipe.source == nil:
		return nil, errUnresolved
	case s.recipe.ports != nil && slices.Equal(s.recipe.ports, interfaces):
		return s, nil
	case s.recipe.purpose != forSettings:
		return ResolvePorts(interfaces, &Layer{root: s.recipe.source.without("switches", "hosts"), title: s.Name})
	}
	return ResolvePorts(interfaces, s.recipe.layers...)
}

// narrowToPorts turns a layer for some interfaces into keys under ports. wide holds the keys for every port.
func (b *builder) narrowToPorts(l *Layer, wide *value) *value {
	own := newTable(l.only.at)
	for name, v := range l.switchKeys(wide).entries {
		if portKey.child(name) != nil {
			own.put(name, v)
		} else {
			b.recipe.passedOver.put("switch."+name+" for "+l.only.text+" alone", v)
		}
	}
	for name, v := range l.root.get("link").entries {
		own.put(name, v)
	}
	b.recipe.passedOver.put("nic for "+l.only.text, l.root.get("nic"))
	ports := newTable(l.only.at)
	for _, name := range l.only.names {
		ports.put(name, own)
	}
	return newTable(l.only.at).put("ports", ports)
}

// checkPorts is checkOverrides where there are interfaces and no named nodes.
func (b *builder) checkPorts(source *value) *value {
	for _, name := range []string{"switches", "hosts"} {
		for node, v := range source.get(name).entries {
			if len(v.keys) > 0 {
				b.add(v.at, "there are no named nodes here, so the settings of %s would not apply: move them under switch or nic, or add --set %s=null", node, name)
				break
			}
		}
	}
	for name, v := range source.get("ports").entries {
		if b.recipe.ports == nil {
			b.add(v.at, "ports is for 'rocelab switch', so the settings of %s would not apply: move them under switch or link, or add --set ports=null", name)
		} else if !slices.Contains(b.recipe.ports, name) {
			b.add(v.at, "%q is not among the ports, which are %s", name, strings.Join(b.recipe.ports, ", "))
		}
	}
	return source.without("switches", "hosts")
}

// layOutPorts cables a host for each interface to one switch.
func (b *builder) layOutPorts() {
	interfaces, center := b.recipe.ports, "switch"
	for slices.Contains(interfaces, center) {
		center += "_"
	}
	f := &fabric{names: append(slices.Clip(interfaces), center), hosts: len(interfaces), ids: map[string]NodeID{}}
	for id, name := range f.names {
		f.ids[name] = NodeID(id)
	}
	var cables []*cable
	for i, name := range interfaces {
		if slices.Contains(interfaces[:i], name) {
			b.add(place{}, "the interface %q is given twice; each port needs its own", name)
			return
		}
		own := b.recipe.source.get("ports", name)
		cables = append(cables, &cable{ends: [2]string{name, center}, own: own.without(portKey.fieldNames()...)})
	}
	f.connect(cables)
	b.fabric = f
}

// asOverrides says the keys under ports as a fabric's file would, under switches.
func (r *recipe) asOverrides(source *value, f *fabric) *value {
	if r.ports == nil || source.get("ports") == nil {
		return source
	}
	ports := source.get("ports").each(func(v *value) *value { return v.without(linkKey.fieldNames()...) })
	node := newTable(ports.at).put("ports", ports)
	return source.with("switches", newTable(ports.at).put(f.names[f.hosts], node))
}
