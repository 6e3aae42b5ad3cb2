package switchcheck

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/result"
)

// Check and Status are those of package niccheck.
type (
	Check  = checks.Check
	Status = checks.Status
)

// Report is what a run found.
type Report struct {
	Schema int `json:"schema"`
	// Backend is lab.Sim or lab.XDP for our own switch, and "ports" for a real one.
	Backend lab.Backend `json:"backend"`
	// Verdict is pass, fail or inconclusive, and Summary counts the outcomes in a sentence.
	Verdict Status `json:"verdict"`
	Summary string `json:"summary"`
	// Subject says, in a sentence, what was measured and how.
	Subject string `json:"subject"`
	// Method is how depths were known: "pause" where the egress was held, and "delay" where it was overloaded.
	Method string `json:"method"`
	// DSCP is that of the class whose curve and lines were measured.
	DSCP     wire.DSCP `json:"dscp"`
	Checks   []Check   `json:"checks"`
	Measured Measured  `json:"measured"`
	// Curve has the frames that were sent with ECT(0), by the depth that they met.
	Curve []Point `json:"curve"`
	// Fingerprint is the measurements as a partial scenario, in YAML.
	Fingerprint string `json:"fingerprint"`
	Interrupted bool   `json:"interrupted"`
	// Emulator holds all that depends on the host.
	Emulator result.Emulator `json:"emulator"`

	// configured is nil unless the whole curve was stated.
	configured *ramp
}

type ramp struct{ kmin, kmax, pmax float64 }

// Point is the frames that met depths around one.
type Point struct {
	Depth  units.Bytes `json:"depth_bytes"`
	Frames uint64      `json:"frames"`
	Marked uint64      `json:"marked"`
}

func bytesOf(n float64) units.Bytes { return units.Bytes(math.Round(n)) }

func (s *suite) report() *Report {
	s.recordLines()
	s.judgeFrames()
	if c, judged := s.judgeLossless(); judged && (s.err == nil || c.Status == checks.Fail) {
		s.found["pfc.lossless"] = c
	}
	r := &Report{Schema: checks.Schema, Method: "delay", DSCP: s.dscp, Subject: s.subject(), Measured: s.measured, Curve: s.marks.points()}
	if s.holds {
		r.Method = "pause"
	}
	w := s.stated.wantedFor(s.dscp)
	for _, e := range catalogue {
		r.Checks = append(r.Checks, s.verdict(e, &w))
	}
	if c := w.curve; w.figures[kmin.key] != nil && w.figures[kmax.key] != nil && (w.figures[pmax.key] != nil || c.Kmin == c.Kmax) {
		r.configured = &ramp{float64(c.Kmin), float64(c.Kmax), float64(c.Pmax)}
	}
	r.Fingerprint = s.fingerprint(r.Checks)
	e := &r.Emulator
	e.Warnings = append(append([]string{}, s.stated.passedOver()...), s.warnings...)
	if e.HostDrops = s.hostDrops - s.dropsBefore; e.HostDrops > 0 {
		e.Warnings = append(e.Warnings, fmt.Sprintf("the host lost %d frames; no figure rests on the rounds in which it did", e.HostDrops))
	}
	return r
}

func (s *suite) subject() string {
	what, how := "rocelab's own switch", "overloading the egress"
	if s.real() {
		if what = "the bridge"; s.routed() {
			what = "the router"
		}
		what += " from " + s.ports[0].Name + " to " + s.ports[s.out].Name
	}
	if s.holds {
		how = fmt.Sprintf("pausing priority %d", s.priority)
	}
	return fmt.Sprintf("Measured %s by %s, with IPv%d frames of %d bytes and DSCP %d.", what, how, s.templates[0].IPVersion, s.stored(s.mtu), s.dscp)
}

// points gathers the marks into few enough to draw. No point has frames from both sides of kmax.
func (m *marks) points() []Point {
	const steps = 40
	all := []Point{}
	if len(m.readings) == 0 || m.marked > 0 && m.chosen == nil {
		return all
	}
	width := max(cmp.Or(m.curve.kmax.Value, m.reach)/steps, 1)
	var groups [3 * steps / 2]point
	for _, p := range cmp.Or(m.chosen, m.readings[0]).tally.points() {
		if i := int(p.depth / width * (1 - 1e-9)); i < len(groups) && !m.curve.nearTop(p.depth) {
			g := &groups[i]
			g.depth, g.frames, g.marked = g.depth+p.depth*p.frames, g.frames+p.frames, g.marked+p.marked
		}
	}
	for _, g := range groups {
		if g.frames > 0 {
			all = append(all, Point{bytesOf(g.depth / g.frames), uint64(g.frames), uint64(g.marked)})
		}
	}
	return all
}

func (r *Report) conclude() {
	r.Verdict, r.Summary = checks.Conclude(r.Checks, r.Emulator.Inconclusive, r.Interrupted)
}

// WriteJUnit writes the checks as JUnit XML. An inconclusive check is an error
// there, so that no dashboard shows it as green.
func (r *Report) WriteJUnit(w io.Writer) error {
	return checks.WriteJUnit(w, "check-switch", "", r.Checks)
}

// ReadBaseline reads the JSON of an earlier run.
func ReadBaseline(path string) (*Report, error) {
	return checks.ReadBaseline(path, "check-switch", func(r *Report) map[string]checks.Estimate {
		all := map[string]checks.Estimate{}
		for _, q := range quantities {
			if e, ok := r.Measured.get(q); ok {
				all[q.key] = e
			}
		}
		return all
	})
}

// against compares what two runs measured, as further checks.
func against(old, now *Measured, skip []string) (all []Check) {
	add := func(key string, c Check, had, has bool) {
		leftOut := slices.ContainsFunc(catalogue, func(e entry) bool {
			return (e.key == key || e.key == alpha.key && key == keyPauseLine) && matches(e.id, skip)
		})
		all = checks.AppendBaseline(all, key, c, checks.Sides{Had: had, Has: has, LeftOut: leftOut})
	}
	for _, q := range quantities {
		a, had := old.get(q)
		b, has := now.get(q)
		add(q.key, checks.Compare(a, b, q.format), had, has)
	}
	for _, w := range words {
		a, b := old.word(w.key), now.word(w.key)
		c := Check{Status: checks.Pass, Wanted: *cmp.Or(a, new("")), Got: *cmp.Or(b, new(""))}
		if c.Wanted != c.Got {
			c.Status = checks.Fail
		}
		add(w.key, c, a != nil, b != nil)
	}
	return all
}
