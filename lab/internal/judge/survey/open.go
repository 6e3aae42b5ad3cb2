package survey

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// traceOpen turns every host's class from every port of a switch to every
// other. Ports with the same settings enter as one, which keeps that linear.
func (t *Traffic) traceOpen() {
	var senders []scenario.NodeID // one for each DSCP
	for n, node := range t.Nodes {
		if node.Host != nil && len(node.Ports) > 0 && !slices.ContainsFunc(senders, func(s scenario.NodeID) bool {
			return t.Nodes[s].Host.NIC.DataDSCP == node.Host.NIC.DataDSCP
		}) {
			senders = append(senders, scenario.NodeID(n))
		}
	}
	loop := t.longestLoop()
	for n, node := range t.Nodes {
		if node.Host != nil {
			continue
		}
		alike := t.alike(scenario.NodeID(n))
		for i, port := range node.Ports {
			out := scenario.PortID{Node: scenario.NodeID(n), Port: i}
			for _, group := range alike {
				// The port after out stands for its group, so that each gets a turn.
				at, own := slices.BinarySearch(group, i)
				others := len(group)
				if own {
					at, others = at+1, others-1
				}
				in := scenario.PortID{Node: out.Node, Port: group[at%len(group)]}
				from := senders
				if peer := t.Port(in).Peer.Node; t.Nodes[peer].Host != nil {
					from = []scenario.NodeID{peer}
				}
				for _, sender := range from[:len(from)*min(others, 1)] {
					to := port.Peer.Node
					if t.Nodes[to].Host == nil {
						to = sender
					}
					t.Turns = append(t.Turns, Turn{
						In: in, Out: out, Class: t.openClass(sender), From: sender, To: to,
						Offered: t.Port(in).Link.Rate, Loop: loop, Ports: others,
					})
				}
			}
		}
	}
}

// openClass tags a host's frames where its switch trusts the tag, as one would
// have to for that setting to work.
func (t *Traffic) openClass(host scenario.NodeID) Class {
	nic, facing := &t.Nodes[host].Host.NIC, t.Port(t.Nodes[host].Ports[0].Peer).Switch
	c := Class{DSCP: nic.DataDSCP, ECT: true, RoCE: true}
	if facing != nil && facing.QoS.TrustPCP {
		c.Tagged, c.PCP = true, wire.Priority(nic.DataDSCP/8)
	}
	return c
}

// alike groups a switch's ports by their settings, their link and their peer's settings.
func (t *Traffic) alike(n scenario.NodeID) (groups [][]int) {
	type key struct {
		own, peer *scenario.Switch
		host      *scenario.Host
		link      scenario.Link
	}
	index := map[key]int{}
	for i, port := range t.Nodes[n].Ports {
		k := key{port.Switch, t.Port(port.Peer).Switch, t.Nodes[port.Peer.Node].Host, port.Link}
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], i)
	}
	return groups
}

// longestLoop is that from the host on the longest cable to any other.
func (t *Traffic) longestLoop() (longest units.Time) {
	var hosts []scenario.NodeID
	for n, node := range t.Nodes {
		if node.Host != nil && len(node.Ports) > 0 {
			hosts = append(hosts, scenario.NodeID(n))
		}
	}
	if len(hosts) == 0 {
		return 0
	}
	from := slices.MaxFunc(hosts, func(a, b scenario.NodeID) int {
		return int(t.roundTrip(scenario.PortID{Node: a}) - t.roundTrip(scenario.PortID{Node: b}))
	})
	for _, to := range hosts {
		for _, ends := range [][2]scenario.NodeID{{from, to}, {to, from}} {
			if path, ok := t.Follow(t.Routers, ends[0], probe(ends[0], ends[1])); ok && to != from {
				longest = max(longest, t.loop(path, ends[1]))
			}
		}
	}
	return longest
}

func probe(from, to scenario.NodeID) wire.Packet {
	return wire.Packet{Kind: wire.RoCE, IPVersion: 4, TTL: 64, SrcIP: plan.Addr(from, 4), DstIP: plan.Addr(to, 4)}
}
