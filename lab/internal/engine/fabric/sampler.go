package fabric

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const (
	seriesPorts = 16
	seriesFlows = 32
	// seriesQPs is how many of a flow's queue pairs are read for its rate and alpha.
	seriesQPs = 64
)

// sampler reads the fabric at times that depend on the scenario alone: close
// together at the start, where most happens, and then further apart. Their
// number hardly grows with the duration.
type sampler struct {
	fabric            *Fabric
	last, next        units.Time
	shortest, longest units.Time
	growth            units.Time // an interval is at most this part of the time so far

	series result.Series
	before fabricCounts
	ports  []portTrack
	rows   [][]portSample // one for each sample
	nics   []pauseTrack
	flows  []flowTrack
}

type fabricCounts struct{ marks, pauses, cnps, drops uint64 }

type flowTrack struct {
	transfer  *transfer
	delivered units.Bytes
	series    result.FlowSeries
}

func (s *sampler) init(f *Fabric) {
	const budget, most, least = 600_000, 500, 60
	points := units.Time(min(max(budget/max(len(f.ends), 1), least), most))
	*s = sampler{fabric: f, shortest: 2 * units.Microsecond * most / points, longest: units.Never, growth: points / 5}
	if d := f.Plan.Duration; d > 0 {
		s.longest = max(d/points, units.Nanosecond)
		s.shortest = min(max(s.shortest, d/1e6), s.longest)
	}
	for _, e := range f.ends {
		if e.queues != nil {
			e.track = len(s.ports)
			s.ports = append(s.ports, portTrack{end: e, queues: e.queues, index: e.track, pauseTrack: pauseTrack{port: e.link}})
		} else if e.link != nil {
			s.nics = append(s.nics, pauseTrack{port: e.link})
		}
	}
	for _, x := range f.traffic.some(seriesFlows) {
		s.flows = append(s.flows, flowTrack{transfer: x, series: result.FlowSeries{
			Name: x.Flow.Name, From: f.Plan.Nodes[x.From].Name, To: f.Plan.Nodes[x.To].Name,
		}})
	}
	s.plan()
}

// some picks up to n transfers, taking turns among the entries, in the file's order.
func (t *traffic) some(n int) []*transfer {
	type pick struct{ turn, index int }
	var picks []pick
	turns := make([]int, len(t.fabric.Plan.Flows))
	for i := range t.transfers {
		if turn := &turns[t.transfers[i].Entry]; *turn < n {
			picks = append(picks, pick{*turn, i})
			*turn++
		}
	}
	slices.SortStableFunc(picks, func(a, b pick) int { return a.turn - b.turn })
	picks = picks[:min(n, len(picks))]
	slices.SortFunc(picks, func(a, b pick) int { return a.index - b.index })
	chosen := make([]*transfer, len(picks))
	for i, p := range picks {
		chosen[i] = &t.transfers[p.index]
	}
	return chosen
}

// plan sets the next sample, which never passes the warm-up or the end.
func (s *sampler) plan() {
	step := min(max(s.last/s.growth, s.shortest), s.longest)
	s.next = (s.last + step + units.Nanosecond - 1) / units.Nanosecond * units.Nanosecond
	for _, mark := range []units.Time{s.fabric.Plan.Warmup, s.fabric.Plan.Duration} {
		// Taking in a remainder leaves no sliver of an interval.
		if mark > s.last && mark < s.next+step/2 {
			s.next = mark
			break
		}
	}
}

func (s *sampler) sample(now units.Time) {
	span := now - s.last
	if span <= 0 {
		return
	}
	var total fabricCounts
	for i := range s.nics {
		n := &s.nics[i]
		n.update(now)
		total.pauses, total.drops = total.pauses+n.pauses, total.drops+n.drops
	}
	for id := range s.fabric.nodes {
		total.cnps += s.fabric.NICCounters(scenario.NodeID(id)).CNPSent
	}
	row := make([]portSample, len(s.ports))
	s.rows = append(s.rows, row)
	for i := range s.ports {
		p := &s.ports[i]
		row[i] = p.sample(now, span)
		total.marks, total.pauses, total.drops = total.marks+p.marks, total.pauses+p.pauses, total.drops+p.drops
		if f := s.fabric; f.Plan.Live != nil && f.Port(f.Plan.Port(p.end.id).Peer) == nil {
			total.pauses += p.port.Counters(now).RxPause.Frames // a real host's are counted only where they arrive
		}
	}
	for i := range s.flows {
		s.flows[i].sample(now, span)
	}
	s.fabric.observer.Sample(now, span)
	r := &s.series
	r.Time = append(r.Time, result.NanosOf(now))
	r.Marks = append(r.Marks, total.marks-s.before.marks)
	r.Pauses = append(r.Pauses, total.pauses-s.before.pauses)
	r.CNPs = append(r.CNPs, total.cnps-s.before.cnps)
	r.Drops = append(r.Drops, total.drops-s.before.drops)
	s.before, s.last = total, now
	s.plan()
}

func (t *flowTrack) sample(now, span units.Time) {
	x := t.transfer
	var rate units.Rate
	var alpha float64
	if x.begun > len(x.rounds) && !x.isUDP() {
		n := min(len(x.qps), seriesQPs)
		for i := range n {
			state := x.qps[i*len(x.qps)/n].sender.Reaction(now)
			rate, alpha = rate+state.Rate, alpha+state.Alpha/float64(n)
		}
		if n > 0 && n < len(x.qps) {
			rate = units.Rate(min(float64(rate)*float64(len(x.qps))/float64(n), 1<<62))
		}
	}
	delivered := x.arrived
	if len(x.QPs) <= seriesQPs {
		delivered = x.tally().delivered
	}
	t.series.Goodput = append(t.series.Goodput, (delivered - t.delivered).Per(span))
	t.series.Rate = append(t.series.Rate, min(rate, x.traffic.fabric.Plan.Nodes[x.From].Ports[0].Link.Rate))
	t.series.Alpha = append(t.series.Alpha, alpha)
	t.delivered = delivered
}

// result keeps the bottleneck and the ports with most drops, pauses and queue.
func (s *sampler) result(bottleneck string) *result.Series {
	name := func(p *portTrack) string { return s.fabric.Plan.Port(p.end.id).Name }
	rank := func(p *portTrack) (r int) {
		for _, notable := range []bool{name(p) == bottleneck, p.drops > 0, p.marks > 0 || slices.Max(p.paused[:]) > 0, p.pauses > 0} {
			if r *= 2; notable {
				r++
			}
		}
		return r
	}
	ports := make([]*portTrack, len(s.ports))
	for i := range s.ports {
		ports[i] = &s.ports[i]
	}
	slices.SortStableFunc(ports, func(a, b *portTrack) int {
		return cmp.Or(rank(b)-rank(a), cmp.Compare(b.area, a.area), cmp.Compare(b.busy, a.busy))
	})
	series := s.series
	for _, p := range ports[:min(seriesPorts, len(ports))] {
		series.Ports = append(series.Ports, p.series(name(p), s.rows))
	}
	for _, f := range s.flows {
		series.Flows = append(series.Flows, f.series)
	}
	series.Flows = append(series.Flows, s.fabric.observer.Series()...)
	return &series
}

// share is part over whole, or zero where no time passed.
func share(part, whole units.Time) units.Probability {
	if whole <= 0 {
		return 0
	}
	return units.Probability(float64(part) / float64(whole))
}
