// Package live keeps a model to the wall clock while outsiders, if there are
// any, send it frames and receive its own. One thread does it all. In each turn
// it reads the clock once, plays arrivals and the model's events in the order
// of their times, and hands what came out to the kernel; with nothing due it sleeps.
//
// After a stall the rings hold all that came meanwhile. Played at one instant,
// it would build a queue that was never there, after timers had expired for want
// of an ACK or a pause that lay waiting. So it is spread evenly over the stall.
// The frames that then leave are late, and that is measured.
package live

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

const (
	// Allowance is the wall time that an outsider gets to obey a pause, and the
	// most that the loop makes up for after a stall. What a longer stall takes
	// is skipped, or a sender would answer it with a burst of any length.
	Allowance = 50 * time.Millisecond
	// MaxDilate keeps a nanosecond of emulated time under a millisecond.
	MaxDilate = 1e6

	// turnSteps bounds the arrivals and instants of one turn, so that frames
	// leave, and other goroutines are served, while a backlog is worked off.
	turnSteps = 192
	// instant is the emulated time within which events count as one step.
	instant = 2 * units.Microsecond
	// retry is how soon a driver that had no room is tried again.
	retry = 50 * time.Microsecond
	// A sleep that ends late looks like one that a frame ended, until its deadline
	// has passed. So within lull of an arrival no sleep is longer than doze.
	doze, lull = 500 * time.Microsecond, 20 * time.Millisecond
	// horizon leaves room for any deadline within the 106 days of units.Time.
	horizon = 100 * 24 * 3600 * units.Second
)

// Model is what a Loop drives. A *fabric.Fabric is one.
type Model interface {
	// Next is the earliest time to which Advance has anything to do, or units.Never.
	Next() units.Time
	Advance(limit units.Time)
	// Over ends the loop.
	Over() bool
}

// Endless is the Model of devices that need only their clock.
type Endless struct{ *link.Clock }

// Advance implements Model.
func (e Endless) Advance(limit units.Time) { e.RunUntil(limit) }

// Over implements Model.
func (Endless) Over() bool { return false }

// Options says how a Loop runs. It is converted from device.Realtime, so the two have the same fields.
type Options struct {
	// Dilate slows the model's clock this many times; zero means 1.
	Dilate float64
	// CPU, if set, is the one that the thread keeps to.
	CPU *int
	// BusyPoll spins instead of sleeping.
	BusyPoll bool
	// Force is for PortOptions.
	Force bool
	// Capture, if set, takes a pcapng file; see Attach and Tap for what it holds.
	Capture io.Writer
}

// Check refuses what New would.
func (o Options) Check() error {
	switch {
	case o.Dilate != 0 && !(o.Dilate >= 1 && o.Dilate <= MaxDilate):
		return fmt.Errorf("--dilate %v: use 1 to %.0f", o.Dilate, MaxDilate)
	case o.CPU != nil:
		return checkCPU(*o.CPU)
	}
	return nil
}

// Reaction is the Allowance in emulated time: the plan.Attachment.PeerResponse of a port that faces outside.
func Reaction(dilate float64) units.Time { return Emulated(Allowance, dilate) }

// Emulated is a span of wall time on the model's clock, rounded up.
func Emulated(wall time.Duration, dilate float64) units.Time {
	return units.Time(math.Ceil(float64(units.FromDuration(wall)) / max(dilate, 1)))
}

// Loop drives one model. Attach its wires, then Start it. From then on the
// model belongs to the loop's thread, and others reach it through Do.
type Loop struct {
	world   *link.World
	model   Model
	options Options
	wires   []*Wire
	sleeper *sleeper
	capture *recorder
	loans   *loans // nil unless devices share a UMEM
	flush   func() // see Carry

	began time.Time
	// toEmulated and toWall are the factors between the two clocks.
	toEmulated, toWall float64
	// awake is when the last sleep ended or should have, and heard when a frame last came.
	awake, heard         time.Duration
	skipped, asleep, ran time.Duration
	steps                int
	late                 lateness
	scratch              [wire.MaxFrame]byte

	// caller admits one Do at a time.
	caller   sync.Mutex
	job      atomic.Pointer[func(now units.Time)]
	finished chan struct{}
	stopping atomic.Bool
	done     chan struct{}
	helpers  sync.WaitGroup
	stop     sync.Once
	err      error
}

// New returns a loop for a model whose clock is at zero.
func New(w *link.World, m Model, o Options) (*Loop, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o.Dilate = max(o.Dilate, 1)
	l := &Loop{world: w, model: m, options: o, late: newLateness(), finished: make(chan struct{}, 1), done: make(chan struct{})}
	l.toEmulated, l.toWall = float64(units.Nanosecond)/o.Dilate, o.Dilate/float64(units.Nanosecond)
	if o.Capture != nil {
		l.capture = new(recorder)
	}
	return l, nil
}

// Carry is for a model whose own links cross the kernel: flush is called at the
// end of each turn, and the turn's first event counts as a frame for lateness.
func (l *Loop) Carry(flush func()) { l.flush = flush }

// Start sets the clock going. After it has succeeded, call Stop.
func (l *Loop) Start() (err error) {
	if l.sleeper, err = newSleeper(l.wires); err != nil {
		return err
	}
	if err := l.capture.start(l.options.Capture); err != nil {
		l.sleeper.close()
		return err
	}
	started := make(chan error)
	go func() {
		defer close(l.done)
		// The thread ends with the goroutine, and takes its affinity and timer slack along.
		runtime.LockOSThread()
		err := tuneThread(l.options.CPU)
		l.began = time.Now()
		l.capture.align(l.began, l.options.Dilate)
		if started <- err; err == nil {
			l.err = l.run()
			l.ran = time.Since(l.began)
			l.stopListening()
		}
	}()
	if err := <-started; err != nil {
		return errors.Join(err, l.Stop())
	}
	l.helpers.Go(l.followLinks)
	l.helpers.Go(l.flushCapture)
	return nil
}

// Done is closed when the loop has ended: by Stop, with its model, or on an error.
func (l *Loop) Done() <-chan struct{} { return l.done }

// Stop ends the loop, completes the capture, and says what went wrong with
// either. It may be repeated, from any goroutine but the loop's.
func (l *Loop) Stop() error {
	l.stop.Do(func() {
		l.stopping.Store(true)
		l.sleeper.wake()
		<-l.done
		l.helpers.Wait()
		l.caller.Lock()
		defer l.caller.Unlock()
		l.sleeper.close()
		l.err = errors.Join(l.err, l.capture.close())
	})
	return l.err
}

// Do runs f between two turns, and waits for it. No frame moves meanwhile, so f
// must not block. Once the loop has ended, f runs on the caller's goroutine.
func (l *Loop) Do(f func(now units.Time)) {
	l.caller.Lock()
	defer l.caller.Unlock()
	select {
	case <-l.done:
	default:
		l.job.Store(&f)
		l.sleeper.wake()
		select {
		case <-l.finished:
			return
		case <-l.done:
			if l.job.Swap(nil) == nil {
				return // it ran in the last turn
			}
		}
	}
	f(l.world.Clock.Now())
}

func (l *Loop) run() error {
	for last := false; !last && !l.model.Over(); {
		// One more turn brings the clock up to the moment of Stop.
		last = l.stopping.Load()
		wall := time.Since(l.began)
		l.late.settle(wall)
		caughtUp := l.play(wall)
		worked := l.steps > 0
		if job := l.job.Load(); job != nil {
			l.job.Store(nil)
			(*job)(l.world.Clock.Now())
			l.finished <- struct{}{}
			worked = true
		}
		blocked, err := l.push()
		switch {
		case err != nil:
			return err
		case l.world.Clock.Now() >= horizon:
			return errors.New("the emulated clock has run for 100 days, which is all that it holds; start again")
		case caughtUp && !worked && !last && !l.options.BusyPoll:
			l.rest(wall, blocked)
		}
	}
	return nil
}

// play takes the model towards the wall clock, and reports whether it got there.
func (l *Loop) play(wall time.Duration) (caughtUp bool) {
	l.steps, l.awake = 0, min(l.awake, wall)
	for _, w := range l.wires {
		if w.inbox.Head() == nil {
			w.pull(wall)
		}
	}
	first := l.earliest()
	due := l.wallAt(l.model.Next())
	if first != nil {
		due, l.heard = min(due, max(first.arrived, l.wallAt(l.world.Clock.Now()))), wall
	}
	if lost := wall - due - Allowance; lost > 0 {
		l.skipped += lost
		l.capture.align(l.began.Add(l.skipped), l.options.Dilate)
	}
	if l.flush != nil && due <= wall {
		l.late.sent(l.wallAt(l.model.Next()))
	}

	for ; first != nil && first.arrived <= wall; first = l.earliest() {
		if !l.advance(l.timeAt(first.arrived)) {
			return false
		}
		l.steps++
		// Past the time of a wire's last pull, the clock would leave behind what has come since, and so bunch it.
		if first.deliver(l.world.Clock.Now()); first.inbox.Head() == nil && first.pulled < wall {
			return false
		}
	}
	return l.advance(l.timeAt(wall)) && first == nil
}

// earliest is the wire whose waiting frame came first, or nil.
func (l *Loop) earliest() (first *Wire) {
	for _, w := range l.wires {
		if w.inbox.Head() != nil && (first == nil || w.arrived < first.arrived) {
			first = w
		}
	}
	return first
}

// advance runs the model up to limit, unless the turn or the model ends first.
func (l *Loop) advance(limit units.Time) bool {
	for ; l.steps < turnSteps && !l.model.Over(); l.steps++ {
		next := l.model.Next()
		if next > limit {
			l.model.Advance(limit)
			return true
		}
		if limit-next < instant {
			l.steps++
			l.model.Advance(limit)
			return !l.model.Over()
		}
		l.model.Advance(next)
	}
	return false
}

// push hands the kernel what the turn sent, and reports whether some of it must wait.
func (l *Loop) push() (blocked bool, err error) {
	if l.flush != nil {
		l.flush()
	}
	for _, w := range l.wires {
		waits, err := w.push()
		if err != nil {
			return false, err
		}
		blocked = blocked || waits
	}
	return blocked, nil
}

func (l *Loop) rest(wall time.Duration, blocked bool) {
	wait := min(l.wallAt(l.model.Next())-wall, time.Hour)
	if blocked {
		wait = min(wait, retry)
	} else if wall-l.heard < lull {
		wait = min(wait, doze)
	}
	l.awake = wall + wait
	l.sleeper.sleep(wait)
	l.asleep += min(time.Since(l.began)-wall, wait)
}

// timeAt is the model's time at a reading of the wall clock.
func (l *Loop) timeAt(wall time.Duration) units.Time {
	if t := float64(wall-l.skipped) * l.toEmulated; t < float64(horizon) {
		return units.Time(t)
	}
	return horizon
}

// wallAt is the reading of the wall clock by which the model reaches t.
func (l *Loop) wallAt(t units.Time) time.Duration {
	const never = 1 << 62
	if wall := float64(t) * l.toWall; wall < never && t != units.Never {
		return l.skipped + time.Duration(math.Ceil(wall))
	}
	return never
}

// Elapsed is the wall time that has passed by the model's time now, with what was
// skipped. Call it on the loop.
func (l *Loop) Elapsed(now units.Time) time.Duration { return l.wallAt(now) }

// every calls f at intervals until the loop ends.
func (l *Loop) every(interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		f()
		select {
		case <-l.done:
			return
		case <-ticker.C:
		}
	}
}
