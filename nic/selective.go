package nic

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Selective repeat follows IRN (Mittal et al., SIGCOMM 2018), in frames that any RC peer can take.
// The responder keeps what comes after a gap, and reports each such packet: the first of a gap with
// the usual NAK, and the rest with a repeat of its last ACK. A report has AckReq set, which means nothing
// else in an ACK, and the PSN of the packet that was kept where the MSN would be.

// early holds the packets that came after a gap, in a ring that starts at the expected PSN.
// It grows with the longest gap, since a large job has millions of queue pairs.
type early struct {
	packets     []earlyPacket
	first, held int
}

type earlyPacket struct {
	payload                  uint16
	here, last, asks, marked bool
}

// keep takes a packet that is ahead of the expected one, and reports whether there was room for it.
func (qp *QP) keep(p *wire.Packet, ahead int64) bool {
	r := &qp.responder
	if !qp.terms.selective && !qp.nic.config.Reorder || !p.Opcode.IsData() || ahead >= qp.terms.tracked {
		return false
	}
	if r.early == nil {
		r.early = new(early)
	}
	if e := r.early; ahead >= int64(len(e.packets)) {
		e.packets, e.first = slices.Concat(e.packets[e.first:], e.packets[:e.first], make([]earlyPacket, ahead+1)), 0
	}
	slot := &r.early.packets[(r.early.first+int(ahead))%len(r.early.packets)]
	if !slot.here {
		r.early.held++
	}
	*slot = earlyPacket{p.Payload, true, endsMessage(p.Opcode), p.AckReq, p.Class.ECN() == wire.CE}
	return true
}

// isLoss reports whether a gap is so long that its packets cannot be merely late. Selective repeat
// must be told before its window closes.
func (qp *QP) isLoss(ahead int64) bool {
	return !qp.nic.config.Reorder || qp.terms.selective && (qp.responder.nakSent || 2*ahead >= qp.terms.tracked)
}

func (e *early) any() bool { return e != nil && e.held > 0 }

// shift moves on by one PSN, and takes the packet that is then the expected one, if it is here.
func (e *early) shift() (p earlyPacket) {
	e.first = (e.first + 1) % len(e.packets)
	if p, e.packets[e.first] = e.packets[e.first], p; p.here {
		e.held--
	}
	return p
}

// closeGap delivers what was waiting for the packet that has just been accepted. It acknowledges it all if any of it asked, or asked is set.
func (qp *QP) closeGap(now units.Time, asked bool) {
	r := &qp.responder
	for p := r.early.shift(); p.here; p = r.early.shift() {
		qp.echo(now, p.marked)
		r.accept(1, p.last)
		asked = asked || p.asks
		qp.deliver(now, p.payload, p.last)
	}
	if asked {
		qp.reply(now, r.expected.Add(-1), wire.Ack)
	}
}

// scoreboard is what a requester knows of the packets between its last ACK and its highest, in a ring.
type scoreboard struct {
	// fates has unreported, arrived, lost, or the first packet that was sent after this one was sent again.
	fates []int64
	// reported is one more than the highest packet that has arrived.
	reported int64
	// Packets from scan up to end may be lost, and scan is one that is, unless it has reached end.
	scan, end int64
}

const unreported, arrived, lost = 0, -1, -2

func (b *scoreboard) of(packet int64) *int64 { return &b.fates[packet%int64(len(b.fates))] }

// isLost holds once a packet that left after this one has arrived.
func (b *scoreboard) isLost(packet int64) bool {
	fate := *b.of(packet)
	return fate == lost || fate != arrived && b.reported > max(fate, packet+1)
}

func (b *scoreboard) pending() bool { return b != nil && b.scan < b.end }

func (b *scoreboard) seek(from int64) {
	for b.scan = from; b.scan < b.end && !b.isLost(b.scan); b.scan++ {
	}
}

// report takes the news that a packet has arrived, while first is still missing.
func (b *scoreboard) report(packet, first int64) {
	*b.of(packet), b.reported = arrived, max(b.reported, packet+1)
	if b.end = max(b.end, b.reported); b.isLost(first) {
		b.seek(first)
	} else {
		b.seek(max(b.scan, first))
	}
}

// take is the next packet to send again. fresh is the first that has never been sent.
func (b *scoreboard) take(fresh int64) int64 {
	packet := b.scan
	*b.of(packet) = fresh
	b.seek(packet + 1)
	return packet
}

// forget clears the packets that have been acknowledged.
func (b *scoreboard) forget(from, to int64) {
	for packet := from; packet < min(to, b.end); packet++ {
		*b.of(packet) = unreported
	}
	if to < b.end && b.isLost(to) {
		b.seek(to)
	} else {
		b.seek(max(b.scan, to))
	}
}

// giveUp takes all that has not been reported for lost.
func (b *scoreboard) giveUp(from, to int64) {
	for packet := from; packet < to; packet++ {
		if fate := b.of(packet); *fate != arrived {
			*fate = lost
		}
	}
	b.end = to
	b.seek(from)
}

// onReport handles an ACK or a NAK which says that all before missing has arrived, and one packet after it.
func (r *requester) onReport(now units.Time, missing int64, report *wire.Packet) {
	r.acknowledge(now, missing, report)
	packet := r.number(wire.PSN(report.AETH.MSN))
	if packet <= r.acked || packet >= r.highest {
		return
	}
	if r.board == nil {
		r.board = &scoreboard{fates: make([]int64, r.qp.terms.tracked)}
	}
	r.board.report(packet, r.acked)
	r.qp.out.pacer.wake(now)
}
