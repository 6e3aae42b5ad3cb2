package inspect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// Counters is what changed between two dumps, over all their devices. A figure
// is nil where the dumps lack its counters, or where one of those was reset.
type Counters struct {
	Schema int `json:"schema"`
	// Verdict is the first that applies of lossy, pfc-bound, unknown, unanswered, healthy and uncongested.
	Verdict result.Verdict `json:"verdict"`
	// Summary says why, in a sentence.
	Summary  string        `json:"summary"`
	Interval *result.Nanos `json:"interval_ns"`

	CEPackets      *uint64 `json:"ce_packets"`
	CNPsSent       *uint64 `json:"cnps_sent"`
	CNPsHandled    *uint64 `json:"cnps_handled"`
	PausesReceived *uint64 `json:"pause_frames_received"`
	PausesSent     *uint64 `json:"pause_frames_sent"`
	NAKs           *uint64 `json:"naks"`

	// Changes has every counter that was understood and is in both dumps, moved or not.
	Changes  []Change         `json:"counters"`
	Findings []result.Finding `json:"findings"`
}

// The verdicts that only counters get.
const (
	Unknown    result.Verdict = "unknown"    // the dumps lack a counter that would decide it
	Unanswered result.Verdict = "unanswered" // marks drew no CNP, or CNPs were ignored
)

// Change is one counter in the two dumps.
type Change struct {
	Device  string  `json:"device"`
	Name    string  `json:"name"`
	Meaning Meaning `json:"meaning"`
	Before  uint64  `json:"before"`
	After   uint64  `json:"after"`
	// Rise is nil if it fell: it was reset, or wrapped.
	Rise *uint64 `json:"rise"`
}

func (c Change) label() string { return strings.TrimSpace(c.Device + " " + c.Name) }

// comparison is the working behind Counters.
type comparison struct {
	changes  []Change
	interval units.Time
	findings findings
	// lone are the counters that only one dump has.
	lone []counterID
}

func compare(before, after *dump, interval units.Time) (*Counters, error) {
	c := comparison{interval: interval}
	rose, fell, understood := 0, 0, false
	for _, id := range before.order {
		b := before.values[id]
		a, both := after.values[id]
		kind, known := counters[id.name]
		understood = understood || known
		switch {
		case !both && known:
			c.lone = append(c.lone, id)
		case both && a > b:
			rose++
		case both && a < b:
			fell++
		}
		if both && known {
			change := Change{Device: id.device, Name: id.name, Meaning: kind.meaning, Before: b, After: a}
			if a >= b {
				change.Rise = new(a - b)
			}
			c.changes = append(c.changes, change)
		}
	}
	for _, id := range after.order {
		_, both := before.values[id]
		if _, known := counters[id.name]; known && !both {
			c.lone = append(c.lone, id)
		}
	}
	switch {
	case len(c.changes) == 0 && (understood || len(c.lone) > 0):
		return nil, fmt.Errorf("%s and %s have no RoCE or pause counter in common; take both with the same command, on the same device", before.name, after.name)
	case len(c.changes) == 0:
		return nil, fmt.Errorf("%s holds no RoCE or pause counter of a driver known here (mlx5, bnxt, ice, irdma, rxe); dump the physical port and its RDMA device", before.name)
	case fell > 0 && rose == 0:
		return nil, fmt.Errorf("counters only fall from %s to %s; give the earlier dump first, or if they were reset in between, take a new pair", before.name, after.name)
	case fell == 0 && rose == 0:
		c.findings.add(result.Note, "nothing-moved", "No counter of any kind moved. The port was idle, or this is the same dump twice.", "")
	}

	out := &Counters{
		Schema: schema, Changes: c.changes,
		CEPackets: c.figure(marks), CNPsSent: c.figure(cnpsSent), CNPsHandled: c.figure(cnpsHandled),
		PausesReceived: c.figure(pausesReceived), PausesSent: c.figure(pausesSent), NAKs: c.figure(naksReceived),
	}
	if interval != 0 {
		out.Interval = new(result.NanosOf(interval))
	}
	out.Verdict, out.Summary = c.verdict()
	c.diagnose()
	out.Findings = c.findings.sorted()
	return out, nil
}

func plus(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// rise adds up the counters with these meanings, and reports whether that is all of them.
func (c *comparison) rise(meanings ...Meaning) (total uint64, whole bool) {
	type group struct {
		device  string
		meaning Meaning
	}
	parts, overall := map[group]uint64{}, map[group]uint64{}
	whole = !slices.ContainsFunc(c.lone, func(id counterID) bool { return slices.Contains(meanings, counters[id.name].meaning) })
	for _, change := range c.changes {
		kind := counters[change.Name]
		switch g := (group{change.Device, kind.meaning}); {
		case !slices.Contains(meanings, kind.meaning):
		case change.Rise == nil:
			whole = false
		case kind.overall:
			overall[g] = *change.Rise
		default:
			parts[g] = plus(parts[g], *change.Rise)
		}
	}
	for g, n := range parts {
		overall[g] = max(n, overall[g])
	}
	for _, n := range overall {
		total = plus(total, n)
	}
	return total, whole && len(overall) > 0
}

func (c *comparison) figure(m Meaning) *uint64 {
	if n, whole := c.rise(m); whole {
		return &n
	}
	return nil
}

// moved lists the counters with these meanings that rose, as evidence.
func (c *comparison) moved(meanings ...Meaning) (where []string) {
	for _, change := range c.changes {
		if change.Rise == nil || *change.Rise == 0 || !slices.Contains(meanings, change.Meaning) {
			continue
		}
		text := fmt.Sprintf("%s +%d", change.label(), *change.Rise)
		if m := change.Meaning; c.interval > 0 && (m == microsPaused || m == microsPausing) {
			text += fmt.Sprintf(" (%s of the time)", units.Probability(float64(*change.Rise)/1e6/c.interval.Seconds()).Approx())
		}
		where = append(where, text)
	}
	return where
}
