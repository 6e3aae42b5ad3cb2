package nic

import (
	"math"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
)

// Op is the kind of request that a queue pair makes. It answers all three.
type Op uint8

// The operations.
const (
	Write Op = iota
	Send
	Read
)

// Endless is the size of work that lasts until Finish.
const Endless units.Bytes = math.MaxInt64 / 2

// QPConfig connects a queue pair to its peer. MTU and Message must be above zero.
type QPConfig struct {
	Path   Path
	Remote wire.QPN
	// SendPSN is the first that this end sends, and ReceivePSN the first that it expects.
	SendPSN, ReceivePSN wire.PSN
	MTU                 units.Bytes
	Op                  Op
	// Message is the size into which work is split.
	Message units.Bytes
	// Rate caps all that this end sends, ACKs and CNPs apart. Zero is no cap.
	Rate units.Rate
	// Offset delays the first packet after a rest, so that queue pairs which
	// share one cap take turns instead of sending together.
	Offset units.Time
	// Window limits the packets sent and not acknowledged. Zero leaves only the PSN space.
	Window int64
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

// QP is one end of a reliable connection.
type QP struct {
	nic       *NIC
	template  wire.Packet
	counters  QPCounters
	subject   subject
	responder responder
	requester requester
	pacer     pacer
	config    QPConfig
	number    wire.QPN
}

// NewQP returns a queue pair that has its number, and ignores all frames until Connect.
func (n *NIC) NewQP() *QP {
	qp := &QP{nic: n, number: (n.firstQPN + wire.QPN(len(n.qps))) & 0xffffff}
	n.qps = append(n.qps, qp)
	return qp
}

// Number is what the peer puts in its frames as the destination QP.
func (qp *QP) Number() wire.QPN { return qp.number }

// Connect makes the queue pair ready to send and receive.
func (qp *QP) Connect(c QPConfig) {
	qp.config = c
	qp.template = c.Path.Packet(qp.nic.Config().MAC)
	qp.template.DestQP = c.Remote
	qp.subject.reply = &qp.template
	qp.pacer.init(qp.nic, qp, &qp.template, c.Rate)
	qp.pacer.onHeld, qp.pacer.offset = c.OnHeld, c.Offset
	qp.requester.init(qp)
	qp.responder.expected = c.ReceivePSN
}

// Close gives the queue pair up. Its number is not used again.
func (qp *QP) Close() {
	qp.requester.abandon()
	qp.responder.reads = nil
	qp.nic.qps[qp.nic.indexOf(qp.number)] = nil
}

// Counters reads the queue pair's counters.
func (qp *QP) Counters() QPCounters { return qp.counters }

// Acknowledged is the payload that the peer has acknowledged, where all work is in whole messages.
func (qp *QP) Acknowledged() units.Bytes {
	r, c := &qp.requester, &qp.config
	return units.Bytes(r.acked/r.perMessage)*c.Message + units.Bytes(r.acked%r.perMessage)*c.MTU
}

// Reaction is the state of its reaction point: line rate, where DCQCN is off.
func (qp *QP) Reaction(now units.Time) dcqcn.State { return qp.pacer.state(now) }

func (qp *QP) waiting() bool { return len(qp.responder.reads) > 0 || qp.requester.waiting() }

func (qp *QP) next(now units.Time) *link.Frame {
	f := qp.nic.frame(&qp.template)
	var again bool
	if len(qp.responder.reads) > 0 {
		again = qp.nextReadResponse(&f.Packet)
	} else {
		again = qp.requester.nextRequest(now, &f.Packet)
	}
	f.Length = f.Size()
	if f.Opcode != wire.ReadRequest {
		qp.nic.counters.DataSent++
		if again {
			qp.nic.counters.Retransmits++
			qp.counters.Retransmits++
		}
	}
	return f
}

func (qp *QP) receive(now units.Time, p *wire.Packet) link.Reason {
	switch op := p.Opcode; {
	case op == wire.Acknowledge:
		qp.requester.onAcknowledge(now, p)
		return link.Kept
	case op > wire.SendOnlyInvalidate || op == wire.AtomicAcknowledge:
		return link.NotForUs
	case op.IsData():
		qp.watchForCE(now, p)
	}
	if p.Opcode.IsResponse() {
		qp.requester.onReadResponse(now, p)
	} else {
		qp.onRequest(now, p)
	}
	return link.Kept
}

// watchForCE runs on every data packet, in order or not: a mark on a packet
// that will be discarded still tells of a queue.
func (qp *QP) watchForCE(now units.Time, p *wire.Packet) {
	if p.Class.ECN() == wire.CE {
		qp.counters.Marked++
	}
	if qp.nic.noteData(p) {
		qp.nic.notifier.marked(now, &qp.subject)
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
func (qp *QP) deliver(now units.Time, p *wire.Packet) {
	if qp.config.OnData != nil {
		qp.config.OnData(now, units.Bytes(p.Payload))
	}
	qp.counters.Delivered += units.Bytes(p.Payload)
	qp.nic.counters.Delivered += units.Bytes(p.Payload)
	if qp.config.OnMessage != nil && endsMessage(p.Opcode) {
		qp.config.OnMessage(now)
	}
}

func endsMessage(op wire.Opcode) bool {
	switch op {
	case wire.SendFirst, wire.SendMiddle, wire.WriteFirst, wire.WriteMiddle, wire.ReadResponseFirst, wire.ReadResponseMiddle:
		return false
	}
	return true
}

// segments holds the opcodes of one operation.
type segments struct{ first, middle, last, only wire.Opcode }

var opcodes = [...]segments{
	Write: {wire.WriteFirst, wire.WriteMiddle, wire.WriteLast, wire.WriteOnly},
	Send:  {wire.SendFirst, wire.SendMiddle, wire.SendLast, wire.SendOnly},
	Read:  {wire.ReadResponseFirst, wire.ReadResponseMiddle, wire.ReadResponseLast, wire.ReadResponseOnly},
}

func (s *segments) pick(first, last bool) wire.Opcode {
	switch {
	case first && last:
		return s.only
	case first:
		return s.first
	case last:
		return s.last
	}
	return s.middle
}

// packetsIn is how many packets a message takes. An empty one takes one.
func packetsIn(size, mtu units.Bytes) int64 { return max(int64((size+mtu-1)/mtu), 1) }
