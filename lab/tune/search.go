package tune

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/lint"
	"rocelab/lab/result"
)

// candidate is a position that lint allows, with its runs on the first of the search's seeds.
type candidate struct {
	position
	settings Settings
	samples  []sample
	// checked counts the seeds on which each condition has been run.
	checked map[*condition]int

	// The rest ranks it, in this order. What has not been run yet counts in its favour.
	// miss is the worst shortfall from the goal, and idle is set where it gains too little on present settings that meet it.
	miss float64
	idle bool
	harm float64
	// unmet holds the conditions, other than bursts, under which it misses the goal.
	unmet map[*condition]bool
	// narrow is how far it is from meeting the goal with room to spare.
	narrow   float64
	warnings int
	cost     float64
}

func better(a, b *candidate) int {
	idle := 0
	if a.idle && !b.idle {
		idle = 1
	} else if b.idle && !a.idle {
		idle = -1
	}
	return cmp.Or(cmp.Compare(a.miss, b.miss), idle, cmp.Compare(a.harm, b.harm), len(a.unmet)-len(b.unmet),
		cmp.Compare(a.narrow, b.narrow), a.warnings-b.warnings, cmp.Compare(a.cost, b.cost))
}

// search is a pattern search from the best of a coarse grid. Marking is random,
// so a candidate gets one seed, and must hold on all of them to lead. Its course
// depends on the results alone, and not on the cores or their speed.
type search struct {
	*bench
	space
	// tolerated holds the codes of the lint errors that no threshold mends.
	tolerated []string
	// broken is set where the present settings drop, deadlock, or run on PFC with marking that lint calls an error.
	broken bool
	// roomy is the highest kmax that is well clear of the pause line.
	roomy units.Bytes
	// objection is why the last settings to be turned down were.
	objection  string
	conditions []*condition
	// order has the conditions and the given scenario, with the last to unseat a leader first.
	order []*condition
	// present is the runs of the scenario's own settings, if they meet the goal wherever it is sought.
	present []sample
	budget  int
	tried   map[position]bool
	ranking []*candidate
}

// improve descends from the leader. A noisy scenario has false minima, so
// before it gives up on the goal it spends the rest of its runs on a finer grid.
func (s *search) improve(ctx context.Context) error {
	const batch = 16
	if err := s.descend(ctx, 4, 2, 1); err != nil {
		return err
	}
	for positions := range slices.Chunk(s.everywhere(), batch) {
		if c := s.ranking[0]; c.miss+c.harm == 0 || s.exhausted() {
			break
		}
		if err := s.try(ctx, positions); err != nil {
			return err
		}
	}
	return s.descend(ctx, 2, 1)
}

func (s *search) exhausted() bool { return s.spent >= s.budget || s.runs/runsPerTry >= s.budget }

// descend moves to the best neighbour until there is none, with ever shorter steps.
func (s *search) descend(ctx context.Context, steps ...int) error {
	for _, step := range steps {
		for !s.exhausted() {
			leader := s.ranking[0]
			if err := s.try(ctx, s.neighbours(leader.position, step)); err != nil {
				return err
			}
			if s.ranking[0] == leader {
				break
			}
		}
	}
	return nil
}

func (s *search) try(ctx context.Context, positions []position) error {
	var fresh []*candidate
	var trials []trial
	for _, p := range positions {
		if s.tried[p] || p[kmin] >= p[kmax] {
			continue
		}
		s.tried[p] = true
		v := s.settings(p)
		if warnings, ok := s.vet(v); ok {
			c := &candidate{position: p, settings: v, warnings: warnings, checked: map[*condition]int{}, unmet: map[*condition]bool{}}
			fresh, trials = append(fresh, c), append(trials, trial{s.given, v, s.given.seeds[0]})
		}
	}
	samples, err := s.measure(ctx, trials)
	if err != nil {
		return err
	}
	for i, c := range fresh {
		s.score(c, samples[i])
	}
	s.ranking = append(s.ranking, fresh...)
	return s.settle(ctx)
}

// settle gives the leader its remaining seeds and conditions, until one leads that has had them all.
func (s *search) settle(ctx context.Context) error {
	for len(s.ranking) > 0 {
		slices.SortStableFunc(s.ranking, better)
		c := s.ranking[0]
		due := -1
		if c.miss == 0 && !c.idle {
			due = slices.IndexFunc(s.order, func(under *condition) bool { return c.checked[under] < len(under.seeds) })
		}
		// The condition that unseated the last leader is the likeliest to unseat this one.
		if next := s.given.seeds[len(c.samples):]; len(next) > 0 && due != 0 {
			// Two seeds at a time are enough to unseat most false leaders.
			samples, err := s.measure(ctx, s.given.trials(c.settings, next[:min(2, len(next))]))
			if err != nil {
				return err
			}
			s.score(c, samples...)
		} else if due < 0 {
			break
		} else if err := s.check(ctx, c, due); err != nil {
			return err
		}
	}
	return nil
}

// check asks for a third of the tolerance to spare, since the best candidate lies at its very edge.
func (s *search) check(ctx context.Context, c *candidate, due int) error {
	under := s.order[due]
	m, err := s.margin(ctx, under, c.settings, under.seeds)
	if err != nil {
		return err
	}
	unmet := !under.sudden && !m.After.Met
	if c.checked[under] = len(under.seeds); unmet {
		c.unmet[under] = true
	}
	harm := m.harm(job.Tolerated / 3)
	if s.broken && under.sudden && !m.HarmBeyondSpeed && harm > 0 {
		// Every mend slows some burst. That must not outweigh a steady loss, nor push the ramp up against the pause line.
		if harm = min(harm, 1) / 1000; c.settings.Kmax > s.roomy {
			harm += 1.0 / 1000
		}
	}
	if harm > c.harm || unmet {
		c.harm, s.order = max(c.harm, harm), slices.Insert(slices.Delete(s.order, due, due+1), 0, under)
	}
	return nil
}

// score asks for two standard deviations above the goal, since the shortest
// queue lies at the very edge of it, where the next seed may fall either side.
func (s *search) score(c *candidate, more ...sample) {
	c.samples = append(c.samples, more...)
	c.cost = stat.Mean(column(c.samples, s.aim.cost), nil)
	c.miss = slices.Max(column(c.samples, s.aim.shortfall))
	if mean, deviation := stat.MeanStdDev(column(c.samples, utilizationOf), nil); s.aim.goal == Queue && len(c.samples) > 1 {
		c.narrow = max(float64(s.aim.utilization)-(mean-2*deviation), 0)
	}
	if n := min(len(c.samples), len(s.present)); n > 0 {
		// Seeds differ more than settings do, so only the same ones are compared.
		was := stat.Mean(column(s.present[:n], s.aim.cost), nil)
		gain := was - stat.Mean(column(c.samples[:n], s.aim.cost), nil)
		c.cost, c.idle = -gain/max(was, 1), gain < s.aim.slight(was)
	}
}

// vet keeps to what a scenario can hold and lint passes, and counts lint's warnings.
func (s *search) vet(v Settings) (warnings int, ok bool) {
	findings, err := s.lint(v)
	for _, f := range findings {
		if f.Severity == result.Error && !slices.Contains(s.tolerated, f.Code) {
			s.objection = f.Message
			return 0, false
		} else if f.Severity == result.Warning {
			warnings++
		}
	}
	if err != nil {
		s.objection = err.Error()
	}
	return warnings, err == nil
}

func (b *bench) lint(v Settings) ([]result.Finding, error) {
	tuned, err := b.given.scenario, error(nil)
	if v != (Settings{}) {
		if tuned, err = b.reach.apply(tuned, v); err != nil {
			return nil, err
		}
	}
	report, err := lint.Check(tuned)
	if err != nil {
		return nil, err
	}
	return report.Findings, nil
}
