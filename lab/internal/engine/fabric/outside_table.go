package fabric

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/pairing"
)

// maxOutsideQPs bounds the queue pairs followed. Past it the dormant ones, or else the
// older half, are forgotten, and each is taken up again from its next packet.
const maxOutsideQPs = 1 << 15

// dormantQP is all that must outlast a silence, if the queue pair and its
// packets are not to be counted twice. Nothing on the wire says that one has ended.
type dormantQP struct {
	from                *realHost
	pair                *outsidePair
	requests, responses sequence
	held                bool
}

// find is the queue pair that p belongs to, or nil.
func (o *outside) find(now units.Time, p *wire.Packet) *outsideQP {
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
	if qp.requests, qp.responses, qp.pair = d.requests, d.responses, d.pair; d.pair != nil {
		o.route(now, qp)
		o.fabric.hold(now, &qp.lane, d.held)
	}
	return qp
}

// qp finds or adds the queue pair of a packet from h.
func (o *outside) qp(now units.Time, h *realHost, p *wire.Packet) *outsideQP {
	if qp := o.find(now, p); qp != nil {
		return qp
	}
	if idle := o.fabric.Plan.Live.Idle; idle > 0 && now >= o.nextSweep {
		o.nextSweep = now + idle
		o.sweep(now)
	}
	if len(o.byAge)+len(o.dormant) == maxOutsideQPs {
		o.makeRoom(now)
	}
	return o.follow(now, h, p)
}

func (o *outside) follow(now units.Time, h *realHost, first *wire.Packet) *outsideQP {
	qp := &outsideQP{from: h, first: *first, began: now, seen: true}
	o.qps[pairing.FlowOf(first)], o.byAge = qp, append(o.byAge, qp)
	return qp
}

// sweep makes dormant the queue pairs that have been silent since the last one, and have nothing waiting.
func (o *outside) sweep(now units.Time) {
	o.byAge = slices.DeleteFunc(o.byAge, func(qp *outsideQP) bool {
		flow, busy := pairing.FlowOf(&qp.first), qp.seen || qp.lane.held || qp.retransmits > 0
		if qp.seen = false; !busy && qp.from.assist != nil {
			_, busy = qp.from.assist.Reaction(now, flow)
		}
		if !busy {
			delete(o.qps, flow)
			o.dormant[flow] = dormantQP{from: qp.from, pair: qp.pair, requests: qp.requests, responses: qp.responses}
		}
		return !busy
	})
}

func (o *outside) makeRoom(now units.Time) {
	if len(o.dormant) > 0 {
		clear(o.dormant)
		return
	}
	for _, old := range o.byAge[:maxOutsideQPs/2] {
		o.fabric.hold(now, &old.lane, false)
		delete(o.qps, pairing.FlowOf(&old.first))
	}
	o.byAge = slices.Delete(o.byAge, 0, maxOutsideQPs/2)
}
