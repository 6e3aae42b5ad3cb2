// Package job tells a scenario whose point is to finish from one that runs on, and times it, for the verbs that choose between settings.
package job

import (
	"cmp"
	"slices"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Slight is the share of a job's time that is too little to change a setting for.
const Slight = 0.02

// Tolerated is the share of its speed that a workload may lose for a shorter queue or a better verdict.
const Tolerated = 0.03

// Sized reports whether an entry is RoCE with a set amount to move.
func Sized(f scenario.Flow) bool {
	return f.Op != scenario.UDP && (f.Size > 0 || f.Pattern == scenario.Listed)
}

// Endless reports whether an entry is RoCE that sends for as long as it is let.
func Endless(f scenario.Flow) bool { return f.Op != scenario.UDP && !Sized(f) }

// Arriving reports whether an entry is RoCE whose flows begin at times of their own. Its goodput and its end then
// tell more of those times than of the fabric.
func Arriving(f scenario.Flow) bool {
	apart := func(t scenario.Transfer) bool { return t.Start != f.Transfers[0].Start }
	return f.Op != scenario.UDP && (f.Pattern == scenario.Poisson || slices.ContainsFunc(f.Transfers, apart))
}

// Is reports whether a scenario has a collective, or has sizes for all of its RoCE.
func Is(s *scenario.Scenario) bool {
	collective := func(f scenario.Flow) bool { return f.Collective != "" || f.Pattern == scenario.RingAllReduce }
	return slices.ContainsFunc(s.Flows, collective) || slices.ContainsFunc(s.Flows, Sized) && !slices.ContainsFunc(s.Flows, Endless)
}

// Time is how long an entry took: its mean round if it repeats, and its mean flow if it is Arriving.
// For any other, it is zero if no round finished or a flow failed.
type Time struct {
	Entry string
	Took  result.Nanos

	start       result.Nanos
	sized, done bool
}

// Times covers the entries that are Sized or Arriving, in the scenario's order.
func Times(r *result.Result) (times []Time) {
	groups, rows := map[string]*result.Group{}, map[string][]*result.Flow{}
	for i := range r.Groups {
		groups[r.Groups[i].Name] = &r.Groups[i]
	}
	for i := range r.Flows {
		if f := &r.Flows[i]; f.State != result.FlowWaiting {
			rows[f.Name] = append(rows[f.Name], f)
		}
	}
	for _, f := range r.Scenario.Flows {
		t := Time{Entry: f.Name, start: result.NanosOf(f.Start), sized: Sized(f)}
		switch g := groups[f.Name]; {
		case !Sized(f) && !Arriving(f):
			continue
		case g == nil || Arriving(f) && rows[f.Name] == nil:
		case Arriving(f):
			t.Took, t.done = meanFlow(rows[f.Name], r.Duration), g.Finished == g.Flows
		case g.Finish != nil && g.Failed == 0:
			t.Took, t.done = *g.Finish, true
		}
		times = append(times, t)
	}
	return times
}

// meanFlow counts an unfinished flow as far as the end of the run, since leaving it out would flatter a slow fabric.
func meanFlow(rows []*result.Flow, stop result.Nanos) result.Nanos {
	sum := 0.0
	for _, row := range rows {
		sum += float64(*cmp.Or(row.FCT, new(stop-row.Start)))
	}
	return result.Nanos(sum / float64(len(rows)))
}

// Finish is the time from the first sized entry's start until the last is done. It is zero unless there are some, and all finished.
func Finish(r *result.Result) result.Nanos {
	var starts, ends []result.Nanos
	for _, t := range Times(r) {
		if t.sized && !t.done {
			return 0
		} else if t.sized {
			starts, ends = append(starts, t.start), append(ends, t.start+t.Took)
		}
	}
	if ends == nil {
		return 0
	}
	return slices.Max(ends) - slices.Min(starts)
}

// Unfinished names the sized entries that finished no round. Their goodput is no measure of their speed,
// since the flows that have it easy keep it high while the slowest set the time.
func Unfinished(r *result.Result) (entries []string) {
	for _, t := range Times(r) {
		if t.sized && !t.done {
			entries = append(entries, t.Entry)
		}
	}
	return entries
}

// Remote is the mean steady goodput of those flows of each entry that cross from one switch to another.
// It has only the entries with flows inside one switch too, which take up what the others lose and so hide it in a sum.
func Remote(r *result.Result) map[string]float64 {
	const oneSwitch = 2 // ports in a path: the NIC's and the switch's
	sums, counts, local := map[string]float64{}, map[string]float64{}, map[string]bool{}
	for i := range r.Flows {
		if f := &r.Flows[i]; len(f.Path) <= oneSwitch {
			local[f.Name] = true
		} else if f.Goodput != nil {
			sums[f.Name] += float64(*f.Goodput)
			counts[f.Name]++
		}
	}
	means := map[string]float64{}
	for name, sum := range sums {
		if local[name] {
			means[name] = sum / counts[name]
		}
	}
	return means
}

// RemoteUntimed is Remote of the entries that have no time to go by, and whose hosts send among themselves.
// Those with one receiver are left out: which of its senders gets more is a matter of fairness.
func RemoteUntimed(r *result.Result) map[string]float64 {
	means, unfinished := Remote(r), Unfinished(r)
	for _, f := range r.Scenario.Flows {
		if len(f.Among) == 0 || Arriving(f) || !Endless(f) && !slices.Contains(unfinished, f.Name) {
			delete(means, f.Name)
		}
	}
	return means
}
