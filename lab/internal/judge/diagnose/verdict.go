package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
)

// leastUtilization is how busy the bottleneck must be while DCQCN holds a flow back.
const leastUtilization = 0.9

func (d *diagnosis) verdict() result.Verdict {
	r := d.r
	switch s := &r.Steady; {
	case r.Deadlock != nil && !r.Deadlock.Broken:
		return result.Deadlocked
	case r.Total.RoCEDrops > 0:
		return result.Lossy
	case d.pausedInSteady():
		return result.PFCBound
	case s.ThrottledUtilization != nil && *s.ThrottledUtilization < leastUtilization:
		return result.OverThrottled
	case r.Total.CEPackets > 0 || d.steered():
		return result.Healthy
	}
	return result.Uncongested
}

// pausedInSteady goes by the time paused as well as by frames: one pause lasts
// 3.4 ms at 10G, and a NIC's pause for a lossy priority stops nothing.
func (d *diagnosis) pausedInSteady() bool {
	return d.r.Steady.PauseFrames > 0 || slices.ContainsFunc(d.ends, func(e *end) bool { return e.steady.Paused > 0 })
}

// ignored reports whether e is a NIC whose pauses all stopped nothing.
func (d *diagnosis) ignored(e *end) bool {
	return e.port == nil && e.link.PauseFrames > 0 && d.peer(e) != nil && d.peer(e).link.Paused == 0
}

// pauseCount is the pauses of the steady window or the whole run, less those that were ignored.
func (d *diagnosis) pauseCount(steady bool) uint64 {
	w := &d.r.Total
	if steady {
		w = &d.r.Steady
	}
	n := w.PauseFrames + w.NICPauseFrames
	for _, e := range d.ignoredEnds() {
		n -= e.pauses(steady).PauseFrames
	}
	return n
}

func (e *end) pauses(steady bool) result.Pauses {
	if steady {
		return e.steady
	}
	return e.link.Pauses
}

// doubt has the summary's first sentence tell of a finding, under any of these verdicts or under all.
func (d *diagnosis) doubt(code string, under ...result.Verdict) {
	if len(under) == 0 || slices.Contains(under, d.r.Verdict) {
		d.doubtAs(code, catalog.Of(code).Says)
	}
}

// doubtAs is doubt, with a clause that has this run's figures.
func (d *diagnosis) doubtAs(code, clause string) {
	if !slices.Contains(d.r.Doubts, code) {
		d.r.Doubts, d.clauses = append(d.r.Doubts, code), append(d.clauses, clause)
	}
}

// summary is the verdict's evidence and its cause. The first sentence has every doubt: after
// the evidence for a bad verdict, and in place of that for a good one, which would reassure.
func (d *diagnosis) summary() string {
	var stated, clauses []string
	for i, code := range d.r.Doubts {
		if catalog.DropReason(code) != "" || code == catalog.Deadlock {
			stated = append(stated, code)
		} else {
			clauses = append(clauses, d.clauses[i]+" ("+code+")")
		}
	}
	text, doubts := d.evidence(), strings.Join(clauses, "; ")
	if stated != nil {
		text += " (" + strings.Join(stated, ", ") + ")"
	}
	switch good := advice.StepsDown(d.r.Verdict) == 0; {
	case good && doubts != "":
		text = "Do not rely on this verdict: " + doubts + ". " + text
	case doubts != "":
		text += "; also, " + doubts
	}
	if text += "."; d.cause != "" {
		text += " " + d.cause + "."
	}
	return text
}

// evidence lacks its last full stop. For a bad verdict it is one sentence.
func (d *diagnosis) evidence() string {
	r, s := d.r, &d.r.Steady
	switch r.Verdict {
	case result.Deadlocked:
		return fmt.Sprintf("Priority %d has been deadlocked since %s, each of these ports paused by the switch of the next: %s",
			r.Deadlock.Priority, when(r.Deadlock.Since), advice.Ring(r.Deadlock.Cycle))
	case result.Lossy:
		return fmt.Sprintf("The fabric dropped %s, and the NICs sent %s again", advice.Some(r.Total.RoCEDrops, "RoCE frame"), advice.Some(r.Total.Retransmits, "packet"))
	case result.PFCBound:
		if d.pauseCount(true) == 0 {
			e := most(d.ends, func(e *end) result.Nanos { return e.steady.Paused })
			return fmt.Sprintf("Pauses sent during warm-up kept %s stopped for %s of the steady window", e.name, percent(e.steady.Paused, d.window()))
		}
		text := fmt.Sprintf("The fabric runs on PFC: %s in the steady window", advice.Some(d.pauseCount(true), "pause"))
		if d.marksMatter() {
			text += ", against " + advice.Some(s.CEPackets, "mark")
		}
		return text
	case result.OverThrottled:
		busy := min(math.Round(1000*float64(*s.ThrottledUtilization)), 1000*leastUtilization-1) / 10
		if whole := 100 * float64(s.Utilization); math.Abs(whole-busy) > 0.05 {
			return fmt.Sprintf("In the %s for which %s holds senders back, %s is only %.1f%% busy (it is %.1f%% over the whole steady window)", when(s.Throttled), d.controller(), r.Bottleneck, busy, whole)
		}
		return fmt.Sprintf("While %s holds senders back, %s is only %.1f%% busy", d.controller(), r.Bottleneck, busy)
	case result.Healthy:
		load := fmt.Sprintf("%s has a mean queue of %s at %.1f%% utilization", r.Bottleneck, s.QueueMean.Approx(), 100*float64(s.Utilization))
		if e := d.byName[r.Bottleneck]; e != nil && e.roce() != nil && usage.Shared(e.roceMean(), s.QueueMean) {
			load = fmt.Sprintf("%s has a mean RoCE queue of %s in priority %d (%s in all priorities) at %.1f%% utilization",
				e.name, e.roceMean().Approx(), e.roce().Priority, s.QueueMean.Approx(), 100*float64(s.Utilization))
		}
		marks := advice.Some(s.CEPackets, "mark")
		if s.CEPackets == 0 {
			marks = "marks only during warm-up"
		}
		if !d.onlyDCQCN() {
			marks = d.signals(marks)
		}
		if r.Bottleneck == "" {
			load = "The data arrives"
		}
		return fmt.Sprintf("%s, with %s and no RoCE drop. %s", load, marks, d.whyNoPauses())
	}
	if !d.marksMatter() {
		return d.controller() + " held no sender back. " + d.whyNoPauses()
	}
	return "No mark reached a NIC" + d.whyNoMarks() + ". " + d.whyNoPauses()
}

func (d *diagnosis) whyNoMarks() string {
	deepest := most(d.pick(func(e *end) bool { return e.roce() != nil }), func(e *end) units.Bytes { return e.port.QueueMax })
	switch {
	case deepest == nil:
		return ": no RoCE crossed a switch"
	case deepest.port.QueueMax == 0:
		return ": no queue formed"
	}
	if peak := d.rocePeak(deepest); peak < deepest.port.QueueMax {
		return fmt.Sprintf(": the longest queue was %s at %s, at most %s of it RoCE's in priority %d, and %s",
			deepest.port.QueueMax.Approx(), deepest.name, peak.Approx(), deepest.roce().Priority, d.unmarked(deepest))
	}
	return fmt.Sprintf(": the longest queue was %s at %s, and %s", deepest.port.QueueMax.Approx(), deepest.name, d.unmarked(deepest))
}

// unmarked says why a port with RoCE marked none of it.
func (d *diagnosis) unmarked(e *end) string {
	switch q := e.roce(); {
	case !q.Curve.On:
		return "ECN is off there"
	case d.rocePeak(e) <= q.Curve.Kmin:
		return "marking starts at kmin " + q.Curve.Kmin.Approx()
	case !q.RoCE.Class.ECT:
		return "its traffic is not ECN-capable"
	case e.port.CEMarked > 0:
		return "what it marked had not arrived by the end"
	case len(d.Changes) > 0 && d.Changes[0].At < d.r.Duration.Time():
		return "set events changed the settings during the run"
	case len(e.queues) > 1 && d.rocePeak(e) == e.port.QueueMax && d.leastRoCEPeak(e) <= q.Curve.Kmin:
		return "that counts all its priorities, while kmin " + q.Curve.Kmin.Approx() + " applies to RoCE's alone"
	}
	// The peak counts a frame that the curve does not: the one that is being judged.
	var frames uint64
	var chance units.Probability
	if curve := e.priority(int(e.roce().Priority)).ECN; curve != nil {
		for _, bin := range curve.Measured {
			if frames += bin.Frames; bin.Frames > 0 {
				chance = max(chance, e.roce().Curve.At(bin.Depth))
			}
		}
	}
	if frames == 0 && d.leastRoCEPeak(e) > e.roce().Curve.Kmin+2*d.Largest {
		return "the frames that met it had been marked before, could not carry a mark, or had not left by the end"
	} else if frames == 0 {
		return "no frame was judged with more than kmin " + e.roce().Curve.Kmin.Approx() + " of others in the queue"
	}
	return fmt.Sprintf("the %s that met a depth above kmin escaped a mark, whose chance was at most %s", advice.Some(frames, "frame"), chance.Approx())
}

// whyNoPauses covers a run with none in its steady window.
func (d *diagnosis) whyNoPauses() string {
	if n := d.pauseCount(false); n > 0 {
		return fmt.Sprintf("There were pauses only during warm-up: %s in all", advice.Count(n))
	}
	// A dynamic line falls as the pool fills, so take it under the switch's longest queue.
	// A partition holds no more of that than came in at its ports.
	used, entered := make([]units.Bytes, len(d.Nodes)), map[[2]int]units.Bytes{}
	partitionOf := func(e *end) [2]int { return [2]int{int(e.id.Node), plan.PartitionOf(d.Settings, e.id)} }
	for _, e := range d.ends {
		if e.port != nil {
			used[e.id.Node] = max(used[e.id.Node], e.port.QueueMax)
			for _, q := range e.link.Priorities {
				if q.Queue != nil {
					entered[partitionOf(e)] += q.IngressPeak
				}
			}
		}
	}
	var peak, line units.Bytes
	var at string
	for _, e := range d.ends {
		for _, q := range e.link.Priorities {
			if q.Queue == nil || q.PauseAt == nil || q.IngressPeak == 0 {
				continue
			}
			own := *q.PauseAt
			if sw := d.Switch(e.id); sw.PFC.PauseAt == nil {
				taken := used[e.id.Node]
				if sw.Partitions > 1 {
					taken = min(taken, entered[partitionOf(e)])
				}
				own = max(min(own, units.Bytes(sw.PFC.DynamicAlpha*float64(plan.Partition(sw)-taken))+sw.PFC.Reserved), q.IngressPeak)
			}
			if at == "" || float64(q.IngressPeak)*float64(line) > float64(peak)*float64(own) {
				peak, line, at = q.IngressPeak, own, e.name
			}
		}
	}
	if at == "" {
		return "Nothing paused, as no lossless priority of a switch carried traffic"
	}
	if peak >= line*99/100 && d.Switch(d.byName[at].id).PFC.PauseAt == nil {
		return fmt.Sprintf("Nothing paused, though %s took up to %s, which is near a pause line that falls as the buffer fills", at, peak.Approx())
	}
	return fmt.Sprintf("Nothing paused: the fullest ingress, %s, reached %s of its %s pause line", at, peak.Approx(), line.Approx())
}
