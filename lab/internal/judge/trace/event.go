// Package trace makes sense of RoCEv2 traffic seen from the side: which QPs
// pair, what was marked, how CNPs answered, what was lost, and what was paused.
// It takes one event at a time, in bounded memory, whether the events come from
// a capture, a probe on a real link or the model.
package trace

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Port numbers a place where frames are seen. A frame seen at several counts once in its flow.
type Port uint32

// Origin is what the observer did to a frame.
type Origin uint8

// The origins.
const (
	// Seen frames passed untouched.
	Seen Origin = iota
	// Marked frames left with CE that the observer set. Packet is as it arrived.
	Marked
	// Injected frames are the observer's own. They can be the cause of a CNP, but
	// are never counted as something that a NIC did.
	Injected
)

// Event is one frame passing one place.
type Event struct {
	At     units.Time
	Port   Port
	Origin Origin
	Packet wire.Packet
	// Unchecked says that the ICRC was not seen, so that Packet.BadICRC means nothing.
	Unchecked bool
	// Partial says that the AETH or RETH was not seen.
	Partial bool
	// Faults holds what only the bytes of a CNP show, or what VetRC found in another frame.
	Faults CNPFaults
	PKey   PKey
	// Payload is needed for the connection manager's datagrams alone, and may be nil.
	Payload []byte
}

// Decode fills in all but At, Port and Origin from the first bytes of a frame of that length.
func (e *Event) Decode(first []byte, length int) error {
	l, err := e.Packet.DecodeCaptured(first, length)
	e.Complete(first, l, err)
	return err
}

// Complete is the rest of Decode, for a Packet just decoded from b with this
// layout and error. Payload refers to b afterwards.
func (e *Event) Complete(b []byte, l wire.Layout, err error) {
	p := &e.Packet
	e.Unchecked, e.Partial, e.Faults, e.PKey, e.Payload = false, false, 0, 0, nil
	if p.Kind != wire.RoCE {
		var meant bool
		if l, meant = e.salvage(b, l); !meant {
			return
		}
		err = nil
	}
	e.Unchecked, e.Partial = l.End > len(b), err != nil
	p.BadICRC = !e.Unchecked && !l.CheckICRC(b)
	e.PKey = PKey(be.Uint16(b[l.Transport+keyAt:]))
	if p.DestQP == managerQP {
		e.Payload = b[min(l.Payload, len(b)):min(l.Payload+int(p.Payload), len(b))]
	}
	if IsCNP(p) {
		e.Faults |= cnpBytes(p, b, l)
	}
}

const managerQP = 1

// IsCNP takes in all 32 opcodes that InfiniBand keeps for CNPs, so that a wrong one is seen.
func IsCNP(p *wire.Packet) bool { return p.Kind == wire.RoCE && p.Opcode&0xe0 == 0x80 }

// isEcho is an ACK that reports a mark, as under DCTCP.
func isEcho(p *wire.Packet) bool { return p.BECN && p.Opcode == wire.Acknowledge }

// CE reports whether the frame went on its way marked.
func (e *Event) CE() bool { return e.Origin == Marked || e.Packet.Class.ECN() == wire.CE }

func (e *Event) syndrome() (wire.Syndrome, bool) {
	return e.Packet.AETH.Syndrome, e.Packet.Opcode.HasAETH() && !e.Partial
}
