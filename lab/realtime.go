package lab

import (
	"fmt"
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/host/lockstep"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/result"
)

const (
	// slack is how much lateness is made up for by hurrying. Beyond it the host
	// has stalled us, and the emulated clock is held still for that long.
	slack = time.Millisecond
)

// pace keeps a fabric to the wall clock. No outsider takes part, so the clock can be held.
type pace struct {
	dilate      float64
	began       time.Time
	wall        time.Duration // since began, at the last step
	held, slept time.Duration
	late        *hdrhistogram.Histogram
	sleeper     *netdev.Poller
}

func newPace(dilate float64) *pace {
	return &pace{dilate: max(dilate, 1), began: time.Now(), late: hdrhistogram.New(1, int64(time.Minute), 2), sleeper: netdev.NewPoller()}
}

// step reads the clock once, and sleeps or runs what is due.
func (p *pace) step(f *fabric.Fabric, wires *lockstep.Lab) {
	next, now := f.Next(), time.Since(p.began)
	late := now - p.held - time.Duration(min(float64(next)/float64(units.Nanosecond)*p.dilate, 1<<62))
	if late < 0 {
		p.sleeper.Wait(min(-late, 50*time.Millisecond))
		p.slept += time.Since(p.began) - now
		return
	}
	_ = p.late.RecordValue(int64(min(late, time.Minute))) // it is within the range
	p.held += max(late-slack, 0)
	f.Advance(next + units.Time(float64(units.FromDuration(min(late, slack)))/p.dilate))
	wires.Flush()
	p.wall = time.Since(p.began)
}

func (p *pace) report(e *result.Emulator, emulated units.Time) {
	e.Dilate, e.LateP99 = p.dilate, result.Nanos(p.late.ValueAtQuantile(99))
	if p.wall <= 0 || emulated <= 0 {
		return
	}
	if e.Pace = units.Probability(min(emulated.Seconds()*p.dilate/p.wall.Seconds(), 1)); e.Pace >= fabric.LeastPace {
		return
	}
	// Small batches cost about twice as much for each frame, and the host needs room to stall.
	need := max(3*(p.wall-p.slept).Seconds()/emulated.Seconds(), 2*p.dilate)
	step := math.Pow(10, math.Floor(math.Log10(need))) / 2
	e.Inconclusive = true
	e.Warnings = append(e.Warnings, fmt.Sprintf("this host kept only %.2g%% of the pace asked for; try --dilate %.0f, or --clock lockstep",
		100*float64(e.Pace), math.Ceil(math.Ceil(need/step)*step)))
}
