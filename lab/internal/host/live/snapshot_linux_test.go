package live

import (
	"testing"
	"time"

	"rocelab/lab/watch"
)

func TestSteadyLatenessIsWarnedOfThoughNothingIsSkipped(t *testing.T) {
	for stall, warnings := range map[time.Duration]int{15 * time.Millisecond: 0, 40 * time.Millisecond: 1} {
		r := newRig(Options{})
		r.in.waiting = 1200
		r.until(0, stall)
		var e watch.Emulator
		if r.report(&e); e.Skipped > 0 || len(e.Warnings) != warnings {
			t.Errorf("after a stall of %v: %+v", stall, e)
		}
	}
}
