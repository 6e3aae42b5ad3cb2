package observe

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/psn"
	"rocelab/nic/pairing"
)

// maxQPs bounds the queue pairs followed. Past it the dormant ones, or else the
// older half, are forgotten, and each is taken up again from its next packet.
const maxQPs = 1 << 15

// dormantQP is all that must outlast a silence, if the queue pair and its
// packets are not to be counted twice. Nothing on the wire says that one has ended.
type dormantQP struct {
	from *host
	pair *hostPair
	psns psn.Tracker
	held bool
}

// find is the queue pair that p belongs to, or nil.
func (o *observer) find(now units.Time, p *wire.Packet) *queuePair {
	flow := pairing.FlowOf(p)
	if qp := o.qps[flow]; qp != nil {
		qp.seen = true
		return qp
	}
	d, ok := o.dormant[flow]
	if !ok {
		return nil
	}
	delete(o.dormant, flow)
	qp := o.follow(now, d.from, p)
	if qp.psns, qp.pair = d.psns, d.pair; d.pair != nil {
		o.route(now, qp)
		o.hold(now, qp, d.held)
	}
	return qp
}

// qp finds or adds the queue pair of a packet from h.
func (o *observer) qp(now units.Time, h *host, p *wire.Packet) *queuePair {
	if qp := o.find(now, p); qp != nil {
		return qp
	}
	if idle := o.fabric.Plan.Live.Idle; idle > 0 && now >= o.nextSweep {
		o.nextSweep = now + idle
		o.sweep(now)
	}
	if len(o.byAge)+len(o.dormant) == maxQPs {
		o.makeRoom(now)
	}
	return o.follow(now, h, p)
}

func (o *observer) follow(now units.Time, h *host, first *wire.Packet) *queuePair {
	qp := &queuePair{from: h, first: *first, began: now, seen: true}
	o.qps[pairing.FlowOf(first)], o.byAge = qp, append(o.byAge, qp)
	return qp
}

func (o *observer) Held(now units.Time, flow pairing.Flow, held bool) {
	if qp := o.qps[flow]; qp != nil && qp.pair != nil {
		o.hold(now, qp, held)
	} else if d, ok := o.dormant[flow]; ok {
		d.held = held
		o.dormant[flow] = d
	}
}

func (o *observer) hold(now units.Time, qp *queuePair, held bool) {
	if held != qp.held {
		qp.held = held
		o.fabric.Throttle(now, qp.path, held)
	}
}

// sweep makes dormant the queue pairs that have been silent since the last one, and have nothing waiting.
func (o *observer) sweep(now units.Time) {
	o.pairing.ForgetIdle(nil)
	o.byAge = slices.DeleteFunc(o.byAge, func(qp *queuePair) bool {
		flow, busy := pairing.FlowOf(&qp.first), qp.seen || qp.held || qp.retransmits > 0 || len(qp.early) > 0
		if qp.seen = false; !busy && qp.from.assist != nil {
			_, busy = qp.from.assist.Reaction(now, flow)
		}
		if !busy {
			delete(o.qps, flow)
			o.dormant[flow] = dormantQP{from: qp.from, pair: qp.pair, psns: qp.psns}
		}
		return !busy
	})
}

func (o *observer) makeRoom(now units.Time) {
	if len(o.dormant) > 0 {
		clear(o.dormant)
		return
	}
	for _, old := range o.byAge[:maxQPs/2] {
		o.hold(now, old, false)
		delete(o.qps, pairing.FlowOf(&old.first))
	}
	o.byAge = slices.Delete(o.byAge, 0, maxQPs/2)
}
