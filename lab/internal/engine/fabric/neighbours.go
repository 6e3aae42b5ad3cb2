package fabric

import (
	"sort"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
)

// turns holds the times in which a job worked on each of its whole rounds. They are in order, and do not overlap.
type turns struct {
	spans []span
	// before is the length of the spans before each, and waited how long the rounds stood behind earlier ones in all.
	before []units.Time
	waited units.Time
}

func turnsOf(flow *scenario.Flow, rounds []groupRound) (t turns) {
	var free, worked units.Time
	for n, round := range rounds {
		if start := flow.Start + units.Time(n)*flow.Every; !round.unfinished {
			s := span{max(start, free), max(start+round.longest.Time(), free)}
			t.spans, t.before, t.waited = append(t.spans, s), append(t.before, worked), t.waited+s.from-start
			free, worked = s.to, worked+s.to-s.from
		}
	}
	return t
}

// until is how long the job had worked by a time.
func (t *turns) until(at units.Time) units.Time {
	i := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].from > at }) - 1
	if i < 0 {
		return 0
	}
	return t.before[i] + min(at, t.spans[i].to) - t.spans[i].from
}

// othersBeside is the bytes that other entries put on each port during a mean round of the job. Each of their flows is taken to have run evenly.
func (j *job) othersBeside(t *turns, end units.Time) map[scenario.PortID]float64 {
	loads := map[scenario.PortID]float64{}
	for i := range j.traffic.transfers {
		x, bytes := &j.traffic.transfers[i], 0.0
		for n := 0; x.Entry != j.Entry && n < x.rows(); n++ {
			if row, active := x.row(n, 0, end); active.to > active.from {
				bytes += float64(row.Delivered) * float64(t.until(active.to)-t.until(active.from)) / float64(active.to-active.from)
			}
		}
		if bytes == 0 {
			continue
		}
		payload, overhead := min(x.MTU, x.Flow.Message), units.Bytes(roceOverhead)
		if x.isUDP() {
			payload, overhead = max(x.Flow.Message+wire.Gap-udpOverhead, 1), udpOverhead
		}
		x.addLoad(loads, bytes*float64(payload+overhead)/float64(payload)/float64(len(t.spans)))
	}
	return loads
}

// addLoad shares some of a transfer's bytes among the ports that its data was seen to take.
func (x *transfer) addLoad(loads map[scenario.PortID]float64, bytes float64) {
	loads[scenario.PortID{Node: x.From}] += bytes
	for qp := range x.QPs {
		for _, w := range x.waysTaken(qp) {
			loads[w.Out] += bytes * x.partOf(qp) * w.Share
		}
	}
}

// partOf is the share of a transfer's bytes that a queue pair carries.
func (x *transfer) partOf(qp int) float64 {
	if !x.TakesTurns() {
		return 1 / float64(len(x.QPs))
	}
	steps := units.Bytes(x.Steps * max(x.begun, 1))
	return float64((steps+units.Bytes(len(x.QPs)-1-qp))/units.Bytes(len(x.QPs))) / float64(steps)
}
