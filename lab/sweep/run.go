package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"rocelab/lab"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Options says what to sweep.
type Options struct {
	Vary []Axis
	// Seeds is how many each point gets, counting up from the scenario's. The default is 3.
	Seeds int
	// Metrics are keys of a run's result to keep beside the usual ones.
	Metrics []string
	Shard   Shard
	// Jobs is how many run at once. The default is one for each core.
	Jobs int
	// Dir, if set, keeps each run as it finishes, and gives back those of an earlier try.
	Dir string
	// Release is kept with each run, so that a result which mixes releases can say so.
	Release string
	// OnProgress, if set, is called at the start and after each run, by one goroutine at a time.
	OnProgress func(Progress)
}

// Shard is part Index, counted from 1, Of so many equal parts of a sweep's runs. The zero Shard is all of them.
type Shard struct{ Index, Of int }

// has deals runs out in turn, so that slow corners of the grid are shared.
func (s Shard) has(run int) bool { return s.Of == 0 || run%s.Of == s.Index-1 }

// Progress counts the runs of one shard.
type Progress struct {
	// Done includes those that were Resumed from the folder.
	Done, Resumed, Total int
}

// Run sweeps the scenario that layers make, in memory. If ctx ends first, it
// returns the runs that finished, and no error.
func Run(ctx context.Context, layers []*scenario.Layer, o Options) (*Result, error) {
	if s := o.Shard; s != (Shard{}) && (s.Index < 1 || s.Index > s.Of) {
		return nil, fmt.Errorf("there is no shard %d of %d; they count from 1", s.Index, s.Of)
	}
	g, err := newGrid(ctx, layers, o)
	if err != nil {
		return nil, err
	}
	s, err := openStore(o.Dir, &g.definition)
	if err != nil {
		return nil, err
	}
	defer s.close()

	var progress Progress
	var todo []runID
	for point := range g.points() {
		for i := 0; i < len(g.Seeds) && g.Impossible[point] == ""; i++ {
			if id := (runID{point, g.Seeds[i]}); o.Shard.has(point*len(g.Seeds) + i) {
				if progress.Total++; s.runs[id] == nil {
					todo = append(todo, id)
				}
			}
		}
	}
	progress.Resumed = progress.Total - len(todo)
	var reporting sync.Mutex
	advance := func(runs int) {
		reporting.Lock()
		defer reporting.Unlock()
		if progress.Done += runs; o.OnProgress != nil {
			o.OnProgress(progress)
		}
	}
	advance(progress.Resumed)

	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(cmp.Or(max(o.Jobs, 0), runtime.GOMAXPROCS(0)))
	for i := 0; i < len(todo) && ctx.Err() == nil; i++ {
		workers.Go(func() error {
			r := g.run(ctx, todo[i])
			if r == nil {
				return nil
			}
			r.Release = o.Release
			if err := s.add(r); err != nil {
				return err
			}
			advance(1)
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	r, err := s.finish()
	if r != nil {
		r.Warnings = append(r.Warnings, g.warnings...)
	}
	return r, err
}

// run returns nil if it was interrupted, since part of a run is no measurement.
func (g *grid) run(ctx context.Context, id runID) *record {
	var r *result.Result
	s, err := g.scenario(id.Point, fmt.Sprintf("seed=%d", id.Seed))
	if err == nil {
		r, err = lab.Run(ctx, s, lab.Options{Jobs: 1})
	}
	if err != nil {
		return &record{runID: id, Error: strings.ReplaceAll(err.Error(), "\n", "; "), retry: errors.Is(err, errors.ErrUnsupported)}
	} else if r.Ended == result.Interrupted {
		return nil
	}
	out := &record{runID: id, Verdict: r.Verdict, Doubts: catalog.Questioning(r), Metrics: map[string]float64{}}
	for _, key := range g.Metrics {
		if values, err := r.Lookup(key); err == nil && len(values) == 1 && values[0].Number != nil {
			out.Metrics[key] = *values[0].Number
		}
	}
	if finish := job.Finish(r); finish > 0 && job.Is(s) {
		out.Metrics[finishKey] = float64(finish)
	} else {
		out.Unfinished = job.Is(s)
	}
	out.keepParts(r)
	return out
}
