package fabric

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic"
	"rocelab/nic/pairing"
)

// Observer measures the traffic of real hosts, which tell the fabric nothing themselves.
type Observer interface {
	// Sent sees a packet from a real host reach its switch.
	Sent(now units.Time, from scenario.NodeID, p *wire.Packet)
	// Delivered sees a frame leave its last switch for a real host. It returns the payload, if that is TCP's or UDP's.
	Delivered(now units.Time, to scenario.NodeID, f *link.Frame) (other units.Bytes)
	// Held is told when an assist begins or ceases to hold a flow back.
	Held(now units.Time, flow pairing.Flow, held bool)
	// Reroute is called when the routes have changed.
	Reroute(now units.Time)
	// Sample ends an interval of the series.
	Sample(now, span units.Time)
	// EndWarmup opens the steady window, and ForgetWarmup takes it back to the start.
	EndWarmup()
	ForgetWarmup()

	// Counters is what a real host's frames show of the counters that a NIC keeps.
	Counters(host scenario.NodeID) nic.Counters
	// Flows is for a steady window that opened at warm.
	Flows(warm units.Time) []Observed
	Series() []result.FlowSeries
}

// Observed is the RoCEv2 data from one real host to another.
type Observed struct {
	Row result.Flow
	// Entry is the index of the stand_in flow that covers it, or -1.
	Entry int
	// First is when its first packet was sent, and Last when the last arrived.
	First, Last units.Time
	// Steady is what was delivered after the warm-up.
	Steady units.Bytes
}

// Unplanned names the traffic of real hosts that no stand_in entry covers.
const Unplanned = "real"

// SeriesFlows is how many flows an Observer may add to the series.
const SeriesFlows = seriesFlows

// nobody is the Observer of a fabric that has none.
type nobody struct{}

func (nobody) Sent(units.Time, scenario.NodeID, *wire.Packet)                 {}
func (nobody) Delivered(units.Time, scenario.NodeID, *link.Frame) units.Bytes { return 0 }
func (nobody) Held(units.Time, pairing.Flow, bool)                            {}
func (nobody) Reroute(units.Time)                                             {}
func (nobody) Sample(_, _ units.Time)                                         {}
func (nobody) EndWarmup()                                                     {}
func (nobody) ForgetWarmup()                                                  {}
func (nobody) Counters(scenario.NodeID) nic.Counters                          { return nic.Counters{} }
func (nobody) Flows(units.Time) []Observed                                    { return nil }
func (nobody) Series() []result.FlowSeries                                    { return nil }

// SetObserver comes before the first Advance.
func (f *Fabric) SetObserver(o Observer) { f.observer = o }

// Samples is how many intervals the series has so far.
func (f *Fabric) Samples() int { return len(f.sampler.series.Time) }

// Path is the ports by which a packet between two hosts may leave each node, under the routes in force.
func (f *Fabric) Path(from, to scenario.NodeID, p *wire.Packet) []scenario.PortID {
	if !f.Plan.Routed {
		return []scenario.PortID{{Node: from}, f.Plan.Nodes[to].Ports[0].Peer}
	}
	return plan.PortsOf(from, f.Plan.WaysOf(f.routers, from, *p))
}

// addObserved adds the rows of the real hosts, and returns the group of those with no entry.
func (f *Fabric) addObserved(r *result.Result, groups []group, fair *fairness) (unplanned group) {
	for i, x := range f.observer.Flows(fair.warm) {
		g := &unplanned
		if x.Entry >= 0 {
			g = &groups[x.Entry]
		}
		fair.add(len(f.traffic.transfers)+i, &x.Row, span{x.First, x.Last})
		g.steady += x.Steady
		g.add(0, &x.Row, true)
		r.Flows = append(r.Flows, x.Row)
	}
	return unplanned
}
