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
// unfinished is set where the scenario is a job, and some run did not finish it.
func (r *Result) best(unfinished bool) string {
	if slices.Contains(r.Metrics, finishKey) {
		return r.quickest()
	} else if unfinished {
		return " No run finished the job, so no point is the best; give a longer duration or a smaller size."
	}
	healthy := r.complete(queueKey, func(p *Point) bool { return p.Verdict == result.Healthy && len(p.Doubts) == 0 })
	most := 0.0
	for _, p := range healthy {
		most = max(most, p.Metrics[goodputKey].Mean)
	}
	i := slices.IndexFunc(healthy, func(p *Point) bool { return p.Metrics[goodputKey].Mean >= (1-job.Tolerated)*most })
	if i < 0 {
		return ""
	}
	best, proviso := healthy[i], ""
	if i > 0 {
		proviso = fmt.Sprintf(" Those with a shorter one lose more than %g%% of the goodput.", 100*job.Tolerated)
	}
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
