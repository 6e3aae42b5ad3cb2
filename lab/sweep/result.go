package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/noise"
	"rocelab/lab/result"
)

// Result is a sweep. It holds nothing that depends on the host or on the order
// of the runs, so merged shards give the same as one whole sweep.
type Result struct {
	Schema  int      `json:"schema"`
	Name    string   `json:"name"`
	Summary string   `json:"summary"`
	Vary    []Axis   `json:"vary"`
	Seeds   []uint64 `json:"seeds"`
	// Metrics are the keys of a run's result that were kept.
	Metrics []string `json:"metrics"`
	// Missing counts the runs still to do.
	Missing int `json:"missing_runs"`
	// Points are in the order of the grid, with the last axis changing fastest.
	Points   []Point  `json:"points"`
	Warnings []string `json:"warnings"`
}

// The verdicts of points that have no run's verdict.
const (
	Impossible result.Verdict = "impossible" // its settings cannot go together
	Pending    result.Verdict = "pending"    // none of its runs has finished
)

// Point is one choice of values, over all its seeds.
type Point struct {
	Settings map[string]string `json:"settings"`
	// Verdict is the worst that any seed gave, and Verdicts counts each.
	Verdict  result.Verdict         `json:"verdict"`
	Verdicts map[result.Verdict]int `json:"verdicts"`
	// Doubts holds the codes of the findings that put some seed's verdict in doubt.
	Doubts []string `json:"doubts"`
	// Error says why the point is impossible.
	Error string `json:"error,omitempty"`
	// Metrics lacks those that no run gave.
	Metrics map[string]Estimate `json:"metrics"`
	Runs    []Sample            `json:"runs"`
}

// Sample is one run.
type Sample struct {
	Seed    uint64             `json:"seed"`
	Verdict result.Verdict     `json:"verdict"`
	Metrics map[string]float64 `json:"metrics"`
}

// Estimate is a metric over N seeds.
type Estimate struct {
	N    int     `json:"n"`
	Mean float64 `json:"mean"`
	// Low and High bound the mean with 95% confidence, by Student's t, and are
	// cut off where the metric's own range ends. They are nil for one seed.
	Low  *float64 `json:"ci95_low"`
	High *float64 `json:"ci95_high"`
	Min  float64  `json:"min"`
	Max  float64  `json:"max"`
}

func (s *store) result() *Result {
	r := &Result{Schema: schema, Name: s.Name, Vary: s.Vary, Seeds: s.Seeds, Metrics: s.Metrics, Warnings: []string{}}
	for _, run := range s.runs {
		if _, ok := run.Metrics[finishKey]; ok {
			r.Metrics = append(slices.Clone(s.Metrics), finishKey)
			break
		}
	}
	releases := map[string]bool{}
	for i := range s.points() {
		p := Point{Settings: map[string]string{}, Verdicts: map[result.Verdict]int{}, Error: s.Impossible[i], Metrics: map[string]Estimate{}, Runs: []Sample{}, Doubts: []string{}}
		for axis, choice := range s.choices(i) {
			p.Settings[s.Vary[axis].Key] = s.Vary[axis].Values[choice]
		}
		for _, seed := range s.Seeds {
			switch run := s.runs[runID{i, seed}]; {
			case s.Impossible[i] != "":
			case run == nil:
				r.Missing++
			case run.Error != "":
				p.Error = run.Error
			default:
				p.Runs, releases[run.Release] = append(p.Runs, Sample{seed, run.Verdict, run.Metrics}), true
				p.Verdicts[run.Verdict]++
				p.Doubts = append(p.Doubts, run.Doubts...)
			}
		}
		p.conclude(r.Metrics)
		r.Points = append(r.Points, p)
	}
	r.Summary = r.summary(s.runs)
	if r.Missing > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("Incomplete: %s of %s runs are still to do. Resume the sweep, or merge its other shards.",
			advice.Count(r.Missing), advice.Count((len(r.Points)-len(s.Impossible))*len(r.Seeds))))
	}
	if len(releases) > 1 {
		r.Warnings = append(r.Warnings, "The runs come from several releases, whose models may differ: "+strings.Join(slices.Sorted(maps.Keys(releases)), ", ")+".")
	}
	doubted := map[string]int{}
	for _, p := range r.Points {
		for _, code := range p.Doubts {
			doubted[code]++
		}
	}
	for _, code := range slices.Sorted(maps.Keys(doubted)) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The diagnosis found %s at %s of the points marked \"?\", so their verdicts may mislead. 'rocelab run' at one of them says why, and what to set.", code, advice.Count(doubted[code])))
	}
	for _, key := range r.idleKeys() {
		r.Warnings = append(r.Warnings, key+" changed no figure. Either it does not matter here, or an override by node or priority outranks it.")
	}
	return r
}

func (p *Point) conclude(metrics []string) {
	slices.Sort(p.Doubts)
	p.Doubts = slices.Compact(p.Doubts)
	switch {
	case p.Error != "":
		p.Verdict = Impossible
	case len(p.Runs) == 0:
		p.Verdict = Pending
	default:
		p.Verdict = advice.Worst(p.Runs, func(s Sample) result.Verdict { return s.Verdict }).Verdict
	}
	for _, key := range metrics {
		var values []float64
		for _, run := range p.Runs {
			if x, ok := run.Metrics[key]; ok {
				values = append(values, x)
			}
		}
		if len(values) > 0 {
			p.Metrics[key] = estimate(values, isShare(key))
		}
	}
}

func estimate(values []float64, share bool) Estimate {
	e := Estimate{N: len(values), Min: slices.Min(values), Max: slices.Max(values)}
	e.Mean = min(max(stat.Mean(values, nil), e.Min), e.Max)
	if e.N == 1 {
		return e
	}
	half := 0.0
	if e.Min < e.Max {
		_, half = noise.Mean(values, noise.Risk)
	}
	if e.Low, e.High = new(max(e.Mean-half, 0)), new(e.Mean+half); share {
		*e.High = min(*e.High, 1)
	}
	return e
}

func (r *Result) summary(runs map[runID]*record) string {
	counts := map[result.Verdict]int{}
	for _, p := range r.Points {
		counts[p.Verdict]++
	}
	var parts []string
	for _, v := range slices.Concat([]result.Verdict{result.Healthy}, advice.Verdicts, []result.Verdict{Impossible, Pending}) {
		if counts[v] > 0 {
			parts, counts[v] = append(parts, advice.Count(counts[v])+" "+string(v)), 0
		}
	}
	summary := "Of the grid's points: " + strings.Join(parts, ", ") + "."
	if !slices.ContainsFunc(r.Vary, Axis.changesTheTask) {
		summary += r.best(runs)
	}
	return summary
}

// changesTheTask is true of an axis that varies the traffic or the fabric, and not
// a device's settings. Along it the shortest queue is merely the easiest case.
func (a Axis) changesTheTask() bool {
	first, _, _ := strings.Cut(strings.ToLower(a.Key), ".")
	return len(a.Values) > 1 && !slices.Contains([]string{"switch", "switches", "nic", "hosts"}, first)
}

// idleKeys finds the axes along which every run came out the same.
func (r *Result) idleKeys() (keys []string) {
	same := func(a, b Sample) bool { return a.Seed == b.Seed && maps.Equal(a.Metrics, b.Metrics) }
	stride := len(r.Points)
	for _, a := range r.Vary {
		stride /= len(a.Values)
		compared, differ := false, false
		for i := range r.Points {
			if i/stride%len(a.Values) == 0 {
				continue
			}
			if p, q := &r.Points[i], &r.Points[i-stride]; len(p.Runs) > 0 && len(q.Runs) > 0 {
				compared, differ = true, differ || !slices.EqualFunc(p.Runs, q.Runs, same)
			}
		}
		if compared && !differ && r.Missing == 0 {
			keys = append(keys, a.Key)
		}
	}
	return keys
}
