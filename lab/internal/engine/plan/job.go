package plan

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/collective"
	"rocelab/lab/scenario"
)

// Job is an entry of flows that is a collective. Its connections begin at First, one for each edge that is not local.
type Job struct {
	*collective.Graph
	Entry, First int
}

// TakesTurns reports whether each step goes whole on one queue pair, and the next on the next.
func (c *Connection) TakesTurns() bool { return c.Edge != nil && c.Edge.Window > 0 }

// Bytes is what one round moves, and zero where that has no end.
func (c *Connection) Bytes() units.Bytes {
	if c.Edge != nil {
		return c.Edge.Bytes
	}
	return c.Size
}

// OnWire is what one round of an edge takes of a link.
func (p *Plan) OnWire(c *Connection) (total units.Bytes) {
	size := p.frameSizes(c)
	message := func(bytes units.Bytes) units.Bytes {
		if bytes == 0 {
			return 0
		}
		full := (bytes - 1) / c.MTU
		return size.data(full == 0, bytes-full*c.MTU, c.MTU) + min(full, 1)*(size.first+c.MTU) + max(full-1, 0)*(size.middle+c.MTU)
	}
	steps := units.Bytes(c.Steps)
	if c.TakesTurns() {
		small, larger := c.Bytes()/steps, c.Bytes()%steps
		return larger*message(small+1) + (steps-larger)*message(small)
	}
	for qp := range c.QPs {
		total += steps * (c.Share(qp)/c.Flow.Message*message(c.Flow.Message) + message(c.Share(qp)%c.Flow.Message))
	}
	return total
}

// Limit is a time below which a round cannot finish, and the place that sets it.
type Limit struct {
	Time units.Time
	At   scenario.PortID
}

// Raise takes another limit, if it is the higher.
func (l *Limit) Raise(t units.Time, at scenario.PortID) {
	if t > l.Time {
		*l = Limit{t, at}
	}
}

// Limits is what the bytes of one round take, with nothing idle and every switch's uplinks evenly loaded.
type Limits struct {
	// Line has no NIC slower than the median, and NICs has each as it is.
	Line, NICs Limit
	NVLink     Limit
	// Uplinks has those of each switch as fast as its fastest, and SlowUplinks has them as they are.
	Uplinks, SlowUplinks Limit
}

// Ideal is the least time for a round on this fabric.
func (l *Limits) Ideal() units.Time { return max(l.NICs.Time, l.NVLink.Time, l.SlowUplinks.Time) }

// Limits works them out for a job, in a run whose settings changed as listed.
func (p *Plan) Limits(job *Job, changes []scenario.Change) (l Limits) {
	// Each node's bytes outwards, inwards and over NVLink. A switch has what crosses its uplinks.
	loads := make([]struct{ out, in, local units.Bytes }, len(p.Nodes))
	c := p.Connections[job.First:]
	for _, e := range job.Edges {
		if e.Local {
			loads[e.From].local += e.Bytes
			continue
		}
		bytes := p.OnWire(&c[0])
		for _, at := range p.cuts(&c[0]) {
			if at.inwards {
				loads[at.node].in += bytes
			} else {
				loads[at.node].out += bytes
			}
		}
		c = c[1:]
	}
	var rates []units.Rate
	for _, host := range p.Flows[job.Entry].Among {
		rates = append(rates, p.Nodes[host].Ports[0].Link.Rate)
	}
	slices.Sort(rates)
	for n, load := range loads {
		at, node, bytes := scenario.PortID{Node: scenario.NodeID(n)}, &p.Nodes[n], max(load.out, load.in)
		if load.local > 0 {
			l.NVLink.Raise(p.Servers.NVLink.Rate.TimeFor(load.local), at)
		}
		switch {
		case bytes == 0:
		case node.Host == nil:
			even, all, slowest := p.uplinks(at.Node)
			l.Uplinks.Raise(even.TimeFor(bytes), slowest)
			l.SlowUplinks.Raise(all.TimeFor(bytes), slowest)
		default:
			l.Line.Raise(max(rates[len(rates)/2], node.Ports[0].Link.Rate).TimeFor(bytes), at)
			l.NICs.Raise(node.Ports[0].Link.Rate.TimeFor(bytes), at)
			l.NICs.Raise(fastestDrain(at.Node, p.Nodes, changes).TimeFor(load.in), at)
		}
	}
	return l
}

// fastestDrain is the most that a host's receiver takes, under any of the settings of a run.
func fastestDrain(host scenario.NodeID, first []scenario.Node, changes []scenario.Change) units.Rate {
	drain := func(nodes []scenario.Node) units.Rate {
		if rx := nodes[host].Host.NIC.Rx; rx != nil {
			return rx.Rate
		}
		return nodes[host].Ports[0].Link.Rate
	}
	fastest := drain(first)
	for _, c := range changes {
		fastest = max(fastest, drain(c.Nodes))
	}
	return fastest
}

// cut is a host's link or an edge switch's uplinks, in one direction.
type cut struct {
	node    scenario.NodeID
	inwards bool
}

// cuts lists those that a connection's data must cross, whatever its path.
func (p *Plan) cuts(c *Connection) []cut {
	cuts := []cut{{c.From, false}, {c.To, true}}
	if from, to := p.Nodes[c.From].Ports[0].Peer.Node, p.Nodes[c.To].Ports[0].Peer.Node; from != to && from != c.To {
		cuts = append(cuts, cut{from, false}, cut{to, true})
	}
	return cuts
}

// uplinks sums a switch's links to other switches: were all like the fastest, and as they are.
func (p *Plan) uplinks(sw scenario.NodeID) (even, all units.Rate, slowest scenario.PortID) {
	var count, most, least units.Rate
	for i, port := range p.Nodes[sw].Ports {
		if rate := port.Link.Rate; p.Nodes[port.Peer.Node].Host == nil {
			if count, all, most = count+1, all+rate, max(most, rate); count == 1 || rate < least {
				least, slowest = rate, scenario.PortID{Node: sw, Port: i}
			}
		}
	}
	return count * most, all, slowest
}
