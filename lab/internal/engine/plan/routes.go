package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
)

// Routes gives every switch all the shortest paths to each host, over the
// links between switches that are up.
func (p *Plan) Routes(up func(scenario.PortID) bool) []*dataplane.Router {
	hosts := slices.IndexFunc(p.Nodes, func(n scenario.Node) bool { return n.Host == nil })
	routers := make([]*dataplane.Router, len(p.Nodes))
	if hosts < 0 {
		return routers
	}
	for n := hosts; n < len(p.Nodes); n++ {
		routers[n] = p.newRouter(scenario.NodeID(n))
	}
	var ports []int
	for edge := hosts; edge < len(p.Nodes); edge++ {
		var attached []wire.Addr
		for i, port := range p.Nodes[edge].Ports {
			if host := port.Peer.Node; int(host) < hosts {
				attached = append(attached, Addr(host, 4))
				routers[edge].SetRoute(attached[len(attached)-1:], []int{i})
			}
		}
		if len(attached) == 0 {
			continue
		}
		hops := p.hopsTo(scenario.NodeID(edge), up)
		for n := hosts; n < len(p.Nodes); n++ {
			if hops[n] <= 0 {
				continue
			}
			ports = p.toward(ports[:0], scenario.NodeID(n), hops, up)
			routers[n].SetRoute(attached, ports)
		}
	}
	return routers
}

func (p *Plan) newRouter(n scenario.NodeID) *dataplane.Router {
	c := dataplane.RouterConfig{
		Networks: [2]wire.Addr{wire.AddrFrom(Network4.Addr()), wire.AddrFrom(Network6.Addr())},
		Pins:     p.pins[n], Salt: p.random(p.Nodes[n].Name).Uint64(),
	}
	if p.Routed {
		for i, port := range p.Nodes[n].Ports {
			c.Hops = append(c.Hops, dataplane.Hop{Src: p.MAC(scenario.PortID{Node: n, Port: i}), Dst: p.MAC(port.Peer)})
		}
	}
	r := dataplane.NewRouter(c)
	r.FreezePins()
	return r
}

// hopsTo is each switch's distance from one of them, and -1 for what cannot reach it.
func (p *Plan) hopsTo(target scenario.NodeID, up func(scenario.PortID) bool) []int {
	hops := slices.Repeat([]int{-1}, len(p.Nodes))
	hops[target] = 0
	for queue := []scenario.NodeID{target}; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		for i := range p.Nodes[n].Ports {
			peer := p.Nodes[n].Ports[i].Peer.Node
			if hops[peer] < 0 && p.Nodes[peer].Host == nil && up(scenario.PortID{Node: n, Port: i}) {
				hops[peer] = hops[n] + 1
				queue = append(queue, peer)
			}
		}
	}
	return hops
}

// toward appends the ports of n that lead one hop nearer.
func (p *Plan) toward(ports []int, n scenario.NodeID, hops []int, up func(scenario.PortID) bool) []int {
	for i := range p.Nodes[n].Ports {
		if hops[p.Nodes[n].Ports[i].Peer.Node] == hops[n]-1 && up(scenario.PortID{Node: n, Port: i}) {
			ports = append(ports, i)
		}
	}
	return ports
}

// pin routes a queue pair through the switches of via, by a shortest path from each
// to the next. Its ACKs come back the same way.
func (p *Plan) pin(c *Connection, qp int, random *rand.Rand) error {
	always := func(scenario.PortID) bool { return true }
	data := p.Addressing(c, qp, false)
	at := p.Nodes[c.From].Ports[0].Peer.Node
	seen := []scenario.NodeID{at}
	for _, stop := range append(slices.Clone(c.Flow.Via), p.Nodes[c.To].Ports[0].Peer.Node) {
		hops := p.hopsTo(stop, always)
		if hops[at] < 0 {
			return fmt.Errorf("no path leads from %s to %s; add a link or change via", p.Nodes[at].Name, p.Nodes[stop].Name)
		}
		for at != stop {
			choices := slices.DeleteFunc(p.toward(nil, at, hops, always), func(i int) bool {
				return slices.Contains(seen, p.Nodes[at].Ports[i].Peer.Node)
			})
			if len(choices) == 0 {
				return fmt.Errorf("from %s to %s, via turns back at %s and would cross a switch twice; list the switches in the order in which the data meets them",
					p.Nodes[c.From].Name, p.Nodes[c.To].Name, p.Nodes[at].Name)
			}
			out := scenario.PortID{Node: at, Port: choices[random.IntN(len(choices))]}
			in := p.Port(out).Peer
			p.addPin(out, dataplane.FlowKey{Src: data.Src, Dst: data.Dst, SrcPort: data.SrcPort})
			p.addPin(in, dataplane.FlowKey{Src: data.Dst, Dst: data.Src, SrcPort: data.SrcPort})
			at, seen = in.Node, append(seen, in.Node)
		}
	}
	return nil
}

func (p *Plan) addPin(out scenario.PortID, key dataplane.FlowKey) {
	if p.pins[out.Node] == nil {
		p.pins[out.Node] = map[dataplane.FlowKey]int{}
	}
	p.pins[out.Node][key] = out.Port
}

// Follow lists the ports that send a packet on its way from a host, and
// reports whether it reaches the host that it is addressed to.
func (p *Plan) Follow(routers []*dataplane.Router, from scenario.NodeID, packet wire.Packet) ([]scenario.PortID, bool) {
	path := append(make([]scenario.PortID, 0, 4), scenario.PortID{Node: from})
	for range packet.TTL {
		at := p.Port(path[len(path)-1]).Peer.Node
		if routers[at] == nil {
			return path, Addr(at, int(packet.IPVersion)) == packet.DstIP
		}
		port, ok := routers[at].Route(&packet)
		if !ok {
			break
		}
		path = append(path, scenario.PortID{Node: at, Port: port})
	}
	return path, false
}

func (p *Plan) trace() error {
	balanced := false
	for n := range p.Nodes {
		balanced = balanced || p.Balance(scenario.NodeID(n)) != dataplane.ECMP
	}
	for i := range p.Connections {
		c := &p.Connections[i]
		for qp := range c.QPs {
			path, ok := p.Follow(p.Routers, c.From, p.Packet(c, qp, false))
			if c.QPs[qp].Path = path; !ok {
				return fmt.Errorf("flow %q: %s cannot reach %s in 63 hops or fewer; add a link between their switches",
					c.Flow.Name, p.Nodes[c.From].Name, p.Nodes[c.To].Name)
			}
			var trip units.Time
			for _, id := range path {
				l := p.Port(id).Link
				trip += 2*l.Delay + l.Rate.TimeFor(c.MTU)
			}
			p.RoundTrip = max(p.RoundTrip, trip)
			c.QPs[qp].Spread = balanced && p.spreads(c, qp)
		}
	}
	return nil
}
