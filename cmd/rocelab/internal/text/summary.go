package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// mostRows is how many flows or ports are listed before the rest are counted.
const mostRows = 24

// Summary is a run at a glance.
func Summary(w io.Writer, r *result.Result) error {
	return writeSections(w,
		heading(r), collectives(r),
		hang(strings.ToUpper(string(r.Verdict))+": "+r.Summary, "", "  ")+"\n",
		windows(r), queues(r), ports(r), assists(r), flows(r), groups(r), actions(r.Actions), Findings(r.Findings), checks(r),
	)
}

// writeSections leaves out those that are empty, and parts the rest by a blank line.
func writeSections(w io.Writer, sections ...string) error {
	_, err := io.WriteString(w, strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n"))
	return err
}

func heading(r *result.Result) string {
	how := r.Backend
	if r.Clock != result.Virtual {
		how += " (" + r.Clock + ")"
	}
	line := fmt.Sprintf("%s, seed %d: %s emulated on %s in %s, %s frames", r.Name, r.Seed, nanos(r.Duration), how, nanos(r.Emulator.Wall), Count(r.Emulator.Frames))
	if r.Emulator.KernelFrames == r.Emulator.Frames && r.Emulator.Frames > 0 {
		line += " through the kernel"
	}
	line = Safe(line) + "\n"
	switch {
	case r.Emulator.Inconclusive:
		line += "INCONCLUSIVE: the host spoiled this run; see the warning.\n"
	case r.Ended == result.Interrupted:
		line += "INTERRUPTED: the figures cover only the time so far.\n"
	case r.Ended == result.Stalled:
		line += "STOPPED: flows are unfinished, and nothing could ever move again.\n"
	case r.Ended == result.TimeLimit:
		line += "STOPPED: flows are unfinished at the longest time that a run can last.\n"
	}
	return line
}

// collectives gives each one's figures as nccl-tests would, and why they are no higher.
func collectives(r *result.Result) string {
	gbps := func(r units.Rate) string { return result.GBps(r).String() }
	rows, why := [][]string{{"collective", "", "ranks", "time", "algbw GB/s", "busbw GB/s", "ideal busbw", "of ideal", ""}}, ""
	for _, g := range r.Groups {
		if g.Collective == "" {
			continue
		}
		of, note := "-", "no round finished"
		if g.BusBW != nil {
			of, note = Percent(units.Probability(*g.BusBW)/units.Probability(g.IdealBusBW)), meanOf(&g)
		}
		rows = append(rows, []string{g.Name, string(g.Collective), Count(g.Ranks), or(g.Finish, nanos), or(g.AlgBW, gbps), or(g.BusBW, gbps), gbps(g.IdealBusBW), of, note})
		if len(g.Shortfall) > 0 && len(rows) <= mostRows {
			why += hang(fmt.Sprintf("Of the %s GB/s that its NICs could carry, %s loses %s.", gbps(g.LineBusBW), g.Name, g.Why()), "  ", "      ") + "\n"
		}
	}
	return shortTable("llrrrrrrl", rows, "collectives") + why
}

// windows puts marks beside pauses, in the steady window and over the whole run.
func windows(r *result.Result) string {
	row := func(name string, w *result.Window) []string {
		return []string{
			name, Count(w.CEPackets), Count(w.CNPs), Count(w.PauseFrames + w.NICPauseFrames), Count(w.Drops), Count(w.Retransmits),
			w.Goodput.Approx(), or(w.Fairness, func(f float64) string { return fmt.Sprintf("%.3f", f) }), w.Background.Approx(),
		}
	}
	rows := [][]string{{"", "marks", "CNPs", "pauses", "drops", "resent", "goodput", "fairness", "not RoCE"}}
	if r.Warmup > 0 {
		rows = append(rows, row("steady, from "+nanos(r.Warmup), &r.Steady))
	}
	rows = append(rows, row("whole run", &r.Total))
	if r.Total.Background == 0 {
		for i := range rows {
			rows[i] = rows[i][:len(rows[i])-1]
		}
	}
	return Table("  ", "lrrrrrrrr", rows)
}

func queues(r *result.Result) string {
	if r.Bottleneck == "" || r.Series == nil || len(r.Series.Ports) == 0 || r.Total.QueueMax == 0 {
		return ""
	}
	line := func(name string, from result.Nanos) []string {
		bars, top := queueSparkline(r.Series, &r.Series.Ports[0], from, r.Duration)
		return []string{name, "|" + bars + "|", "top " + top.Approx()}
	}
	rows := [][]string{line("whole run", 0)}
	if r.Warmup > 0 {
		rows = append(rows, line("steady", r.Warmup))
	}
	return Safe("  queue at "+r.Bottleneck+thresholds(r)) + "\n" + Table("  ", "lll", rows)
}

// thresholds gives those of the bottleneck's RoCE priority, and its part of a queue that it shares.
func thresholds(r *result.Result) string {
	q := r.RoCEQueue(r.Bottleneck)
	if q == nil {
		return " (no RoCE)"
	}
	curve := "ECN off"
	if q.ECN != nil {
		curve = fmt.Sprintf("kmin %s, kmax %s, pmax %s", q.ECN.Kmin.Approx(), q.ECN.Kmax.Approx(), q.ECN.Pmax)
	}
	if q.QueueMean < r.Steady.QueueMean*9/10 {
		return fmt.Sprintf(", all priorities (RoCE's priority %d alone: mean %s; %s)", q.Priority, q.QueueMean.Approx(), curve)
	}
	return " (" + curve + ")"
}

// ports lists the bottleneck, the ports that findings name, and any other that marked, paused, was paused or dropped.
// The port at which pauses begin may do none of these, if its frames were marked upstream.
func ports(r *result.Result) string {
	rows := [][]string{{"port, steady", "busy", "queue", "p99", "max", "marks", "pauses", "paused", "drops"}}
	paused := func(p result.Pauses) string {
		return Percent(units.Probability(p.Paused) / units.Probability(max(r.Duration-r.Warmup, 1)))
	}
	named := map[string]bool{}
	for _, f := range r.Findings {
		for _, where := range f.Where {
			named[where] = named[where] || f.Code != "assumed" // which names every port
		}
	}
	var others [][]string
	for _, p := range r.Ports {
		s := &p.Steady
		row := []string{
			p.Name, Percent(s.Utilization), s.QueueMean.Approx(), s.QueueP99.Approx(), s.QueueMax.Approx(),
			Count(s.CEMarked), Count(s.PauseFrames), paused(s.Pauses), Count(s.Drops),
		}
		switch {
		case p.Name == r.Bottleneck:
			rows = slices.Insert(rows, 1, row)
		case named[p.Name]:
			rows = append(rows, row)
		case s.CEMarked+s.Drops > 0 || s.Pauses != (result.Pauses{}):
			others = append(others, row)
		}
	}
	return shortTable("lrrrrrrrr", append(rows, others...), "ports")
}

func flows(r *result.Result) string {
	if len(r.Flows) > 2*mostRows {
		return fmt.Sprintf("  %s flows; --json lists each\n", Count(len(r.Flows)))
	}
	rows := [][]string{{"flow", "from", "to", "goodput", "delivered", "time", "slowdown", "marks", "resent", ""}}
	for _, f := range r.Flows {
		state := string(f.State)
		if f.State == result.FlowFinished || f.State == result.FlowRunning && f.Size == nil {
			state = ""
		}
		rows = append(rows, []string{
			f.Name, f.From, f.To, or(f.Goodput, units.Rate.Approx), f.Delivered.Approx(),
			or(f.FCT, nanos), or(f.Slowdown, times), Count(f.CEPackets), Count(f.Retransmits), state,
		})
	}
	if len(rows) == 1 {
		return ""
	}
	return Table("  ", "lllrrrrrrl", rows)
}

// groups gives completion times where an entry has several flows of which some finished.
func groups(r *result.Result) string {
	rows := [][]string{{"entry", "finished", "failed", "goodput", "time p50", "p99", "max", "flow slowdown p50", "p99", "all done in", "over its ideal", ""}}
	for _, g := range r.Groups {
		if g.Flows > 1 && g.Finished > 0 || len(r.Flows) > 2*mostRows {
			rows = append(rows, []string{
				g.Name, Count(g.Finished) + " of " + Count(g.Flows), Count(g.Failed), g.Goodput.Approx(),
				or(g.FCTP50, nanos), or(g.FCTP99, nanos), or(g.FCTMax, nanos), or(g.SlowdownP50, times), or(g.SlowdownP99, times), or(g.Finish, nanos),
				or(g.Slowdown, times), meanOf(&g),
			})
		}
	}
	return shortTable("lrrrrrrrrrrl", rows, "entries")
}

func meanOf(g *result.Group) string {
	if g.Overdue > 0 {
		return "(each round, at best: " + Count(g.Rounds) + " ended and " + Count(g.Overdue) + " overdue)"
	} else if g.Rounds < 2 {
		return ""
	}
	return "(each round: the mean of " + Count(g.Rounds) + ")"
}

func times(x float64) string { return fmt.Sprintf("%.2fx", x) }

// shortTable is nothing where there is only a heading, and counts the rows that it leaves out.
func shortTable(align string, rows [][]string, what string) string {
	switch more := len(rows) - 1 - mostRows; {
	case len(rows) == 1:
		return ""
	case more > 0:
		return Table("  ", align, rows[:1+mostRows]) + fmt.Sprintf("  and %s more %s; --json lists each\n", Count(more), what)
	}
	return Table("  ", align, rows)
}

func checks(r *result.Result) string {
	if len(r.Expect) == 0 {
		return ""
	}
	rows := [][]string{{"expect", "", "wanted", "got", ""}}
	for _, c := range r.Expect {
		status := "FAIL"
		if c.Pass {
			status = "ok"
		}
		rows = append(rows, []string{status, c.Key, c.Wanted, c.Describe(), c.Note})
	}
	return Table("  ", "lllll", rows)
}
