package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// role is what a figure counts for.
type role int

const (
	grave      role = iota // the verdict, errors, and flows that never finish
	throughput             // of the whole workload
	entry                  // the speed of one part of it
	oneOfMany              // that of a part among more than mostEntries
	lesser
)

// gauge says how to read a figure. A difference matters once it passes both share, of the old value, and least.
type gauge struct {
	key, label   string
	unit         chart.Unit
	role         role
	moreIsBetter bool
	share, least float64
}

// reading is a figure of one run.
type reading struct {
	gauge
	value float64
}

const (
	verdictKey, unfinishedKey, timeKey, jobRateKey = "verdict", "unfinished_flows", "finish_seconds", "job_rate_bps"
	errorsKey, newErrorsKey                        = "errors", "new_errors"

	// With more than mostEntries, some are always too noisy to judge, so figures over all their flows stand for them.
	mostEntries = 8
	// tenth is the least change that matters in a figure other than the workload's throughput.
	tenth = 0.1
)

func seconds(n result.Nanos) float64 { return float64(n) / 1e9 }

// measure reads every figure that a run has.
func measure(r *result.Result) []reading {
	queue, ok := usage.Queued(r, r.Bottleneck)
	if !ok {
		queue = r.Steady.QueueMean
	}
	stated := map[string]scenario.Flow{}
	for _, f := range r.Scenario.Flows {
		stated[f.Name] = f
	}
	// A queue must differ by what a host's link sends in a microsecond.
	brief := float64(r.Scenario.Link.Rate.BytesIn(units.Microsecond))
	all := slices.Concat([]reading{{gauge{key: verdictKey, label: "verdict"}, float64(advice.StepsDown(r.Verdict))}}, speeds(r, stated), entries(r, stated), []reading{
		{gauge{"queue_mean_bytes", "mean RoCE queue", chart.Bytes, lesser, false, tenth, brief}, float64(queue)},
		{gauge{"queue_p99_bytes", "p99 queue", chart.Bytes, lesser, false, 2 * tenth, brief}, float64(r.Steady.QueueP99)},
		{gauge{"pause_frames", "pauses, whole run", chart.Plain, lesser, false, 2 * tenth, 10}, float64(r.Total.PauseFrames + r.Total.NICPauseFrames)},
		{gauge{"drops", "drops", chart.Plain, lesser, false, 2 * tenth, 1}, float64(r.Total.Drops)},
		{gauge{key: errorsKey, label: "errors found", role: grave}, float64(len(errorCodes(r)))},
	})
	if f := usage.Fairness(r); f != nil {
		all = append(all, reading{gauge{"fairness", "fairness", chart.Share, lesser, true, tenth, 0}, *f})
	}
	return all
}

func errorCodes(r *result.Result) (codes []string) {
	for _, f := range r.Findings {
		if f.Severity == result.Error && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	return codes
}

// speeds are those of the workload as a whole. The tolerance gives their share.
func speeds(r *result.Result, stated map[string]scenario.Flow) (all []reading) {
	var sized, endless bool
	var unfinished, goodput, bits float64
	for _, g := range r.Groups {
		if f := stated[g.Name]; job.Sized(f) {
			sized, unfinished = true, unfinished+float64(g.Flows-g.Finished)
		} else if job.Endless(f) {
			endless, goodput = true, goodput+float64(g.Goodput)
		}
	}
	for _, f := range r.Flows {
		if job.Sized(stated[f.Name]) {
			bits += 8 * float64(f.Delivered)
		}
	}
	if sized {
		took := job.Finish(r)
		if took > 0 {
			all, unfinished = append(all, reading{gauge{key: timeKey, label: "job's time", unit: chart.Seconds, role: throughput}, seconds(took)}), 0
		} else {
			took = max(r.Duration, 1)
		}
		all = append(all,
			reading{gauge{key: jobRateKey, label: "job's rate", unit: chart.BitRate, role: throughput, moreIsBetter: true}, bits / seconds(took)},
			reading{gauge{key: unfinishedKey, label: "unfinished flows", share: tenth}, unfinished})
	}
	if endless {
		all = append(all, reading{gauge{key: "goodput_bps", label: "steady goodput", unit: chart.BitRate, role: throughput, moreIsBetter: true}, goodput})
	}
	return all
}

// entries are the speeds of the workload's parts, since a total can hide a victim.
func entries(r *result.Result, stated map[string]scenario.Flow) (all []reading) {
	took, slowdowns, part := map[string]float64{}, map[string][]float64{}, entry
	for _, t := range job.Times(r) {
		took[t.Entry] = seconds(t.Took)
	}
	for _, f := range r.Flows {
		if f.Slowdown != nil {
			slowdowns[f.Name] = append(slowdowns[f.Name], *f.Slowdown)
		}
	}
	if len(r.Groups) > mostEntries {
		all, part = crowd(r), oneOfMany
	}
	remote := job.Remote(r)
	for _, g := range r.Groups {
		add := func(key, label string, unit chart.Unit, value float64) {
			all = append(all, reading{gauge{fmt.Sprintf("groups.%s.%s", g.Name, key), label + " of " + g.Name, unit, part, unit == chart.BitRate, tenth, 0}, value})
		}
		f, took := stated[g.Name], took[g.Name]
		switch {
		case !job.Sized(f) && !job.Arriving(f):
			if len(r.Groups) > 1 || f.Op == scenario.UDP {
				add("goodput_bps", "goodput", chart.BitRate, float64(g.Goodput))
			}
			if mean, ok := remote[g.Name]; ok {
				add("remote_flow_goodput_bps", "mean remote flow", chart.BitRate, mean)
			}
		case took == 0:
		case job.Arriving(f):
			add("fct_mean_seconds", "mean flow time", chart.Seconds, took)
		case g.BusBW != nil:
			add("busbw_bps", "busbw", chart.BitRate, float64(*g.BusBW))
		case len(r.Groups) > 1:
			add(timeKey, "time", chart.Seconds, took)
		}
		// Where sizes differ, the long flows make up the times above, and the short ones this.
		if each := slowdowns[g.Name]; each != nil && (f.Pattern == scenario.Poisson || f.Pattern == scenario.Listed) {
			add("slowdown_mean", "mean slowdown", chart.Plain, stat.Mean(each, nil))
		}
	}
	return all
}

// crowd sums up many entries: by the slowest flow without a size, and the mean time of the entries that have one.
func crowd(r *result.Result) (all []reading) {
	slowest := math.Inf(1)
	for _, f := range r.Flows {
		if f.Goodput != nil && f.Size == nil {
			slowest = min(slowest, float64(*f.Goodput))
		}
	}
	if !math.IsInf(slowest, 1) {
		all = append(all, reading{gauge{"slowest_goodput_bps", "slowest flow", chart.BitRate, entry, true, 2 * tenth, 0}, slowest})
	}
	var times []float64
	for _, t := range job.Times(r) {
		times = append(times, seconds(t.Took))
	}
	if times != nil && !slices.Contains(times, 0) {
		all = append(all, reading{gauge{"entry_mean_seconds", "entries' mean time", chart.Seconds, entry, false, tenth, 0}, stat.Mean(times, nil)})
	}
	return all
}

// format writes a value, or a difference, with its unit.
func (g gauge) format(x float64) string {
	switch {
	case x < 0:
		return "-" + g.format(-x)
	case x == 0:
		return "0"
	case strings.HasSuffix(g.key, ".busbw_bps"):
		return fmt.Sprintf("%v GB/s", result.GBps(units.Rate(x)))
	case g.unit == chart.Plain && x >= 100:
		return advice.Count(int64(math.Round(x)))
	}
	return g.unit.Format(x)
}
