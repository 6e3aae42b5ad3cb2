package capture

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// openSniffer takes the one dialect of Network General's format that Wireshark's
// sample of 802.3x is in: Ethernet, not compressed, timed by the PC's timer.
func (r *Reader) openSniffer() error {
	const (
		versionLen, frameLen   = 18, 14
		frameRecord, endRecord = 4, 3
		tickPicos, dayNanos    = 838096, 86400e9
	)
	le := binary.LittleEndian
	h, err := r.more(len(snifferMagic) + 6 + versionLen)
	if err != nil {
		return err
	}
	if v := h[len(snifferMagic)+6:]; string(h[:len(snifferMagic)]) != snifferMagic || string(v[9:12]) != "\x01\x01\x01" {
		return errors.New("a kind of Sniffer file that cannot be read; convert it with 'editcap -F pcapng'")
	}
	r.next = func(rec *Record) error {
		for {
			h, err := r.take(6)
			if err != nil {
				return err
			}
			kind := le.Uint16(h)
			if kind == endRecord {
				return io.EOF
			}
			b, err := r.more(int(le.Uint16(h[2:])))
			if err != nil {
				return err
			}
			if kind != frameRecord {
				continue
			}
			if len(b) < frameLen || int(le.Uint16(b[6:])) > len(b)-frameLen {
				return fmt.Errorf("%w: a frame is longer than its record", errDamaged)
			}
			ticks := int64(le.Uint32(b)) | int64(b[4])<<32
			*rec = Record{
				Nanos: ticks*tickPicos/1000 + int64(b[5])*dayNanos,
				Link:  linkEthernet, Data: b[frameLen:][:le.Uint16(b[6:])], Length: int(le.Uint16(b[10:])),
			}
			return nil
		}
	}
	return nil
}
