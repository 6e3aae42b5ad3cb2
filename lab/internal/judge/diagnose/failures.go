package diagnose

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/collective"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// failures covers the flows that gave up, and a run that could not go on.
func (d *diagnosis) failures() {
	var failed, stuck []*result.Flow
	for i := range d.r.Flows {
		switch flow := &d.r.Flows[i]; flow.State {
		case result.FlowFailed:
			failed = append(failed, flow)
		case result.FlowRunning:
			stuck = append(stuck, flow)
		}
	}
	if len(failed) > 0 {
		// A ring fails whole, with the flow that gave up.
		f := most(failed, func(f *result.Flow) uint64 { return *f.Timeouts })
		why, fix := d.whyStuck(f)
		d.add(result.Error, catalog.FlowsFailed, flowNames(failed), fix, "%s passed the retry limit. Flow %s from %s to %s gave up after %s, with %s delivered: %s.",
			advice.Some(len(failed), "flow"), f.Name, f.From, f.To, advice.Some(*f.Timeouts, "timeout"), f.Delivered.Approx(), why)
		d.doubtAs(catalog.FlowsFailed, advice.Some(len(failed), "flow")+" gave up")
	}
	if d.r.Ended == result.Stalled && len(stuck) > 0 && d.r.Verdict != result.Deadlocked {
		f := stuck[0]
		why, _ := d.whyStuck(f)
		d.add(result.Error, catalog.Stalled, flowNames(stuck), "", "The run was stopped with %s unfinished, since nothing could move again. Flow %s from %s to %s had delivered %s: %s.",
			advice.Some(len(stuck), "flow"), f.Name, f.From, f.To, f.Delivered.Approx(), why)
	}
	if d.r.Ended == result.TimeLimit && len(stuck) > 0 {
		f := stuck[0]
		d.add(result.Error, catalog.TimeLimit, flowNames(stuck), "send less, or use faster links", "The run reached %s, the longest time that a run can last, with %s unfinished. Flow %s from %s to %s had delivered %s.",
			when(d.r.Duration), advice.Some(len(stuck), "flow"), f.Name, f.From, f.To, f.Delivered.Approx())
		d.doubtAs(catalog.TimeLimit, "the run passed the longest time that a run can last, with "+advice.Some(len(stuck), "flow")+" unfinished")
	}
}

// whyStuck looks along a flow's path for what stopped it.
func (d *diagnosis) whyStuck(f *result.Flow) (why, fix string) {
	var path []*end
	for _, name := range f.Path {
		if e := d.byName[name]; e != nil {
			if path = append(path, e); d.peer(e) != nil {
				path = append(path, d.peer(e))
			}
		}
	}
	for _, event := range d.Events {
		if id := event.LinkDown; id != nil && event.At < d.r.Duration.Time() && slices.Contains(path, d.byID[*id]) {
			return fmt.Sprintf("the link of %s went down at %s, which is not congestion", d.Port(*id).Name, event.At.Approx()), ""
		}
	}
	if e := most(path, func(e *end) uint64 { return e.link.RoCEDrops }); e != nil && e.link.RoCEDrops > 0 {
		return "its path loses frames at " + e.name, "end the drops at " + e.name
	}
	if e := most(path, func(e *end) result.Nanos { return e.link.Paused }); e != nil && e.link.Paused > 0 {
		return fmt.Sprintf("%s was paused for %s", e.name, when(e.link.Paused)), "end what keeps " + e.name + " paused"
	}
	if len(path) == 0 || path[0].nic == nil {
		return "no answer came", ""
	}
	timeout := d.NIC(path[0].id.Node).Timeout
	return "nothing on its path was lost, but no ACK came within the timeout of " + timeout.Approx(),
		advice.NIC(d.Scenario, ids(path[:1]), advice.To("timeout", advice.Up(max(100*timeout, 67*units.Millisecond))))
}

// flowNames lists the entries that some flows belong to.
func flowNames(flows []*result.Flow) (list []string) {
	seen := map[string]bool{}
	for _, f := range flows {
		if !seen[f.Name] {
			seen[f.Name], list = true, append(list, f.Name)
		}
	}
	return list
}

// unfinished finds entries whose percentiles leave out enough flows to move the 99th.
func (d *diagnosis) unfinished() {
	open := map[string]int{}
	for i := range d.r.Flows {
		if f := &d.r.Flows[i]; f.Size != nil && f.State == result.FlowRunning && f.Op != scenario.UDP {
			open[f.Name]++
		}
	}
	biased := slices.DeleteFunc(slices.Clone(d.r.Groups), func(g result.Group) bool { return 100*open[g.Name] <= g.Flows })
	if len(biased) == 0 || d.r.Ended != result.AtDuration {
		return
	}
	var entries []string
	for _, g := range biased {
		entries = append(entries, g.Name)
	}
	g, effect := biased[0], "Its completion times cover only the rest, and so look better than they are: the slow flows are those left out."
	if g.Finished == 0 {
		effect = "It has no completion time."
	}
	// Flows that start up to the end need an end of their own.
	var settings []advice.Setting
	for _, f := range d.Flows {
		switch key := "flows." + advice.Step(f.Name); {
		case f.Pattern == scenario.Poisson && f.Duration == 0:
			settings = append(settings, advice.To(key+".duration", d.lasted()-f.Start))
		case f.Every > 0 && f.Count == 0:
			settings = append(settings, advice.To(key+".count", int64((d.lasted()-f.Start-1)/f.Every)+1))
		}
	}
	duration := "null"
	if slices.ContainsFunc(d.Flows, isEndless) {
		duration = (4 * d.lasted()).String()
	}
	fix := advice.Fix("let them finish", advice.Set(append(slices.Compact(settings), advice.To("duration", duration))...))
	starved := slices.ContainsFunc(d.r.Findings, func(f result.Finding) bool { return f.Code == catalog.StarvedFlows && slices.Contains(f.Where, g.Name) })
	if bounded := duration != "null"; bounded && (starved || d.r.Total.Retransmits > 0) || !d.wouldFinish(g.Name, bounded) {
		fix = "they move too slowly to tell how long they need: mend what holds them up"
	}
	d.add(result.Warning, catalog.UnfinishedFlows, entries, fix,
		"%s of the %s of %s had not finished when the run ended. %s%s", advice.Count(open[g.Name]), advice.Some(g.Flows, "flow"), g.Name, effect, others(entries, " This holds for %s."))
}

// wouldFinish reports whether an entry's flows move, and if the run is to be bounded, whether one moves fast enough to end in as much time again.
func (d *diagnosis) wouldFinish(entry string, bounded bool) bool {
	if slices.ContainsFunc(d.Events, func(e scenario.Event) bool { return e.For == 0 && (e.PauseStorm != nil || e.LinkDown != nil) }) {
		return false
	}
	// A collective goes at the pace of its slowest flow, which may not yet have told on the others.
	if bounded && slices.ContainsFunc(d.Flows, func(f scenario.Flow) bool { return f.Name == entry && collective.Is(&f) }) {
		return !slices.ContainsFunc(d.r.Flows, func(f result.Flow) bool { return f.Name == entry && f.Size != nil && 2*f.Delivered < *f.Size })
	}
	type pair struct{ from, to string }
	seen := map[pair]bool{}
	return !bounded || slices.ContainsFunc(d.r.Flows, func(f result.Flow) bool {
		// A later round waits behind the first that is unfinished.
		if f.Name != entry || f.State != result.FlowRunning || f.Size == nil || seen[pair{f.From, f.To}] {
			return false
		}
		seen[pair{f.From, f.To}] = true
		justBegun := 10*(d.r.Duration-f.Start) < d.window()
		return justBegun || rateOf(f.Goodput).BytesIn(d.lasted()) > *f.Size-f.Delivered
	})
}
