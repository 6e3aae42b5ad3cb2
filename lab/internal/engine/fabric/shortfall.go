package fabric

import (
	"cmp"
	"maps"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// addCopies lets a round last until its local edges are over too.
func (j *job) addCopies(g *group) {
	flow := &j.traffic.fabric.Plan.Flows[j.Entry]
	for i := range j.edges {
		for n := 0; n < len(g.rounds) && j.edges[i].Local; n++ {
			if round := &g.rounds[n]; n < len(j.edges[i].ends) {
				round.longest = max(round.longest, result.NanosOf(j.edges[i].ends[n]-flow.Start-units.Time(n)*flow.Every))
			} else {
				round.unfinished = true
			}
		}
	}
}

// measure gives a collective's figures in nccl-tests' terms.
func (j *job) measure(g *result.Group, rounds []groupRound, end *snapshot) {
	p := j.traffic.fabric.Plan
	flow, limits := &p.Flows[j.Entry], p.Limits(j.Job, j.traffic.fabric.Player.Changes())
	bus := func(t units.Time) units.Rate { return units.Rate(float64(flow.Size.Per(max(t, 1))) * j.Factor) }
	g.Collective, g.Ranks = cmp.Or(flow.Collective, scenario.AllReduce), len(flow.Among)
	g.IdealBusBW, g.LineBusBW = bus(limits.Ideal()), bus(limits.Line.Time)
	if g.Finish == nil {
		return
	}
	finish := g.Finish.Time()
	if limits.Ideal()-finish < units.Nanosecond { // which is only rounding
		finish = max(finish, limits.Ideal())
	}
	g.AlgBW, g.BusBW = new(flow.Size.Per(finish)), new(bus(finish))
	if flow.Collective != "" {
		g.IdealFinish, g.Slowdown = new(result.NanosOf(limits.Ideal())), new(float64(finish)/float64(limits.Ideal()))
	}
	s, t := shortfall{plan: p, whole: finish, explained: limits.Line.Time}, turnsOf(flow, rounds)
	usual := finish
	if g.Overdue > 0 {
		mean, _ := meanRound(rounds)
		usual = max(mean.Time(), limits.Ideal())
	}
	s.finish = max(usual-t.waited/units.Time(len(t.spans)), limits.Ideal())
	s.parts = []result.Shortfall{
		{Cause: result.CauseOverdueRounds, Share: share(finish-usual, finish)},
		{Cause: result.CauseEarlierRounds, Share: share(usual-s.finish, finish)},
	}
	s.bound(result.CauseNVLink, limits.NVLink)
	s.bound(result.CauseSlowRank, limits.NICs)
	s.bound(result.CauseOversubscription, limits.Uplinks)
	s.bound(result.CauseSlowLink, limits.SlowUplinks)
	j.explainByPaths(&s, &t, end)
	g.Shortfall = s.result()
}

// shortfall shares out the time that a round takes beyond what the NICs need.
type shortfall struct {
	plan *plan.Plan
	// finish is the whole time, less what overdue rounds add and the wait behind earlier ones.
	whole, finish, explained units.Time
	parts                    []result.Shortfall
}

// bound charges a cause with what its limit adds to those before it.
func (s *shortfall) bound(cause result.Cause, l plan.Limit) {
	s.add(cause, min(l.Time, s.finish)-s.explained, l.At)
}

func (s *shortfall) add(cause result.Cause, t units.Time, at scenario.PortID) {
	if t <= 0 {
		return
	}
	s.explained += t
	if i := slices.IndexFunc(s.parts, func(p result.Shortfall) bool { return p.Cause == cause }); i >= 0 {
		s.parts[i].Share += share(t, s.whole)
		return
	}
	where := s.plan.Port(at).Name
	if n := &s.plan.Nodes[at.Node]; n.Host != nil || cause == result.CauseOversubscription {
		where = n.Name
	}
	if cause == result.CauseLatency {
		where = ""
	}
	s.parts = append(s.parts, result.Shortfall{Cause: cause, Share: share(t, s.whole), Where: where})
}

func (s *shortfall) result() []result.Shortfall {
	const least = 0.005 // a smaller share would print as 0%, and is left out
	s.add(result.CauseLatency, s.finish-s.explained, scenario.PortID{})
	parts := slices.DeleteFunc(s.parts, func(p result.Shortfall) bool { return p.Share < least })
	slices.SortStableFunc(parts, func(a, b result.Shortfall) int { return cmp.Compare(b.Share, a.Share) })
	return parts
}

// explainByPaths goes by what the ports on the job's paths carried, and shares what that leaves by how long each trouble was seen.
func (j *job) explainByPaths(s *shortfall, rounds *turns, end *snapshot) {
	f := j.traffic.fabric
	p := f.Plan
	loads, repeats := map[scenario.PortID]float64{}, map[scenario.NodeID]units.Time{}
	var throttled, paused, repeated, down plan.Limit
	begun, marked := units.Time(1), uint64(0)
	for i := range j.edges {
		e := &j.edges[i]
		if e.Local {
			continue
		}
		x, from := e.transfer, scenario.PortID{Node: e.From}
		x.addLoad(loads, float64(p.OnWire(x.Connection)))
		t := x.tally()
		marked += t.marked
		nic := &p.Nodes[e.From].Host.NIC
		repeats[e.From] += p.Port(from).Link.Rate.TimeFor(units.Bytes(t.retransmits) * (x.MTU + roceOverhead))
		repeated.Raise(repeats[e.From]+units.Time(t.timeouts)*cmp.Or(nic.AdaptiveTimeout, nic.Timeout), from)
		throttled.Raise(e.throttled.read(end.at), from)
		if begun = max(begun, units.Time(x.begun)); x.detours != nil {
			down.Raise(end.at, from)
		}
	}
	var own, shared plan.Limit
	others := j.othersBeside(rounds, end.at)
	for i, e := range f.ends {
		if bytes, ok := loads[e.id]; ok {
			rate := p.Port(e.id).Link.Rate
			own.Raise(rate.TimeFor(units.Bytes(bytes)), e.id)
			shared.Raise(rate.TimeFor(units.Bytes(bytes+others[e.id])), e.id)
			paused.Raise(slices.Max(end.ends[i].Paused[:]), e.id)
		}
	}
	if down.Time == 0 { // or else the loads are those of routes that did not last
		s.bound(unevenCause(p, own.At), own)
		s.bound(result.CauseOtherTraffic, shared)
	}
	if marked == 0 && repeated.Time > 0 { // the NICs slowed down for what they took for losses
		repeated.Time, throttled.Time = repeated.Time+throttled.Time, 0
	}
	seen := map[result.Cause]plan.Limit{result.CauseThrottling: throttled, result.CausePauses: paused, result.CauseRepeats: repeated}
	all := float64(throttled.Time+paused.Time+repeated.Time) / float64(begun)
	scale := min(float64(s.finish-s.explained)/max(all, 1), 1) / float64(begun)
	for _, cause := range slices.Sorted(maps.Keys(seen)) {
		s.add(cause, units.Time(float64(seen[cause].Time)*scale), seen[cause].At)
	}
	if down.Time > 0 {
		s.add(result.CauseLinkDown, s.finish-s.explained, down.At)
	}
}

// unevenCause tells why one link between switches takes longer than an even spread would.
func unevenCause(p *plan.Plan, at scenario.PortID) result.Cause {
	port := p.Port(at)
	for _, n := range []scenario.NodeID{at.Node, port.Peer.Node} {
		for _, other := range p.Nodes[n].Ports {
			if p.Nodes[other.Peer.Node].Host == nil && other.Link.Rate > port.Link.Rate && isLike(p, n, at, other.Peer.Node) {
				return result.CauseSlowLink
			}
		}
	}
	return result.CauseCollisions
}

// isLike reports whether n's link to another switch is in the same tier as the link of a port: both have hosts at one end, or neither.
func isLike(p *plan.Plan, n scenario.NodeID, at scenario.PortID, other scenario.NodeID) bool {
	hasHosts := func(n scenario.NodeID) bool { return p.Nodes[p.Nodes[n].Ports[0].Peer.Node].Host != nil }
	far := at.Node
	if far == n {
		far = p.Port(at).Peer.Node
	}
	return hasHosts(far) == hasHosts(other)
}
