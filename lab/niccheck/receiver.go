package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
)

const (
	// maxMarks bounds a spell of marking, so that a CNP for each cannot overrun the probe.
	maxMarks = 1 << 15
	// enoughCNPs ends a spell early, and fewestCNPs is the least that tell an interval.
	enoughCNPs, fewestCNPs = 48, 6
	// singleMarks is how many lone marks are timed and counted.
	singleMarks = 9
	// fewestFrames is how many must pass before the lack of a CNP means anything.
	fewestFrames = 100
)

const foreignMarks = "something else marks this traffic, so a CNP cannot be traced to our mark; turn ECN marking off on the way to these ports"

// fromReceiver is the CNPs that the host under test has sent since a time.
func (s *suite) fromReceiver(since units.Time) (cnps []cnp) {
	for _, c := range slices.Backward(s.log.cnps) {
		if c.at < since {
			break
		}
		if c.packet.SrcIP == s.received[0].id.Dst {
			cnps = append(cnps, c)
		}
	}
	slices.Reverse(cnps)
	return cnps
}

// account is the receiver's marks, and its CNPs but for those that came with a NAK.
type account struct{ marks, cnps int64 }

func (s *suite) account(before account) account {
	a := account{-before.marks, -before.cnps}
	for _, f := range s.analyzer.Summary().Flows {
		if f.Dst == s.received[0].id.Dst {
			a.marks, a.cnps = a.marks+f.CE, a.cnps+f.CNPs-f.WithNAK
		}
	}
	return a
}

// excess judges an account. A NAK whose CNP was too far off to be matched may still be its cause.
func (s *suite) excess(c Check, a account, failure string) {
	if over := a.cnps - a.marks; over > 0 && (s.log.foreignCE > 0 || over <= int64(s.log.naks)) {
		c.Status, c.Note = Inconclusive, "NAKs or other marks came at the same time, and may be the cause"
		s.record(c)
		return
	}
	s.judge(c, a.cnps <= a.marks, failure)
}

func (s *suite) checkUnprovoked() (why string) {
	f, before := s.received[0], s.account(account{})
	began, start := s.now(), f.last()
	s.wait(max(8*s.window(f), units.Millisecond))
	if f.last().frames-start.frames < fewestFrames {
		s.await(s.window(f), s.longestStall(), func() bool { return f.last().frames-start.frames >= fewestFrames })
	}
	frames, a := f.last().frames-start.frames, s.account(before)
	if frames < fewestFrames {
		return trafficStopped
	}
	s.excess(Check{ID: "receiver.unprovoked", Got: fmt.Sprintf("%d CNPs, %d marks in %s", a.cnps, a.marks, (s.now() - began).Approx())}, a,
		"it sent CNPs with no mark or NAK to answer, unless a switch between these ports and the receiver marks")
	return ""
}

const trafficStopped = "the traffic stopped; keep it running for longer, as ib_write_bw --run_infinitely does"

// mark has the next n data frames of each flow marked.
func (s *suite) mark(n uint32, flows ...*flow) {
	o := s.orders
	o.Marks, s.log.marked = n, nil
	for i, f := range flows {
		o.Mark[i], f.marks = f.id, 0
	}
	s.order(o)
}

// spell is a time in which every data frame of some flows was marked.
type spell struct {
	marks uint64
	// gap is the time between the marks of the slowest flow.
	gap  units.Time
	cnps []cnp
	// spacings are those of the CNPs that came while the marks did.
	spacings []units.Time
}

func (s *suite) markAll(flows ...*flow) (sp spell) {
	f, began := flows[0], s.now()
	s.mark(maxMarks, flows...)
	s.await(s.window(f)/8, max(patience, 4*s.window(f)), func() bool {
		return len(s.fromReceiver(began)) >= enoughCNPs || slices.ContainsFunc(flows, func(f *flow) bool { return f.marks == maxMarks })
	})
	ended := s.now()
	for _, f := range flows {
		sp.marks, sp.gap = sp.marks+f.marks, max(sp.gap, f.between(began, ended).gap())
	}
	s.order(s.orders)
	if len(s.fromReceiver(began)) == 0 {
		s.await(s.window(f), patience/10, func() bool { return len(s.fromReceiver(began)) > 0 })
	}
	sp.cnps = s.fromReceiver(began)
	for i := 1; i < len(sp.cnps); i++ {
		sp.spacings = append(sp.spacings, sp.cnps[i].at-sp.cnps[i-1].at)
	}
	return sp
}

// drain waits until the receiver has been silent for a while.
func (s *suite) drain(silence units.Time) {
	s.await(silence, 16*silence, func() bool { return len(s.fromReceiver(s.now()-silence)) == 0 })
}

func (s *suite) checkReceiver() (why string) {
	f := s.received[0]
	s.focus(f)
	sp := s.markAll(f)
	for end := s.now() + s.longestStall(); len(sp.cnps) == 0 && sp.marks < fewestFrames && s.now() < end && s.err == nil; {
		sp = s.markAll(f)
	}
	got := fmt.Sprintf("%d CNPs for %d marks", len(sp.cnps), sp.marks)
	if len(sp.cnps) == 0 && sp.marks < fewestFrames || len(s.log.marked) == 0 {
		return trafficStopped
	}
	if len(sp.cnps) > 0 && s.checks["receiver.unprovoked"].Status == Fail {
		s.checkFormat(f, sp.cnps, true)
		return "it sends CNPs without a cause, so none can be traced to a mark"
	}
	s.measured.SendsCNPs = new(len(sp.cnps) > 0)
	s.judge(Check{ID: "receiver.answers", Got: got}, len(sp.cnps) > 0,
		"it took the marked packets and sent no CNP: ECN is off for this priority, or it has no notification point, as Soft-RoCE has none")
	if len(sp.cnps) == 0 {
		return "the receiver sent no CNP to judge"
	}
	s.checkFormat(f, sp.cnps, s.log.foreignCE+s.log.naks > 0)
	if s.log.foreignCE > 0 {
		return foreignMarks
	}
	// quiet is long enough for the interval to pass, and for any CNP that is owed to come.
	quiet := 3*(median(sp.spacings)+sp.cnps[0].at-s.log.marked[0]) + 8*s.resolution + s.window(f)/4
	s.drain(quiet)
	interval := s.checkInterval(sp)
	s.checkSingleMarks(f, quiet)
	if interval > 0 {
		s.findPending(f, interval, quiet)
		s.checkScope(interval, quiet)
	}
	return "there is no interval to keep, or it could not be measured"
}

// checkFormat reads the CNPs that marks on f drew. With others set, some may be about other flows.
func (s *suite) checkFormat(f *flow, cnps []cnp, others bool) {
	each := func(id, good, failure string, wrong func(*cnp) string) {
		c, bad := Check{ID: id, Got: fmt.Sprintf("%s in all %d", good, len(cnps))}, 0
		for i := range cnps {
			if what := wrong(&cnps[i]); what != "" {
				bad++
				c.Got = fmt.Sprintf("%s in %d of %d", what, bad, len(cnps))
			}
		}
		s.judge(c, bad == 0, failure)
	}
	when := func(wrong bool, what string) string {
		if wrong {
			return what
		}
		return ""
	}
	each("cnp.opcode", "0x81", "RoCEv2 senders know a CNP by opcode 0x81 alone", func(c *cnp) string {
		return when(c.packet.Opcode != wire.CNP, fmt.Sprintf("%#x", uint8(c.packet.Opcode)))
	})
	if s.passed("cnp.opcode") {
		each("cnp.length", "16 bytes", "a CNP is a BTH, 16 reserved bytes and the ICRC", func(c *cnp) string {
			return when(c.faults&trace.BadLength != 0, fmt.Sprintf("a frame of %d bytes", c.packet.Length))
		})
		each("cnp.reserved", "zero", "the 16 bytes after the BTH are reserved", func(c *cnp) string { return when(c.faults&trace.BadReserved != 0, "not zero") })
	} else {
		s.open("with another opcode its layout is not known", "cnp.length", "cnp.reserved")
	}
	each("cnp.icrc", "correct", "a sender drops such a CNP without a word, and never slows", func(c *cnp) string { return when(c.packet.BadICRC, "wrong") })
	if s.passed("cnp.icrc") && slices.ContainsFunc(cnps, func(c cnp) bool { return c.unchecked }) {
		s.open("the CNPs are too long for the probe to see their ICRC", "cnp.icrc")
	}
	names := func(c *cnp, f *flow) bool { return c.packet.DstIP == f.id.Src && c.packet.DestQP == f.srcQP }
	each("cnp.dest-qp", fmt.Sprintf("%#x", f.srcQP), fmt.Sprintf("the marked data came from QP %#x of %s, which such a CNP does not slow", f.srcQP, f.id.Src), func(c *cnp) string {
		right := names(c, f) || others && slices.ContainsFunc(s.received, func(f *flow) bool { return names(c, f) })
		return when(!right, fmt.Sprintf("%#x", c.packet.DestQP))
	})
	var dscps []wire.DSCP
	for _, c := range cnps {
		dscps = append(dscps, c.packet.Class.DSCP())
	}
	s.checkDSCP("cnp.dscp", cnpDSCP, dscps, s.stated.cnpDSCP, "CNPs in another class miss their strict priority, and queue behind the congestion that they report")
}

func (s *suite) checkDSCP(id string, q quantity, seen []wire.DSCP, want *wire.DSCP, failure string) {
	slices.Sort(seen)
	seen = slices.Compact(seen)
	c := Check{ID: id, Got: "DSCP"}
	for _, d := range seen {
		c.Got += fmt.Sprint(" ", d)
	}
	if len(seen) == 1 {
		s.measured.set(q, estimate{value: float64(seen[0])})
	}
	if want == nil {
		s.unstated(c)
		return
	}
	c.Wanted = fmt.Sprint("DSCP ", *want)
	s.judge(c, slices.Equal(seen, []wire.DSCP{*want}), failure)
}

// checkInterval returns the time between CNPs, or zero where that may be the marks' own.
func (s *suite) checkInterval(sp spell) units.Time {
	if len(sp.cnps) < fewestCNPs {
		s.open(fmt.Sprintf("%d CNPs are too few to tell an interval", len(sp.cnps)), "receiver.interval")
		return 0
	}
	spacing, spread := typical(sp.spacings)
	if spacing < 3*sp.gap/2 {
		s.compare("receiver.interval", cnpInterval, timeEstimate(0, max(spacing+spread, sp.gap)), s.stated.interval)
		if s.stated.scope == nil {
			s.unstated(Check{ID: "receiver.scope", Got: "no interval to keep"})
		}
		return 0
	}
	// A NIC that discards marks waits for the first after the interval, up to one gap longer.
	e := timeEstimate(spacing-sp.gap/2, sp.gap/2+spread)
	if spacing < s.resolution {
		e = timeEstimate(0, s.resolution)
	}
	if s.compare("receiver.interval", cnpInterval, e, s.stated.interval); !e.resolved() {
		return 0
	}
	return spacing
}

// checkSingleMarks marks one frame at a time, so that each CNP has one cause.
func (s *suite) checkSingleMarks(f *flow, quiet units.Time) {
	before := s.account(account{})
	var delays []units.Time
	for range singleMarks {
		began := s.now()
		s.mark(1, f)
		s.await(quiet/4, 8*quiet, func() bool { return len(s.fromReceiver(began)) > 0 })
		s.drain(quiet)
		if cnps := s.fromReceiver(began); len(cnps) > 0 && len(s.log.marked) == 1 && cnps[0].at > s.log.marked[0] {
			delays = append(delays, cnps[0].at-s.log.marked[0])
		}
	}
	a := s.account(before)
	if a.marks < singleMarks {
		s.open(trafficStopped, "receiver.count", "receiver.delay")
		return
	}
	if s.passed("cnp.opcode") {
		s.excess(Check{ID: "receiver.count", Got: fmt.Sprintf("%d CNPs for %d lone marks", a.cnps, a.marks)}, a, "each extra CNP cuts the sender's rate again, for congestion that has passed")
	} else {
		s.open("only CNPs with the right opcode are counted", "receiver.count")
	}
	if len(delays) <= singleMarks/2 {
		s.open(fmt.Sprintf("only %d of %d lone marks were answered", len(delays), singleMarks), "receiver.delay")
		return
	}
	delay, spread := typical(delays)
	s.compare("receiver.delay", cnpDelay, timeEstimate(delay-2*s.stated.cable, spread+s.resolution), s.stated.delay)
}

// findPending marks two frames within one interval, and sees whether the second is answered at its end.
func (s *suite) findPending(f *flow, interval, quiet units.Time) {
	if !s.passed("receiver.count") || interval < 4*max(f.usualGap, s.resolution) {
		return
	}
	var counts []int
	for range 3 {
		began := s.now()
		s.mark(2, f)
		s.wait(quiet)
		s.drain(quiet)
		counts = append(counts, len(s.fromReceiver(began)))
	}
	if counts = slices.Compact(counts); len(counts) == 1 && (counts[0] == 1 || counts[0] == 2) {
		s.measured.CNPPending = new([]Pending{"discard", "defer"}[counts[0]-1])
	}
}

// checkLoop sends the receiver CNPs that have CE, as they may after a congested queue.
func (s *suite) checkLoop() (why string) {
	f := s.received[0]
	if s.checks["receiver.answers"].Status == Fail {
		return "the receiver sends no CNPs at all"
	}
	if s.checks["receiver.unprovoked"].Status == Fail {
		return "it sends CNPs without a cause"
	}
	marked := s.cnpLike(f.packet, f.id.DestQP)
	marked.Class = wire.NewTrafficClass(marked.Class.DSCP(), wire.CE)
	step, before := max(s.window(f)/2, 100*units.Microsecond), s.account(account{})
	if e, ok := s.measured.get(cnpDelay); ok {
		step += units.Time(e.value+e.off) * units.Nanosecond
	}
	const sent = 8
	for range sent {
		s.inject(s.homes[f.id.Dst], marked)
		s.wait(step)
	}
	a := s.account(before)
	a.marks = min(a.marks, int64(s.log.foreignCE))
	s.excess(Check{ID: "receiver.no-loop", Got: fmt.Sprintf("%d CNPs for %d marked CNPs", a.cnps, sent)}, a, "two such NICs can keep CNPs going between them, and slow each other")
	return ""
}
