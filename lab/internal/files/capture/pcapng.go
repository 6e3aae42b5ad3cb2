package capture

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"strings"
)

const (
	sectionMagic = "\x0a\x0d\x0d\x0a"

	blockInterface  = 1
	blockOldPacket  = 2
	blockSimple     = 3
	blockStatistics = 5
	blockPacket     = 6

	optionName       = 2
	optionResolution = 9
	optionOffset     = 14
	optionIfDrop     = 5
	optionOSDrop     = 7

	maxInterfaces = 1 << 16
	maxName       = 64
)

type port struct {
	name      string
	link      LinkType
	snap      uint32
	perSecond uint64
	offset    int64
	dropped   uint64
}

// InterfaceName is what the file calls an interface, if anything. It may hold any bytes.
func (r *Reader) InterfaceName(i int) string {
	if i >= len(r.interfaces) {
		return ""
	}
	return r.interfaces[i].name
}

// Injected reports whether an interface holds check-nic's own frames.
func (r *Reader) Injected(i int) bool {
	return r.sampled && strings.HasSuffix(r.InterfaceName(i), InjectedSuffix)
}

// Sampled reports whether the file, so far, is check-nic's.
func (r *Reader) Sampled() bool { return r.sampled }

// Dropped counts the frames that the capturing host admits to having lost so far.
func (r *Reader) Dropped() uint64 { return r.dropped }

func (r *Reader) nextBlock(rec *Record) error {
	for {
		if found, err := r.block(rec); found || err != nil {
			return err
		}
	}
}

// block reads one block, and reports whether it was a frame.
func (r *Reader) block(rec *Record) (bool, error) {
	h, err := r.take(12) // no block is shorter
	if err != nil {
		return false, err
	}
	if string(h[:4]) == sectionMagic {
		switch string(h[8:]) {
		case "\x1a\x2b\x3c\x4d":
			r.order = binary.BigEndian
		case "\x4d\x3c\x2b\x1a":
			r.order = binary.LittleEndian
		default:
			return false, fmt.Errorf("%w: a section names no byte order", errDamaged)
		}
		r.interfaces = r.interfaces[:0]
	}
	kind, length := r.order.Uint32(h), r.order.Uint32(h[4:])
	wanted := kind == blockInterface || kind == blockOldPacket || kind == blockSimple || kind == blockStatistics || kind == blockPacket
	if length < 12 || length%4 != 0 || length > math.MaxInt32 || wanted && length > BufferSize {
		return false, fmt.Errorf("%w: a block claims %d bytes", errDamaged, length)
	}
	r.held = 0
	size := int(length)
	if !wanted {
		r.held, size = size-4, 4
	}
	b, err := r.more(size)
	if err != nil {
		return false, err
	}
	if r.order.Uint32(b[size-4:]) != length {
		return false, fmt.Errorf("%w: a block's two lengths differ", errDamaged)
	}
	if !wanted {
		return false, nil
	}
	switch body := b[8 : size-4]; kind {
	case blockInterface:
		return false, r.addInterface(body)
	case blockStatistics:
		r.statistics(body)
		return false, nil
	default:
		return true, r.packet(kind, body, rec)
	}
}

func (r *Reader) options(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= 4 {
			code, n := r.order.Uint16(b), int(r.order.Uint16(b[2:]))
			if code == 0 || 4+n > len(b) || !yield(code, b[4:4+n]) {
				return
			}
			b = b[min(len(b), 4+(n+3)&^3):]
		}
	}
}

func (r *Reader) addInterface(b []byte) error {
	if len(b) < 8 {
		return fmt.Errorf("%w: an interface has no link type", errDamaged)
	}
	if len(r.interfaces) == maxInterfaces {
		return fmt.Errorf("the file has more than %d interfaces", maxInterfaces)
	}
	p := port{link: LinkType(r.order.Uint16(b)), snap: r.order.Uint32(b[4:]), perSecond: 1e6}
	for code, value := range r.options(b[8:]) {
		switch {
		case code == optionName:
			p.name = string(value[:min(len(value), maxName)])
		case code == optionOffset && len(value) == 8:
			p.offset = int64(r.order.Uint64(value))
		case code == optionResolution && len(value) == 1:
			if p.perSecond = ticksPerSecond(value[0]); p.perSecond == 0 {
				return fmt.Errorf("%w: an interface has the time resolution 0x%02x", errDamaged, value[0])
			}
		}
	}
	r.interfaces, r.sampled = append(r.interfaces, p), r.sampled || strings.HasSuffix(p.name, InjectedSuffix)
	return nil
}

// ticksPerSecond is a power of two or of ten, or zero where it would not fit.
func ticksPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << (resolution & 0x7f)
	}
	if resolution > 19 {
		return 0
	}
	return uint64(math.Pow10(int(resolution)))
}

func (r *Reader) statistics(b []byte) {
	if len(b) < 12 || uint64(r.order.Uint32(b)) >= uint64(len(r.interfaces)) {
		return
	}
	p, dropped := &r.interfaces[r.order.Uint32(b)], uint64(0)
	for code, value := range r.options(b[12:]) {
		// gopacket writes all ones for a count that it lacks.
		if (code == optionIfDrop || code == optionOSDrop) && len(value) == 8 && r.order.Uint64(value) < 1<<48 {
			dropped += r.order.Uint64(value)
		}
	}
	if dropped > p.dropped { // the counts run from the start of the capture
		r.dropped, p.dropped = r.dropped+dropped-p.dropped, dropped
	}
}

func (r *Reader) packet(kind uint32, b []byte, rec *Record) error {
	header := 20
	if kind == blockSimple {
		header = 4
	}
	if len(b) < header {
		return fmt.Errorf("%w: a frame has no header", errDamaged)
	}
	var id uint32
	switch kind {
	case blockPacket:
		id = r.order.Uint32(b)
	case blockOldPacket:
		id = uint32(r.order.Uint16(b))
	}
	if uint64(id) >= uint64(len(r.interfaces)) {
		return fmt.Errorf("%w: a frame is on interface %d, which was never described", errDamaged, id)
	}
	p, length := &r.interfaces[id], r.order.Uint32(b[header-4:])
	captured := length
	if kind != blockSimple { // which has no time, and so takes the last one's
		captured = r.order.Uint32(b[12:])
		ticks := uint64(r.order.Uint32(b[4:]))<<32 | uint64(r.order.Uint32(b[8:]))
		hi, lo := bits.Mul64(ticks%p.perSecond, 1e9)
		nanos, _ := bits.Div64(hi, lo, p.perSecond)
		r.lastNanos = (int64(ticks/p.perSecond)+p.offset)*1e9 + int64(nanos)
	} else if p.snap != 0 {
		captured = min(length, p.snap)
	}
	if uint64(captured) > uint64(len(b)-header) {
		return fmt.Errorf("%w: a frame is longer than its block", errDamaged)
	}
	*rec = Record{Nanos: r.lastNanos, Interface: int(id), Link: p.link, Data: b[header:][:captured], Length: int(min(length, 1<<30))}
	return nil
}
