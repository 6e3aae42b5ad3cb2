package diagnose

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// marksUnanswered covers "healthy" with an open loop. Under other verdicts the pauses or drops tell of it.
func (d *diagnosis) marksUnanswered() {
	if d.r.Verdict != result.Healthy {
		return
	}
	var flows []*result.Flow
	var marks uint64
	var why, fix string
	hosts := map[string]scenario.NodeID{}
	for n, node := range d.Nodes {
		hosts[node.Name] = scenario.NodeID(n)
	}
	for i := range d.r.Flows {
		f := &d.r.Flows[i]
		if f.CEPackets == 0 || f.Op == scenario.UDP {
			continue
		}
		if cause, mend := d.openLoop(hosts[f.From], hosts[f.To]); cause != "" {
			if flows, marks = append(flows, f), marks+f.CEPackets; why == "" {
				why, fix = cause, mend
			}
		}
	}
	if flows != nil {
		// One open end is enough to leave a loop open, so close them all.
		var ends []string
		for _, f := range flows {
			ends = append(ends, f.From, f.To)
		}
		fix = cmp.Or(d.lintFixes(slices.Compact(slices.Sorted(slices.Values(ends))), catalog.DCQCNOff, catalog.NICFault), fix)
		d.add(result.Warning, catalog.MarksUnanswered, flowNames(flows), fix, "%s slowed nobody, as %s. Only the size of the load, or the end of the run, kept the fabric from pausing or dropping.", advice.Some(marks, "mark"), why)
		d.doubt(catalog.MarksUnanswered)
	}
}

// longUnmarkedQueue finds a port that was congested and told nobody.
func (d *diagnosis) longUnmarkedQueue() {
	const loops = 10
	if d.r.Verdict != result.Uncongested && d.r.Verdict != result.Healthy {
		return
	}
	long := d.pick(func(e *end) bool {
		q := e.roce()
		return q != nil && q.AnySender(d.HearsMarks) && e.priority(int(q.Priority)).CEMarked == 0 && d.leastRoCEPeak(e) > q.Rate.BytesIn(loops*q.Loop)
	})
	if len(long) == 0 {
		return
	}
	e := most(long, func(e *end) units.Time { return e.link.Rate.TimeFor(d.leastRoCEPeak(e)) })
	q, peak, atLeast := e.roce(), d.leastRoCEPeak(e), ""
	if peak < e.port.QueueMax {
		atLeast = "RoCE of at least "
	}
	f, ok := d.linted(e.name, catalog.ECNOff, catalog.ECNAboveBuffer)
	if !q.RoCE.Class.ECT && q.Curve.On {
		f, ok = d.linted(d.Nodes[q.RoCE.From].Name, catalog.NotECT)
	}
	if key, kmax := d.CurveKey(q), advice.Down(min(peak/2, q.Rate.BytesIn(loops*q.Loop))); !ok && q.Curve.Kmin > kmax/2 && !d.deaf(e) && !d.squeezed(e) {
		f.Fix = advice.Fix("mark sooner, if that wait matters", advice.Switch(d.Scenario, ids(long), advice.To(key+"kmin", kmax/10), advice.To(key+"kmax", kmax)))
	}
	if f.Code == catalog.ECNOff {
		f.Fix = "turn marking on, as for ecn-off, and look again"
	}
	d.add(result.Warning, catalog.LongUnmarkedQueue, names(long), f.Fix, "%s queued %s, a wait of %s, and marked nothing: %s.%s",
		e.name, atLeast+peak.Approx(), q.Rate.TimeFor(peak).Approx(), d.unmarked(e), others(names(long), " This holds at %s."))
	d.doubt(catalog.LongUnmarkedQueue, result.Uncongested)
}
