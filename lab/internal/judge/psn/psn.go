// Package psn tells from the packets of a reliable queue pair which of them are
// sent again, which follow a loss, and which its receiver accepts.
package psn

import (
	"rocelab/dataplane/wire"
	"rocelab/nic/pairing"
)

// Tracker follows one direction of a queue pair: its requests, and apart from
// them its READ responses. It is not given ACKs. The zero value is ready.
type Tracker struct{ requests, responses sequence }

// sequence is one run of PSNs. A READ takes a PSN for each packet of its
// response, and other requests take PSNs between two responses.
type sequence struct {
	started bool
	// highest is the furthest that has passed, and afterRead is set if that was a READ.
	highest   wire.PSN
	afterRead bool

	// next is what the receiver expects, or the least of that while open.
	next wire.PSN
	open bool
	// gap is set once a packet has come too early while open; the sender will go back to gapAt or before.
	gap   bool
	gapAt wire.PSN
}

func (t *Tracker) of(p *wire.Packet) *sequence {
	if p.Opcode.IsResponse() {
		return &t.responses
	}
	return &t.requests
}

// Pass takes a packet at one point of its path. It reports whether that PSN or
// a later one has passed before, and whether some were left out before it.
func (t *Tracker) Pass(p *wire.Packet) (again, skipped bool) {
	s, op := t.of(p), p.Opcode.Operation()
	ahead := p.PSN.Sub(s.highest)
	fresh := !s.started || ahead < -pairing.Window
	if !fresh && ahead <= 0 {
		return true, false
	}
	skipped = !fresh && ahead > 1 && !s.afterRead && op != wire.ReadResponseFirst && op != wire.ReadResponseOnly
	// To the receiver, a leap either way is a new connection on the same number.
	if fresh || ahead > pairing.Window && !s.open {
		*s = sequence{started: true, next: p.PSN}
	}
	s.highest, s.afterRead = p.PSN, op == wire.ReadRequest
	return false, skipped
}

// Place is how a packet stands to those that its receiver has accepted.
type Place uint8

// The places.
const (
	InOrder Place = iota
	Early
	Repeated
)

// Arrive takes a packet that has passed, as it reaches a receiver that does go-back-N.
func (t *Tracker) Arrive(p *wire.Packet) Place {
	s, op := t.of(p), p.Opcode.Operation()
	switch ahead := p.PSN.Sub(s.next); {
	case ahead < 0:
		return Repeated
	case ahead == 0:
	case !s.open:
		return Early
	case s.gap && p.PSN.Sub(s.gapAt) > 0:
		return Early
	case !s.gap && continues(op):
		s.gap, s.gapAt = true, p.PSN
		return Early
	}
	s.next, s.gap = p.PSN.Add(1), false
	s.open = op == wire.ReadRequest || op == wire.ReadResponseLast || op == wire.ReadResponseOnly
	return InOrder
}

// continues reports whether op cannot begin a message.
func continues(op wire.Opcode) bool {
	switch op {
	case wire.SendMiddle, wire.SendLast, wire.WriteMiddle, wire.WriteLast, wire.ReadResponseMiddle, wire.ReadResponseLast:
		return true
	}
	return false
}
