package scenario

import (
	"cmp"
	"slices"
	"strings"
)

// fabric is the nodes and links, without their settings.
type fabric struct {
	// names holds the hosts and then the switches.
	names  []string
	hosts  int
	ids    map[string]NodeID
	cables []*cable
	// ends holds each node's ports, in the order of their peers.
	ends [][]end
	// island is equal for nodes that can reach each other.
	island []NodeID
}

// end is one end of one link.
type end struct {
	name  string
	peer  PortID
	cable *cable
	// nth counts links side by side, from 1.
	nth int
}

func number(p *plan) *fabric {
	f := &fabric{hosts: len(p.hosts), ids: make(map[string]NodeID, len(p.hosts)+len(p.switches))}
	f.names = slices.Concat(p.hosts, p.switches)
	slices.SortFunc(f.names[:f.hosts], natural)
	slices.SortFunc(f.names[f.hosts:], natural)
	for id, name := range f.names {
		f.ids[name] = NodeID(id)
	}
	return f
}

func (b *builder) layOut(source *value) {
	topology, links := source.get("topology"), source.get("links")
	declared := len(topology.or().keys) == 0
	if declared && len(links.or().items) == 0 {
		b.add(b.top, "there is no fabric: add a topology, as in topology: {star: {hosts: 5}}, or links")
		return
	}
	p := b.standardPlan(topology)
	if b.any() {
		return
	}
	b.applyLinks(p, links, declared)
	if declared {
		b.sortDeclared(p, source)
	}
	total := 0
	for _, c := range p.cables {
		total += c.count()
	}
	if b.any() || !b.fits(placeOf(links, topology), len(p.hosts), len(p.switches), total) {
		return
	}
	b.fabric = number(p)
	b.connect(p.cables)
	for id, ports := range b.ends[:b.hosts] {
		if len(ports) > 1 {
			b.add(placeOf(ports[1].cable.own), "the host %s has %d links, but a host has one: model each port as a host of its own", b.names[id], len(ports))
		}
	}
}

func (f *fabric) connect(cables []*cable) {
	type joined struct {
		low, high NodeID
		*cable
	}
	order := make([]joined, len(cables))
	for i, c := range cables {
		x, y := f.ids[c.ends[0]], f.ids[c.ends[1]]
		order[i] = joined{min(x, y), max(x, y), c}
	}
	// This order leaves every node's ports in the order of their peers.
	slices.SortFunc(order, func(a, b joined) int { return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(a.high, b.high)) })
	f.cables, f.ends = cables, make([][]end, len(f.names))
	for _, j := range order {
		for i := range j.count() {
			suffix := ""
			if i > 0 {
				suffix = numbered("/", i+1, 0)
			}
			low, high := PortID{j.low, len(f.ends[j.low])}, PortID{j.high, len(f.ends[j.high])}
			f.ends[j.low] = append(f.ends[j.low], end{f.names[j.low] + ":" + f.names[j.high] + suffix, high, j.cable, i + 1})
			f.ends[j.high] = append(f.ends[j.high], end{f.names[j.high] + ":" + f.names[j.low] + suffix, low, j.cable, i + 1})
		}
	}
	f.island = slices.Repeat([]NodeID{-1}, len(f.names))
	for first := range NodeID(len(f.names)) {
		for queue := []NodeID{first}; len(queue) > 0; queue = queue[1:] {
			if id := queue[0]; f.island[id] < 0 {
				f.island[id] = first
				for _, e := range f.ends[id] {
					queue = append(queue, e.peer.Node)
				}
			}
		}
	}
}

func (f *fabric) isHost(id NodeID) bool { return int(id) < f.hosts }

func (f *fabric) kind(id NodeID) string {
	if f.isHost(id) {
		return "host"
	}
	return "switch"
}

// facing lists a node's ports to PEER, or the one port PEER/N.
func (f *fabric) facing(id NodeID, peer string) []PortID {
	name, nth, one := strings.Cut(peer, "/")
	other, ok := f.ids[name]
	if !ok {
		return nil
	}
	ends := f.ends[id]
	i, _ := slices.BinarySearchFunc(ends, other, func(e end, id NodeID) int { return cmp.Compare(e.peer.Node, id) })
	var ports []PortID
	for ; i < len(ends) && ends[i].peer.Node == other; i++ {
		if !one || nth == numbered("", ends[i].nth, 0) {
			ports = append(ports, PortID{id, i})
		}
	}
	return ports
}

// node finds a name, or reports that it is unknown.
func (b *builder) node(name string, at place) (NodeID, bool) {
	id, ok := b.ids[name]
	if !ok && !b.full() {
		all := runs(b.names)
		hint := suggest(name, b.names)
		// For h9 in a fabric of five, the range says more than the nearest name.
		stem, _ := cutNumber(name)
		if len(all) <= 12 && (!strings.HasSuffix(hint, "?") || slices.ContainsFunc(all, func(run string) bool { return strings.HasPrefix(run, stem+"1") })) {
			hint = "; the nodes are " + strings.Join(all, ", ")
		}
		b.add(at, "there is no node named %q%s", name, hint)
	}
	return id, ok
}

// nodes finds a list of names, and is nil if one is unknown.
func (b *builder) nodes(v *value) []NodeID {
	var ids []NodeID
	for _, name := range v.or().names {
		id, ok := b.node(name, v.at)
		if !ok {
			return nil
		}
		ids = append(ids, id)
	}
	return ids
}

func (b *builder) noPort(id NodeID, peer string, at place) {
	if b.full() {
		return
	}
	var peers []string
	for _, e := range b.ends[id] {
		peers = append(peers, strings.TrimPrefix(e.name, b.names[id]+":"))
	}
	b.add(at, "%s has no port to %q; its ports lead to %s", b.names[id], peer, strings.Join(runs(peers), ", "))
}

// checkOverrides checks the names under switches and hosts. A range of
// switches may list ports that only some of them have; each keeps its own.
func (b *builder) checkOverrides(source *value) *value {
	for name, v := range source.get("ports").entries {
		b.add(v.at, "ports is for the interfaces of 'rocelab switch': in a fabric, set %s under switches.NAME.ports or links", name)
	}
	for _, section := range [][2]string{{"switches", "switch"}, {"hosts", "host"}} {
		for name, v := range source.get(section[0]).entries {
			id, ok := b.node(name, v.at)
			if ok && b.kind(id) != section[1] {
				b.add(v.at, "%s is a %s, so it cannot be listed under %s", name, b.kind(id), section[0])
			}
			if b.any() {
				return source
			}
		}
	}
	if source.get("switches") == nil {
		return source
	}
	type mention struct {
		at   place
		peer string
	}
	found := map[mention]bool{}
	switches := source.get("switches").without()
	for name, node := range switches.entries {
		if ports := node.get("ports"); ports != nil {
			kept := newTable(ports.at)
			for peer, v := range ports.entries {
				if b.facing(b.ids[name], peer) != nil {
					kept.put(peer, v)
					found[mention{v.at, peer}] = true
				}
			}
			if len(kept.keys) < len(ports.keys) {
				switches.put(name, node.with("ports", kept))
			}
		}
	}
	for name, node := range source.get("switches").entries {
		for peer, v := range node.get("ports").entries {
			if !found[mention{v.at, peer}] {
				b.noPort(b.ids[name], peer, v.at)
				return source
			}
		}
	}
	return source.with("switches", switches)
}

// narrowLinks applies the link keys of layers for some nodes alone, and
// rewrites links to say the same. A later list of links replaces them with the rest.
func (b *builder) narrowLinks(source *value) *value {
	changed := false
	for i, l := range b.recipe.layers {
		replaced := slices.ContainsFunc(b.recipe.layers[i:], func(later *Layer) bool { return later.root.get("links") != nil })
		if link := l.root.get("link"); l.only != nil && link.is(table) && !replaced {
			for _, id := range b.nodes(l.only) {
				for _, e := range b.ends[id] {
					e.cable.own, changed = prune(cableKey, merge(cableKey, e.cable.own, link)), true
				}
			}
		}
	}
	if !changed {
		return source
	}
	links := &value{form: list}
	for _, c := range b.cables {
		if c.own != nil {
			between := &value{form: list, items: []*value{new(namesValue(c.ends[:1])), new(namesValue(c.ends[1:]))}}
			links.items = append(links.items, c.own.with("between", between))
		}
	}
	return source.with("links", links)
}

// settings is what a cable's keys say, over those of link.
func (c *cable) settings(link *value) *value {
	return merge(cableKey, merge(cableKey, link, c.tier), c.own)
}

func linkOf(v *value) Link {
	return Link{Rate: v.get("rate").rate(), Delay: cmp.Or(v.get("delay"), v.get("length")).time()}
}
