package inspect

import (
	"cmp"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
)

const (
	// slightShare of the time paused costs no throughput that anyone could measure.
	slightShare = 0.001
	// stalledShare is a host that takes in data for less time than it refuses it.
	stalledShare = 0.5
	// shutShare leaves a sender next to nothing, which no marking threshold explains.
	shutShare = 0.99
	// shortestInterval stands in for one that was not given: no two dumps are closer.
	shortestInterval = units.Second
	// longestPause is 65,535 quanta at 10 Gb/s, in seconds.
	longestPause = 65535 * 512 / 10e9
)

// weight is how much a device paused, or was paused.
type weight struct {
	frames uint64
	// seconds is that of the priority paused longest. Unless timed, it is the most that the frames could ask for.
	seconds  float64
	timed    bool
	interval units.Time
	// ageless is a total since a boot that may be minutes or months ago.
	ageless bool
}

func (c *comparison) weigh(d *device, frames, micros Meaning) weight {
	w := weight{interval: c.interval, ageless: c.sinceBoot && c.interval == 0}
	var whole bool
	w.frames, whole = d.rise(frames)
	for _, change := range d.changes {
		if change.Meaning == micros && change.Rise != nil {
			w.seconds = max(w.seconds, float64(*change.Rise)/1e6)
		}
	}
	// A time of zero beside frames is that of another priority, or is not kept.
	if _, kept := d.rise(micros); kept && w.seconds > 0 {
		w.timed = true
	} else if w.seconds = max(w.seconds, float64(w.frames)*longestPause); !whole && w.seconds > 0 {
		w.interval = 0
	}
	return w
}

func (w weight) some() bool { return w.seconds > 0 }

func (w weight) share() float64 {
	return min(w.seconds/cmp.Or(w.interval, shortestInterval).Seconds(), 1)
}

func (w weight) slight() bool { return w.some() && w.share() < slightShare }

func (w weight) heavy() bool { return w.some() && !w.slight() && !w.ageless }

// unweighed pauses may be slight or heavy, depending on an uptime that was not given.
func (w weight) unweighed() bool { return w.some() && !w.slight() && w.ageless }

func (w weight) shut() bool { return w.timed && w.interval > 0 && w.share() >= shutShare }

// impossible is more time than there was, allowing for the time that taking a dump adds.
func (w weight) impossible() bool {
	return w.timed && w.interval > 0 && w.seconds > 1.5*w.interval.Seconds()
}

func (w weight) stalled() bool { return w.timed && w.interval > 0 && w.share() >= stalledShare }

func (w weight) time() string {
	const day = 24 * 3600
	if w.seconds > day {
		return advice.Some(int64(w.seconds/day), "day")
	}
	return units.Time(w.seconds * float64(units.Second)).Approx()
}

// String follows "paused".
func (w weight) String() string {
	times := advice.Some(w.frames, "time")
	switch {
	case w.timed && w.interval > 0:
		return shareOf(w.share()) + " of the time (" + w.time() + ")"
	case w.timed:
		return "for " + w.time() + " in all"
	case w.slight():
		return times + ", which is at most " + shareOf(w.share()) + " of the time"
	}
	return times
}
