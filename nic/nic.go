// Package nic is an emulated RoCEv2 NIC with RC queue pairs, a pacer and a
// congestion controller for each, a notification point, and PFC.
package nic

import (
	"maps"
	"math/bits"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/control"
	"rocelab/nic/dcqcn"
)

// Config holds the settings that may change while a NIC runs.
type Config struct {
	QoS link.QoS
	// Lossless holds the priorities on which the NIC obeys and sends pauses.
	Lossless wire.PrioritySet
	// Response is how long it takes to obey one.
	Response units.Time

	// AckEvery is how many packets of a message share one ACK.
	AckEvery int
	// Timeout is the retransmission timeout, and must be above zero.
	Timeout units.Time
	// RetryLimit is how often a queue pair goes back, with no progress between, before it fails.
	RetryLimit int
	// AdaptiveTimeout, unless zero, is a first timeout that doubles up to Timeout, and uses up no retry until then.
	AdaptiveTimeout units.Time
	// Burst is how much a queue pair sends back to back, whatever its rate. Zero paces each packet.
	Burst units.Bytes

	// Reorder places the packets of a WRITE or a SEND that come early, within RecoveryWindow, and takes them for no loss.
	Reorder bool

	// A queue pair keeps the next three as they were when it was connected.

	// Window bounds the payload that a queue pair has in flight. Zero is no bound.
	Window units.Bytes
	// Selective sends again only what was lost, of a WRITE or a SEND, where the peer does so too.
	Selective bool
	// RecoveryWindow is the packets that selective repeat keeps track of, and so has in flight at most.
	RecoveryWindow int

	// Controller, if set, makes each queue pair's in place of DCQCN. It is told RoundTrip.
	Controller control.Factory
	RoundTrip  units.Time
	// Feedback is that of a queue pair which states none. Zero is CNPs.
	Feedback Feedback

	// DCQCN, CNP and Rx are nil when off.
	DCQCN  *dcqcn.Config
	CNP    *CNPConfig
	Rx     *RxConfig
	Faults []Fault
}

// Counters is what a NIC has counted, beside its port's counters.
type Counters struct {
	// DataSent and DataReceived count RoCE packets with a payload, repeats included.
	DataSent, DataReceived uint64
	// Marked counts those received with CE (np_ecn_marked_roce_packets).
	Marked uint64
	// CNPSent, CNPHandled and CNPIgnored are np_cnp_sent, rp_cnp_handled and rp_cnp_ignored.
	CNPSent, CNPHandled, CNPIgnored uint64
	AcksSent, NaksSent              uint64
	// NaksReceived is packet_seq_err, and Timeouts local_ack_timeout_err.
	NaksReceived, Timeouts    uint64
	OutOfSequence, Duplicates uint64
	CNMHandled, CNMIgnored    uint64
	// Reordered counts the packets that came early and were placed. They are not OutOfSequence.
	Reordered uint64
	// AdaptiveTimeouts is those of Timeouts that were adaptive (roce_adp_retrans).
	AdaptiveTimeouts uint64
	Retransmits      uint64
	// Delivered is the RoCE payload received in order.
	Delivered units.Bytes
}

// NIC is one port and the queue pairs behind it.
type NIC struct {
	link.Port
	world *link.World

	// Replies and CNPs wait in control, ahead of their priority's paced frames.
	control               [wire.Priorities]link.FIFO
	paced                 [wire.Priorities]pacerHeap
	hasControl, hasPacers wire.PrioritySet
	scheduler             link.Scheduler
	lastIdle              units.Time // when the port last ended a spell of silence
	lastPaused            wire.PrioritySet
	lastPauseChange       units.Time
	mostOwed              units.Time
	ipID                  uint16

	line     units.Rate
	firstQPN wire.QPN
	qps      []*QP
	sinks    map[sinkKey]*Sink
	assist   *Assist // nil unless the NIC stands in line
	notifier notifier
	rx       rxBuffer
	counters Counters

	config   Config
	reaction dcqcn.Config        // outlives config.DCQCN, as reaction points keep it
	shared   dcqcn.ReactionPoint // for the shared-rate fault
	faults   faultSet

	fixed       map[wire.QPN]*QP // those of NewQPAt
	steered     map[peerID]*QP   // those with a Controller
	recentTerms [4]*terms
}

// New returns a NIC with no queue pairs. They are numbered from firstQPN.
func New(w *link.World, port link.PortConfig, firstQPN wire.QPN, c Config) *NIC {
	n := &NIC{line: port.Rate, mostOwed: port.Rate.TimeFor(mostOwed), firstQPN: firstQPN}
	n.world = w.Device(n.warm)
	n.Port.Init(n.world, (*device)(n), port)
	n.notifier.init(n)
	n.rx.init(n)
	n.Configure(w.Clock.Now(), c)
	n.shared = dcqcn.New(&n.reaction, n.line)
	return n
}

// Configure changes the settings. Queue pairs keep their rates.
func (n *NIC) Configure(now units.Time, c Config) {
	waiting := n.takePacers()
	for _, p := range waiting {
		p.earn(now)
	}
	n.config, n.faults = c, newFaultSet(c.Faults)
	n.scheduler.Configure(&c.QoS)
	if c.DCQCN != nil {
		n.reaction = *c.DCQCN
	}
	pfc := link.PFC{Obey: c.Lossless, Response: c.Response, Quanta: 0xffff, Refresh: 0.5}
	n.faults.bend(&pfc, &n.reaction)
	// Their rates and priorities may have changed.
	sooner := false
	for _, p := range waiting {
		rate, prio := p.rate, p.prio
		if p.earn(now); p.rate != rate {
			p.due = p.nextTurn(now)
		}
		p.enqueue()
		sooner = sooner || p.rate != rate || p.prio != prio
	}
	if n.SetPFC(now, pfc); sooner {
		n.Wake(now)
	}
}

// CloseAll gives up every queue pair and stream, for a NIC that is done with.
func (n *NIC) CloseAll() {
	for _, qp := range slices.AppendSeq(n.qps, maps.Values(n.fixed)) {
		if qp != nil {
			qp.Close()
		}
	}
	n.takePacers()
}

// Counters reads the NIC's own counters; Port.Counters has the link's.
func (n *NIC) Counters() Counters { return n.counters }

// device is a NIC as its link sees it.
type device NIC

func (d *device) Receive(now units.Time, f *link.Frame) {
	n := (*NIC)(d)
	if n.rx.used > 0 || n.config.Rx != nil {
		n.rx.admit(now, f)
	} else {
		n.process(now, f)
	}
}

// process hands a received frame to its queue pair, and frees it.
func (n *NIC) process(now units.Time, f *link.Frame) {
	if n.assist != nil {
		n.assist.fromLink(now, f)
		return
	}
	why := link.NotForUs
	if f.DstMAC.IsGroup() {
		why = link.Kept // a real neighbour's broadcast, which is no loss
	}
	switch f.Kind {
	case wire.RoCE:
		why = n.processRoCE(now, f)
	case wire.UDP:
		why = n.processUDP(now, f)
	case wire.CNM:
		n.processCNM(now, f)
		why = link.Kept
	}
	if why != link.Kept {
		n.Drop(f, why)
	} else {
		n.world.Pool.Put(f)
	}
}

func (n *NIC) processRoCE(now units.Time, f *link.Frame) link.Reason {
	if f.VerifyICRC(); f.BadICRC {
		return link.BadICRC
	}
	qp := n.find(f.DestQP)
	known := qp != nil && qp.terms != nil && qp.peerIP == f.SrcIP && qp.terms.template.SrcIP == f.DstIP
	switch {
	case f.Opcode == wire.CNP && known:
		out := qp.sender()
		if out.pacer.notify(now); out.pacer.controller != nil {
			out.requester.fitWindow()
			out.pacer.wake(now)
		}
	case f.Opcode == wire.CNP:
		n.counters.CNPIgnored++
	case known:
		return qp.receive(now, &f.Packet)
	case qp == nil && n.indexOf(f.DestQP) < len(n.qps):
		n.counters.Duplicates++ // a straggler for a queue pair that has finished
	default:
		return link.UnknownQP
	}
	return link.Kept
}

func (n *NIC) indexOf(number wire.QPN) int { return int((number - n.firstQPN) & 0xffffff) }

// find is the queue pair of this number, or nil.
func (n *NIC) find(number wire.QPN) *QP {
	if i := n.indexOf(number); i < len(n.qps) {
		return n.qps[i]
	}
	return n.fixed[number]
}

// sendControl queues a frame that no pacer holds back.
func (n *NIC) sendControl(now units.Time, f *link.Frame) {
	prio := n.config.QoS.Classify(&f.Packet)
	if n.assist != nil && n.control[prio].Len() == assistQueueFrames {
		n.Drop(f, link.QueueLimit)
		return
	}
	n.control[prio].Push(f)
	n.hasControl |= prio.Set()
	n.Wake(now)
}

func (d *device) Next(now units.Time, paused wire.PrioritySet) (*link.Frame, units.Time) {
	n := (*NIC)(d)
	if paused != n.lastPaused {
		n.lastPaused, n.lastPauseChange = paused, now
	}
	for {
		ready, again := n.due(now, paused)
		if ready == 0 {
			return nil, again
		}
		if now > n.BusyUntil() {
			n.lastIdle = now
		}
		prio := n.scheduler.Pick(ready)
		if f := n.take(now, prio); f != nil {
			n.scheduler.Charge(prio, f.OnWire())
			_, again = n.due(now, paused)
			return f, again
		}
	}
}

// due gives the priorities that may send now, and the earliest time at which any may.
func (n *NIC) due(now units.Time, paused wire.PrioritySet) (ready wire.PrioritySet, first units.Time) {
	first = units.Never
	if ready = n.hasControl &^ paused; ready != 0 {
		first = now
	}
	for set := n.hasPacers &^ paused; set != 0; set &= set - 1 {
		prio := wire.Priority(bits.TrailingZeros8(uint8(set))) % wire.Priorities
		due := n.paced[prio].entries[0].due
		if first = min(first, due); due <= now {
			ready |= prio.Set()
		}
	}
	return ready, first
}

// take is the next frame of a priority, or nil where its first pacer turns out to have none.
func (n *NIC) take(now units.Time, prio wire.Priority) *link.Frame {
	if !n.hasControl.Has(prio) {
		return n.paced[prio].entries[0].pacer.send(now)
	}
	f := n.control[prio].Pop()
	if n.control[prio].Len() == 0 {
		n.hasControl &^= prio.Set()
	}
	return f
}

// frame starts a frame of our own from a template.
func (n *NIC) frame(template *wire.Packet) *link.Frame {
	f := n.world.Pool.Get()
	f.Packet = *template
	if f.IPVersion == 4 {
		n.ipID++
		f.IPID = n.ipID
	}
	return f
}
