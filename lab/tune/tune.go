// Package tune searches for the ECN thresholds that give the shortest queue
// with no steady pause, no drop and a busy link. docs/tune.md describes how.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/importer"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const (
	schema = 1

	defaultGoal = 0.97
	defaultRuns = 200
	// searchSeeds lead the search, and freshSeeds judge each winner, up to confirmations times.
	searchSeeds, freshSeeds, confirmations = 3, 5, 4
	// fewestFrames is the least kmin. Lower ones gain only from how evenly the model's NICs pace, and mark frames that merely meet.
	fewestFrames = 4
	// longestDrain bounds the thresholds where the buffer hardly does.
	longestDrain = 500 * units.Microsecond
)

// Options says what to search for. The zero value is a sound start.
type Options struct {
	// Utilization is the least that the bottleneck must keep. The default is 97%.
	Utilization units.Probability
	// NIC searches DCQCN's ai, hai, rate_timer and g too.
	NIC bool
	// Runs is how many runs the search may take before it takes no further step. The default is 200, or 400 with NIC.
	Runs int
	// Jobs is how many run at once. The default is one for each core.
	Jobs int
	// Paste names the switch systems to write lines for, and QueueBuffer is
	// what Junos's percentages refer to; its default is the pool.
	Paste       []importer.System
	QueueBuffer units.Bytes
	// OnProgress, if set, is called after each run, by one goroutine at a time.
	OnProgress func(Progress)
}

// Progress is a search so far.
type Progress struct {
	Stage Stage
	Runs  int
}

// Stage is what a search is doing.
type Stage string

// The stages, in their order.
const (
	Searching  Stage = "searching"
	Confirming Stage = "confirming" // on seeds that had no part in the choice
)

// Result is what a search found.
type Result struct {
	Schema int               `json:"schema"`
	Name   string            `json:"name"`
	Goal   units.Probability `json:"goal_utilization"`
	// Met is set where After met the goal on every one of its fresh seeds.
	Met         bool   `json:"met"`
	Interrupted bool   `json:"interrupted"`
	Summary     string `json:"summary"`
	Runs        int    `json:"runs"`
	// Before is the scenario as given, and After the winner, or else the closest
	// try, on the same seeds. An interrupted search may lack either.
	Before *Outcome `json:"before"`
	After  *Outcome `json:"after"`
	// Partial is the winner as a partial scenario in YAML; it is empty unless Met.
	Partial string `json:"partial_scenario"`
	// Findings are lint's, on the scenario with After's settings.
	Findings []result.Finding `json:"findings"`
	Paste    []Snippet        `json:"paste"`
}

// Run searches, in memory. If ctx ends first, it returns the best so far, unconfirmed, and no error.
func Run(ctx context.Context, sc *scenario.Scenario, o Options) (*Result, error) {
	if err := cmp.Or(sc.Verify(), o.check(sc)); err != nil {
		return nil, err
	}
	s := &search{tried: map[position]bool{}, bench: &bench{
		scenario: sc, goal: cmp.Or(o.Utilization, defaultGoal), jobs: cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)), onProgress: o.OnProgress, stage: Searching,
	}}
	r := &Result{Schema: schema, Name: sc.Name, Goal: s.goal, Findings: []result.Finding{}, Paste: []Snippet{}}
	err := s.solve(ctx, r, o)
	if r.Runs = s.runs; err == nil {
		return r, nil
	} else if ctx.Err() == nil {
		return nil, err
	}
	r.Met, r.Partial, r.Interrupted, r.Summary = false, "", true, "The search was interrupted, so nothing is confirmed."
	if r.After == nil && len(s.ranking) > 0 {
		c := s.ranking[0]
		r.After = summarize(&c.settings, s.seeds[:len(c.samples)], c.samples, s.goal)
	}
	return r, nil
}

func (o *Options) check(s *scenario.Scenario) error {
	for _, system := range o.Paste {
		if !slices.Contains(importer.Systems(), system) {
			return fmt.Errorf("--paste %.40q: use %s", system, advice.Either(append(importer.Systems(), "all")))
		}
	}
	switch {
	case !(o.Utilization >= 0 && o.Utilization <= 1) || o.Runs < 0 || o.Jobs < 0 || o.QueueBuffer < 0:
		return errors.New("the goal must lie between 0 and 100%, and no count or size may be negative")
	case o.NIC && s.NIC.DCQCN == nil:
		return errors.New("--nic has nothing to search while nic.dcqcn is off; add --set nic.dcqcn=on")
	}
	return nil
}

func (s *search) solve(ctx context.Context, r *Result, o Options) error {
	at, err := s.prepare(ctx, o.NIC)
	if err != nil {
		return err
	}
	starts := s.starts()
	if at.settings != nil {
		starts = append(starts, s.nearest(*at.settings))
	}
	if err := s.try(ctx, starts); err != nil {
		return err
	} else if len(s.ranking) == 0 {
		r.Summary = "No thresholds pass lint here, so mend that first. Of the last tried: " + s.objection
		return nil
	}
	budget := defaultRuns
	if o.NIC {
		budget *= 2
	}
	s.budget = cmp.Or(o.Runs, budget)
	if err := s.improve(ctx); err != nil {
		return err
	}
	s.stage = Confirming
	after, err := s.confirm(ctx)
	if err != nil {
		return err
	}
	if r.Before, err = s.outcome(ctx, nil, after.Seeds); err != nil {
		return err
	}
	r.Before.Settings, r.After, r.Met = at.settings, after, after.Met
	findings, err := s.lint(*after.Settings)
	if err != nil {
		return err
	}
	if r.Findings, r.Summary = append(r.Findings, findings...), s.summary(r)+r.After.caveat(); !r.Met {
		return nil
	}
	r.Partial = s.reach.partial(*after.Settings)
	snippets, err := s.paste(ctx, after, at, o)
	r.Paste = append(r.Paste, snippets...)
	return err
}

// confirm runs the leader on seeds that took no part in choosing it. If it
// fails there, they join the search, and the next leader gets new ones.
func (s *search) confirm(ctx context.Context) (*Outcome, error) {
	for attempt := 1; ; attempt++ {
		c, fresh := s.ranking[0], seedsFrom(s.scenario.Seed+uint64(len(s.seeds)), freshSeeds)
		if missed := summarize(&c.settings, s.seeds, c.samples, s.goal); !missed.Met {
			return missed, nil
		}
		samples, err := s.measure(ctx, onSeeds(&c.settings, fresh))
		if err != nil {
			return nil, err
		}
		if outcome := summarize(&c.settings, fresh, samples, s.goal); outcome.Met || attempt == confirmations {
			return outcome, nil
		}
		s.seeds = append(s.seeds, fresh...)
		s.score(c, samples...)
		if err := s.settle(ctx); err != nil {
			return nil, err
		}
		if err := s.improve(ctx); err != nil {
			return nil, err
		}
	}
}

func seedsFrom(first uint64, n int) (seeds []uint64) {
	for i := range uint64(n) {
		seeds = append(seeds, first+i)
	}
	return seeds
}

func (s *search) summary(r *Result) string {
	goal := fmt.Sprintf("no steady pause, no drop and at least %v utilization", s.goal)
	if r.Met {
		summary := fmt.Sprintf("These settings gave %s on each of %d fresh seeds, with a mean queue of %s.", goal, len(r.After.Seeds), r.After.QueueMean.Approx())
		if r.Before.Met && r.Before.QueueMean <= r.After.QueueMean {
			summary += " The scenario's own settings met the goal with no longer a queue, so there is nothing to gain."
		} else if float64(r.After.Settings.Kmin) <= s.ladders[kmin][0] {
			summary += " Their kmin is the lowest that is tried. It suits the model's NICs, which pace evenly; real ones send in bursts, and need more room."
		}
		return summary
	}
	next := "Check that the flows can fill the link and that the warm-up outlasts their recovery, or lower --utilization"
	if v := r.After.Verdict; v == result.Deadlocked || v == result.Lossy || v == result.PFCBound {
		next = "Look at the buffer, the pause line and the warm-up, which 'rocelab run' diagnoses"
	}
	if s.nic == (DCQCN{}) && s.scenario.NIC.DCQCN != nil {
		next += "; --nic searches DCQCN's settings too"
	}
	summary := fmt.Sprintf("None of the %d settings tried met the goal of %s. The closest %s. One of its runs says: \"%s\" %s.", len(s.ranking), goal, r.After.fault(), r.After.Summary, next)
	if r.Before.Met {
		summary += " The scenario's own settings did meet the goal on these seeds."
	}
	return summary
}
