package plan

import (
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
)

// Way is a part of a queue pair's data that crosses a switch from one port to another.
type Way struct {
	In, Out scenario.PortID
	Share   float64
	// Hop counts the links behind it, from 1.
	Hop int
}

// Balance is how a node picks among equal ports, which on a host is not at all.
func (p *Plan) Balance(n scenario.NodeID) dataplane.Balance {
	if node := &p.Nodes[n]; node.Host == nil && len(node.Ports) > 0 && p.Routed {
		return dataplane.Balance(node.Ports[0].Switch.Balance)
	}
	return dataplane.ECMP
}

// Ways is all that a queue pair's data may take, with equal shares wherever a switch picks as frames come.
func (p *Plan) Ways(routers []*dataplane.Router, c *Connection, qp int) []Way {
	return p.WaysOf(routers, c.From, p.Packet(c, qp, false))
}

// WaysOf is Ways for any packet from a host.
func (p *Plan) WaysOf(routers []*dataplane.Router, from scenario.NodeID, packet wire.Packet) []Way {
	var even []dataplane.PortUse
	return p.waysBy(routers, from, packet, func(n scenario.NodeID, packet *wire.Packet) []dataplane.PortUse {
		if even = even[:0]; p.Balance(n) != dataplane.ECMP {
			for _, port := range routers[n].Choices(packet) {
				even = append(even, dataplane.PortUse{Port: port, Bytes: 1})
			}
		}
		return even
	})
}

// WaysBy follows a queue pair's data hop by hop. At each switch it parts as used says, or where that says nothing, goes as routed.
func (p *Plan) WaysBy(routers []*dataplane.Router, c *Connection, qp int, used func(scenario.NodeID, *wire.Packet) []dataplane.PortUse) []Way {
	return p.waysBy(routers, c.From, p.Packet(c, qp, false), used)
}

func (p *Plan) waysBy(routers []*dataplane.Router, from scenario.NodeID, packet wire.Packet, used func(scenario.NodeID, *wire.Packet) []dataplane.PortUse) (ways []Way) {
	type arrival struct {
		at    scenario.PortID
		share float64
	}
	front, passed := []arrival{{p.Nodes[from].Ports[0].Peer, 1}}, []scenario.NodeID{}
	for hop := 1; len(front) > 0; hop++ {
		var next []arrival
		for _, a := range front {
			n := a.at.Node
			// What was seen before and after a change of routes may add up to a loop.
			if routers[n] == nil || slices.Contains(passed, n) {
				continue
			}
			uses := used(n, &packet)
			if port, ok := routers[n].Route(&packet); ok && len(uses) == 0 {
				uses = []dataplane.PortUse{{Port: port, Bytes: 1}}
			}
			var total float64
			for _, u := range uses {
				total += float64(u.Bytes)
			}
			for _, u := range uses {
				w := Way{a.at, scenario.PortID{Node: n, Port: u.Port}, a.share * float64(u.Bytes) / total, hop}
				peer := p.Port(w.Out).Peer
				if i := slices.IndexFunc(next, func(b arrival) bool { return b.at == peer }); i >= 0 {
					next[i].share += w.Share
				} else {
					next = append(next, arrival{peer, w.Share})
				}
				ways = append(ways, w)
			}
		}
		for _, a := range front {
			passed = append(passed, a.at.Node)
		}
		front = next
	}
	return ways
}

// PortsOf lists the ports that send along some ways, from the host's own, each once.
func PortsOf(from scenario.NodeID, ways []Way) []scenario.PortID {
	ports := []scenario.PortID{{Node: from}}
	for _, w := range ways {
		if !slices.Contains(ports, w.Out) {
			ports = append(ports, w.Out)
		}
	}
	return ports
}

// spreads reports whether some switch may move a queue pair among paths.
func (p *Plan) spreads(c *Connection, qp int) bool {
	packet := p.Packet(c, qp, false)
	return slices.ContainsFunc(c.QPs[qp].Path, func(id scenario.PortID) bool {
		return p.Balance(id.Node) != dataplane.ECMP && len(p.Routers[id.Node].Choices(&packet)) > 1
	})
}
