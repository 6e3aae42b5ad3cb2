package sweep

import (
	"fmt"
	"maps"
	"slices"

	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
)

const (
	// entryTolerated is wider than job.Tolerated, since entries that share a link divide it a little differently on each seed.
	entryTolerated = 0.1
	// mostParts keeps a line of the journal within longestLine.
	mostParts = 32
)

// part is some of the traffic, since a sum of goodput can hide a victim.
type part struct {
	name string
	// goodput is its mean at each point, of which it may lose the share tolerated against the most.
	goodput         map[*Point]float64
	most, tolerated float64
}

// keepParts notes how the first endless entries fared.
func (out *record) keepParts(r *result.Result) {
	out.Entries, out.Remote = map[string]float64{}, map[string]float64{}
	for i, f := range r.Scenario.Flows {
		if job.Endless(f) && !job.Arriving(f) && len(out.Entries) < mostParts {
			out.Entries[f.Name] = float64(r.Groups[i].Goodput)
		}
	}
	if len(out.Entries) == 0 {
		return // spares two passes over a job's flows
	}
	for name, mean := range job.RemoteUntimed(r) {
		if _, kept := out.Entries[name]; kept {
			out.Remote[name] = mean
		}
	}
}

// parts begins with the whole. It leaves out those that some run of these points did not keep.
func (r *Result) parts(points []*Point, runs map[runID]*record) (parts []part) {
	records := map[*Point][]*record{}
	for i := range r.Points {
		for _, seed := range r.Seeds {
			records[&r.Points[i]] = append(records[&r.Points[i]], runs[runID{i, seed}])
		}
	}
	add := func(name string, tolerated float64, figures func(*record) map[string]float64, key string) {
		x := part{name: name, goodput: map[*Point]float64{}, tolerated: tolerated}
		for _, p := range points {
			for _, run := range records[p] {
				value, ok := figures(run)[key]
				if !ok {
					return
				}
				x.goodput[p] += value / float64(len(r.Seeds))
			}
			x.most = max(x.most, x.goodput[p])
		}
		parts = append(parts, x)
	}
	add("the goodput", job.Tolerated, func(run *record) map[string]float64 { return run.Metrics }, goodputKey)
	for _, name := range slices.Sorted(maps.Keys(records[points[0]][0].Entries)) {
		add("the goodput of "+name, entryTolerated, func(run *record) map[string]float64 { return run.Entries }, name)
		add("the goodput of the remote flows of "+name, job.Tolerated, func(run *record) map[string]float64 { return run.Remote }, name)
	}
	return parts
}

// losing tells the first part that loses too much at a point, if any does.
func losing(p *Point, parts []part) string {
	for _, x := range parts {
		if x.goodput[p] < (1-x.tolerated)*x.most {
			return fmt.Sprintf("loses %.1f%% of %s", 100*(1-x.goodput[p]/x.most), x.name)
		}
	}
	return ""
}
