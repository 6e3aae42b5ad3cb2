package watch

import (
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
)

// tidy fills in what follows from one snapshot alone.
func (s *Snapshot) tidy() {
	s.Schema, s.Dilate = 1, max(s.Dilate, 1)
	e := &s.Emulator
	for i := range s.Ports {
		p := &s.Ports[i]
		p.Drops, p.HostDrops, p.Malformed = p.DropReasons.tidy(), p.HostDropReasons.tidy(), p.MalformedReasons.tidy()
		p.Priorities = slices.DeleteFunc(append([]Priority{}, p.Priorities...), func(q Priority) bool { return q == Priority{Priority: q.Priority} })
		e.HostDrops += p.HostDrops
	}
	if e.Warnings = append([]string{}, e.Warnings...); e.HostDrops > 0 {
		e.Warnings = append(e.Warnings, "the host has lost frames that the model did not drop; they are counted apart, as host drops")
	}
}

// tidy leaves the reasons that have a count, and returns their sum.
func (c *Counts) tidy() (sum uint64) {
	kept := Counts{}
	for why, n := range *c {
		if n > 0 {
			kept[why], sum = n, sum+n
		}
	}
	*c = kept
	return sum
}

// since fills in the rates and means from an earlier snapshot, which is the zero one for the whole run.
func (s *Snapshot) since(earlier *Snapshot) {
	s.Interval = s.Wall - earlier.Wall
	seconds := s.emulated(s.Interval)
	for i := range s.Ports {
		p, was := &s.Ports[i], new(Port)
		if i < len(earlier.Ports) {
			was = &earlier.Ports[i]
		}
		p.TxRate = rate(onWire(p.TxBytes-was.TxBytes, p.TxFrames-was.TxFrames), seconds)
		p.RxRate = rate(onWire(p.RxBytes-was.RxBytes, p.RxFrames-was.RxFrames), seconds)
		if p.QueueArea == nil {
			continue
		}
		// No queue is measured over time that was skipped.
		if measured := seconds - s.emulated(s.Emulator.Skipped-earlier.Emulator.Skipped); measured > 0 {
			area := *p.QueueArea
			if was.QueueArea != nil {
				area -= *was.QueueArea
			}
			p.QueueMean = new(units.Bytes(math.Round(area / measured)))
		}
	}
	moved := make(map[wire.QPN]units.Bytes, len(earlier.QPs))
	for _, qp := range earlier.QPs {
		moved[qp.Number] = qp.Bytes
	}
	for i := range s.QPs {
		qp, end := &s.QPs[i], s.Wall
		if qp.Ended != nil {
			end = *qp.Ended
		}
		qp.Goodput = rate(qp.Bytes-moved[qp.Number], s.emulated(end-max(qp.Began, earlier.Wall)))
	}
}

// news is s without the queue pairs whose end the earlier snapshot has told.
func (s *Snapshot) news(earlier *Snapshot) *Snapshot {
	told := map[wire.QPN]bool{}
	for _, qp := range earlier.QPs {
		told[qp.Number] = qp.State != Running
	}
	news := *s
	news.QPs = nil
	for _, qp := range s.QPs {
		if !told[qp.Number] {
			news.QPs = append(news.QPs, qp)
		}
	}
	return &news
}

// emulated is a span of wall time in emulated seconds.
func (s *Snapshot) emulated(wall result.Nanos) float64 { return float64(wall) / 1e9 / s.Dilate }

func onWire(n units.Bytes, frames uint64) units.Bytes { return n + units.Bytes(frames)*wire.Gap }

func rate(n units.Bytes, seconds float64) units.Rate {
	if seconds <= 0 {
		return 0
	}
	return units.Rate(math.Round(8 * float64(n) / seconds))
}

// peaks holds the greatest depth of each port over some span.
type peaks []units.Bytes

func (k *peaks) see(s *Snapshot) {
	for i := range s.Ports {
		if i == len(*k) {
			*k = append(*k, 0)
		}
		(*k)[i] = max((*k)[i], s.Ports[i].QueueMax)
	}
}

// take moves the peaks into s, and starts a new span.
func (k peaks) take(s *Snapshot) {
	for i := range s.Ports {
		s.Ports[i].QueueMax, k[i] = k[i], 0
	}
}
