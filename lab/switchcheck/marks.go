package switchcheck

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/internal/judge/trace"
)

// holdAndRead makes a round of a load, and counts its marks unless a frame was lost.
func (s *suite) holdAndRead(load ...burst) error {
	if err := s.hold(load...); err != nil {
		return err
	}
	var ahead, all float64
	full, small, marked := s.footprint(s.mtu), s.footprint(leastPayload), false
	size := func(shot *shot) float64 {
		if shot.payload == leastPayload {
			return small
		}
		return full
	}
	for i := range s.shots {
		all += size(&s.shots[i])
		marked = marked || s.shots[i].ecn == wire.CE && s.shots[i].class.ECN() != wire.CE
	}
	below := all <= float64(s.buffer.pause.low-1)*full
	s.marks.belowPause = s.marks.belowPause || below && marked
	if len(s.codepoints) > 1 {
		return nil
	} else if !s.allArrived() {
		if below {
			s.noteLoss()
		}
		return nil
	}
	for i := range s.shots {
		shot := &s.shots[i]
		s.marks.take(ahead, all-ahead-size(shot), shot, true)
		ahead += size(shot)
	}
	return nil
}

// deep is the load of so many full frames, from as many ways in as it takes.
func (s *suite) deep(frames int) (load []burst) {
	for port, quota := range s.marks.quotas {
		if n := min(frames, quota); n > 0 {
			load, frames = append(load, burst{port: trace.Port(port), payload: s.mtu, frames: n}), frames-n
		}
	}
	return load
}

// visit has about so many frames meet depths from low to high.
func (s *suite) visit(low, high float64, frames int) error {
	m, full := &s.marks, s.footprint(s.mtu)
	high = min(high, m.reach)
	low = max(min(low, high-full), 0)
	if !s.holds {
		return s.overload(low, high, frames)
	}
	for end := s.spent + frames; s.spent < end; {
		load := s.deep(int(high/full) + 2)
		// Most frames of a plain fill meet depths that tell nothing. Small frames, behind or
		// ahead of just enough full ones, put many samples where they count.
		if ballast := int(low / full); s.cells.fine && m.sure && len(s.codepoints) == 1 && len(load) == 1 && ballast > 0 {
			const mostSmall = 1 << 15
			small := burst{payload: leastPayload, frames: int((high-float64(ballast)*full)/s.footprint(leastPayload)) + 1}
			if small.frames <= mostSmall {
				if load = []burst{s.full(ballast), small}; !m.chosen.atEnqueue {
					slices.Reverse(load)
				}
			}
		}
		if err := s.holdAndRead(load...); err != nil {
			return err
		}
	}
	return nil
}

// allMarkedAtAnEnd reports whether the round began or ended with a long run of marks.
func (s *suite) allMarkedAtAnEnd() bool {
	run := max(len(s.shots)/8, 32)
	unmarked := func(s shot) bool { return s.ecn != wire.CE }
	return len(s.shots) > run && (!slices.ContainsFunc(s.shots[:run], unmarked) || !slices.ContainsFunc(s.shots[len(s.shots)-run:], unmarked))
}

// climbHeld doubles a held queue until every frame is marked or no more fit.
func (s *suite) climbHeld() error {
	m, full := &s.marks, s.footprint(s.mtu)
	m.noise = noise{stray: 1e-9, bend: 0.08}
	m.readings = []*reading{{atEnqueue: true, memory: 1}, {memory: 1}}
	// A frame to spare, since small ones do not fill the room in just the same way.
	most := s.buffer.fits - 1
	if most < 2 {
		return obstacle(cmp.Or(s.why[pauseAt.key], "the switch queues too few frames to show a curve"))
	}
	m.quotas, m.overflowed = []int{most}, s.buffer.capacity > 0
	m.limit = "the switch holds no more from one way in; give more with --port"
	if !m.overflowed {
		m.limit = s.why[headroom.key]
	}
	for frames := min(64, most); ; frames = min(2*frames, most) {
		m.reach = float64(most-1) * full
		if err := s.holdAndRead(s.deep(frames)...); err != nil || s.allMarkedAtAnEnd() {
			return err
		}
		if frames < most {
			continue
		} else if len(m.quotas) > 1 || s.out == 1 || !m.overflowed || most*int(s.out) > mostFrames {
			return nil
		}
		// Each further way in has a pause line and headroom of its own.
		load := []burst{s.full(most)}
		for port := trace.Port(1); port < s.out; port++ {
			load = append(load, burst{port: port, payload: s.mtu, frames: most})
		}
		if err := s.hold(load...); err != nil {
			return err
		}
		m.quotas, most = make([]int, s.out), len(s.order)
		for _, i := range s.order {
			m.quotas[s.shots[i].port]++
		}
		m.limit = fmt.Sprintf("the switch holds no more from %d ways in; give more with --port", s.out)
	}
}

// budget is how much may be spent on the curve: frames, and on real ports time.
type budget struct {
	s            *suite
	began, limit int
	until        units.Time
}

func (s *suite) budget(share float64) budget {
	const frames, ticks = 5_000_000, 30_000
	b := budget{s, s.spent, int(share * frames), units.Never}
	if s.real() {
		b.until = s.Now() + units.Time(share*ticks)*s.tick
	}
	return b
}

func (b budget) left() bool { return b.s.spent-b.began < b.limit && b.s.Now() < b.until }

// batch is the frames to send before the next look, which grows so that there are few.
func (b budget) batch() int {
	if b.s.real() {
		return max(1000, (b.s.spent-b.began)/8)
	}
	return max(8000, (b.s.spent-b.began)/3)
}

// aim is the uncertainty at which a figure of the curve is left alone.
const aim = 0.035

// findCurve finds the depths at which marking happens, then its moment, and then sends frames where they tell most.
func (s *suite) findCurve() error {
	m, climb := &s.marks, s.climbOverloaded
	if s.holds {
		climb = s.climbHeld
	}
	if err := climb(); err != nil {
		m.limit = err.Error()
		return err
	}
	for b := s.budget(0.04); m.marked == 0; {
		if !b.left() {
			return obstacle(fmt.Sprintf("no frame was marked at depths of up to %s", asBytes(m.reach)))
		} else if err := s.visit(0, m.reach, b.batch()); err != nil {
			return err
		}
	}
	b := s.budget(0.2)
	for first := true; first || !m.sure && b.left(); first = false {
		m.choose()
		if err := s.visit(0, 1.3*m.curve.kmax.Value+4*s.footprint(s.mtu), b.batch()); err != nil {
			return err
		}
	}
	if m.choose(); !m.sure && s.holds {
		return obstacle("too few frames were marked to tell whether that happens at enqueue or at dequeue, on which their depths depend")
	}
	for b := s.budget(1); b.left() && !s.leftOut("ecn.kmin", "ecn.kmax", "ecn.pmax"); {
		low, high, wanted := s.nextDepths(s.spent - b.began)
		if !wanted {
			break
		}
		if err := s.visit(low, high, b.batch()); err != nil {
			return err
		}
		if m.curve = fit(m.chosen.tally.points(), m.noise); !m.explained() {
			// More frames will not make a curve of it, unless another reading does.
			if m.choose(); !m.explained() {
				break
			}
		}
	}
	m.choose()
	return s.recordCurve()
}

// nextDepths is the range that will do most for the figure that is known worst.
func (s *suite) nextDepths(spent int) (low, high float64, wanted bool) {
	c, full := &s.marks.curve, s.footprint(s.mtu)
	// step is the least distance between the depths that can be had.
	step := full
	if s.cells.fine && s.holds {
		step = s.footprint(leastPayload)
	}
	need := func(e checks.Estimate) float64 {
		return (e.Off - c.blur) / max(aim*e.Value-c.blur, aim*e.Value/2, min(0.6*step+binWidth*e.Value, full), full/4)
	}
	top, reach := c.kmax.Value, c.kmax.Value-c.kmin.Value
	if c.slope == 0 {
		// It looks like a step, but a faint ramp may lead up to it.
		enough := 200_000
		if s.real() {
			enough = 10_000
		}
		return 0.7 * top, top + c.kmax.Off + full, spent < enough
	}
	needs := []float64{need(c.kmin), 0, 0}
	if c.top {
		// The part of pmax's uncertainty that comes from kmax does not yield to more marks.
		ofKmax := c.slope * c.kmax.Off
		needs[1] = max(need(c.kmax), min(ofKmax/(aim*c.pmax.Value/3), (c.kmax.Off-c.blur)/(0.6*step+1.6*binWidth*top)))
		needs[2] = (c.pmax.Off - ofKmax) / max(aim*c.pmax.Value-ofKmax, aim*c.pmax.Value/2)
	}
	// Turns are drawn by need, so that a figure which cannot be improved does not starve the others.
	var total float64
	for i, n := range needs {
		if n <= 1 {
			n = 0
		}
		needs[i] = min(n, 3)
		total += needs[i]
	}
	switch draw := s.random.Float64() * total; {
	case total == 0:
		return 0, 0, false
	case draw < needs[0]:
		return c.kmin.Value - c.kmin.Off/2, min(c.kmin.Value+1.5*c.kmin.Off+2*step, top), true
	case draw < needs[0]+needs[1]:
		return top - 2*c.kmax.Off - step, top + 2*c.kmax.Off + step, true
	}
	return top - 0.3*reach - 3*c.blur, top, true
}

func (s *suite) recordCurve() error {
	m, c := &s.marks, &s.marks.curve
	if !m.explained() {
		return obstacle("the marks follow no RED curve of the queue's depth, as when a switch averages the depth as RED does, or stays below 100% above kmax; the report draws them")
	}
	if m.sure {
		s.measured.MarksAt = new(moment(m.chosen.atEnqueue))
	} else {
		s.why[keyMarksAt] = "the queue changed too slowly to tell"
	}
	// A short memory also smooths our own errors of timing, and so proves nothing.
	if m.chosen.memory >= 4 {
		s.measured.set(averaging, checks.Estimate{Value: m.chosen.memory, Off: m.chosen.memory / 2})
		s.warnings = append(s.warnings, fmt.Sprintf("the switch averages the depth over about %.0f frames, as RED does; the curve is that of the average, and an emulated switch, which does not average, marks bursts sooner", m.chosen.memory))
	}
	s.measured.set(kmin, s.cells.widen(c.kmin))
	if !c.top {
		return obstacle(fmt.Sprintf("%s of the frames were marked at %s, and %s", checks.AsShare(c.pmax.Value), asBytes(c.kmax.Value), m.limit))
	}
	s.measured.set(kmax, s.cells.widen(c.kmax))
	if c.slope == 0 {
		return obstacle("marking goes from none to all in one step, with no ramp")
	}
	s.measured.set(pmax, c.pmax)
	if p := c.pmax; m.gaps.even() {
		// The gap between marks is then uniform from 1 to 1/p, so a share 2p/(1+p) is marked.
		s.measured.set(redProbability, checks.Estimate{Value: p.Value / (2 - p.Value), Off: 2 * p.Off / (2 - p.Value) / (2 - p.Value)})
		s.warnings = append(s.warnings, "the switch spaces its marks evenly, as RED does by counting frames, which marks nearly twice the configured probability; pmax is the share that is marked")
	}
	return nil
}

func moment(atEnqueue bool) string {
	if atEnqueue {
		return "enqueue"
	}
	return "dequeue"
}

// markBeforePause looks for a mark in a queue that is one frame short of the pause.
func (s *suite) markBeforePause() error {
	m, line := &s.marks, s.buffer.pause
	if line.high == 0 {
		return obstacle(s.why[pauseAt.key])
	}
	tried := 0
	for b := s.budget(0.02); !m.belowPause && line.low > 1 && (tried == 0 || b.left()); tried += line.low - 1 {
		if err := s.holdAndRead(s.full(line.low - 1)); err != nil {
			return err
		}
	}
	c := checks.Check{Status: checks.Pass, Got: "marks with no pause"}
	if !m.belowPause {
		c.Status, c.Got = checks.Fail, fmt.Sprintf("no mark in %d frames below it", tried)
		c.Note = "one sender is paused before it is ever marked, so PFC acts in place of DCQCN; lower kmin, or raise the pause line"
		if e, ok := s.measured.get(kmin); ok && e.Value-e.Off < float64(line.high)*s.footprint(s.mtu) {
			c.Status, c.Note = checks.Inconclusive, "kmin is too near the pause line to tell"
		}
	}
	s.found["ecn.before-pause"] = c
	return nil
}
