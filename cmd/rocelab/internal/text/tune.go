package text

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/tune"
)

// Tune is a search's outcome, with before beside after, and the lines to paste.
func Tune(w io.Writer, r *tune.Result) error {
	word := "NOT MET"
	if r.Kept {
		word = "KEEP"
	} else if r.Met {
		word = "TUNED"
	} else if r.Interrupted {
		word = "INTERRUPTED"
	}
	out := fmt.Sprintf("%s: %s runs\n\n%s\n", Safe(r.Name), Count(r.Runs), hang(word+": "+r.Summary, "", "  "))
	if r.After != nil {
		out += "\n" + beforeAndAfter(r)
	}
	if len(r.Margins) > 1 {
		out += "\n" + margins(r)
	}
	if len(r.Assumed) > 0 {
		out += "\n" + assumptions(r.Assumed)
	}
	if len(r.Findings) > 0 {
		out += "\n" + Findings(r.Findings)
	}
	for _, s := range r.Paste {
		out += "\nFor " + string(s.System)
		if s.Edits != "" {
			out += ", to change " + Safe(s.Edits)
		}
		out += ":\n"
		for _, note := range s.Notes {
			out += hang("note: "+note, "  ", "      ") + "\n"
		}
		out += "\n" + s.Text
	}
	_, err := io.WriteString(w, out)
	return err
}

func beforeAndAfter(r *tune.Result) string {
	seeds, titles, outcomes := r.After.Seeds, []string{"before", "closest"}, []*tune.Outcome{r.Before, r.After}
	switch {
	case r.Kept && r.BestOther == nil:
		titles, outcomes = []string{"present"}, outcomes[:1]
	case r.Kept:
		titles, outcomes[1] = []string{"present", "best other"}, r.BestOther
	case r.Met:
		titles[1] = "after"
	}
	rows := [][]string{append([]string{fmt.Sprintf("mean of seeds %d to %d", seeds[0], seeds[len(seeds)-1])}, titles...)}
	add := func(name string, of func(*tune.Outcome) string) {
		row := []string{name}
		for _, o := range outcomes {
			row = append(row, or(o, func(o tune.Outcome) string { return of(&o) }))
		}
		rows = append(rows, row)
	}
	setting := func(name string, of func(tune.Settings) string) {
		add(name, func(o *tune.Outcome) string { return or(o.Settings, of) })
	}
	count := func(mean float64) string {
		if mean > 0 && mean < 10 {
			return strings.TrimSuffix(fmt.Sprintf("%.1f", mean), ".0")
		}
		return Count(int64(math.Round(mean)))
	}
	setting("kmin", func(v tune.Settings) string { return v.Kmin.Approx() })
	setting("kmax", func(v tune.Settings) string { return v.Kmax.Approx() })
	setting("pmax", func(v tune.Settings) string { return v.Pmax.Approx() })
	if v := r.After.Settings; v != nil && v.DCQCN != (tune.DCQCN{}) {
		setting("ai", func(v tune.Settings) string { return v.DCQCN.AI.Approx() })
		setting("hai", func(v tune.Settings) string { return v.DCQCN.HAI.Approx() })
		setting("rate_timer", func(v tune.Settings) string { return nanos(v.DCQCN.RateTimer) })
		setting("g", func(v tune.Settings) string { return fraction(v.DCQCN.G) })
	}
	if r.Objective == tune.Finish {
		add("time to finish", func(o *tune.Outcome) string { return or(o.Finish, nanos) })
	}
	add("verdict, worst seed", func(o *tune.Outcome) string { return string(o.Verdict) })
	if r.After.BusBW != nil || r.Before != nil && r.Before.BusBW != nil {
		add("busbw", func(o *tune.Outcome) string {
			return or(o.BusBW, func(bw units.Rate) string { return fmt.Sprintf("%v GB/s", result.GBps(bw)) })
		})
	}
	add("utilization", func(o *tune.Outcome) string { return Percent(o.Utilization) })
	add("utilization, worst seed", func(o *tune.Outcome) string { return Percent(o.LowestUtilization) })
	add("mean RoCE queue", func(o *tune.Outcome) string { return o.QueueMean.Approx() })
	add("p99 queue, all priorities", func(o *tune.Outcome) string { return o.QueueP99.Approx() })
	add("goodput", func(o *tune.Outcome) string { return o.Goodput.Approx() })
	add("fairness", func(o *tune.Outcome) string {
		return or(o.Fairness, func(f float64) string { return fmt.Sprintf("%.3f", f) })
	})
	add("pauses, steady", func(o *tune.Outcome) string { return count(o.Pauses) })
	add("pauses, whole run", func(o *tune.Outcome) string { return count(o.TotalPauses) })
	add("drops", func(o *tune.Outcome) string { return count(o.RoCEDrops) })
	return Table("  ", "lrr"[:1+len(outcomes)], rows)
}

// margins gives a time where the flows have sizes, and otherwise goodput.
func margins(r *tune.Result) string {
	rows := [][]string{{"time or goodput", "before", "after", "speed", "margin", "verdict after"}}
	if r.Kept {
		rows[0][1], rows[0][2], rows[0][5] = "present", "best other", "its verdict"
	}
	for _, m := range r.Margins {
		figure := func(o *tune.Outcome) string {
			if m.Entry != "" {
				return or(o.Finish, nanos)
			}
			return o.Goodput.Approx()
		}
		verdict := string(m.After.Verdict)
		if m.Harm != "" {
			verdict += "; HARM"
		}
		rows = append(rows, []string{Safe(m.Condition), figure(m.Before), figure(m.After), fmt.Sprintf("%+.1f%%", 0-100*m.Loss), fmt.Sprintf("%.1f%%", 100*m.Margin), verdict})
	}
	if r.Kept && r.BestOther == nil {
		for i, row := range rows {
			rows[i] = []string{row[0], row[1], row[5]}
		}
		rows[0][2] = "verdict"
		return Table("  ", "lrl", rows)
	}
	return Table("  ", "lrrrrl", rows) + fmt.Sprintf("  The margin is what is left of the %.3g%% of speed that may be lost, after the seeds' noise.\n", 100*r.Tolerance)
}

func assumptions(all []tune.Assumption) (out string) {
	for _, a := range all {
		out += hang(fmt.Sprintf("assumed %s=%s: with %s, %s", a.Key, a.Value, a.Tried, cmp.Or(a.Effect, "the answer holds too")), "  ", "      ") + "\n"
	}
	return out
}

// fraction writes a gain as NICs take it.
func fraction(g float64) string {
	if g == 0 {
		return "0"
	}
	return fmt.Sprintf("1/%.4g", 1/g)
}
