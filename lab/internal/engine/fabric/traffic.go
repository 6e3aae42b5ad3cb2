package fabric

import (
	"cmp"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// traffic starts the plan's connections, and ends a run with no duration when they are over.
type traffic struct {
	fabric    *Fabric
	transfers []transfer
	toStart   []*transfer // by time
	timer     link.Timer
	tick      link.Timer
	news      []news // by shard
	inStep    bool   // shards are running
	finished  []*transfer
	open      int
	rerouted  bool
}

// transfer is a connection as it runs. A step is one Post on each of its lanes.
type transfer struct {
	*plan.Connection
	traffic    *traffic
	index      int
	lanes      []lane
	downstream *transfer

	begun, posted int               // rounds and steps
	lanesDone     []int             // by step
	tallied       int               // the rounds whose counts have been read
	rounds        []round           // those that have finished
	stopped       bool              // a timed flow's time is up
	over          bool              // nothing more will happen
	failedAt      units.Time        // zero unless it failed
	lastArrival   units.Time        // of UDP
	closed        *tally            // the counts that its queue pairs ended with
	arrived       units.Bytes       // delivered, where it has too many lanes to add up at each sample
	atWarmup      units.Bytes       // delivered
	visited       []scenario.PortID // by rerouted data, whether or not it got through
	detours       *plan.Detours     // nil until it is rerouted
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

// lane is a queue pair with its peer, or a UDP stream with its sink.
type lane struct {
	worker interface {
		Post(now units.Time, size units.Bytes)
		Stop(now units.Time)
	}
	sender, receiver *nic.QP
	stream           *nic.Stream
	sink             *nic.Sink
	path             []scenario.PortID
	steps            int // completed
	// held is as the ports on the path know it, and holding as the NIC does.
	held, holding bool
}

func (t *traffic) init(f *Fabric) {
	t.fabric, t.open = f, len(f.Plan.Connections)
	t.transfers, t.news = make([]transfer, t.open), make([]news, 1)
	for i := range t.transfers {
		x := &t.transfers[i]
		x.Connection, x.traffic, x.index = &f.Plan.Connections[i], t, i
		if x.Upstream >= 0 {
			t.transfers[x.Upstream].downstream = x
		}
		t.toStart = append(t.toStart, x)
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
}

func (x *transfer) start(now units.Time) {
	x.lanes = make([]lane, len(x.Lanes))
	for i := range x.lanes {
		if x.lanes[i].path = x.Lanes[i].Path; x.isUDP() {
			x.openStream(i)
		} else {
			x.openQPs(i)
		}
	}
	if x.traffic.rerouted {
		x.reroute(now)
	}
	if x.Size == 0 && x.Flow.Duration > 0 {
		x.traffic.fabric.World.Clock.At(x.Start+x.Flow.Duration, x.stop)
	}
	x.clock().At(x.Start, x.beginRound)
}

func (x *transfer) isUDP() bool { return x.Flow.Op == scenario.UDP }

// clock is that of the NIC that makes the requests.
func (x *transfer) clock() *link.Clock {
	if x.Flow.Op == scenario.Read {
		return x.traffic.fabric.nodes[x.To].clock()
	}
	return x.traffic.fabric.nodes[x.From].clock()
}

// What an untagged IPv4 packet takes on the wire beside its payload.
const roceOverhead, udpOverhead = 82, 66

// pace gives a lane its part of the flow's cap, and its turn among frames of this size.
func (x *transfer) pace(lane int, frame units.Bytes) (units.Rate, units.Time) {
	if x.Flow.Rate == 0 {
		return 0, 0
	}
	return max(x.Flow.Rate/units.Rate(len(x.lanes)), 1), x.Flow.Rate.TimeFor(frame * units.Bytes(lane))
}

// firstPayload is that of a lane's first packet, which is short if the lane has little to send.
func (x *transfer) firstPayload(lane int, full units.Bytes) units.Bytes {
	return min(full, cmp.Or(x.Share(lane), full))
}

func (x *transfer) openQPs(i int) {
	f, l := x.traffic.fabric, &x.lanes[i]
	l.sender, l.receiver = f.nodes[x.From].nic.NewQP(), f.nodes[x.To].nic.NewQP()
	config := func(back bool, peer *nic.QP) nic.QPConfig {
		return nic.QPConfig{
			Path: f.Plan.Addressing(x.Connection, i, back), Remote: peer.Number(),
			SendPSN: plan.PSN(x.Flow.PSN, i), ReceivePSN: plan.PSN(x.Flow.PSN, i), MTU: x.MTU, Message: x.Flow.Message,
			Address: 1 << 32, RKey: uint32(peer.Number()),
		}
	}
	sender, receiver := config(false, l.receiver), config(true, l.sender)
	sender.Rate, sender.Offset = x.pace(i, x.firstPayload(i, min(x.MTU, x.Flow.Message))+roceOverhead)
	sender.OnHeld = func(now units.Time, held bool) {
		n := x.traffic.tell(now, f.nodes[x.From].clock())
		l.holding, n.changed = held, append(n.changed, l)
	}
	if len(x.lanes) > seriesLanes {
		receiver.OnData = func(_ units.Time, payload units.Bytes) { x.arrived += payload }
	}
	if x.downstream != nil {
		receiver.OnMessage = x.downstream.post
	}
	requester := &sender
	switch l.worker = l.sender; x.Flow.Op {
	case scenario.Send:
		sender.Op = nic.Send
	case scenario.Read:
		requester, l.worker, receiver.Op = &receiver, l.receiver, nic.Read
	}
	requester.OnComplete = func(now units.Time) { x.completeStep(now, l) }
	requester.OnFail = x.fail
	l.sender.Connect(sender)
	l.receiver.Connect(receiver)
}

func (x *transfer) openStream(i int) {
	f, l := x.traffic.fabric, &x.lanes[i]
	path := f.Plan.Addressing(x.Connection, i, false)
	rate, offset := x.pace(i, min(x.Flow.Message+wire.Gap, x.firstPayload(i, x.Flow.Message)+udpOverhead))
	l.stream = f.nodes[x.From].nic.NewStream(path, x.Flow.Message, rate, offset)
	l.worker = l.stream
	l.sink = f.nodes[x.To].nic.NewSink(path, func(now units.Time, payload units.Bytes) {
		x.traffic.news[f.nodes[x.To].clock().Shard()].udp += payload
		x.lastArrival, x.arrived = now, x.arrived+payload
		// The sender may be running in another shard, unless it has been stopped.
		if got := l.sink.Delivered(); got == x.total(i) || x.stopped && got == l.stream.Sent() {
			x.completeStep(now, l)
		}
	})
}

// allSent reports whether a UDP lane will send nothing more.
func (x *transfer) allSent(lane int) bool {
	return x.stopped || x.Size > 0 && x.lanes[lane].stream.Sent() == x.total(lane)
}

// total is the payload of a lane over all rounds, or zero for a flow with no size.
func (x *transfer) total(lane int) units.Bytes { return x.Share(lane) * units.Bytes(x.Rounds) }

func (x *transfer) beginRound(now units.Time) {
	if x.begun++; x.begun < x.Rounds && !x.over {
		x.clock().At(now+x.Flow.Every, x.beginRound)
	}
	x.post(now)
}

// post sends every step whose time has come and, in a ring, whose input has arrived.
func (x *transfer) post(now units.Time) {
	allowed := x.begun * x.Steps
	if x.Upstream >= 0 {
		allowed = min(allowed, x.traffic.transfers[x.Upstream].stepsArrived()+1)
	}
	for ; x.posted < allowed && !x.over; x.posted++ {
		x.lanesDone = append(x.lanesDone, 0)
		for i := range x.lanes {
			x.lanes[i].worker.Post(now, cmp.Or(x.Share(i), nic.Endless))
		}
	}
}

func (x *transfer) stepsArrived() int {
	if x.closed != nil {
		return int(x.closed.delivered / x.Size)
	}
	steps := x.Rounds * x.Steps
	for i := range x.lanes {
		steps = min(steps, int(x.lanes[i].receiver.Counters().Delivered/x.Share(i)))
	}
	return steps
}

// stop ends a timed flow.
func (x *transfer) stop(now units.Time) {
	x.stopped = true
	for i := 0; i < len(x.lanes); i++ {
		l := &x.lanes[i]
		if l.worker.Stop(now); x.isUDP() && l.stream.Sent() == l.sink.Delivered() {
			x.completeStep(now, l)
		}
	}
}

// completeStep runs as each lane's part of a step is acknowledged. UDP has one
// step in all, since nothing tells its rounds apart.
func (x *transfer) completeStep(now units.Time, l *lane) {
	step := l.steps
	l.steps++
	if x.lanesDone[step]++; x.over || x.lanesDone[step] < len(x.lanes) || (step+1)%x.Steps != 0 {
		return
	}
	x.rounds = append(x.rounds, round{at: now})
	x.report(now)
}

// fail ends the whole flow, as a failed queue pair ends a job.
func (x *transfer) fail(now units.Time) {
	x.failedAt = cmp.Or(x.failedAt, now)
	x.report(now)
}

// close frees the queue pairs, so that a long run holds only those in use.
func (x *transfer) close(now units.Time) {
	t := x.traffic
	x.closed, x.over = new(x.tally()), true
	for i := range x.lanes {
		if l := &x.lanes[i]; l.sender != nil {
			t.fabric.hold(now, l, false)
			l.sender.Close()
			l.receiver.Close()
		}
	}
	x.lanes, x.lanesDone = nil, nil
	if t.open--; t.open == 0 && t.endsWithTraffic() {
		t.fabric.finish()
	}
}

func (x *transfer) tally() (t tally) {
	if x.closed != nil {
		return *x.closed
	}
	for i := range x.lanes {
		l := &x.lanes[i]
		if x.isUDP() {
			t.delivered, t.sent = t.delivered+l.sink.Delivered(), t.sent+l.stream.Sent()
			continue
		}
		tx, rx := l.sender.Counters(), l.receiver.Counters()
		t.delivered += rx.Delivered
		t.marked += rx.Marked
		t.retransmits += tx.Retransmits
		t.timeouts += tx.Timeouts + rx.Timeouts
	}
	return t
}

func (t *traffic) reroute(now units.Time) {
	t.rerouted = true
	for i := range t.transfers {
		t.transfers[i].reroute(now)
	}
}

// reroute finds the lanes' paths under the routes now in force.
func (x *transfer) reroute(now units.Time) {
	f := x.traffic.fabric
	for i := range x.lanes {
		l := &x.lanes[i]
		path, _ := f.Plan.Follow(f.routers, x.From, f.Plan.Packet(x.Connection, i, false))
		if held := l.held; !slices.Equal(path, l.path) {
			f.hold(now, l, false)
			l.path, x.visited = path, append(x.visited, path...)
			f.hold(now, l, held)
		}
		x.detours = f.Plan.NoteDetours(x.detours, f.routers, x.Connection, i)
	}
}
