// Package compare sets variants of a scenario against each other on the same seeds: two
// configurations, or a fabric with fewer uplinks. docs/compare.md gives the method.
package compare

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const schema = 1

// Config is one side: a name to show, and the layers of a whole scenario.
type Config struct {
	Name   string
	Layers []*scenario.Layer
}

// Options says how to compare.
type Options struct {
	Budget
	// Tolerance is the share of its throughput that the new side may lose. The default is 1%, or 3% where its verdict is better.
	Tolerance units.Probability
}

// Result is a comparison.
type Result struct {
	Schema  int     `json:"schema"`
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Summary string  `json:"summary"`
	// Seeds are those that both sides ran on.
	Seeds    []uint64 `json:"seeds"`
	Old      Side     `json:"old"`
	New      Side     `json:"new"`
	Changes  []Change `json:"changes"`
	Figures  []Figure `json:"figures"`
	Warnings []string `json:"warnings"`
}

// Side is how one configuration fared.
type Side struct {
	Name string `json:"name"`
	// Verdict is the worst that any seed gave, and Verdicts counts each.
	Verdict  result.Verdict         `json:"verdict"`
	Verdicts map[result.Verdict]int `json:"verdicts"`
	// Doubts holds the codes of the findings that put some seed's verdict in doubt, and Errors of those that are errors.
	Doubts []string `json:"doubts"`
	Errors []string `json:"errors"`

	first *result.Result
}

// Run compares, in memory. If ctx ends first, there is no result.
func Run(ctx context.Context, old, new Config, o Options) (*Result, error) {
	if !(o.Tolerance >= 0 && o.Tolerance < 1) {
		return nil, fmt.Errorf("--tolerance %v: give a share below 100%%", o.Tolerance)
	}
	before, err := newVariant(old.Layers)
	if err != nil {
		return nil, fmt.Errorf("with %s: %w", old.Name, err)
	}
	after, err := newVariant(new.Layers)
	if err != nil {
		return nil, fmt.Errorf("with %s: %w", new.Name, err)
	}
	b, err := newBench(o.Budget, before.scenario.Seed)
	if err != nil {
		return nil, err
	}
	r := &Result{Schema: schema, Name: before.scenario.Name}
	if r.Changes, err = changesBetween(before.scenario, after.scenario); err != nil {
		return nil, err
	}
	for look, settled := 0, false; look < len(b.looks) && !settled; look++ {
		if err := b.extend(ctx, b.looks[look], before, after); err != nil {
			return nil, err
		}
		r.Figures = judge(pairs(before.runs, after.runs), len(b.looks), float64(o.Tolerance))
		r.Outcome, settled = conclude(r.Figures)
	}
	for i := range before.runs {
		r.Seeds = append(r.Seeds, b.seed+uint64(i))
	}
	r.Old, r.New = sideOf(old.Name, before.runs), sideOf(new.Name, after.runs)
	if r.Outcome == Same && len(r.Changes) > 0 && r.idle() {
		r.Outcome = Unclear
	}
	r.Summary, r.Warnings = r.summary(), r.warnings()
	if i := slices.IndexFunc(r.Figures, Figure.conceded); i >= 0 && r.Outcome != Worse {
		f := r.Figures[i]
		r.Summary += fmt.Sprintf(" It costs %.2g%% in %s, which is within the tolerance.", 100*math.Abs(f.Difference)/f.Old, f.Label)
	}
	return r, nil
}

func sideOf(name string, runs []run) Side {
	s := Side{
		Name: name, Verdict: worstVerdict(runs), Verdicts: map[result.Verdict]int{}, first: runs[0].first,
		Doubts: gather(runs, func(r run) []string { return r.doubts }), Errors: gather(runs, func(r run) []string { return r.errors }),
	}
	for _, r := range runs {
		s.Verdicts[r.verdict]++
	}
	return s
}

// idle is true where no run had congestion, so that settings for it were never tried.
func (r *Result) idle() bool {
	return r.Old.Verdict == result.Uncongested && r.New.Verdict == result.Uncongested
}

func (r *Result) summary() string {
	told := func(o Outcome) string {
		var parts []string
		for _, f := range r.Figures {
			if f.Outcome == o && (o != Unclear || f.mayBeWorse) && len(parts) < 3 {
				old, new := r.values(f)
				parts = append(parts, fmt.Sprintf("%s (%s to %s)", f.Label, old, new))
			}
		}
		return advice.Join(parts)
	}
	name, gains, losses := r.New.Name, told(Better), told(Worse)
	switch {
	case len(r.Changes) == 0:
		return "The two sides are the same in every setting that rocelab models, and so are their runs."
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
	if added := slices.DeleteFunc(slices.Clone(r.New.Errors), func(code string) bool { return slices.Contains(r.Old.Errors, code) }); len(added) > 0 {
		warnings = append(warnings, fmt.Sprintf("Only the new side has the error %s, which 'rocelab run' explains.", advice.Join(added)))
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
