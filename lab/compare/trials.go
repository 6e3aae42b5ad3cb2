package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"rocelab/lab"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const (
	firstSeeds, usualSeeds, mostSeeds = 5, 40, 1000
	// risk is the chance that any interval, at any look, misses the truth.
	risk = 0.05
)

// Budget bounds the work.
type Budget struct {
	// Seeds is the most that a variant gets, counting up from the scenario's. The default is 40.
	Seeds int
	// Jobs is how many run at once. The default is one for each core.
	Jobs int
	// OnProgress, if set, is told the number of runs so far, by one goroutine at a time.
	OnProgress func(runs int)
}

// looks lists the numbers of seeds at which the answer is looked at. Each doubles the last.
func (b Budget) looks() (all []int, err error) {
	most := cmp.Or(b.Seeds, usualSeeds)
	if most < 2 || most > mostSeeds {
		return nil, fmt.Errorf("--seeds %d: give 2 to %d, since one seed shows nothing of the noise", most, mostSeeds)
	}
	for n := firstSeeds; n < most; n *= 2 {
		all = append(all, n)
	}
	return append(all, most), nil
}

// variant is one way to set the scenario up, with its runs so far in order of seed.
type variant struct {
	layers   []*scenario.Layer
	scenario *scenario.Scenario
	runs     []run
}

// run is what is kept of one.
type run struct {
	verdict        result.Verdict
	readings       []reading
	doubts, errors []string
	// first is the whole result, for the first seed alone.
	first *result.Result
}

func newVariant(layers []*scenario.Layer, assignments ...string) (_ *variant, err error) {
	v := &variant{layers: slices.Clone(layers)}
	for _, assignment := range append(assignments, "expect=null") {
		layer, err := scenario.Set(assignment)
		if err != nil {
			return nil, err
		}
		v.layers = append(v.layers, layer)
	}
	v.scenario, err = scenario.Resolve(v.layers...)
	return v, err
}

// bench runs variants on the same seeds.
type bench struct {
	Budget
	seed  uint64
	looks []int
	mu    sync.Mutex
	runs  int
}

func newBench(b Budget, seed uint64) (*bench, error) {
	looks, err := b.looks()
	if err == nil && seed > math.MaxUint64-2*mostSeeds {
		err = fmt.Errorf("seed %d leaves no room for the seeds after it; give a smaller one", seed)
	}
	return &bench{Budget: b, seed: seed, looks: looks}, err
}

func (b *bench) count(runs int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.runs += runs; b.OnProgress != nil {
		b.OnProgress(b.runs)
	}
}

// extend runs each variant until it has so many seeds.
func (b *bench) extend(ctx context.Context, seeds int, variants ...*variant) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(cmp.Or(max(b.Jobs, 0), runtime.GOMAXPROCS(0)))
	for _, v := range variants {
		had := len(v.runs)
		v.runs = append(v.runs, make([]run, max(seeds-had, 0))...)
		for i := had; i < seeds; i++ {
			into := &v.runs[i]
			workers.Go(func() (err error) {
				if *into, err = v.run(ctx, b.seed+uint64(i), i == 0); err == nil {
					b.count(1)
				}
				return err
			})
		}
	}
	return workers.Wait()
}

func (v *variant) run(ctx context.Context, seed uint64, keep bool) (run, error) {
	if ctx.Err() != nil {
		return run{}, ctx.Err()
	}
	seeded, err := newVariant(v.layers, fmt.Sprintf("seed=%d", seed))
	if err != nil {
		return run{}, err
	}
	r, err := lab.Run(ctx, seeded.scenario, lab.Options{Jobs: 1})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return run{}, err
	}
	out := run{verdict: r.Verdict, readings: measure(r), doubts: catalog.Questioning(r), errors: errorCodes(r)}
	if keep {
		out.first = r
	}
	return out, nil
}

func worstVerdict(runs []run) result.Verdict {
	return advice.Worst(runs, func(r run) result.Verdict { return r.verdict }).verdict
}

// gather lists, once each, the codes that any of some runs has.
func gather(runs []run, of func(run) []string) []string {
	codes := []string{}
	for _, r := range runs {
		codes = append(codes, of(r)...)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// pair is one figure of two variants, seed by seed.
type pair struct {
	gauge
	old, new []float64
}

// pairs has the figures that every run of both sides gave.
func pairs(old, new []run) (all []pair) {
	column := func(runs []run, key string) (values []float64) {
		for _, r := range runs {
			if i := slices.IndexFunc(r.readings, func(x reading) bool { return x.key == key }); i >= 0 {
				values = append(values, r.readings[i].value)
			}
		}
		return values
	}
	timed := false
	for _, x := range old[0].readings {
		p := pair{x.gauge, column(old, x.key), column(new, x.key)}
		// A job's rate and what is left of it stand in for a time that some run lacks.
		if len(p.old) == len(old) && len(p.new) == len(new) && !(timed && (x.key == jobRateKey || x.key == unfinishedKey)) {
			all, timed = append(all, p), timed || x.key == timeKey
		}
	}
	return all
}

// differences are new less old.
func (p pair) differences() []float64 {
	d := slices.Clone(p.new)
	for i := range d {
		d[i] -= p.old[i]
	}
	return d
}

// interval bounds the mean difference by Student's t. The risk is split evenly among so many intervals.
func (p pair) interval(among int) (mean, low, high float64) {
	mean, deviation := stat.MeanStdDev(p.differences(), nil)
	n := float64(len(p.old))
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-risk/2/float64(among)) * deviation / math.Sqrt(n)
	return mean, mean - half, mean + half
}
