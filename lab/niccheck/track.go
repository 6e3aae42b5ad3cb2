package niccheck

import (
	"cmp"
	"slices"
	"sort"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
)

// sample is a flow's totals when one of its frames passed.
type sample struct {
	at     units.Time
	bytes  units.Bytes
	frames uint64
}

// samples are in order of time.
type samples []sample

// track is the samples of one flow, and the last frame reported.
type track struct {
	samples
	packet wire.Packet
	port   trace.Port
	marks  uint64
	// lastPace is the rate over the last few samples that trim has dropped.
	lastPace float64
}

// maxSamples bounds a track at 50 MB. Beyond it the older half goes.
const maxSamples = 1 << 21

func (t *track) add(r *probe.Report) {
	n := len(t.samples)
	if n > 0 && (r.At < t.samples[n-1].at || r.Bytes <= t.samples[n-1].bytes) {
		return // two CPUs reported it out of order
	}
	if n == maxSamples {
		t.samples = slices.Clone(t.samples[n/2:])
	}
	t.samples = append(t.samples, sample{r.At, r.Bytes, r.Frames})
	t.packet, t.port, t.marks = r.Packet, r.Port, r.Marks
}

// trim keeps the last sample alone, as the start of what follows.
func (t *track) trim() {
	if len(t.samples) > 1 {
		t.lastPace = t.recentPace()
	}
	t.samples = append(t.samples[:0], t.last())
}

func (s samples) last() sample {
	if len(s) == 0 {
		return sample{}
	}
	return s[len(s)-1]
}

// upTo is the samples at or before a time.
func (s samples) upTo(at units.Time) samples {
	return s[:sort.Search(len(s), func(i int) bool { return s[i].at > at })]
}

// between is the samples after from, and at or before to.
func (s samples) between(from, to units.Time) samples {
	s = s.upTo(to)
	return s[len(s.upTo(from)):]
}

// rate is the mean over a span that holds many samples, in bits a second.
func (s samples) rate(from, to units.Time) float64 {
	if len(s) == 0 || to <= from {
		return 0
	}
	passed := func(at units.Time) units.Bytes { return max(s.upTo(at).last().bytes, s[0].bytes) }
	return 8 * float64(passed(to)-passed(from)) / (to - from).Seconds()
}

// pace is the rate from the first sample to the last, which is exact however few they are.
func (s samples) pace() float64 {
	if s.span() == 0 {
		return 0
	}
	return 8 * float64(s.last().bytes-s[0].bytes) / s.span().Seconds()
}

// recentPace is that of the last few samples.
func (s samples) recentPace() float64 { return s[max(len(s)-8, 0):].pace() }

func (s samples) span() units.Time {
	if len(s) == 0 {
		return 0
	}
	return s.last().at - s[0].at
}

// spacing is the mean time between samples.
func (s samples) spacing() units.Time { return s.span() / units.Time(max(len(s)-1, 1)) }

// gap is the mean time between frames, sampled or not, or zero if there are too few.
func (s samples) gap() units.Time {
	if len(s) < 2 {
		return 0
	}
	return s.span() / units.Time(max(s.last().frames-s[0].frames, 1))
}

// offLine is how long before or after a steady rate from first to last the i-th sample came.
func (s samples) offLine(i int) units.Time {
	share := float64(s[i].bytes-s[0].bytes) / float64(s.last().bytes-s[0].bytes)
	off := s[i].at - s[0].at - units.Time(share*float64(s.span()))
	return max(off, -off)
}

// jitter is how far nine samples in ten stay from a steady rate, over short runs.
func (s samples) jitter() units.Time {
	var offs []units.Time
	for run := range slices.Chunk(s, 32) {
		for i := 1; i < len(run)-1; i++ {
			offs = append(offs, run.offLine(i))
		}
	}
	return quantile(offs, 0.9)
}

// punctual leaves out the samples that were stamped late. A host that stalls, or
// takes frames in batches, shows itself by frames that then seem faster than ceiling.
func (s samples) punctual(ceiling float64) (kept samples) {
	for _, x := range slices.Backward(s) {
		if next := kept.last(); len(kept) == 0 || 8*float64(next.bytes-x.bytes) <= ceiling*(next.at-x.at).Seconds() {
			kept = append(kept, x)
		}
	}
	slices.Reverse(kept)
	return kept
}

// quantile sorts values, and is zero where there are none.
func quantile[T cmp.Ordered](values []T, q float64) (zero T) {
	if len(values) == 0 {
		return zero
	}
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}

func median[T cmp.Ordered](values []T) T { return quantile(values, 0.5) }

// typical is the median of some times, and the further of the quartiles from it.
func typical(times []units.Time) (middle, spread units.Time) {
	middle = median(times)
	return middle, max(middle-quantile(times, 0.25), quantile(times, 0.74)-middle)
}
