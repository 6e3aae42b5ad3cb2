package capture

import (
	"encoding/binary"
	"errors"
	"math"

	"rocelab/dataplane/wire"
)

const (
	linkNull     LinkType = 0
	linkEthernet LinkType = 1
	linkRawBSD   LinkType = 12
	linkRaw      LinkType = 101
	linkCooked   LinkType = 113
	linkIPv4     LinkType = 228
	linkIPv6     LinkType = 229
	linkCooked2  LinkType = 276

	ethernetLen = 14
	outgoing    = 4 // PACKET_OUTGOING

	protocolGRE    = 47
	vxlanPort      = 4789
	linuxVXLANPort = 8472

	greBridging = 0x6558
	greERSPAN   = 0x88be // types I and II
	greERSPAN3  = 0x22eb
	greMellanox = 0x8949 // Spectrum's mirror: a bare Ethernet frame

	maxTunnels = 4
)

var be = binary.BigEndian

// ErrLinkType means that a record has a link-layer header that is not known.
var ErrLinkType = errors.New("unknown link type")

// Place tells apart the points of view that one interface of a capture can hold.
type Place struct {
	// Index and Outgoing come from a Linux cooked header.
	Index    uint32
	Outgoing bool
	// Tunnels counts those that the frame was in.
	Tunnels uint8
	// Mirror and Session name an ERSPAN source.
	Mirror  wire.Addr
	Session uint16
}

// Frame is the innermost frame of a record.
type Frame struct {
	// Bytes is what Layout refers to.
	Bytes []byte
	wire.Layout
	Place Place
	// Sliced is set where a mirror cut the frame short, and the capture took that for its length.
	Sliced bool
}

// Unwrap decodes the innermost frame of rec into p, and returns the error of
// that. It may change rec.Data. For IP, p.Length leaves out an FCS or trailer.
func (f *Frame) Unwrap(rec *Record, p *wire.Packet) error {
	*f = Frame{Bytes: rec.Data}
	length, bare := max(rec.Length, len(rec.Data)), false
	skip := 0
	switch b := rec.Data; rec.Link {
	case linkEthernet:
	case linkRaw, linkRawBSD, linkIPv4, linkIPv6:
		bare = true
	case linkNull:
		bare, skip = true, 4
	case linkCooked:
		if skip = 16 - ethernetLen; len(b) >= 16 {
			f.Place.Outgoing = be.Uint16(b) == outgoing
			uncook(b[skip:], wire.MAC(b[6:]), be.Uint16(b[14:]))
		}
	case linkCooked2:
		if skip = 20 - ethernetLen; len(b) >= 20 {
			f.Place.Index, f.Place.Outgoing = be.Uint32(b[4:]), b[10] == outgoing
			uncook(b[skip:], wire.MAC(b[12:]), be.Uint16(b))
		}
	default:
		*p = wire.Packet{}
		return ErrLinkType
	}

	var marked bool
	for {
		f.Bytes, length = f.Bytes[min(skip, len(f.Bytes)):], length-skip
		if err := f.decode(p, length, bare); err != nil || f.Place.Tunnels == maxTunnels {
			f.finish(p, bare, marked)
			return err
		}
		inner, ok := f.vxlan(p)
		if ok {
			marked = marked || p.Class.ECN() == wire.CE
		} else if inner, ok = f.mirror(p); !ok {
			f.finish(p, bare, marked)
			return nil
		}
		f.Place.Tunnels++
		f.Bytes, length, skip, bare = f.Bytes[:min(f.End, len(f.Bytes))], f.End, inner, false
	}
}

// uncook writes an Ethernet header over the end of a cooked one, which has no destination.
func uncook(h []byte, source wire.MAC, etherType uint16) {
	clear(h[:6])
	copy(h[6:], source[:])
	be.PutUint16(h[12:], etherType)
}

func (f *Frame) decode(p *wire.Packet, length int, bare bool) (err error) {
	try := func(length int) {
		if bare {
			f.Layout, err = p.DecodeIP(f.Bytes, length)
		} else {
			f.Layout, err = p.DecodeCaptured(f.Bytes, length)
		}
	}
	if try(length); err != wire.ErrTruncated {
		return err
	}
	if try(math.MaxUint16 - ethernetLen); f.End != 0 {
		f.Sliced = true
		return err
	}
	try(length)
	return err
}

func (f *Frame) finish(p *wire.Packet, bare, marked bool) {
	if p.IPVersion == 0 {
		return
	}
	length := f.End
	if bare {
		length += ethernetLen
	}
	p.Length = uint16(max(length, wire.MinFrame))
	// RFC 6040: the tunnel's end hands a mark on to the packet inside.
	if marked && p.Class.ECN() != wire.NotECT {
		p.Class |= wire.TrafficClass(wire.CE)
	}
}

func (f *Frame) vxlan(p *wire.Packet) (inner int, ok bool) {
	const headerLen, validVNI = 8, 0x08
	ok = p.Kind == wire.UDP && (p.DstPort == vxlanPort || p.DstPort == linuxVXLANPort) &&
		p.Payload >= headerLen+ethernetLen && f.Payload < len(f.Bytes) && f.Bytes[f.Payload]&validVNI != 0
	return f.Payload + headerLen, ok
}

// mirror finds the Ethernet frame in GRE, behind any ERSPAN header.
// Type III's own timestamp is passed over: every time is the capturing host's.
func (f *Frame) mirror(p *wire.Packet) (inner int, ok bool) {
	const checksum, key, sequence = 0x80, 0x20, 0x10
	b, at := f.Bytes[:min(f.End, len(f.Bytes))], f.Transport
	if p.Kind != wire.IP || p.Protocol != protocolGRE || at+4 > len(b) || b[at+1]&0x07 != 0 {
		return 0, false
	}
	flags, protocol := b[at], be.Uint16(b[at+2:])
	at += 4
	for _, field := range [...]byte{checksum, key, sequence} {
		if flags&field != 0 {
			at += 4
		}
	}
	if at+ethernetLen > len(b) {
		return 0, false
	}
	h, session := b[at:], uint16(0)
	switch {
	case protocol == greBridging, protocol == greMellanox, protocol == greERSPAN && flags&sequence == 0:
	case protocol == greERSPAN:
		at, session = at+8, be.Uint16(h[2:])&0x3ff
	case protocol == greERSPAN3 && h[10]&0x7c == 0: // the frame type is Ethernet
		at, session = at+12, be.Uint16(h[2:])&0x3ff
		if h[11]&1 != 0 { // a platform's own subheader follows
			at += 8
		}
	default:
		return 0, false
	}
	f.Place.Mirror, f.Place.Session = p.SrcIP, session
	return at, true
}
