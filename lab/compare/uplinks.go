package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/tune"
)

const (
	usualGoal = 0.95
	// tuneRuns keeps each search short, since there may be several.
	tuneRuns = 60
)

// UplinkOptions says how to search for the fewest uplinks.
type UplinkOptions struct {
	Budget
	// Goal is the share of its best speed that the workload must keep. The default is 95%.
	Goal units.Probability
	// Price is that of one transceiver, in any currency.
	Price float64
	// PresentOnly leaves out the tuned settings.
	PresentOnly bool
}

// Sizing is how a workload fares as uplinks are taken away.
type Sizing struct {
	Schema  int               `json:"schema"`
	Name    string            `json:"name"`
	Goal    units.Probability `json:"goal"`
	Summary string            `json:"summary"`
	// Options has the fabric as given first, and then ever fewer uplinks.
	Options []Candidate `json:"options"`
	// Present is the fewest uplinks that keep the goal with the settings as given. Tuned is nil unless tuned ones allow fewer still.
	Present  Saving   `json:"present"`
	Tuned    *Saving  `json:"tuned"`
	Warnings []string `json:"warnings"`
}

// Candidate is one number of uplinks, with the settings as given.
type Candidate struct {
	// Uplinks are those of one leaf, and Links those of all.
	Uplinks int `json:"uplinks"`
	Spines  int `json:"spines"`
	Links   int `json:"links"`
	Performance
	// Tuned is nil where no tuned settings were tried.
	Tuned *Performance `json:"tuned"`

	shape []string
}

// Performance is the speed of the part of the workload that suffers most, as a share of that under the best option.
type Performance struct {
	// ShareOfBest is zero, in an interval of all shares, where a job did not finish.
	ShareOfBest float64 `json:"share_of_best"`
	Low         float64 `json:"ci95_low"`
	High        float64 `json:"ci95_high"`
	// MeetsGoal needs all of the interval to, and no unfinished job, and no loss or deadlock that the fabric as given does not have.
	MeetsGoal bool `json:"meets_goal"`
	// Figure labels that part, and Verdict is the worst of any seed.
	Figure  string         `json:"figure"`
	Verdict result.Verdict `json:"verdict"`
	Doubts  []string       `json:"doubts"`
	Seeds   int            `json:"seeds"`
	// Partial holds tuned settings as a partial scenario in YAML.
	Partial string `json:"partial_scenario,omitempty"`

	broken     bool
	unfinished []string
}

// Saving is an answer, against the fabric as given.
type Saving struct {
	Uplinks           int `json:"uplinks"`
	LinksSaved        int `json:"links_saved"`
	TransceiversSaved int `json:"transceivers_saved"`
	// CostSaved is nil without a price.
	CostSaved *float64 `json:"cost_saved"`
}

// sizer is one search.
type sizer struct {
	*bench
	Sizing
	given *variant
	// best is the speed of the best option, as a share of the given fabric's.
	best float64
}

// Uplinks runs a leaf_spine or rail fabric with ever fewer uplinks, in memory. If ctx ends first, there is no result.
func Uplinks(ctx context.Context, layers []*scenario.Layer, o UplinkOptions) (*Sizing, error) {
	if !(o.Goal >= 0 && o.Goal < 1) {
		return nil, fmt.Errorf("--goal %v: give a share below 100%%, which noise alone would miss", o.Goal)
	} else if !(o.Price >= 0 && o.Price <= 1e12) {
		return nil, fmt.Errorf("--price %v: give that of one transceiver, from 0 to 1e12", o.Price)
	}
	given, err := newVariant(layers)
	if err != nil {
		return nil, err
	}
	s := &sizer{given: given, best: 1, Sizing: Sizing{Schema: schema, Name: given.scenario.Name, Goal: cmp.Or(o.Goal, usualGoal), Warnings: []string{}}}
	if s.bench, err = newBench(o.Budget, given.scenario.Seed); err != nil {
		return nil, err
	}
	if err := s.tryAll(ctx); err != nil {
		return nil, err
	}
	// An option below one that misses the goal met it by luck.
	last := slices.IndexFunc(s.Options, func(x Candidate) bool { return x.MeetsGoal })
	for last >= 0 && last+1 < len(s.Options) && s.Options[last+1].MeetsGoal {
		last++
	}
	last = max(last, 0)
	s.Present = s.saving(last, o.Price)
	for i := last + 1; i < len(s.Options) && !o.PresentOnly; i++ {
		if err := s.tune(ctx, &s.Options[i]); err != nil {
			return nil, err
		} else if t := s.Options[i].Tuned; t == nil || !t.MeetsGoal {
			break
		}
		s.Tuned = new(s.saving(i, o.Price))
	}
	s.explain(last)
	return &s.Sizing, nil
}

// shapes lists the ways to have fewer uplinks: first fewer links to each spine, then fewer spines.
func shapes(given *scenario.Scenario) (all [][]string, err error) {
	keys, err := settingsOf(given)
	if err != nil {
		return nil, err
	}
	for _, topology := range []string{"topology.leaf_spine.", "topology.rail."} {
		spines, _ := strconv.Atoi(keys[topology+"spines"]) // absent is none
		each, _ := strconv.Atoi(keys[topology+"uplink.count"])
		for each = max(each, 1); spines > 0; {
			all = append(all, []string{fmt.Sprint(topology, "spines=", spines), fmt.Sprint(topology, "uplink.count=", each)})
			if each > 1 {
				each--
			} else {
				spines--
			}
		}
	}
	if all == nil {
		return nil, errors.New("uplinks needs a topology of leaf_spine, or of rail with spines; describe the fabric so, with the most uplinks that you would buy")
	}
	return all, nil
}

// candidateOf counts the cables between switches.
func candidateOf(s *scenario.Scenario, shape []string) Candidate {
	o := Candidate{shape: shape}
	for _, n := range s.Nodes {
		if n.Host != nil {
			continue
		} else if strings.HasPrefix(n.Name, "spine") {
			o.Spines, o.Links = o.Spines+1, o.Links+len(n.Ports)
			continue
		}
		up := 0
		for _, p := range n.Ports {
			if s.Nodes[p.Peer.Node].Host == nil {
				up++
			}
		}
		o.Uplinks = max(o.Uplinks, up)
	}
	return o
}

// tryAll measures every option with the settings as given.
func (s *sizer) tryAll(ctx context.Context) error {
	all, err := shapes(s.given.scenario)
	if err != nil {
		return err
	}
	if err := s.extend(ctx, s.looks[0], s.given); err != nil {
		return err
	}
	if !slices.ContainsFunc(s.given.runs[0].first.Ports, func(p result.Port) bool { return strings.HasPrefix(p.Name, "spine") && p.Utilization > 0 }) {
		return errors.New("no traffic crosses a spine, so it says nothing of the uplinks; add flows between hosts of different leaves")
	}
	for i, shape := range all {
		v := s.given
		if i > 0 {
			if v, err = newVariant(s.given.layers, shape...); err != nil {
				s.Warnings = append(s.Warnings, fmt.Sprintf("Nothing from %s down was tried, as the scenario does not allow it: %v", strings.Join(shape, ", "), err))
				break
			}
		}
		option := candidateOf(v.scenario, shape)
		if option.Performance, err = s.measure(ctx, v); err != nil {
			return err
		}
		s.Options = append(s.Options, option)
	}
	for _, o := range s.Options {
		if !o.broken && o.Low > 1 {
			s.best = max(s.best, o.ShareOfBest)
		}
	}
	for i := range s.Options {
		x := &s.Options[i].Performance
		s.scale(x)
		// What is faster by noise alone is as good as the best.
		x.ShareOfBest, x.Low, x.High = min(x.ShareOfBest, 1), min(x.Low, 1), min(x.High, 1)
	}
	return nil
}

// scale turns shares of the given fabric's speed into shares of the best.
func (s *sizer) scale(x *Performance) {
	x.ShareOfBest, x.Low, x.High = x.ShareOfBest/s.best, x.Low/s.best, x.High/s.best
	x.MeetsGoal = !x.broken && x.Low >= float64(s.Goal)
}

// measure holds a variant against the fabric as given, with more seeds while the goal lies within the interval.
func (s *sizer) measure(ctx context.Context, v *variant) (x Performance, err error) {
	for _, seeds := range s.looks {
		if err := s.extend(ctx, seeds, slices.Compact([]*variant{s.given, v})...); err != nil {
			return x, err
		}
		if entries := unfinished(s.given.runs); len(entries) > 0 {
			return x, fmt.Errorf("%s on the fabric as given, so there is no speed to keep; %s", noRound(entries), letItFinish)
		}
		x = performance(s.given.runs[:seeds], v.runs[:seeds], len(s.looks))
		if goal := float64(s.Goal) * s.best; x.broken || x.Low >= goal || x.High < goal {
			break
		}
	}
	return x, nil
}

func performance(given, runs []run, looks int) Performance {
	x := Performance{ShareOfBest: math.Inf(1), Low: math.Inf(1), High: math.Inf(1), Verdict: worstVerdict(runs), Seeds: len(runs), Doubts: advice.Gather(runs, func(r run) []string { return r.doubts })}
	x.broken = advice.StepsDown(x.Verdict) >= advice.StepsDown(result.Lossy) && advice.StepsDown(x.Verdict) > advice.StepsDown(worstVerdict(given))
	if x.unfinished = unfinished(runs); len(x.unfinished) > 0 {
		x.ShareOfBest, x.Low, x.High, x.Figure, x.broken = 0, 0, 1, "unfinished flows", true
		return x
	}
	for _, p := range pairs(given, runs, looks) {
		old := stat.Mean(p.old, nil)
		if p.role != throughput && p.role != entry || old == 0 {
			continue
		}
		share := func(difference float64) float64 {
			if p.moreIsBetter {
				return max(old+difference, 0) / old
			}
			return old / max(old+difference, old/1000)
		}
		mean, low, high := p.interval(looks)
		if share(mean) < x.ShareOfBest {
			x.ShareOfBest, x.Figure = share(mean), p.label
		}
		x.Low, x.High = min(x.Low, share(low), share(high)), min(x.High, max(share(low), share(high)))
	}
	if x.Figure == "" {
		x.ShareOfBest, x.Low, x.High, x.broken = 0, 0, 0, true
	}
	return x
}

// tune searches on seeds of its own, so that the answer is measured on ones that had no part in the choice.
func (s *sizer) tune(ctx context.Context, o *Candidate) error {
	v, err := newVariant(s.given.layers, append(slices.Clone(o.shape), fmt.Sprintf("seed=%d", s.seed+mostSeeds))...)
	if err != nil {
		return err
	}
	found, err := tune.Run(ctx, v.scenario, tune.Options{Alone: true, Runs: tuneRuns, Jobs: s.Jobs, OnProgress: func(tune.Progress) { s.count(1) }})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		s.Warnings = append(s.Warnings, fmt.Sprintf("Nothing was tuned: %v.", err))
		return nil
	case !found.Met || found.Kept:
		s.Warnings = append(s.Warnings, fmt.Sprintf("At %s, tune found no better settings than the present ones.", uplinks(o.Uplinks)))
		return nil
	}
	layer, err := scenario.Parse("tuned", []byte(found.Partial))
	if err == nil {
		v, err = newVariant(append(v.layers, layer))
	}
	if err != nil {
		return err
	}
	x, err := s.measure(ctx, v)
	s.scale(&x)
	x.Partial, o.Tuned = found.Partial, &x
	return err
}

func (s *sizer) saving(option int, price float64) Saving {
	links := s.Options[0].Links - s.Options[option].Links
	saving := Saving{Uplinks: s.Options[option].Uplinks, LinksSaved: links, TransceiversSaved: 2 * links}
	if price > 0 {
		saving.CostSaved = new(price * float64(saving.TransceiversSaved))
	}
	return saving
}
