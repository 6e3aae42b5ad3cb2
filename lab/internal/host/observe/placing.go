package observe

import (
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/psn"
	"rocelab/nic/pairing"
)

// placing follows the WRITE and SEND packets that came after a gap. A receiver with go-back-N discards them, and one
// with selective repeat or out-of-order placement keeps them. Only its ACKs tell which it is.
type placing struct {
	early map[wire.PSN]earlyPacket
	// next follows the last packet that was in order.
	next wire.PSN
	// keeps is set once the receiver has acknowledged a packet that only ever came early.
	keeps bool
}

type earlyPacket struct {
	opcode  wire.Opcode
	payload uint16
}

func (qp *queuePair) place(p *wire.Packet, place psn.Place) {
	switch {
	case place == psn.InOrder:
		delete(qp.early, p.PSN)
		qp.next = p.PSN.Add(1)
		qp.closeGap()
	case place == psn.Early && len(qp.early) < pairing.Window:
		if qp.early == nil {
			qp.early = map[wire.PSN]earlyPacket{}
		}
		qp.early[p.PSN] = earlyPacket{p.Opcode, p.Payload}
	}
}

// acknowledge takes the receiver's ACK of all up to a PSN. qp may be nil.
func (qp *queuePair) acknowledge(upTo wire.PSN) {
	if qp == nil {
		return
	}
	if _, kept := qp.early[upTo]; kept {
		qp.keeps = true
		qp.closeGap()
	}
}

// closeGap delivers the packets that the receiver has kept, as far as they are now in order.
func (qp *queuePair) closeGap() {
	for qp.keeps {
		e, came := qp.early[qp.next]
		if !came || qp.psns.Arrive(&wire.Packet{Opcode: e.opcode, PSN: qp.next}) != psn.InOrder {
			break
		}
		delete(qp.early, qp.next)
		qp.pair.deliver(e.payload)
		qp.next = qp.next.Add(1)
	}
	if len(qp.early) == 0 {
		qp.early = nil
	}
}
