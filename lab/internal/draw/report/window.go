package report

import (
	"math"
	"slices"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/result"
)

type number interface{ ~int64 | ~uint64 | ~float64 }

// window is a stretch of a Series, with its intervals joined until each is wide
// enough to see. They are unequal, so counts become rates and means are weighted.
type window struct {
	time []result.Nanos
	// cuts holds the first sample of each step, and one past the last.
	cuts []int
	// edges holds the same places in seconds.
	edges []float64
	keep  result.Nanos
}

// newWindow covers the samples from first to before end in at most about steps steps.
// No step spans keep, so that the warm-up's values stay out of the steady window.
func newWindow(time []result.Nanos, first, end, steps int, keep result.Nanos) window {
	w := window{time: time, cuts: []int{first}, keep: keep}
	least := float64(time[end-1]-w.start(first)) / float64(steps) * 0.99
	for i := first; i < end; i++ {
		if float64(time[i]-w.start(last(w.cuts))) >= least || i == end-1 || time[i] == keep {
			w.cuts = append(w.cuts, i+1)
		}
	}
	for _, cut := range w.cuts {
		w.edges = append(w.edges, seconds(w.start(cut)))
	}
	return w
}

// coarse has steps wide enough that single packets and pauses do not make a comb of a rate.
func (w window) coarse() window {
	return newWindow(w.time, w.cuts[0], last(w.cuts), min(max(len(w.cuts)*2/5, 40), 100), w.keep)
}

func (w window) start(sample int) result.Nanos {
	if sample == 0 {
		return 0
	}
	return w.time[sample-1]
}

func (w window) each(step func(first, end int, span float64) float64) []float64 {
	values := make([]float64, len(w.cuts)-1)
	for i := range values {
		values[i] = step(w.cuts[i], w.cuts[i+1], w.edges[i+1]-w.edges[i])
	}
	return values
}

func means[N number](w window, samples []N) []float64 {
	return w.each(func(first, end int, span float64) (sum float64) {
		for i := first; i < end; i++ {
			sum += float64(samples[i]) * seconds(w.time[i]-w.start(i))
		}
		return sum / span
	})
}

func peaks[N number](w window, samples []N) []float64 {
	return w.each(func(first, end int, _ float64) float64 { return float64(slices.Max(samples[first:end])) })
}

func rates(w window, counts []uint64) []float64 {
	return w.each(func(first, end int, span float64) (sum float64) {
		for _, n := range counts[first:end] {
			sum += float64(n)
		}
		return sum / span
	})
}

// readings picks from values that were read at an instant: the first, and the
// last of each step. It leaves a gap where the flow had nothing to send.
func readings[N number](w window, samples []N, flow *result.FlowSeries) chart.Series {
	var s chart.Series
	for _, cut := range w.cuts {
		i := max(cut-1, w.cuts[0])
		s.X, s.Y = append(s.X, seconds(w.time[i])), append(s.Y, float64(samples[i]))
		if flow.Rate[i] == 0 {
			s.Y[len(s.Y)-1] = math.NaN()
		}
	}
	return s
}

// startUp picks the samples from the first traffic until the first swing of the
// queue is well over, and at most a quarter of what follows.
func startUp(s *result.Series) (first, end int) {
	const fewest = 24
	limit, _ := slices.BinarySearch(s.Time, last(s.Time)/4)
	if len(s.Ports) == 0 {
		return 0, min(max(limit, fewest), len(s.Time))
	}
	p := &s.Ports[0]
	for first < len(s.Time) && p.Utilization[first] == 0 {
		first++
	}
	if first == len(s.Time) {
		first = 0
	}
	first = max(first-1, 0)
	from := window{time: s.Time}.start(first)
	limit, _ = slices.BinarySearch(s.Time, from+(last(s.Time)-from)/4)
	limit = min(max(limit, first+fewest), len(s.Time))

	queue := p.QueueMax[first:limit]
	top := slices.Max(queue)
	rise := 0
	for queue[rise] < top-top/10 {
		rise++
	}
	fall := rise
	for fall < len(queue) && queue[fall] > top/10 {
		fall++
	}
	span := 5 * (s.Time[first+rise] - from)
	if fall < len(queue) {
		span = 3 * (s.Time[first+fall] - from) / 2
	}
	end, _ = slices.BinarySearch(s.Time, from+span)
	return first, min(max(end+1, first+fewest), limit)
}

func last[T any](list []T) T { return list[len(list)-1] }
