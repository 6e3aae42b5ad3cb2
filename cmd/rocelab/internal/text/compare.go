package text

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/compare"
)

// Comparison is the outcome, what changed, and each figure of both sides.
func Comparison(w io.Writer, r *compare.Result) error {
	const mostChanges = 12
	out := fmt.Sprintf("%s, seeds %d to %d; old: %s, new: %s\n\n%s\n\n", Safe(r.Name), r.Seeds[0], r.Seeds[len(r.Seeds)-1], Safe(r.Old.Name), Safe(r.New.Name),
		hang(strings.ToUpper(string(r.Outcome))+": "+r.Summary, "", "  "))
	rows := [][]string{{"setting", "old", "new"}}
	for _, c := range r.Changes[:min(len(r.Changes), mostChanges)] {
		rows = append(rows, []string{c.Key, fmt.Sprintf("%.30s", cmp.Or(c.Old, "-")), fmt.Sprintf("%.30s", cmp.Or(c.New, "-"))})
	}
	if len(r.Changes) > mostChanges {
		rows = append(rows, []string{fmt.Sprintf("and %d more, which --json lists", len(r.Changes)-mostChanges)})
	}
	if len(rows) > 1 {
		out += Table("  ", "lrr", rows) + "\n"
	}
	_, err := io.WriteString(w, out+Table("  ", "lrrrrl", r.Table()))
	return err
}

// Sizing is the answer, a row for each number of uplinks, and the tuned settings that the answer needs.
func Sizing(w io.Writer, r *compare.Sizing) error {
	rows, tuned := [][]string{{"uplinks", "spines", "settings", "of best", "95% interval", "goal", "verdict", "judged by"}}, ""
	for _, o := range r.Options {
		add := func(settings string, x compare.Performance) {
			percent := func(share float64) string { return Percent(units.Probability(share)) }
			share, interval, goal := percent(x.ShareOfBest), "", "missed"
			if x.ShareOfBest == 0 && x.High > 0 {
				share = "-"
			} else if x.Low < x.High {
				interval = percent(x.Low) + " to " + percent(x.High)
			}
			if x.MeetsGoal {
				goal = "met"
			}
			rows = append(rows, []string{Count(o.Uplinks), Count(o.Spines), settings, share, interval, goal, string(x.Verdict), x.Figure})
		}
		if add("present", o.Performance); o.Tuned != nil {
			add("tuned", *o.Tuned)
		}
		if r.Tuned != nil && o.Uplinks == r.Tuned.Uplinks && o.Tuned != nil {
			tuned = "\nThe tuned settings, as a file for --with:\n\n" + SafeLines(o.Tuned.Partial)
		}
	}
	_, err := fmt.Fprintf(w, "%s\n\n%s\n\n%s%s", Safe(r.Name), Wrap(r.Summary, ""), Table("  ", "rrlrrlll", rows), tuned)
	return err
}
