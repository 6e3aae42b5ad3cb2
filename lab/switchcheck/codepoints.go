package switchcheck

import (
	"fmt"
	"math"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
)

// fates counts, for the frames sent with one codepoint, those that arrived with each.
type fates struct {
	sent    int
	arrived [4]int
}

func (f *fates) came() int { return f.arrived[0] + f.arrived[1] + f.arrived[2] + f.arrived[3] }

// lags reports whether these frames got fewer marks than as many others, by more than chance would have it.
func (f *fates) lags(other *fates) bool {
	marks, others := float64(f.arrived[wire.CE]), float64(other.arrived[wire.CE])
	return others-marks > 5*math.Sqrt(marks+others)
}

// mix sends codepoints at random among each other, so that all meet the same depths, until one has enough marks.
func (s *suite) mix(depth float64, enough int, codepoints ...wire.ECN) (all [4]fates, _ error) {
	m := &s.marks
	defer func(were []wire.ECN) { s.codepoints = were }(s.codepoints)
	s.codepoints = codepoints
	frames := int(depth/s.footprint(s.mtu)) + 1
	for b, first := s.budget(0.03), true; first || b.left() && max(all[wire.ECT0].arrived[wire.CE], all[wire.ECT1].arrived[wire.CE]) < enough; first = false {
		var err error
		if s.holds {
			err = s.holdAndRead(s.deep(frames)...)
		} else {
			_, err = s.flood(dwell{frames + int(m.slack), 3*frames + 4*enough})
		}
		if err != nil {
			return all, err
		}
		for _, shot := range s.shots {
			f := &all[shot.class.ECN()]
			if f.sent++; shot.arrived {
				f.arrived[shot.ecn]++
			}
		}
	}
	return all, nil
}

// tryCodepoints judges what the switch does to each of the four.
func (s *suite) tryCodepoints() error {
	// fewest is the marks on one codepoint that make their absence on another mean something.
	const fewest, enough, enoughOnRamp = 30, 300, 1000
	m := &s.marks
	if m.reach == 0 {
		return obstacle(s.why[kmin.key])
	}
	depth := m.reach
	if m.curve.top {
		depth = min(depth, 1.5*m.curve.kmax.Value+64*s.footprint(s.mtu))
	}
	// Not-ECT has rounds of its own, since dropping it makes the queue shallower.
	capable, err := s.mix(depth, enough, wire.ECT0, wire.ECT1, wire.CE)
	if err != nil {
		return err
	}
	mixed, err := s.mix(depth, enough, wire.ECT0, wire.ECT1, wire.NotECT)
	if err != nil {
		return err
	}
	// Most of those marks come from above kmax, and would hide a codepoint that has another ramp.
	onRamp := capable
	if m.curve.slope > 0 && !s.leftOut("ecn.ect0", "ecn.ect1") {
		if onRamp, err = s.mix(min(m.reach, m.curve.kmax.Value-m.curve.kmax.Off), enoughOnRamp, wire.ECT0, wire.ECT1); err != nil {
			return err
		}
	}
	few := obstacle(fmt.Sprintf("too few frames were marked at depths of up to %s, and %s", asBytes(m.reach), m.limit))
	// A queue that overflows before it marks has shown all that it does, unless more senders could deepen it.
	never := m.overflowed && !s.holds
	for ecn, id := range map[wire.ECN]string{wire.ECT0: "ecn.ect0", wire.ECT1: "ecn.ect1"} {
		own, other := &capable[ecn], &capable[wire.ECT0+wire.ECT1-ecn]
		if !own.lags(other) && onRamp[ecn].lags(&onRamp[wire.ECT0+wire.ECT1-ecn]) {
			own, other = &onRamp[ecn], &onRamp[wire.ECT0+wire.ECT1-ecn]
		}
		marks, others := float64(own.arrived[wire.CE]), float64(other.arrived[wire.CE])
		c := checks.Check{Status: checks.Pass, Got: fmt.Sprintf("%.0f of %d marked", marks, own.came())}
		switch {
		case own.lags(other):
			c.Status, c.Note = checks.Fail, fmt.Sprintf("at the same depths %.0f of %d frames with the other ECT codepoint were marked; RFC 3168 has a switch treat both alike", others, other.came())
		case marks+others == 0 && m.marked == 0 && never:
			c.Status, c.Note = checks.Fail, "the queue overflowed and no frame was marked; turn ECN on for this class"
		case marks < fewest:
			c.Status, c.Note = checks.Inconclusive, string(few)
		}
		s.found[id] = c
	}
	unharmed := func(id string, f *fates, ecn wire.ECN, beside *[4]fates, harm string) {
		c := checks.Check{Status: checks.Pass, Got: fmt.Sprintf("all %d", f.came())}
		if f.came() < f.sent {
			c.Got += fmt.Sprintf(", and %d dropped", f.sent-f.came())
		}
		if changed := f.came() - f.arrived[ecn]; changed > 0 {
			c.Status, c.Got, c.Note = checks.Fail, fmt.Sprintf("%d of %d changed", changed, f.came()), harm
		} else if max(beside[wire.ECT0].arrived[wire.CE], beside[wire.ECT1].arrived[wire.CE]) < fewest {
			c.Status, c.Note = checks.Inconclusive, string(few)
		} else if f.came() == 0 && ecn == wire.CE {
			c.Status, c.Note = checks.Fail, "no frame that came with CE got through"
		} else if f.came() == 0 {
			c.Status, c.Note = checks.Inconclusive, "no Not-ECT frame got through, at any depth"
		}
		s.found[id] = c
	}
	unharmed("ecn.not-ect", &mixed[wire.NotECT], wire.NotECT, &mixed, "a sender that did not offer ECN does not slow for a mark, and its peer may discard the frame")
	unharmed("ecn.ce", &capable[wire.CE], wire.CE, &capable, "the marks of every switch before this one are lost")
	if ect, not := &mixed[wire.ECT0], &mixed[wire.NotECT]; s.holds && s.found["ecn.not-ect"].Status == checks.Pass && ect.came() == ect.sent {
		s.measured.NotECT = new("pass")
		if not.came() < not.sent {
			s.measured.NotECT = new("drop")
		}
	}
	return nil
}
