package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func (r run) flows() page.Section {
	var finished []result.Flow
	unfinished := 0
	for _, f := range r.Flows {
		if f.FCT != nil && f.Slowdown != nil && f.Size != nil {
			finished = append(finished, f)
		} else if f.Size != nil && f.FCT == nil && f.State != result.FlowWaiting && f.Op != scenario.UDP {
			unfinished++
		}
	}
	if len(finished) == 0 {
		return page.Section{Title: "Flows", Blocks: []page.Block{r.flowTable()}}
	}
	section := page.Section{Title: "Flows and completion times", Intro: "Slowdown is a flow's time over what it would take alone on its path. Flows of one entry share links, so the entry as a whole is also set against its own ideal."}
	if unfinished > 0 {
		section.Intro += " The charts and percentiles leave out " + plural(unfinished, "flow", "flows") + " that did not finish, so the true tail is longer."
	}
	section.Blocks = []page.Block{page.Columns(r.completionChart(finished), slowdownChart(finished)), r.groupTable(), r.flowTable()}
	return section
}

// completionChart is the distribution of completion times, for each of the first entries.
func (r run) completionChart(finished []result.Flow) page.Block {
	const mostEntries, mostPoints = 8, 300
	c := chart.Chart{Title: "Flows finished within a time", X: chart.Axis{Unit: chart.Seconds, Log: true, Label: "completion time"}, Y: chart.Axis{Unit: chart.Share, Max: 1}}
	times, names := map[string][]float64{}, []string{}
	for _, f := range finished {
		name := f.Name
		if len(r.Groups) > mostEntries {
			name = "all flows"
		}
		if times[name] == nil {
			names = append(names, name)
		}
		times[name] = append(times[name], seconds(*f.FCT))
	}
	for i, name := range names {
		all := slices.Sorted(slices.Values(times[name]))
		s := chart.Series{Name: name, Color: chart.Nth(i)}
		before := 0.0
		for k, t := range all {
			if share := float64(k+1) / float64(len(all)); k == 0 || k == len(all)-1 || share-before >= 1.0/mostPoints {
				s.X, s.Y, before = append(s.X, t, t), append(s.Y, before, share), share
			}
		}
		c.Series = append(c.Series, s)
	}
	return c.HTML()
}

// slowdownChart has a dot for each of a few flows, and percentiles by size for many.
func slowdownChart(finished []result.Flow) page.Block {
	const few, bins = 200, 12
	c := chart.Chart{Title: "Slowdown by size", X: chart.Axis{Unit: chart.Bytes, Log: true, Label: "flow size"}, Y: chart.Axis{Unit: chart.Times, Log: true}}
	flows := sorted(finished, func(a, b result.Flow) int { return cmp.Compare(*a.Size, *b.Size) })
	if len(flows) <= few {
		dots := chart.Series{Style: chart.Dots}
		for _, f := range flows {
			dots.X, dots.Y = append(dots.X, float64(*f.Size)), append(dots.Y, *f.Slowdown)
		}
		c.Series = []chart.Series{dots}
		return c.HTML()
	}
	median, tail := chart.Series{Name: "median", Color: chart.Blue}, chart.Series{Name: "p99", Color: chart.Orange}
	for step := len(flows)/bins + 1; len(flows) > 0; {
		// Flows of one size stay in one bin.
		n := min(step, len(flows))
		for n < len(flows) && *flows[n].Size == *flows[n-1].Size {
			n++
		}
		size, bin := float64(*flows[n/2].Size), sorted(flows[:n], func(a, b result.Flow) int { return cmp.Compare(*a.Slowdown, *b.Slowdown) })
		rank := func(share float64) float64 { return *bin[int(math.Ceil(share*float64(n)))-1].Slowdown }
		median.X, median.Y = append(median.X, size), append(median.Y, rank(0.5))
		tail.X, tail.Y, flows = append(tail.X, size), append(tail.Y, rank(0.99)), flows[n:]
	}
	for _, s := range []chart.Series{median, tail} {
		c.Series = append(c.Series, s, chart.Series{X: s.X, Y: s.Y, Color: s.Color, Style: chart.Dots})
	}
	return c.HTML()
}

func (r run) groupTable() page.Block {
	table := page.Table{Head: []string{"Entry", "Finished", "Failed", "Goodput", "Time p50", "p95", "p99", "Max", "Slowdown p50", "p99", "All done in", "Over its ideal"}, Align: "lrrrrrrrrrrr"}
	for _, g := range r.Groups {
		if g.Flows > 1 {
			table.Rows = append(table.Rows, slices.Concat(page.Cells(g.Name, advice.Count(g.Finished)+" of "+advice.Count(g.Flows)), []page.Cell{tagged(uint64(g.Failed), chart.Red)},
				page.Cells(g.Goodput.Approx(), or(g.FCTP50, nanos), or(g.FCTP95, nanos), or(g.FCTP99, nanos), or(g.FCTMax, nanos),
					or(g.SlowdownP50, times), or(g.SlowdownP99, times), or(g.Finish, nanos)+perRound(g.Rounds, g.Overdue), or(g.Slowdown, times))))
		}
	}
	return firstRows(table, "entries")
}

func perRound(rounds, overdue int) string {
	if overdue > 0 {
		return " a round, at best (" + advice.Count(rounds) + " ended and " + advice.Count(overdue) + " overdue)"
	} else if rounds < 2 {
		return ""
	}
	return " a round (mean of " + advice.Count(rounds) + ")"
}

// flowTable keeps the file's order for a few flows, and puts the worst of many first.
func (r run) flowTable() page.Block {
	const few = 16
	table := page.Table{Head: []string{"Flow", "From", "To", "State", "Goodput", "Delivered", "Time", "Slowdown", "Marks", "Resent"}, Align: "llllrrrrrr"}
	flows := r.Flows
	if len(flows) > few {
		table.Head[0] = "Flow, worst first"
		flows = sorted(flows, func(a, b result.Flow) int {
			return cmp.Or(cmp.Compare(harm(&b), harm(&a)), cmp.Compare(*cmp.Or(a.Goodput, new(units.Rate)), *cmp.Or(b.Goodput, new(units.Rate))))
		})
	}
	for _, f := range flows {
		state := page.Cell{Text: string(f.State)}
		if f.State == result.FlowFailed {
			state.Color = chart.Red
		}
		table.Rows = append(table.Rows, slices.Concat(page.Cells(f.Name, f.From, f.To), []page.Cell{state},
			page.Cells(or(f.Goodput, units.Rate.Approx), f.Delivered.Approx(), or(f.FCT, nanos), or(f.Slowdown, times), advice.Count(f.CEPackets)),
			[]page.Cell{tagged(f.Retransmits, chart.Red)}))
	}
	return firstRows(table, "flows")
}

func harm(f *result.Flow) float64 {
	switch {
	case f.State == result.FlowFailed:
		return math.Inf(1)
	case f.State == result.FlowWaiting:
		return -1
	case f.Slowdown != nil:
		return *f.Slowdown
	}
	return 0
}

func times(x float64) string { return fmt.Sprintf("%.2f×", x) }
