package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
)

const (
	// shortfall is how far below its earlier rate a QP may stay, and still have recovered.
	shortfall = 0.05
	// blockSpans is how many spans make one gauge.
	blockSpans = 8
	// stalledTicks of the rate timer with no gain show that a climb is over. That many of the
	// smallest additive steps in use are 0.16% of 400 Gb/s.
	stalledTicks = 128
	leastGain    = 0.001
)

// gauge is the quartiles of a flow's rate over some spans in a row. A stall of the host,
// or the burst that follows one, moves a mean and leaves these alone.
type gauge struct{ low, middle, high float64 }

func gaugeOf(rates []float64) gauge {
	return gauge{quantile(rates, 0.25), median(rates), quantile(rates, 0.74)}
}

func (g gauge) noise() float64 { return (g.high - g.low) / max(g.middle, 1) }

// gauges watches flows for some spans, each drawn out until the first flow has sent in it.
func (x *sender) gauges(spans int, flows ...*flow) (gauges []gauge, ok bool) {
	rates := make([][]float64, len(flows))
	for range spans {
		from := x.now()
		if x.wait(x.gaugeSpan); flows[0].last().at <= from && !x.alive(flows[0]) {
			return nil, false
		}
		for i, f := range flows {
			rates[i] = append(rates[i], f.samples[max(len(f.upTo(from))-1, 0):].pace())
		}
	}
	for _, r := range rates {
		gauges = append(gauges, gaugeOf(r))
	}
	return gauges, true
}

// regain watches f climb, and judges whether it comes back to the rate that it held before.
// It was let go at began, and a rate that keeps rising is followed for up to limit.
func (x *sender) regain(f *flow, before gauge, began, limit units.Time) (c Check) {
	c = Check{ID: "sender.recovers", Status: Inconclusive, Got: notMeasured, Note: trafficStopped, Tolerance: asShare(shortfall)}
	x.focus(f)
	goal, back, gained := (1-shortfall)*before.middle, 0, x.now()
	// best is the rate at its last gain.
	var first, best gauge
	for x.err == nil {
		gauges, ok := x.gauges(blockSpans, f)
		if !ok {
			break
		}
		g, took := gauges[0], x.now()-began
		if first.middle == 0 {
			first, best = g, g
		} else if g.middle > (1+leastGain)*best.high {
			best, gained = g, x.now()
		}
		if back++; g.middle < goal || g.low < (1-tolerance)*goal {
			back = 0
		}
		c.Got = fmt.Sprintf("%s of %s after %s", asRate(g.middle), asRate(before.middle), took.Approx())
		switch stalled := x.now()-gained >= x.longestStay(max(before.noise(), g.noise())); {
		case back >= 2 && before.noise() > tolerance:
			c.Note = fmt.Sprintf("the rate varied by %s before any CNP, which could hide a shortfall; try again on an idle host", asShare(before.noise()))
			return c
		case back >= 2:
			c.Status, c.Note = Pass, ""
			return c
		case back > 0:
		case stalled:
			// A busy host holds a rate down too, but not evenly, and not far.
			most := max(best.high, g.high)
			if short := 1 - most/before.low; short <= shortfall+before.noise() || g.noise() > shortfall && most > before.low/4 {
				c.Note = "the rate stayed lower than before, but by too little for how much it varies; try again on an idle host"
				return c
			}
			c.Status, c.Note = Fail, "it stopped short of its earlier rate, so one burst of marks slows a QP for good"
			if most < 1.5*first.middle && most < before.low/4 {
				c.Note = "the rate stayed down, so one burst of marks slows a QP for good"
			}
			return c
		case took > limit:
			c.Note = "the rate was still rising, too slowly to wait for"
			return c
		}
	}
	c.Got = notMeasured
	return c
}

// regainAtOnce judges the subject's recovery from its one CNP, if that takes only a moment. Later experiments
// lower its target rate, from which the way back is long; but they need an alpha that has not decayed meanwhile.
func (x *sender) regainAtOnce(r *response, sent units.Time) {
	defer func(was units.Time) { x.gaugeSpan = was }(x.gaugeSpan)
	x.gaugeSpan = 16 * max(x.subject.usualGap, x.traits.Spacing)
	if r.recovery > 0 && r.recovery < 16*r.first.length && x.gaugeSpan >= x.shortestSpan() {
		r.regained = x.regain(x.subject, x.goalOf(x.subject, true), sent, x.now()-sent+r.recovery+blockSpans*x.gaugeSpan)
	}
}

// shortestSpan is long against a real host's time slices.
func (x *sender) shortestSpan() units.Time { return x.traits.Settle / 64 }

// longestClimb is how long a rate that keeps rising is followed.
func (x *sender) longestClimb() units.Time { return max(25*patience, 4*x.longestStall()) }

// longestStay is how long a rate must show no gain for its climb to be over.
func (x *sender) longestStay(noise float64) units.Time {
	stay := patience
	if r := x.response; r != nil && r.first.length > 0 && noise < 10*leastGain {
		stay = min(stay, stalledTicks*max(r.first.length, r.slow.length))
	}
	return max(stay, x.longestStall())
}

// checkRecovery starts with every QP at its floor. It lets each climb in turn with the link to itself,
// since on a shared link one that stops short of line rate would still get its share.
func (x *sender) checkRecovery() {
	for i, f := range x.group {
		if x.about = f; x.failed("sender.recovers") || x.stopped {
			return
		}
		others := slices.Delete(slices.Clone(x.group), i, i+1)
		if x.failed("sender.other-qps") {
			others = nil
		}
		x.hold(others...)
		goal := x.goalOf(f, len(others) > 0)
		if r := x.response; f == x.subject && r != nil && r.regained.Status == Pass {
			// It has shown how far it climbs. It must also leave its floor.
			x.record(r.regained)
			rate := min(2*f.recentPace(), goal.low)
			goal = gauge{rate, rate, rate}
		}
		c := x.regain(f, goal, x.now(), x.longestClimb())
		if c.Status == Fail && len(others) > 0 && f != x.subject && x.heldByOthers(f) {
			continue
		}
		x.record(c)
	}
}

// goalOf is the rate that f held before. Only the subject was seen with the link to
// itself before any CNP, and it stands for those that ran as fast as it did beside it.
func (x *sender) goalOf(f *flow, alone bool) gauge {
	own, subject := x.shares[f], x.shares[x.subject]
	if alike := max(own.middle, subject.middle) <= 1.25*min(own.middle, subject.middle); alone && alike && x.alone.middle > own.middle {
		return x.alone
	}
	return own
}

// heldByOthers finds out whether f stayed down only because the other QPs were getting CNPs, and fails it for that.
func (x *sender) heldByOthers(f *flow) bool {
	held, ok := x.gauges(blockSpans, f)
	if !ok || held[0].high > x.shares[f].low/2 {
		return false
	}
	x.hold()
	if x.regain(f, x.shares[f], x.now(), x.longestClimb()).Status != Pass {
		return false
	}
	x.judge(Check{ID: "sender.other-qps", Got: fromTo(x.shares[f].middle, held[0].middle)}, false, slowedWithOthers)
	return true
}
