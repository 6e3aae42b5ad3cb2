package tune

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// bench runs one scenario under many settings.
type bench struct {
	scenario   *scenario.Scenario
	reach      reach
	goal       units.Probability
	jobs       int
	onProgress func(Progress)

	mu    sync.Mutex
	stage Stage
	runs  int
}

// job has no settings for the scenario as it stands.
type job struct {
	settings *Settings
	seed     uint64
}

func onSeeds(v *Settings, seeds []uint64) (jobs []job) {
	for _, seed := range seeds {
		jobs = append(jobs, job{v, seed})
	}
	return jobs
}

func (b *bench) measure(ctx context.Context, jobs []job) ([]sample, error) {
	samples := make([]sample, len(jobs))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(b.jobs)
	for i, j := range jobs {
		workers.Go(func() error {
			r, err := b.run(ctx, j)
			if err == nil {
				samples[i] = sampleOf(r)
			}
			return err
		})
	}
	return samples, workers.Wait()
}

func (b *bench) outcome(ctx context.Context, v *Settings, seeds []uint64) (*Outcome, error) {
	samples, err := b.measure(ctx, onSeeds(v, seeds))
	if err != nil {
		return nil, err
	}
	return summarize(v, seeds, samples, b.goal), nil
}

func (b *bench) run(ctx context.Context, j job) (*result.Result, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	seed, err := scenario.Set(fmt.Sprintf("seed=%d", j.seed))
	if err != nil {
		return nil, err
	}
	s, err := b.scenario.With(seed)
	if err == nil && j.settings != nil {
		s, err = b.reach.apply(s, *j.settings)
	}
	if err != nil {
		return nil, err
	}
	r, err := lab.Run(ctx, s, lab.Options{Jobs: 1})
	if err != nil {
		return nil, err
	} else if r.Ended == result.Interrupted {
		return nil, ctx.Err()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.runs++; b.onProgress != nil {
		b.onProgress(Progress{Stage: b.stage, Runs: b.runs})
	}
	return r, nil
}
