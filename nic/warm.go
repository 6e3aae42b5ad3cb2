package nic

import (
	"math/bits"

	"rocelab/dataplane/link"
	"rocelab/dataplane/wire"
)

// warm is the NIC's link.Warmer: it reads what its next turn will use.
func (n *NIC) warm(arriving []*link.Frame) (sum int) {
	sum = n.Port.Warm() + int(n.lastIdle) + len(n.qps) + int(n.rx.used) + int(n.counters.DataSent) + int(n.counters.Delivered) +
		int(n.config.QoS.DSCP[26]) + n.config.AckEvery + int(n.reaction.ByteCounter) + int(n.faults)
	for set := n.hasPacers; set != 0; set &= set - 1 {
		prio := bits.TrailingZeros8(uint8(set)) % wire.Priorities
		sum += n.scheduler.Warm(prio) + n.control[prio].Len()
		const soon = 4
		for _, e := range n.paced[prio].entries[:min(soon, len(n.paced[prio].entries))] {
			if qp, ok := e.pacer.source.(*QP); ok {
				sum += qp.warmSender()
			}
		}
	}
	for _, f := range arriving {
		sum += int(f.RETH.Length)
		if qp := n.find(f.DestQP); qp != nil && qp.terms != nil {
			sum += qp.warm()
		}
	}
	return sum
}

func (qp *QP) warm() int {
	return int(qp.delivered) + int(qp.terms.template.Length) + int(qp.terms.template.PSN) + int(qp.terms.mtu)
}

func (qp *QP) warmSender() int {
	r, p := &qp.out.requester, &qp.out.pacer
	return qp.warm() + int(r.acked) + int(r.current) + int(p.limit) + int(p.lastSent) + p.reaction.Warm()
}
