package plan

import (
	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Size is how large a run will be.
type Size struct {
	// Rows counts the flows of its result, and QPs the queue pairs that start together.
	Ports, Connections, Rows, QPs int
	// Edges counts those of its collectives, and Ways the switches at which it may be recorded where a queue pair went.
	Edges, Ways int
}

// SizeOf counts without making the plan, and gives nothing for a run that is over its limits.
// A Poisson entry has about as many flows as it will draw, and few of them run at once.
func SizeOf(s *scenario.Scenario) (size Size) {
	p := &Plan{Scenario: s, Routed: isRouted(s)}
	for range p.Ports {
		size.Ports++
	}
	wide := p.widestSpread()
	for entry := range p.Flows {
		f, qps := &p.Flows[entry], 0
		rows := p.rounds(f)
		if f.Op == scenario.UDP {
			rows = 1 // nothing tells its rounds apart
		}
		graph, pairs := p.pairs(f, p.random("size"))
		if graph != nil {
			size.Edges += len(graph.Edges)
		}
		for pair := range pairs {
			size.Connections, size.Rows = size.Connections+1, size.Rows+rows
			if wide > 0 {
				ways, bytes := wide, pair.size
				if pair.edge != nil {
					bytes = pair.edge.Bytes
				}
				if bytes > 0 { // each packet takes one way
					ways = int(min(units.Bytes(wide), (bytes/units.Bytes(pair.qps(f))/p.Nodes[pair.from].Host.NIC.MTU+1)*units.Bytes(rows)))
				}
				size.Ways += pair.qps(f) * (ways + 2)
			}
			if qps += pair.qps(f); qps > MaxQPs || size.Rows > MaxRounds {
				return Size{}
			}
		}
		if f.Pattern != scenario.Poisson && f.Pattern != scenario.Listed {
			size.QPs = max(size.QPs, qps)
		}
	}
	return size
}

// widestSpread is the most uplinks among which a switch with hosts picks as frames come, or zero if none does.
func (p *Plan) widestSpread() (widest int) {
	for n := range p.Nodes {
		if p.Balance(scenario.NodeID(n)) == dataplane.ECMP {
			continue
		}
		uplinks := 0
		for _, port := range p.Nodes[n].Ports {
			if p.Nodes[port.Peer.Node].Host == nil {
				uplinks++
			}
		}
		if uplinks < len(p.Nodes[n].Ports) {
			widest = max(widest, uplinks)
		}
	}
	return widest
}
