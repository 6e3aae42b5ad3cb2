package trace

import (
	"encoding/binary"
	"slices"
	"strings"

	"rocelab/dataplane/wire"
)

// CNPFaults is how a CNP differs from the standard's and a ConnectX's.
type CNPFaults uint16

// The faults.
const (
	BadLength CNPFaults = 1 << iota
	BadReserved
	BadICRC
	NoBECN
	NonZeroPSN
	BadMAC
	BadIP
	BadUDP
	BadVersion
	BadPKey
)

// faultNames is in the order of the bits.
var faultNames = [...]struct{ key, words string }{
	{"bad-length", "wrong length"},
	{"bad-reserved", "reserved bytes not zero"},
	{"bad-icrc", "bad ICRC"},
	{"no-becn", "BECN clear"},
	{"nonzero-psn", "PSN not zero"},
	{"bad-mac", "wrong MAC or VLAN"},
	{"bad-ip", "bad IP header"},
	{"bad-udp", "bad UDP header"},
	{"bad-version", "BTH version not zero"},
	{"bad-pkey", "wrong P_Key"},
}

// Keys names the faults as JSON does.
func (f CNPFaults) Keys() (keys []string) {
	for i, name := range faultNames {
		if f&(1<<i) != 0 {
			keys = append(keys, name.key)
		}
	}
	return keys
}

func (f CNPFaults) String() string {
	var names []string
	for i, name := range faultNames {
		if f&(1<<i) != 0 {
			names = append(names, name.words)
		}
	}
	return strings.Join(names, ", ")
}

// CNPFaults is all that a CNP shows by itself. Analyzer.CNPFaults adds what its connection shows.
func (e *Event) CNPFaults() CNPFaults {
	p := &e.Packet
	return e.Faults | BadLength.when(p.Payload != 0) | BadICRC.when(p.BadICRC) | NoBECN.when(!p.BECN) | NonZeroPSN.when(p.PSN != 0)
}

func (f CNPFaults) when(wrong bool) CNPFaults {
	if wrong {
		return f
	}
	return 0
}

// Offsets from the start of the UDP header. A CNP is that, a BTH, 16 reserved bytes and the ICRC.
const (
	udpPortAt, udpLengthAt, udpSumAt = 2, 4, 6
	opcodeAt, flagsAt, keyAt         = 8, 9, 10
	cnpReservedAt                    = 8 + 12
	cnpICRCAt                        = cnpReservedAt + 16
	cnpDatagram                      = cnpICRCAt + 4
)

const (
	etherIPv4, etherIPv6 = 0x0800, 0x86dd
	ipv4Len, ipv6Len     = 20, 40
	protocolUDP          = 17
	fragmentBits         = 0x3fff
	versionBits, padBits = 0x0f, 0x30
)

var be = binary.BigEndian

// cnpBytes judges what Packet does not hold, as far as b goes.
func cnpBytes(p *wire.Packet, b []byte, l wire.Layout) CNPFaults {
	ip, udp := b[l.Network:l.Transport], b[l.Transport:min(l.End, len(b))]
	f := BadMAC.when(p.SrcMAC.IsGroup()) | BadIP.when(p.TTL == 0) | BadPKey.when(!PKey(be.Uint16(udp[keyAt:])).valid())
	addresses := ip[12:20]
	if p.IPVersion == 4 {
		// RoCEv2 allows no options.
		f |= BadIP.when(len(ip) != ipv4Len || onesSum(0, ip) != 0xffff)
	} else {
		addresses = ip[8:ipv6Len]
	}
	// RoCEv2 sends no UDP checksum, but one that is there must be right.
	if be.Uint16(udp[udpSumAt:]) != 0 && l.End <= len(b) {
		f |= BadUDP.when(onesSum(onesSum(protocolUDP+uint32(len(udp)), addresses), udp) != 0xffff)
	}
	if p.Opcode == wire.CNP {
		reserved := b[min(l.Transport+cnpReservedAt, l.Payload, len(b)):min(l.Payload, len(b))]
		f |= BadLength.when(l.End-l.Transport != cnpDatagram || udp[flagsAt]&padBits != 0) | BadReserved.when(!allZero(reserved))
	}
	return f
}

func allZero(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) }

// onesSum adds b to a checksum of RFC 1071.
func onesSum(sum uint32, b []byte) uint32 {
	for i, c := range b {
		sum += uint32(c) << (8 * (1 - i&1))
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return sum
}

// salvage reads a frame that was meant for a CNP, but whose headers are too wrong to decode as
// RoCEv2. Otherwise its NIC would seem to send none. It decodes a copy with those fields put right.
func (e *Event) salvage(b []byte, l wire.Layout) (_ wire.Layout, ok bool) {
	var header, lengthAt, uncounted, protocolAt int
	switch l.EtherType {
	case etherIPv4:
		header, lengthAt, protocolAt = ipv4Len, 2, 9
	case etherIPv6:
		header, lengthAt, uncounted, protocolAt = ipv6Len, 4, ipv6Len, 6
	default:
		return l, false
	}
	if len(b) < l.Network+header+cnpDatagram || b[l.Network+header+opcodeAt] != byte(wire.CNP) {
		return l, false
	}
	var room [ipv6Len + cnpDatagram]byte
	ip := room[:copy(room[:header+cnpDatagram], b[l.Network:])]
	udp := ip[header:]
	// Off RoCE's port it must be a CNP in all else: an RTCP report has the same length and first byte.
	onPort := ip[protocolAt] == protocolUDP && be.Uint16(udp[udpPortAt:]) == wire.RoCEPort
	if !onPort && (udp[flagsAt] != 0 || int(be.Uint16(udp[udpLengthAt:])) != cnpDatagram || !allZero(udp[cnpReservedAt:cnpICRCAt])) {
		return l, false
	}
	mend := func(fault CNPFaults, field []byte, mask, right uint16) {
		e.Faults |= fault.when(be.Uint16(field)&mask != right)
		be.PutUint16(field, be.Uint16(field)&^mask|right)
	}
	if l.EtherType == etherIPv4 {
		mend(BadIP, ip, 0xff00, 0x4500)
		mend(BadIP, ip[6:], fragmentBits, 0)
	} else {
		mend(BadIP, ip, 0xf000, 0x6000)
	}
	mend(BadIP, ip[lengthAt:], 0xffff, uint16(len(ip)-uncounted))
	mend(BadIP, ip[protocolAt:], 0xff00, protocolUDP<<8)
	mend(BadUDP, udp[udpPortAt:], 0xffff, wire.RoCEPort)
	mend(BadUDP, udp[udpLengthAt:], 0xffff, cnpDatagram)
	mend(BadVersion, udp[opcodeAt:], versionBits, 0)

	p, was := &e.Packet, e.Packet
	mended, _ := p.DecodeIP(ip, len(ip)) // all that it could refuse is mended
	p.Length, p.DstMAC, p.SrcMAC, p.Tagged, p.Tag = was.Length, was.DstMAC, was.SrcMAC, was.Tagged, was.Tag
	l.Transport, l.Payload, l.End = l.Network+mended.Transport, l.Network+mended.Payload, l.Network+mended.End
	return l, true
}
