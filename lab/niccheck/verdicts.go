package niccheck

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/judge/checks"
)

// A check is tried on one queue pair after another, and its verdict is the worst of them.

const notMeasured = checks.NotMeasured

// weight orders verdicts. Among skips, one that has a figure comes first.
func weight(c Check) int {
	if c.Status == Skip && c.Got == notMeasured {
		return 0
	}
	return slices.Index([]Status{"", Skip, Pass, Inconclusive, Fail}, c.Status)
}

// findings is what the experiments have found.
type findings struct {
	checks map[string]Check
	// tried has the flows that each check was tried on.
	tried map[string][]*flow
	// culprits has the flow that each verdict comes from.
	culprits map[string]*flow
	// readings has every queue pair's figures, by their keys. Measured keeps the first of each.
	readings map[string][]reading
	measured Measured
	// about is the flow that is being judged, or nil where that is the host.
	about *flow
}

type reading struct {
	estimate
	about *flow
}

func newFindings() findings {
	return findings{
		checks: map[string]Check{}, tried: map[string][]*flow{}, culprits: map[string]*flow{},
		readings: map[string][]reading{}, measured: Measured{Uncertainty: map[string]float64{}},
	}
}

// each runs an experiment on every flow. It gives the reason for those of ids that it leaves open.
func (s *suite) each(flows []*flow, ids []string, try func(*flow) (why string)) {
	defer func(was *flow) { s.about = was }(s.about)
	for _, f := range flows {
		s.about = f
		why := try(f)
		for _, id := range ids {
			if !slices.Contains(s.tried[id], f) {
				s.open(why, id)
			}
		}
	}
}

// named starts a note with the device's number for a flow's queue pair, where it has several.
func (s *suite) named(f *flow, id, note string) string {
	r := experiments[entryOf(id).stage].role
	if f == nil || len(s.flowsIn(r)) < 2 {
		return note
	}
	qp := f.id.DestQP
	if r == asSender {
		qp = f.srcQP
	}
	if note == "" {
		return fmt.Sprintf("on its QP %#x", qp)
	}
	return fmt.Sprintf("on its QP %#x, %s", qp, note)
}

func (s *suite) record(c Check) {
	if c.Wanted == "" {
		c.Wanted = entryOf(c.ID).wanted
	}
	if s.about != nil && !slices.Contains(s.tried[c.ID], s.about) {
		s.tried[c.ID] = append(s.tried[c.ID], s.about)
	}
	if old, ok := s.checks[c.ID]; !ok || weight(c) > weight(old) {
		s.checks[c.ID] = c
		s.culprits[c.ID] = s.about
	}
}

// verdict is a check as the report has it.
func (s *suite) verdict(e entry) Check {
	if matches(e.id, s.options.Skip) {
		return Check{ID: e.id, Status: Skip, Wanted: e.wanted, Got: "left out"}
	}
	c := s.checks[e.id]
	if n := len(s.tried[e.id]); c.Status == Pass && n > 1 {
		c.Got += fmt.Sprintf(" (%d QPs pass)", n)
	} else if c.Status == Fail || c.Status == Inconclusive && c.Got != notMeasured {
		c.Note = s.named(s.culprits[e.id], e.id, c.Note)
	}
	return s.bounded(e, c)
}

// judge records a pass, or a failure with its explanation.
func (s *suite) judge(c Check, held bool, failure string) {
	if c.Status = Pass; !held {
		c.Status, c.Note = Fail, failure
	}
	s.record(c)
}

// doubt records what was seen, and why it settles nothing.
func (s *suite) doubt(c Check, why string) {
	c.Status, c.Note = Inconclusive, why
	s.record(c)
}

// skip records that checks cannot apply to this device.
func (s *suite) skip(why string, ids ...string) {
	for _, id := range ids {
		s.record(Check{ID: id, Status: Skip, Got: why})
	}
}

// open records that checks could not be judged. One that has no stated setting to go by loses only its figure.
func (s *suite) open(why string, ids ...string) {
	for _, id := range ids {
		c := Check{ID: id, Got: notMeasured, Note: why}
		if e := entryOf(id); e.stated != nil && !e.stated(&s.stated) {
			s.unstated(c)
		} else {
			s.doubt(c, why)
		}
	}
}

// void takes back all that was found for some checks.
func (s *suite) void(why string, ids ...string) {
	for _, id := range ids {
		e := entryOf(id)
		for _, q := range quantities {
			if slices.Contains(e.measures, q.key) {
				s.unmeasure(q)
			}
		}
		s.checks[id] = Check{ID: id, Status: Inconclusive, Wanted: e.wanted, Got: notMeasured, Note: why}
	}
}

func (s *suite) passed(id string) bool { return s.checks[id].Status == Pass }
func (s *suite) failed(id string) bool { return s.checks[id].Status == Fail }

func (s *suite) measure(q quantity, e estimate) {
	if s.readings[q.key] = append(s.readings[q.key], reading{q.rounded(e), s.about}); len(s.readings[q.key]) == 1 {
		s.measured.set(q, e)
	}
}

func (s *suite) unmeasure(q quantity) {
	q.clear(&s.measured)
	delete(s.readings, q.key)
}
