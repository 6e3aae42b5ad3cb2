// Package job tells a scenario whose point is to finish from one that runs on, for the verbs that choose between settings.
package job

import (
	"slices"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Slight is the share of a job's time that is too little to change a setting for.
const Slight = 0.02

// Sized reports whether an entry is RoCE with a set amount to move.
func Sized(f scenario.Flow) bool { return f.Op != scenario.UDP && f.Size > 0 }

// Endless reports whether an entry is RoCE that sends for as long as it is let.
func Endless(f scenario.Flow) bool { return f.Op != scenario.UDP && f.Size == 0 }

// Is reports whether a scenario has a collective, or has sizes for all of its RoCE.
func Is(s *scenario.Scenario) bool {
	collective := func(f scenario.Flow) bool { return f.Collective != "" || f.Pattern == scenario.RingAllReduce }
	return slices.ContainsFunc(s.Flows, collective) || slices.ContainsFunc(s.Flows, Sized) && !slices.ContainsFunc(s.Flows, Endless)
}

// Time is how long an entry took, or for one that repeats, its mean round. It is zero if the entry did not finish.
type Time struct {
	Entry string
	Took  result.Nanos
}

// Times covers the sized entries, in the scenario's order.
func Times(r *result.Result) (times []Time) {
	took := map[string]result.Nanos{}
	for _, g := range r.Groups {
		if g.Finish != nil && g.Failed == 0 {
			took[g.Name] = *g.Finish
		}
	}
	for _, f := range r.Scenario.Flows {
		if Sized(f) {
			times = append(times, Time{f.Name, took[f.Name]})
		}
	}
	return times
}

// Finish is the time from the first entry's start until the last is done. It is zero unless there are some, and all finished.
func Finish(r *result.Result) result.Nanos {
	var starts, ends []result.Nanos
	times := Times(r)
	for _, f := range r.Scenario.Flows {
		if !Sized(f) {
			continue
		}
		took := times[len(ends)].Took
		if took == 0 {
			return 0
		}
		starts, ends = append(starts, result.NanosOf(f.Start)), append(ends, result.NanosOf(f.Start)+took)
	}
	if ends == nil {
		return 0
	}
	return slices.Max(ends) - slices.Min(starts)
}
