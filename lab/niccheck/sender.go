package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

func (s *suite) checkClass() (why string) {
	var ecn [4]int64
	var dscps []wire.DSCP
	for _, f := range s.sending {
		dscps = append(dscps, f.classes.DSCPs()...)
		for i, n := range f.classes.ECN {
			ecn[i] += n
		}
	}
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
type sender struct {
	*suite
	// subject gets the single CNP, and victim the streams. With one QP they are the same.
	subject, victim *flow
	held            []*flow
	// span is a window in which the victim's rate is steady, and period the time between CNPs in a stream.
	span, period units.Time
	response     *response
}

func (s *suite) checkSender() (why string) {
	x := sender{suite: s, subject: s.sending[0], held: s.sending[:1]}
	if n := len(s.sending); n > 1 {
		x.held = s.sending[1:min(n, 1+maxHeld)]
	}
	x.victim = x.held[0]
	// Well within any rate timer, and yet no burden for a slow peer.
	x.period = max(8*units.Microsecond, 2*x.subject.usualGap/units.Time(len(s.sending)))
	s.focus(x.subject)
	why = x.run()
	if s.log.foreignPauses > 0 {
		for _, id := range notifying.checks() {
			delete(s.checks, id)
		}
		m := &s.measured
		for _, q := range []quantity{firstCut, reaction, rateTimer, recovery, fastSteps, aiStep, haiStep, minRate} {
			q.clear(m)
		}
		m.ObeysCNPs = nil
		return foreignPauses
	}
	return why
}

func (x *sender) run() (why string) {
	quiet := x.steady()
	beside := levelOf(x.subject, x.now(), x.span)
	if quiet.mean == 0 {
		return trafficStopped
	}
	stray, corrupt := x.cnpFor(x.victim), x.cnpFor(x.victim)
	stray.DestQP, corrupt.BadICRC = x.unusedQP(), true
	afterStray := x.under(stray)
	if x.period > slowestStream && afterStray.mean < quiet.mean/2 {
		// A peer in software is swamped by the frames themselves. So slow a stream outpaces no timer anyway.
		x.period *= 8
		quiet = x.steady()
		beside, afterStray = levelOf(x.subject, x.now(), x.span), x.under(stray)
	}
	afterCorrupt := x.under(corrupt)
	// Those two streams load a peer as the real one will, so they show what load alone does to it.
	usual := quiet
	usual.mean = min(quiet.mean, max(afterStray.mean, afterCorrupt.mean, quiet.mean/4))
	usual.least, usual.most = min(quiet.least, afterStray.least, afterCorrupt.least), max(quiet.most, afterStray.most, afterCorrupt.most)
	fresh := quiet.kept(afterStray) && quiet.kept(afterCorrupt)

	if x.subject == x.victim && fresh {
		x.response = x.respond()
	}
	var cnps []wire.Packet
	for _, f := range x.held {
		cnps = append(cnps, x.cnpFor(f))
	}
	x.stream(cnps...)
	floor, cuts := x.checkCuts(quiet, usual)
	if !cuts {
		return "CNPs were not seen to slow the sender"
	}
	x.ignores("sender.unknown-qp", quiet, afterStray, "a CNP for a QP that does not exist slowed another")
	if x.passed("sender.unknown-qp") {
		x.ignores("sender.bad-icrc", quiet, afterCorrupt, "it acts on a CNP without checking its ICRC")
	} else {
		x.open("the rate was already down from the CNPs for an unknown QP", "sender.bad-icrc")
	}

	why = "one CNP made no clear step in the rate: the flow runs too far below line rate, lost packets, or is timed too unevenly"
	if x.subject == x.victim {
		x.open("it takes a second QP from this sender; try ib_write_bw -q 2", "sender.other-qps")
	} else if x.checkOthers(beside); !x.passed("sender.other-qps") {
		why = "CNPs for other QPs slowed this one before it could be tried"
	} else if x.passed("sender.unknown-qp") {
		x.response = x.respond()
	}
	x.repeat = repeat{}
	if x.response != nil {
		x.judgeResponse(floor)
	}
	if !x.passed("sender.recovers") && x.checks["sender.recovers"].Status != Fail {
		x.checkRise()
	}
	return why
}

// steady lengthens the window until the victim's rate is even from one to the next.
func (x *sender) steady() (l level) {
	x.span = x.window(x.victim)
	// All later waits are some spans long, and a rate that is still uneven by then will stay so.
	for longest := min(16*x.span, x.traits.Settle/4); ; x.span *= 2 {
		x.wait(4 * x.span)
		if l = levelOf(x.victim, x.now(), x.span); l.spread() <= tolerance && l.least > 0 || x.span >= longest {
			return l
		}
	}
}

// stream has these CNPs sent again and again.
func (x *sender) stream(cnps ...wire.Packet) {
	x.repeat = repeat{port: x.victim.port, packets: cnps, period: x.period}
	if x.period > slowestStream {
		x.repeat.pacer = x.victim
	}
}

// under is the victim's rate under a stream of this CNP.
func (x *sender) under(cnp wire.Packet) level {
	x.stream(cnp)
	x.wait(max(x.span, 64*x.period) + 4*x.span)
	x.repeat = repeat{}
	return levelOf(x.victim, x.now(), x.span)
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
	since := x.now()
	return x.await(x.span, max(patience/4, x.longestStall()), func() bool { return f.last().at > since })
}

func fromTo(before, after float64) string { return asRate(before) + " to " + asRate(after) }

func (x *sender) ignores(id string, before, after level, failure string) {
	x.judge(Check{ID: id, Got: fromTo(before.mean, after.mean), Tolerance: asShare(before.margin())}, before.kept(after), failure)
}

func (x *sender) checkOthers(before level) {
	after := levelOf(x.subject, x.now(), x.span)
	if !before.kept(after) && !x.alive(x.subject) {
		x.open(trafficStopped, "sender.other-qps")
		return
	}
	x.judge(Check{ID: "sender.other-qps", Got: fromTo(before.mean, after.mean), Tolerance: asShare(before.margin())}, before.kept(after),
		"a QP that got no CNP slowed with those that did, so one congested flow holds back all of this host's")
}

// checkCuts runs while the stream does. It returns the floor, or zero where that was not reached.
func (x *sender) checkCuts(quiet, usual level) (floor float64, cuts bool) {
	f, began := x.victim, x.now()
	fallen := func() bool { return x.now()-began >= 4*x.span && !usual.kept(levelOf(f, x.now(), x.span)) }
	var e estimate
	settled, keeps := false, (1-usual.margin())*usual.mean
	if x.await(x.span, max(12*x.span, patience/10), fallen) {
		e, settled = x.findFloor(keeps)
	}
	end := x.now()
	rate := f.rate(end-(end-began)/3, end)
	if settled {
		rate = e.value
	}
	// A busy host lowers a rate too, but does not keep it down.
	uneven := usual.spread() > tolerance
	if rate < keeps && (uneven || !settled) {
		most := x.bestUnderStream(keeps)
		if most >= keeps || !settled || most > usual.mean/4 && uneven {
			rate, settled = most, false
		}
	}
	c := Check{ID: "sender.cuts", Got: fmt.Sprintf("%s in %d CNPs", fromTo(usual.mean, rate), x.repeat.sent), Tolerance: "over " + asShare(usual.margin())}
	switch low := rate < keeps; {
	case low && !settled && !x.alive(f):
		c.Note = trafficStopped
	case low && !settled && rate > quiet.mean/10:
		c.Note = "the rate fell, but unevenly, as it would on a busy host; try again on an idle one"
	case !low && x.stated.floor != nil && *x.stated.floor >= keeps:
		c.Note = "the flow is no faster than the stated floor; send faster"
	default:
		x.measured.ObeysCNPs, cuts = &low, low
		saw := "it kept its rate"
		if uneven {
			saw = "its rate stayed within what it varies by without CNPs"
		}
		x.judge(c, low, saw+": DCQCN is off for this priority, its floor is above this rate, or it has no reaction point, as Soft-RoCE has none")
	}
	if c.Note != "" {
		c.Status = Inconclusive
		x.record(c)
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
		x.measured.set(minRate, e)
		x.judge(Check{ID: "sender.floor", Got: minRate.describe(e)}, true, "")
	}
	return e.value, cuts
}

// bestUnderStream is the victim's highest rate in any span in which the stream was kept up.
// It watches for some seconds of a real host's time, or until that rate is enough.
func (x *sender) bestUnderStream(enough float64) (most float64) {
	span := max(x.span, 32*x.period)
	for end := x.now() + max(x.longestStall(), 4*span); x.err == nil && x.now() < end && most < enough; {
		from, sent := x.now(), x.repeat.sent
		x.wait(span)
		rate := x.victim.rate(from, x.now())
		if keptUp := 4*units.Time(x.repeat.sent-sent)*x.period >= x.now()-from; keptUp || rate < enough {
			most = max(most, rate)
		}
	}
	return most
}

// findFloor waits for three spans in a row at one rate, each of many CNPs and at least one frame.
// It gives up if the rate is back at keeps.
func (x *sender) findFloor(keeps float64) (floor estimate, settled bool) {
	f, span := x.victim, max(x.span, 32*x.period)
	var rates []float64
	for end := x.now() + max(patience, 16*span); x.err == nil && x.now() < end; {
		from := f.last().at
		x.await(span, end-x.now(), func() bool { return f.last().at > from })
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

// checkRise judges recovery from the end of the stream, where no single cut showed it.
func (x *sender) checkRise() {
	f, began := x.victim, x.now()
	low := f.samples[max(len(f.samples)-8, 0):].pace()
	if e, ok := x.measured.get(minRate); ok {
		low = e.value
	}
	var rate float64
	rose := x.await(x.span, max(patience, 8*x.span), func() bool {
		recent := f.between(began, x.now())
		rate = recent[max(len(recent)-8, 0):].pace()
		return len(recent) >= 8 && rate > 1.5*low
	})
	if rate == 0 {
		x.open(trafficStopped, "sender.recovers")
		return
	}
	x.judge(Check{ID: "sender.recovers", Got: fromTo(low, rate) + " in " + (x.now() - began).Approx(), Tolerance: "within " + patience.Approx()}, rose, neverRecovers)
}

const neverRecovers = "the rate stayed down, so one burst of marks slows a QP for good"
