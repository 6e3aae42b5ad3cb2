package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
)

// marking draws the curve of the port where pauses begin, or the bottleneck's, or if those marked nothing, of a port that did.
func (r run) marking() page.Section {
	port := r.ports[r.Bottleneck]
	for i := range r.Ports {
		if port == nil || port.CEMarked == 0 && r.Ports[i].CEMarked > 0 {
			port = &r.Ports[i]
		}
	}
	if len(r.PauseTrees) > 0 && r.ports[r.PauseTrees[0].Name] != nil && r.ports[r.PauseTrees[0].Name].CEMarked > 0 {
		port = r.ports[r.PauseTrees[0].Name]
	}
	if port == nil {
		return page.Section{}
	}
	q := r.RoCEQueue(port.Name)
	if q == nil || q.ECN == nil {
		return page.Section{}
	}
	m := q.ECN
	kmin, kmax, pmax := float64(m.Kmin), float64(m.Kmax), float64(m.Pmax)
	dots := chart.Series{Name: "measured, with its 95% interval", Style: chart.Dots, Color: chart.Blue}
	table := page.Table{Head: []string{"Depth met", "Frames", "Marked", "Share", "Set"}, Align: "lrrrr"}
	table.Rows = append(table.Rows, page.Cells("up to kmin", advice.Count(m.BelowKmin), "", "", "0%"))
	top, sparse := pmax, false
	for _, bin := range m.Measured {
		if bin.Frames == 0 {
			continue
		}
		share, depth, set := float64(bin.Marked)/float64(bin.Frames), "above kmax", 1.0
		if bin.Depth <= m.Kmax && kmax > kmin {
			// An interval taller than the ramp says nothing about it.
			if low, high := wilson(share, float64(bin.Frames)); high-low < pmax || low > pmax {
				dots.X, dots.Y = append(dots.X, float64(bin.Depth)), append(dots.Y, share)
				dots.Low, dots.High, top = append(dots.Low, low), append(dots.High, high), max(top, share)
			} else {
				sparse = true
			}
			depth, set = "about "+bin.Depth.Approx(), pmax*(float64(bin.Depth)-kmin)/(kmax-kmin)
		}
		table.Rows = append(table.Rows, page.Cells(depth, advice.Count(bin.Frames), advice.Count(bin.Marked), chart.Share.Format(share), chart.Share.Format(set)))
	}
	curve := chart.Chart{
		Title: fmt.Sprintf("%s, priority %d", chart.Shorten(port.Name, 40), q.Priority), Height: 290,
		X: chart.Axis{Unit: chart.Bytes, Max: 1.12 * kmax, Label: "queue depth"}, Y: chart.Axis{Unit: chart.Share, Max: min(1.3*top, 1)},
		Series: []chart.Series{{Name: "set", X: []float64{0, kmin, kmax, kmax}, Y: []float64{0, 0, pmax, 1}, Color: chart.Grey}, dots},
		Marks:  []chart.Rule{{At: kmin, Label: "kmin " + m.Kmin.Approx(), Color: chart.Green}, {At: kmax, Label: "kmax " + m.Kmax.Approx(), Color: chart.Purple}},
	}
	if len(dots.X) == 0 {
		curve.Series = curve.Series[:1]
	}
	section := page.Section{
		Title: "Marking curve", Intro: "The share of ECN-capable frames that were marked at each depth, over the whole run. Above kmax, all should be.",
		Blocks: []page.Block{page.Columns(curve.HTML(), table.HTML())},
	}
	if sparse {
		section.Intro += " Depths that too few frames met to judge the ramp are in the table only."
	}
	if len(m.Measured) == 0 {
		section.Intro, curve.Height = "No frame met a queue above kmin, so the curve was never reached.", 150
		section.Blocks = []page.Block{page.Columns(curve.HTML(), table.HTML())}
	}
	if r.settingsChange() {
		section.Intro += " Settings change during this run, so this is the last curve, and only the frames that met it."
	}
	return section
}

// wilson is the 95% score interval of a share of n trials, which stays sound near zero.
func wilson(share, n float64) (low, high float64) {
	const z = 1.96
	centre, half := share+z*z/(2*n), z*math.Sqrt(max(share*(1-share), 0)/n+z*z/(4*n*n))
	return (centre - half) / (1 + z*z/n), (centre + half) / (1 + z*z/n)
}

// portTable lists the bottleneck, and then the ports where something happened, worst first.
func (r run) portTable() page.Section {
	table := page.Table{
		Head:  []string{"Port", "Rate", "Busy", "Mean queue", "p99", "Max", "Marks", "Pauses sent", "Time paused", "Drops, whole run", "Why"},
		Align: "lrrrrrrrrrl",
	}
	add := func(l *result.Link, name string, busy units.Probability, queue []page.Cell, pauses result.Pauses) {
		paused := page.Cell{Text: percent(r.steadyShare(pauses.Paused))}
		if pauses.Paused > 0 {
			paused.Color = chart.Orange
		}
		table.Rows = append(table.Rows, slices.Concat(page.Cells(name, l.Rate.Approx(), percent(busy)), queue,
			[]page.Cell{tagged(pauses.PauseFrames, chart.Orange), paused, tagged(l.Drops, chart.Red), {Text: reasons(l.DropReasons)}}))
	}
	// The port at which pauses begin may neither mark nor pause, so what findings name is listed too, and early.
	lead := map[string]int{}
	for _, f := range r.Findings {
		for _, where := range f.Where {
			if f.Code != catalog.Assumed { // which names every port
				lead[where] = 1
			}
		}
	}
	lead[r.Bottleneck] = 2
	for _, p := range sorted(r.Ports, func(a, b result.Port) int {
		return cmp.Or(lead[b.Name]-lead[a.Name], cmp.Compare(b.Drops, a.Drops), cmp.Compare(b.Steady.Paused, a.Steady.Paused),
			cmp.Compare(b.Steady.PauseFrames, a.Steady.PauseFrames), cmp.Compare(b.Steady.QueueMean, a.Steady.QueueMean))
	}) {
		if s := &p.Steady; lead[p.Name] > 0 || s.CEMarked+p.Drops > 0 || s.Pauses != (result.Pauses{}) {
			add(&p.Link, p.Name, s.Utilization, page.Cells(s.QueueMean.Approx(), s.QueueP99.Approx(), s.QueueMax.Approx(), advice.Count(s.CEMarked)), s.Pauses)
		}
	}
	for _, n := range r.NICs {
		if n.Drops > 0 || n.Steady.Pauses != (result.Pauses{}) {
			add(&n.Link, n.Port, n.Steady.Utilization, page.Cells("–", "–", "–", "–"), n.Steady.Pauses)
		}
	}
	return page.Section{
		Title: "Ports", Intro: "The bottleneck, the ports that findings name, and every port that marked, paused, was paused or dropped. Figures cover the steady window.",
		Blocks: []page.Block{firstRows(table, "ports")},
	}
}

func (r run) steadyShare(n result.Nanos) units.Probability {
	return units.Probability(n) / units.Probability(max(r.Duration-r.Warmup, 1))
}

func reasons(counts result.DropCounts) string {
	names := slices.Sorted(maps.Keys(counts))
	for i := 0; i < len(names) && len(names) > 1; i++ {
		names[i] += " " + advice.Count(counts[names[i]])
	}
	return strings.Join(names, ", ")
}
