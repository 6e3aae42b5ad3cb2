package diagnose

import (
	"fmt"
	"reflect"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// sharing finds endless flows that get very different parts of a port that limits them.
func (d *diagnosis) sharing() {
	const uneven = 1.5
	if slices.ContainsFunc(d.Events, func(e scenario.Event) bool { return e.LinkDown != nil }) {
		return // a flow's path then lists more than one route
	}
	port := d.byName[d.r.Bottleneck]
	if trees := d.r.PauseTrees; d.r.Verdict == result.PFCBound && len(trees) > 0 && trees[0].Cause == result.ByCongestion {
		port = d.byName[trees[0].Name]
	} else if d.r.Verdict != result.Healthy {
		return
	}
	if port == nil || port.roce() == nil || port.port.Steady.Utilization < leastUtilization {
		return
	}
	// The scheduler shares a port among priorities as it was told to, so flows are held against their own priority alone.
	flows, priorities := d.contenders(port, int(port.roce().Priority)), 0
	for _, q := range port.queues {
		if q.RoCE == nil {
			continue
		}
		priorities++
		if other := d.contenders(port, int(q.Priority)); d.r.Verdict == result.Healthy && fairness(other) < fairness(flows) {
			flows = other
		}
	}
	fast, slow := most(flows, perQP), most(flows, func(f *result.Flow) units.Rate { return -perQP(f) })
	if len(flows) < 2 || float64(perQP(fast)) < uneven*float64(perQP(slow)) {
		return
	}
	gap := fmt.Sprintf("At %s, flow %s from %s gets %s and flow %s from %s gets %s", port.name, slow.Name, slow.From, perQP(slow).Approx(), fast.Name, fast.From, perQP(fast).Approx())
	if slow.QPs+fast.QPs > 2 {
		gap += " on each queue pair"
	}
	markers := func(f *result.Flow) []string {
		return slices.DeleteFunc(slices.Clone(f.Path), func(name string) bool {
			e := d.byName[name]
			return e == nil || e.port == nil || e.port.Steady.CEMarked == 0
		})
	}
	// beside counts the queue pairs that enter the switch by the same port as a flow.
	beside := func(f *result.Flow) (n int) {
		for _, other := range flows {
			if d.entry(other, port) == d.entry(f, port) {
				n += other.QPs
			}
		}
		return n
	}
	where := append([]string{port.name}, flowNames([]*result.Flow{slow, fast})...)
	switch {
	case d.r.Verdict == result.PFCBound && beside(slow) > beside(fast) && d.entry(slow, port).steady.PauseFrames > 0:
		d.add(result.Warning, catalog.PFCUnfair, where, "end the pauses that begin at "+port.name,
			"%s. PFC shares a port among its ingress ports and not among flows, and the first is one of %s that come in on %s.", gap, advice.Count(beside(slow)), d.entry(slow, port).name)
	case d.r.Verdict == result.PFCBound:
	case len(markers(slow)) > len(markers(fast)) && d.onlyDCQCN():
		d.add(result.Note, catalog.MarkedAtSeveralHops, append(where, markers(slow)...)[1:], "",
			"%s. The first collects the marks of %s, and DCQCN gives a flow less for each congested hop that it crosses.", gap, advice.List(markers(slow)))
	case fairness(flows) < 0.9:
		why := "Their NICs have the same settings, so their rates have not converged."
		if a, b := d.byName[slow.Path[0]], d.byName[fast.Path[0]]; a.link.Rate != b.link.Rate || !reflect.DeepEqual(d.NIC(a.id.Node), d.NIC(b.id.Node)) {
			why = "Their NICs differ."
		}
		index := fmt.Sprintf("%.2f", fairness(flows))
		if priorities > 1 {
			index += fmt.Sprintf(" among %s of priority %d", advice.Some(len(flows), "flow"), slow.Priority)
		} else if all := d.r.Steady.Fairness; all == nil || index != fmt.Sprintf("%.2f", *all) {
			index += fmt.Sprintf(" among the %s that this port limits", advice.Some(len(flows), "flow"))
		}
		d.add(result.Warning, catalog.Unfair, where, "", "%s, for a fairness of %s. %s", gap, index, why)
	}
}

func perQP(f *result.Flow) units.Rate { return *f.Goodput / units.Rate(f.QPs) }

// fairness is Jain's index of what each flow gets on a queue pair. It is 1 where none gets anything.
func fairness(flows []*result.Flow) float64 {
	var rates []float64
	for _, f := range flows {
		rates = append(rates, float64(perQP(f)))
	}
	if len(rates) == 0 || slices.Max(rates) == 0 {
		return 1
	}
	return usage.Jain(rates)
}

// contenders lists the flows of one priority through a port that ran all through the steady
// window, and that neither a cap nor their own link holds back.
func (d *diagnosis) contenders(port *end, priority int) (flows []*result.Flow) {
	limited := map[string]bool{}
	for _, entry := range d.Flows {
		limited[entry.Name] = limited[entry.Name] || entry.Rate > 0 || entry.Op == scenario.UDP
	}
	for i := range d.r.Flows {
		f := &d.r.Flows[i]
		if f.Size != nil || f.State != result.FlowRunning || f.Goodput == nil || f.Start > d.r.Warmup || limited[f.Name] ||
			f.Priority != priority || !slices.Contains(f.Path, port.name) {
			continue
		}
		if sender := d.byName[f.Path[0]]; sender != nil && sender.nic.Steady.Utilization < leastUtilization {
			flows = append(flows, f)
		}
	}
	return flows
}

// entry is the port by which a flow enters the switch of one of its egress ports.
func (d *diagnosis) entry(f *result.Flow, out *end) *end {
	for _, name := range slices.Backward(f.Path[:slices.Index(f.Path, out.name)]) {
		if e := d.byName[name]; e != nil && d.Port(e.id).Peer.Node == out.id.Node {
			return d.peer(e)
		}
	}
	return out
}

// collisions finds congested links that have a much idler equal beside them.
func (d *diagnosis) collisions() {
	const idler = 0.3
	type collision struct{ hot, cold *end }
	var found []collision
	var hot []*end
	for _, e := range d.ends {
		q := e.roce()
		if q == nil || d.Open || d.Balance(e.id.Node) != dataplane.ECMP || q.QPs < 2 || q.Offered <= q.Rate || e.port.QueueMax <= q.Rate.BytesIn(q.Loop) || e.link.Paused > 0 ||
			!slices.ContainsFunc(q.Turns, func(t *survey.Turn) bool { return len(t.Flow.Via) == 0 }) {
			continue
		}
		router := d.Routers[e.id.Node]
		var equals []*end
		for _, port := range router.Ports(new(plan.Addr(q.RoCE.To, 4))) {
			if other := d.byID[scenario.PortID{Node: e.id.Node, Port: port}]; other != e && !d.wentDown(other) {
				equals = append(equals, other)
			}
		}
		cold := most(equals, func(e *end) units.Probability { return -e.port.Steady.Utilization })
		if cold != nil && cold.port.Steady.Utilization < (1-idler)*e.port.Steady.Utilization {
			found, hot = append(found, collision{e, cold}), append(hot, e)
		}
	}
	if len(found) == 0 {
		return
	}
	c := most(found, func(c collision) units.Probability {
		return c.hot.port.Steady.Utilization - c.cold.port.Steady.Utilization
	})
	fix := "spread each flow over more queue pairs, pin paths with via, or try switch.balance; another --seed hashes anew"
	var spread []advice.Setting
	crosses := map[string]bool{}
	for i := range d.r.Flows {
		f := &d.r.Flows[i]
		crosses[f.Name] = crosses[f.Name] || slices.Contains(f.Path, c.hot.name)
	}
	for _, entry := range d.Flows {
		if set := advice.To("flows."+advice.Step(entry.Name)+".qps", 8); crosses[entry.Name] && entry.Op != scenario.UDP && entry.QPs < 8 && entry.Pattern != scenario.Poisson && entry.Pattern != scenario.Listed && !slices.Contains(spread, set) {
			spread = append(spread, set)
		}
	}
	// More queue pairs only hash anew, which is sure to help only where a few have all met.
	const few = 8
	if spread != nil && !slices.ContainsFunc(c.hot.queues, carriesOther) && c.hot.roce().QPs <= few && 3*c.cold.link.TxBytes < c.hot.link.TxBytes {
		fix = advice.Fix("pin paths with via, or spread each flow over more queue pairs", advice.Set(spread...))
	}
	d.add(result.Warning, catalog.ECMPCollision, names(hot), fix, "ECMP hashed %s onto %s, which is %s busy and queued up to %s, while its equal %s is %s busy. This congestion comes of the hash, and depends on the seed.%s",
		advice.Some(c.hot.roce().QPs, "queue pair"), c.hot.name, percent(c.hot.port.Steady.Utilization, 1), c.hot.port.QueueMax.Approx(),
		c.cold.name, percent(c.cold.port.Steady.Utilization, 1), others(names(hot), " Flows collide at %s."))
}

// carriesOther reports whether a queue has traffic that is not RoCE.
func carriesOther(q *survey.Queue) bool {
	return slices.ContainsFunc(q.Turns, func(t *survey.Turn) bool { return !t.Class.RoCE })
}

func (d *diagnosis) wentDown(e *end) bool {
	return slices.ContainsFunc(d.Events, func(event scenario.Event) bool {
		return event.LinkDown != nil && (*event.LinkDown == e.id || *event.LinkDown == d.Port(e.id).Peer)
	})
}
