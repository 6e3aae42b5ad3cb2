package niccheck

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
)

const (
	// slowestReply is how long a device in virtual time gets for a NAK, or for its next few packets.
	slowestReply = 10 * units.Millisecond
	// longestTimeout is how long it gets to resend if nic.timeout is not stated: above four times the usual 67 ms.
	longestTimeout = 300 * units.Millisecond
	// InfiniBand lets a timeout take up to four times what was set.
	timeoutStretch = 4
)

// needsPeer reports whether a stage loses packets or reads every one, which only an end of the connection can do.
func (st stage) needsPeer() bool { return st == losingOurs || st == losingTheirs || st == vetting }

// loss is one try at losing packets on one pair.
type loss interface {
	// see is given each RC packet of the pair.
	see(now units.Time, from trace.Port, p *wire.Packet) probe.Fate
	// begun is true from the loss on, and over once there is no more to wait for.
	begun() bool
	over() bool
}

// lose tries one loss on each of some pairs at once, and gives each a limit to end in. It returns how late the tester was.
func lose[L loss](s *suite, pairs []int, limit units.Time, start func(pair int) L) (tries []L, late units.Time) {
	peer := s.options.peer
	for _, pair := range pairs {
		tries = append(tries, start(pair))
	}
	peer.Meddle(func(now units.Time, from trace.Port, p *wire.Packet) probe.Fate {
		pair, _, ok := peer.PairOf(probe.Flow(p))
		if i := slices.Index(pairs, pair); ok && i >= 0 && !tries[i].over() {
			return tries[i].see(now, from, p)
		}
		return probe.Pass
	})
	defer peer.Meddle(nil)
	s.lateness()
	step := s.traits.Settle / 64
	s.await(step, s.replyTime(), func() bool { return !slices.ContainsFunc(tries, func(l L) bool { return !l.begun() }) })
	s.await(step, limit, func() bool { return !slices.ContainsFunc(tries, func(l L) bool { return l.begun() && !l.over() }) })
	return tries, s.lateness()
}

func (s *suite) replyTime() units.Time { return max(s.longestStall(), slowestReply) }

// recordWorst records one check for all pairs: the first failure, or else the first doubt, or else the first.
func (s *suite) recordWorst(id string, pairs []int, each func(i int) Check) {
	var worst Check
	for i, pair := range pairs {
		if c := each(i); weight(c) > weight(worst) {
			if worst = c; c.Status != Pass && len(s.options.peer.Pairs) > 1 {
				worst.Note = fmt.Sprintf("on its QP %#x, %s", s.options.peer.Pairs[pair].Theirs, c.Note)
			}
		}
	}
	worst.ID, worst.Got = id, cmp.Or(worst.Got, notMeasured)
	s.record(worst)
}

// gap keeps one of our packets from the device, however often it is sent, until the device NAKs it.
type gap struct {
	// missing has never been sent before, and open is set once it would have been.
	open    bool
	missing wire.PSN
	at      units.Time
	// beyond counts the packets that it was sent after the gap.
	beyond int
	// answer is its NAK, or its ACK of what never came. A NAK for an earlier PSN may be for a loss of the host's, so the try goes on.
	answer   *wire.Packet
	answerAt units.Time
}

func (g *gap) begun() bool { return g.open }
func (g *gap) over() bool  { return g.answer != nil && g.answer.PSN.Sub(g.missing) >= 0 }

func (g *gap) see(now units.Time, from trace.Port, p *wire.Packet) probe.Fate {
	switch {
	case from == probe.AgentPort && p.Opcode.IsData():
		if p.PSN == g.missing {
			g.open, g.at = true, cmp.Or(g.at, now)
			return probe.Withhold
		} else if p.PSN.Sub(g.missing) > 0 {
			g.beyond++
		}
	case from != probe.DevicePort || p.Opcode != wire.Acknowledge || !g.open:
	case p.AETH.Syndrome.IsNak() || p.PSN.Sub(g.missing) >= 0:
		g.answer, g.answerAt = new(*p), now
	}
	return probe.Pass
}

func (g *gap) verdict(waited units.Time) Check {
	switch a := g.answer; {
	case a == nil && g.beyond == 0:
		return Check{Status: Inconclusive, Note: "it had stopped acknowledging, or kept us paused, so no packet could be sent after a gap"}
	case a == nil:
		return Check{Status: Fail, Got: "no NAK in " + waited.Approx(), Note: "packets after a gap drew no NAK, so each loss costs the sender a whole timeout"}
	case !a.AETH.Syndrome.IsNak():
		return Check{Status: Fail, Got: fmt.Sprintf("an ACK of PSN %d, with %d missing", a.PSN, g.missing), Note: "it acknowledged a packet that never came, so data is lost without a word"}
	case a.PSN != g.missing:
		return Check{Status: Fail, Got: fmt.Sprintf("a NAK for PSN %d, with %d missing", a.PSN, g.missing), Note: "a NAK must name the first packet that is missing: the sender takes all before it for delivered"}
	case a.AETH.Syndrome != wire.NakSequence:
		return Check{Status: Fail, Got: fmt.Sprintf("the NAK code %#x", uint8(a.AETH.Syndrome)), Note: "only the code 0x60 has a sender go back; the others end the connection"}
	}
	return Check{Status: Pass, Got: "for the missing PSN, in " + (g.answerAt - g.at).Approx()}
}

func (s *suite) checkNAK() (why string) {
	peer := s.options.peer
	if !peer.Acknowledges() {
		s.skip("it acknowledges nothing", losingOurs.checks()...)
		return ""
	}
	var pairs []int
	for i := range peer.Pairs {
		pairs = append(pairs, i)
	}
	gaps, _ := lose(s, pairs, s.replyTime(), func(pair int) *gap { return &gap{missing: peer.Unsent(pair)} })
	s.recordWorst("recovery.nak", pairs, func(i int) Check { return gaps[i].verdict(s.replyTime()) })
	return ""
}

// resend loses one of the device's packets, or all from that one on, until it is sent again.
type resend struct {
	all bool
	// ackAt is when we last acknowledged, which starts its timer again, and acked up to where.
	// passed counts its packets since the first such ACK.
	ackAt  units.Time
	acked  wire.PSN
	heard  bool
	passed int

	open, naked, back bool
	missing, last     wire.PSN
	nakAt, backAt     units.Time
	// from is where it went back to, and short is set if it first went back to a later packet than the missing one.
	from  wire.PSN
	short *wire.PSN
}

func (r *resend) begun() bool { return r.open }
func (r *resend) over() bool  { return r.back }

// took is the time that its timer had been running when it resent.
func (r *resend) took() units.Time { return r.backAt - r.ackAt }

func (r *resend) see(now units.Time, from trace.Port, p *wire.Packet) probe.Fate {
	switch {
	case from == probe.AgentPort && p.Opcode == wire.Acknowledge:
		if p.AETH.Syndrome.IsAck() && (!r.heard || p.PSN.Sub(r.acked) > 0) {
			r.heard, r.ackAt, r.acked = true, now, p.PSN
			r.open = r.open && p.PSN.Sub(r.missing) < 0 // or else what we lost was a duplicate
		} else if p.AETH.Syndrome.IsNak() && r.open && !r.naked {
			r.naked, r.nakAt = true, now
		}
	case from != probe.DevicePort || !p.Opcode.IsData() || !r.heard:
	case !r.open:
		// Soon after an ACK, so that its timer has far to run, and not one that it has been told we have.
		if r.passed++; r.passed >= 2 && p.PSN.Sub(r.acked) > 0 && p.PSN == r.last.Add(1) {
			r.open, r.missing, r.last = true, p.PSN, p.PSN
			return probe.Lose
		}
		r.last = p.PSN
	case p.PSN.Sub(r.missing) <= 0:
		r.back, r.backAt, r.from = true, now, p.PSN
	default:
		if p.PSN.Sub(r.last) <= 0 && r.short == nil {
			r.short = new(p.PSN)
		}
		if r.last = p.PSN; r.all {
			return probe.Lose
		}
	}
	return probe.Pass
}

// quickest is the best of some tries on one pair. A stall of either end only ever delays a resend.
type quickest struct {
	*resend
	// late is the tester's lateness in that try.
	late units.Time
}

// tryResends returns each pair's quickest. It stops early at a pair that never resends.
func (s *suite) tryResends(pairs []int, all bool, times int, limit units.Time) []quickest {
	best := make([]quickest, len(pairs))
	if s.options.peer.Late == nil {
		times = 1
	}
	for stuck := false; times > 0 && !stuck; times-- {
		tries, late := lose(s, pairs, limit, func(int) *resend { return &resend{all: all} })
		for i, r := range tries {
			b := &best[i]
			switch {
			case r.open && !r.back:
				*b, stuck = quickest{r, late}, true
			case !r.open, !all && !r.naked:
			// It had not had our last ACK, so one end had stalled for a whole timeout.
			case all && r.from.Sub(r.acked) <= 0 && b.resend != nil:
			case b.resend == nil, r.took() < b.took(), all && b.from.Sub(b.acked) <= 0:
				*b = quickest{r, late}
			}
		}
	}
	return best
}

func (s *suite) checkResending() (why string) {
	peer := s.options.peer
	peer.Rest() // our own data would only slow a simulator
	var pairs []int
	for _, f := range s.sending {
		if i, _, ok := peer.PairOf(f.id); ok {
			pairs = append(pairs, i)
		}
	}
	slices.Sort(pairs)
	// On a real link, five seconds also cover NCCL's timeout.
	limit, stated := max(longestTimeout, 5*s.traits.Settle), units.Time(0)
	if s.stated.timeout != nil {
		stated = *s.stated.timeout
		limit = (timeoutStretch+1)*stated + s.longestStall()
	}
	naked := s.tryResends(pairs, false, 3, limit)
	timed := s.tryResends(pairs, true, 2, limit)
	s.recordWorst("recovery.go-back", pairs, func(i int) Check { return naked[i].afterNAK(timed[i], limit) })
	s.recordWorst("recovery.timeout", pairs, func(i int) Check { return timed[i].afterSilence(stated, limit, 2*s.stated.cable) })
	return ""
}

const nothingToLose = "it sent too little to lose a packet of"

// afterNAK needs the timeout, since a device that ignores the NAK resends then too.
func (q quickest) afterNAK(timed quickest, limit units.Time) Check {
	timeout := limit
	if timed.resend != nil && timed.back {
		timeout = timed.took()
	}
	switch {
	case q.resend == nil || !q.naked:
		return Check{Status: Inconclusive, Note: nothingToLose}
	case q.short != nil:
		return Check{Status: Fail, Got: fmt.Sprintf("went back to PSN %d for a NAK of %d", *q.short, q.missing), Note: "a NAK names the first packet to send again, and it left that one out"}
	case !q.back:
		return Check{Status: Fail, Got: "not resent in " + limit.Approx(), Note: "it never sent the packet that a NAK asked for"}
	case timed.resend == nil:
		return Check{Status: Inconclusive, Note: "its timeout could not be measured, and may be why it resent"}
	}
	c := Check{Status: Pass, Got: "resent " + (q.backAt - q.nakAt).Approx() + " after it", Tolerance: "under " + (timeout / 2).Approx()}
	switch {
	case q.took() < timeout/2:
	case q.backAt-q.nakAt-q.late >= 3*timeout/4:
		c.Status, c.Note = Fail, "it ignored the NAK and waited for its timeout, so each loss stops the QP for that long"
	default:
		c.Status, c.Note = Inconclusive, fmt.Sprintf("its timeout of %s is too short to tell from its answer to a NAK; lengthen that, or use an idle host", timeout.Approx())
	}
	return c
}

func (q quickest) afterSilence(stated, limit, roundTrip units.Time) Check {
	switch {
	case q.resend == nil:
		return Check{Status: Inconclusive, Note: nothingToLose}
	case !q.back:
		return Check{Status: Fail, Got: "not resent in " + limit.Approx(),
			Note: "it never resent what had no ACK, so losing a burst's last packet hangs the QP; if its timeout is longer than that, state it with --set nic.timeout"}
	}
	c := Check{Status: Pass, Got: "resent " + q.took().Approx() + " after the last ACK"}
	if stated == 0 {
		return c
	}
	c.Wanted, c.Tolerance = fmt.Sprintf("%s to %s", stated.Approx(), (timeoutStretch*stated).Approx()), asShare(tolerance)
	least, most := units.Time((1-tolerance)*float64(stated)), units.Time((1+tolerance)*timeoutStretch*float64(stated))
	// An ACK that we sent late may have found the timer running since the one before.
	switch took := q.took(); {
	case took >= least && took <= most:
	case took+q.late+roundTrip >= least && took-q.late-roundTrip <= most, q.late > 0 && q.from.Sub(q.acked) <= 0:
		c.Status, c.Note = Inconclusive, "this host or the device stalled meanwhile; try again on an idle one"
	default:
		c.Status, c.Note = Fail, "a timeout is at least what was set and at most four times that; nic.timeout is 4.096 us times 2 to the power of the QP's setting"
	}
	return c
}
