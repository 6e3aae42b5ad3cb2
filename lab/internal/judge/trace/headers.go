package trace

import "rocelab/dataplane/wire"

// defaultKey is the partition that rocelab's own queue pairs are in.
const defaultKey PKey = 0xffff

// VetRC holds a whole RC frame to what a CNP's headers are held to, as a receiver in the
// default partition would. It finds the opcode even where the headers are too wrong to decode.
func VetRC(b []byte) (op wire.Opcode, faults CNPFaults, isRC bool) {
	var p wire.Packet
	l, _ := p.DecodeCaptured(b, len(b)) // what it refuses is the fault
	if p.Kind == wire.RoCE {
		key := PKey(be.Uint16(b[l.Transport+keyAt:]))
		return p.Opcode, cnpBytes(&p, b, l) | BadICRC.when(!l.CheckICRC(b)) | BadPKey.when(!defaultKey.admits(key)), p.Opcode.IsReliable()
	}
	at, protocolAt := l.Network+ipv4Len, l.Network+9
	if l.EtherType == etherIPv6 {
		at, protocolAt = l.Network+ipv6Len, l.Network+6
	} else if l.EtherType != etherIPv4 {
		return 0, 0, false
	}
	if len(b) < at+cnpReservedAt || b[protocolAt] != protocolUDP || be.Uint16(b[at+udpPortAt:]) != wire.RoCEPort {
		return 0, 0, false
	}
	switch op = wire.Opcode(b[at+opcodeAt]); {
	case b[at+flagsAt]&versionBits != 0:
		faults = BadVersion
	case p.IPVersion == 0 || l.Transport != at:
		faults = BadIP
	default:
		faults = BadUDP
	}
	return op, faults, op.IsReliable()
}
