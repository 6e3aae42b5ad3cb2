package wire

import (
	"errors"
	"math"
)

// The reasons for which a frame does not decode. They are returned as they
// are, so that callers can count by them.
var (
	ErrRunt      = errors.New("frame is shorter than an Ethernet header")
	ErrTooLong   = errors.New("frame is longer than 65535 bytes")
	ErrTruncated = errors.New("frame is shorter than its headers say")
	ErrIPHeader  = errors.New("bad IP header")
	ErrUDPLength = errors.New("bad UDP length")
	ErrBTH       = errors.New("bad RoCEv2 transport header")
	// ErrSnapped means that a capture ends inside the headers. If Kind is RoCE
	// the BTH was read, but not the AETH or RETH.
	ErrSnapped = errors.New("capture ends inside the frame's headers")
)

// Decode overwrites p with what the headers of frame say. Bytes after the IP
// packet, such as padding, are allowed and count in Length. Neither the ICRC
// nor any checksum is checked. After an error p holds the headers that were
// sound, and Kind is the innermost of them. Of stacked tags it keeps the outer.
func (p *Packet) Decode(frame []byte) error {
	var d decoder
	d.p, d.b, d.length = p, frame, len(frame)
	*p = Packet{Length: uint16(min(d.length, math.MaxUint16))}
	return d.ethernet()
}

// DecodeCaptured is Decode for the first bytes of a frame whose whole length
// was length.
func (p *Packet) DecodeCaptured(first []byte, length int) (Layout, error) {
	var d decoder
	d.p, d.b, d.length = p, first, max(length, len(first))
	*p = Packet{Length: uint16(min(d.length, math.MaxUint16))}
	err := d.ethernet()
	return d.Layout, err
}

// DecodeIP is DecodeCaptured for bytes that start at the IP header. The MACs
// are zero, and Length is as if an untagged Ethernet header came first.
func (p *Packet) DecodeIP(first []byte, length int) (Layout, error) {
	var d decoder
	d.p, d.b, d.length = p, first, max(length, len(first))
	*p = Packet{Length: uint16(min(d.length+ethernetLen, math.MaxUint16))}
	err := d.bareIP()
	return d.Layout, err
}

// decoder is filled in place: a literal would be built aside, and copying it at once stalls the CPU.
type decoder struct {
	Layout
	p      *Packet
	b      []byte
	length int
}

// need tells a frame that is too short from a capture that is.
func (d *decoder) need(end int) error {
	switch {
	case end <= len(d.b):
		return nil
	case end <= d.length:
		return ErrSnapped
	}
	return ErrTruncated
}

func (d *decoder) ethernet() error {
	p, b := d.p, d.b
	if d.length < ethernetLen {
		return ErrRunt
	}
	if len(b) < ethernetLen {
		return ErrSnapped
	}
	p.DstMAC, p.SrcMAC = MAC(b[0:6]), MAC(b[6:12])
	if d.length > math.MaxUint16 {
		return ErrTooLong
	}
	etherType, next, ok := skipTags(b)
	if !ok {
		return d.need(len(b) + 1)
	}
	if next > ethernetLen {
		p.Tagged, p.Tag = true, Tag(be.Uint16(b[ethernetLen:]))
	}
	d.EtherType, d.Network = etherType, next
	switch etherType {
	case etherIPv4:
		return d.ipv4()
	case etherIPv6:
		return d.ipv6()
	case etherControl:
		return d.control()
	case etherCNM:
		d.cnm()
		return nil
	}
	d.payload(next, d.length)
	return nil
}

func (d *decoder) bareIP() error {
	if d.length+ethernetLen > math.MaxUint16 {
		return ErrTooLong
	}
	if err := d.need(1); err != nil {
		return err
	}
	if d.b[0]>>4 == 6 {
		d.EtherType = etherIPv6
		return d.ipv6()
	}
	d.EtherType = etherIPv4
	return d.ipv4()
}

func (d *decoder) payload(from, to int) { d.Payload, d.p.Payload = from, uint16(to-from) }

func (d *decoder) control() error {
	if err := d.need(d.Network + 4); err != nil {
		return err
	}
	p, h := d.p, d.b[d.Network:]
	switch be.Uint16(h) {
	case controlPause:
		p.Kind, p.Pause.Quanta[0] = GlobalPause, Quanta(be.Uint16(h[2:]))
	case controlPFC:
		if err := d.need(d.Network + pfcLen); err != nil {
			return err
		}
		p.Kind, p.Pause.Enable = PFC, PrioritySet(h[3])
		for i := range p.Pause.Quanta {
			p.Pause.Quanta[i] = Quanta(be.Uint16(h[4+2*i:]))
		}
	default:
		d.payload(d.Network, d.length)
	}
	return nil
}

func (d *decoder) ipv4() error {
	if err := d.need(d.Network + ipv4Len); err != nil {
		return err
	}
	p, h := d.p, d.b[d.Network:][:ipv4Len]
	headerLen, total := int(h[0]&0x0f)*4, int(be.Uint16(h[2:]))
	if h[0]>>4 != 4 || headerLen < ipv4Len || total < headerLen {
		return ErrIPHeader
	}
	if d.Network+total > d.length {
		return ErrTruncated
	}
	p.Kind, p.IPVersion = IP, 4
	p.Class, p.IPID, p.TTL, p.Protocol = TrafficClass(h[1]), be.Uint16(h[4:]), h[8], h[9]
	// The mapped form, written in place: a copy of bytes just stored would stall the CPU.
	const mapped = 0xffff << 32
	be.PutUint64(p.SrcIP[8:], mapped|uint64(be.Uint32(h[12:])))
	be.PutUint64(p.DstIP[8:], mapped|uint64(be.Uint32(h[16:])))
	d.End = d.Network + total
	return d.transport(d.Network+headerLen, be.Uint16(h[6:])&fragmentBits != 0)
}

func (d *decoder) ipv6() error {
	if err := d.need(d.Network + ipv6Len); err != nil {
		return err
	}
	p, h := d.p, d.b[d.Network:][:ipv6Len]
	if h[0]>>4 != 6 {
		return ErrIPHeader
	}
	next := d.Network + ipv6Len
	end := next + int(be.Uint16(h[4:]))
	if end > d.length {
		return ErrTruncated
	}
	p.Kind, p.IPVersion = IP, 6
	p.Class, p.Protocol, p.TTL = TrafficClass(be.Uint16(h)>>4), h[6], h[7]
	p.SrcIP, p.DstIP = Addr(h[8:24]), Addr(h[24:40])
	d.End = end
	for isExtension(p.Protocol) {
		if next+8 > end {
			return ErrIPHeader
		}
		if err := d.need(next + 2); err != nil {
			return err
		}
		this, size := p.Protocol, int(d.b[next+1])
		p.Protocol = d.b[next]
		switch this {
		case protocolFragment:
			return d.transport(next+8, true)
		case protocolAuth: // RFC 4302 counts in words of four bytes
			next += (size + 2) * 4
		default:
			next += (size + 1) * 8
		}
		if next > end {
			return ErrIPHeader
		}
	}
	return d.transport(next, false)
}

func isExtension(protocol uint8) bool {
	switch protocol {
	case protocolHopByHop, protocolRouting, protocolFragment, protocolAuth, protocolDestination:
		return true
	}
	return false
}

func (d *decoder) transport(at int, fragment bool) error {
	p := d.p
	d.Transport = at
	d.payload(at, d.End)
	if fragment {
		return nil
	}
	if p.Protocol == protocolTCP && at+4 <= min(d.End, len(d.b)) {
		p.SrcPort, p.DstPort = be.Uint16(d.b[at:]), be.Uint16(d.b[at+2:])
	}
	if p.Protocol != protocolUDP {
		return nil
	}
	if at+udpLen > d.End {
		return ErrUDPLength
	}
	if err := d.need(at + udpLen); err != nil {
		return err
	}
	h := d.b[at:][:udpLen]
	port, end := be.Uint16(h[2:]), at+int(be.Uint16(h[4:]))
	// Where the two lengths differ, there is no telling where the ICRC is.
	if end < at+udpLen || end > d.End || port == RoCEPort && end != d.End {
		return ErrUDPLength
	}
	p.Kind, p.SrcPort, p.DstPort = UDP, be.Uint16(h), port
	d.payload(at+udpLen, end)
	if port != RoCEPort {
		return nil
	}
	return d.roce(at + udpLen)
}

func (d *decoder) roce(at int) error {
	if at+bthLen+icrcLen > d.End {
		return ErrBTH
	}
	if err := d.need(at + bthLen); err != nil {
		return err
	}
	p, h := d.p, d.b[at:][:bthLen]
	op := Opcode(h[0])
	s := shapes[op]
	extension := at + bthLen
	from, to := extension+int(s.length), d.End-icrcLen-int(h[1]>>4&3)
	if op == CNP && to >= extension {
		// A CNP that lacks reserved bytes is still a CNP, whose fault a check can name.
		from = min(from, to)
	}
	if h[1]&bthVersion != 0 || from > to {
		return ErrBTH
	}
	p.Kind, p.Opcode = RoCE, op
	p.BECN, p.DestQP = h[4]&bthBECN != 0, QPN(be.Uint32(h[4:])&psnMask)
	p.AckReq, p.PSN = h[8]&bthAckReq != 0, PSN(be.Uint32(h[8:])&psnMask)
	d.payload(from, to)

	at = extension + int(s.offset)
	switch {
	case s.traits&aeth != 0:
		if err := d.need(at + aethLen); err != nil {
			return err
		}
		p.AETH = AETH{Syndrome(d.b[at]), be.Uint32(d.b[at:]) & psnMask}
	case s.traits&reth != 0:
		if err := d.need(at + rethLen); err != nil {
			return err
		}
		p.RETH = RETH{be.Uint64(d.b[at:]), be.Uint32(d.b[at+8:]), be.Uint32(d.b[at+12:])}
	}
	return nil
}
