package niccheck

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic/pairing"
)

// player plays scripts to a device whose peer we are.
type player struct {
	*suite
	peer *probe.Peer
	// at is when the last step ended, which the probe may have passed by a little.
	at units.Time
	// backlog holds the device's frames that no step has used.
	backlog    []heard
	overrun    bool
	lostBefore uint64
	// unheard is set for a frame that is being lost.
	unheard bool
	// deaf is set where no step will look at the device's data.
	deaf   bool
	paused wire.PrioritySet
	// These are by pair, from 1. The rate of pair 0 is that of all together.
	firstPSN, lostPSN [maxPairs + 1]wire.PSN
	usual             [maxPairs + 1]float64
	// tailLost is set where our last packet was dropped, which the device cannot know.
	tailLost [maxPairs + 1]bool
}

// heard is a frame from the device.
type heard struct {
	at     units.Time
	packet wire.Packet
	// flaw says why a receiver would discard it, or nothing.
	flaw string
}

const maxBacklog = 1 << 19

// playScripts reports a check for each script.
func (s *suite) playScripts(wait units.Time) *Report {
	var checks []Check
	p := &player{suite: s, peer: s.options.peer}
	for _, script := range s.options.Scripts {
		s.fail(script.fits(len(p.peer.Pairs)))
	}
	if slices.ContainsFunc(s.options.Scripts, (*Script).needsData) {
		p.awaitData(wait)
	}
	for _, script := range s.options.Scripts {
		s.progress(script.name)
		c := p.play(script)
		switch lost := s.readLost() - p.lostBefore; {
		case s.err != nil:
			c = Check{Status: Inconclusive, Wanted: "every step", Got: notMeasured, Note: cutShort}
		case lost > 0:
			s.lost += lost
			c.Status, c.Note = Inconclusive, fmt.Sprintf("the host lost %d frames meanwhile; use a slower link or an idle host", lost)
		case p.overrun:
			c.Status, c.Note = Inconclusive, fmt.Sprintf("over %d frames came that no step had used; add a wait, which forgets them", maxBacklog)
		}
		c.ID = script.name
		checks = append(checks, c)
	}
	r := s.report()
	r.Checks, r.Fingerprint, r.Sender, r.Receiver = checks, "", p.peer.Theirs.IP(), p.peer.Theirs.IP()
	r.scripted = true
	return r
}

func (s *Script) needsData() bool {
	return slices.ContainsFunc(s.steps, func(st step) bool {
		_, loses := st.action.(losing)
		e, expects := st.action.(*expectation)
		return loses || expects && e.kind.key == "data"
	})
}

// awaitData waits for the device to start sending, and measures its usual rates.
func (p *player) awaitData(wait units.Time) {
	p.progress("waiting for data")
	for end := p.now() + wait; p.measure()[0] == 0 && p.now() < end && p.err == nil; {
	}
	p.usual = p.measure()
}

func (p *player) measure() (rates [maxPairs + 1]float64) {
	p.backlog, p.at = nil, p.now()
	p.listen(p.at+p.traits.Settle, func(h *heard) (taken, enough bool) {
		if pair, _, ok := p.peer.PairOf(probe.Flow(&h.packet)); ok && h.packet.Opcode.IsData() {
			rate := float64((units.Bytes(h.packet.Length) + wire.FCS + wire.Gap).Per(p.traits.Settle))
			rates[0], rates[pair+1] = rates[0]+rate, rates[pair+1]+rate
		}
		return true, false
	})
	return rates
}

// settle lets the device get over the script before, and reports whether it has.
func (p *player) settle(script *Script) bool {
	if p.paused != 0 {
		p.send(pause(p.paused, 0))
		p.paused = 0
	}
	for pair, lost := range p.tailLost {
		if lost {
			// One more packet draws the NAK now, and not in the middle of this script.
			(&sendingPackets{count: 1, ecn: wire.ECT0}).play(p, pair)
		}
	}
	for end := p.now() + 5*patience; p.err == nil && p.now() < end; {
		if rate := p.measure()[0]; !script.needsData() || rate >= (1-tolerance/2)*p.usual[0] {
			return true
		}
	}
	return false
}

func (p *player) play(script *Script) Check {
	p.deaf = !script.needsData()
	settled := p.settle(script)
	if p.lostBefore, p.overrun = p.readLost(), false; !settled {
		return Check{Status: Inconclusive, Wanted: "every step", Got: notMeasured, Note: "the device did not get back to its usual rate after the scripts before; run this one alone"}
	}
	p.lateness()
	var last Check
	expected, acting := 0, false
	for _, st := range script.steps {
		_, expects := st.action.(*expectation)
		if _, waits := st.action.(idling); expects || waits {
			acting = false
		} else if !acting {
			// What came before cannot be an answer to what follows.
			p.backlog, acting = nil, true
		}
		c := st.play(p, st.pair)
		if c == nil {
			continue
		}
		if c.Status == Fail && p.paused != 0 && !p.traits.Ports[probe.DevicePort].SendsPauses && !p.options.PausesLeave {
			c.Status, c.Note = Inconclusive, "this port may not transmit our PFC frames; if it does, add --pauses-leave"
		}
		if place := fmt.Sprintf("%s:%d: ", script.file, st.line); c.Status != Pass {
			c.Note = place + cmp.Or(c.Note, outcome(*c))
			return *c
		}
		last, expected = *c, expected+1
	}
	if expected > 1 {
		return Check{Status: Pass, Wanted: fmt.Sprintf("%d expectations", expected), Got: "all held"}
	}
	return last
}

func outcome(c Check) string { return "wanted " + c.Wanted + ", got " + c.Got }

// runTo lets time pass until a time, or until enough, which may be nil, says so.
func (p *player) runTo(until units.Time, enough func() bool) {
	p.order(probe.Orders{Everything: math.MaxUint32})
	for p.err == nil && (enough == nil || !enough()) {
		next := min(until, p.now()+p.traits.Spacing)
		p.fail(cmp.Or(p.probe.Run(next, p.hear), p.ctx.Err()))
		if next == until {
			return
		}
	}
}

func (p *player) hear(r *probe.Report) {
	switch p.write(r); {
	case r.Origin == trace.Injected:
		p.at = r.At + r.Slack
	case r.Port != probe.DevicePort:
	case p.unheard:
		p.unheard = false
	case p.deaf && r.Packet.Opcode.IsData() && r.Packet.Kind == wire.RoCE:
	case len(p.backlog) == maxBacklog:
		p.overrun = true
	default:
		p.backlog = append(p.backlog, heard{r.At, r.Packet, p.flawOf(r)})
	}
}

func (p *player) flawOf(r *probe.Report) string {
	c, f := &p.peer.PeerConfig, &r.Packet
	_, _, paired := p.peer.PairOf(pairing.FlowOf(f))
	switch {
	case f.Kind != wire.RoCE:
	case probe.IsCNP(f) && f.Opcode != wire.CNP:
		return fmt.Sprintf("the opcode %#x", uint8(f.Opcode))
	case probe.IsCNP(f) && r.CNPFaults() != 0:
		return "faults: " + r.CNPFaults().String()
	case r.Faults != 0:
		return "faults: " + r.Faults.String()
	case f.BadICRC:
		return "a bad ICRC"
	case f.DstMAC != c.Link.MAC:
		return "the destination MAC " + f.DstMAC.String()
	case !paired:
		return fmt.Sprintf("the addresses %v to %v, QP %d", f.SrcIP, f.DstIP, f.DestQP)
	}
	return ""
}

// difference says how a frame differs from one on a pair with these fields, or nothing.
func (p *player) difference(h *heard, pair int, fields []wantedField) string {
	// An answer that names none of our queue pairs may have been meant for any. Data may be of a pair that we were not given.
	known := func(pair probe.Pair) bool { return pair.Ours == h.packet.DestQP }
	if pair > 0 && !known(p.peer.Pairs[pair-1]) && (h.packet.Opcode.IsData() || slices.ContainsFunc(p.peer.Pairs, known)) {
		return fmt.Sprint("dest_qp ", uint32(h.packet.DestQP))
	}
	for _, f := range fields {
		if got := f.of(&h.packet); got != f.value {
			return f.key + " " + got
		}
	}
	return ""
}

// listen shows look each unused frame up to a time, in order, until it has had enough. The step then ends at that time.
func (p *player) listen(until units.Time, look func(*heard) (taken, enough bool)) {
	kept, enough := 0, false
	sift := func() bool {
		rest := p.backlog[kept:]
		p.backlog = p.backlog[:kept]
		for _, h := range rest {
			taken := false
			if !enough && h.at <= until {
				taken, enough = look(&h)
			}
			if !taken {
				p.backlog = append(p.backlog, h)
			}
		}
		kept = len(p.backlog)
		return enough
	}
	p.runTo(max(until, p.now()), sift)
	sift()
	p.at = until
}

// send injects a frame, and ends the step when it leaves.
func (p *player) send(packet wire.Packet) {
	if p.err == nil {
		p.fail(p.probe.Inject(probe.DevicePort, packet))
		p.runTo(p.now(), nil)
	}
}

// meddle decides the fate of frames until progress reaches a goal, and reports
// whether it did. It gives up when progress has stood still for long.
func (p *player) meddle(progress func() int, goal int, fate func(trace.Port, *wire.Packet) probe.Fate) bool {
	p.peer.Meddle(func(now units.Time, from trace.Port, packet *wire.Packet) probe.Fate {
		if progress() == goal {
			return probe.Pass
		}
		p.at = now
		return fate(from, packet)
	})
	defer p.peer.Meddle(nil)
	for before := -1; progress() > before && progress() < goal; {
		before = progress()
		p.runTo(p.now()+patience, func() bool { return progress() == goal })
	}
	return progress() == goal
}
