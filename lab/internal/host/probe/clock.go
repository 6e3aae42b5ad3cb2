package probe

import (
	"time"

	"rocelab/dataplane/units"
)

const (
	// One core reads about two million reports a second. This asks for half of that at most.
	wallSpacing = 2 * time.Microsecond
	wallSettle  = time.Second
	// lookEvery is how often the links are read during a long wait.
	lookEvery = 100 * time.Millisecond
	// nap is the longest sleep between reads, and spin the time before a deadline in which there is none.
	nap, spin = time.Millisecond, 80 * time.Microsecond
)

// dilation is how many times slower than the wall clock a real device's time runs.
type dilation float64

func (d dilation) scale(wall time.Duration) units.Time {
	return units.Time(float64(units.FromDuration(wall)) / float64(d))
}

func (d dilation) wall(t units.Time) time.Duration {
	return time.Duration(min(float64(t)/float64(units.Nanosecond)*float64(d), 1<<62))
}

// arrivedAt is the time of a frame that the kernel stamped. The stamp is of a clock that can be set, so only its age is used.
func (d dilation) arrivedAt(began, stamp time.Time) units.Time {
	now := time.Now()
	return d.scale(now.Sub(began) - max(now.Sub(stamp), 0))
}
