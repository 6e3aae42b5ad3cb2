package inspect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/result"
)

// Counters is what changed between two dumps, or what one has counted since boot. The figures add up
// all NICs, and the verdict is that of the worst. A figure is nil where the dumps lack its counters, or where one of those was reset.
type Counters struct {
	Schema int `json:"schema"`
	// Verdict is the first that applies of lossy, pfc-bound, unanswered, unknown, healthy and uncongested.
	Verdict result.Verdict `json:"verdict"`
	// Summary says why, in a sentence.
	Summary  string        `json:"summary"`
	Interval *result.Nanos `json:"interval_ns"`
	// SinceBoot is set where there was one dump. Each Before is then zero.
	SinceBoot bool `json:"since_boot"`

	CEPackets      *uint64 `json:"ce_packets"`
	CNPsSent       *uint64 `json:"cnps_sent"`
	CNPsHandled    *uint64 `json:"cnps_handled"`
	PausesReceived *uint64 `json:"pause_frames_received"`
	PausesSent     *uint64 `json:"pause_frames_sent"`
	NAKs           *uint64 `json:"naks"`

	// Changes has every counter that was understood and is in both dumps, moved or not.
	Changes  []Change         `json:"counters"`
	Findings []result.Finding `json:"findings"`

	// SwitchPorts has every port of the switches in the dumps, and PauseOrigins where their pauses begin, the gravest first.
	SwitchPorts  []SwitchPort  `json:"switch_ports,omitempty"`
	PauseOrigins []PauseOrigin `json:"pause_origins,omitempty"`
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
	// Rise is nil if it fell: it was reset, or wrapped. On a switch it is nil if any counter did.
	Rise *uint64 `json:"rise"`
}

// comparison is the working behind Counters.
type comparison struct {
	devices   []*device
	byName    map[string]*device
	interval  units.Time
	sinceBoot bool
	findings  findings
}

func (c *comparison) device(name string) *device {
	if c.byName[name] == nil {
		c.byName[name] = &device{name: name}
		c.devices = append(c.devices, c.byName[name])
	}
	return c.byName[name]
}

// compare takes a nil before for the moment of boot.
func compare(before, after *dump, interval units.Time) (*Counters, error) {
	c := comparison{interval: interval, sinceBoot: before == nil, byName: map[string]*device{}}
	if c.sinceBoot {
		before = after.atBoot()
	}
	out := &Counters{Schema: schema, SinceBoot: c.sinceBoot}
	rose, fell, lone := false, false, false
	for _, id := range slices.Concat(before.order, after.order) {
		_, early := before.values[id]
		_, late := after.values[id]
		if _, known := counters[id.name]; known && early != late {
			d := c.device(id.device)
			d.lone, lone = append(d.lone, id.name), true
		}
	}
	for _, id := range before.order {
		b := before.values[id]
		a, both := after.values[id]
		if !both {
			continue
		}
		d := c.device(id.device)
		d.active, rose, fell = d.active || a > b, rose || a > b, fell || a < b
		if kind, known := counters[id.name]; known {
			change := Change{Device: id.device, Name: id.name, Meaning: kind.meaning, Before: b, After: a}
			if a >= b {
				change.Rise = new(a - b)
			}
			d.changes, out.Changes = append(d.changes, change), append(out.Changes, change)
		} else if a > b && ominous(id.name) {
			d.ominous = append(d.ominous, fmt.Sprintf("%s +%d", d.label(printable(id.name)), a-b))
		}
	}
	switch {
	case len(out.Changes) == 0 && lone:
		return nil, fmt.Errorf("%s and %s have no RoCE or pause counter in common; take both with the same command, on the same device", before.name, after.name)
	case len(out.Changes) == 0:
		return nil, fmt.Errorf("%s holds no RoCE or pause counter of a driver known here (%s); dump the physical port and its RDMA device", before.name, strings.Join(slices.Sorted(maps.Keys(driverCounters)), ", "))
	case fell && !rose:
		return nil, fmt.Errorf("counters only fall from %s to %s; give the earlier dump first, or if they were reset in between, take a new pair", before.name, after.name)
	case c.sinceBoot:
		c.findings.add(result.Note, seen.SinceBoot, "This is one dump, so its counts are totals since the driver was loaded. What they show may be long past.",
			"Give the uptime as --interval, to weigh the pauses. To see what is happening now, take another dump in a minute, and give both.")
	case !fell && !rose:
		c.findings.add(result.Note, seen.NothingMoved, "No counter of any kind moved. The port was idle or down, or this is the same dump twice.", "")
	}

	for _, d := range c.devices {
		for _, w := range []weight{c.paused(d), c.pausing(d)} {
			if w.impossible() {
				return nil, fmt.Errorf("%s counts %s of pauses, which cannot fit in an --interval of %s; give the time between the dumps, or with one dump the uptime", d.who(), w.time(), interval.Approx())
			}
		}
	}

	out.CEPackets, out.CNPsSent, out.CNPsHandled = c.figure(marks), c.figure(cnpsSent), c.figure(cnpsHandled)
	out.PausesReceived, out.PausesSent, out.NAKs = c.figure(pausesReceived), c.figure(pausesSent), c.figure(naksReceived)
	if interval != 0 {
		out.Interval = new(result.NanosOf(interval))
	}
	if out.Verdict, out.Summary = c.verdict(); c.sinceBoot {
		out.Summary += " These are totals since boot."
	}
	c.diagnose()
	out.Findings = c.findings.sorted()
	return out, nil
}

// figure adds up the devices that count something.
func (c *comparison) figure(m Meaning) (total *uint64) {
	for _, d := range c.devices {
		switch n, whole := d.rise(m); {
		case !d.has(m):
		case !whole:
			return nil
		case total == nil:
			total = &n
		default:
			*total = plus(*total, n)
		}
	}
	return total
}

// those are the devices that pass a test.
func (c *comparison) those(test func(*device) bool) []*device {
	return slices.DeleteFunc(slices.Clone(c.devices), func(d *device) bool { return !test(d) })
}
