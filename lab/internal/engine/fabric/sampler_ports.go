package fabric

import (
	"math"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
)

// pauseTrack follows a port's pauses and drops, which in most samples have not changed.
type pauseTrack struct {
	port          *link.Port
	revision      uint32
	pauses, drops uint64
	paused        [wire.Priorities]units.Time
}

// update returns the longest that any priority was paused since the last time.
func (t *pauseTrack) update(now units.Time) (paused units.Time) {
	if t.port.Revision() == t.revision && t.port.Paused() == 0 {
		return 0
	}
	c := t.port.Counters(now)
	for prio, total := range c.Paused {
		paused = max(paused, total-t.paused[prio])
	}
	t.revision, t.pauses, t.drops, t.paused = t.port.Revision(), c.TxPause.Frames, c.Drops.All, c.Paused
	return paused
}

// portTrack is kept for every switch port, since only the end shows which matter.
type portTrack struct {
	end    *end
	queues *dataplane.Port
	index  int     // in each row of samples
	area   float64 // byte-seconds
	busy   units.Time
	marks  uint64
	// The sampler and a live watcher take turns at the port's peak depth, and keep it for each other.
	peakForSampler, peakForWatcher units.Bytes
	pauseTrack
}

type portSample struct {
	mean, peak, busy, paused float32
	marks, pauses, drops     uint32
}

func (p *portTrack) sample(now, span units.Time) portSample {
	pauses, drops := p.pauses, p.drops
	paused, busy, marks := p.update(now), p.port.BusyTime(now), p.queues.Marked()
	area, peak := p.queues.SampleDepth(now)
	p.peakForWatcher = max(p.peakForWatcher, peak)
	peak, p.peakForSampler = max(peak, p.peakForSampler), 0
	s := portSample{
		mean: float32((area - p.area) / span.Seconds()), peak: float32(peak),
		busy: float32(share(busy-p.busy, span)), paused: float32(share(paused, span)),
		marks: uint32(marks - p.marks), pauses: uint32(p.pauses - pauses), drops: uint32(p.drops - drops),
	}
	p.area, p.busy, p.marks = area, busy, marks
	return s
}

func (p *portTrack) series(name string, rows [][]portSample) result.PortSeries {
	r := result.PortSeries{Name: name}
	sixDigits := func(x float32) units.Probability { return units.Probability(math.Round(float64(x)*1e6) / 1e6) }
	for _, row := range rows {
		s := row[p.index]
		r.QueueMean = append(r.QueueMean, units.Bytes(math.Round(float64(s.mean))))
		r.QueueMax = append(r.QueueMax, units.Bytes(s.peak))
		r.Utilization = append(r.Utilization, sixDigits(s.busy))
		r.Paused = append(r.Paused, sixDigits(s.paused))
		r.Marks = append(r.Marks, uint64(s.marks))
		r.Pauses = append(r.Pauses, uint64(s.pauses))
		r.Drops = append(r.Drops, uint64(s.drops))
	}
	return r
}
