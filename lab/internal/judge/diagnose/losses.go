package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/rules"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
)

// drops gives each reason one finding. It is a note where no RoCE was lost to it.
func (d *diagnosis) drops() {
	totals := map[string]uint64{}
	for _, e := range d.ends {
		for reason, n := range e.link.DropReasons {
			totals[reason] += n
		}
	}
	reasons := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) })
	for _, reason := range reasons {
		code := catalog.DropCode(reason)
		at := d.pick(func(e *end) bool { return e.link.DropReasons[reason] > 0 })
		roce := slices.DeleteFunc(slices.Clone(at), func(e *end) bool { return !d.lostRoCE(e, reason) })
		if len(roce) == 0 {
			d.add(result.Note, code, names(at), "", "%s dropped %s, none of them RoCE: %s.", advice.List(names(at)), advice.Some(totals[reason], "frame"), d.meaning(reason))
			continue
		}
		worst := most(roce, func(e *end) uint64 { return e.link.DropReasons[reason] })
		why, fix := d.whyDropped(worst, reason)
		if len(reasons) == 1 && len(at) == 1 {
			d.explain(result.Lossy, "They were lost at %s, where %s", worst.name, why)
		}
		d.explain(result.Lossy, "The most were lost at %s, where %s", worst.name, why)
		d.add(result.Error, code, names(at), fix, "%s dropped %s: %s.%s", worst.name, advice.Some(worst.link.DropReasons[reason], "frame"), why,
			others(names(at), " In all, "+advice.Count(totals[reason])+" were dropped in this way, at %s."))
	}
}

// lostRoCE reports whether a port's drops for a reason include RoCE. Ports
// count reasons and RoCE apart, so where both kinds were lost it goes by the priorities.
func (d *diagnosis) lostRoCE(e *end, reason string) bool {
	switch q := e.roce(); {
	case e.link.RoCEDrops == 0:
		return false
	case e.link.RoCEDrops > e.link.Drops-e.link.DropReasons[reason]:
		return true
	case reason == "queue_limit" || reason == "wred" || reason == "buffer_full":
		return q == nil || slices.ContainsFunc(q.Turns, func(t *survey.Turn) bool { return t.Class.RoCE && !d.Lossless(t.In).Has(q.Priority) })
	}
	return true
}

func (d *diagnosis) whyDropped(e *end, reason string) (why, fix string) {
	why = d.meaning(reason)
	switch reason {
	case "headroom":
		return d.whyOverHeadroom(e)
	case "queue_limit", "buffer_full", "wred":
		if f, ok := d.linted(e.name, catalog.PFCMismatch); ok && e.nic != nil && f.Severity == result.Error && !slices.ContainsFunc(d.lint, func(f result.Finding) bool { return f.Code == catalog.RoCELossy }) {
			return why, f.Fix
		} else if e.nic != nil {
			return why, "carry RoCE in a priority for which this NIC and its switch have PFC"
		}
		feeding := advice.Names(d.Scenario, d.Feeding(ids([]*end{e})))
		if slices.ContainsFunc(feeding, func(name string) bool { _, ok := d.linted(name, catalog.RoCELossy); return ok }) {
			return why, d.lintFixes(feeding, catalog.RoCELossy)
		}
		if e.port != nil {
			return why + "; what was lost is CNPs or ACKs, as the data is lossless", "keep CNPs out of the queues that other traffic fills"
		}
	case "not_ect":
		return why, advice.Switch(d.Scenario, ids([]*end{e}), advice.To("ecn.not_ect", "pass"))
	case "watchdog":
		if peer := d.peer(e); peer != nil && heldByResumes(e) > 0 {
			return why + ", and resume frames from " + peer.name + " kept it from restoring the queue", "stop the pauses and the resume frames at " + peer.name
		}
		if peer := d.peer(e); peer != nil && (&forest{diagnosis: d}).storms(peer) != nil {
			return why + " against a pause storm from " + peer.name, "stop the storm at " + peer.name
		}
		return why, "end what keeps the port paused"
	case "bad_icrc", "unknown_qp":
		for _, f := range d.lint {
			if f.Code == catalog.NICFault {
				return why, f.Fix
			}
		}
	}
	return why, ""
}

func (d *diagnosis) whyOverHeadroom(e *end) (why, fix string) {
	why, peer := d.meaning("headroom"), d.peer(e)
	if peer == nil {
		return why, ""
	}
	if f, ok := d.linted(peer.name, catalog.PFCMismatch); ok && f.Severity == result.Error {
		return peer.name + " does not stop that priority when it is paused", d.lintFixes([]string{peer.name, e.name}, catalog.PFCMismatch, catalog.HeadroomShort)
	}
	if _, ok := d.linted(peer.name, catalog.NICFault); ok && slices.Contains(d.NIC(peer.id.Node).Faults, "ignore-pfc") {
		return peer.name + " ignores pauses", d.lintFixes([]string{peer.name, e.name}, catalog.NICFault, catalog.HeadroomShort)
	}
	if fix, ok := rules.Lapse(d.Survey, e.id); ok {
		return "the pause ran out before its renewal, which waited behind a long frame", fix
	}
	if own := e.link.DropReasons["headroom"]; 2*total(e, func(q *result.Queue) uint64 { return q.SharedHeadroomDrops }) >= own {
		f, _ := d.linted(e.name, catalog.SharedHeadroomShort)
		return "the port had headroom of its own left, but the headroom that it shares with other ports was full", f.Fix
	}
	if f, ok := d.linted(e.name, catalog.HeadroomShort, catalog.HeadroomThin); ok {
		return fmt.Sprintf("%s of headroom cannot hold what is in flight on %s of cable after a pause",
			d.Config(e.id).PFC.Headroom.Approx(), advice.Length(d.Port(e.id).Link.Delay)), f.Fix
	}
	if detections(peer) > 0 {
		return "the watchdog of " + peer.name + " had stopped obeying pauses", "end what keeps " + peer.name + " paused"
	}
	return why, ""
}

// total adds up a counter over a port's queues.
func total(e *end, count func(*result.Queue) uint64) (n uint64) {
	for _, p := range e.link.Priorities {
		if p.Queue != nil {
			n += count(p.Queue)
		}
	}
	return n
}

func detections(e *end) uint64 {
	return total(e, func(q *result.Queue) uint64 { return q.WatchdogDetections })
}

func heldByResumes(e *end) uint64 {
	return total(e, func(q *result.Queue) uint64 { return q.WatchdogHeldByResumes })
}

// resumeStorms names the peers that went on sending resumes, which a watchdog takes for the storm itself.
func (d *diagnosis) resumeStorms() {
	held := d.pick(func(e *end) bool { return heldByResumes(e) > 0 })
	if len(held) == 0 {
		return
	}
	e := most(held, heldByResumes)
	q := most(e.link.Priorities, func(p result.Priority) uint64 { return cmp.Or(p.Queue, new(result.Queue)).WatchdogHeldByResumes })
	peer, until := d.Port(d.Port(e.id).Peer).Name, "to the end"
	if end := d.peer(e); end != nil {
		peer = end.name
	}
	if q.WatchdogRestorations == q.WatchdogDetections {
		until = "until " + when(*q.LastRestoration)
	}
	d.add(result.Warning, catalog.ResumeStorm, names(held), "stop the resume frames at "+peer+"; no setting of the watchdog tells them from pauses",
		"After its last pause, %s went on sending resume frames for priority %d. A watchdog restores a queue only when no PFC frame names it, not even a resume, so %s kept that of %s from doing so %s.%s",
		peer, q.Priority, advice.Some(q.WatchdogHeldByResumes, "frame"), e.name, until, others(names(held), " This happened at %s."))
}

func (d *diagnosis) watchdogs() {
	fired := d.pick(func(e *end) bool { return detections(e) > 0 })
	if len(fired) == 0 {
		return
	}
	earliest := func(e *end) result.Priority {
		return most(e.link.Priorities, func(p result.Priority) result.Nanos {
			if p.FirstDetection == nil {
				return -d.r.Duration - 1
			}
			return -*p.FirstDetection
		})
	}
	e := most(fired, func(e *end) result.Nanos { return -*earliest(e).FirstDetection })
	q := earliest(e)
	did, until := "acted", "It had not restored the queue by the end."
	if dog := d.Switch(e.id).PFC.Watchdog; dog != nil {
		did = map[string]string{"drop": "began to drop it", "forward": "began to ignore pauses", "alert": "raised an alert"}[dog.Action]
	}
	if q.WatchdogRestorations == q.WatchdogDetections {
		until = "It restored the queue at " + when(*q.LastRestoration) + "."
	}
	if q.WatchdogDetections > 1 {
		until = "It fired " + advice.Some(q.WatchdogDetections, "time") + ". " + until
	}
	d.add(result.Warning, catalog.Watchdog, names(fired), "", "At %s the watchdog of %s found priority %d stuck in a pause, and %s. %s%s",
		when(*q.FirstDetection), e.name, q.Priority, did, until, others(names(fired), " Watchdogs fired at %s."))
}

// quickWatchdog gives the keys for one that acts well within a span, or within the run.
// It does not restore the queue in the time between two pauses.
func (d *diagnosis) quickWatchdog(span, between units.Time) []advice.Setting {
	detect := max(advice.Down(min(cmp.Or(span, units.Never), d.r.Duration.Time())/10), units.Microsecond)
	poll := ""
	if slices.ContainsFunc(d.ends, func(e *end) bool {
		sw := d.Switch(e.id)
		return sw != nil && sw.PFC.Watchdog != nil && sw.PFC.Watchdog.Poll > 0
	}) {
		poll = fmt.Sprintf(", poll: %v", detect)
	}
	return []advice.Setting{advice.To("pfc.watchdog", fmt.Sprintf("{detect: %v, restore: %v%s, action: drop}", detect, advice.Up(max(detect, 2*between)), poll))}
}

func (d *diagnosis) deadlock() {
	lock := d.r.Deadlock
	if lock == nil {
		return
	}
	var ring []*end
	for _, name := range lock.Cycle {
		ring = append(ring, d.byName[name])
	}
	if lock.Broken {
		d.add(result.Warning, catalog.Deadlock, lock.Cycle, advice.RerouteRing, "Priority %d was deadlocked from %s until a watchdog or an event broke the ring: %s. It can close again.",
			lock.Priority, when(lock.Since), advice.Ring(lock.Cycle))
		return
	}
	d.add(result.Error, catalog.Deadlock, lock.Cycle, advice.Fix(advice.RerouteRing+"; a watchdog only breaks the ring by dropping", advice.Switch(d.Scenario, ids(ring), d.quickWatchdog(0, 0)...)),
		"Each queue of %s waits for room in the next. None can drain, so no pause is ever lifted.", advice.Ring(lock.Cycle))
}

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

// outOfOrder finds NAKs and repeats that no drop accounts for, where switches spread flows over paths.
func (d *diagnosis) outOfOrder() {
	receivers := d.pick(func(e *end) bool { return e.nic != nil && e.nic.OutOfSequence > 0 })
	i := slices.IndexFunc(d.Connections, func(c plan.Connection) bool { return c.Lanes[0].Spread })
	if len(receivers) == 0 || i < 0 || d.r.Total.RoCEDrops > 0 {
		return
	}
	e := most(receivers, func(e *end) uint64 { return e.nic.OutOfSequence })
	why, fix := "it does not place early packets (nic.reorder)", "turn nic.reorder on, if your NICs can; or balance by flowlet, with a flowlet_gap longer than any queue"
	if d.NIC(e.id.Node).Reorder {
		why, fix = "they were READs, or further ahead than it keeps track of", "use WRITEs, and a larger nic.recovery_window"
	}
	d.add(result.Warning, catalog.OutOfOrder, names(receivers), fix, "Nothing was dropped, but %s took %s for the signs of a loss: they had overtaken others on another path, and %s. The NICs sent %s again.%s",
		e.name, advice.Some(e.nic.OutOfSequence, "packet"), why, advice.Some(d.r.Total.Retransmits, "packet"), others(names(receivers), " This holds for %s."))
	d.doubt(catalog.OutOfOrder)
}
