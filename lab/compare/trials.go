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

	"rocelab/lab"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const firstSeeds, usualSeeds, mostSeeds = 5, 40, 1000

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
	// unfinished names the entries that finished no round.
	unfinished []string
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
	out := run{verdict: r.Verdict, readings: measure(r), doubts: catalog.Questioning(r), errors: errorCodes(r), unfinished: job.Unfinished(r)}
	if keep {
		out.first = r
	}
	return out, nil
}

// unfinished names the entries that finished no round in some run.
func unfinished(runs []run) []string {
	return advice.Gather(runs, func(r run) []string { return r.unfinished })
}

// noRound words what unfinished gave.
func noRound(entries []string) string {
	return "no round of " + advice.List(entries) + " finishes"
}

// letItFinish is the fix for that.
const letItFinish = "give a longer duration or a smaller size, or if 'rocelab run' shows that it is stuck, mend that"

func worstVerdict(runs []run) result.Verdict {
	return advice.Worst(runs, func(r run) result.Verdict { return r.verdict }).verdict
}
