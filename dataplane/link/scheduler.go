package link

import (
	"math"
	"math/bits"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Scheduler is enhanced transmission selection (802.1Qaz): strict priorities
// from the highest, then start-time fair queueing by weight. An idle class
// earns no credit, so its share is lent and not owed.
type Scheduler struct {
	strict, weighted wire.PrioritySet
	virtual          uint64
	classes          [wire.Priorities]struct{ finish, cost uint64 }
}

const (
	unitCost = 1 << 12
	maxCost  = unitCost << 20
	// A class is never further ahead of virtual time than one frame's cost, so
	// a greater lead is a tag that fell behind and wrapped.
	maxLead = maxCost << 17
)

// Configure takes the strict set and the weights.
func (s *Scheduler) Configure(q *QoS) {
	s.strict, s.weighted = q.Strict, 0
	for prio, weight := range q.Weights {
		s.classes[prio].cost = unitCost
		if weight > 0 {
			s.weighted |= wire.Priority(prio).Set()
			s.classes[prio].cost = uint64(math.Round(min(unitCost/float64(weight), maxCost)))
		}
	}
}

// Pick chooses among the priorities that have a frame to send; there must be one.
func (s *Scheduler) Pick(ready wire.PrioritySet) wire.Priority {
	if ready&(ready-1) == 0 {
		return highest(ready)
	}
	return s.choose(ready)
}

func (s *Scheduler) choose(ready wire.PrioritySet) wire.Priority {
	if strict := ready & s.strict; strict != 0 {
		return highest(strict)
	}
	if ready&s.weighted != 0 {
		ready &= s.weighted
	}
	best := highest(ready)
	for ready &^= best.Set(); ready != 0; ready &^= highest(ready).Set() {
		if prio := highest(ready); s.lead(prio) < s.lead(best) {
			best = prio
		}
	}
	return best
}

// Charge records that a priority sent n bytes.
func (s *Scheduler) Charge(prio wire.Priority, n units.Bytes) {
	if !s.strict.Has(prio) {
		class := &s.classes[prio%wire.Priorities]
		s.virtual += s.lead(prio)
		class.finish = s.virtual + uint64(n)*class.cost
	}
}

// Warm reads what Charge needs for a priority, for a Warmer.
func (s *Scheduler) Warm(prio int) int { return int(s.virtual + s.classes[prio%wire.Priorities].cost) }

func (s *Scheduler) lead(prio wire.Priority) uint64 {
	if lead := s.classes[prio%wire.Priorities].finish - s.virtual; lead <= maxLead {
		return lead
	}
	return 0
}

func highest(s wire.PrioritySet) wire.Priority { return wire.Priority(bits.Len8(uint8(s)) - 1) }
