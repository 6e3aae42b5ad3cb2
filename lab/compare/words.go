package compare

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

func (r *Result) summary() string {
	told := func(o Outcome) string {
		var parts []string
		figures := slices.Clone(r.Figures)
		if o != Better { // the losses that decide the outcome come first
			slices.SortStableFunc(figures, func(a, b Figure) int { return int(min(a.role, entry) - min(b.role, entry)) })
		}
		for _, f := range figures {
			if f.Outcome == o && (o != Unclear || f.mayBeWorse) && len(parts) < 3 {
				old, new := r.values(f)
				if added := without(r.New.Errors, r.Old.Errors); o == Worse && len(added) > 0 && (f.Key == errorsKey || f.Key == newErrorsKey) {
					new += ": " + advice.Join(added)
				}
				parts = append(parts, fmt.Sprintf("%s (%s to %s)", f.Label, old, new))
			}
		}
		return advice.Join(parts)
	}
	name, gains, losses := r.New.Name, told(Better), told(Worse)
	switch {
	case len(r.Changes) == 0:
		return "The two sides are the same in every setting that rocelab models, and so are their runs."
	case r.Outcome == Unclear && len(r.New.unfinished) > 0:
		return fmt.Sprintf("With %s, %s, and goodput does not tell how long one would take; %s.", name, noRound(r.New.unfinished), letItFinish)
	case r.Outcome == Unclear && told(Unclear) == "":
		return "This traffic congests nothing on either side, so the change was not put to the test; use a scenario that loads the fabric."
	case r.Outcome == Unclear:
		return fmt.Sprintf("%d seeds cannot tell whether %s is worse in %s; give more with --seeds, or a longer duration.", len(r.Seeds), name, told(Unclear))
	case r.Outcome == Better:
		return fmt.Sprintf("%s is better in %s, and worse in nothing that matters.", name, gains)
	case r.Outcome == Mixed:
		return fmt.Sprintf("%s keeps the verdict and the throughput; it is better in %s, and worse in %s.", name, gains, losses)
	case r.Outcome == Worse && gains != "":
		return fmt.Sprintf("%s is worse in %s, which outweighs its gain in %s.", name, losses, gains)
	case r.Outcome == Worse:
		return fmt.Sprintf("%s is worse in %s.", name, losses)
	}
	return fmt.Sprintf("Under this traffic %s is no worse than %s, and shows no gain that matters.", name, r.Old.Name)
}

func (r *Result) warnings() []string {
	warnings := []string{}
	if i := slices.IndexFunc(r.Changes, Change.ofTheTask); i >= 0 {
		warnings = append(warnings, fmt.Sprintf("The sides differ in %s, so they were not given the same task.", r.Changes[i].Key))
	}
	if len(r.Changes) == 0 && r.Old.Name != r.New.Name {
		warnings = append(warnings, "If the files differ, it is in lines that rocelab does not read, or that --set overrides; 'rocelab import' shows what it reads.")
	}
	if added := without(r.New.Errors, r.Old.Errors); len(added) > 0 {
		warnings = append(warnings, fmt.Sprintf("Only the new side has the error %s, which 'rocelab run' explains.", advice.Join(added)))
	}
	if r.Outcome != Unclear && len(r.Old.unfinished) > 0 {
		warnings = append(warnings, fmt.Sprintf("On the old side %s, so the job's times were not compared; %s.", noRound(r.Old.unfinished), letItFinish))
	}
	if r.Outcome != Worse && advice.StepsDown(r.New.Verdict) >= advice.StepsDown(result.Lossy) {
		warnings = append(warnings, fmt.Sprintf("The new side's verdict is %s, whatever the outcome; 'rocelab run' says why.", r.New.Verdict))
	}
	for i, s := range []Side{r.Old, r.New} {
		if len(s.Doubts) > 0 {
			warnings = append(warnings, fmt.Sprintf("The %s side's verdict may mislead, because of %s; 'rocelab run' says why.", []string{"old", "new"}[i], strings.Join(s.Doubts, ", ")))
		}
	}
	return warnings
}

// values words both sides of a figure.
func (r *Result) values(f Figure) (old, new string) {
	if f.Key != verdictKey {
		return f.format(f.Old), f.format(f.New)
	}
	word := func(s Side) string {
		if len(s.Verdicts) > 1 {
			return fmt.Sprintf("%s on %d of %d", s.Verdict, s.Verdicts[s.Verdict], len(r.Seeds))
		}
		return string(s.Verdict)
	}
	return word(r.Old), word(r.New)
}

// Table has a head, and a row for each figure. It is for people to read, and its layout may change.
func (r *Result) Table() [][]string {
	rows := [][]string{{"", "old", "new", "difference", "95% interval", ""}}
	for _, f := range r.Figures {
		signed := func(x float64) string {
			text := f.format(x)
			if f.role == throughput && f.Old > 0 && x != 0 {
				text = fmt.Sprintf("%.2f%%", 100*x/f.Old)
			}
			if x > 0 {
				return "+" + text
			}
			return text
		}
		old, new := r.values(f)
		row := []string{f.Label, old, new, "", "", string(f.Outcome)}
		if f.conceded() {
			row[5] = fmt.Sprintf("within %.3g%%", 100*f.share)
		}
		if f.Key != verdictKey {
			if row[3] = signed(f.Difference); f.Low < f.High {
				row[4] = signed(f.Low) + " to " + signed(f.High)
			}
		}
		rows = append(rows, row)
	}
	return rows
}
