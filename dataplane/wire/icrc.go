package wire

import (
	"encoding/binary"
	"hash/crc32"
)

// CheckICRC reports whether frame is RoCEv2, whole, and has the right ICRC.
func CheckICRC(frame []byte) bool {
	var p Packet
	l, err := p.DecodeCaptured(frame, len(frame))
	return err == nil && p.Kind == RoCE && l.CheckICRC(frame)
}

// CheckICRC reports whether the RoCEv2 frame that gave this layout has the
// right ICRC. It is false if b stops before End.
func (l Layout) CheckICRC(b []byte) bool {
	crc, ok := l.ICRC(b)
	return ok && crc == binary.LittleEndian.Uint32(b[l.End-icrcLen:])
}

// ICRC is what the RoCEv2 frame that gave this layout should carry, least
// significant byte first. There is none if b stops before End.
func (l Layout) ICRC(b []byte) (crc uint32, ok bool) {
	at := l.End - icrcLen
	if l.End > len(b) || l.Transport-l.Network < ipv4Len || at < l.Transport+udpLen+bthLen {
		return 0, false
	}
	return icrc(b[l.Network:at], l.Transport-l.Network), true
}

// icrc is the invariant CRC of a packet from its IP header through its pad,
// with UDP at the given offset. The fields that may change on the way count as
// all ones, as does the eight-byte InfiniBand link header that RoCE lacks.
func icrc(packet []byte, udp int) uint32 {
	word := func(at int) uint64 { return binary.LittleEndian.Uint64(packet[at:]) }
	crc, at := crcWord(^uint32(0), ^uint64(0)), 8
	if packet[0]>>4 == 6 {
		crc = crcWord(crc, word(0)|0xff000000_ffffff0f) // class, flow label, hop limit
	} else {
		crc = crcWord(crc, word(0)|0x00000000_0000ff00) // TOS
		crc = crcWord(crc, word(8)|0x00000000_ffff00ff) // TTL, checksum
		at = 16
	}
	for ; at+8 <= udp; at += 8 {
		crc = crcWord(crc, word(at))
	}
	for ; at < udp; at++ {
		crc = crcTables[0][byte(crc)^packet[at]] ^ crc>>8
	}
	crc = crcWord(crc, word(udp)|0xffff0000_00000000)        // UDP checksum
	crc = crcWord(crc, word(udp+udpLen)|0x000000ff_00000000) // FECN, BECN, reserved
	return crcRest(crc, packet[udp+udpLen+8:])
}

// crcWord takes in eight bytes, least significant first. hash/crc32 cannot do
// the headers: a masked copy of them would escape to the heap.
func crcWord(crc uint32, w uint64) uint32 {
	w ^= uint64(crc)
	t := &crcTables
	return t[7][byte(w)] ^ t[6][byte(w>>8)] ^ t[5][byte(w>>16)] ^ t[4][byte(w>>24)] ^
		t[3][byte(w>>32)] ^ t[2][byte(w>>40)] ^ t[1][byte(w>>48)] ^ t[0][byte(w>>56)]
}

// crcTables[n] is the CRC of a byte followed by n zero bytes.
var crcTables = func() (t [8][256]uint32) {
	t[0] = *crc32.IEEETable
	for n := 1; n < len(t); n++ {
		for i, c := range t[n-1] {
			t[n][i] = t[0][byte(c)] ^ c>>8
		}
	}
	return t
}()
