package diagnose

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/advice"
	"rocelab/lab/internal/rules"
	"rocelab/lab/internal/survey"
	"rocelab/lab/internal/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// quietTicks is how many rate timers without a CNP make a silence. Fast
// recovery is over by then, so what is still missing waits for the slow steps.
const quietTicks = 20

// shortQueue is how many bandwidth-delay products a queue may hold and still
// drain in the time that the senders take to react.
const shortQueue = 2

// throttling says why the bottleneck idles while DCQCN holds flows back: marks
// keep coming, or the senders are slow to come back once they have ceased.
func (d *diagnosis) throttling() {
	if d.r.Verdict != result.OverThrottled || d.cutInWarmup() {
		return
	}
	bottleneck := d.byName[d.r.Bottleneck]
	marker := most(d.pick(func(e *end) bool { return e.roce() != nil }), func(e *end) uint64 { return e.port.Steady.CEMarked })
	if marker == nil {
		return
	} else if marker.port.Steady.CEMarked <= 10*bottleneck.port.Steady.CEMarked && bottleneck.roce() != nil {
		marker = bottleneck
	}
	q := marker.roce()
	turn := most(q.Turns, func(t *survey.Turn) int {
		if !t.Class.RoCE || d.NIC(t.From).DCQCN == nil {
			return -1
		}
		return t.Lanes
	})
	rp := d.NIC(turn.From).DCQCN
	if rp == nil || d.faultyNIC(q) {
		return
	}
	marks := marker.port.Steady.CEMarked
	// The samples sum all priorities.
	depth := shortQueue*q.Rate.BytesIn(q.Loop) + max(marker.port.Steady.QueueMean-marker.roceMean(), 0)
	if q.Held == q.Lanes && d.r.Warmup > 0 {
		// No new flow arrives, so even a long queue is of the loop's own making.
		depth = q.Pool
	}
	_, tiny := d.linted(marker.name, "ecn-too-low")
	switch cnp := d.NIC(q.RoCE.To).CNP; {
	case marks > 0 && slowCNPs(q, cnp):
		host := d.Nodes[q.RoCE.To].Name
		d.explain(result.OverThrottled, "The CNPs of %s come %s late", host, cnp.Delay.Approx())
		d.add(result.Warning, "slow-cnps", []string{host, marker.name}, d.promptCNPs(q),
			"%s takes %s to answer a mark, in a loop of %s. The senders go on cutting after the queue at %s has drained, so it swings between empty and %s.",
			host, cnp.Delay.Approx(), q.Loop.Approx(), marker.name, min(marker.port.Steady.QueueMax, d.rocePeak(marker)).Approx())
	case marks > 0 && marker != bottleneck && marker.port.Steady.Utilization >= leastUtilization:
		d.explain(result.OverThrottled, "They are held by the marks of %s, which is %s busy", marker.name, percent(marker.port.Steady.Utilization, 1))
		d.add(result.Note, "throttled-elsewhere", []string{marker.name}, "",
			"%s has the longest queue, but most marks come from %s, which is %s busy. The senders may be going as fast as that port allows.",
			bottleneck.name, marker.name, percent(marker.port.Steady.Utilization, 1))
	case marks > 0 && !d.ceasedMarking(marker.name) && (tiny || d.keepsMarking(marker.name, depth, result.NanosOf(quietTicks*rp.RateTimer))):
		d.explain(result.OverThrottled, "The thresholds at %s are too low: it keeps marking although it idles", marker.name)
		fix := advice.Fix("make the ramp longer", rules.Raise(d.Survey, q, []scenario.PortID{q.Port}))
		d.add(result.Warning, "throttled-by-thresholds", []string{marker.name}, fix,
			"%s marked %s in the steady window with a mean queue of %s, on a ramp from %s to %s and %s. The cuts come too soon and too often for the senders to fill the link.",
			marker.name, advice.Some(marks, "frame"), marker.roceMean().Approx(), q.Curve.Kmin.Approx(), q.Curve.Kmax.Approx(), q.Curve.Pmax)
	default:
		d.slowRecovery(marker, turn.From)
	}
}

// climb is how fast a sender's target rises once fast recovery is over, for
// each tick of its rate timer, and the key that sets it. Under the paper's
// rules the hyper step also needs the byte counter, which a slow flow seldom fills.
func climb(nic *scenario.NIC) (key string, step units.Rate) {
	if nic.Profile == "paper" {
		return "ai", nic.DCQCN.AI
	}
	return "hai", nic.DCQCN.HAI
}

func (d *diagnosis) slowRecovery(e *end, sender scenario.NodeID) {
	q, rp := e.roce(), d.NIC(sender).DCQCN
	key, step := climb(d.NIC(sender))
	flows := max(q.Held, 1)
	if q.Held == 0 {
		flows = min(q.Lanes, q.FanIn)
	}
	share := q.Rate / units.Rate(max(flows, 1))
	takes, faster := "never", share/100
	if step > 0 {
		takes, faster = "after up to "+units.Time(min(float64(share)/float64(step)*float64(rp.RateTimer), float64(units.Never/2))).Approx(), min(max(faster, 4*step), 20*step)
	}
	silence := "its marks come far apart, or with a queue that is really long"
	if since := d.lastCNP(); since > 0 && since <= d.r.Warmup+d.window()/2 {
		silence = "no CNP has been sent since " + when(since)
	}
	d.explain(result.OverThrottled, "Recovery from a cut is slow: each sender regains only %s every %s", step.Approx(), rp.RateTimer.Approx())
	d.add(result.Warning, "slow-recovery", []string{e.name},
		advice.Fix("climb faster", advice.NIC(d.Scenario, d.Reacting(), advice.To("dcqcn."+key, advice.Up(faster)))),
		"%s idles because the senders are slow to come back, and not because of its thresholds: %s. At %s every %s, a flow regains its share of %s %s.",
		e.name, silence, step.Approx(), rp.RateTimer.Approx(), share.Approx(), takes)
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
				f, _ := d.linted(name, "nic-fault")
				d.explain(result.OverThrottled, "The NIC of %s %s", name, c.does)
				d.add(result.Warning, "throttled-by-nic", []string{name}, f.Fix, "The NIC of %s %s (%s), which keeps its flows from filling %s.", name, c.does, c.fault, d.r.Bottleneck)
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

func (d *diagnosis) promptCNPs(q *survey.Queue) string {
	return advice.Fix("answer marks at once", advice.NIC(d.Scenario, []scenario.PortID{{Node: q.RoCE.To}}, advice.To("cnp.delay", 0)))
}

// hiddenThrottling finds a port that is over-throttled although the bottleneck is busy.
func (d *diagnosis) hiddenThrottling() {
	if d.r.Verdict != result.Healthy {
		return
	}
	idle := slices.DeleteFunc(usage.Limiting(d.r), func(u usage.Use) bool {
		return u.Utilization >= leastUtilization || d.byName[u.Port.Name].roce() == nil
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
	what := fmt.Sprintf("%s is only %s busy while DCQCN holds its flows back. The verdict covers %s alone, which has the longest queue.", u.Port.Name, percent(u.Utilization, 1), d.r.Bottleneck)
	if u.Open > 0 {
		what = fmt.Sprintf("At %s, DCQCN holds RoCE to %s of the link, where the scheduler would give it %s. The port looks busy because other priorities take the rest.",
			u.Port.Name, percent(u.Queue.Share, 1), percent(u.Open, 1))
	}
	why, fix := "It keeps marking, at a mean RoCE queue of "+u.Queue.QueueMean.Approx(), advice.Fix("make the ramp longer", rules.Raise(d.Survey, q, []scenario.PortID{q.Port}))
	if u.Port.Steady.CEMarked == 0 {
		why, fix = "It marked only during warm-up, and the senders are still climbing back", d.longer(2*d.r.Duration.Time())
	}
	d.add(result.Warning, "hidden-throttling", where, fix, "%s %s.%s", what, why, others(where, " This holds at %s."))
	d.doubt("hidden-throttling")
}
