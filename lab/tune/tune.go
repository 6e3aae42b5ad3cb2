// Package tune searches for the ECN thresholds that give the shortest queue, or the
// quickest job, and do no harm under other conditions. docs/tune.md describes how.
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
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
)

const (
	schema = 1

	defaultGoal = 0.97
	defaultRuns = 200
	// searchSeeds lead the search, and freshSeeds judge each winner, up to confirmations times.
	searchSeeds, freshSeeds, confirmations = 3, 5, 4
	// runsPerTry bounds the runs under all conditions, as a multiple of those that the given scenario may have.
	runsPerTry = 4
	// conditionSeeds is what each further condition gets in the search.
	conditionSeeds = 2
	// fewestFrames is the least kmin. Lower ones gain only from how evenly the model's NICs pace, and mark frames that merely meet.
	fewestFrames = 4
	// longestDrain bounds the thresholds where the buffer hardly does.
	longestDrain = 500 * units.Microsecond
)

// Options says what to search for. The zero value is a sound start.
type Options struct {
	// Goal is by default Finish where the scenario is a job and no Utilization is given, and otherwise Queue.
	Goal Goal
	// Across replaces the usual conditions with each combination of its values. Alone leaves only the given scenario.
	Across []sweep.Axis
	Alone  bool
	// Utilization is the least that the bottleneck must keep. The default is 97%.
	Utilization units.Probability
	// NIC searches DCQCN's ai, hai, rate_timer and g too.
	NIC bool
	// Runs is how many runs of the given scenario the search may take before it takes no further step. The default is 200, or 400 with NIC.
	Runs int
	// Jobs is how many run at once. The default is one for each core.
	Jobs int
	// Configs are the switches' own files that the scenario was made from. Lines for their systems edit them.
	Configs []*importer.Config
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
	// Objective is what was made small, and Tolerance the share of its speed that an answer may cost under a condition.
	Objective Goal    `json:"goal"`
	Tolerance float64 `json:"tolerance"`
	// Kept is set where the answer is to keep the present settings. After is then Before, and BestOther the best of the others, if any were tried.
	Kept      bool     `json:"kept"`
	BestOther *Outcome `json:"best_other"`
	// Harms is set where the answer mends broken settings, and is slower than they are under some condition.
	Harms bool `json:"harms"`
	// Met is set where there is an answer: After, which met the goal on every one of its fresh seeds.
	Met         bool   `json:"met"`
	Interrupted bool   `json:"interrupted"`
	Summary     string `json:"summary"`
	Runs        int    `json:"runs"`
	// Before is the scenario as given, and After the winner, or else the closest
	// try, on the same seeds. An interrupted search may lack either.
	Before *Outcome `json:"before"`
	After  *Outcome `json:"after"`
	// Margins sets After, or else BestOther, against Before under each condition. The first is the given scenario.
	Margins []Margin     `json:"margins"`
	Assumed []Assumption `json:"assumed"`
	// Partial is the answer as a partial scenario in YAML; it is empty unless Met.
	Partial string `json:"partial_scenario"`
	// Findings are lint's, on the scenario with After's settings.
	Findings []result.Finding `json:"findings"`
	Paste    []Snippet        `json:"paste"`
}

// Run searches, in memory. If ctx ends first, it returns the best so far, unconfirmed, and no error.
func Run(ctx context.Context, sc *scenario.Scenario, o Options) (*Result, error) {
	if err := cmp.Or(sc.Verify(), checkSenders(sc), o.check(sc)); err != nil {
		return nil, err
	}
	s, err := newSearch(sc, o)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Schema: schema, Name: sc.Name, Goal: s.aim.utilization, Objective: s.aim.goal, Tolerance: s.aim.tolerance(),
		Margins: []Margin{}, Assumed: []Assumption{}, Findings: []result.Finding{}, Paste: []Snippet{},
	}
	err = s.solve(ctx, r, o)
	if r.Runs = s.runs; err == nil {
		return r, nil
	} else if ctx.Err() == nil {
		return nil, err
	}
	r.Met, r.Kept, r.Partial, r.Interrupted, r.Summary = false, false, "", true, "The search was interrupted, so nothing is confirmed."
	if r.After == nil && len(s.ranking) > 0 {
		c := s.ranking[0]
		r.After = s.aim.summarize(c.settings, s.given.seeds[:len(c.samples)], c.samples)
	}
	return r, nil
}

func newSearch(sc *scenario.Scenario, o Options) (s *search, err error) {
	goal := Queue
	if job.Is(sc) && o.Utilization == 0 {
		goal = Finish
	}
	s = &search{tried: map[position]bool{}, budget: defaultRuns, bench: &bench{
		given: &condition{name: "as given", scenario: sc, seeds: seedsFrom(sc.Seed, searchSeeds)},
		aim:   aim{goal: cmp.Or(o.Goal, goal), utilization: cmp.Or(o.Utilization, defaultGoal)},
		jobs:  cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)), onProgress: o.OnProgress, stage: Searching, done: map[trial]sample{},
	}}
	if o.NIC {
		s.budget *= 2
	}
	if s.budget = cmp.Or(o.Runs, s.budget); len(o.Across) > 0 {
		s.conditions, err = across(sc, o.Across)
	}
	return s, err
}

// checkSenders refuses other controllers, for which neither the ladders nor the conditions were made.
func checkSenders(s *scenario.Scenario) error {
	var others []string
	for _, f := range s.Flows {
		for _, id := range slices.Concat(f.From, f.Among) {
			switch controller := s.Nodes[id].Host.NIC.Controller; {
			case f.Op == scenario.UDP:
			case controller == "dcqcn":
				return nil
			case !slices.Contains(others, controller):
				others = append(others, controller)
			}
		}
	}
	if others == nil {
		return nil
	}
	return fmt.Errorf("tune searches ECN thresholds for DCQCN, and no sender here runs it: their nic.controller is %s; try values of your own with 'rocelab sweep --vary KEY=A,B,C'", advice.Join(others))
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
	case o.Goal != "" && o.Goal != Queue && o.Goal != Finish:
		return fmt.Errorf("--goal %.40q: use queue or finish, or a utilization such as 95%%", o.Goal)
	case o.Goal == Finish && o.Utilization != 0:
		return errors.New("--utilization belongs to --goal queue, and --goal finish goes by the job's time alone; drop one")
	case o.Goal == Finish && !slices.ContainsFunc(s.Flows, job.Sized):
		return errors.New("--goal finish needs a job, and no RoCE flow here has a size; give one, as in --set flows.NAME.size=10MB, or use --goal queue")
	case o.Alone && len(o.Across) > 0:
		return errors.New("--across none leaves no room for another --across; drop one")
	case o.NIC && s.NIC.Controller != "dcqcn":
		return fmt.Errorf("--nic searches nic.dcqcn, and nic.controller is %s; make that dcqcn, and name the other controller under hosts", s.NIC.Controller)
	case o.NIC && s.NIC.DCQCN == nil:
		return errors.New("--nic has nothing to search while nic.dcqcn is off; add --set nic.dcqcn=on")
	}
	return nil
}

func (s *search) solve(ctx context.Context, r *Result, o Options) error {
	at, err := s.prepare(ctx, o)
	if err != nil {
		return err
	}
	f, err := s.unbeatable(ctx)
	if f == nil && err == nil {
		f, err = s.find(ctx, at)
	}
	if err != nil {
		return err
	} else if f == nil {
		r.Summary = "No thresholds pass lint here, so mend that first. Of the last tried: " + s.objection
		return nil
	}
	v, err := s.decide(ctx, r, f, at)
	if err != nil {
		return err
	}
	findings, err := s.lint(v)
	if err != nil {
		return err
	}
	if r.Findings = append(r.Findings, findings...); r.Met {
		assumed, err := s.assumptions(ctx, v, at, f.seeds[:conditionSeeds])
		if err != nil {
			return err
		}
		untimed, err := s.untimed(ctx, v, f.seeds)
		if err != nil {
			return err
		}
		r.Assumed, r.Summary = assumed, r.Summary+untimed
	}
	if r.Summary += s.caveats(r); !r.Met {
		return nil
	}
	snippets, err := s.paste(ctx, r, at, o)
	r.Paste = append(r.Paste, snippets...)
	return err
}

// unbeatable runs the present settings, and makes them the finalist if no queue at all would be a slight gain.
func (s *search) unbeatable(ctx context.Context) (*finalist, error) {
	for _, c := range s.order {
		if !c.own && c != s.given {
			continue
		}
		samples, err := s.measure(ctx, c.trials(Settings{}, c.seeds))
		if err != nil || !s.aim.summarize(Settings{}, c.seeds, samples).Met {
			return nil, err
		} else if c == s.given {
			s.present = samples
		}
	}
	f := &finalist{seeds: seedsFrom(s.given.scenario.Seed+searchSeeds, freshSeeds)}
	samples, err := s.measure(ctx, s.given.trials(Settings{}, f.seeds))
	if err != nil {
		return nil, err
	}
	fresh := s.aim.summarize(Settings{}, f.seeds, samples)
	if !fresh.Met {
		s.present = nil
	}
	if queue := float64(fresh.QueueMean); !fresh.Met || s.aim.goal != Queue || queue >= s.aim.slight(queue) {
		return nil, nil
	}
	s.stage = Confirming
	f.margins, err = s.margins(ctx, Settings{}, f.seeds)
	return f, err
}

// find is nil if lint allows nothing.
func (s *search) find(ctx context.Context, at place) (*finalist, error) {
	starts := s.starts()
	if at.settings != nil {
		starts = append(starts, s.nearest(*at.settings))
	}
	if err := s.try(ctx, starts); err != nil || len(s.ranking) == 0 {
		return nil, err
	}
	if err := s.improve(ctx); err != nil {
		return nil, err
	}
	s.stage = Confirming
	return s.confirm(ctx)
}

func seedsFrom(first uint64, n int) (seeds []uint64) {
	for i := range uint64(n) {
		seeds = append(seeds, first+i)
	}
	return seeds
}
