package switchcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/lab/internal/judge/checks"
)

// entry is a check. One with a key holds that figure or word against the settings, and the others rest on the protocol.
type entry struct{ id, wanted, key string }

var catalogue = []entry{
	{"frame.unchanged", "only ECN changes", ""},
	{"ecn.ect0", "ECT(0) is marked", ""},
	{"ecn.ect1", "ECT(1) is marked alike", ""},
	{"ecn.not-ect", "Not-ECT stays so", ""},
	{"ecn.ce", "CE stays so", ""},
	{"ecn.before-pause", "marks below the pause line", ""},
	{"ecn.kmin", "kmin", kmin.key},
	{"ecn.kmax", "kmax", kmax.key},
	{"ecn.pmax", "pmax", pmax.key},
	{"ecn.at", "the moment", keyMarksAt},
	{"buffer.cell", "the cell", cell.key},
	{"pfc.lossless", "no loss", ""},
	{"pfc.priorities", "the lossless DSCPs", keyLossless},
	{"pfc.pause-at", "the pause line", pauseAt.key},
	{"pfc.resume-at", "the resume line", resumeAt.key},
	{"pfc.headroom", "the headroom", headroom.key},
	{"pfc.alpha", "alpha", alpha.key},
	{"watchdog.action", "its action", keyWatchdog},
	{"watchdog.detect", "its time to detect", detect.key},
	{"watchdog.restore", "its time to restore", restore.key},
}

// IDs lists the checks, in the order of the report.
func IDs() (ids []string) {
	for _, e := range catalogue {
		ids = append(ids, e.id)
	}
	return ids
}

// verdict is a check as the report has it.
func (s *suite) verdict(e entry, w *wanted) (c checks.Check) {
	found, ok := s.found[e.id]
	ofMarks := strings.HasPrefix(e.id, "ecn.")
	ofPauses := e.id == "pfc.lossless" || e.id == "ecn.before-pause"
	switch {
	case matches(e.id, s.options.Skip):
		c = checks.Check{Status: checks.Skip, Got: "left out"}
	case w.unmarked && e.id == "ecn.kmin" && s.marks.marked > 0:
		c = checks.Check{Status: checks.Fail, Wanted: "no ECN", Got: fmt.Sprintf("%d marks", s.marks.marked), Note: fmt.Sprintf("the settings have ECN off for DSCP %d", s.dscp)}
	case w.unmarked && ofMarks && s.marks.marked == 0 && (found.Status != checks.Fail || e.id != "ecn.ce" && e.id != "ecn.not-ect"):
		c = checks.Check{Status: checks.Skip, Got: "ECN is off, as stated"}
	case e.key != "":
		c = s.compare(e, w)
	case ok:
		c = found
	case ofPauses && !s.holds && (w.lossy || s.measured.Lossless != nil):
		c = checks.Check{Status: checks.Skip, Got: fmt.Sprintf("DSCP %d is not lossless", s.dscp)}
	default:
		c = checks.Check{Status: checks.Inconclusive, Got: checks.NotMeasured, Note: cmp.Or(s.why[e.id], "the run ended first")}
	}
	c.ID, c.Wanted = e.id, cmp.Or(c.Wanted, e.wanted)
	return c
}

// compare holds a figure or a word against its setting.
func (s *suite) compare(e entry, w *wanted) checks.Check {
	c := checks.Check{Status: checks.Inconclusive, Got: checks.NotMeasured, Note: s.why[e.key]}
	if i := slices.IndexFunc(quantities, func(q quantity) bool { return q.key == e.key }); i >= 0 {
		q, want := quantities[i], w.figures[e.key]
		got, measured := s.measured.get(q)
		if measured {
			c.Got, c.Note = got.Describe(q.format), ""
		}
		if want != nil {
			c.Wanted = q.format(*want)
			if measured {
				s.compareFigure(&c, q, got, *want, w)
			} else if s.contradicts(q, *want, w) {
				c.Status = checks.Fail
			}
		}
	} else {
		got, want := s.measured.word(e.key), w.words[e.key]
		if got != nil {
			c.Got, c.Note = *got, ""
		}
		if want != nil {
			if c.Wanted = *want; got != nil && *got == *want {
				c.Status = checks.Pass
			} else if got != nil {
				c.Status = checks.Fail
			}
		}
	}
	switch {
	case c.Wanted != "":
	case s.stated.own && c.Got == checks.NotMeasured:
		return checks.Check{Status: checks.Skip, Got: "not set"}
	case c.Got == checks.NotMeasured && s.owed(e.key):
	default:
		c.Status, c.Wanted = checks.Skip, e.wanted+checks.NotStated
	}
	return c
}

// owed reports whether the switch has, or may have, a figure that is missing. A run without it does not pass, whatever was stated.
func (s *suite) owed(key string) bool {
	m := &s.measured
	switch key {
	case pmax.key:
		return m.Kmax == nil
	case cell.key, pauseAt.key, resumeAt.key, headroom.key, keyWatchdog:
		return s.holds
	case detect.key, restore.key:
		return m.Watchdog != nil && *m.Watchdog != noAction
	}
	return key != alpha.key
}

func (s *suite) compareFigure(c *checks.Check, q quantity, got checks.Estimate, want float64, w *wanted) {
	// No depth can be told more finely than a frame, nor a cell than the steps in a frame's length.
	tolerance, least := checks.Tolerance*want, 0.0
	if q.key == cell.key {
		least = 8
	} else if strings.HasSuffix(q.key, "_bytes") {
		least = 1.02 * s.footprint(s.mtu)
	} else if strings.HasSuffix(q.key, "_ns") && w.poll > 0 {
		least = tolerance + w.poll/2
	}
	if c.Tolerance = checks.AsShare(checks.Tolerance); least > tolerance {
		tolerance, c.Tolerance = least, q.format(least)
	}
	switch c.Status = got.Near(want, tolerance); {
	case c.Status == checks.Inconclusive:
		c.Note = checks.TooCoarse(q.format(got.Off))
	case c.Status == checks.Fail && q.key == kmin.key && s.marks.curve.slope == 0 && want < got.Value && s.marksDue(w) < surely:
		c.Status, c.Note = checks.Inconclusive, "the stated ramp is too faint to have shown in the frames that were sent"
	case c.Status == checks.Fail && q.key == pmax.key && s.measured.REDProbability != nil:
		c.Note = "the switch spaces its marks as RED does, and marks this share when it is set to " + checks.AsShare(float64(*s.measured.REDProbability))
	case strings.HasSuffix(q.key, "_bytes") && s.measured.Cell == nil && s.stated.cell == nil:
		// A pass is as doubtful as a failure: cells of 256 bytes add 18% to a frame of 1,086.
		c.Note = "the cell is not known, so this counts the frames' own bytes; if the switch counts cells, state switch.cell"
	}
}

// surely is a number of marks that are due, of which chance would not leave none.
const surely = 20

// marksDue is how many the stated curve would have given below the top that was found.
func (s *suite) marksDue(w *wanted) (due float64) {
	m := &s.marks
	if len(m.readings) == 0 {
		return 0
	}
	for _, p := range cmp.Or(m.chosen, m.readings[0]).tally.points() {
		if !m.curve.top || p.depth < m.curve.kmax.Value-m.curve.kmax.Off {
			// The curve gets the benefit of the tolerance.
			due += p.frames * float64(w.curve.At(bytesOf(p.depth/(1+checks.Tolerance))))
		}
	}
	return due
}

// contradicts reports whether a figure is missing because the switch did not do what its setting says, and not for want of reach.
// A pause line that stays fixed contradicts no alpha, since the second port may be in another part of the pool.
func (s *suite) contradicts(q quantity, want float64, w *wanted) bool {
	m, beyond := &s.marks, (1+checks.Tolerance)*want+s.footprint(s.mtu)
	switch q.key {
	case kmin.key:
		return m.marked == 0 && s.marksDue(w) >= surely
	case kmax.key:
		return s.measured.Kmin != nil && m.curve.kmax.Value > 1.25*beyond && m.curve.pmax.Value < 0.9
	case pauseAt.key:
		return s.ports[0].SendsPauses && s.buffer.unpaused != "" && s.buffer.capacity > 0
	case detect.key:
		return s.measured.Watchdog != nil && *s.measured.Watchdog == noAction && nanos(s.measured.storm) > (1+checks.Tolerance)*want
	}
	return false
}

func (s *suite) judgeFrames() {
	c := checks.Check{Status: checks.Pass, Got: fmt.Sprintf("all %d", s.whole)}
	switch {
	case s.changed > 0:
		c.Status, c.Got, c.Note = checks.Fail, fmt.Sprintf("%d of %d changed", s.changed, s.whole), "the first change: "+s.change
	case s.whole == 0 || s.err != nil:
		return
	}
	s.found["frame.unchanged"] = c
}
