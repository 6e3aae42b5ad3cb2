package diagnose

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/rules"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic/dcqcn"
)

// quietTicks is how many rate timers without a CNP make a silence. Fast
// recovery is over by then, so what is still missing waits for the slow steps.
const quietTicks = 20

// shortQueue is how many bandwidth-delay products a queue may hold and still
// drain in the time that the senders take to react.
const shortQueue = 2

// leastMarks is how many a port must make in the steady window for its thresholds to be blamed.
const leastMarks = 10

// clearlyIdle is the utilization under which a change is sure to tell, whatever the seed.
const clearlyIdle = 0.85

const tryRamps = "a longer ramp may help; 'rocelab tune' tries that over several seeds"

// throttling says why the bottleneck idles while DCQCN holds flows back: marks
// keep coming, or the senders are slow to come back once they have ceased.
func (d *diagnosis) throttling() {
	if d.r.Verdict != result.OverThrottled || d.cutInWarmup() {
		return
	}
	bottleneck := d.byName[d.r.Bottleneck]
	if d.throttledBriefly() || d.otherController(bottleneck) {
		return
	} else if d.cutByNAKs() {
		d.explain(result.OverThrottled, "The NICs slow down for each packet that they take for lost, so no threshold or step of DCQCN will mend it")
		return
	}
	marker := most(d.pick(func(e *end) bool { return e.roce() != nil }), func(e *end) uint64 { return e.port.Steady.CEMarked })
	if marker == nil {
		return
	} else if marker.port.Steady.CEMarked <= 10*bottleneck.port.Steady.CEMarked && bottleneck.roce() != nil {
		marker = bottleneck
	}
	q := marker.roce()
	turn := most(q.Turns, func(t *survey.Turn) int {
		if !t.Class.RoCE || !slices.ContainsFunc(t.Senders, d.reacts) {
			return -1
		}
		return t.QPs
	})
	sender := turn.Senders[max(slices.IndexFunc(turn.Senders, d.reacts), 0)]
	rp := d.NIC(sender).DCQCN
	if rp == nil || d.faultyNIC(q) {
		return
	}
	marks := marker.port.Steady.CEMarked
	// The samples sum all priorities.
	depth := shortQueue*q.Rate.BytesIn(q.Loop) + max(marker.port.Steady.QueueMean-marker.roceMean(), 0)
	if q.Held == q.QPs && d.r.Warmup > 0 {
		// No new flow arrives, so even a long queue is of the loop's own making.
		depth = q.Pool
	}
	_, tiny := d.linted(marker.name, catalog.ECNTooLow)
	switch cnp := d.NIC(q.RoCE.To).CNP; {
	case marks > 0 && slowCNPs(q, cnp):
		host := d.Nodes[q.RoCE.To].Name
		d.explain(result.OverThrottled, "The CNPs of %s come %s late", host, cnp.Delay.Approx())
		fix := d.tuning(marker, d.promptCNPs(q))
		if !onlyEndless(q) {
			fix = lateCNPs
		}
		d.add(result.Warning, catalog.SlowCNPs, []string{host, marker.name}, fix,
			"%s takes %s to answer a mark, in a loop of %s. The senders go on cutting after the queue at %s has drained, so it swings between empty and %s.",
			host, cnp.Delay.Approx(), q.Loop.Approx(), marker.name, min(marker.port.Steady.QueueMax, d.rocePeak(marker)).Approx())
	case marks > 0 && marker != bottleneck && marker.port.Steady.Utilization >= leastUtilization:
		d.explain(result.OverThrottled, "They are held by the marks of %s, which is %s busy", marker.name, percent(marker.port.Steady.Utilization, 1))
		d.add(result.Note, catalog.ThrottledElsewhere, []string{marker.name}, "",
			"%s has the longest queue, but most marks come from %s, which is %s busy. The senders may be going as fast as that port allows.",
			bottleneck.name, marker.name, percent(marker.port.Steady.Utilization, 1))
	case marks >= leastMarks && !d.ceasedMarking(marker.name) && (tiny || d.keepsMarking(marker.name, depth, result.NanosOf(quietTicks*rp.RateTimer))):
		d.explain(result.OverThrottled, "The thresholds at %s are too low: it keeps marking although it idles", marker.name)
		fix := d.tuning(marker, rules.Raise(d.Survey, q, []scenario.PortID{q.Port}))
		if *d.r.Steady.ThrottledUtilization > clearlyIdle || !onlyEndless(q) {
			fix = tryRamps
		}
		d.add(result.Warning, catalog.ThrottledByThresholds, []string{marker.name}, fix,
			"%s marked %s in the steady window with a mean queue of %s, on a ramp from %s to %s and %s. The cuts come too soon and too often for the senders to fill the link.",
			marker.name, advice.Some(marks, "frame"), marker.roceMean().Approx(), q.Curve.Kmin.Approx(), q.Curve.Kmax.Approx(), q.Curve.Pmax)
	default:
		d.slowRecovery(marker, sender)
	}
}

// throttledBriefly finds a verdict that rests on a sliver of the steady window.
func (d *diagnosis) throttledBriefly() bool {
	const leastPart = 20
	held := d.r.Steady.Throttled
	if leastPart*held >= d.window() {
		return false
	}
	d.add(result.Note, catalog.ThrottledBriefly, []string{d.r.Bottleneck}, "", "%s held back flows that cross %s for only %s, which is %s of the steady window. The verdict rests on that time alone.",
		d.controller(), d.r.Bottleneck, when(held), percent(held, d.window()))
	d.doubtAs(catalog.ThrottledBriefly, "that is only "+percent(held, d.window())+" of the time")
	return true
}

// climb is how fast a sender's target rises once fast recovery is over, for
// each tick of its rate timer, and the key that sets it. Under the paper's
// rules and QCN's the hyper step also needs the byte counter, which a slow flow seldom fills.
func climb(nic *scenario.NIC) (key string, step units.Rate) {
	if nic.DCQCN.Algorithm != dcqcn.Clocked {
		return "ai", nic.DCQCN.AI
	}
	return "hai", nic.DCQCN.HAI
}

func (d *diagnosis) slowRecovery(e *end, sender scenario.NodeID) {
	q, rp := e.roce(), d.NIC(sender).DCQCN
	key, step := climb(d.NIC(sender))
	flows := max(q.Held, 1)
	if q.Held == 0 {
		flows = min(q.QPs, q.FanIn)
	}
	share := q.Rate / units.Rate(max(flows, 1))
	takes, faster := "never", share/100
	if step > 0 {
		takes, faster = "after up to "+units.Time(min(float64(share)/float64(step)*float64(rp.RateTimer), float64(units.Never/2))).Approx(), min(max(faster, 4*step), 20*step)
	}
	silence := "its marks are rare, or come only when its queue is long"
	if since := d.lastCNP(); since > 0 && since <= d.r.Warmup+d.window()/2 {
		silence = "no CNP has been sent since " + when(since)
	}
	fix := advice.Fix("climb faster", advice.NIC(d.Scenario, d.Reacting(), advice.To("dcqcn."+key, advice.Up(faster))))
	// The step is first taken after fast recovery, and needs some ticks to tell.
	const leastTicks = 6
	if wait := units.Time(rp.FastRecoverySteps+2+leastTicks) * rp.RateTimer; !d.heldFor(e, wait) {
		fix = fmt.Sprintf("a larger %s would not help, as no flow climbs for the %s that it needs to tell; look to what caused the cuts", key, wait.Approx())
	} else if *d.r.Steady.ThrottledUtilization > clearlyIdle {
		fix = "a larger dcqcn." + key + " may gain a little; try that over several seeds with 'rocelab sweep'"
	} else if !d.rateBound(e) || d.deaf(e) {
		fix = "a larger dcqcn." + key + " may help, though more than that limits these flows; try it with 'rocelab sweep'"
	}
	d.explain(result.OverThrottled, "Recovery from a cut is slow: each sender regains only %s every %s", step.Approx(), rp.RateTimer.Approx())
	d.add(result.Warning, catalog.SlowRecovery, []string{e.name}, d.tuning(e, fix),
		"%s idles because the senders are slow to come back, and not because of its thresholds: %s. At %s every %s, a flow regains its share of %s %s.",
		e.name, silence, step.Approx(), rp.RateTimer.Approx(), share.Approx(), takes)
}

// heldFor reports whether DCQCN held back a port's flows for some time, and one that was marked lasted as long.
func (d *diagnosis) heldFor(e *end, span units.Time) bool {
	// Each CNP starts the climb again, and a run that ends by itself gains only from its last one.
	if d.r.Ended == result.Finished && (d.r.Duration-d.lastCNP()).Time() < span {
		return false
	}
	return e.port.Throttled.Time() >= span && slices.ContainsFunc(d.r.Flows, func(f result.Flow) bool {
		lasted := d.r.Duration - f.Start
		if f.FCT != nil {
			lasted = *f.FCT
		}
		return f.CEPackets > 0 && lasted.Time() >= span && slices.Contains(f.Path, e.name)
	})
}

// rateBound reports whether the fabric would deliver more if the senders through a port went faster:
// they are held back nearly all the time, and no other port on their way is full.
func (d *diagnosis) rateBound(e *end) bool {
	return 2*e.port.Steady.Throttled > d.window() && !slices.ContainsFunc(d.r.Flows, func(f result.Flow) bool {
		return f.Op != scenario.UDP && f.Goodput != nil && slices.Contains(f.Path, e.name) &&
			slices.ContainsFunc(d.along(&f), func(other *end) bool { return other != e && other.utilization() >= leastUtilization })
	}) && (d.r.Ended == result.Finished || onlyEndless(e.roce()))
}

// faultyNIC reports a planted defect that slows a queue's senders.
func (d *diagnosis) faultyNIC(q *survey.Queue) bool {
	for _, t := range q.Turns {
		for _, c := range []struct {
			host        scenario.NodeID
			fault, does string
		}{
			{t.From, "no-recovery", "never raises its rate after a cut"},
			{t.From, "shared-rate", "runs all its flows at the rate of the slowest"},
			{t.To, "extra-cnps", "answers each mark with a second CNP"},
		} {
			if name := d.Nodes[c.host].Name; slices.Contains(d.NIC(c.host).Faults, c.fault) {
				f, _ := d.linted(name, catalog.NICFault)
				if !onlyEndless(q) {
					f.Fix = "take the defect away, as for nic-fault, and look again"
				}
				d.explain(result.OverThrottled, "The NIC of %s %s", name, c.does)
				d.add(result.Warning, catalog.ThrottledByNIC, []string{name}, d.tuning(d.byID[q.Port], f.Fix), "The NIC of %s %s (%s), which keeps its flows from filling %s.", name, c.does, c.fault, d.r.Bottleneck)
				return true
			}
		}
	}
	return false
}

// slowCNPs reports whether the receiver's delay is most of a loop that is long against the ramp.
func slowCNPs(q *survey.Queue, cnp *scenario.CNP) bool {
	return cnp != nil && cnp.Delay > q.Loop/2 && q.Rate.BytesIn(q.Loop) > q.Curve.Kmax/2
}

const lateCNPs = "no NIC is known to have a setting for this delay, so look to its firmware"

func (d *diagnosis) promptCNPs(q *survey.Queue) string {
	return advice.Fix(lateCNPs+"; to see the fabric with prompt CNPs", advice.NIC(d.Scenario, []scenario.PortID{{Node: q.RoCE.To}}, advice.To("cnp.delay", 0)))
}

// hiddenThrottling finds a port that is over-throttled although the bottleneck is busy.
func (d *diagnosis) hiddenThrottling() {
	if d.r.Verdict != result.Healthy || d.cutByNAKs() {
		return
	}
	idle := slices.DeleteFunc(usage.Limiting(d.r), func(u usage.Use) bool {
		return u.Utilization >= leastUtilization || d.byName[u.Port.Name].roce() == nil || !d.byName[u.Port.Name].roce().AnySender(d.RunsDCQCN)
	})
	if len(idle) == 0 {
		return
	}
	var where []string
	for _, u := range idle {
		where = append(where, u.Port.Name)
	}
	u := most(idle, func(u usage.Use) units.Probability { return -u.Utilization })
	q := d.byName[u.Port.Name].roce()
	what := fmt.Sprintf("%s is only %s busy while DCQCN holds its flows back. The verdict covers %s alone, which has the longest queue.", u.Port.Name, percent(min(u.Utilization, leastUtilization-0.01), 1), d.r.Bottleneck)
	if u.Open > 0 {
		what = fmt.Sprintf("At %s, DCQCN holds RoCE to %s of the link, where the scheduler would give it %s. The port looks busy because other priorities take the rest.",
			u.Port.Name, percent(u.Queue.Share, 1), percent(u.Open, 1))
	}
	why, fix := "It keeps marking, at a mean RoCE queue of "+u.Queue.QueueMean.Approx(), rules.Raise(d.Survey, q, []scenario.PortID{q.Port})
	if u.Port.Steady.CEMarked == 0 {
		why, fix = "It marked only during warm-up, and the senders are still climbing back", "run for longer, to see where they settle"
	} else if u.Utilization > clearlyIdle || !onlyEndless(q) {
		fix = tryRamps
	}
	d.add(result.Warning, catalog.HiddenThrottling, where, d.tuning(d.byName[u.Port.Name], fix), "%s %s.%s", what, why, others(where, " This holds at %s."))
	d.doubt(catalog.HiddenThrottling)
}
