package link

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// QoS says how frames get a priority and how priorities share a link.
type QoS struct {
	TrustPCP bool
	DSCP     [64]wire.Priority
	PCP      [wire.Priorities]wire.Priority
	// A priority that is not strict and has no weight gets only what the others leave.
	Strict  wire.PrioritySet
	Weights [wire.Priorities]units.Probability
}

// DefaultQoS takes DSCP/8 as the priority, makes 6 strict for CNPs, and gives
// the others equal weights.
func DefaultQoS() QoS {
	q := QoS{Strict: wire.Priority(6).Set()}
	for d := range q.DSCP {
		q.DSCP[d] = wire.Priority(d / 8)
	}
	for p := range q.PCP {
		q.PCP[p], q.Weights[p] = wire.Priority(p), 1.0/7
	}
	return q
}

// Classify picks a frame's priority. Under DSCP trust a frame that is not IP
// falls back on its tag; with neither it gets priority 0.
func (q *QoS) Classify(p *wire.Packet) wire.Priority {
	switch {
	case !q.TrustPCP && p.IPVersion != 0:
		return q.DSCP[p.Class.DSCP()&63] % wire.Priorities
	case p.Tagged:
		return q.PCP[p.Tag.PCP()] % wire.Priorities
	}
	return 0
}
