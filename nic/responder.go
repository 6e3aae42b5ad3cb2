package nic

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

const nakInvalidRequest wire.Syndrome = 0x61

// responder is the receiving half of RC.
type responder struct {
	expected  wire.PSN
	messages  uint32 // the MSN
	nakSent   bool   // one NAK goes for each gap
	undecided bool   // the first PSN to come is the expected one
	// echoes is set while the packets since the last ACK came marked, and unacknowledged while there are any.
	echoes, unacknowledged bool
	early                  *early // nil until a packet is kept that came early
}

// reads holds the READs still to be answered.
type reads struct {
	waiting  []read
	unsent   wire.PSN // the first response never sent
	answered bool
}

func (r *reads) pending() bool { return r != nil && len(r.waiting) > 0 }

func (qp *QP) reads() *reads {
	out := qp.sender()
	if out.reads == nil {
		out.reads = new(reads)
	}
	return out.reads
}

type read struct {
	psn     wire.PSN
	left    units.Bytes
	started bool
}

func (qp *QP) onRequest(now units.Time, p *wire.Packet) {
	r, counters := &qp.responder, &qp.nic.counters
	if r.undecided {
		r.undecided, r.expected = false, p.PSN
	}
	switch ahead := p.PSN.Sub(r.expected); {
	case ahead > 0:
		if kept := qp.keep(p, ahead); kept && !qp.isLoss(ahead) {
			counters.Reordered++
		} else {
			counters.OutOfSequence++
			qp.onGap(now, p.PSN, kept)
		}
	case ahead < 0:
		counters.Duplicates++
		if p.Opcode == wire.ReadRequest {
			qp.forgetReadsFrom(p.PSN)
			qp.queueRead(now, p)
		} else if p.AckReq {
			qp.reply(now, r.expected.Add(-1), wire.Ack)
		}
	case p.Opcode == wire.ReadRequest:
		if qp.queueRead(now, p) {
			r.early = nil // its PSNs would no longer line up; the peer sends them again
			r.accept(packetsIn(units.Bytes(p.RETH.Length), qp.terms.mtu), true)
		}
	case !p.Opcode.IsData():
		qp.reply(now, p.PSN, nakInvalidRequest) // atomics
	default:
		qp.echo(now, p.Class.ECN() == wire.CE)
		repaired := r.nakSent
		r.accept(1, endsMessage(p.Opcode))
		if p.AckReq && !r.early.any() {
			qp.reply(now, p.PSN, wire.Ack)
		}
		if qp.deliver(now, p.Payload, endsMessage(p.Opcode)); r.early.any() {
			qp.closeGap(now, repaired || p.AckReq)
		}
	}
}

// onGap answers a packet that came after a gap, and says so if it was kept.
func (qp *QP) onGap(now units.Time, psn wire.PSN, kept bool) {
	r := &qp.responder
	if r.nakSent && !kept {
		return
	}
	about, syndrome := r.expected, wire.NakSequence
	if r.nakSent {
		about, syndrome = r.expected.Add(-1), wire.Ack
	}
	f := qp.answer(about, syndrome)
	if kept {
		f.AckReq, f.AETH.MSN = true, uint32(psn)
	}
	qp.nic.sendControl(now, f)
	if c := qp.nic.config.CNP; c != nil && c.WithNAK && !r.nakSent && qp.terms.feedback&CNPs != 0 {
		qp.nic.notifier.marked(now, &qp.remoteQP)
	}
	r.nakSent = true
}

func (r *responder) accept(packets int64, last bool) {
	r.expected, r.nakSent, r.unacknowledged = r.expected.Add(packets), false, true
	if last {
		r.messages = (r.messages + 1) & 0xffffff
	}
}

// reply sends an ACK or a NAK, in the class of the data.
func (qp *QP) reply(now units.Time, psn wire.PSN, syndrome wire.Syndrome) {
	qp.nic.sendControl(now, qp.answer(psn, syndrome))
}

func (qp *QP) answer(psn wire.PSN, syndrome wire.Syndrome) *link.Frame {
	if syndrome.IsAck() {
		qp.nic.counters.AcksSent++
	} else {
		qp.nic.counters.NaksSent++
	}
	f := qp.frame()
	f.Opcode, f.PSN, f.AETH = wire.Acknowledge, psn, wire.AETH{Syndrome: syndrome, MSN: qp.responder.messages}
	f.Length, f.BECN, qp.responder.unacknowledged = f.Size(), qp.responder.echoes, false
	return f
}

func (qp *QP) queueRead(now units.Time, p *wire.Packet) bool {
	// Short last messages let a requester's window hold more than maxReads.
	const mostQueued = 1 << 12
	r := qp.reads()
	if len(r.waiting) == mostQueued {
		qp.reply(now, p.PSN, nakInvalidRequest)
		return false
	}
	r.waiting = append(r.waiting, read{psn: p.PSN, left: units.Bytes(p.RETH.Length)})
	qp.out.pacer.wake(now)
	return true
}

// forgetReadsFrom drops the responses that the requester, having gone back, will ask for again.
func (qp *QP) forgetReadsFrom(psn wire.PSN) {
	r := qp.reads()
	for len(r.waiting) > 0 {
		last := r.waiting[len(r.waiting)-1]
		if last.psn.Add(packetsIn(last.left, qp.terms.mtu)).Sub(psn) <= 0 {
			return
		}
		r.waiting = r.waiting[:len(r.waiting)-1]
	}
}

// nextReadResponse fills in a response, and reports whether it was sent before.
func (qp *QP) nextReadResponse(p *wire.Packet) (again bool) {
	r := qp.out.reads
	read := &r.waiting[0]
	last := read.left <= qp.terms.mtu
	p.Opcode, p.PSN, p.Payload = opcodes[Read].pick(!read.started, last), read.psn, uint16(min(read.left, qp.terms.mtu))
	if p.Opcode.HasAETH() {
		p.AETH = wire.AETH{Syndrome: wire.Ack, MSN: qp.responder.messages}
	}
	read.psn, read.left, read.started = read.psn.Add(1), read.left-qp.terms.mtu, true
	if again = r.answered && p.PSN.Sub(r.unsent) < 0; !again {
		r.unsent, r.answered = read.psn, true
	}
	if last {
		r.waiting = r.waiting[:copy(r.waiting, r.waiting[1:])]
	}
	return again
}
