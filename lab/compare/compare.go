// Package compare sets variants of a scenario against each other on the same seeds: two
// configurations, or a fabric with fewer uplinks. docs/compare.md gives the method.
package compare

import (
	"context"
	"fmt"
	"math"
	"slices"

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

	first      *result.Result
	unfinished []string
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
		r.Figures = judge(pairs(before.runs, after.runs, len(b.looks)), len(b.looks), float64(o.Tolerance))
		r.Outcome, settled = conclude(r.Figures)
		// More seeds cannot time a job that neither side finishes.
		settled = settled || len(unfinished(before.runs)) > 0 && len(unfinished(after.runs)) > 0
	}
	for i := range before.runs {
		r.Seeds = append(r.Seeds, b.seed+uint64(i))
	}
	r.Old, r.New = sideOf(old.Name, before.runs), sideOf(new.Name, after.runs)
	if len(r.Changes) == 0 && !slices.ContainsFunc(r.Figures, func(f Figure) bool { return f.Low != 0 || f.High != 0 }) {
		r.Outcome = Same // even with no time to judge by
	} else if r.Outcome == Same && len(r.Changes) > 0 && r.idle() {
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
		Name: name, Verdict: worstVerdict(runs), Verdicts: map[result.Verdict]int{}, first: runs[0].first, unfinished: unfinished(runs),
		Doubts: advice.Gather(runs, func(r run) []string { return r.doubts }), Errors: advice.Gather(runs, func(r run) []string { return r.errors }),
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
