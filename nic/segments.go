package nic

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

func endsMessage(op wire.Opcode) bool {
	switch op {
	case wire.SendFirst, wire.SendMiddle, wire.WriteFirst, wire.WriteMiddle, wire.ReadResponseFirst, wire.ReadResponseMiddle:
		return false
	}
	return true
}

// segments holds the opcodes of one operation.
type segments struct{ first, middle, last, only wire.Opcode }

var opcodes = [...]segments{
	Write:          {wire.WriteFirst, wire.WriteMiddle, wire.WriteLast, wire.WriteOnly},
	WriteImmediate: {wire.WriteFirst, wire.WriteMiddle, wire.WriteLastImm, wire.WriteOnlyImm},
	Send:           {wire.SendFirst, wire.SendMiddle, wire.SendLast, wire.SendOnly},
	Read:           {wire.ReadResponseFirst, wire.ReadResponseMiddle, wire.ReadResponseLast, wire.ReadResponseOnly},
}

func (s *segments) pick(first, last bool) wire.Opcode {
	switch {
	case first && last:
		return s.only
	case first:
		return s.first
	case last:
		return s.last
	}
	return s.middle
}

// packetsIn is how many packets a message takes. An empty one takes one.
func packetsIn(size, mtu units.Bytes) int64 { return max(int64((size+mtu-1)/mtu), 1) }
