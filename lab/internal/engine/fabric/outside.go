package fabric

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
	"rocelab/nic/pairing"
)

// outside measures the traffic of real hosts, which tell us nothing, where it
// enters a switch and where it leaves one.
type outside struct {
	fabric *Fabric
	qps    map[pairing.Flow]*outsideQP
	byAge  []*outsideQP
	// dormant has those that have gone quiet; nextSweep is when more are looked for.
	dormant   map[pairing.Flow]dormantQP
	nextSweep units.Time
	// pairs is in the order in which they first delivered data.
	pairs   []*outsidePair
	pairOf  map[[2]scenario.NodeID]*outsidePair
	tracked []*outsidePair // those in the series
	scratch []byte
}

// outsideQP is the data from one real host to one queue pair.
type outsideQP struct {
	from *realHost
	// first is its first packet, and began when that entered the fabric.
	first               wire.Packet
	began               units.Time
	requests, responses sequence
	// pair is nil until a packet has arrived; lane has its path from then on.
	pair        *outsidePair
	lane        lane
	retransmits uint64 // not yet added to its pair
	// seen is set by a packet, and cleared by a sweep.
	seen bool
}

func (o *outside) init(f *Fabric) {
	o.fabric = f
	if f.Plan.Live == nil {
		return
	}
	o.qps, o.pairOf = map[pairing.Flow]*outsideQP{}, map[[2]scenario.NodeID]*outsidePair{}
	o.dormant, o.scratch = map[pairing.Flow]dormantQP{}, make([]byte, wire.MaxFrame)
	for n := range f.nodes {
		if id := scenario.NodeID(n); f.Plan.IsReal(id) {
			o.addHost(id)
		}
	}
}

// carries reports whether p has a place in its flow's sequence. Queue pair 1 is the connection manager's.
func carries(p *wire.Packet) bool {
	return p.DestQP > 1 && p.Opcode != wire.CNP && (p.Opcode.IsData() || p.Opcode.IsReliable() && !p.Opcode.IsResponse())
}

func (qp *outsideQP) sequence(op wire.Opcode) *sequence {
	if op.IsResponse() {
		return &qp.responses
	}
	return &qp.requests
}

// send sees a packet from a real host reach its switch.
func (o *outside) send(now units.Time, h *realHost, p *wire.Packet) {
	switch op := p.Opcode; {
	case p.Kind != wire.RoCE:
	case op == wire.CNP:
		h.seen.CNPSent++
	case op.Operation() == wire.Acknowledge && p.AETH.Syndrome.IsAck():
		h.seen.AcksSent++
	case op.Operation() == wire.Acknowledge:
		h.seen.NaksSent++
	case carries(p):
		qp := o.qp(now, h, p)
		again := op.IsReliable() && qp.sequence(op).send(p.PSN)
		if op.IsData() {
			h.seen.DataSent++
			if again {
				h.seen.Retransmits++
				qp.retransmits++
				qp.settle()
			}
		}
	}
}

func (qp *outsideQP) settle() {
	if qp.pair != nil {
		qp.pair.retransmits += qp.retransmits
		qp.retransmits = 0
	}
}

// deliver sees a frame leave its last switch for a real host.
func (o *outside) deliver(now units.Time, h *realHost, f *link.Frame) {
	marked := f.Class.ECN() == wire.CE
	switch op := f.Opcode; {
	case f.Kind != wire.RoCE:
		if payload := o.otherPayload(f); payload > 0 {
			o.fabric.traffic.udp += payload
			if h.others.packets++; marked {
				h.others.marked++
			}
		}
	case op.Operation() == wire.Acknowledge && f.AETH.Syndrome == wire.NakSequence:
		h.seen.NaksReceived++
	case carries(&f.Packet):
		if op.IsData() {
			if h.seen.DataReceived++; marked {
				h.seen.Marked++
			}
		}
		if qp := o.find(now, &f.Packet); qp != nil {
			o.arrive(now, h, qp, &f.Packet)
		}
	}
}

func (o *outside) arrive(now units.Time, h *realHost, qp *outsideQP, p *wire.Packet) {
	place := inOrder
	if p.Opcode.IsReliable() {
		place = qp.sequence(p.Opcode).arrive(p.PSN, p.Opcode.Operation())
	}
	switch {
	case p.Opcode.IsResponse():
	case place == early:
		h.seen.OutOfSequence++
	case place == repeated:
		h.seen.Duplicates++
	}
	if !p.Opcode.IsData() {
		return
	}
	if qp.pair == nil {
		o.join(now, qp, h)
	}
	var delivered units.Bytes
	if place == inOrder {
		delivered = units.Bytes(p.Payload)
	}
	h.seen.Delivered += delivered
	qp.pair.add(now, p, delivered)
}

// otherPayload is what a TCP segment or a UDP datagram to one host carries.
func (o *outside) otherPayload(f *link.Frame) units.Bytes {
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
