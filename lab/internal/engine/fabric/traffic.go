package fabric

import (
	"cmp"
	"runtime/debug"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// traffic starts the plan's connections, and ends a run with no duration when they are over.
type traffic struct {
	fabric    *Fabric
	transfers []transfer
	jobs      []*job
	toStart   []*transfer // by time
	timer     link.Timer
	tick      link.Timer
	news      []news // by shard
	inStep    bool   // shards are running
	finished  []*transfer
	open      int
	rerouted  bool
}

// transfer is a connection as it runs. A step is one Post on each of its queue pairs.
type transfer struct {
	*plan.Connection
	traffic *traffic
	index   int
	qps     []queuePair
	edge    *edge // nil unless it is part of a job

	begun        int           // rounds
	acknowledged int           // steps, where the queue pairs take turns
	qpsDone      []int32       // by step
	tallied      int           // the rounds whose counts have been read
	rounds       []round       // those that have finished
	stopped      bool          // a timed flow's time is up
	over         bool          // nothing more will happen
	failedAt     units.Time    // zero unless it failed
	lastArrival  units.Time    // of UDP
	closed       *tally        // the counts that its queue pairs ended with
	arrived      units.Bytes   // delivered, where it has too many queue pairs to add up at each sample
	atWarmup     units.Bytes   // delivered
	detours      *plan.Detours // nil until it is rerouted
}

// round is when one finished, and the connection's counts then.
type round struct {
	at units.Time
	tally
}

type tally struct {
	delivered, sent               units.Bytes
	marked, retransmits, timeouts uint64
}

func (t *traffic) init(f *Fabric) {
	t.fabric, t.open = f, len(f.Plan.Connections)
	t.transfers, t.toStart, t.news = make([]transfer, t.open), make([]*transfer, 0, t.open), make([]news, 1)
	for i := range t.transfers {
		x := &t.transfers[i]
		x.Connection, x.traffic, x.index = &f.Plan.Connections[i], t, i
		t.toStart = append(t.toStart, x)
	}
	nvlinks := map[scenario.NodeID]*nvlink{}
	for i := range f.Plan.Jobs {
		t.addJob(&f.Plan.Jobs[i], nvlinks)
	}
	slices.SortStableFunc(t.toStart, func(a, b *transfer) int { return cmp.Compare(a.Start, b.Start) })
	t.timer.Init(f.World.Clock, t.startDue)
	t.tick.Init(f.World.Clock, t.settle)
	if len(t.toStart) > 0 {
		t.timer.Set(0)
	}
}

// startDue connects the transfers that start within this step.
func (t *traffic) startDue(now units.Time) {
	for ; len(t.toStart) > 0; t.toStart = t.toStart[1:] {
		x := t.toStart[0]
		if tick := x.Start - x.Start%t.fabric.step; tick > now {
			t.timer.Set(tick)
			return
		}
		x.start(now)
	}
	t.toStart = nil
}

func (x *transfer) start(now units.Time) {
	x.qps = make([]queuePair, len(x.QPs))
	for i := range x.qps {
		if x.qps[i] = (queuePair{transfer: x, route: &x.QPs[i]}); x.isUDP() {
			x.openStream(i)
		} else {
			x.openQPs(i)
		}
		if x.QPs[i].Spread {
			x.qps[i].route = x.routeOf(i)
		}
	}
	if x.traffic.rerouted {
		x.reroute(now)
	}
	if x.Size == 0 && x.Flow.Duration > 0 {
		x.traffic.fabric.World.Clock.At(x.Start+x.Flow.Duration, x.stop)
	}
	if x.clock().At(x.Start, x.beginRound); x.edge != nil {
		x.edge.job.start()
	}
}

func (x *transfer) isUDP() bool { return x.Flow.Op == scenario.UDP }

// clock is that of the NIC that makes the requests.
func (x *transfer) clock() *link.Clock {
	if x.Flow.Op == scenario.Read {
		return x.traffic.fabric.nodes[x.To].clock()
	}
	return x.traffic.fabric.nodes[x.From].clock()
}

func (x *transfer) beginRound(now units.Time) {
	if x.begun++; x.begun < x.Rounds && !x.over {
		x.clock().At(now+x.Flow.Every, x.beginRound)
	}
	if x.edge != nil {
		x.edge.begun++
		x.edge.advance(now)
	} else if !x.over {
		x.postStep(now, x.begun-1)
	}
}

// postStep gives the queue pairs a step to send.
func (x *transfer) postStep(now units.Time, step int) {
	if x.TakesTurns() {
		x.qps[step%len(x.qps)].sender.Post(now, x.Edge.Step(step))
		return
	}
	x.qpsDone = append(x.qpsDone, 0)
	for i := range x.qps {
		x.qps[i].worker().Post(now, cmp.Or(x.Share(i), nic.Endless))
	}
}

// onMessage tells a transfer's edge how many steps have arrived whole.
func (qp *queuePair) onMessage(now units.Time) {
	x := qp.transfer
	if qp.arrivals++; x.TakesTurns() {
		x.edge.arrive(now, x.inTurn(x.edge.arrived, func(qp *queuePair) int { return qp.arrivals }))
		return
	}
	steps := x.Rounds * x.Steps
	for i := range x.qps {
		steps = min(steps, int(x.qps[i].receiver.Counters().Delivered/x.Share(i)))
	}
	x.edge.arrive(now, steps)
}

// inTurn goes on from a step while its queue pair has counted it.
func (x *transfer) inTurn(step int, count func(*queuePair) int) int {
	for n := len(x.qps); count(&x.qps[step%n]) > step/n; {
		step++
	}
	return step
}

// stop ends a timed flow.
func (x *transfer) stop(now units.Time) {
	x.stopped = true
	for i := 0; i < len(x.qps); i++ {
		qp := &x.qps[i]
		if qp.worker().Stop(now); x.isUDP() && qp.udp.Sent() == qp.udp.Delivered() {
			qp.completeStep(now)
		}
	}
}

// completeStep runs as each queue pair's part of a step is acknowledged. UDP has one
// step in all, since nothing tells its rounds apart.
func (qp *queuePair) completeStep(now units.Time) {
	x, done := qp.transfer, 0
	if qp.steps++; x.TakesTurns() {
		x.acknowledged = x.inTurn(x.acknowledged, func(qp *queuePair) int { return qp.steps })
		done = x.acknowledged
	} else if x.qpsDone[qp.steps-1]++; int(x.qpsDone[qp.steps-1]) == len(x.qps) {
		done = qp.steps
	}
	for !x.over && len(x.rounds) < done/x.Steps {
		x.rounds = append(x.rounds, round{at: now})
		x.report(now)
	}
}

// fail ends the whole flow, as a failed queue pair ends a job.
func (x *transfer) fail(now units.Time) {
	x.failedAt = cmp.Or(x.failedAt, now)
	x.report(now)
}

// failClearing is fail at the receiver's end, whose clear-to-send cannot get through.
func (x *transfer) failClearing(now units.Time) {
	n := x.traffic.tell(now, x.traffic.fabric.nodes[x.To].clock())
	n.broken = append(n.broken, breakage{x, now})
}

// release lets go of the queue pairs of a run that is over, which makes room for its result.
func (t *traffic) release() {
	for i := range t.transfers {
		if x := &t.transfers[i]; x.qps != nil {
			x.closed, x.qps, x.qpsDone = new(x.tally()), nil, nil
		}
	}
	for _, n := range t.fabric.nodes {
		if n.nic != nil {
			n.nic.CloseAll()
		}
	}
	const worthCollecting = 50_000
	if len(t.transfers) > worthCollecting {
		debug.FreeOSMemory()
	}
}

// close frees the queue pairs, so that a long run holds only those in use.
func (x *transfer) close(now units.Time) {
	t := x.traffic
	x.closed, x.over = new(x.tally()), true
	for i := range x.qps {
		if qp := &x.qps[i]; qp.sender != nil {
			t.fabric.hold(now, qp, false)
			qp.sender.Close()
			qp.receiver.Close()
		}
	}
	x.qps, x.qpsDone = nil, nil
	t.closeOne()
}

func (t *traffic) closeOne() {
	if t.open--; t.open == 0 && t.endsWithTraffic() {
		t.fabric.finish()
	}
}

func (x *transfer) tally() (t tally) {
	if x.closed != nil {
		return *x.closed
	}
	for i := range x.qps {
		qp := &x.qps[i]
		if x.isUDP() {
			t.delivered, t.sent = t.delivered+qp.udp.Delivered(), t.sent+qp.udp.Sent()
			continue
		}
		tx, rx := qp.sender.Counters(), qp.receiver.Counters()
		t.delivered += rx.Delivered
		t.marked += rx.Marked + tx.Marked
		t.retransmits += tx.Retransmits + rx.Retransmits
		t.timeouts += tx.Timeouts + rx.Timeouts
	}
	return t
}
