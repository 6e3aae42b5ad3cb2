package observe

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic/pairing"
)

// hostPair is the RoCEv2 data from one real host to another, over all their queue pairs.
type hostPair struct {
	from, to *host
	// entry is the index of the stand_in flow that covers it, or -1.
	entry    int
	priority wire.Priority
	qps      int
	path     []scenario.PortID
	// first is when its first packet was sent, and last when the last arrived.
	first, last         units.Time
	delivered, atWarmup units.Bytes
	byOp                [len(ops)]units.Bytes
	marked, retransmits uint64

	series  result.FlowSeries
	sampled units.Bytes
	// allowed and alpha are summed over the queue pairs that have data waiting.
	allowed units.Rate
	alpha   float64
	waiting int
}

var ops = [...]scenario.Op{scenario.Write, scenario.Send, scenario.Read}

func (x *hostPair) deliver(payload uint16) {
	x.delivered += units.Bytes(payload)
	x.to.counters.Delivered += units.Bytes(payload)
}

func (x *hostPair) add(now units.Time, p *wire.Packet) {
	op := 1
	if p.Opcode.IsResponse() {
		op = 2
	} else if o := p.Opcode.Operation(); o >= wire.WriteFirst && o < wire.ReadRequest {
		op = 0
	}
	x.byOp[op] += units.Bytes(p.Payload)
	if x.last = now; p.Class.ECN() == wire.CE {
		x.marked++
	}
}

// join gives a queue pair to the pair of hosts between which its first data has arrived.
func (o *observer) join(now units.Time, qp *queuePair, to *host) {
	p, key := o.fabric.Plan, [2]scenario.NodeID{qp.from.id, to.id}
	x := o.pairOf[key]
	if x == nil {
		qos := &p.Port(p.Nodes[qp.from.id].Ports[0].Peer).Switch.QoS
		x = &hostPair{from: qp.from, to: to, priority: qos.Classify(&qp.first), first: qp.began, last: now}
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

func (o *observer) name(x *hostPair) string {
	if x.entry < 0 {
		return fabric.Unplanned
	}
	return o.fabric.Plan.Flows[x.entry].Name
}

// route finds a queue pair's path under the routes in force.
func (o *observer) route(now units.Time, qp *queuePair) {
	held := qp.held
	o.hold(now, qp, false)
	qp.path = o.fabric.Path(qp.from.id, qp.pair.to.id, &qp.first)
	o.hold(now, qp, held)
	for _, id := range qp.path {
		if !slices.Contains(qp.pair.path, id) {
			qp.pair.path = append(qp.pair.path, id)
		}
	}
}

func (o *observer) Reroute(now units.Time) {
	for _, qp := range o.byAge {
		if qp.pair != nil {
			o.route(now, qp)
		}
	}
}

// track adds a pair to the series, if there is room and we know its sender's rate.
func (o *observer) track(x *hostPair) {
	f := o.fabric
	if x.from.assist == nil || len(o.tracked) == fabric.SeriesFlows {
		return
	}
	past := f.Samples()
	x.series = result.FlowSeries{
		Name: o.name(x), From: f.Plan.Nodes[x.from.id].Name, To: f.Plan.Nodes[x.to.id].Name,
		Goodput: make([]units.Rate, past), Rate: make([]units.Rate, past), Alpha: make([]float64, past),
	}
	o.tracked = append(o.tracked, x)
}

func (o *observer) Sample(now, span units.Time) {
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

func (o *observer) Series() (series []result.FlowSeries) {
	for _, x := range o.tracked {
		series = append(series, x.series)
	}
	return series
}

func (o *observer) EndWarmup() {
	for _, x := range o.pairs {
		x.atWarmup = x.delivered
	}
}

func (o *observer) ForgetWarmup() {
	for _, x := range o.pairs {
		x.atWarmup = 0
	}
}

// Flows has one for each pair, in the order of their hosts.
func (o *observer) Flows(warm units.Time) (flows []fabric.Observed) {
	byHosts := func(a, b *hostPair) int {
		return cmp.Or(cmp.Compare(a.from.id, b.from.id), cmp.Compare(a.to.id, b.to.id))
	}
	for _, x := range slices.SortedFunc(slices.Values(o.pairs), byHosts) {
		flows = append(flows, fabric.Observed{Row: o.row(x, warm), Entry: x.entry, First: x.first, Last: x.last, Steady: x.delivered - x.atWarmup})
	}
	return flows
}

func (o *observer) row(x *hostPair, warm units.Time) result.Flow {
	p := o.fabric.Plan
	row := result.Flow{
		Name: o.name(x), From: p.Nodes[x.from.id].Name, To: p.Nodes[x.to.id].Name,
		Op:       ops[slices.Index(x.byOp[:], slices.Max(x.byOp[:]))],
		Priority: int(x.priority), QPs: x.qps, State: result.FlowObserved, Start: result.NanosOf(x.first),
		Delivered: x.delivered, CEPackets: x.marked, Retransmits: x.retransmits,
	}
	for _, id := range x.path {
		row.Path = append(row.Path, p.Port(id).Name)
	}
	if overlap := x.last - max(x.first, warm); overlap > 0 {
		row.Goodput = new((x.delivered - x.atWarmup).Per(overlap))
	}
	return row
}
