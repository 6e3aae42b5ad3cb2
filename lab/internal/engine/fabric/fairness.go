package fabric

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// fairness gathers the RoCE flows that cross the bottleneck, for the whole run and for the window that opened at warm.
type fairness struct {
	bottleneck    string
	warm          units.Time
	steady, total jain
}

func (f *fairness) add(sender int, row *result.Flow, active span) {
	if row.Op == scenario.UDP || !slices.Contains(row.Path, f.bottleneck) || active.to <= active.from {
		return
	}
	f.total.add(sender, row.Delivered.Per(active.to-active.from), active)
	if row.Goodput != nil {
		f.steady.add(sender, *row.Goodput, span{max(active.from, f.warm), active.to})
	}
}

// jain is Jain's fairness index: 1 for equal rates, and 1/n where one flow has all.
// Only flows that compete can be unfair, so it covers those that ran at the
// first instant at which most did.
type jain struct {
	rates []units.Rate
	spans []span
	// last is the sender of the latest span.
	last int
}

// add takes one sender's rounds in order. One that began behind another is no rival to it, so the two are joined.
func (j *jain) add(sender int, r units.Rate, active span) {
	switch n := len(j.spans) - 1; {
	case active.to <= active.from:
	case n >= 0 && sender == j.last && active.from < j.spans[n].to:
		before, joined := j.spans[n], span{j.spans[n].from, max(j.spans[n].to, active.to)}
		bytes := j.rates[n].BytesIn(before.to-before.from) + r.BytesIn(active.to-active.from)
		j.rates[n], j.spans[n] = bytes.Per(joined.to-joined.from), joined
	default:
		j.rates, j.spans, j.last = append(j.rates, r), append(j.spans, active), sender
	}
}

func (j *jain) index() *float64 {
	var n, sum, squares float64
	at := busiest(j.spans)
	for i, r := range j.rates {
		if j.spans[i].from <= at && at < j.spans[i].to {
			n, sum, squares = n+1, sum+float64(r), squares+float64(float64(r)*float64(r))
		}
	}
	if squares == 0 {
		return nil
	}
	return new(min(sum*sum/(n*squares), 1))
}

// busiest is the first instant that most spans hold.
func busiest(spans []span) (at units.Time) {
	var starts, ends []units.Time
	for _, s := range spans {
		starts, ends = append(starts, s.from), append(ends, s.to)
	}
	slices.Sort(starts)
	slices.Sort(ends)
	most, ended := 0, 0
	for i, start := range starts {
		for ends[ended] <= start {
			ended++
		}
		if running := i + 1 - ended; running > most {
			most, at = running, start
		}
	}
	return at
}

// span is a stretch of time that includes from and not to.
type span struct{ from, to units.Time }
