package tune

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// bench runs scenarios under many settings, each once.
type bench struct {
	given      *condition
	reach      reach
	aim        aim
	jobs       int
	onProgress func(Progress)

	mu    sync.Mutex
	stage Stage
	done  map[trial]sample
	// runs counts them all, and spent those of the given scenario.
	runs, spent int
}

// trial is one run. Zero settings stand for the scenario's own.
type trial struct {
	under    *condition
	settings Settings
	seed     uint64
}

func (c *condition) trials(v Settings, seeds []uint64) (trials []trial) {
	for _, seed := range seeds {
		trials = append(trials, trial{c, v, seed})
	}
	return trials
}

func (b *bench) measure(ctx context.Context, trials []trial) ([]sample, error) {
	var todo []trial
	listed := map[trial]bool{}
	for _, t := range trials {
		if _, ok := b.done[t]; !ok && !listed[t] {
			todo, listed[t] = append(todo, t), true
		}
	}
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(b.jobs)
	for _, t := range todo {
		workers.Go(func() error {
			_, err := b.run(ctx, t)
			return err
		})
	}
	err := workers.Wait()
	samples := make([]sample, len(trials))
	for i, t := range trials {
		samples[i] = b.done[t]
	}
	return samples, err
}

func (b *bench) run(ctx context.Context, t trial) (*result.Result, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	seed, err := scenario.Set(fmt.Sprintf("seed=%d", t.seed))
	if err != nil {
		return nil, err
	}
	s, err := t.under.scenario.With(seed)
	if err == nil && t.settings != (Settings{}) {
		s, err = b.reach.apply(s, t.settings)
	}
	var r *result.Result
	if err == nil {
		r, err = lab.Run(ctx, s, lab.Options{Jobs: 1})
	}
	if err != nil && t.under != b.given {
		return nil, fmt.Errorf("under the condition %.200q: %w", t.under.name, err)
	} else if err != nil {
		return nil, err
	} else if r.Ended == result.Interrupted {
		return nil, ctx.Err()
	}
	kept := sampleOf(r)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.done[t] = kept; t.under == b.given {
		b.spent++
	}
	if b.runs++; b.onProgress != nil {
		b.onProgress(Progress{Stage: b.stage, Runs: b.runs})
	}
	return r, nil
}
