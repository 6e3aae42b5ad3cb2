// Package survey works out, without a run, which traffic meets which queue
// under which settings. Lint judges a survey, and the diagnosis reads a run by one.
package survey

import (
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/scenario"
)

// Class is what a switch can tell of a frame.
type Class struct {
	DSCP wire.DSCP
	// PCP counts only where Tagged is set.
	PCP               wire.Priority
	Tagged, ECT, RoCE bool
}

// Priority is the one that a port gives the class.
func (c Class) Priority(qos *link.QoS) wire.Priority {
	p := wire.Packet{IPVersion: 4, Class: wire.NewTrafficClass(c.DSCP, wire.NotECT), Tagged: c.Tagged, Tag: wire.NewTag(0, c.PCP)}
	return qos.Classify(&p)
}

// Turn is the traffic of one class from one port of a switch to another.
type Turn struct {
	In, Out scenario.PortID
	Class   Class
	// Flow, From and To are those of its first queue pair. Flow is nil in an open survey.
	Flow     *scenario.Flow
	From, To scenario.NodeID
	// Senders has one of its senders for each controller among them.
	Senders []scenario.NodeID
	// Offered is the most that it can bring, which the rate of In bounds.
	Offered units.Rate
	// QPs counts its queue pairs, and Held the endless ones for which Out is the tightest port.
	QPs, Held int
	// Portions counts a queue pair that is spread over several paths by the share of it that comes this way.
	Portions float64
	// Loop is the longest time from a mark until the slower data arrives.
	Loop units.Time
	// Ports is how many ports In stands for: 1, except in an open survey.
	Ports int
}

// Traffic is where a plan's frames go.
type Traffic struct {
	*plan.Plan
	// Open is set where the scenario has no flows, or real hosts take part. Any
	// host may then send to any other, so each port of a switch is taken to feed every other.
	Open bool
	// Turns is ordered by Out and then by In.
	Turns []Turn
	// Routers are the plan's, except in a Detour.
	Routers []*dataplane.Router
	// Detours is empty in an open survey, which has every port already.
	Detours []*Detour

	rerouted bool
}

// Trace follows every queue pair.
func Trace(p *plan.Plan) *Traffic {
	t := &Traffic{Plan: p, Open: len(p.Flows) == 0 || p.Live != nil, Routers: p.Routers}
	if t.trace(); !t.Open {
		t.traceDetours()
	}
	return t
}

func (t *Traffic) trace() {
	if t.Open {
		t.traceOpen()
		for i := range t.Turns {
			t.Turns[i].Senders = []scenario.NodeID{t.Turns[i].From}
		}
	} else {
		t.traceQPs()
	}
	slices.SortStableFunc(t.Turns, func(a, b Turn) int {
		if a.Out != b.Out {
			return advice.Compare(a.Out, b.Out)
		}
		return advice.Compare(a.In, b.In)
	})
}

// ClassOf is that of a connection's data.
func ClassOf(c *plan.Connection) Class {
	class := Class{DSCP: c.Class.DSCP(), ECT: c.Class.ECN() != wire.NotECT, RoCE: c.Flow.Op != scenario.UDP}
	if c.Flow.VLAN != nil {
		class.Tagged, class.PCP = true, c.Flow.VLAN.PCP()
	}
	return class
}

func (t *Traffic) traceQPs() {
	type key struct {
		node, in, out int32
		class         Class
	}
	index, tightest := map[key]int{}, t.tightest()
	var ways []plan.Way
	for i := range t.Connections {
		c := &t.Connections[i]
		class := ClassOf(c)
		for n := range c.QPs {
			qp := t.qp(c, n)
			loop, held := t.loop(qp.Path, c.To), tightest(c, qp)
			if ways = ways[:0]; qp.Spread {
				ways = t.Ways(t.Routers, c, n)
			}
			for hop := 1; hop < len(qp.Path) && !qp.Spread; hop++ {
				ways = append(ways, plan.Way{In: t.Port(qp.Path[hop-1]).Peer, Out: qp.Path[hop], Share: 1, Hop: hop})
			}
			counted := scenario.PortID{Node: -1}
			for _, w := range ways {
				in, out := w.In, w.Out
				k := key{int32(in.Node), int32(in.Port), int32(out.Port), class}
				n, ok := index[k]
				if !ok {
					n, index[k] = len(t.Turns), len(t.Turns)
					t.Turns = append(t.Turns, Turn{In: in, Out: out, Class: class, Flow: c.Flow, From: c.From, To: c.To, Ports: 1})
				}
				turn := &t.Turns[n]
				if own := t.Nodes[c.From].Host.NIC.Controller; !slices.ContainsFunc(turn.Senders, func(h scenario.NodeID) bool { return t.Nodes[h].Host.NIC.Controller == own }) {
					turn.Senders = append(turn.Senders, c.From)
				}
				turn.Offered, turn.Loop = min(turn.Offered+units.Rate(w.Share*float64(t.Offer(c))), t.Port(in).Link.Rate), max(turn.Loop, loop)
				turn.Portions += w.Share
				// Where its ways meet again, it is still one queue pair.
				if out != counted {
					if turn.QPs, counted = turn.QPs+1, out; w.Hop == held {
						turn.Held++
					}
				}
			}
		}
	}
}

// Offer is the most that one queue pair of a connection sends.
func (t *Traffic) Offer(c *plan.Connection) units.Rate {
	rate := t.Nodes[c.From].Ports[0].Link.Rate
	if c.Flow.Rate > 0 {
		rate = min(rate, c.Flow.Rate)
	}
	return rate / units.Rate(len(c.QPs))
}

// tightest returns a function that gives the hop at which an endless queue pair's
// equal share is least. That is 0 for its own NIC, and for any other queue pair.
func (t *Traffic) tightest() func(*plan.Connection, plan.QP) int {
	endless := func(c *plan.Connection) bool {
		return c.Size == 0 && c.Flow.Op != scenario.UDP && (c.Flow.Duration == 0 || t.Duration > 0 && c.Start+c.Flow.Duration >= t.Duration)
	}
	sharing := map[scenario.PortID]units.Rate{}
	for i := range t.Connections {
		if c := &t.Connections[i]; endless(c) {
			for n := range c.QPs {
				for _, id := range t.qp(c, n).Path {
					sharing[id]++
				}
			}
		}
	}
	return func(c *plan.Connection, qp plan.QP) (at int) {
		if !endless(c) {
			return 0
		}
		least := t.Offer(c)
		for hop, id := range qp.Path {
			// A queue pair that is spread has no one port between its first switch and its last.
			if share := t.Port(id).Link.Rate / sharing[id]; share < least && (!qp.Spread || hop == 0 || hop == len(qp.Path)-1) {
				least, at = share, hop
			}
		}
		return at
	}
}

// loop is once round an empty path: a full frame out, the receiver's delay, and a CNP back.
func (t *Traffic) loop(path []scenario.PortID, to scenario.NodeID) units.Time {
	total := t.RoundTrip(path)
	if cnp := t.Nodes[to].Host.NIC.CNP; cnp != nil {
		total += cnp.Delay
	}
	return total
}

// RoundTrip is a full frame along an empty path, and a short one back.
func (t *Traffic) RoundTrip(path []scenario.PortID) (total units.Time) {
	for _, id := range path {
		total += t.roundTrip(id)
	}
	return total
}

func (t *Traffic) roundTrip(id scenario.PortID) units.Time {
	const cnp = 74 + wire.FCS
	l := t.Port(id).Link
	return 2*l.Delay + l.Rate.TimeFor(t.Largest+cnp+2*wire.Gap)
}
