package tune

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
)

// Outcome is how one choice of settings fared on some seeds. Figures are means
// over them, of the steady window, except that RoCEDrops and TotalPauses cover whole runs.
type Outcome struct {
	// Settings is nil for a scenario that does not mark, and for the present settings in a Margin.
	Settings *Settings `json:"settings"`
	Seeds    []uint64  `json:"seeds"`
	// Met is set where every seed met the goal. Verdict is the worst that any gave.
	Met     bool           `json:"met"`
	Verdict result.Verdict `json:"verdict"`
	// Summary is that of the first run with that verdict.
	Summary string `json:"summary"`
	// Doubts holds the codes of the findings that put some seed's verdict in doubt.
	Doubts []string `json:"doubts"`

	Utilization       units.Probability `json:"utilization"`
	LowestUtilization units.Probability `json:"utilization_min"`
	QueueMean         units.Bytes       `json:"queue_mean_bytes"`
	QueueP99          units.Bytes       `json:"queue_p99_bytes"`
	Goodput           units.Rate        `json:"goodput_bps"`
	Fairness          *float64          `json:"fairness"`
	// BusBW is that of the scenario's first collective, and nil unless a round of it finished on every seed.
	BusBW *units.Rate `json:"busbw_bps,omitempty"`
	// Finish is the time until the flows that have a size are done. It is nil unless there are some, and they finished on every seed.
	Finish *result.Nanos `json:"finish_ns"`
	// Pauses and TotalPauses count the NICs' as well as the switches'.
	Pauses      float64 `json:"pause_frames"`
	TotalPauses float64 `json:"total_pause_frames"`
	RoCEDrops   float64 `json:"roce_drops"`
}

// sample is what is kept of one run.
type sample struct {
	verdict       result.Verdict
	steady, total result.Window
	doubts        []string
	summary       string
	busbw         *units.Rate
	// finish is zero unless every sized entry finished. sized is set where there is one, and endless where there is other RoCE.
	finish         result.Nanos
	times          []job.Time
	sized, endless bool
	// unfinished names the entries that finished no round.
	unfinished []string
	// remote is job.RemoteUntimed.
	remote map[string]float64
}

// sampleOf puts RoCE's own queue, and its worst use of a port, in place of the
// bottleneck's figures: traffic that ignores marks can keep those high whatever the thresholds.
func sampleOf(r *result.Result) sample {
	s := sample{
		verdict: r.Verdict, steady: r.Steady, total: r.Total, doubts: catalog.Questioning(r), summary: r.Summary, finish: job.Finish(r), times: job.Times(r),
		sized: slices.ContainsFunc(r.Scenario.Flows, job.Sized), endless: slices.ContainsFunc(r.Scenario.Flows, job.Endless),
		unfinished: job.Unfinished(r), remote: job.RemoteUntimed(r),
	}
	if i := slices.IndexFunc(r.Groups, func(g result.Group) bool { return g.Collective != "" }); i >= 0 {
		s.busbw = r.Groups[i].BusBW
	}
	if queue, ok := usage.Queued(r, r.Bottleneck); ok {
		s.steady.QueueMean = queue
	}
	for _, u := range usage.Limiting(r) {
		queue, _ := usage.Queued(r, u.Port.Name)
		s.steady.Utilization, s.steady.QueueMean = min(s.steady.Utilization, u.Utilization), max(s.steady.QueueMean, queue)
	}
	s.steady.Fairness = usage.Fairness(r)
	return s
}

func pauses(w result.Window) float64 { return float64(w.PauseFrames + w.NICPauseFrames) }

func column(samples []sample, of func(sample) float64) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	return values
}

func utilizationOf(s sample) float64 { return float64(s.steady.Utilization) }

func queueOf(s sample) float64 { return float64(s.steady.QueueMean) }

func meanFinish(samples []sample) *result.Nanos {
	times := column(samples, func(s sample) float64 { return float64(s.finish) })
	if slices.Contains(times, 0) {
		return nil
	}
	return new(result.Nanos(math.Round(stat.Mean(times, nil))))
}

func (a aim) summarize(v Settings, seeds []uint64, samples []sample) *Outcome {
	mean := func(of func(sample) float64) float64 { return stat.Mean(column(samples, of), nil) }
	worst := advice.Worst(samples, func(s sample) result.Verdict { return s.verdict })
	o := &Outcome{
		Seeds: slices.Clone(seeds), Finish: meanFinish(samples),
		Met:     !slices.ContainsFunc(samples, func(s sample) bool { return a.shortfall(s) > 0 }),
		Verdict: worst.verdict, Summary: worst.summary, Doubts: advice.Gather(samples, func(s sample) []string { return s.doubts }),

		Utilization:       units.Probability(mean(utilizationOf)),
		LowestUtilization: units.Probability(slices.Min(column(samples, utilizationOf))),
		QueueMean:         units.Bytes(math.Round(mean(queueOf))),
		QueueP99:          units.Bytes(math.Round(mean(func(s sample) float64 { return float64(s.steady.QueueP99) }))),
		Goodput:           units.Rate(math.Round(mean(func(s sample) float64 { return float64(s.steady.Goodput) }))),
		Pauses:            mean(func(s sample) float64 { return pauses(s.steady) }),
		TotalPauses:       mean(func(s sample) float64 { return pauses(s.total) }),
		RoCEDrops:         mean(func(s sample) float64 { return float64(s.total.RoCEDrops) }),
	}
	if v != (Settings{}) {
		o.Settings = &v
	}
	if !slices.ContainsFunc(samples, func(s sample) bool { return s.steady.Fairness == nil }) {
		o.Fairness = new(mean(func(s sample) float64 { return *s.steady.Fairness }))
	}
	if !slices.ContainsFunc(samples, func(s sample) bool { return s.busbw == nil }) {
		o.BusBW = new(units.Rate(math.Round(mean(func(s sample) float64 { return float64(*s.busbw) }))))
	}
	return o
}

// fault says how an outcome misses the goal.
func (o *Outcome) fault(goal Goal) string {
	if goal == Finish && o.Verdict != result.Deadlocked {
		return "does not finish"
	}
	switch o.Verdict {
	case result.Deadlocked:
		return "deadlocks"
	case result.Lossy:
		return fmt.Sprintf("drops %.0f RoCE frames a run", math.Ceil(o.RoCEDrops))
	case result.PFCBound:
		if o.Pauses == 0 {
			return "stays paused into the steady window"
		}
		return fmt.Sprintf("has %.0f pauses a run in the steady window", math.Ceil(o.Pauses))
	}
	return fmt.Sprintf("is %s, with utilization down to %.1f%%", o.Verdict, math.Floor(1000*float64(o.LowestUtilization))/10)
}

// caveat is a further sentence where the runs' own diagnosis doubts them.
func (o *Outcome) caveat() string {
	if len(o.Doubts) == 0 {
		return ""
	}
	return " Some of these runs had the warning " + advice.Join(o.Doubts) + ", which 'rocelab run' explains; read it before you rely on this."
}
