package lab

import (
	"context"
	"fmt"
	"math"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/result"
)

// pace is how well a run kept to the wall clock.
type pace live.Timekeeping

// runInRealTime hands the fabric to the loop that keeps every model to the wall clock.
func (d *driver) runInRealTime(ctx context.Context) (*pace, error) {
	loop, err := live.New(d.fabric.World, d.fabric, live.Options{Dilate: d.options.Dilate})
	if err != nil {
		return nil, err
	}
	loop.Carry(d.wires.Flush)
	if err := loop.Start(); err != nil {
		return nil, err
	}
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for interrupted := ctx.Done(); ; {
		select {
		case <-interrupted:
			interrupted = nil
			loop.Do(func(units.Time) { d.fabric.Stop(result.Interrupted) })
		case <-ticker.C:
			if d.options.OnProgress != nil {
				var p Progress
				loop.Do(func(units.Time) { p = d.progress() })
				d.options.OnProgress(p)
			}
		case <-loop.Done():
			return new(pace(loop.Timekeeping())), loop.Stop()
		}
	}
}

func (p *pace) report(e *result.Emulator, emulated units.Time) {
	e.Dilate, e.LateP99 = p.Dilate, result.Nanos(p.LateP99)
	if p.Wall <= 0 || emulated <= 0 {
		return
	}
	if e.Pace = units.Probability(min(emulated.Seconds()*p.Dilate/p.Wall.Seconds(), 1)); e.Pace >= fabric.LeastPace {
		return
	}
	// Small batches cost about twice as much for each frame, and the host needs room to stall.
	need := max(3*(p.Wall-p.Asleep).Seconds()/emulated.Seconds(), 2*p.Dilate)
	step := math.Pow(10, math.Floor(math.Log10(need))) / 2
	e.Inconclusive = true
	e.Warnings = append(e.Warnings, fmt.Sprintf("this host kept only %.2g%% of the pace asked for; try --dilate %.0f, or --clock lockstep",
		100*float64(e.Pace), math.Ceil(math.Ceil(need/step)*step)))
}
