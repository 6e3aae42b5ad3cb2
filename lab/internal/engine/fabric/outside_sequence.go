package fabric

import (
	"rocelab/dataplane/wire"
	"rocelab/nic/pairing"
)

// sequence follows the PSNs of a queue pair's requests, or of its READ responses.
type sequence struct {
	started       bool
	highest, next wire.PSN
	// open is set where the next PSN is not known: a READ takes one for each
	// packet of its response, and other requests take PSNs between two responses.
	open bool
	// gap is set once a packet has come too early while open; the sender will go back to gapAt or before.
	gap   bool
	gapAt wire.PSN
}

// send reports whether a packet is being sent again. A leap is a new connection on the same number.
func (s *sequence) send(psn wire.PSN) (again bool) {
	ahead := psn.Sub(s.highest)
	if !s.started || ahead < -pairing.Window || ahead > pairing.Window && !s.open {
		*s = sequence{started: true, highest: psn, next: psn}
		return false
	}
	if ahead > 0 {
		s.highest = psn
	}
	return ahead <= 0
}

// place is how a packet stands to those that its receiver has accepted.
type place uint8

const (
	inOrder place = iota
	early
	repeated
)

func (s *sequence) arrive(psn wire.PSN, op wire.Opcode) place {
	switch ahead := psn.Sub(s.next); {
	case ahead < 0:
		return repeated
	case ahead == 0:
	case !s.open:
		return early
	case s.gap && psn.Sub(s.gapAt) > 0:
		return early
	case !s.gap && continues(op):
		s.gap, s.gapAt = true, psn
		return early
	}
	s.next, s.gap = psn.Add(1), false
	s.open = op == wire.ReadRequest || op == wire.ReadResponseLast || op == wire.ReadResponseOnly
	return inOrder
}

// continues reports whether op cannot begin a message.
func continues(op wire.Opcode) bool {
	switch op {
	case wire.SendMiddle, wire.SendLast, wire.WriteMiddle, wire.WriteLast, wire.ReadResponseMiddle, wire.ReadResponseLast:
		return true
	}
	return false
}
