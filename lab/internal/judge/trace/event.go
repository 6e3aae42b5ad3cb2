// Package trace makes sense of RoCEv2 traffic seen from the side: which QPs
// pair, what was marked, how CNPs answered, what was lost, and what was paused.
// It takes one event at a time, in bounded memory, whether the events come from
// a capture, a probe on a real link or the model.
package trace

import (
	"slices"
	"strings"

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
	// Faults holds what only the bytes of a CNP show: BadLength and BadReserved.
	Faults CNPFaults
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
	e.Unchecked, e.Partial, e.Faults, e.Payload = false, false, 0, nil
	if p.Kind != wire.RoCE {
		return
	}
	seen := func(from, to int) []byte { return b[min(from, len(b)):min(to, len(b))] }
	e.Unchecked, e.Partial = l.End > len(b), err != nil
	p.BadICRC = !e.Unchecked && !l.CheckICRC(b)
	if p.DestQP == managerQP {
		e.Payload = seen(l.Payload, l.Payload+int(p.Payload))
	}
	if p.Opcode == wire.CNP {
		if l.End-l.Transport != cnpDatagram {
			e.Faults |= BadLength
		}
		if slices.ContainsFunc(seen(l.Transport+cnpReservedAt, l.Payload), func(c byte) bool { return c != 0 }) {
			e.Faults |= BadReserved
		}
	}
}

const (
	managerQP = 1
	// A CNP is a UDP header, a BTH, 16 reserved bytes and the ICRC.
	cnpReservedAt = 8 + 12
	cnpDatagram   = cnpReservedAt + 16 + 4
)

// CE reports whether the frame went on its way marked.
func (e *Event) CE() bool { return e.Origin == Marked || e.Packet.Class.ECN() == wire.CE }

func (e *Event) syndrome() (wire.Syndrome, bool) {
	return e.Packet.AETH.Syndrome, e.Packet.Opcode.HasAETH() && !e.Partial
}

// CNPFaults is how a CNP differs from the standard's and a ConnectX's.
type CNPFaults uint8

// The faults.
const (
	BadLength CNPFaults = 1 << iota
	BadReserved
	BadICRC
	NoBECN
	NonZeroPSN
)

var faultNames = [...]string{"wrong length", "reserved bytes not zero", "bad ICRC", "BECN clear", "PSN not zero"}

func (f CNPFaults) String() string {
	var names []string
	for i, name := range faultNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// CNPFaults adds those that the headers of a CNP show to Faults.
func (e *Event) CNPFaults() CNPFaults {
	f, p := e.Faults, &e.Packet
	if p.Payload != 0 {
		f |= BadLength
	}
	if p.BadICRC {
		f |= BadICRC
	}
	if !p.BECN {
		f |= NoBECN
	}
	if p.PSN != 0 {
		f |= NonZeroPSN
	}
	return f
}
