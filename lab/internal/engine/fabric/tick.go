package fabric

import (
	"cmp"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
)

// news is what the devices of one shard leave for the next tick, which is
// within one Fabric.step. A device may not reach into another, so all that
// concerns several waits here.
type news struct {
	finished []*transfer
	changed  []*queuePair
	broken   []breakage
	copied   []*job      // once for each local edge that is over
	tick     units.Time  // zero unless one is wanted
	udp      units.Bytes // payload delivered so far
	_        [64]byte    // so that two shards share no line of the cache
}

type breakage struct {
	transfer *transfer
	at       units.Time
}

// tell returns the news of a device's shard, and sees to it that a tick will read it.
func (t *traffic) tell(now units.Time, device *link.Clock) *news {
	n, tick := &t.news[device.Shard()], now-now%t.fabric.step+t.fabric.step
	if t.inStep {
		n.tick = tick
	} else {
		t.tick.SetBy(tick)
	}
	return n
}

// endStep runs when all shards have had their turn.
func (t *traffic) endStep() {
	t.inStep = false
	for i := range t.news {
		if n := &t.news[i]; n.tick != 0 {
			t.tick.SetBy(n.tick)
			n.tick = 0
		}
	}
}

// gather moves every shard's finished transfers into t.finished, in the plan's order.
func (t *traffic) gather() {
	for i := range t.news {
		n := &t.news[i]
		t.finished, n.finished = append(t.finished, n.finished...), n.finished[:0]
		for _, b := range n.broken {
			b.transfer.failedAt, t.finished = min(cmp.Or(b.transfer.failedAt, b.at), b.at), append(t.finished, b.transfer)
		}
		for _, j := range n.copied {
			j.copying--
		}
		n.broken, n.copied = n.broken[:0], n.copied[:0]
	}
	slices.SortFunc(t.finished, func(a, b *transfer) int { return a.index - b.index })
}

func (t *traffic) udpDelivered() (sum units.Bytes) {
	for i := range t.news {
		sum += t.news[i].udp
	}
	return sum
}

func (x *transfer) report(now units.Time) {
	// The requester learns that a round is over, and of UDP the receiver.
	device := x.clock()
	if x.isUDP() {
		device = x.traffic.fabric.nodes[x.To].clock()
	}
	n := x.traffic.tell(now, device)
	n.finished = append(n.finished, x)
}

// settle does at a tick what the devices have left for it.
func (t *traffic) settle(now units.Time) {
	for i := range t.news {
		n := &t.news[i]
		for _, qp := range n.changed {
			t.fabric.hold(now, qp, qp.holding)
		}
		n.changed = n.changed[:0]
	}
	t.gather()
	for _, x := range t.finished {
		for ; x.tallied < len(x.rounds); x.tallied++ {
			x.rounds[x.tallied].tally = x.tally()
		}
	}
	for x, failedAt := range t.closing {
		x.failedAt = failedAt
		if x.close(now); failedAt > 0 && x.edge != nil {
			x.edge.job.end()
		}
	}
	for _, j := range t.jobs {
		if j.copying == 0 {
			j.end()
		}
	}
	t.finished = t.finished[:0]
}

// closing yields the transfers that the next tick will close, some more than once, each with the time at which it failed, if it did.
func (t *traffic) closing(yield func(*transfer, units.Time) bool) {
	complete := func(x *transfer) bool {
		return x.failedAt == 0 && (len(x.rounds) == x.Rounds || x.isUDP() && len(x.rounds) > 0)
	}
	for _, x := range t.finished {
		if !x.over && complete(x) && !yield(x, 0) {
			return
		}
	}
	for _, first := range t.finished {
		at := first.failedAt
		if at == 0 || first.over {
			continue
		} else if !yield(first, at) {
			return
		}
		// A collective cannot go on without one of its flows.
		for i := 0; first.edge != nil && i < len(first.edge.job.edges); i++ {
			if x := first.edge.job.edges[i].transfer; x != nil && !x.over && !complete(x) && !yield(x, cmp.Or(x.failedAt, at)) {
				return
			}
		}
	}
}

// endsWithTraffic reports whether the run lasts until its last transfer is over.
func (t *traffic) endsWithTraffic() bool {
	return t.fabric.Plan.Duration == 0 && t.fabric.Plan.Live == nil
}

// ending reports whether the next tick will end the run.
func (t *traffic) ending() bool {
	t.gather()
	closing := map[*transfer]bool{}
	for x := range t.closing {
		closing[x] = true
	}
	open := t.open - len(closing)
	for _, j := range t.jobs {
		if j.open && j.copying == 0 {
			open--
		}
	}
	return t.endsWithTraffic() && t.open > 0 && open == 0
}
