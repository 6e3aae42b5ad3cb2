package link

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/units"
)

// Split or not, timers fire by time, and then in the order in which they were made.
func TestClockOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clock := NewWorld(0, 0).Device(func([]*Frame) int { return 0 }).Clock
		if rapid.Bool().Draw(t, "batch") {
			clock.Batch(1 << rapid.IntRange(4, 30).Draw(t, "step"))
		}
		type due struct {
			at    units.Time
			timer int
		}
		var want, got []due
		timers := make([]Timer, 24)
		for i := range timers {
			timers[i].Init(clock, func(now units.Time) { got = append(got, due{now, i}) })
		}
		instants := []units.Time{0} // reused, so that ties are common
		for range rapid.IntRange(1, 200).Draw(t, "steps") {
			at := clock.Now() + units.Time(rapid.Int64Range(0, 1<<rapid.IntRange(0, 36).Draw(t, "scale")).Draw(t, "after"))
			if old := rapid.SampledFrom(instants).Draw(t, "old"); old >= clock.Now() {
				at = rapid.SampledFrom([]units.Time{at, old}).Draw(t, "at")
			}
			instants = append(instants, at)
			i, action := rapid.IntRange(0, len(timers)-1).Draw(t, "timer"), rapid.IntRange(0, 5).Draw(t, "action")
			if action > 0 {
				want = slices.DeleteFunc(want, func(d due) bool { return d.timer == i })
			}
			switch action {
			case 0:
				got = nil
				clock.RunUntil(at)
				n, _ := slices.BinarySearchFunc(want, at+1, func(d due, at units.Time) int { return cmp.Compare(d.at, at) })
				if !slices.Equal(got, want[:n]) || clock.Now() != at {
					t.Fatalf("up to %d: fired %v, want %v", at, got, want[:n])
				}
				want = want[n:]
			case 1:
				timers[i].Stop()
			default:
				timers[i].Set(at)
				want = append(want, due{at, i})
				slices.SortStableFunc(want, func(a, b due) int { return cmp.Or(cmp.Compare(a.at, b.at), a.timer-b.timer) })
			}
			if next := append(slices.Clone(want), due{at: units.Never})[0].at; clock.Next() != next {
				t.Fatalf("Next is %d, want %d", clock.Next(), next)
			}
		}
	})
}

func TestStopLeavesTheClockAtItsEvent(t *testing.T) {
	clock, later := NewWorld(0, 0).Clock, false
	clock.At(5, func(units.Time) { clock.Stop() })
	clock.At(5, func(units.Time) { later = true })
	if clock.RunUntil(100); clock.Now() != 5 || later {
		t.Errorf("stopped at %d, later event ran: %v", clock.Now(), later)
	}
}

func TestADeviceThatReachesIntoAnothersPastIsCaught(t *testing.T) {
	w := NewWorld(0, 0)
	early, late := w.Device(nil).Clock, w.Device(nil).Clock
	var port Port
	port.Init(early.device.world, nil, PortConfig{Rate: units.Gbps})
	w.Clock.Batch(100)
	early.At(90, func(units.Time) {})
	late.At(10, func(now units.Time) { port.expect(&Frame{at: now + 1}) })
	defer func() {
		if why, _ := recover().(string); !strings.Contains(why, "past") {
			t.Errorf("the run went on, or ended with %q", why)
		}
	}()
	w.Clock.RunUntil(1000)
}
