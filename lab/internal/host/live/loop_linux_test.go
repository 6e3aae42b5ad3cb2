package live

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/watch"
)

// fake is a device in memory. It has one frame, which it delivers waiting times.
type fake struct {
	frame         []byte
	waiting, sent int
	full          bool
	lost          netdev.Losses
}

func (*fake) Name() string      { return "fake" }
func (*fake) Kick() error       { return nil }
func (*fake) Pending() int      { return 0 }
func (*fake) FDs() []int        { return nil }
func (*fake) Mode() netdev.Mode { return netdev.Mode{} }

func (f *fake) Stats() (netdev.Stats, error) { return netdev.Stats{Lost: f.lost, Balanced: true}, nil }

func (f *fake) Waiting() int { return f.waiting }

func (f *fake) Receive() []byte {
	if f.waiting == 0 {
		return nil
	}
	f.waiting--
	return f.frame
}

func (f *fake) Send([]byte) bool {
	if !f.full {
		f.sent++
	}
	return !f.full
}

// rig is a two-port switch, on which a frame lasts 10 us. The test gives it the wall clock.
type rig struct {
	*Loop
	in, out fake
	egress  *dataplane.Port
}

const frameTime = 10 * time.Microsecond

func newRig(o Options) *rig {
	world := link.NewWorld(2*units.Gbps, 0)
	r := new(rig)
	r.Loop, _ = New(world, Endless{world.Clock}, o)
	sw := dataplane.New(world, dataplane.Config{Buffer: units.GB, Forwarder: new(dataplane.Bridge)})
	config := &dataplane.PortConfig{QoS: link.DefaultQoS(), Lossy: dataplane.Lossy{Limit: dataplane.Limit{Bytes: units.GB}}}
	r.Attach(&sw.AddPort(link.PortConfig{Name: "in", Rate: units.Gbps}, config).Port, &r.in, WireOptions{})
	r.egress = sw.AddPort(link.PortConfig{Name: "out", Rate: units.Gbps}, config)
	r.Attach(&r.egress.Port, &r.out, WireOptions{})
	r.in.frame = append([]byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x88, 0xb5}, make([]byte, 1250-wire.Gap-wire.FCS-14)...)
	return r
}

// until takes turns at one reading of the clock, after a sleep that was to end at deadline.
func (r *rig) until(deadline, wall time.Duration) (turns int) {
	r.awake = deadline
	for caughtUp := false; !caughtUp || r.steps > 0; turns++ {
		caughtUp = r.play(wall)
		_, _ = r.push()
		r.late.settle(wall)
	}
	return turns
}

func (r *rig) peak() units.Bytes {
	_, peak := r.egress.SampleDepth(r.world.Clock.Now())
	return peak
}

func TestAStallBuildsNoQueueButABurstDoes(t *testing.T) {
	r := newRig(Options{})
	r.in.waiting = 500
	if turns := r.until(0, 10*time.Millisecond); r.out.sent != 500 || r.peak() > 0 || turns < 1000/turnSteps {
		t.Errorf("half the link's rate, over a stall: %d frames left in %d turns", r.out.sent, turns)
	}
	if late := time.Duration(r.late.histogram.ValueAtPercentile(50)); late < 4900*time.Microsecond || late > 5100*time.Microsecond {
		t.Errorf("they were late by %v at the median, and not by half of the stall", late)
	}
	// The same frames end a long sleep early.
	r.in.waiting = 500
	if r.until(time.Hour, time.Second); r.out.sent != 500 || r.egress.Depth() != 499*1230 {
		t.Errorf("a burst: %d frames have left, and %v waits", r.out.sent, r.egress.Depth())
	}
}

func TestWhatComesWhileABacklogIsWorkedOffBuildsNoQueue(t *testing.T) {
	r := newRig(Options{})
	r.in.waiting = 500
	r.play(10 * time.Millisecond)
	r.in.waiting += 500
	r.until(0, 20*time.Millisecond)
	if peak := r.peak(); r.out.sent != 1000 || peak > 0 {
		t.Errorf("half the link's rate: %d frames left, and %v waited", r.out.sent, peak)
	}
}

func TestALongStallIsSkipped(t *testing.T) {
	r := newRig(Options{})
	for range 3 {
		r.in.waiting = 4000
		r.until(0, 0)
	}
	r.until(frameTime, 10*time.Second)
	if most := int(Allowance/frameTime) + 1; r.out.sent != most || r.skipped != 10*time.Second-Allowance-frameTime {
		t.Errorf("%d frames left, not %d, and %v was skipped", r.out.sent, most, r.skipped)
	}
	if elapsed := r.Elapsed(r.world.Clock.Now()); elapsed != 10*time.Second {
		t.Errorf("rates would be taken over %v", elapsed)
	}
}

func TestTheRateHoldsHoweverTheTurnsFall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dilate := rapid.SampledFrom([]float64{1, 2.5, 64, 2000}).Draw(t, "dilate")
		r := newRig(Options{Dilate: dilate})
		r.in.waiting = 4000
		r.until(0, 0)
		var wall time.Duration
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, 2e6), 1, 15).Draw(t, "gaps") {
			wall += time.Duration(gap)
			r.until(wall, wall)
			if want := int(float64(wall) / dilate / float64(frameTime)); r.out.sent != want {
				t.Fatalf("%d frames by %v, not %d", r.out.sent, wall, want)
			}
		}
	})
}

func TestADeadlineIsReachedWhenItsSleepEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, _ := New(nil, nil, Options{Dilate: rapid.Float64Range(1, MaxDilate).Draw(t, "dilate")})
		// Up to 100 days of wall time.
		at := units.Time(rapid.Float64Range(0, 1).Draw(t, "share") * float64(horizon) / l.options.Dilate)
		if wall := l.wallAt(at); l.timeAt(wall+4) < at || wall > 8 && l.timeAt(wall-8) > at {
			t.Fatalf("%v is due at %v, when the model is at %v", at, wall, l.timeAt(wall))
		}
	})
}

func TestFramesWaitForADriverAndThenAreCounted(t *testing.T) {
	r := newRig(Options{})
	r.out.full = true
	var wall time.Duration
	for ; wall < 250*time.Millisecond; wall += 10 * time.Millisecond {
		r.in.waiting = 800
		r.until(0, wall)
	}
	r.out.full = false
	r.until(0, wall)
	if lost := r.wires[1].overflowed; r.out.sent+int(lost) != 25*800 || r.out.sent != maxBacklog || r.world.Pool.InUse() != 0 {
		t.Errorf("%d sent, %d lost, %d held", r.out.sent, lost, r.world.Pool.InUse())
	}
}

func TestNothingIsAllocatedPerFrame(t *testing.T) {
	r := newRig(Options{})
	var wall time.Duration
	turn := func() {
		r.in.waiting, wall = 90, wall+time.Millisecond
		r.until(0, wall)
	}
	for range 100 {
		turn()
	}
	if n := testing.AllocsPerRun(100, turn); n > 0 {
		t.Errorf("%v allocations for 90 frames", n)
	}
}

func TestTheClockEndsBeforeItOverflows(t *testing.T) {
	r := newRig(Options{})
	r.began = time.Now().Add(-107 * 24 * time.Hour)
	if err := r.run(); err == nil || r.world.Clock.Now() != horizon {
		t.Errorf("at %v: %v", r.world.Clock.Now(), err)
	}
}

func TestEachJobRunsOnceEvenAsTheLoopEnds(t *testing.T) {
	for range 20 {
		r := newRig(Options{})
		if err := r.Start(); err != nil {
			t.Fatal(err)
		}
		var callers sync.WaitGroup
		runs := 0
		for range 4 {
			callers.Go(func() {
				for range 25 {
					r.Do(func(units.Time) { runs++ })
				}
			})
		}
		r.Do(func(units.Time) {})
		err := r.Stop()
		if callers.Wait(); err != nil || runs != 100 {
			t.Fatal(runs, err)
		}
	}
}

// disk takes the capture's header, and then hangs until it is let go with an error.
type disk struct {
	bytes.Buffer
	letGo chan error
}

func (d *disk) Write(p []byte) (int, error) {
	if d.Len() > 0 {
		return 0, <-d.letGo
	}
	return d.Buffer.Write(p)
}

func TestAStuckCaptureCostsNoFrame(t *testing.T) {
	d := &disk{letGo: make(chan error, 1)}
	r := newRig(Options{Capture: d})
	const frames = 30_000
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	r.Do(func(units.Time) { r.in.waiting = frames })
	for sent, deadline := 0, time.Now().Add(time.Minute); sent < frames; time.Sleep(10 * time.Millisecond) {
		if r.Do(func(units.Time) { sent = r.out.sent }); time.Now().After(deadline) {
			t.Fatalf("only %d frames passed", sent)
		}
	}
	s, err := r.Snapshot(func(units.Time, *watch.Snapshot) {})
	if err != nil || s.Emulator.CaptureMissed < frames-capture.Backlog/1226 {
		t.Errorf("%+v, %v", s, err)
	}
	d.letGo <- io.ErrShortWrite
	if err := r.Stop(); !errors.Is(err, io.ErrShortWrite) {
		t.Error(err)
	}
}

func TestOnlyWhatWasSentCanBeLostAfterTheEnd(t *testing.T) {
	r := newRig(Options{})
	r.out.lost.RxNoBuffer = 2
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	stopErr := r.Stop()
	r.out.lost.RxNoBuffer, r.out.lost.RxDriver, r.out.lost.TxUnconfirmed = 900, 900, 3
	s, err := r.Snapshot(func(now units.Time, s *watch.Snapshot) { s.Ports = []watch.Port{SwitchRow(now, r.egress)} })
	if err := errors.Join(stopErr, err); err != nil {
		t.Fatal(err)
	}
	if got := s.Ports[0].HostDropReasons; len(got) != 2 || got["rx_no_buffer"] != 2 || got["tx_unconfirmed"] != 3 {
		t.Error(got)
	}
}
