package scenario

import (
	"cmp"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

func (b *builder) events(entries *value) {
	var sets []*value
	ports := 0
	for i, v := range entries.or().items {
		if !b.need(v, "an event", "at") {
			continue
		}
		if at := v.get("at"); b.Duration > 0 && at.time() >= b.Duration {
			b.add(at.at, "the event is at %v, but the run ends at %v", at.time(), b.Duration)
		}
		if v.get("set") != nil {
			entries.items[i] = v.with("set", b.checkSet(v.get("set")))
			sets = append(sets, entries.items[i])
		}
		for _, e := range b.event(v, i) {
			if b.Events = append(b.Events, e); e.PauseStorm != nil {
				ports += len(e.PauseStorm.From)
			} else if e.Loss != nil {
				ports += len(e.Loss.Ports)
			}
		}
		if ports+len(b.Events) > mostNames {
			b.add(v.at, "the events act on more ports than the limit of %d", mostNames)
			return
		}
	}
	if len(sets) > 0 && !b.any() {
		b.changes(sets)
	}
}

// event reads one entry. A link_down has an Event for each link.
func (b *builder) event(v *value, entry int) (events []Event) {
	e := Event{Entry: entry, At: v.get("at").time(), For: v.get("for").time()}
	switch {
	case v.get("set") != nil:
	case v.get("link_down") != nil:
		for _, port := range b.where(v.get("link_down"), "link_down") {
			e.LinkDown = &port
			events = append(events, e)
		}
		return events
	case v.get("pause_storm") != nil:
		e.PauseStorm = b.storm(v.get("pause_storm"))
	case v.get("loss") != nil:
		e.Loss = b.loss(v.get("loss"))
	case v.get("drop") != nil:
		e.Drop = b.pick(v.get("drop"), "drop")
	case v.get("mark") != nil:
		e.Mark = b.pick(v.get("mark"), "mark")
	default:
		b.add(v.at, "an event needs an action: pause_storm, link_down, loss, drop, mark or set")
	}
	return []Event{e}
}

// portsNamed finds NODE:PEER, or all the ports of NODE.
func (b *builder) portsNamed(v *value) []PortID {
	name, peer, hasPeer := strings.Cut(v.text, ":")
	id, ok := b.node(name, v.at)
	if !ok {
		return nil
	}
	var ports []PortID
	if !hasPeer {
		for i := range b.ends[id] {
			ports = append(ports, PortID{id, i})
		}
		return ports
	}
	if ports = b.facing(id, peer); ports == nil {
		b.noPort(id, peer, v.at)
		return nil
	}
	return ports[:1]
}

// where finds one end of each link that port or between names.
func (b *builder) where(v *value, action string) []PortID {
	port, between := v.get("port"), v.get("between")
	switch {
	case port != nil && slices.Contains(b.recipe.ports, port.text):
		// An interface's name is that of the switch's port, as in its counters.
		return b.facing(NodeID(b.hosts), port.text)
	case port != nil && !strings.Contains(port.text, ":") && b.recipe.ports != nil:
		b.add(port.at, "%q is not among the ports, which are %s", port.text, strings.Join(b.recipe.ports, ", "))
		return nil
	case port != nil && !strings.Contains(port.text, ":"):
		b.add(port.at, "%q is not a port: write NODE:PEER, as in s1:h5", port.text)
		return nil
	case port != nil:
		return b.portsNamed(port)
	case between == nil:
		b.add(v.at, "%s needs port or between", action)
		return nil
	}
	near, far := b.nodes(between.items[0]), map[NodeID]bool{}
	for _, id := range b.nodes(between.items[1]) {
		far[id] = true
	}
	var ports []PortID
	taken := map[PortID]bool{}
	for _, id := range near {
		for i, e := range b.ends[id] {
			if far[e.peer.Node] && !taken[e.peer] {
				ports, taken[PortID{id, i}] = append(ports, PortID{id, i}), true
			}
		}
	}
	if ports == nil && near != nil && len(far) > 0 {
		b.add(between.at, "there is no link between %s and %s", between.items[0].text, between.items[1].text)
	}
	return ports
}

func (b *builder) storm(v *value) *PauseStorm {
	s := &PauseStorm{
		Priorities: priorities(v.get("priorities"), 0), Quanta: wire.Quanta(v.get("quanta").n),
		Every: v.get("every").time(), Global: v.get("global").yes(),
	}
	if b.need(v, "pause_storm", "from") {
		s.From = b.portsNamed(v.get("from"))
	}
	if p := v.get("priority"); p != nil {
		s.Priorities = wire.Priority(p.n).Set()
	}
	if s.Global && s.Priorities != 0 {
		b.add(placeOf(v.get("priority"), v.get("priorities")), "a global pause has no priorities")
	}
	if s.Quanta == 0 && s.Every == 0 {
		b.add(v.get("quanta").at, "quanta 0 has no pause time to repeat by: add every")
	}
	return s
}

func (b *builder) loss(v *value) *Loss {
	b.need(v, "loss", "probability")
	l := &Loss{Probability: v.get("probability").share()}
	for _, port := range b.where(v, "loss") {
		l.Ports = append(l.Ports, port)
		if v.get("between") != nil {
			l.Ports = append(l.Ports, b.ends[port.Node][port.Port].peer)
		}
	}
	return l
}

func (b *builder) pick(v *value, action string) *Pick {
	aimed := v.get("flow") != nil || v.get("to") != nil
	if !aimed {
		b.add(v.at, "%s needs flow or to", action)
	}
	if !b.need(v, action, "psn") || !aimed || b.full() {
		return nil
	}
	p := &Pick{Flow: -1, PSN: wire.PSN(v.get("psn").n), Next: v.get("psn").says("next"), Count: v.get("count").int()}
	if qp := v.get("qp"); qp != nil {
		p.QP = new(wire.QPN(qp.n))
	}
	if to := v.get("to"); to == nil {
		p.Flow = b.flowNamed(v.get("flow"))
	} else if id, ok := b.node(to.text, to.at); ok && !b.isHost(id) {
		b.add(to.at, "%s is a switch, and packets are picked on their way to a host", to.text)
	} else {
		p.To = &id
	}
	return p
}

func (b *builder) flowNamed(name *value) int {
	named := func(f Flow) bool { return f.Name == name.text }
	i := slices.IndexFunc(b.Flows, named)
	switch {
	case len(b.Flows) == 0:
		b.add(name.at, "there are no named flows here: in place of flow, give to and the host or interface that the packet is bound for")
	case i < 0:
		var names []string
		for _, f := range b.Flows {
			names = append(names, f.Name)
		}
		b.add(name.at, "there is no flow named %q%s", name.text, suggest(name.text, names))
	case slices.ContainsFunc(b.Flows[i+1:], named):
		b.add(name.at, "several flows are named %s: give each its own name", name.text)
	case b.Flows[i].Op == UDP:
		b.add(name.at, "%s is udp, which has no sequence numbers", name.text)
	}
	return i
}

// changes works out the settings from each instant at which a set event
// begins or ends: those in force then, laid over the scenario in the order they began.
func (b *builder) changes(sets []*value) {
	span := func(v *value) (from, to units.Time) {
		if v.get("for") == nil {
			return v.get("at").time(), units.Never
		}
		return v.get("at").time(), v.get("at").time() + v.get("for").time()
	}
	slices.SortStableFunc(sets, func(x, y *value) int { return cmp.Compare(x.get("at").n, y.get("at").n) })
	var instants []units.Time
	for _, v := range sets {
		from, to := span(v)
		if instants = append(instants, from); to != units.Never {
			instants = append(instants, to)
		}
	}
	slices.Sort(instants)
	instants = slices.Compact(instants)
	ports := 0
	for _, ends := range b.ends {
		ports += len(ends)
	}
	if len(sets) > mostSets || len(instants)*ports > mostChanged {
		b.add(sets[0].at, "%d set events on %d ports are above the limit: %d events, and %d for ports times changes", len(sets), ports, mostSets, mostChanged)
		return
	}
	start := newTable(b.top)
	for _, f := range setKey.fields {
		start.put(f.name, b.recipe.source.get(f.name))
	}
	for _, now := range instants {
		source, latest := start, sets[0]
		for _, v := range sets {
			if from, to := span(v); from <= now && now < to {
				source, latest = prune(rootKey, merge(rootKey, source, v.get("set"))), v
			}
		}
		nodes := b.devices(source).nodes()
		if what := fixedDifference(b.Nodes, nodes); what != "" {
			b.add(latest.get("set").at, "an event cannot change %s", what)
		}
		if b.any() {
			return
		}
		b.Changes = append(b.Changes, Change{At: now, Nodes: nodes})
	}
}

// fixedDifference names a setting that differs, and cannot while a run lasts.
func fixedDifference(before, after []Node) string {
	for id, n := range after {
		was, is := before[id].Host, n.Host
		switch {
		case is == nil:
			if key := n.Ports[0].Switch.FixedDifference(before[id].Ports[0].Switch); key != "" {
				return key
			}
		case is.NIC.MTU != was.NIC.MTU:
			return "mtu"
		case is.NIC.DataDSCP != was.NIC.DataDSCP:
			return "data_dscp, which a flow takes as the run begins: start another flow with its own dscp"
		case is.NIC.FixedDifference(&was.NIC) != "":
			return is.NIC.FixedDifference(&was.NIC) + ", which a queue pair keeps from its start"
		case is.NIC.Profile != was.NIC.Profile:
			return "profile"
		case is.Netns != was.Netns || is.Interface != was.Interface || is.Assist != was.Assist:
			return "netns, interface or assist"
		}
	}
	return ""
}
