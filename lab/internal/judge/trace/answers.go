package trace

import (
	"cmp"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Answers is what a receiver sent back about one flow.
type Answers struct {
	// Responses counts ACKs, NAKs and READ responses, and Echoes the ACKs that report a mark.
	Responses, Echoes int64
	// NAKs counts sequence errors and the Fatal ones, which end the connection, but not RNRs.
	NAKs, Fatal, RNRs int64
	// Reverse is the class of all but the CNPs that came the other way.
	Reverse Classes
	// Near is set if some of that had passed no router, so that the trace is likely of the receiver's own link.
	Near bool

	CNPs int64
	// WithNAK counts the CNPs that came with a NAK, as slow restart sends them.
	WithNAK int64
	// Unexplained counts the CNPs beyond one for each mark seen before, and without a NAK.
	Unexplained int64
	// Faulty counts the CNPs that had any of Faults.
	Faulty     int64
	Faults     CNPFaults
	CNPClasses Classes
}

type answers struct {
	Answers
	spacing spans
}

func (a *answers) merge(o *answers) {
	a.Responses += o.Responses
	a.Echoes += o.Echoes
	a.NAKs += o.NAKs
	a.Fatal += o.Fatal
	a.RNRs += o.RNRs
	a.Reverse.merge(&o.Reverse)
	a.Near = a.Near || o.Near
	a.CNPs += o.CNPs
	a.WithNAK += o.WithNAK
	a.Unexplained += o.Unexplained
	a.Faulty += o.Faulty
	a.Faults |= o.Faults
	a.CNPClasses.merge(&o.CNPClasses)
	a.spacing.merge(&o.spacing)
}

// link records a pair, and hands each side what the other said before it was known.
func (s *stream) link(reverse *stream) {
	if reverse == nil {
		return
	}
	s.reverse, reverse.reverse = reverse, s
	s.handOver()
	reverse.handOver()
}

func (s *stream) handOver() {
	about := s.reverse
	if s.said.CNPs > 0 {
		about.timeCNP(s.firstCNP, s.firstCrowd)
		v := about.downstream()
		v.open = v.open && v.opening > s.lastCNP.last
		v.active.tick(max(v.active.last, s.lastCNP.last))
		// Which came first is no longer known, so any mark so far will do.
		explained := max(0, min(s.said.Unexplained, v.marks-about.spent))
		s.said.Unexplained -= explained
		about.spent += explained
		s.excess = s.excess && s.said.Unexplained > 0
	}
	about.heard.merge(&s.said)
	s.said = answers{}
}

// answer credits a packet of s to the flow that goes the other way.
func (s *stream) answer(e *Event, paired bool) {
	about, to := s.reverse, &s.said
	if about != nil && paired {
		if s.said.CNPs > 0 || s.said.Reverse.set != 0 {
			s.handOver()
		}
		to = &about.heard
	} else {
		about = nil
	}
	p := &e.Packet
	to.Near = to.Near || !routed(p.TTL)
	if p.Opcode == wire.CNP {
		s.notify(about, to, e)
		return
	}
	if about != nil {
		about.downstream().owed.heard(e)
	}
	to.Reverse.add(p.Class)
	to.Responses += one(p.Opcode.IsResponse())
	to.Echoes += one(isEcho(p))
	syndrome, ok := e.syndrome()
	to.RNRs += one(ok && syndrome.IsRNR())
	if !ok || !syndrome.IsNak() {
		return
	}
	to.NAKs++
	to.Fatal += one(syndrome != wire.NakSequence)
	if s.loneCNP && s.lastCNP.within(e.At, nakWindow) {
		to.WithNAK++
		to.Unexplained -= one(s.excess && to.Unexplained > 0)
		s.loneCNP = false
	} else {
		s.lastNAK.tick(e.At)
	}
}

func (s *stream) notify(about *stream, to *answers, e *Event) {
	crowd := s.from.lastCNP
	s.from.lastCNP.tick(e.At)
	if about == nil && to.CNPs == 0 {
		s.firstCNP, s.firstCrowd = e.At, crowd
	}
	to.CNPs++
	to.CNPClasses.add(e.Packet.Class)
	faults := cnpFaults(e, s.along, s.against)
	to.Faults |= faults
	to.Faulty += one(faults != 0)
	if spacing, ok := s.lastCNP.tick(e.At); ok {
		to.spacing.add(spacing)
	}

	withNAK := s.lastNAK.within(e.At, nakWindow)
	s.loneCNP, s.excess, s.lastNAK = !withNAK, !withNAK, beat{}
	to.WithNAK += one(withNAK)
	if about != nil {
		v := about.downstream()
		if !withNAK {
			about.timeCNP(e.At, crowd)
			about.heed.notified(e.At)
			if about.spent < v.marks {
				about.spent, s.excess = about.spent+1, false
			}
		}
		v.open = false
		v.active.tick(e.At)
	}
	to.Unexplained += one(s.excess)
}

// timeCNP times a CNP about s from the mark that opened the episode. crowd is the receiver's CNP before it.
func (s *stream) timeCNP(at units.Time, crowd beat) {
	v := s.downstream()
	if !v.open || at < v.opening {
		return
	}
	took := at - v.opening
	s.to.quickest = min(s.to.quickest, took)
	switch {
	case crowd.within(v.opening, SharedInterval):
		s.crowded = min(cmp.Or(s.crowded, units.Never), max(took, 1))
	case v.early:
		s.earlyDelay.add(took)
	default:
		s.delay.add(took)
	}
}
