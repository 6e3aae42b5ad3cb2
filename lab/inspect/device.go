package inspect

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/dataplane/units"
)

// device is the counters of one port or one RDMA device. A dump does not say
// which of those belong together, and one's figures must not clear another's.
type device struct {
	name    string
	changes []Change
	// lone are the known counters that only one dump has.
	lone []string
	// active is set if any counter rose, and ominous has those of them that we do not know but do not like.
	active  bool
	ominous []string
}

// who names it in a sentence.
func (d *device) who() string {
	if d.name == "" {
		return "the NIC"
	}
	return d.name
}

func plus(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

// has reports whether either dump has a counter of these meanings.
func (d *device) has(meanings ...Meaning) bool {
	return d.lacksHalf(meanings) || slices.ContainsFunc(d.changes, func(c Change) bool { return slices.Contains(meanings, c.Meaning) })
}

func (d *device) lacksHalf(meanings []Meaning) bool {
	return slices.ContainsFunc(d.lone, func(name string) bool { return slices.Contains(meanings, counters[name].meaning) })
}

// rise adds up the counters with these meanings, and reports whether there were some, and none was reset or missing.
func (d *device) rise(meanings ...Meaning) (total uint64, whole bool) {
	whole = d.has(meanings...) && !d.lacksHalf(meanings)
	for _, m := range meanings {
		var parts, overall uint64
		for _, c := range d.changes {
			switch {
			case c.Meaning != m:
			case c.Rise == nil:
				whole = false
			case counters[c.Name].overall:
				overall = max(overall, *c.Rise)
			default:
				parts = plus(parts, *c.Rise)
			}
		}
		total = plus(total, max(parts, overall))
	}
	return total, whole
}

func (d *device) rose(meanings ...Meaning) bool {
	n, _ := d.rise(meanings...)
	return n > 0
}

// flat is true only on evidence.
func (d *device) flat(meanings ...Meaning) bool {
	n, whole := d.rise(meanings...)
	return n == 0 && whole
}

// moved lists the counters with these meanings that rose, as evidence.
func (d *device) moved(interval units.Time, meanings ...Meaning) (where []string) {
	for _, c := range d.changes {
		if c.Rise == nil || *c.Rise == 0 || !slices.Contains(meanings, c.Meaning) {
			continue
		}
		text := fmt.Sprintf("%s +%d", d.label(c.Name), *c.Rise)
		if m := c.Meaning; interval > 0 && (m == microsPaused || m == microsPausing) {
			text += " (" + shareOf(float64(*c.Rise)/1e6/interval.Seconds()) + " of the time)"
		}
		where = append(where, text)
	}
	return where
}

func (d *device) label(counter string) string { return strings.TrimSpace(d.name + " " + counter) }

// shareOf prints a share of the time, however small.
func shareOf(share float64) string {
	if share < 1e-5 {
		return "under 0.001%"
	}
	return units.Probability(min(share, 1)).Approx()
}

// isRDMA tells a name such as mlx5_0/1 from an interface's.
func isRDMA(name string) bool { return strings.Contains(name, "/") }
