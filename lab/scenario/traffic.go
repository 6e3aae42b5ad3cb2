package scenario

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// The sizes of a UDP frame, with its FCS.
const (
	smallestFrame   units.Bytes = 64
	smallestFrameV6 units.Bytes = 66
	largestFrame    units.Bytes = 9216
)

func (b *builder) flows(entries *value) {
	qps := 0
	for _, v := range entries.or().items {
		f := Flow{
			From: b.hostList(v.get("from")), To: b.hostList(v.get("to")), Among: b.hostList(v.get("among")), Via: b.nodes(v.get("via")),
			ECN: map[string]wire.ECN{"off": wire.NotECT, "ect0": wire.ECT0, "ect1": wire.ECT1}[v.get("ecn").text],
		}
		bind(flowKey, v, &f)
		for _, pair := range v.get("sizes").or().items {
			f.Sizes = append(f.Sizes, SizePoint{pair.items[0].bytes(), pair.items[1].share()})
		}
		if v.get("list") != nil {
			b.listed(&f, v)
		}
		if b.checkFlowKeys(&f, v); f.Collective == "" {
			f.Algorithm, f.PXN = "", false
		}
		f.VLAN = b.tag(&f, v)
		b.checkPaths(&f, v)
		if qps += f.pairs() * f.QPs; qps > mostQPs {
			b.add(v.at, "the flows need more queue pairs than the limit of %d", mostQPs)
			return
		}
		b.Flows = append(b.Flows, f)
	}
}

// pairs is how many pairs of hosts the entry joins when it starts, at most.
func (f *Flow) pairs() int {
	switch {
	case f.Collective == AllToAllCollective:
		return len(f.Among) * (len(f.Among) - 1) * max(f.Channels, 1)
	case f.Collective != "":
		return len(f.Among) * max(f.Channels, 2)
	}
	switch f.Pattern {
	case Pairs:
		return len(f.From) * len(f.To)
	case Listed:
		return len(f.Transfers)
	case AllToAll:
		return len(f.Among) * (len(f.Among) - 1)
	}
	return len(f.Among)
}

func (b *builder) hostList(v *value) []NodeID {
	ids := b.nodes(v)
	if i := slices.IndexFunc(ids, func(id NodeID) bool { return !b.isHost(id) }); i >= 0 {
		b.add(v.at, "%s is a switch, and flows run between hosts (a host has one link, and is not listed under switches)", b.names[ids[i]])
		return nil
	}
	return ids
}

// checkFlowKeys refuses keys that are missing, or that the rest would leave unused.
func (b *builder) checkFlowKeys(f *Flow, v *value) {
	refuse := func(why string, names ...string) {
		for _, name := range names {
			if key := v.get(name); key != nil {
				b.add(key.at, "%s %s", name, why)
			}
		}
	}
	b.checkCollective(f, v)
	if f.Pattern == Listed {
		refuse("does not go with a list, whose flows have their own hosts, sizes and starts", "from", "to", "among", "pattern", "collective", "size", "duration", "every")
	} else if f.Collective != "" {
		refuse("does not go with a collective: list its hosts in among", "from", "to", "pattern")
		b.need(v, "a collective", "among", "size")
	} else if f.Pattern == Pairs {
		refuse("needs a collective, or a pattern: permutation, all-to-all, ring-allreduce or poisson", "among")
		if v.get("among") == nil {
			b.need(v, "a flow", "from", "to")
		}
	} else {
		refuse("does not go with a pattern: list its hosts in among", "from", "to")
		b.need(v, "the pattern "+string(f.Pattern), "among")
	}
	switch f.Pattern {
	case Poisson:
		b.need(v, "the pattern poisson", "load", "sizes")
		refuse("does not go with poisson, whose flows are drawn from load and sizes", "size", "every", "count")
	case RingAllReduce:
		b.need(v, "the pattern ring-allreduce", "size")
		if f.Op == UDP {
			refuse("udp cannot carry an all-reduce, whose steps wait for every byte", "op")
		}
		fallthrough
	default:
		refuse("needs pattern: poisson", "load", "sizes")
		if f.Size == 0 {
			refuse("repeats a flow of a set size: add size", "every")
		} else {
			refuse("ends a flow with no size: keep one of the two (to end repeats, use count)", "duration")
		}
		if f.Every == 0 {
			refuse("counts repeats: add every (for flows side by side, use qps)", "count")
		}
	}
	if f.Op == UDP {
		refuse("does not go with udp, which has no sequence numbers", "psn")
		least := smallestFrame
		if f.IP == 6 {
			least = smallestFrameV6
			if v.get("vlan") != nil || v.get("pcp") != nil {
				least += 4
			}
		}
		if f.Message < least || f.Message > largestFrame {
			b.add(v.get("message").at, "message is the size of a udp frame, from %d to %d bytes", least, largestFrame)
		}
	}
	if b.Duration > 0 && f.Start >= b.Duration {
		b.add(v.get("start").at, "%s starts at %v, but the run ends at %v", f.Name, f.Start, b.Duration)
	}
}

// checkCollective goes by values, since a saved scenario has the defaults written out.
func (b *builder) checkCollective(f *Flow, v *value) {
	refuse := func(name string, wrong bool, why string) {
		if wrong {
			b.add(v.get(name).at, "%s %s", name, why)
		}
	}
	is, direct := f.Collective != "", f.Collective == AllToAllCollective || f.Collective == Gather
	const own = "does not go with a collective, whose messages and window are NCCL's"
	refuse("algorithm", f.Algorithm == "tree" && f.Collective != AllReduce, "tree needs collective: all-reduce")
	refuse("channels", f.Channels > 0 && !is, "needs a collective (for queue pairs side by side, use qps)")
	refuse("pxn", !f.PXN && !direct, "is for the collectives all-to-all and gather")
	refuse("op", is && f.Op != Write, "does not go with a collective, which NCCL sends as WRITEs")
	refuse("message", is && f.Op == Write && f.Message != 64*units.KiB, own)
	refuse("outstanding", is && f.Outstanding > 0, own)
	refuse("rate", is && f.Rate > 0, own)
	refuse("outstanding", !is && f.Op == UDP && f.Outstanding > 0, "does not go with udp, which has no ACKs")
	server := func(id NodeID) int { return int(id) / max(b.Servers.NICs, 1) }
	refuse("among", is && len(f.Among) > 1 && !slices.ContainsFunc(f.Among, func(id NodeID) bool { return server(id) != server(f.Among[0]) }),
		"has the hosts of one server, so the collective would not touch the fabric: add those of another")
}

func (b *builder) tag(f *Flow, v *value) *wire.Tag {
	vlan, pcp := v.get("vlan"), v.get("pcp")
	if vlan == nil && pcp == nil {
		return nil
	}
	priority := wire.Priority(pcp.int())
	if pcp == nil && f.DSCP != nil {
		priority = wire.Priority(*f.DSCP / 8)
	} else if pcp == nil {
		for i, id := range slices.Concat(f.From, f.Among) {
			own := wire.Priority(b.Nodes[id].Host.NIC.DataDSCP / 8)
			if i > 0 && own != priority {
				b.add(vlan.at, "the senders of %s differ in data_dscp, so it needs a pcp", f.Name)
			}
			priority = own
		}
	}
	return new(wire.NewTag(uint16(vlan.int()), priority))
}

func (b *builder) checkPaths(f *Flow, v *value) {
	switch {
	case len(f.To) == 1 && slices.Contains(f.From, f.To[0]):
		b.add(v.get("to").at, "%s would send to itself: take it out of from", b.names[f.To[0]])
	case len(f.From) == 1 && slices.Contains(f.To, f.From[0]):
		b.add(v.get("to").at, "%s would send to itself: take it out of to", b.names[f.From[0]])
	case len(f.Among) == 1 && f.Pattern != Listed:
		b.add(v.get("among").at, "among needs at least two hosts")
	}
	hosts := slices.Concat(f.From, f.To, f.Among)
	// A collective or a list may keep to rails that nothing joins; the plan finds out.
	if len(hosts) == 0 || (f.Collective != "" || f.Pattern == Listed) && len(f.Via) == 0 {
		return
	}
	apart := func(id NodeID) bool { return b.island[id] != b.island[hosts[0]] }
	if i := slices.IndexFunc(hosts, apart); i >= 0 {
		b.add(v.at, "no path joins %s and %s: add a link", b.names[hosts[0]], b.names[hosts[i]])
	}
	for _, id := range f.Via {
		if b.isHost(id) {
			b.add(v.get("via").at, "via lists switches, and %s is a host", b.names[id])
		} else if apart(id) {
			b.add(v.get("via").at, "no path joins %s and %s: add a link", b.names[hosts[0]], b.names[id])
		}
	}
}
