package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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
