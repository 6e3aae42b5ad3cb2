package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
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

const otherCauses = "NAKs or other marks came at the same time, and may be the cause"

// fromReceiver is the CNPs that the host under test has sent since a time.
func (s *suite) fromReceiver(since units.Time) (cnps []cnp) {
	for _, c := range slices.Backward(s.log.cnps) {
		if c.at < since {
			break
		}
		// One from the receiver's side that bears no address of a host there has a wrong one.
		home, known := s.homes[c.packet.SrcIP]
		if f := s.received[0]; c.packet.SrcIP == f.id.Dst || c.port != f.port && (!known || home != c.port) {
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
		s.doubt(c, otherCauses)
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

// give has the next data frames of each flow marked, as the marking part of an order says.
func (s *suite) give(o probe.Orders, flows ...*flow) {
	s.wait(0)
	o.Spacing, o.Focus, o.FocusSpacing = s.orders.Spacing, s.orders.Focus, s.orders.FocusSpacing
	s.log.marked = nil
	for i, f := range flows {
		o.Mark[i], f.marks = f.id, 0
		f.stripped = f.stripped || o.Recode && o.ECN == wire.NotECT && f.classes.ECN[wire.NotECT] == 0
	}
	s.order(o)
}

// spell is a time in which every data frame of some flows was marked.
type spell struct {
	marks uint64
	naks  int
	// gap is the time between the marks of the slowest flow.
	gap  units.Time
	cnps []cnp
	// spacings are those of the CNPs that came while the marks did.
	spacings []units.Time
}

func (s *suite) markAll(enough int, flows ...*flow) (sp spell) {
	f, began, naks := flows[0], s.now(), s.log.naks
	s.give(probe.Orders{Marks: maxMarks}, flows...)
	s.await(s.window(f)/8, max(patience, 4*s.window(f)), func() bool {
		return len(s.fromReceiver(began)) >= enough || slices.ContainsFunc(flows, func(f *flow) bool { return f.marks == maxMarks })
	})
	ended := s.now()
	for _, f := range flows {
		sp.marks, sp.gap = sp.marks+f.marks, max(sp.gap, f.between(began, ended).gap())
	}
	s.order(s.orders)
	if len(s.fromReceiver(began)) == 0 {
		s.await(s.window(f), patience/10, func() bool { return len(s.fromReceiver(began)) > 0 })
	}
	sp.cnps, sp.naks = s.fromReceiver(began), s.log.naks-naks
	for i := 1; i < len(sp.cnps); i++ {
		sp.spacings = append(sp.spacings, sp.cnps[i].at-sp.cnps[i-1].at)
	}
	return sp
}

// drain waits until the receiver has been silent for a while.
func (s *suite) drain(silence units.Time) {
	s.await(silence, 16*silence, func() bool { return len(s.fromReceiver(s.now()-silence)) == 0 })
}

// receiver is the experiments on one host's notification point.
type receiver struct {
	*suite
	// interval is the time between CNPs, or zero. quiet is long enough for that to pass, and for any CNP that is owed to come.
	interval, quiet units.Time
	// answered and mute count the QPs that did and did not answer marks.
	answered, mute int
}

func (s *suite) checkReceiver() (why string) {
	x := receiver{suite: s}
	ids := slices.DeleteFunc(marking.checks(), func(id string) bool { return id == "receiver.scope" })
	s.each(s.received, ids, func(f *flow) string {
		why = x.check(f)
		return why
	})
	if x.mute == len(s.received) && x.takesNoPart() {
		s.idle[asReceiver] = "it neither acknowledges data nor sends CNPs"
		for _, id := range slices.Concat(watching.checks(), marking.checks()) {
			delete(s.checks, id)
			s.skip(s.idle[asReceiver], id)
		}
		return ""
	}
	if x.answered > 0 || x.mute == len(s.received) {
		s.measured.SendsCNPs = new(x.answered > 0)
	}
	switch {
	case len(s.received) == 1:
		s.skip("it has one QP", "receiver.scope")
	case x.answered < len(s.received) || s.failed("receiver.position"):
		return "it takes a receiver that answers every mark"
	case x.interval > 0:
		s.checkScope(x.interval, x.quiet)
	}
	return why
}

// takesNoPart reports whether the device is a sender alone: we chose to send it data, and nothing says that it should answer.
func (x *receiver) takesNoPart() bool {
	// A stated DSCP says nothing here, since it is also that of the CNPs that we send.
	expected := x.stated.delay != nil || x.stated.interval != nil || x.stated.scope != nil
	return x.options.peer != nil && len(x.sending) > 0 && !expected && len(x.log.cnps) == 0 && !slices.ContainsFunc(x.analyzer.Summary().Flows, func(f trace.Flow) bool {
		return f.Dst == x.received[0].id.Dst && f.Responses > 0
	})
}

// stoppedAcknowledging reports whether a QP that once acknowledged f no longer does.
func (x *receiver) stoppedAcknowledging(f *flow) bool {
	responses := func() int64 {
		flows := x.analyzer.Summary().Flows
		if i := slices.IndexFunc(flows, func(seen trace.Flow) bool { return seen.ID() == f.id }); i >= 0 {
			return flows[i].Responses
		}
		return 0
	}
	before, watchful := responses(), x.orders
	if before == 0 {
		return false
	}
	watchful.Everything = lookFrames
	x.order(watchful)
	defer x.order(x.orders)
	return !x.await(x.window(f), max(x.longestStall(), 4*x.window(f)), func() bool { return responses() > before })
}

// provoke marks all of f's data until it has drawn enough CNPs.
func (x *receiver) provoke(f *flow, enough int) spell {
	sp := x.markAll(enough, f)
	for end := x.now() + x.longestStall(); len(sp.cnps) == 0 && sp.marks < fewestFrames && x.now() < end && x.err == nil; {
		sp = x.markAll(enough, f)
	}
	// A host that stalled may still have been answering the marks on another QP.
	if slices.ContainsFunc(sp.cnps, func(c cnp) bool { return x.namesAnother(&c, f) }) {
		x.drain(max(x.quiet, x.traits.Settle/4))
		sp = x.markAll(enough, f)
	}
	return sp
}

func (x *receiver) check(f *flow) (why string) {
	x.focus(f)
	// The first QP gives the figures. The others need only be shown to match, and a simulator's time is dear.
	first, enough, marks := x.answered == 0, enoughCNPs, singleMarks
	if !first {
		enough, marks = enoughCNPs/3, singleMarks/3
	}
	sp := x.provoke(f, enough)
	if len(sp.cnps) == 0 && sp.marks < fewestFrames || len(x.log.marked) == 0 {
		return trafficStopped
	}
	if len(sp.cnps) > 0 && x.failed("receiver.unprovoked") {
		x.checkFormat(f, sp.cnps, true)
		return "it sends CNPs without a cause, so none can be traced to a mark"
	}
	c := Check{ID: "receiver.answers", Got: fmt.Sprintf("%d CNPs for %d marks", len(sp.cnps), sp.marks)}
	if len(sp.cnps) == 0 && x.stoppedAcknowledging(f) {
		return "it sent no CNP, but had also stopped acknowledging: its QP has failed, as after too many timeouts, or it hung"
	} else if len(sp.cnps) == 0 {
		x.mute++
		failure := "it took the marked packets and sent no CNP: ECN is off for this priority, or it has no notification point, as Soft-RoCE has none"
		if x.answered > 0 {
			failure = "it took the marked packets and sent no CNP, though it does on another"
		}
		x.judge(c, false, failure)
		return "the receiver sent no CNP to judge"
	}
	x.checkFormat(f, sp.cnps, x.log.foreignCE+sp.naks > 0)
	if x.log.foreignCE > 0 && !slices.ContainsFunc(sp.cnps, func(c cnp) bool { return !x.namesAnother(&c, f) }) {
		return foreignMarks
	}
	quiet := 3*(median(sp.spacings)+max(sp.cnps[0].at-x.log.marked[0].at, 0)) + 8*x.resolution + x.window(f)/4
	if x.log.foreignCE == 0 {
		x.drain(max(quiet, x.traits.Settle/16))
	}
	// A NIC may send a CNP with each NAK, and none for a mark.
	if naks := x.log.naks; len(sp.cnps) <= sp.naks {
		if _, delay := x.lone(f, 0, quiet); delay == 0 || x.log.naks > naks {
			x.doubt(c, otherCauses)
			return otherCauses
		}
	}
	x.answered++
	if x.judge(c, true, ""); x.log.foreignCE > 0 {
		return foreignMarks
	}
	x.checkCodepoints(f, quiet)
	deaf := x.checkPosition(f, quiet)
	x.checkSingleMarks(f, marks, deaf, quiet)
	if deaf != 0 {
		return "it passes over some marks, which lengthens the time between its CNPs"
	}
	if interval := x.checkInterval(sp); first {
		if x.interval, x.quiet = interval, quiet; interval > 0 {
			x.findPending(f, interval, quiet)
		}
	}
	return "there is no interval to keep, or it could not be measured"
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
func (s *suite) checkSingleMarks(f *flow, marks int, spare probe.Kinds, quiet units.Time) {
	var delays []units.Time
	var a account
	// A CNP that a stalled host owed from before would look like one too many, but only once.
	for try := 0; try == 0 || try < 2 && a.cnps > a.marks; try++ {
		began, before := s.now(), s.account(account{})
		delays = nil
		for range marks {
			if _, delay := s.lone(f, spare, quiet); delay > 0 {
				delays = append(delays, delay)
			}
		}
		// The account misses CNPs with a wrong opcode or address.
		if a = s.account(before); s.log.naks == 0 {
			a.cnps = int64(len(s.fromReceiver(began)))
		}
	}
	switch {
	case a.marks < int64(marks):
		s.open(trafficStopped, "receiver.count", "receiver.delay")
		return
	case a.cnps == 0:
		s.open("no lone mark was answered", "receiver.count")
	default:
		s.excess(Check{ID: "receiver.count", Got: fmt.Sprintf("%d CNPs for %d lone marks", a.cnps, a.marks)}, a, "each extra CNP cuts the sender's rate again, for congestion that has passed")
	}
	if len(delays) <= marks/2 {
		s.open(fmt.Sprintf("only %d of %d lone marks were answered", len(delays), marks), "receiver.delay")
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
		s.give(probe.Orders{Marks: 2}, f)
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
	if sends := s.measured.SendsCNPs; sends != nil && !*sends {
		return "the receiver sends no CNPs at all"
	}
	if s.failed("receiver.unprovoked") {
		return "it sends CNPs without a cause"
	}
	s.each(s.received, nil, s.checkLoopOn)
	return ""
}

func (s *suite) checkLoopOn(f *flow) (why string) {
	marked := s.cnpLike(f.packet, f.id.DestQP)
	marked.Class = wire.NewTrafficClass(marked.Class.DSCP(), wire.CE)
	step, before := max(s.window(f)/2, 100*units.Microsecond), s.account(account{})
	if e, ok := s.measured.get(cnpDelay); ok {
		step += units.Time(e.value+e.off) * units.Nanosecond
	}
	const sent = 8
	for range sent {
		s.inject(s.homeOf(f.id.Dst), marked)
		s.wait(step)
	}
	a := s.account(before)
	a.marks = min(a.marks, int64(s.log.foreignCE))
	s.excess(Check{ID: "receiver.no-loop", Got: fmt.Sprintf("%d CNPs for %d marked CNPs", a.cnps, sent)}, a, "two such NICs can keep CNPs going between them, and slow each other")
	return ""
}

// homeOf is the port that a host is behind. A device that we are the peer of may never have sent a frame.
func (s *suite) homeOf(host wire.Addr) trace.Port {
	if s.options.peer != nil {
		return probe.DevicePort
	}
	return s.homes[host]
}
