package live

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// lateness measures, for each frame sent, the wall time from when it was due at
// the far end to the end of the turn that sent it.
type lateness struct {
	due       []time.Duration
	histogram *hdrhistogram.Histogram
}

const mostLate = time.Hour

func newLateness() lateness { return lateness{histogram: hdrhistogram.New(1, int64(mostLate), 2)} }

func (l *lateness) sent(due time.Duration) { l.due = append(l.due, due) }

// settle takes the first reading of the clock after a turn.
func (l *lateness) settle(wall time.Duration) {
	for _, due := range l.due {
		_ = l.histogram.RecordValue(int64(min(max(wall-due, 0), mostLate))) // it is within the range
	}
	l.due = l.due[:0]
}

// Timekeeping is how a loop spent its wall time.
type Timekeeping struct {
	Dilate float64
	// Asleep is the part of Wall in which nothing was due.
	Wall, Asleep, LateP99 time.Duration
}

// Timekeeping may be called once Done is closed.
func (l *Loop) Timekeeping() Timekeeping {
	return Timekeeping{Dilate: l.options.Dilate, Wall: l.ran, Asleep: l.asleep, LateP99: time.Duration(l.late.histogram.ValueAtPercentile(99))}
}
