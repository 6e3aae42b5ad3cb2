// Package observe measures the traffic of real hosts, which tell us nothing,
// where it enters a switch of the fabric and where it leaves one.
package observe

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/judge/psn"
	"rocelab/lab/scenario"
	"rocelab/nic"
	"rocelab/nic/pairing"
)

// observer is a fabric.Observer.
type observer struct {
	fabric *fabric.Fabric
	// hosts is by node, and nil for all but the real ones.
	hosts []*host
	qps   map[pairing.Flow]*queuePair
	byAge []*queuePair
	// pairing tells which queue pair an ACK answers.
	pairing *pairing.Table
	// dormant has those that have gone quiet; nextSweep is when more are looked for.
	dormant   map[pairing.Flow]dormantQP
	nextSweep units.Time
	// pairs is in the order in which they first delivered data.
	pairs   []*hostPair
	pairOf  map[[2]scenario.NodeID]*hostPair
	tracked []*hostPair // those in the series
	scratch []byte
}

// host is a namespace or an interface.
type host struct {
	id       scenario.NodeID
	counters nic.Counters
	// assist is nil without one.
	assist *nic.Assist
}

// queuePair is the data from one real host to one queue pair.
type queuePair struct {
	from *host
	// first is its first packet, and began when that entered the fabric.
	first wire.Packet
	began units.Time
	psns  psn.Tracker
	placing
	// pair is nil until a packet has arrived; path is known from then on.
	pair        *hostPair
	path        []scenario.PortID
	held        bool   // by DCQCN
	retransmits uint64 // not yet added to its pair
	// seen is set by a packet, and cleared by a sweep.
	seen bool
}

// Attach has a fabric that has not yet run measure its real hosts.
func Attach(f *fabric.Fabric) {
	o := &observer{
		fabric: f, hosts: make([]*host, len(f.Plan.Nodes)), scratch: make([]byte, wire.MaxFrame),
		pairing: pairing.New(pairing.Options{MaxFlows: 2 * maxQPs}),
		qps:     map[pairing.Flow]*queuePair{}, dormant: map[pairing.Flow]dormantQP{}, pairOf: map[[2]scenario.NodeID]*hostPair{},
	}
	for n := range o.hosts {
		if id := scenario.NodeID(n); f.Plan.IsReal(id) {
			o.hosts[n] = &host{id: id, assist: f.Assist(id)}
		}
	}
	f.SetObserver(o)
}

// carries reports whether p has a place in its flow's sequence. Queue pair 1 is the connection manager's.
func carries(p *wire.Packet) bool {
	return p.DestQP > 1 && p.Opcode != wire.CNP && (p.Opcode.IsData() || p.Opcode.IsReliable() && !p.Opcode.IsResponse())
}

func (o *observer) Counters(id scenario.NodeID) nic.Counters { return o.hosts[id].counters }

func (o *observer) Sent(now units.Time, from scenario.NodeID, p *wire.Packet) {
	h, pair := o.hosts[from], o.pairing.Observe(p, nil)
	switch op := p.Opcode; {
	case p.Kind != wire.RoCE:
	case op == wire.CNP:
		h.counters.CNPSent++
	case op.Operation() == wire.Acknowledge && p.AETH.Syndrome.IsAck():
		if h.counters.AcksSent++; pair.Known {
			o.qps[pairing.FlowOf(p).Reverse(pair.SrcQP)].acknowledge(p.PSN)
		}
	case op.Operation() == wire.Acknowledge:
		h.counters.NaksSent++
	case carries(p):
		qp := o.qp(now, h, p)
		var again bool
		if op.IsReliable() {
			again, _ = qp.psns.Pass(p)
		}
		if op.IsData() {
			h.counters.DataSent++
			if again {
				h.counters.Retransmits++
				qp.retransmits++
				qp.settle()
			}
		}
	}
}

func (qp *queuePair) settle() {
	if qp.pair != nil {
		qp.pair.retransmits += qp.retransmits
		qp.retransmits = 0
	}
}

func (o *observer) Delivered(now units.Time, to scenario.NodeID, f *link.Frame) (other units.Bytes) {
	h := o.hosts[to]
	switch op := f.Opcode; {
	case f.Kind != wire.RoCE:
		return o.otherPayload(f)
	case op.Operation() == wire.Acknowledge && f.AETH.Syndrome == wire.NakSequence:
		h.counters.NaksReceived++
	case carries(&f.Packet):
		if op.IsData() {
			if h.counters.DataReceived++; f.Class.ECN() == wire.CE {
				h.counters.Marked++
			}
		}
		if qp := o.find(now, &f.Packet); qp != nil {
			o.arrive(now, h, qp, &f.Packet)
		}
	}
	return 0
}

func (o *observer) arrive(now units.Time, h *host, qp *queuePair, p *wire.Packet) {
	place := psn.InOrder
	if p.Opcode.IsReliable() {
		place = qp.psns.Arrive(p)
	}
	switch {
	case p.Opcode.IsResponse():
	case place == psn.Early:
		h.counters.OutOfSequence++
	case place == psn.Repeated:
		h.counters.Duplicates++
	}
	if !p.Opcode.IsData() {
		return
	}
	if qp.pair == nil {
		o.join(now, qp, h)
	}
	if qp.pair.add(now, p); place == psn.InOrder {
		qp.pair.deliver(p.Payload)
	}
	if p.Opcode.IsReliable() && !p.Opcode.IsResponse() {
		qp.place(p, place)
	}
}

// otherPayload is what a TCP segment or a UDP datagram to one host carries.
func (o *observer) otherPayload(f *link.Frame) units.Bytes {
	const tcp, dataOffset = 6, 12
	switch {
	case f.DstMAC.IsGroup():
		return 0
	case f.Kind == wire.UDP:
		return units.Bytes(f.Payload)
	case f.Kind != wire.IP || f.Protocol != tcp || f.DstPort == 0:
		return 0
	}
	var p wire.Packet
	bytes := f.Bytes(o.scratch)
	layout, err := p.DecodeCaptured(bytes, len(bytes))
	if at := int(layout.Payload) + dataOffset; err == nil && at < len(bytes) {
		return units.Bytes(p.Payload) - 4*units.Bytes(bytes[at]>>4)
	}
	return 0
}
