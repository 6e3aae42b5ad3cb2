// Package usage says how well RoCE uses the ports whose marks hold it back. The
// bottleneck's utilization can hide that in two ways: other traffic takes what
// RoCE leaves, and a port that marks too soon has too short a queue to be the bottleneck.
package usage

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// nearlyAll is the share of the time above which a port counts as busy, or as throttling, throughout.
const nearlyAll = 0.9

// Use is RoCE at one switch port, over the steady window.
type Use struct {
	Port  *result.Port
	Queue *result.Priority
	// Open is the share of the link that the scheduler would have given RoCE, where
	// other priorities took some of that. Otherwise it is zero.
	Open units.Probability
	// Utilization is RoCE's share over Open, or with no Open, the port's own.
	Utilization units.Probability
}

// Limiting lists the ports that alone hold their flows back all through the steady window.
func Limiting(r *result.Result) (uses []Use) {
	ports, busy := map[string]*result.Port{}, map[string]bool{}
	for i := range r.Ports {
		p := &r.Ports[i]
		ports[p.Name], busy[p.Name] = p, p.Steady.Utilization >= nearlyAll || p.Steady.Paused > 0
	}
	for _, n := range r.NICs {
		busy[n.Port] = n.Steady.Utilization >= nearlyAll || n.Steady.Paused > 0
	}
	shared := map[string]bool{}
	for i := range r.Flows {
		f := &r.Flows[i]
		if f.Op == scenario.UDP || f.Goodput == nil {
			continue
		}
		for _, name := range f.Path {
			if own := ports[name]; own != nil && own.CEMarked > 0 && !shared[name] {
				shared[name] = slices.ContainsFunc(f.Path, func(other string) bool {
					return other != name && (busy[other] || ports[other] != nil && 4*ports[other].CEMarked > own.CEMarked)
				})
			}
		}
	}
	for i := range r.Ports {
		p := &r.Ports[i]
		if p.CEMarked == 0 || shared[p.Name] || p.Steady.Paused > 0 || float64(p.Steady.Throttled) < nearlyAll*float64(r.Duration-r.Warmup) {
			continue
		}
		u := Use{Port: p, Queue: r.RoCEQueue(p.Name), Utilization: p.Steady.Utilization}
		if u.Queue == nil {
			continue
		}
		const leastTaken = 0.005
		if open := open(p, u.Queue, scheduler(r, p.Name)); open-u.Queue.Share > 1-p.Steady.Utilization+leastTaken {
			u.Open, u.Utilization = open, u.Queue.Share/open
		}
		uses = append(uses, u)
	}
	return uses
}

// Shared reports whether so much of a port's queue is other priorities' that the whole would mislead about its own part.
func Shared(own, whole units.Bytes) bool { return own < whole*9/10 }

// FinalNodes is the settings in force when a run ended. A change due at that instant had no effect.
func FinalNodes(s *scenario.Scenario, end result.Nanos) []scenario.Node {
	nodes := s.Nodes
	for _, c := range s.Changes {
		if c.At < end.Time() {
			nodes = c.Nodes
		}
	}
	return nodes
}

// scheduler is a port's at the end of the run.
func scheduler(r *result.Result, port string) *link.QoS {
	for _, n := range FinalNodes(r.Scenario, r.Duration) {
		for _, p := range n.Ports {
			if p.Name == port {
				return &p.Switch.QoS
			}
		}
	}
	return new(link.QoS)
}

// open is the share that a priority would get if it always had a frame waiting,
// and the others asked for what they got.
func open(p *result.Port, own *result.Priority, qos *link.QoS) units.Probability {
	strict, weight := qos.Strict.Has(wire.Priority(own.Priority)), qos.Weights[own.Priority]
	load := func(share units.Probability) units.Probability {
		sum := share
		for _, other := range p.Priorities {
			switch {
			case other.Priority == own.Priority || other.Queue == nil:
			case qos.Strict.Has(wire.Priority(other.Priority)) && (!strict || other.Priority > own.Priority), !strict && weight == 0:
				sum += other.Share
			case !strict:
				sum += min(other.Share, share*qos.Weights[other.Priority]/weight)
			}
		}
		return sum
	}
	low, high := units.Probability(0), units.Probability(1)
	for range 30 {
		if middle := (low + high) / 2; load(middle) > 1 {
			high = middle
		} else {
			low = middle
		}
	}
	return low
}
