package fabric

import (
	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic"
)

// snapshot is every counter at one instant. A window is the difference of two.
type snapshot struct {
	at   units.Time
	ends []endCounts // as Fabric.ends
	udp  units.Bytes
}

type endCounts struct {
	link.Counters
	nic                      nic.Counters
	others                   otherTraffic
	lost                     uint64 // sent, and lost on the link
	marked                   uint64
	sent                     [wire.Priorities]link.Traffic
	area                     [wire.Priorities]float64 // byte-seconds
	throttled, throttledBusy units.Time
	// depths covers the time since the snapshot before.
	depths dataplane.Depths
}

// snapshot is taken twice: when the warm-up ends, and when the run does.
func (f *Fabric) snapshot(now units.Time) *snapshot {
	s := &snapshot{at: now, ends: make([]endCounts, len(f.ends)), udp: f.traffic.udpDelivered()}
	var since units.Time
	if f.warm != nil {
		since = f.warm.at
	} else if !f.Over() {
		for i := range f.traffic.transfers {
			x := &f.traffic.transfers[i]
			x.atWarmup = x.tally().delivered
		}
		f.observer.EndWarmup()
	}
	for i, e := range f.ends {
		c := &s.ends[i]
		if e.link != nil {
			c.Counters, c.lost = e.link.Counters(now), e.lost
		}
		if c.nic = f.NICCounters(e.id.Node); f.nodes[e.id.Node].host != nil {
			c.others = f.nodes[e.id.Node].host.others
		}
		if e.queues == nil {
			continue
		}
		c.marked, c.depths = e.queues.Marked(), e.queues.TakeDepths(since, now)
		c.throttled, c.throttledBusy = e.throttle.read(now, e.link)
		for prio := range c.sent {
			c.sent[prio] = e.queues.Queue(wire.Priority(prio)).Sent
			c.area[prio] = e.queues.QueueArea(now, wire.Priority(prio))
		}
	}
	return s
}
