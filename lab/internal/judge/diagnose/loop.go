package diagnose

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/rules"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// tuning gives a fix that works through DCQCN's loop at a port. Where the run gives
// no ground to expect that it will, it keeps the words, and says what must come first.
func (d *diagnosis) tuning(e *end, fix string) string {
	const loops = 15
	q, first := e.roce(), ""
	switch {
	case q == nil || advice.Flags(fix) == nil:
		return fix
	case !q.AnySender(d.RunsDCQCN):
		return ""
	case d.squeezed(e):
		first = "give RoCE a share of " + e.name
	case slices.ContainsFunc(d.Events, func(e scenario.Event) bool { return e.PauseStorm != nil || e.LinkDown != nil || e.Loss != nil }):
		first = "run without the events that disturb the flows"
	case slices.ContainsFunc(d.ends, func(e *end) bool { return e.link.DropReasons["headroom"] > 0 }):
		first = "end the drops"
	case d.NIC(q.RoCE.From).Timeout < loops*q.Loop:
		first = "raise nic.timeout, which a longer queue would outlast"
	case d.r.Ended != result.Finished && d.window().Time() < max(loops*q.Loop, d.leastWindow(q).need):
		first = "run for longer, as this run is too short to show what would help"
	default:
		return fix
	}
	if words := advice.Words(fix); words != "" {
		return words + "; but first " + first
	}
	return "first " + first
}

// squeezed reports whether other priorities take nearly all of a port that has RoCE.
func (d *diagnosis) squeezed(e *end) bool {
	return e.port.Steady.Utilization-e.priority(int(e.roce().Priority)).Share > leastUtilization
}

// deaf reports whether some of a port's RoCE queue does not slow down for any mark.
func (d *diagnosis) deaf(e *end) bool {
	return slices.ContainsFunc(d.obstacles(e), func(cause string) bool {
		return cause == otherTraffic || cause == catalog.DCQCNOff || cause == catalog.NotECT
	})
}

// onlyEndless reports whether all the RoCE in a queue lasts, so that DCQCN has time to settle it.
func onlyEndless(q *survey.Queue) bool {
	return !slices.ContainsFunc(q.Turns, func(t *survey.Turn) bool { return t.Class.RoCE && t.Flow != nil && !isEndless(*t.Flow) })
}

const otherTraffic = "the traffic that is not RoCE"

// obstacles lists all that keeps marks from holding a port's queue, each of which is enough.
func (d *diagnosis) obstacles(e *end) (causes []string) {
	places := map[string]bool{e.name: true}
	for i := range d.r.Flows {
		if f := &d.r.Flows[i]; slices.Contains(f.Path, e.name) && e.roce() != nil {
			if f.Op != scenario.UDP {
				places[f.From], places[f.To] = true, true
			} else if f.Priority == int(e.roce().Priority) && !slices.Contains(causes, otherTraffic) {
				causes = append(causes, otherTraffic)
			}
		}
	}
	for _, f := range d.lint {
		switch f.Code {
		case catalog.ECNOff, catalog.ECNAbovePause, catalog.ECNAboveBuffer, catalog.MinRateTooHigh, catalog.DCQCNOff, catalog.NICFault, catalog.NotECT:
			if slices.ContainsFunc(f.Where, func(name string) bool { return places[name] }) {
				causes = append(causes, f.Code)
			}
		}
	}
	return causes
}

// whyECNFailed says why marks did not keep a port's queue below the pause line.
func (d *diagnosis) whyECNFailed(e *end) (why, fix string) {
	q := e.roce()
	if q == nil && len(e.queues) > 0 {
		return "traffic that is not RoCE, and never slows down, fills a lossless priority", "move it to a lossy priority with its flow's dscp, or cap its rate"
	} else if q == nil {
		return "traffic arrives that a failed link sent this way", ""
	}
	if f, ok := d.linted(e.name, catalog.QCNRouted, catalog.QCNOff); ok {
		return catalog.Of(f.Code).Says, f.Fix
	} else if !q.AnySender(d.HearsMarks) {
		return d.controller() + " lets the queue reach the pause line", ""
	}
	if why, fix := d.unanswered(q); why != "" && q.Curve.On && e.port.CEMarked > 0 {
		return why, fix
	}
	if f, ok := d.linted(e.name, catalog.ECNOff, catalog.MinRateTooHigh, catalog.ECNAboveBuffer, catalog.ECNAbovePause); ok {
		if product := q.Rate.BytesIn(q.Loop); q.Pauser != nil && q.Line() < product/2 {
			f.Fix = fmt.Sprintf("mend %s, and give the port more room: its pause line of %s is far below the %s that arrive before a mark can act", f.Code, q.Line().Approx(), product.Approx())
		}
		switch {
		case f.Code == catalog.ECNOff && !onlyEndless(q):
			return "ECN is off", "turn marking on, as for ecn-off; flows that are over before a mark can act will still bring pauses"
		case f.Code == catalog.ECNOff:
			return "ECN is off", f.Fix
		case f.Code == catalog.MinRateTooHigh:
			return "the flows overload the port even at DCQCN's least rate", f.Fix
		case d.rocePeak(e) <= q.Curve.Kmin:
			return "PFC stops the queue before it reaches kmin " + q.Curve.Kmin.Approx(), f.Fix
		case d.rocePeak(e) <= q.Curve.Kmax:
			return fmt.Sprintf("PFC stops the queue short of kmax %s, with only %s of frames marked", q.Curve.Kmax.Approx(), q.Curve.At(d.rocePeak(e)).Approx()), f.Fix
		}
	}
	for _, turn := range q.Turns {
		if !turn.Class.RoCE && turn.Flow != nil {
			if fix = "move it to a lossy priority"; onlyEndless(q) && !turn.Class.Tagged && !d.Lossless(turn.In).Has(survey.Class{}.Priority(d.QoS(turn.In))) {
				fix = advice.Fix(fix, advice.Set(advice.To("flows."+advice.Step(turn.Flow.Name)+".dscp", 0)))
			}
			return fmt.Sprintf("flow %s, which is not RoCE and never slows down, shares the lossless priority", turn.Flow.Name), fix
		} else if f, ok := d.linted(d.Nodes[turn.From].Name, catalog.NotECT); ok && !turn.Class.ECT {
			return "the traffic is not ECN-capable", f.Fix
		}
	}
	if why, fix := d.unanswered(q); why != "" {
		return why, fix // its frames were marked upstream, or would be in vain
	}
	if d.squeezed(e) {
		return "other priorities take nearly all of the link", "give RoCE a share of it with ets"
	}
	why = fmt.Sprintf("%s can bring %s to a port of %s, and the queue outruns the marks", advice.Some(q.FanIn, "port"), q.Offered.Approx(), q.Rate.Approx())
	if !q.AnySender(d.RunsDCQCN) {
		return why, d.absorb(e, q)
	}
	if cnp := d.NIC(q.RoCE.To).CNP; slowCNPs(q, cnp) {
		return why + ", whose CNPs leave " + cnp.Delay.Approx() + " late", d.promptCNPs(q)
	}
	if why, fix := d.sharedCNPs(e); why != "" {
		return why, fix
	}
	return why, d.absorb(e, q)
}

// sharedCNPs finds a queue above kmax whose queue pairs must share their receiver's CNPs.
func (d *diagnosis) sharedCNPs(e *end) (why, fix string) {
	q := e.roce()
	np := d.NIC(q.RoCE.To).CNP
	if np == nil || !q.AnySender(d.RunsDCQCN) || np.Scope == "qp" || np.Interval == 0 || q.QPs < 2 || e.roceMean() <= q.Curve.Kmax {
		return "", ""
	}
	// If every queue pair can have a CNP in each trip round the loop, sharing is not what holds the answer back.
	if np.Interval*units.Time(q.QPs) < q.Loop {
		return "", ""
	}
	// Within a cut period a second CNP does nothing, and a short run ends before any has told.
	if rp := d.NIC(q.RoCE.From).DCQCN; rp != nil && np.Interval*units.Time(q.QPs) > 4*max(rp.CutPeriod, q.Loop) && onlyEndless(q) && !d.deaf(e) {
		fix = advice.Fix("answer each queue pair's marks", advice.NIC(d.Scenario, []scenario.PortID{{Node: q.RoCE.To}}, advice.To("cnp.scope", "qp")))
	}
	return fmt.Sprintf("the queue stands above kmax, but %s sends only one CNP every %s for each %s, which its queue pairs must share", d.Nodes[q.RoCE.To].Name, np.Interval.Approx(), np.Scope), fix
}

// unanswered says why a queue's marks slow nobody, if that is so for any of its senders.
func (d *diagnosis) unanswered(q *survey.Queue) (why, fix string) {
	for _, t := range q.Turns {
		if t.Class.RoCE {
			if why, fix := d.openLoop(t.From, t.To); why != "" {
				return "marks go unanswered, as " + why, fix
			}
		}
	}
	return "", ""
}

// openLoop gives the setting that keeps a receiver's CNPs from slowing a sender.
func (d *diagnosis) openLoop(from, to scenario.NodeID) (why, fix string) {
	blame := func(host scenario.NodeID, code, why string) (string, string) {
		f, ok := d.linted(d.Nodes[host].Name, code)
		if !ok {
			f.Where = []string{d.Nodes[host].Name}
		}
		return why + advice.List(f.Where), f.Fix
	}
	switch {
	case !d.RunsDCQCN(from):
		return "", ""
	case d.NIC(from).DCQCN == nil:
		return blame(from, catalog.DCQCNOff, "DCQCN is off on ")
	case d.NIC(to).CNP == nil:
		return blame(to, catalog.DCQCNOff, "CNPs are off on ")
	case slices.Contains(d.NIC(from).Faults, "ignore-cnp"):
		return blame(from, catalog.NICFault, "ignore-cnp is planted in ")
	}
	for _, fault := range []string{"no-cnp", "cnp-wrong-qp", "cnp-bad-icrc"} {
		if slices.Contains(d.NIC(to).Faults, fault) {
			return blame(to, catalog.NICFault, fault+" is planted in ")
		}
	}
	return "", ""
}

// absorb proposes room for a burst, where the pool has it, and otherwise earlier marks.
func (d *diagnosis) absorb(e *end, q *survey.Queue) string {
	if q.Pauser == nil {
		return ""
	}
	if d.r.Ended != result.Finished && !onlyEndless(q) && e.port.Steady.Utilization > leastUtilization {
		return "lighten the load: the port is full all the time, and new flows keep coming at line rate"
	}
	key, line := d.CurveKey(q), q.CrowdedLine()
	kmax := advice.Down(min(q.Curve.Kmax, line) / 2)
	sooner := advice.Switch(d.Scenario, []scenario.PortID{e.id}, advice.To(key+"kmin", min(q.Curve.Kmin, kmax/10)), advice.To(key+"kmax", kmax))
	if room := advice.Down(min(8*line, q.Partition/units.Bytes(q.Crowd()+1))); room >= 2*line {
		return advice.Fix("pause later, so that the buffer takes the burst", rules.PauseLater(d.Survey, q, []scenario.PortID{e.id}, q.Crowd(), room))
	}
	return advice.Fix("the buffer has no more room, so mark sooner", sooner)
}
