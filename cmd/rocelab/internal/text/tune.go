package text

import (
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
	if r.Met {
		word = "TUNED"
	} else if r.Interrupted {
		word = "INTERRUPTED"
	}
	out := fmt.Sprintf("%s: %s runs\n\n%s\n", Safe(r.Name), Count(r.Runs), hang(word+": "+r.Summary, "", "  "))
	if r.After != nil {
		out += "\n" + beforeAndAfter(r)
	}
	if len(r.Findings) > 0 {
		out += "\n" + Findings(r.Findings)
	}
	for _, s := range r.Paste {
		out += "\nFor " + string(s.System) + ":\n"
		for _, note := range s.Notes {
			out += hang("note: "+note, "  ", "      ") + "\n"
		}
		out += "\n" + s.Text
	}
	_, err := io.WriteString(w, out)
	return err
}

func beforeAndAfter(r *tune.Result) string {
	seeds, second := r.After.Seeds, "closest"
	if r.Met {
		second = "after"
	}
	rows := [][]string{{fmt.Sprintf("mean of seeds %d to %d", seeds[0], seeds[len(seeds)-1]), "before", second}}
	add := func(name string, of func(*tune.Outcome) string) {
		row := []string{name, "-", of(r.After)}
		if r.Before != nil {
			row[1] = of(r.Before)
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
	if r.After.Settings.DCQCN != (tune.DCQCN{}) {
		setting("ai", func(v tune.Settings) string { return v.DCQCN.AI.Approx() })
		setting("hai", func(v tune.Settings) string { return v.DCQCN.HAI.Approx() })
		setting("rate_timer", func(v tune.Settings) string { return nanos(v.DCQCN.RateTimer) })
		setting("g", func(v tune.Settings) string { return fraction(v.DCQCN.G) })
	}
	add("verdict, worst seed", func(o *tune.Outcome) string { return string(o.Verdict) })
	if r.After.BusBW != nil || r.Before != nil && r.Before.BusBW != nil {
		add("busbw", func(o *tune.Outcome) string {
			return or(o.BusBW, func(bw units.Rate) string { return fmt.Sprintf("%.2f GB/s", result.GBps(bw)) })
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
	return Table("  ", "lrr", rows)
}

// fraction writes a gain as NICs take it.
func fraction(g float64) string {
	if g == 0 {
		return "0"
	}
	return fmt.Sprintf("1/%.4g", 1/g)
}
