package fabric

import (
	"cmp"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// addFlows fills in the flows, their groups and the fairness.
func (f *Fabric) addFlows(r *result.Result, warm units.Time, last *snapshot) {
	end := last.at
	fair := fairness{bottleneck: r.Bottleneck, warm: warm}
	rows := 0
	for i := range f.traffic.transfers {
		rows += f.traffic.transfers[i].rows()
	}
	r.Flows, r.Groups = make([]result.Flow, 0, rows), []result.Group{}
	groups := make([]group, len(f.Plan.Flows))
	for i := range f.traffic.transfers {
		x := &f.traffic.transfers[i]
		g, path := &groups[x.Entry], x.path()
		var alone plan.Alone
		if len(x.rounds) > 0 {
			alone = f.Plan.Alone(x.Connection, x.detours)
		}
		if g.alone = append(g.alone, alone); len(g.alone) == 1 {
			g.first = i
		}
		g.steady += x.tally().delivered - x.atWarmup
		for n := range x.rows() {
			row, active := x.row(n, warm, end)
			if row.Path = path; row.FCT != nil && alone.Exact && x.edge == nil {
				row.Slowdown = new(float64(active.to-active.from) / float64(alone.Done))
			}
			fair.add(x.index, &row, active)
			g.add(n, &row, active.from >= warm)
			r.Flows = append(r.Flows, row)
		}
	}
	unplanned := f.addObserved(r, groups, &fair)
	for _, j := range f.traffic.jobs {
		j.addCopies(&groups[j.Entry])
	}
	for i := range groups {
		r.Groups = append(r.Groups, groups[i].result(f.Plan, &f.Plan.Flows[i], warm, end))
	}
	for _, j := range f.traffic.jobs {
		j.measure(&r.Groups[j.Entry], groups[j.Entry].rounds, last)
	}
	if unplanned.flows > 0 {
		r.Groups = append(r.Groups, unplanned.result(f.Plan, &scenario.Flow{Name: Unplanned}, warm, end))
	}
	r.Steady.Fairness, r.Total.Fairness = fair.steady.index(), fair.total.index()
}

// rows is one for each round that began, and one for a flow that never did.
func (x *transfer) rows() int {
	if x.isUDP() {
		return 1
	}
	return max(x.begun, 1)
}

func (x *transfer) path() (names []string) {
	p, seen := x.traffic.fabric.Plan, map[scenario.PortID]bool{}
	names = make([]string, 0, len(x.QPs[0].Path))
	add := func(ports []scenario.PortID) {
		for _, id := range ports {
			if !seen[id] {
				seen[id], names = true, append(names, p.Port(id).Name)
			}
		}
	}
	for i, qp := range x.QPs {
		if qp.Spread {
			qp.Path = plan.PortsOf(x.From, x.waysTaken(i))
		}
		add(qp.Path)
	}
	if x.detours != nil {
		add(x.detours.Visited)
	}
	return names
}

// row describes round n, and gives the time in which it ran.
func (x *transfer) row(n int, warm, end units.Time) (result.Flow, span) {
	p, now := x.traffic.fabric.Plan, x.tally()
	active := span{x.Start + units.Time(n)*x.Flow.Every, end}
	row := result.Flow{
		Name: x.Flow.Name, From: p.Nodes[x.From].Name, To: p.Nodes[x.To].Name, Op: x.Flow.Op,
		Priority: int(p.Priority(x.Connection)), QPs: len(x.QPs), State: result.FlowRunning, Start: result.NanosOf(active.from),
	}

	// Rounds are delivered in turn, so each owns a stretch of the bytes.
	size := x.Bytes()
	if x.isUDP() {
		size, row.Sent = size*units.Bytes(x.Rounds), new(now.sent)
	}
	own := func(delivered units.Bytes) units.Bytes { return delivered }
	if size > 0 {
		row.Size = new(size)
		own = func(delivered units.Bytes) units.Bytes { return min(max(delivered-units.Bytes(n)*size, 0), size) }
	}
	row.Delivered = own(now.delivered)

	from, to := tally{}, now
	if n > len(x.rounds) {
		from = now
	} else if n > 0 {
		from = x.rounds[n-1].tally
	}
	switch {
	case x.begun == 0:
		row.State = result.FlowWaiting
	case n < len(x.rounds):
		row.State, active.to, to = result.FlowFinished, x.rounds[n].at, x.rounds[n].tally
		row.FCT = new(result.NanosOf(active.to - active.from))
	case x.failedAt > 0:
		row.State, active.to = result.FlowFailed, x.failedAt
	case x.isUDP() && (x.stopped || now.sent == size && size > 0):
		row.State, active.to = result.FlowSent, max(x.lastArrival, min(x.Start+x.Flow.Duration, end))
	}
	row.CEPackets, row.Retransmits, row.Timeouts = to.marked-from.marked, to.retransmits-from.retransmits, new(to.timeouts-from.timeouts)
	if overlap := active.to - max(active.from, warm); overlap > 0 && x.begun > 0 && !x.onlyItsTail(&row, own(x.atWarmup), warm) {
		row.Goodput = x.goodput(row.Delivered-own(x.atWarmup), overlap, active.from < warm)
	}
	if row.Goodput == nil && row.State == result.FlowFailed {
		row.Goodput = new(units.Rate(0))
	}
	return row, active
}

// goodput is nil where the window is too short to tell. One that opens in mid-flow gets
// whole the packets that were on their way, which can make any rate of a few.
func (x *transfer) goodput(delivered units.Bytes, window units.Time, midFlow bool) *units.Rate {
	p, rate := x.traffic.fabric.Plan, delivered.Per(window)
	if !midFlow {
		return &rate
	}
	line := min(p.Nodes[x.From].Ports[0].Link.Rate, p.Nodes[x.To].Ports[0].Link.Rate)
	if len(x.QPs) == 1 && !x.QPs[0].Spread && (x.detours == nil || len(x.detours.Visited) == 0) {
		for _, id := range x.QPs[0].Path {
			line = min(line, p.Port(id).Link.Rate)
		}
	}
	const shortest = 10 // packets
	if rate > line || window < line.TimeFor(shortest*x.MTU) {
		return nil
	}
	return &rate
}

// onlyItsTail reports whether a flow was all but over when the warm-up ended. A few
// last packets, over the time to their ACK, would give a rate that it never ran at.
func (x *transfer) onlyItsTail(row *result.Flow, atWarmup units.Bytes, warm units.Time) bool {
	const fewPackets = 100
	steady := row.Delivered - atWarmup
	over := row.State == result.FlowFinished || row.State == result.FlowSent || row.Size != nil && row.Delivered == *row.Size
	return over && (steady < min(fewPackets*x.MTU, atWarmup) || x.Size == 0 && x.Start+x.Flow.Duration <= warm)
}

// group gathers the flows of one entry.
type group struct {
	flows, finished, failed int
	// times and slowdowns hold only flows that began after the warm-up, once there is one.
	warm      bool
	steady    units.Bytes
	times     []result.Nanos
	slowdowns []float64
	rounds    []groupRound
	// alone has an entry for each of its connections, which begin at first in the plan.
	alone []plan.Alone
	first int
}

type groupRound struct {
	longest    result.Nanos
	unfinished bool
}

func (g *group) add(round int, row *result.Flow, warm bool) {
	if g.flows++; row.State == result.FlowFailed {
		g.failed++
	}
	if round == len(g.rounds) {
		g.rounds = append(g.rounds, groupRound{})
	}
	if row.FCT == nil {
		g.rounds[round].unfinished = true
		return
	}
	g.rounds[round].longest = max(g.rounds[round].longest, *row.FCT)
	if g.finished++; warm && !g.warm {
		g.warm, g.times, g.slowdowns = true, nil, nil
	} else if g.warm && !warm {
		return
	}
	if g.times = append(g.times, *row.FCT); row.Slowdown != nil {
		g.slowdowns = append(g.slowdowns, *row.Slowdown)
	}
}

func (g *group) result(p *plan.Plan, entry *scenario.Flow, warm, end units.Time) result.Group {
	slices.Sort(g.times)
	slices.Sort(g.slowdowns)
	r := result.Group{
		Name: entry.Name, Flows: g.flows, Finished: g.finished, Failed: g.failed, Goodput: g.steady.Per(end - warm),
		FCTP50: rank(g.times, 50), FCTP95: rank(g.times, 95), FCTP99: rank(g.times, 99), FCTMax: rank(g.times, 100),
		SlowdownP50: rank(g.slowdowns, 50), SlowdownP95: rank(g.slowdowns, 95), SlowdownP99: rank(g.slowdowns, 99), SlowdownMax: rank(g.slowdowns, 100),
	}
	mean, whole := meanRound(g.rounds)
	together := !slices.ContainsFunc(entry.Transfers, func(t scenario.Transfer) bool { return t.Start != entry.Transfers[0].Start })
	if whole > 0 && entry.Pattern != scenario.Poisson && together {
		// A round of UDP that lost a frame never ends, and is not late for that.
		if whole < len(g.rounds) && entry.Op != scenario.UDP {
			mean, r.Overdue = g.withOverdue(mean, whole, p.Connections[g.first].Start, entry.Every, end)
		}
		r.Finish, r.Rounds = &mean, whole
		if ideal := p.IdealFinish(p.Connections[g.first:][:len(g.alone)], g.alone); ideal > 0 {
			r.IdealFinish = new(result.NanosOf(ideal))
			r.Slowdown = new(float64(*r.Finish) / float64(max(*r.IdealFinish, 1)))
		}
	}
	return r
}

func meanRound(rounds []groupRound) (mean result.Nanos, whole int) {
	sum := 0.0
	for _, round := range rounds {
		if !round.unfinished {
			sum, whole = sum+float64(round.longest), whole+1
		}
	}
	return result.Nanos(math.Round(sum / float64(max(whole, 1)))), whole
}

// withOverdue is the mean round if those that have already outlasted the usual time of the whole ones end with the run.
// Without them, a job that hangs after a good start would seem as fast as ever.
func (g *group) withOverdue(usual result.Nanos, whole int, start, every, end units.Time) (mean result.Nanos, overdue int) {
	sum := float64(usual) * float64(whole)
	for n, round := range g.rounds {
		if lasted := result.NanosOf(end - start - units.Time(n)*every); round.unfinished && lasted > usual {
			sum, overdue = sum+float64(lasted), overdue+1
		}
	}
	return result.Nanos(math.Round(sum / float64(whole+overdue))), overdue
}

// rank is a percentile of sorted values, by nearest rank.
func rank[T cmp.Ordered](sorted []T, percent int) *T {
	if len(sorted) == 0 {
		return nil
	}
	return new(sorted[(len(sorted)*percent+99)/100-1])
}
