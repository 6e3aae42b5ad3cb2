package nic

import (
	"math"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

const (
	// maxWindow keeps every packet in flight within half of the PSN space.
	maxWindow = 1 << 22
	// maxReads is how many READs may be outstanding, as on a ConnectX.
	maxReads = 16
)

// requester is the sending half of RC, with go-back-N or selective repeat. It numbers packets from
// zero without wrapping; only the wire has 24-bit PSNs.
type requester struct {
	qp *QP
	// Packets below acked are done, next is the one to send, those from
	// highest on have never been sent, and end is the first with no work.
	acked, next, highest, end int64
	asked                     int64 // one more than the last packet that asked for an ACK
	gate                      int64 // the first packet of the message that must wait for those outstanding
	window                    int64 // the packets that may be in flight

	board   *scoreboard // nil until the peer reports a packet after a gap
	works   []work
	retries int32
	current int32 // the index of the work that holds next, or of one before it

	deadline   units.Time // when the timer really expires; it fires early and is set again
	lastAckReq units.Time
	reissued   bool // the READs after a gap have been asked for again
	failed     bool
	doublings  uint8 // of the adaptive timeout
	timer      link.Timer
}

// work is one Post.
type work struct {
	first, end int64
	size       units.Bytes
}

func (r *requester) init(qp *QP) {
	r.qp, r.gate = qp, math.MaxInt64
	r.fitWindow()
	r.timer.Init(qp.nic.world.Clock, r.expire)
}

// Post adds work of this size, which must be above zero, after any already posted.
func (qp *QP) Post(now units.Time, size units.Bytes) {
	r := &qp.sender().requester
	if r.failed {
		return
	}
	if len(r.works) == 0 {
		r.lastAckReq = now
	}
	w := work{first: r.end, end: r.end + r.packets(size), size: size}
	r.works, r.end = append(r.works, w), w.end
	r.placeGate()
	qp.out.pacer.wake(now)
}

// Finish cuts the last work short, at the end of the message that is being
// sent, and returns its new size.
func (qp *QP) Finish(now units.Time) units.Bytes {
	r := &qp.sender().requester
	if len(r.works) == 0 {
		return 0
	}
	w := &r.works[len(r.works)-1]
	messages := (max(r.highest-w.first, 0) + qp.terms.perMessage - 1) / qp.terms.perMessage
	w.size = min(w.size, units.Bytes(messages)*qp.terms.message)
	w.end = w.first + r.packets(w.size)
	r.end = w.end
	size := w.size
	r.complete(now)
	return size
}

// Stop ends the last work where it is, in the middle of a message if need be,
// as a program that exits does. One more packet goes out, to ask for an ACK,
// and READs already asked for are answered.
func (qp *QP) Stop(now units.Time) {
	r := &qp.sender().requester
	if len(r.works) == 0 {
		return
	}
	w, end := &r.works[len(r.works)-1], r.highest
	if r.acked < r.highest && qp.terms.op != Read && r.asked < r.highest {
		end++
	}
	w.end = max(min(w.end, end), w.first)
	r.end = w.end
	r.complete(now)
}

func (r *requester) packets(size units.Bytes) int64 {
	c := r.qp.terms
	n := int64(size/c.message) * c.perMessage
	if rest := size % c.message; rest > 0 {
		n += packetsIn(rest, c.mtu)
	}
	return n
}

// placeGate counts off the messages that may be outstanding.
func (r *requester) placeGate() {
	c := r.qp.terms
	if c.outstanding == 0 {
		return
	}
	left := c.outstanding
	for _, w := range r.works {
		done := max(r.acked-w.first, 0) / c.perMessage
		if r.gate = w.first + (done+left)*c.perMessage; r.gate < w.end {
			return
		}
		left -= (w.end-w.first+c.perMessage-1)/c.perMessage - done
	}
	r.gate = r.end
}

func (r *requester) waiting() bool {
	return r.next < min(r.end, r.gate) && r.next-r.acked < r.window || r.board.pending()
}

// nextRequest fills in a packet that was lost or else the one numbered next, and reports whether it was sent before.
func (r *requester) nextRequest(now units.Time, p *wire.Packet) (again bool) {
	number, repair := r.next, r.board.pending()
	if repair {
		number, r.current = r.board.take(r.highest), 0
	}
	for r.works[r.current].end <= number {
		r.current++
	}
	c, w := r.qp.terms, &r.works[r.current]
	message, packet := (number-w.first)/c.perMessage, (number-w.first)%c.perMessage
	offset := units.Bytes(packet) * c.mtu
	left := min(c.message, w.size-units.Bytes(message)*c.message) - offset

	p.PSN = r.qp.sendPSN.Add(number)
	again, idle := number < r.highest, r.acked == r.highest || !r.awaitsAck()
	if c.op == Read {
		p.Opcode, p.AckReq = wire.ReadRequest, true
		r.next += packetsIn(left, c.mtu)
	} else {
		last := left <= c.mtu
		p.Opcode, p.Payload = opcodes[c.op].pick(packet == 0, last), uint16(min(left, c.mtu))
		if !repair {
			r.next++
		}
		if p.AckReq = repair || last || r.next == r.end || r.wantsAck(now, packet); p.AckReq {
			r.lastAckReq, r.asked = now, number+1
		}
		if c := r.qp.out.pacer.controller; c != nil && (p.AckReq || again) {
			c.sent(now, number, again)
		}
		if repair {
			r.asked = r.highest // the peer reports whatever follows a gap
		}
	}
	if p.Opcode.HasRETH() {
		p.RETH = wire.RETH{Address: c.address + uint64(offset), RKey: r.qp.rkey, Length: uint32(left)}
	}
	if idle || repair && number == r.acked {
		r.restartTimer(now)
	}
	r.highest = max(r.highest, r.next)
	return again
}

// wantsAck also asks where the window would close, and every quarter of the timeout, or a slow
// sender would time out with nothing lost. A controller that lives on ACKs gets one in every round trip.
func (r *requester) wantsAck(now units.Time, packet int64) bool {
	c := &r.qp.nic.config
	return c.AckEvery <= 1 || r.qp.out.pacer.controller != nil && r.asked <= r.acked || uint32(packet+1)%uint32(c.AckEvery) == 0 ||
		r.next-r.acked >= r.window || now+r.qp.out.pacer.gap-r.lastAckReq > r.timeout()/4
}

// number is the packet that a PSN stands for.
func (r *requester) number(psn wire.PSN) int64 {
	return r.acked + psn.Sub(r.qp.sendPSN.Add(r.acked))
}

func (r *requester) onAcknowledge(now units.Time, p *wire.Packet) {
	n, reads := r.number(p.PSN), r.qp.terms.op == Read
	isAck, reports := p.AETH.Syndrome.IsAck(), p.AckReq && r.qp.terms.selective && !reads
	switch {
	case n >= r.highest:
		return
	case isAck && reports:
		r.onReport(now, n+1, p)
		return
	case n < r.acked || isAck && reads:
		return
	case isAck:
		r.acknowledge(now, n+1, p)
		return
	}
	r.qp.nic.counters.NaksReceived++
	if p.AETH.Syndrome > wire.NakSequence {
		r.fail(now)
		return
	}
	if r.lost(now); reports {
		r.onReport(now, n, p)
		return
	}
	// A NAK acknowledges what came before it, but a READ needs its response.
	if !reads {
		r.acknowledge(now, n, p)
	}
	r.retries++
	r.goBack(now, n)
}

func (r *requester) onReadResponse(now units.Time, p *wire.Packet) {
	counters := &r.qp.nic.counters
	switch n := r.number(p.PSN); {
	case n < r.acked || n >= r.highest || r.qp.terms.op != Read:
		counters.Duplicates++
	case n == r.acked:
		r.qp.deliver(now, p.Payload, endsMessage(p.Opcode))
		r.advance(now, n+1)
	default:
		counters.OutOfSequence++
		if !r.reissued {
			r.reissued = true
			r.retries++
			r.goBack(now, r.acked)
		}
	}
}

// acknowledge takes an ACK or a NAK which says that the packets below n have arrived.
func (r *requester) acknowledge(now units.Time, n int64, ack *wire.Packet) {
	if n <= r.acked {
		return
	}
	if r.qp.out.pacer.controller != nil {
		r.tellAck(now, n, ack.BECN)
	}
	r.advance(now, n)
}

// advance records that all packets below n are done.
func (r *requester) advance(now units.Time, n int64) {
	if r.board != nil {
		r.board.forget(r.acked, n)
	}
	r.acked, r.next, r.retries, r.reissued = n, max(r.next, n), 0, false
	if r.deadline = now + r.timeout(); r.doublings > 0 {
		r.doublings--
		r.restartTimer(now)
	}
	r.complete(now)
	r.placeGate()
	r.qp.out.pacer.wake(now)
}

func (r *requester) complete(now units.Time) {
	for len(r.works) > 0 && r.works[0].end <= r.acked {
		if len(r.works) == 1 {
			r.works = r.works[:0] // keeps its room for the next Post
			r.timer.Stop()
		} else {
			r.works = r.works[1:]
		}
		r.current = max(r.current-1, 0)
		if done := r.qp.out.onComplete; done != nil {
			done(now)
		}
	}
}

// lost handles a NAK or a timeout.
func (r *requester) lost(now units.Time) {
	r.qp.out.pacer.lost(now)
	r.fitWindow()
}

// retry starts the timer again, unless the retries have run out.
func (r *requester) retry(now units.Time) bool {
	if int(r.retries) > r.qp.nic.config.RetryLimit {
		r.fail(now)
		return false
	}
	r.restartTimer(now)
	return true
}

func (r *requester) goBack(now units.Time, to int64) {
	if !r.retry(now) {
		return
	}
	if b := r.board; b != nil && b.end > r.acked {
		clear(b.fates)
		*b = scoreboard{fates: b.fates}
	}
	r.next, r.current = min(r.next, to), 0
	r.qp.out.pacer.wake(now)
}

func (r *requester) fail(now units.Time) {
	r.abandon()
	if failed := r.qp.out.onFail; failed != nil {
		failed(now)
	}
}

func (r *requester) abandon() {
	r.failed, r.works, r.board = true, nil, nil
	r.next, r.highest, r.end = r.acked, r.acked, r.acked
	r.timer.Stop()
}
