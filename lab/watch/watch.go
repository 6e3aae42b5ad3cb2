package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Source is something that runs in real time and can be watched.
type Source interface {
	// Snapshot reads the counters, with the same ports in the same order each
	// time. It is called by one goroutine at a time, and once more after Stop.
	Snapshot() (*Snapshot, error)
	// Reload applies new settings and loses no frame, or refuses them and changes nothing.
	Reload(*scenario.Scenario) error
	// Done is closed if the source ends by itself. It may be nil.
	Done() <-chan struct{}
	// Stop ends the traffic, and says what went wrong. It is called once,
	// perhaps while Snapshot or Reload runs.
	Stop() error
}

// Options says how to watch.
type Options struct {
	// Interval is the wall time between calls of OnSnapshot; zero means a second.
	Interval time.Duration
	// Duration, if not zero, ends the run after that much wall time.
	Duration time.Duration
	// OnStart, if set, is given a first snapshot, which has no rates. Its peaks count again
	// in the first interval, as they would not if the caller asked the source itself.
	OnStart func(*Snapshot)
	// OnSnapshot, if set, is given each interval's snapshot. Its error ends the run, unless that is ErrDropped.
	OnSnapshot func(*Snapshot) error
	// Metrics, if set, serves the source for as long as it runs.
	Metrics *Metrics
	// Control, if set, takes requests for as long as it runs. OnCommand, if set, is told of each that was done, on any goroutine.
	Control   *Control
	OnCommand func(Command, *Answer)
	// Series, if set, holds the ports' history once Run has returned.
	Series *result.Series

	// For each signal on Reload, the source is given what Settings returns, and
	// OnReload, if set, is told nil or why the old settings stay.
	Reload   <-chan os.Signal
	Settings func() (*scenario.Scenario, error)
	OnReload func(error)
}

// ErrDropped is what OnSnapshot returns when its reader has no room for the snapshot. That is counted, and the run goes on.
var ErrDropped = errors.New("the report was dropped")

// watcher shares a source between the intervals, the scrapes, the series and the commands.
type watcher struct {
	mu                    sync.Mutex
	source                Source
	interval, sample, run peaks
	// last and beforeLast ended the two latest intervals.
	last, beforeLast *Snapshot
	reloads, refused uint64
	dropped          atomic.Uint64
}

// Run watches a source until the context, the duration or the source ends, and
// then stops it. It returns the final snapshot, which it may have despite an error.
func Run(ctx context.Context, source Source, o Options) (*Snapshot, error) {
	w := &watcher{source: source}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if o.Duration > 0 {
		defer time.AfterFunc(o.Duration, cancel).Stop()
	}
	// The traffic stops on time even if OnSnapshot is stuck on a full pipe.
	stopped := make(chan error, 1)
	context.AfterFunc(ctx, func() { stopped <- source.Stop() })
	if o.Metrics != nil {
		defer o.Metrics.serve(func() (*Snapshot, error) { return w.take(nil) })()
	}
	var helpers sync.WaitGroup
	var history sampler
	if o.Control != nil {
		helpers.Go(func() { o.Control.serve(ctx, func(q request) reply { return w.answer(q, o.OnCommand) }) })
	}
	if o.Series != nil {
		helpers.Go(func() { history.run(ctx, func() (*Snapshot, error) { return w.take(&w.sample) }) })
	}
	followErr := w.follow(ctx, o)
	cancel()
	stopErr := <-stopped
	helpers.Wait()
	final, err := w.take(&w.sample)
	if err == nil {
		if o.Series != nil {
			history.add(final)
			*o.Series = history.series()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.run.take(final)
		final.Final = true
		final.since(new(Snapshot))
		w.listActions(final)
	}
	return final, cmp.Or(stopErr, followErr, err)
}

func (w *watcher) follow(ctx context.Context, o Options) error {
	switch {
	case o.Interval < 0 || o.Duration < 0:
		return fmt.Errorf("an interval of %v and a duration of %v: neither may be below zero", o.Interval, o.Duration)
	case o.Reload != nil && o.Settings == nil:
		return errors.New("watch.Options has Reload and no Settings to load")
	case o.OnStart != nil:
		first, err := w.take(nil)
		if err != nil {
			return err
		}
		o.OnStart(first)
	}
	ticker := time.NewTicker(cmp.Or(o.Interval, time.Second))
	defer ticker.Stop()
	for last := new(Snapshot); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-w.source.Done():
			return nil
		case <-o.Reload:
			if err := w.reload(o.Settings); o.OnReload != nil {
				o.OnReload(err)
			}
		case <-ticker.C:
			s, err := w.take(&w.interval)
			if err != nil {
				return err
			}
			s.since(last)
			w.mu.Lock()
			w.beforeLast, w.last = w.last, s
			w.mu.Unlock()
			if o.OnSnapshot != nil && ctx.Err() == nil {
				if err := o.OnSnapshot(s.news(last)); errors.Is(err, ErrDropped) {
					w.dropped.Add(1)
				} else if err != nil {
					return err
				}
			}
			last = s
		}
	}
}

func (w *watcher) reload(settings func() (*scenario.Scenario, error)) error {
	s, err := settings()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		err = w.source.Reload(s)
	}
	w.countReload(err)
	return err
}

func (w *watcher) countReload(refusal error) {
	if refusal != nil {
		w.refused++
	} else {
		w.reloads++
	}
}

// take reads the source. With a span, the snapshot gets its peaks.
func (w *watcher) take(span *peaks) (*Snapshot, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, err := w.read()
	if err == nil && span != nil {
		span.take(s)
	}
	return s, err
}

// read is for a caller that holds the lock.
func (w *watcher) read() (*Snapshot, error) {
	s, err := w.source.Snapshot()
	if err != nil {
		return nil, err
	}
	s.tidy()
	s.Emulator.Reloads, s.Emulator.ReloadsRefused = w.reloads, w.refused
	if s.Emulator.ReportsDropped = w.dropped.Load(); s.Emulator.ReportsDropped > 0 {
		s.Emulator.Warnings = append(slices.Clip(s.Emulator.Warnings), "some intervals' reports were dropped, since they were not read as fast as they came; frames and counters are not affected")
	}
	w.interval.see(s)
	w.run.see(s)
	w.sample.see(s)
	return s, nil
}
