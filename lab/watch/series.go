package watch

import (
	"context"
	"math"
	"slices"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

const (
	// firstStep is the wall time between samples, until there are mostSamples. Pairs are then joined, and the step doubles.
	firstStep   = 20 * time.Millisecond
	mostSamples = 1000
)

// sampler keeps a source's history in a bounded number of samples.
type sampler struct {
	last    *Snapshot
	samples []sample
}

type sample struct {
	from, to result.Nanos
	ports    []portSample
}

// portSample holds sums, so that two can be added.
type portSample struct {
	// area is in byte-seconds, and busy and paused in seconds.
	area, busy, paused             float64
	peak                           units.Bytes
	marks, pauses, received, drops uint64
}

// now is the emulated time since the start.
func (s *Snapshot) now() result.Nanos {
	return result.Nanos(float64(s.Wall-s.Emulator.Skipped) / max(s.Dilate, 1))
}

// run samples until ctx ends. A source that cannot be read fails the watcher's next reading too.
func (m *sampler) run(ctx context.Context, take func() (*Snapshot, error)) {
	step := firstStep
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if s, err := take(); err == nil && m.add(s) {
			step *= 2
			ticker.Reset(step)
		}
	}
}

// add takes a snapshot whose peaks are those since the last. It reports whether samples had to be joined.
func (m *sampler) add(s *Snapshot) (joined bool) {
	if m.last == nil {
		m.last = &Snapshot{Ports: make([]Port, len(s.Ports))}
	}
	next := sample{from: m.last.now(), to: s.now()}
	for i := range s.Ports {
		next.ports = append(next.ports, between(&m.last.Ports[i], &s.Ports[i], float64(next.to-next.from)/1e9))
	}
	if n := len(m.samples); next.to > next.from {
		m.samples = append(m.samples, next)
	} else if n > 0 {
		m.samples[n-1].join(next)
	} else {
		return false
	}
	if m.last = s; len(m.samples) < mostSamples {
		return false
	}
	for i := range mostSamples / 2 {
		m.samples[2*i].join(m.samples[2*i+1])
		m.samples[i] = m.samples[2*i]
	}
	m.samples = slices.Delete(m.samples, mostSamples/2, mostSamples)
	return true
}

func between(was, is *Port, seconds float64) portSample {
	p := portSample{
		area: float64(is.Queue) * seconds, peak: is.QueueMax, marks: is.CEMarked - was.CEMarked, drops: is.Drops - was.Drops,
		pauses: is.PauseFrames - was.PauseFrames, received: is.PauseFramesReceived - was.PauseFramesReceived,
	}
	if is.Rate > 0 {
		p.busy = 8 * float64(onWire(is.TxBytes-was.TxBytes, is.TxFrames-was.TxFrames)) / float64(is.Rate)
	}
	if is.QueueArea != nil {
		if p.area = *is.QueueArea; was.QueueArea != nil {
			p.area -= *was.QueueArea
		}
	}
	for _, q := range is.Priorities {
		if i := slices.IndexFunc(was.Priorities, func(old Priority) bool { return old.Priority == q.Priority }); i >= 0 {
			q.Paused -= was.Priorities[i].Paused
		}
		p.paused = max(p.paused, float64(q.Paused)/1e9)
	}
	return p
}

func (s *sample) join(next sample) {
	s.to = max(s.to, next.to)
	for i, b := range next.ports {
		a := s.ports[i]
		s.ports[i] = portSample{
			a.area + b.area, a.busy + b.busy, a.paused + b.paused, max(a.peak, b.peak),
			a.marks + b.marks, a.pauses + b.pauses, a.received + b.received, a.drops + b.drops,
		}
	}
}

func (m *sampler) series() (r result.Series) {
	if m.last == nil {
		return r
	}
	for _, p := range m.last.Ports {
		r.Ports = append(r.Ports, result.PortSeries{Name: p.Name})
	}
	for _, s := range m.samples {
		seconds := float64(s.to-s.from) / 1e9
		share := func(x float64) units.Probability { return units.Probability(math.Round(x/seconds*1e6) / 1e6) }
		var all portSample
		for i, p := range s.ports {
			t := &r.Ports[i]
			t.QueueMean, t.QueueMax = append(t.QueueMean, units.Bytes(math.Round(p.area/seconds))), append(t.QueueMax, p.peak)
			t.Utilization, t.Paused = append(t.Utilization, share(p.busy)), append(t.Paused, min(share(p.paused), 1))
			t.Marks, t.Pauses, t.Drops = append(t.Marks, p.marks), append(t.Pauses, p.pauses), append(t.Drops, p.drops)
			all.marks, all.pauses, all.drops = all.marks+p.marks, all.pauses+p.pauses+p.received, all.drops+p.drops
		}
		r.Time, r.Marks, r.Pauses = append(r.Time, s.to), append(r.Marks, all.marks), append(r.Pauses, all.pauses)
		r.CNPs, r.Drops = append(r.CNPs, 0), append(r.Drops, all.drops)
	}
	return r
}
