package lockstep

import (
	"strings"
	"testing"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// open returns an incast that has run for 100 us through the kernel.
func open(t *testing.T) (*fabric.Fabric, *Lab) {
	if err := netdev.Available(); err != nil {
		t.Skip(err)
	}
	layer, err := scenario.Parse("test", []byte("{duration: 1ms, topology: {star: {hosts: 3}}, flows: [{from: h1..h2, to: h3}]}"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Resolve(layer)
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.New(s)
	if err != nil {
		t.Fatal(err)
	}
	f := fabric.New(p)
	l, err := Open(f)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	f.Advance(100 * units.Microsecond)
	l.Flush()
	return f, l
}

func finish(t *testing.T, f *fabric.Fabric, l *Lab) *result.Result {
	f.Advance(units.Second)
	r := f.Result()
	if err := l.Report(&r.Emulator); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAFrameThatTheHostLosesSpoilsTheRun(t *testing.T) {
	defer func(old time.Duration) { patience = old }(patience)
	patience = 50 * time.Millisecond
	f, l := open(t)
	c := l.cables[0]
	f.World.Clock.At(200*units.Microsecond, func(units.Time) {
		if c.tx.Flush() != nil || c.await() == nil {
			t.Error("no frame was on its way to take")
		}
	})
	r := finish(t, f, l)
	if e := r.Emulator; r.Ended != result.Spoiled || !e.Inconclusive || e.HostDrops != 1 || r.Total.Drops != 0 || !strings.Contains(e.Warnings[0], "lost a frame on h1:s1") {
		t.Errorf("ended %s with %d drops in the model: %+v", r.Ended, r.Total.Drops, e)
	}
}

// A frame from outside takes the place of the next one, which shows that the
// receiver has nothing but the kernel's bytes.
func TestAStrayFrameSpoilsTheRun(t *testing.T) {
	f, l := open(t)
	if c := l.cables[0]; !c.tx.Send(make([]byte, 60)) || c.tx.Flush() != nil {
		t.Fatal("the stray frame was not sent")
	}
	if r := finish(t, f, l); !r.Emulator.Inconclusive || r.Total.Drops == 0 || !strings.Contains(r.Emulator.Warnings[0], "the interfaces counted") {
		t.Errorf("%d drops: %+v", r.Total.Drops, r.Emulator)
	}
}
