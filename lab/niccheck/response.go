package niccheck

import (
	"fmt"
	"math"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// response is how the subject took its first CNP, and what followed from that.
type response struct {
	before, low plateau
	// noise and ceiling tell a step of rate from uneven timing.
	noise   units.Time
	ceiling float64
	// reaction runs from the CNP to the cut, cables included.
	reaction, reactionOff units.Time
	// first is the stay at the low rate, and slow one at a far lower rate.
	first, slow stay
	// reached is the rate at the end of the watch.
	reached  float64
	recovery units.Time
	// regained is the verdict on its recovery.
	regained Check
	steps    *steps
}

// stay is the time from a cut to the first increase. A zero length is none seen.
type stay struct {
	length, off units.Time
	rate        float64
}

func (s stay) bytes() float64 { return s.rate * s.length.Seconds() / 8 }

// widen holds a stay against the next, which began at a time. Where the two are
// alike they are of one timer, so their difference is a measure of the error.
func (s *stay) widen(began units.Time, next []plateau, noise units.Time) {
	if len(next) < 2 {
		return
	}
	ended, _, ok := change(next[0], next[1], noise)
	if differ := max(ended-began-s.length, s.length-ended+began); ok && differ < s.length/8 {
		s.off = max(s.off, differ)
	}
}

// slowTries is how often the second stay is tried, since a small step at a low rate is easily missed.
const slowTries = 3

// respond sends the subject one CNP and watches. It returns nil if that made no clear step.
func (x *sender) respond() *response {
	f := x.subject
	x.wait(x.span)
	from := x.now()
	x.wait(x.span)
	ceiling := 1.1 * max(f.rate(from, x.now()), float64(x.line(f)))
	usual, naks := f.between(from, x.now()).punctual(ceiling), x.log.naks
	// A frame may wait behind one of another flow, and a little more.
	r := &response{ceiling: ceiling, noise: 2*usual.jitter() + 5*x.frameTime(f)/4}
	x.poke("its first CNP", x.reach())
	sent := x.inject(f.port, x.cnpFor(f))
	slack := x.log.slack

	var steps []plateau
	// The cut may take two steps: to the rate that the first CNP sets, and down from that.
	var cut, bottom int
	// The watch doubles, so that the fitting costs little more than once.
	for watch := x.span; x.err == nil; watch = min(2*watch, patience) {
		x.waitUntil(sent + watch)
		steps = stairs(f.between(from, x.now()), r.noise, ceiling)
		for cut = 1; cut < len(steps) && (steps[cut].samples[0].at < sent || steps[cut].rate > steps[cut-1].rate); {
			cut++
		}
		if cut >= len(steps) {
			if watch >= max(8*x.span, patience/100) || watch == patience {
				break
			}
			continue
		}
		for bottom = cut; bottom+1 < len(steps) && steps[bottom+1].rate < steps[bottom].rate; {
			bottom++
		}
		r.before, r.low = steps[cut-1], steps[bottom]
		r.reached = f.rate(x.now()-x.span/2, x.now())
		if r.recovered(r.reached) || watch == patience || watch >= patience/10 && r.rose() {
			break
		}
	}
	x.afterCNP = curve(f.between(sent-x.span/2, x.now()), sent)
	if cut >= len(steps) || math.Abs(r.before.rate-usual.pace()) > tolerance*usual.pace() {
		return nil
	}
	// A loss lowers the rate too, and so does a neighbour that takes more of the link.
	if x.log.naks > naks || x.neighbours(r.low)-x.neighbours(r.before) > (r.before.rate-r.low.rate)/2 {
		return nil
	}
	// Another flow's frame can make the start of a cut look like a step of its own.
	if bottom > cut+1 && steps[cut].span() < 32*r.noise {
		cut++
	}
	down, off, ok := change(steps[bottom-1], r.low, r.noise)
	if !ok || down+off+r.noise < sent || bottom > cut+1 {
		return nil
	}
	// A frame's worth of credit at the cut moves the knee, and the smaller the step, the further.
	off += units.Time(float64(r.noise) / 2 * max(r.before.rate/(r.before.rate-r.low.rate)-2, 0))
	r.reaction, r.reactionOff = down-sent, off+slack
	for _, p := range steps[bottom+1:] {
		if r.recovered(p.rate) {
			r.recovery = p.samples[0].at - sent
			break
		}
	}
	if bottom+1 < len(steps) {
		if up, upOff, ok := change(r.low, steps[bottom+1], r.noise); ok && r.low.level() {
			r.first = stay{up - down, off + upOff + r.low.kneeOff(steps[bottom+1]) + r.noise/2, r.low.rate}
			r.first.widen(up, steps[bottom+1:], r.noise)
		}
	}
	x.regainAtOnce(r, sent)
	for try := 0; try < slowTries && r.first.length > 0 && r.slow.length == 0; try++ {
		r.slow = x.slowStay(r)
	}
	if timer, ok := r.timer(0); ok {
		r.steps = x.climb(r, timer.length)
	}
	return r
}

// neighbours is the rate of the sender's other traffic during a plateau.
func (x *sender) neighbours(p plateau) (rate float64) {
	for id, t := range x.tracks {
		if id.Src == x.subject.id.Src && t != x.subject.track {
			rate += t.rate(p.samples[0].at, p.last().at)
		}
	}
	return rate
}

func (r *response) recovered(rate float64) bool {
	// Halving steps make good 75% and then 87.5%, so this is clear of both.
	return rate >= r.low.rate+0.85*(r.before.rate-r.low.rate)
}

func (r *response) rose() bool { return r.reached > (1+2*leastStep)*r.low.rate }

// curve thins samples to a few hundred rates.
func curve(s samples, zero units.Time) (points []Point) {
	const most = 600
	step := max(len(s)/most, 4)
	for i := step; i < len(s); i += step {
		points = append(points, Point{result.NanosOf(s[i].at - zero), units.Rate(s[i-step : i+1].pace())})
	}
	return points
}

// descend sends the subject CNPs until its rate is at most goal, and returns when the last was sent.
func (x *sender) descend(r *response, goal float64) (last units.Time, ok bool) {
	f, burst, rate := x.subject, 1, math.Inf(1)
	for round := 0; round < 64 && burst <= 64 && x.err == nil; round++ {
		for i := range burst {
			if i > 0 {
				x.wait(x.period)
			}
			last = x.inject(f.port, x.cnpFor(f))
		}
		from := last + r.reaction + r.reactionOff
		x.await(x.period/4, patience/10, func() bool { return len(f.between(from, x.now())) >= 3 })
		before := rate
		if rate = f.between(from, x.now()).pace(); rate <= goal {
			return last, rate > 0
		}
		// Alpha may have decayed, and grows again only under CNPs that come close together.
		if rate > 0.85*before {
			burst *= 2
		}
	}
	return last, false
}

// framesIn is the rate at which the subject sends n frames in a time.
func (x *sender) framesIn(n float64, t units.Time) float64 {
	return n * x.subject.usual * float64(x.subject.usualGap) / float64(t)
}

// slowStay measures the stay again at a lower rate, where a byte counter takes longer and a timer does not.
func (x *sender) slowStay(r *response) stay {
	f := x.subject
	last, ok := x.descend(r, min(0.6*r.low.rate, max(r.before.rate/16, x.framesIn(60, r.first.length))))
	down := last + r.reaction
	for watch := 2 * r.first.length; ok && watch < 2*patience && x.err == nil; watch *= 2 {
		x.waitUntil(down + watch)
		steps := stairs(f.between(down, x.now()), r.noise, r.ceiling)
		if len(steps) < 2 {
			continue
		}
		up, off, ok := change(steps[0], steps[1], r.noise)
		if !ok || !steps[0].level() || steps[1].rate < steps[0].rate || steps[0].samples[0].at-down > (up-down)/2 {
			break
		}
		// A NIC that cuts on a clock takes anything up to its first reaction over a later CNP.
		vague := max(r.reaction-2*x.stated.cable, 0) / 2
		return stay{up - down + vague, off + vague + r.reactionOff + r.noise/2, steps[0].rate}
	}
	return stay{}
}

// timer is the stay that the rate timer ended. At the floor a cut leaves nothing
// to recover, so a stay there proves nothing.
func (r *response) timer(floor float64) (s stay, ok bool) {
	a, b := r.first, r.slow
	switch {
	case a.length == 0 || b.length == 0:
	case max(a.length-b.length, b.length-a.length) <= a.off+b.off+a.length/20:
		a.off = max(a.off, a.length-b.length, b.length-a.length)
		return a, true
	case b.length > a.length && b.bytes() < 0.85*a.bytes() && b.rate > 1.1*floor:
		return b, true
	}
	return s, false
}

func (x *sender) judgeResponse(floor float64) {
	r := x.response
	// Without the link's rate, the flow is taken to have filled it.
	line := max(float64(x.line(x.subject)), r.before.rate)
	if x.line(x.subject) == 0 {
		x.open(fmt.Sprintf("the rate fell from %s, but a cut is a share of the link's rate, which is not known; state it, as --set link.rate=100Gbps",
			fromTo(r.before.rate, r.low.rate)), "sender.first-cut")
	} else {
		x.checkFirstCut(r, line)
	}
	x.checkReaction(timeEstimate(r.reaction-2*x.stated.cable-x.frameTime(x.subject), r.reactionOff+x.resolution))

	if r.recovery > 0 {
		x.measure(recovery, timeEstimate(r.recovery, r.noise+r.recovery/50))
	}

	timer, ok := r.timer(floor)
	switch {
	case ok:
		x.compare("sender.rate-timer", rateTimer, timeEstimate(timer.length, timer.off), x.stated.timer)
	case r.first.length == 0:
		x.open("no increase of rate was clear enough to time", "sender.rate-timer")
	default:
		x.open(fmt.Sprintf("the first increase came after %s, but a second try at a lower rate did not show that a timer brought it, and not a byte counter", r.first.length.Approx()), "sender.rate-timer")
	}
	if st := r.steps; ok && st != nil && st.from > 1.1*floor {
		x.measure(fastSteps, estimate{value: float64(st.fast)})
		x.measure(aiStep, st.additive)
		if st.hyper.value > 0 {
			x.measure(haiStep, st.hyper)
		}
	}
}

// checkFirstCut allows for increases that hide in the low plateau, and so make the cut seem smaller.
func (x *sender) checkFirstCut(r *response, line float64) {
	off := 3 * r.low.off
	if _, timed := r.timer(0); !timed {
		// An increase a quarter of the way in can leave the start this much lower than the fit, and still bend it by less than the noise.
		off += 4 * r.low.rate * float64(r.noise) / float64(r.low.span())
	}
	e := estimate{1 - r.low.rate/line, max(off/line, 0.001)}
	if e.off > e.value/5 {
		x.open("the rate rose again too soon for so small a cut to be measured; use a faster link or a smaller MTU, which give more frames", "sender.first-cut")
		return
	}
	x.compare("sender.first-cut", firstCut, e, x.stated.firstCut)
}

// checkReaction takes the cut period for a limit, since a CNP may come anywhere in one.
func (x *sender) checkReaction(e estimate) {
	x.measure(reaction, e)
	c, limit := Check{ID: "sender.reaction", Got: reaction.describe(e)}, x.stated.cutPeriod
	if limit == nil {
		x.unstated(c)
		return
	}
	c.Wanted, c.Tolerance = "within "+asTime(*limit), asShare(tolerance)
	if c.Status = within(e, *limit); e.value+e.off <= (1+tolerance)**limit {
		c.Status = Pass
	} else if c.Status == Inconclusive {
		c.Note = tooCoarse(asTime(e.off))
	} else if c.Status == Fail {
		c.Note = "this includes the cables and any switch on the way, unless link.delay is stated"
	}
	x.record(c)
}
