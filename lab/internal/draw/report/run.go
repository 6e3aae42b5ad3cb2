// Package report draws a result as one HTML file, which needs no other file and no network.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
)

// run is a result with its ports at hand by name.
type run struct {
	*result.Result
	ports map[string]*result.Port
	nics  map[string]*result.NIC
}

func newRun(res *result.Result) run {
	r := run{Result: res, ports: map[string]*result.Port{}, nics: map[string]*result.NIC{}}
	for i := range r.Ports {
		r.ports[r.Ports[i].Name] = &r.Ports[i]
	}
	for i := range r.NICs {
		r.nics[r.NICs[i].Port] = &r.NICs[i]
	}
	return r
}

// Run writes the report of a run. Without a Series it has no charts over time.
func Run(w io.Writer, res *result.Result) error {
	r := newRun(res)
	settings, err := r.settings()
	if err != nil {
		return err
	}
	verdict, color := string(r.Verdict), page.VerdictColor(r.Verdict)
	if len(catalog.Questioning(res)) > 0 {
		if verdict += ", in doubt"; advice.StepsDown(r.Verdict) == 0 {
			color = chart.Grey
		}
	}
	return page.Page{
		Kind: "run", Title: r.Name, Facts: r.facts(),
		Verdict: verdict, Color: color, Summary: r.Summary,
		Notices: r.notices(), Stats: append(r.bandwidth(), r.stats()...),
		Sections: []page.Section{
			r.collectives(), r.findings(), r.actions(), r.timeline(), r.topology(), r.pauseTrees(), r.marking(), r.portTable(), r.flows(), r.checks(), settings,
		},
	}.Write(w)
}

func (r run) facts() []string {
	how := r.Backend
	if r.Clock != result.Virtual {
		how += " (" + r.Clock + ")"
	}
	hosts := 0
	for _, n := range r.Scenario.Nodes {
		if n.Host != nil {
			hosts++
		}
	}
	return []string{
		plural(hosts, "host", "hosts") + ", " + plural(len(r.Scenario.Nodes)-hosts, "switch", "switches") + ", " + plural(len(r.Flows), "flow", "flows"),
		fmt.Sprintf("%s emulated on %s", nanos(r.Duration), how), fmt.Sprintf("seed %d", r.Seed), strings.TrimSpace("rocelab " + r.Emulator.Release),
	}
}

func (r run) notices() (notices []string) {
	switch {
	case r.Emulator.Inconclusive:
		notices = append(notices, "Inconclusive: the host spoiled this run, so do not rely on its figures.")
	case r.Ended == result.Interrupted:
		notices = append(notices, "Interrupted: the figures cover only the first "+nanos(r.Duration)+".")
	case r.Ended == result.Stalled:
		notices = append(notices, "Stopped early: flows are unfinished, and nothing could ever move again.")
	case r.Ended == result.TimeLimit:
		notices = append(notices, "Stopped early: flows were still moving at the longest time that a run can last.")
	}
	if !r.Passed() {
		notices = append(notices, "The scenario's expectations did not all hold; they are listed below.")
	}
	return append(notices, r.Emulator.Warnings...)
}

func (r run) stats() []page.Stat {
	s, t := &r.Steady, &r.Total
	alert := func(n uint64, c chart.Color) chart.Color {
		if n == 0 {
			return ""
		}
		return c
	}
	steady, overall := "", func(uint64) string { return "in the whole run" }
	if r.Warmup > 0 {
		steady, overall = ", steady", func(n uint64) string { return advice.Count(n) + " in the whole run" }
	}
	var stats []page.Stat
	if r.Bottleneck != "" {
		stats = []page.Stat{
			{Label: "Utilization" + steady, Value: percent(s.Utilization), Note: "at " + r.Bottleneck},
			{Label: "Mean queue" + steady, Value: s.QueueMean.Approx(), Note: "p99 " + s.QueueP99.Approx()},
		}
		if q := r.sharedQueue(r.Bottleneck); q != nil {
			stats[1] = page.Stat{Label: "Mean RoCE queue" + steady, Value: q.QueueMean.Approx(), Note: fmt.Sprintf("in priority %d; %s in all", q.Priority, s.QueueMean.Approx())}
		}
	}
	pauses, drops := s.PauseFrames+s.NICPauseFrames, advice.Count(t.Retransmits)+" packets resent"
	if t.RoCEDrops < t.Drops {
		drops = advice.Count(t.RoCEDrops) + " of them RoCE"
	}
	goodput := page.Stat{Label: "Goodput" + steady, Value: s.Goodput.Approx(), Note: "fairness " + or(s.Fairness, func(f float64) string { return fmt.Sprintf("%.3f", f) })}
	if len(r.Flows) == 0 && s.Background > 0 {
		goodput.Value, goodput.Note = s.Background.Approx(), "TCP and UDP; no RoCE"
	}
	return append(stats, goodput,
		page.Stat{Label: "CE marks" + steady, Value: advice.Count(s.CEPackets), Note: overall(t.CEPackets)},
		page.Stat{Label: "PFC pauses" + steady, Value: advice.Count(pauses), Note: overall(t.PauseFrames + t.NICPauseFrames), Color: alert(pauses, chart.Orange)},
		page.Stat{Label: "Drops, whole run", Value: advice.Count(t.Drops), Note: drops, Color: alert(t.RoCEDrops, chart.Red)},
	)
}

// findings folds the lesser ones of many, so that the charts stay near the top.
func (r run) findings() page.Section {
	const shown = 3
	n := len(r.Findings)
	if n > shown+1 {
		n = shown
	}
	return page.Section{Title: "Findings", Blocks: []page.Block{
		page.Findings(r.Findings[:n]), page.Folded(plural(len(r.Findings)-n, "more finding", "more findings"), page.Findings(r.Findings[n:])),
	}}
}

func (r run) checks() page.Section {
	table := page.Table{Head: []string{"", "Key", "Wanted", "Got", ""}}
	for _, c := range r.Expect {
		status := page.Cell{Text: "fail", Color: chart.Red}
		if c.Pass {
			status = page.Cell{Text: "pass", Color: chart.Green}
		}
		table.Rows = append(table.Rows, append([]page.Cell{status}, page.Cells(c.Key, c.Wanted, c.Describe(), c.Note)...))
	}
	return page.Section{Title: "Expectations", Blocks: []page.Block{table.HTML()}}
}

// sharedQueue is RoCE's at a port whose queue is in good part other traffic's, and otherwise nil.
func (r run) sharedQueue(port string) *result.Priority {
	if q := r.RoCEQueue(port); q != nil && usage.Shared(q.QueueMean, r.ports[port].Steady.QueueMean) {
		return q
	}
	return nil
}

// firstRows shows the top of a long table, folds some more, and counts the rest.
func firstRows(t page.Table, what string) page.Block {
	const shown, folded = 12, 200
	if len(t.Rows) <= shown+4 {
		return t.HTML()
	}
	top, rest := t, t
	top.Rows, rest.Rows = t.Rows[:shown], t.Rows[shown:min(len(t.Rows), shown+folded)]
	summary := fmt.Sprintf("%d more %s", len(rest.Rows), what)
	if len(t.Rows) > shown+folded {
		summary += fmt.Sprintf(", of %s in result.json", advice.Count(len(t.Rows)))
	}
	return top.HTML() + page.Folded(summary, rest.HTML())
}

func or[T any](value *T, format func(T) string) string {
	if value == nil {
		return "–"
	}
	return format(*value)
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return advice.Count(n) + " " + many
}

// tagged is a count that takes a colour unless it is zero.
func tagged(n uint64, c chart.Color) page.Cell {
	if n == 0 {
		c = ""
	}
	return page.Cell{Text: advice.Count(n), Color: c}
}

func sorted[T any](list []T, compare func(a, b T) int) []T {
	return slices.SortedStableFunc(slices.Values(list), compare)
}

func percent(p units.Probability) string { return fmt.Sprintf("%.1f%%", 100*float64(p)) }

func nanos(n result.Nanos) string { return chart.Seconds.Format(seconds(n)) }

func seconds(n result.Nanos) float64 { return float64(n) / 1e9 }
