package fabric

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic/pairing"
)

// unplannedFlow names the traffic of real hosts that no stand_in entry covers.
var unplannedFlow = scenario.Flow{Name: "real"}

// outsidePair is the RoCEv2 data from one real host to another, over all their queue pairs.
type outsidePair struct {
	from, to *realHost
	// entry is the index of the stand_in flow that covers it, or -1.
	entry    int
	priority wire.Priority
	qps      int
	path     []scenario.PortID
	// active runs from its first packet to the last that arrived.
	active              span
	delivered, atWarmup units.Bytes
	byOp                [len(outsideOps)]units.Bytes
	marked, retransmits uint64

	series  result.FlowSeries
	sampled units.Bytes
	// allowed and alpha are summed over the queue pairs that have data waiting.
	allowed units.Rate
	alpha   float64
	waiting int
}

var outsideOps = [...]scenario.Op{scenario.Write, scenario.Send, scenario.Read}

func (x *outsidePair) add(now units.Time, p *wire.Packet, delivered units.Bytes) {
	op := 1
	if p.Opcode.IsResponse() {
		op = 2
	} else if o := p.Opcode.Operation(); o >= wire.WriteFirst && o < wire.ReadRequest {
		op = 0
	}
	x.byOp[op] += units.Bytes(p.Payload)
	x.delivered += delivered
	if x.active.to = now; p.Class.ECN() == wire.CE {
		x.marked++
	}
}

// join gives a queue pair to the pair of hosts between which its first data has arrived.
func (o *outside) join(now units.Time, qp *outsideQP, to *realHost) {
	p, key := o.fabric.Plan, [2]scenario.NodeID{qp.from.id, to.id}
	x := o.pairOf[key]
	if x == nil {
		qos := &p.Port(p.Nodes[qp.from.id].Ports[0].Peer).Switch.QoS
		x = &outsidePair{from: qp.from, to: to, priority: qos.Classify(&qp.first), active: span{qp.began, now}}
		x.entry = slices.IndexFunc(p.Flows, func(f scenario.Flow) bool {
			return f.StandIn && slices.Contains(slices.Concat(f.From, f.Among), key[0]) && slices.Contains(slices.Concat(f.To, f.Among), key[1])
		})
		o.pairOf[key], o.pairs = x, append(o.pairs, x)
		o.track(x)
	}
	x.qps++
	qp.pair = x
	qp.settle()
	o.route(now, qp)
}

func (o *outside) entry(x *outsidePair) *scenario.Flow {
	if x.entry < 0 {
		return &unplannedFlow
	}
	return &o.fabric.Plan.Flows[x.entry]
}

// route finds a queue pair's path under the routes in force.
func (o *outside) route(now units.Time, qp *outsideQP) {
	f, held := o.fabric, qp.lane.held
	f.hold(now, &qp.lane, false)
	qp.lane.path = []scenario.PortID{{Node: qp.from.id}, f.Plan.Nodes[qp.pair.to.id].Ports[0].Peer}
	if f.Plan.Routed {
		qp.lane.path, _ = f.Plan.Follow(f.routers, qp.from.id, qp.first)
	}
	f.hold(now, &qp.lane, held)
	for _, id := range qp.lane.path {
		if !slices.Contains(qp.pair.path, id) {
			qp.pair.path = append(qp.pair.path, id)
		}
	}
}

func (o *outside) reroute(now units.Time) {
	for _, qp := range o.byAge {
		if qp.pair != nil {
			o.route(now, qp)
		}
	}
}

// track adds a pair to the series, if there is room and we know its sender's rate.
func (o *outside) track(x *outsidePair) {
	f := o.fabric
	if x.from.assist == nil || len(o.tracked) == seriesFlows {
		return
	}
	past := len(f.sampler.series.Time)
	x.series = result.FlowSeries{
		Name: o.entry(x).Name, From: f.Plan.Nodes[x.from.id].Name, To: f.Plan.Nodes[x.to.id].Name,
		Goodput: make([]units.Rate, past), Rate: make([]units.Rate, past), Alpha: make([]float64, past),
	}
	o.tracked = append(o.tracked, x)
}

func (o *outside) sample(now, span units.Time) {
	for _, qp := range o.byAge {
		if x := qp.pair; x != nil && qp.from.assist != nil {
			if state, waiting := qp.from.assist.Reaction(now, pairing.FlowOf(&qp.first)); waiting {
				x.allowed, x.alpha, x.waiting = x.allowed+state.Rate, x.alpha+state.Alpha, x.waiting+1
			}
		}
	}
	for _, x := range o.tracked {
		s := &x.series
		s.Goodput = append(s.Goodput, (x.delivered - x.sampled).Per(span))
		s.Rate = append(s.Rate, min(x.allowed, o.fabric.Plan.Nodes[x.from.id].Ports[0].Link.Rate))
		s.Alpha = append(s.Alpha, x.alpha/float64(max(x.waiting, 1)))
		x.sampled, x.allowed, x.alpha, x.waiting = x.delivered, 0, 0, 0
	}
}

// addFlows adds a row for each pair, in the order of their hosts, and returns the group of those with no entry.
func (o *outside) addFlows(r *result.Result, groups []group, window span, steady, total *jain) (unplanned group) {
	pairs := slices.SortedFunc(slices.Values(o.pairs), func(a, b *outsidePair) int {
		return int(a.from.id-b.from.id)*len(o.fabric.nodes) + int(a.to.id-b.to.id)
	})
	for i, x := range pairs {
		row, g := o.row(x, window.from), &unplanned
		if x.entry >= 0 {
			g = &groups[x.entry]
		}
		if slices.Contains(row.Path, r.Bottleneck) && x.active.to > x.active.from {
			total.add(len(o.fabric.traffic.transfers)+i, x.delivered.Per(x.active.to-x.active.from), x.active)
			if row.Goodput != nil {
				steady.add(len(o.fabric.traffic.transfers)+i, *row.Goodput, span{max(x.active.from, window.from), x.active.to})
			}
		}
		g.steady += x.delivered - x.atWarmup
		g.add(0, &row, true)
		r.Flows = append(r.Flows, row)
	}
	return unplanned
}

func (o *outside) row(x *outsidePair, warm units.Time) result.Flow {
	p := o.fabric.Plan
	row := result.Flow{
		Name: o.entry(x).Name, From: p.Nodes[x.from.id].Name, To: p.Nodes[x.to.id].Name,
		Op:       outsideOps[slices.Index(x.byOp[:], slices.Max(x.byOp[:]))],
		Priority: int(x.priority), QPs: x.qps, State: result.FlowObserved, Start: result.NanosOf(x.active.from),
		Delivered: x.delivered, CEPackets: x.marked, Retransmits: x.retransmits,
	}
	for _, id := range x.path {
		row.Path = append(row.Path, p.Port(id).Name)
	}
	if overlap := x.active.to - max(x.active.from, warm); overlap > 0 {
		row.Goodput = new((x.delivered - x.atWarmup).Per(overlap))
	}
	return row
}
