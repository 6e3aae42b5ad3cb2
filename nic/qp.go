package nic

import (
	"cmp"
	"math"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
)

// Op is the kind of request that a queue pair makes. It answers them all.
type Op uint8

// The operations.
const (
	Write Op = iota
	Send
	Read
	// WriteImmediate is Write, with an immediate of zero in each message's last packet.
	WriteImmediate
)

// Endless is the size of work that lasts until Finish.
const Endless units.Bytes = math.MaxInt64 / 2

// QPConfig connects a queue pair to its peer. MTU and Message must be above zero.
type QPConfig struct {
	Path   Path
	Remote wire.QPN
	// SendPSN is the first that this end sends, and ReceivePSN the first that it expects.
	SendPSN, ReceivePSN wire.PSN
	// AnyPSN expects whichever PSN comes first, in place of ReceivePSN.
	AnyPSN bool
	MTU    units.Bytes
	Op     Op
	// Message is the size into which work is split.
	Message units.Bytes
	// Rate caps all that this end sends, ACKs and CNPs apart. Zero is no cap.
	Rate units.Rate
	// Offset delays the first packet after a rest, so that queue pairs which
	// share one cap take turns instead of sending together.
	Offset units.Time
	// Window limits the packets sent and not acknowledged. Zero leaves only the PSN space.
	Window int64
	// Outstanding limits the messages begun and not acknowledged. Zero is no limit.
	Outstanding int
	// Feedback must suit the controller of the peer.
	Feedback Feedback
	// Signals says that what arrives at this end is no payload, and is not counted as delivered.
	Signals bool
	// Address and RKey name the peer's buffer, which every message reuses.
	Address uint64
	RKey    uint32

	// OnData is called for each packet that arrives at this end in order.
	OnData func(now units.Time, payload units.Bytes)
	// OnMessage is called when the last byte of a message has arrived at this end.
	OnMessage func(now units.Time)
	// OnComplete is called once for each Post, when its last byte is acknowledged.
	OnComplete func(now units.Time)
	// OnFail is called when the retry limit is passed, or the peer refuses a request.
	OnFail func(now units.Time)
	// OnHeld is called when DCQCN begins or ceases to hold back waiting data.
	OnHeld func(now units.Time, held bool)
}

// QPCounters is what one queue pair has counted.
type QPCounters struct {
	// Delivered is the payload that arrived here in order.
	Delivered units.Bytes
	// Marked counts the data packets that arrived with CE.
	Marked uint64
	// Retransmits counts the data packets that this end sent again.
	Retransmits, Timeouts uint64
}

// QP is one end of a reliable connection. A large job has millions, so it keeps
// only what sets it apart from its neighbours, and its sending half only if it needs one.
type QP struct {
	nic   *NIC
	terms *terms  // nil until Connect
	out   *sender // nil until needed

	peerIP         wire.Addr
	peerMAC        wire.MAC
	srcPort        uint16
	number, remote wire.QPN
	sendPSN        wire.PSN
	rkey           uint32
	responder      responder
	delivered      units.Bytes
	marked         uint64
	listener       *listener // nil if nobody listens
	remoteQP       remoteQP
}

type listener struct {
	onData    func(now units.Time, payload units.Bytes)
	onMessage func(now units.Time)
	signals   bool
}

// terms is the part of a QPConfig that many queue pairs have in common.
type terms struct {
	// template lacks the peer's addresses, its number and the source port.
	template           wire.Packet
	mtu, message       units.Bytes
	op                 Op
	rate               units.Rate
	address            uint64
	window, perMessage int64 // in packets
	outstanding        int64 // in messages
	selective          bool
	feedback           Feedback
	tracked            int64 // the packets that selective repeat keeps track of
}

// sender is all that a queue pair needs to send more than ACKs and CNPs.
type sender struct {
	pacer     pacer
	requester requester
	reads     *reads // nil until the peer asks for one

	retransmits, timeouts uint64
	onComplete, onFail    func(now units.Time)
}

// NewQP returns a queue pair that has its number, and ignores all frames until Connect.
func (n *NIC) NewQP() *QP {
	qp := &QP{nic: n, number: (n.firstQPN + wire.QPN(len(n.qps))) & 0xffffff}
	n.qps = append(n.qps, qp)
	return qp
}

// NewQPAt is NewQP with a number that is fixed beforehand, and that no other of this NIC may have.
func (n *NIC) NewQPAt(number wire.QPN) *QP {
	if n.fixed == nil {
		n.fixed = map[wire.QPN]*QP{}
	}
	n.fixed[number] = &QP{nic: n, number: number}
	return n.fixed[number]
}

// Number is what the peer puts in its frames as the destination QP.
func (qp *QP) Number() wire.QPN { return qp.number }

// Connect makes the queue pair ready to send and receive.
func (qp *QP) Connect(c QPConfig) {
	qp.terms, qp.remoteQP.replier = qp.nic.termsOf(&c), qp
	qp.peerIP, qp.peerMAC, qp.srcPort, qp.remote = c.Path.Dst, c.Path.NextHop, c.Path.SrcPort, c.Remote
	qp.sendPSN, qp.responder.expected, qp.rkey = c.SendPSN, c.ReceivePSN, c.RKey
	qp.responder.undecided = c.AnyPSN
	if c.OnData != nil || c.OnMessage != nil || c.Signals {
		qp.listener = &listener{c.OnData, c.OnMessage, c.Signals}
	}
	if c.OnComplete != nil || c.OnFail != nil || c.OnHeld != nil || c.Offset != 0 {
		out := qp.sender()
		out.onComplete, out.onFail, out.pacer.onHeld, out.pacer.offset = c.OnComplete, c.OnFail, c.OnHeld, c.Offset
	}
}

// SetWindow changes the Window of a queue pair that sends or writes, to one above zero.
func (qp *QP) SetWindow(now units.Time, packets int64) {
	qp.terms = new(*qp.terms)
	qp.terms.window = min(packets, maxWindow)
	if qp.terms.selective {
		qp.terms.window = min(packets, qp.terms.tracked)
	}
	qp.sender().requester.fitWindow()
	qp.out.pacer.wake(now)
}

func (n *NIC) termsOf(c *QPConfig) *terms {
	t := terms{
		template: c.Path.Packet(n.Config().MAC), mtu: c.MTU, message: c.Message, op: c.Op, rate: c.Rate, address: c.Address,
		window: maxWindow, perMessage: packetsIn(c.Message, c.MTU), outstanding: int64(c.Outstanding),
		feedback:  cmp.Or(c.Feedback, n.config.Feedback, CNPs),
		selective: n.config.Selective, tracked: min(max(int64(n.config.RecoveryWindow), 1), maxWindow),
	}
	t.template.DstIP, t.template.DstMAC, t.template.SrcPort = wire.Addr{}, wire.MAC{}, 0
	if c.Op == Read {
		t.window = min(t.window, (maxReads-1)*t.perMessage+1)
	} else if t.selective {
		t.window = t.tracked
	}
	if n.config.Window > 0 {
		t.window = min(t.window, max(int64(n.config.Window/c.MTU), 1))
	}
	if c.Window > 0 {
		t.window = min(t.window, c.Window)
	}
	for _, known := range n.recentTerms {
		if known != nil && *known == t {
			return known
		}
	}
	copy(n.recentTerms[1:], n.recentTerms[:])
	n.recentTerms[0] = new(t)
	return n.recentTerms[0]
}

func (qp *QP) sender() *sender {
	if qp.out == nil {
		qp.out = new(sender)
		qp.out.pacer.init(qp.nic, qp, &qp.terms.template, qp.terms.rate)
		if qp.nic.config.Controller != nil {
			qp.steer()
		}
		qp.out.requester.init(qp)
	}
	return qp.out
}

// frame starts a frame to the peer.
func (qp *QP) frame() *link.Frame {
	f := qp.nic.frame(&qp.terms.template)
	f.DstIP, f.DstMAC, f.SrcPort, f.DestQP = qp.peerIP, qp.peerMAC, qp.srcPort, qp.remote
	return f
}

func (qp *QP) peer() wire.Addr { return qp.peerIP }

// Close gives the queue pair up. Its number is not used again.
func (qp *QP) Close() {
	if out := qp.out; out != nil {
		out.requester.abandon()
		if out.reads = nil; out.pacer.controller != nil {
			delete(qp.nic.steered, peerID{qp.peerIP, qp.remote})
		}
	}
	if n := qp.nic; n.fixed[qp.number] == qp {
		delete(n.fixed, qp.number)
	} else if i := n.indexOf(qp.number); i < len(n.qps) {
		n.qps[i] = nil
	}
}

// Counters reads the queue pair's counters.
func (qp *QP) Counters() QPCounters {
	c := QPCounters{Delivered: qp.delivered, Marked: qp.marked}
	if qp.out != nil {
		c.Retransmits, c.Timeouts = qp.out.retransmits, qp.out.timeouts
	}
	return c
}

// Acknowledged is the payload that the peer has acknowledged, where all work is in whole messages.
func (qp *QP) Acknowledged() units.Bytes {
	if qp.out == nil {
		return 0
	}
	acked, t := qp.out.requester.acked, qp.terms
	return units.Bytes(acked/t.perMessage)*t.message + units.Bytes(acked%t.perMessage)*t.mtu
}

// Reaction is the state of its reaction point: line rate where DCQCN is off, and only the rate of another controller.
func (qp *QP) Reaction(now units.Time) dcqcn.State {
	if qp.out == nil {
		var idle pacer
		idle.init(qp.nic, qp, &qp.terms.template, 0)
		return idle.state(now)
	}
	return qp.out.pacer.state(now)
}

func (qp *QP) waiting() bool { return qp.out.requester.waiting() || qp.out.reads.pending() }

func (qp *QP) next(now units.Time) *link.Frame {
	f, out := qp.frame(), qp.out
	var again bool
	if out.reads.pending() {
		again = qp.nextReadResponse(&f.Packet)
	} else {
		again = out.requester.nextRequest(now, &f.Packet)
	}
	f.Length = f.Size()
	if f.Opcode != wire.ReadRequest {
		qp.nic.counters.DataSent++
		if again {
			qp.nic.counters.Retransmits++
			out.retransmits++
		}
	}
	return f
}

func (qp *QP) receive(now units.Time, p *wire.Packet) link.Reason {
	switch op := p.Opcode; {
	case op == wire.Acknowledge:
		qp.sender().requester.onAcknowledge(now, p)
		return link.Kept
	case op > wire.SendOnlyInvalidate || op == wire.AtomicAcknowledge:
		return link.NotForUs
	case op.IsData():
		qp.watchForCE(now, p)
	}
	if p.Opcode.IsResponse() {
		qp.sender().requester.onReadResponse(now, p)
	} else {
		qp.onRequest(now, p)
	}
	return link.Kept
}

// watchForCE runs on every data packet, in order or not: a mark on a packet
// that will be discarded still tells of a queue.
func (qp *QP) watchForCE(now units.Time, p *wire.Packet) {
	if p.Class.ECN() == wire.CE {
		qp.marked++
	}
	if qp.nic.noteData(p) && qp.terms.feedback&CNPs != 0 {
		qp.nic.notifier.marked(now, &qp.remoteQP)
	}
}

// noteData counts a data packet, and reports whether it calls for a CNP.
func (n *NIC) noteData(p *wire.Packet) bool {
	n.counters.DataReceived++
	if p.Class.ECN() == wire.CE {
		n.counters.Marked++
		return true
	}
	return false
}

// deliver takes the payload of a packet that came in order.
func (qp *QP) deliver(now units.Time, payload uint16, last bool) {
	l := qp.listener
	if l != nil && l.onData != nil {
		l.onData(now, units.Bytes(payload))
	}
	if l == nil || !l.signals {
		qp.delivered += units.Bytes(payload)
		qp.nic.counters.Delivered += units.Bytes(payload)
	}
	if l != nil && l.onMessage != nil && last {
		l.onMessage(now)
	}
}
