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
	goodput, remote, of := map[*Point]float64{}, r.remote(runs), "the goodput"
	for _, p := range healthy {
		goodput[p] = p.Metrics[goodputKey].Mean
	}
	if remote != nil {
		of += ", overall or between switches"
	}
	keepsGoodput, keepsRemote := nearTheMost(healthy, goodput), nearTheMost(healthy, remote)
	i := slices.IndexFunc(healthy, func(p *Point) bool { return keepsGoodput(p) && keepsRemote(p) })
	if i < 0 {
		return fmt.Sprintf(" None is the best: each healthy one loses more than %g%% of %s.", 100*job.Tolerated, of)
	}
	best, proviso := healthy[i], ""
	if i > 0 {
		proviso = fmt.Sprintf(" Those with a shorter one lose more than %g%% of %s.", 100*job.Tolerated, of)
	}
	return fmt.Sprintf(" The healthy one with the shortest queue is %s: %s at %s utilization.%s", label(r.Vary, best), best.format(queueKey), best.format(utilizationKey), proviso)
}

// nearTheMost tests whether a point's speed is within the tolerance of the best among points.
func nearTheMost(points []*Point, speed map[*Point]float64) func(*Point) bool {
	most := 0.0
	for _, p := range points {
		most = max(most, speed[p])
	}
	return func(p *Point) bool { return speed[p] >= (1-job.Tolerated)*most }
}

// remote sums each point's record.Remote over its seeds. It is nil unless every run has one.
func (r *Result) remote(runs map[runID]*record) map[*Point]float64 {
	sums := map[*Point]float64{}
	for id, run := range runs {
		if run.Error == "" && run.Remote <= 0 {
			return nil
		}
		sums[&r.Points[id.Point]] += float64(run.Remote)
	}
	return sums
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
