package diagnose

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// lastPause is the end of the last sample in which a pause was sent or still held a switch's port.
func (d *diagnosis) lastPause() (at result.Nanos) {
	if !slices.ContainsFunc(d.ends, d.ignored) {
		at = last(d, d.r.Series.Pauses)
	}
	for _, port := range d.r.Series.Ports {
		at = max(at, last(d, port.Pauses), last(d, port.Paused))
	}
	// No series follows a NIC, which one frame can stop for milliseconds.
	if e := most(d.ends, func(e *end) result.Nanos { return e.steady.Paused }); e != nil && e.steady.Paused > 0 {
		at = max(at, d.r.Warmup+e.steady.Paused)
	}
	return at
}

func last[N ~uint64 | ~float64](d *diagnosis, counts []N) result.Nanos {
	for i, n := range slices.Backward(counts) {
		if n > 0 {
			return d.r.Series.Time[i]
		}
	}
	return 0
}

// series is a port over time, or nil if the run did not keep it.
func (d *diagnosis) series(name string) *result.PortSeries {
	ports := d.r.Series.Ports
	if i := slices.IndexFunc(ports, func(p result.PortSeries) bool { return p.Name == name }); i >= 0 {
		return &ports[i]
	}
	return nil
}

// steadyMeans cuts the steady window into n equal parts, and gives the mean of each.
func steadyMeans[N ~int64 | ~float64](d *diagnosis, values []N, n int) []N {
	means, times := make([]N, n), d.r.Series.Time
	for part := range means {
		from := d.r.Warmup + d.window()*result.Nanos(part)/result.Nanos(n)
		to := d.r.Warmup + d.window()*result.Nanos(part+1)/result.Nanos(n)
		var sum float64
		var start result.Nanos
		for i, stop := range times {
			sum += float64(float64(values[i]) * float64(max(min(stop, to)-max(start, from), 0)))
			start = stop
		}
		means[part] = N(sum / float64(max(to-from, 1)))
	}
	return means
}

// lastCNP is the end of the last sample in which a CNP was sent.
func (d *diagnosis) lastCNP() result.Nanos { return last(d, d.r.Series.CNPs) }

// ceasedMarking reports whether a port marked nothing in the second half of the steady time in which it sent.
func (d *diagnosis) ceasedMarking(name string) bool {
	port := d.series(name)
	return port != nil && 2*last(d, port.Marks) < d.r.Warmup+last(d, port.Utilization)
}

// keepsMarking reports whether a port's steady marks came often enough to keep
// the senders down, with gaps shorter than quiet for half of the time, and
// mostly in samples whose queue was no longer than depth.
func (d *diagnosis) keepsMarking(name string, depth units.Bytes, quiet result.Nanos) bool {
	port := d.series(name)
	if port == nil {
		return false
	}
	var short, all int
	var start, lastMark, silent result.Nanos
	for i, stop := range d.r.Series.Time {
		if port.Marks[i] > 0 {
			lastMark = stop
		}
		switch {
		case stop <= d.r.Warmup:
		case port.Marks[i] > 0 && port.QueueMax[i] <= depth:
			short, all = short+1, all+1
		case port.Marks[i] > 0:
			all++
		case stop-lastMark >= quiet && port.Utilization[i] > 0:
			silent += stop - start
		}
		start = stop
	}
	return 2*short > all && 2*silent < d.r.Steady.Throttled
}
