package wire

import "encoding/binary"

// Size is the Length of the frame that Encode writes. For the kinds that
// Encode does not write it is Length as it stands.
func (p *Packet) Size() uint16 {
	n := uint16(ethernetLen + ipv4Len + udpLen)
	switch p.Kind {
	case RoCE:
		n += bthLen + icrcLen + uint16(shapes[p.Opcode].length) + (p.Payload+3)&^3
	case UDP:
		n += p.Payload
	case PFC, GlobalPause:
		return MinFrame
	case CNM:
		if n = ethernetLen + cnmLen + cnmQuote; p.Tagged {
			n += tagLen
		}
		return n
	default:
		return p.Length
	}
	if p.Tagged {
		n += tagLen
	}
	if p.IPVersion == 6 {
		n += ipv6Len - ipv4Len
	}
	return max(n, MinFrame)
}

// Encode writes the frame that p describes, without FCS, and returns its
// length, which is Size; buf must hold that much. The payload, and extension
// headers that Packet has no field for, are zeros. For Kind Other or IP it
// writes nothing and returns 0.
//
// Decoding the frame gives p again, provided that Length is Size, Protocol is
// 17 where there is UDP, and the fields that the frame lacks (IPID in IPv6, an
// AETH on a WRITE) are zero. BadICRC comes back from CheckICRC.
func (p *Packet) Encode(buf []byte) int {
	if p.Kind == Other || p.Kind == IP {
		return 0
	}
	frame := buf[:p.Size():len(buf)]
	clear(frame)
	copy(frame[0:6], p.DstMAC[:])
	copy(frame[6:12], p.SrcMAC[:])
	at := ethernetLen
	if p.Tagged {
		be.PutUint16(frame[12:], etherVLAN)
		be.PutUint16(frame[14:], uint16(p.Tag))
		at += tagLen
	}
	if p.Kind == PFC || p.Kind == GlobalPause {
		be.PutUint16(frame[at-2:], etherControl)
		p.encodePause(frame[at:])
		return len(frame)
	}
	if p.Kind == CNM {
		be.PutUint16(frame[at-2:], etherCNM)
		p.encodeCNM(frame[at:])
		return len(frame)
	}

	datagram := udpLen + int(p.Payload)
	if p.Kind == RoCE {
		datagram += bthLen + int(shapes[p.Opcode].length) + int(-p.Payload&3) + icrcLen
	}
	ip, ipLen := frame[at:], ipv4Len
	if p.IPVersion == 6 {
		be.PutUint16(frame[at-2:], etherIPv6)
		p.encodeIPv6(ip, datagram)
		ipLen = ipv6Len
	} else {
		be.PutUint16(frame[at-2:], etherIPv4)
		p.encodeIPv4(ip, datagram)
	}
	udp := ip[ipLen:][:datagram]
	be.PutUint16(udp[0:], p.SrcPort)
	be.PutUint16(udp[2:], p.DstPort)
	be.PutUint16(udp[4:], uint16(datagram))
	if p.Kind == UDP {
		be.PutUint16(udp[6:], p.udpChecksum(udp))
		return len(frame)
	}

	// RoCEv2 leaves the UDP checksum zero, over IPv6 too: the ICRC covers it all.
	p.encodeTransport(udp[udpLen:])
	crc := icrc(ip[:ipLen+datagram-icrcLen], ipLen)
	if p.BadICRC {
		crc = ^crc
	}
	binary.LittleEndian.PutUint32(udp[datagram-icrcLen:], crc)
	return len(frame)
}

func (p *Packet) encodePause(h []byte) {
	if p.Kind == GlobalPause {
		be.PutUint16(h, controlPause)
		be.PutUint16(h[2:], uint16(p.Pause.Quanta[0]))
		return
	}
	be.PutUint16(h, controlPFC)
	h[3] = byte(p.Pause.Enable)
	for i, q := range p.Pause.Quanta {
		be.PutUint16(h[4+2*i:], uint16(q))
	}
}

func (p *Packet) encodeIPv4(h []byte, datagram int) {
	h = h[:ipv4Len]
	h[0], h[1] = 0x45, byte(p.Class)
	be.PutUint16(h[2:], uint16(ipv4Len+datagram))
	be.PutUint16(h[4:], p.IPID)
	be.PutUint16(h[6:], dontFragment)
	h[8], h[9] = p.TTL, protocolUDP
	copy(h[12:16], p.SrcIP[12:])
	copy(h[16:20], p.DstIP[12:])
	be.PutUint16(h[10:], ^fold(sum(h)))
}

func (p *Packet) encodeIPv6(h []byte, datagram int) {
	h = h[:ipv6Len]
	be.PutUint16(h, 6<<12|uint16(p.Class)<<4)
	be.PutUint16(h[4:], uint16(datagram))
	h[6], h[7] = protocolUDP, p.TTL
	copy(h[8:24], p.SrcIP[:])
	copy(h[24:40], p.DstIP[:])
}

// udpChecksum leaves out the payload, which is zeros.
func (p *Packet) udpChecksum(udp []byte) uint16 {
	from := 12
	if p.IPVersion == 6 {
		from = 0
	}
	s := sum(p.SrcIP[from:]) + sum(p.DstIP[from:]) + protocolUDP + uint32(len(udp)) + sum(udp[:udpLen])
	if c := ^fold(s); c != 0 {
		return c
	}
	return 0xffff // RFC 768: zero would mean that there is none
}

func (p *Packet) encodeTransport(h []byte) {
	h[0], h[1] = byte(p.Opcode), byte(-p.Payload&3)<<4
	if p.Opcode != CNP {
		h[1] |= bthMigReq // as hardware does
	}
	be.PutUint16(h[2:], defaultKey)
	be.PutUint32(h[4:], uint32(p.DestQP)&psnMask)
	be.PutUint32(h[8:], uint32(p.PSN)&psnMask)
	if p.BECN {
		h[4] = bthBECN
	}
	if p.AckReq {
		h[8] = bthAckReq
	}
	s := shapes[p.Opcode]
	h = h[bthLen+int(s.offset):]
	switch {
	case s.traits&aeth != 0:
		be.PutUint32(h, uint32(p.AETH.Syndrome)<<24|p.AETH.MSN&psnMask)
	case s.traits&reth != 0:
		be.PutUint64(h, p.RETH.Address)
		be.PutUint32(h[8:], p.RETH.RKey)
		be.PutUint32(h[12:], p.RETH.Length)
	}
}

// Patch writes p's MACs, Class and TTL into the frame that p was decoded from:
// all that a switch or a router changes, and none of it under the ICRC. The
// IPv4 checksum is updated, not recomputed, so a wrong one stays wrong.
func (p *Packet) Patch(frame []byte) {
	if len(frame) < ethernetLen {
		return
	}
	// A write that changes nothing would still take the line from another core's cache.
	if *(*MAC)(frame[0:6]) != p.DstMAC || *(*MAC)(frame[6:12]) != p.SrcMAC {
		copy(frame[0:6], p.DstMAC[:])
		copy(frame[6:12], p.SrcMAC[:])
	}
	_, at, _ := skipTags(frame)
	h := frame[at:]
	switch p.IPVersion {
	case 4:
		if h[1] == byte(p.Class) && h[8] == p.TTL {
			return
		}
		// RFC 1624, equation 3.
		s := uint32(^be.Uint16(h[10:])) + uint32(^be.Uint16(h[0:])) + uint32(^be.Uint16(h[8:]))
		h[1], h[8] = byte(p.Class), p.TTL
		be.PutUint16(h[10:], ^fold(s+sum(h[0:2])+sum(h[8:10])))
	case 6:
		be.PutUint16(h, be.Uint16(h)&0xf00f|uint16(p.Class)<<4)
		h[7] = p.TTL
	}
}

// sum adds up the 16-bit words of b, whose length is even.
func sum(b []byte) (s uint32) {
	for ; len(b) >= 2; b = b[2:] {
		s += uint32(be.Uint16(b))
	}
	return s
}

func fold(s uint32) uint16 {
	s = s&0xffff + s>>16
	return uint16(s + s>>16)
}
