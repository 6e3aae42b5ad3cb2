package sweep

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
)

// best is the summary's sentence on the best point, if there is one. It leaves out those with seeds still to run.
func (r *Result) best(runs map[runID]*record) string {
	if slices.Contains(r.Metrics, finishKey) {
		return r.quickest()
	}
	for _, run := range runs {
		if run.Unfinished {
			return " No run finished the job, so no point is the best; give a longer duration or a smaller size."
		}
	}
	healthy := r.complete(queueKey, func(p *Point) bool { return p.Verdict == result.Healthy && len(p.Doubts) == 0 })
	if len(healthy) == 0 {
		return ""
	}
	parts := r.parts(healthy, runs)
	i := slices.IndexFunc(healthy, func(p *Point) bool { return losing(p, parts) == "" })
	shortest, loss, proviso := label(r.Vary, healthy[0]), losing(healthy[0], parts), ""
	if i < 0 {
		return fmt.Sprintf(" None is the best, as each healthy one slows some traffic: %s, with the shortest queue, %s.", shortest, loss)
	} else if i > 0 {
		proviso = fmt.Sprintf(" That of %s is shorter, but it %s.", shortest, loss)
	}
	best := healthy[i]
	return fmt.Sprintf(" The healthy one with the shortest queue is %s: %s at %s utilization.%s", label(r.Vary, best), best.format(queueKey), best.format(utilizationKey), proviso)
}

// quickest goes by time alone, short of a deadlock, and says how many others cannot be told from the winner.
func (r *Result) quickest() string {
	points := r.complete(finishKey, func(p *Point) bool { return p.Verdict != result.Deadlocked })
	if len(points) == 0 {
		return ""
	}
	best, level := points[0], 0
	for _, p := range points[1:] {
		var gaps []float64
		for i, run := range p.Runs {
			gaps = append(gaps, run.Metrics[finishKey]-best.Runs[i].Metrics[finishKey])
		}
		if gap := estimate(gaps, false); gap.Mean < job.Slight*p.Metrics[finishKey].Mean || gap.Low != nil && *gap.Low == 0 {
			level++
		}
	}
	text := fmt.Sprintf(" The job is quickest at %s: %s, and %s.", label(r.Vary, best), best.format(finishKey), best.word())
	if level > 0 {
		text += fmt.Sprintf(" Its lead over %s is under %g%%, or within the noise.", advice.Some(level, "other point"), 100*job.Slight)
	}
	return text
}

// complete lists the fit points that have a metric from every seed, with the least mean first.
func (r *Result) complete(key string, fit func(*Point) bool) (points []*Point) {
	for i := range r.Points {
		if p := &r.Points[i]; p.Metrics[key].N == len(r.Seeds) && fit(p) {
			points = append(points, p)
		}
	}
	slices.SortStableFunc(points, func(a, b *Point) int { return cmp.Compare(a.Metrics[key].Mean, b.Metrics[key].Mean) })
	return points
}
