package lab

import (
	"context"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/host/lockstep"
	"rocelab/lab/result"
)

// driver advances a fabric in slices, between which it reports and can be stopped.
type driver struct {
	fabric   *fabric.Fabric
	wires    *lockstep.Lab // nil on sim
	recorder *recorder     // nil without a capture
	options  Options
	reported time.Time
}

// run returns how well the wall clock was kept, or nil if it was not asked to be.
func (d *driver) run(ctx context.Context) (*pace, error) {
	if d.options.Realtime {
		return d.runInRealTime(ctx)
	}
	step := d.jumper()
	for d.reported = time.Now(); !d.fabric.Over(); d.report() {
		if step(); !d.recorder.flush() || ctx.Err() != nil {
			d.fabric.Stop(result.Interrupted)
		}
	}
	return nil, nil
}

// jumper returns a step that runs as fast as it can, for some milliseconds of wall time.
func (d *driver) jumper() func() {
	// The cap keeps a slice that grew in a quiet spell from swallowing the burst after it.
	slice, longest := units.Microsecond, 100*units.Microsecond
	if d.recorder != nil {
		longest = slice // it holds a slice's frames in memory
	}
	return func() {
		began, next := time.Now(), d.fabric.Next()
		d.fabric.Advance(d.fabric.EndOfStep(next + slice))
		if took := time.Since(began); took < 2*time.Millisecond {
			slice = min(2*slice, longest)
		} else if took > 20*time.Millisecond {
			slice = max(slice/2, units.Microsecond)
		}
	}
}

const reportEvery = 100 * time.Millisecond

func (d *driver) report() {
	if d.options.OnProgress == nil || time.Since(d.reported) < reportEvery {
		return
	}
	d.reported = time.Now()
	d.options.OnProgress(d.progress())
}

func (d *driver) progress() Progress {
	p := d.fabric.Progress()
	return Progress{Now: d.fabric.Now(), Queue: p.Queue, Marks: p.Marks, Pauses: p.Pauses, Drops: p.Drops, Unfinished: p.Open}
}
