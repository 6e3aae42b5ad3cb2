package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

func (s *suite) checkClass() (why string) {
	s.each(s.sending, nil, s.checkClassOf)
	return ""
}

func (s *suite) checkClassOf(f *flow) (why string) {
	ecn, dscps := f.classes.ECN, f.classes.DSCPs()
	ect, all := ecn[wire.ECT0]+ecn[wire.ECT1], ecn[0]+ecn[1]+ecn[2]+ecn[3]
	c := Check{ID: "sender.ect", Got: fmt.Sprintf("ECT in %d of %d", ect, all)}
	switch {
	case ecn[wire.NotECT] > 0:
		c.Got = fmt.Sprintf("Not-ECT in %d of %d", ecn[wire.NotECT], all)
		s.judge(c, false, "no switch marks Not-ECT data; turn ECN on for this priority, or set the traffic class, as ib_write_bw --tclass 106 does")
	case ect == 0:
		c.Got = fmt.Sprintf("CE in all %d", all)
		s.judge(c, false, "every packet arrives marked, as when a traffic class of 3 is written as the whole TOS byte")
	default:
		s.judge(c, true, "")
	}
	s.checkDSCP("sender.dscp", dataDSCP, dscps, s.stated.dataDSCP, "data in another class gets neither the PFC nor the ECN that the switches keep for RoCE")
	return ""
}

// level is a flow's rate over four windows in a row.
type level struct{ mean, least, most float64 }

func levelOf(f *flow, end, window units.Time) level {
	var rates []float64
	for i := range units.Time(4) {
		rates = append(rates, f.rate(end-(i+1)*window, end-i*window))
	}
	return level{f.rate(end-4*window, end), slices.Min(rates), slices.Max(rates)}
}

func (l level) spread() float64 { return (l.most - l.least) / max(l.mean, 1) }

// margin is the share of the rate that must go for a drop to be more than its own unevenness.
func (l level) margin() float64 { return min(max(tolerance, 2*l.spread()), 0.6) }

// kept reports whether a later level is still that of l.
func (l level) kept(later level) bool { return later.most >= (1-l.margin())*l.mean }

const (
	// maxHeld is how many QPs can be kept at their floor at once.
	maxHeld = 15
	// slowestStream is the longest time between CNPs that is within the rate timers in use.
	slowestStream = 40 * units.Microsecond
)

// sender is the experiments on one host's reaction point.
//
// DCQCN cuts from line rate, so a QP that shares its port shows no first cut.
// The others are therefore held at their floor with a stream of CNPs, which is an
// experiment of its own, and the subject has the link to itself for one CNP.
// Then the subject gets the stream too, and each QP climbs back in turn.
type sender struct {
	*suite
	// group is the QPs under test. Its first is the subject, which gets the single CNP,
	// and the victim is the first to get a stream. With one QP they are the same.
	group           []*flow
	subject, victim *flow
	// span is a window in which the victim's rate is steady, and period the time between CNPs in a stream.
	span, period units.Time
	// gaugeSpan is that of each rate in a gauge.
	gaugeSpan units.Time
	// shares has each QP's rate before any CNP, and alone the subject's with the link to itself.
	shares   map[*flow]gauge
	alone    gauge
	response *response
	// streaming is when the stream in progress began.
	streaming units.Time
	// obeying and ignoring count the QPs that CNPs did and did not slow.
	obeying, ignoring int
	// floor is the highest rate at which a stream of CNPs has held a QP.
	floor float64
	// stopped is set once a QP has fallen silent.
	stopped bool
}

func (s *suite) checkSender() (why string) {
	x := sender{suite: s}
	for x.group = range slices.Chunk(s.sending, 1+maxHeld) {
		// Well within any rate timer, and yet no burden for a slow peer.
		x.period = max(8*units.Microsecond, 2*x.group[0].usualGap/units.Time(len(s.sending)))
		x.subject, x.victim = x.group[0], x.group[min(1, len(x.group)-1)]
		x.focus(x.subject)
		why = x.run()
		x.hold()
		if x.stopped || slices.ContainsFunc(x.group, func(f *flow) bool { return !x.alive(f) }) {
			// Silence looks like a cut, a floor and a QP that never recovers.
			s.void("a QP fell silent; see sender.alive", notifying.checks()...)
			return ""
		}
	}
	if s.log.foreignPauses > 0 {
		s.void(foreignPauses, notifying.checks()...)
		return ""
	}
	if x.obeying == len(s.sending) || x.ignoring == len(s.sending) {
		s.measured.ObeysCNPs = new(x.obeying > 0)
	}
	if s.about = nil; len(s.sending) == 1 {
		s.skip("it has one QP", "sender.other-qps")
	}
	return why
}

// levels is that of each QP.
type levels map[*flow]level

func (x *sender) levels() levels {
	all := levels{}
	for _, f := range x.group {
		all[f] = levelOf(f, x.now(), x.span)
	}
	return all
}

func (x *sender) run() (why string) {
	quiet := x.steady()
	x.gaugeSpan = max(x.span/2, x.shortestSpan())
	shares, ok := x.gauges(2*blockSpans, x.group...)
	if !ok || quiet[x.victim].mean == 0 {
		x.stopped = true
		return trafficStopped
	}
	x.shares = map[*flow]gauge{}
	var corrupt []wire.Packet
	for i, f := range x.group {
		x.shares[f], corrupt = shares[i], append(corrupt, x.cnpFor(f))
		corrupt[i].BadICRC = true
	}
	stray := x.cnpFor(x.victim)
	stray.DestQP = x.unusedQP()
	x.poke("a CNP for an unknown QP", x.reach())
	afterStray := x.under(stray)
	if x.period > slowestStream && afterStray[x.victim].mean < quiet[x.victim].mean/2 {
		// A peer in software is swamped by the frames themselves. So slow a stream outpaces no timer anyway.
		x.period *= 8
		quiet = x.steady()
		afterStray = x.under(stray)
	}
	x.poke("a CNP with a bad ICRC", x.reach())
	afterCorrupt := x.under(corrupt...)
	// Those two streams load a peer as the real one will, so they show what load alone does to it.
	usual, fresh := levels{}, true
	for _, f := range x.group {
		q, a, b := quiet[f], afterStray[f], afterCorrupt[f]
		usual[f] = level{min(q.mean, max(a.mean, b.mean, q.mean/4)), min(q.least, a.least, b.least), max(q.most, a.most, b.most)}
		if !q.kept(a) || !q.kept(b) {
			// That was no load, but a cut.
			fresh, usual[f] = false, level{usual[f].mean, q.least, q.most}
		}
	}

	obeyed, first := x.obeying, x.subject == x.sending[0]
	why = "one CNP made no clear step in the rate: the flow runs too far below line rate, lost packets, or is timed too unevenly"
	x.alone, x.response = gauge{}, nil
	if others := x.group[1:]; len(others) > 0 {
		x.poke("its first CNP", x.reach())
		x.hold(others...)
		for _, f := range others {
			x.checkCuts(f, quiet[f], usual[f])
		}
		if fresh = fresh && x.obeying-obeyed == len(others); x.obeying > obeyed && x.passed("sender.cuts") {
			x.about = x.subject
			if x.checkOthers(quiet[x.subject]); !x.passed("sender.other-qps") {
				fresh, why = false, "it slowed while other QPs got CNPs, before it could be tried"
			}
		}
		// Beside QPs that are not held, what it gets of the link is not its own doing.
		if fresh && len(x.group) == len(x.sending) {
			if alone, ok := x.gauges(2*blockSpans, x.subject); ok {
				x.alone = alone[0]
			}
		}
	}
	if fresh && first && !x.stopped {
		x.focus(x.subject)
		x.response = x.respond()
	} else {
		x.poke("its first CNP", x.reach())
	}
	x.hold(x.group...)
	floor, cuts := x.checkCuts(x.subject, quiet[x.subject], usual[x.subject])
	if cuts && first && x.response != nil {
		x.judgeResponse(floor)
	} else if !cuts {
		x.response, x.afterCNP = nil, nil
	}
	if x.obeying-obeyed < len(x.group) {
		const notSlowed = "CNPs were not seen to slow every QP"
		x.about = nil
		x.open(notSlowed, "sender.recovers", "sender.unknown-qp", "sender.bad-icrc")
		return notSlowed
	}
	x.each(x.group, nil, func(f *flow) string {
		x.ignores("sender.unknown-qp", quiet[f], afterStray[f], "a CNP for a QP that does not exist slowed another")
		if quiet[f].kept(afterStray[f]) {
			x.ignores("sender.bad-icrc", quiet[f], afterCorrupt[f], "it acts on a CNP without checking its ICRC")
		} else {
			x.open("the rate was already down from the CNPs for an unknown QP", "sender.bad-icrc")
		}
		return ""
	})
	if !matches("sender.recovers", x.options.Skip) {
		x.checkRecovery()
	}
	return why
}

// reach is how long a CNP may take to show in the data.
func (x *sender) reach() units.Time { return x.window(x.victim) + x.period + 8*x.resolution }

// steady lengthens the window until the victim's rate is even from one to the next.
func (x *sender) steady() levels {
	x.span = x.window(x.victim)
	// All later waits are some spans long, and a rate that is still uneven by then will stay so.
	for longest := min(16*x.span, x.traits.Settle/4); ; x.span *= 2 {
		x.wait(4 * x.span)
		if l := levelOf(x.victim, x.now(), x.span); l.spread() <= tolerance && l.least > 0 || x.span >= longest {
			return x.levels()
		}
	}
}

// stream has these CNPs sent again and again.
func (x *sender) stream(cnps ...wire.Packet) {
	x.repeat, x.streaming = repeat{port: x.victim.port, packets: cnps, period: x.period}, x.now()
	if x.period > slowestStream {
		x.repeat.pacer = x.victim
	}
}

// hold keeps these QPs at their floor, and lets all others go.
func (x *sender) hold(flows ...*flow) {
	var cnps []wire.Packet
	for _, f := range flows {
		cnps, f.slowed = append(cnps, x.cnpFor(f)), true
	}
	x.stream(cnps...)
}

// under is the rates under a stream of these CNPs.
func (x *sender) under(cnps ...wire.Packet) levels {
	x.stream(cnps...)
	x.wait(max(x.span, 64*x.period) + 4*x.span)
	x.hold()
	return x.levels()
}

// unusedQP is far from every QP number of the sender's that the traffic shows.
func (x *sender) unusedQP() wire.QPN {
	qp := x.victim.srcQP ^ 0x550000
	for slices.ContainsFunc(x.flows, func(f *flow) bool { return f.srcQP == qp || f.id.DestQP == qp }) {
		qp = (qp + 0x1001) & 0xffffff
	}
	return qp
}

// alive waits for another frame of f, which tells a low rate from traffic that has ended.
func (x *sender) alive(f *flow) bool {
	x.stopped = x.stopped || !x.sendsAgain(f)
	return !x.stopped
}

func fromTo(before, after float64) string { return asRate(before) + " to " + asRate(after) }

// ignores judges a rate under a stream of CNPs that should not touch it. One that is obeyed takes the rate to the floor, or most of it away.
func (x *sender) ignores(id string, before, after level, failure string) {
	c := Check{ID: id, Got: fromTo(before.mean, after.mean), Tolerance: asShare(before.margin())}
	if !before.kept(after) && after.most > max(before.mean/4, (1+tolerance)*x.floor) {
		x.doubt(c, "the rate fell, but by less than a stream of CNPs takes, as it would on a busy host; try again on an idle one")
		return
	}
	x.judge(c, before.kept(after), failure)
}

func (x *sender) checkOthers(before level) {
	after := levelOf(x.subject, x.now(), x.span)
	if !before.kept(after) && !x.alive(x.subject) {
		x.open(trafficStopped, "sender.other-qps")
		return
	}
	x.ignores("sender.other-qps", before, after, slowedWithOthers)
}

const slowedWithOthers = "a QP that got no CNP slowed with those that did, so one congested flow holds back all of this host's"

// checkCuts runs while the stream does. It returns the floor, or zero where that was not reached.
func (x *sender) checkCuts(f *flow, quiet, usual level) (floor float64, cuts bool) {
	if x.about = f; x.stopped {
		return 0, false
	}
	x.focus(f)
	began := x.streaming
	fallen := func() bool { return x.now()-began >= 4*x.span && !usual.kept(levelOf(f, x.now(), x.span)) }
	var e estimate
	settled, keeps := false, (1-usual.margin())*usual.mean
	if x.await(x.span, max(12*x.span, began+patience/10-x.now()), fallen) {
		e, settled = x.findFloor(f, keeps)
	}
	end := x.now()
	rate := f.rate(end-(end-began)/3, end)
	if settled {
		rate = e.value
	}
	// A busy host lowers a rate too, but does not keep it down.
	uneven := usual.spread() > tolerance
	if rate < keeps && (uneven || !settled) {
		most := x.bestUnderStream(f, keeps)
		if most >= keeps || !settled || most > usual.mean/4 && uneven {
			rate, settled = most, false
		}
	}
	// A rate that is down, though by less than it varies, proves no fault. One that ignores CNPs comes back sooner or later.
	unslowed := (1 - tolerance) * usual.mean
	if uneven && rate >= keeps && rate < unslowed {
		rate = max(rate, x.bestUnderStream(f, unslowed))
	}
	c := Check{ID: "sender.cuts", Got: fmt.Sprintf("%s in %d CNPs", fromTo(usual.mean, rate), x.repeat.sent), Tolerance: "over " + asShare(usual.margin())}
	switch low := rate < keeps; {
	case low && !settled && !x.alive(f):
		c.Note = trafficStopped
	case low && !settled && rate > quiet.mean/10, !low && uneven && rate < unslowed:
		c.Note = "the rate fell, but unevenly, as it would on a busy host; try again on an idle one"
	case !low && x.stated.floor != nil && *x.stated.floor >= keeps:
		c.Note = "the flow is no faster than the stated floor; send faster"
	default:
		if cuts = low; cuts {
			x.obeying++
		} else {
			x.ignoring++
		}
		saw := "it kept its rate"
		if uneven {
			saw = "its rate stayed within what it varies by without CNPs"
		}
		x.judge(c, low, saw+": DCQCN is off for this priority, its floor is above this rate, or it has no reaction point, as Soft-RoCE has none")
	}
	if c.Note != "" {
		x.doubt(c, c.Note)
	} else if cuts && settled {
		x.floor = max(x.floor, e.value)
	}
	switch {
	case !cuts:
	case !settled:
		x.open("under a stream of CNPs the rate did not hold still; the host may be too busy to keep the stream even", "sender.floor")
	case x.period > slowestStream:
		x.open("the flow is too slow for a stream of CNPs that would outpace any rate timer; send faster", "sender.floor")
	case x.stated.floor != nil:
		x.compare("sender.floor", minRate, e, x.stated.floor)
	default:
		x.measure(minRate, e)
		x.judge(Check{ID: "sender.floor", Got: minRate.describe(e)}, true, "")
	}
	return e.value, cuts
}

// bestUnderStream is f's highest rate in any span in which the stream was kept up.
// It watches for some seconds of a real host's time, or until that rate is enough.
func (x *sender) bestUnderStream(f *flow, enough float64) (most float64) {
	span := max(x.span, 32*x.period)
	for end := x.now() + max(x.longestStall(), 4*span); x.err == nil && x.now() < end && most < enough; {
		from, sent := x.now(), x.repeat.sent
		x.wait(span)
		rate := f.rate(from, x.now())
		if keptUp := 4*units.Time(x.repeat.sent-sent)*x.period >= x.now()-from; keptUp || rate < enough {
			most = max(most, rate)
		}
	}
	return most
}

// findFloor waits for three spans in a row at one rate, each of many CNPs and at least one frame.
// It gives up if the rate is back at keeps.
func (x *sender) findFloor(f *flow, keeps float64) (floor estimate, settled bool) {
	span := max(x.span, 32*x.period)
	var rates []float64
	for end := x.now() + max(patience, 16*span); x.err == nil && x.now() < end; {
		from := f.last().at
		if x.wait(span); f.last().at == from && !x.alive(f) {
			break
		}
		if rate := f.between(from-1, x.now()).pace(); rate >= keeps {
			break
		} else if rate > 0 {
			rates = append(rates, rate)
		}
		if n := len(rates); n >= 3 {
			last := slices.Sorted(slices.Values(rates[n-3:]))
			if last[2]-last[0] <= leastStep*last[1] {
				return estimate{last[1], max(last[2]-last[0], last[1]/1000)}, true
			}
		}
	}
	return floor, false
}
