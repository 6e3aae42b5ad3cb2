package diagnose

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
)

// roce is the port's RoCE queue, or nil. Of several it is the longest on average, or else that which is offered most.
func (e *end) roce() (chosen *survey.Queue) {
	mean := func(q *survey.Queue) units.Bytes { return e.priority(int(q.Priority)).QueueMean }
	for _, q := range e.queues {
		if q.RoCE != nil && (chosen == nil || cmp.Or(cmp.Compare(mean(q), mean(chosen)), cmp.Compare(q.Offered, chosen.Offered)) > 0) {
			chosen = q
		}
	}
	return chosen
}

// utilization is that of either kind of port, in the steady window.
func (e *end) utilization() units.Probability {
	if e.port != nil {
		return e.port.Steady.Utilization
	}
	return e.nic.Steady.Utilization
}

// priority is a switch port's counts for one of its queues, and zeros if it has none.
func (e *end) priority(prio int) result.Queue {
	for _, p := range e.link.Priorities {
		if p.Priority == prio && p.Queue != nil {
			return *p.Queue
		}
	}
	return result.Queue{}
}

// roceMean is the part of a port's steady queue that RoCE's curve sees.
func (e *end) roceMean() units.Bytes {
	if q := e.roce(); q != nil {
		return e.priority(int(q.Priority)).QueueMean
	}
	return e.port.Steady.QueueMean
}

// rocePeak bounds the longest that a port's RoCE queue got. The port's own peak
// sums its priorities, but a queue held no more than the ports that feed it.
func (d *diagnosis) rocePeak(e *end) units.Bytes {
	q := e.roce()
	if q == nil || len(e.queues) == 1 || d.Open {
		return e.port.QueueMax
	}
	return min(d.mostHeld(q), e.port.QueueMax)
}

// leastRoCEPeak is a depth that a port's RoCE queue is known to have reached: the
// port's peak, less all that its other queues could have held then.
func (d *diagnosis) leastRoCEPeak(e *end) units.Bytes {
	// A lab's survey does not know of the other traffic, such as TCP, that real hosts send.
	if d.Live != nil && slices.ContainsFunc(e.link.Priorities, func(p result.Priority) bool {
		return p.Queue != nil && p.QueueMean > e.roceMean()
	}) {
		return e.roceMean()
	}
	peak := e.port.QueueMax
	for _, q := range e.queues {
		if q != e.roce() {
			peak -= d.mostHeld(q)
		}
	}
	return max(peak, e.roceMean())
}

// mostHeld bounds a queue by the peaks of the ports that feed it.
func (d *diagnosis) mostHeld(q *survey.Queue) (held units.Bytes) {
	for i, t := range q.Turns {
		if i == 0 || q.Turns[i-1].In != t.In {
			in := d.byID[t.In].priority(int(q.Priority))
			held += in.IngressPeak + in.HeadroomPeak
		}
	}
	return held
}
