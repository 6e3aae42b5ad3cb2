package capture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The reader is our own because gopacket's takes a cut file for a whole one,
// trusts forged lengths, and misreads link type 276 and binary time units.

// LinkType is a number from tcpdump's registry of link-layer headers.
type LinkType uint16

// Record is one captured frame.
type Record struct {
	// Nanos is the time since the Unix epoch.
	Nanos     int64
	Interface int
	Link      LinkType
	// Data is the caller's, to read or change, until the next record is read.
	Data []byte
	// Length is that of the whole frame.
	Length int
}

// MaxFrame is the longest frame that a file may hold: libpcap's own limit.
const MaxFrame = 256 << 10

// BufferSize is the least that a Reader's source must buffer.
const BufferSize = MaxFrame + 64<<10

// ErrCut means that the file ends in the middle of a record.
var ErrCut = errors.New("the file ends in the middle of a frame")

// Reader reads pcap, pcapng or the old Sniffer format, in constant memory.
type Reader struct {
	in    *bufio.Reader
	order binary.ByteOrder
	next  func(*Record) error
	// held counts the bytes of the last record, which are still in the buffer.
	held int

	interfaces []port
	lastNanos  int64
	dropped    uint64
	sampled    bool
}

const snifferMagic = "TRSNIFF data    \x1a"

// Recognise reports whether a file that starts so is one that a Reader takes.
// Four bytes are enough.
func Recognise(start []byte) bool {
	_, _, pcap := pcapFormat(start)
	return pcap || bytes.HasPrefix(start, []byte(sectionMagic)) || bytes.HasPrefix(start, []byte(snifferMagic[:4]))
}

// NewReader reads the file's header.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReaderSize(source, BufferSize)}
	start, err := r.take(4)
	if err == nil && !Recognise(start) {
		err = errors.New("not a pcap or pcapng file")
	}
	if err == nil {
		r.held = 0
		switch string(start) {
		case sectionMagic:
			r.next = r.nextBlock
			_, err = r.block(nil)
		case snifferMagic[:4]:
			err = r.openSniffer()
		default:
			err = r.openPcap()
		}
	}
	if err == io.EOF || err == ErrCut {
		err = errors.New("the file ends in the middle of its header")
	}
	return r, err
}

// Next reads a record, or returns io.EOF after the last. Reading must stop at any error.
func (r *Reader) Next(rec *Record) error { return r.next(rec) }

// take is the next n bytes, or io.EOF if there are none at all.
func (r *Reader) take(n int) ([]byte, error) {
	if _, err := r.in.Discard(r.held); err != nil {
		return nil, cut(err)
	}
	b, err := r.in.Peek(n)
	if r.held = len(b); err == nil || len(b) == 0 && err == io.EOF {
		return b, err
	}
	return nil, cut(err)
}

// more is take where the file may not end.
func (r *Reader) more(n int) ([]byte, error) {
	b, err := r.take(n)
	return b, cut(err)
}

func cut(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return ErrCut
	}
	return err
}

var errDamaged = errors.New("the file is damaged")

// pcapFormat gives the byte order and the nanoseconds in a tick.
func pcapFormat(start []byte) (binary.ByteOrder, int64, bool) {
	if len(start) >= 4 {
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			switch order.Uint32(start) {
			case 0xa1b2c3d4:
				return order, 1000, true
			case 0xa1b23c4d:
				return order, 1, true
			}
		}
	}
	return nil, 0, false
}

func (r *Reader) openPcap() error {
	h, err := r.more(24)
	if err != nil {
		return err
	}
	order, tick, _ := pcapFormat(h)
	link := LinkType(order.Uint32(h[20:])) // the upper bits tell of an FCS
	r.next = func(rec *Record) error {
		h, err := r.take(16)
		if err != nil {
			return err
		}
		captured := order.Uint32(h[8:])
		if captured > MaxFrame {
			return fmt.Errorf("%w: a frame claims %d bytes", errDamaged, captured)
		}
		*rec = Record{
			Nanos: int64(order.Uint32(h))*1e9 + int64(order.Uint32(h[4:]))*tick,
			Link:  link, Length: int(min(order.Uint32(h[12:]), 1<<30)),
		}
		rec.Data, err = r.more(int(captured))
		return err
	}
	return nil
}
