package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf/ringbuf"
)

// ProbeFlow is the frames from one address to a QP at another. IPv4 addresses are
// in their IPv6-mapped form. For IP traffic that is not RC, QP is 1<<31 plus the DSCP.
type ProbeFlow struct {
	Src, Dst [16]byte
	QP       uint32
}

// ProbeOrders say what a Probe marks and reports. It always reports CNPs, NAKs,
// pauses, and RC frames that arrive with CE.
type ProbeOrders struct {
	// Everything is how many RoCEv2 frames to report in a row, before sampling begins.
	Everything uint32
	// Spacing is the least time between two samples of a flow, and FocusSpacing that for Focus.
	Spacing, FocusSpacing time.Duration
	Focus                 ProbeFlow
	// The next Marks data frames of each flow in Mark get CE.
	Mark  [2]ProbeFlow
	Marks uint32
	// Spare has a bit for each RC opcode that is not to be marked, and 32 bits higher for the same with AckReq.
	Spare uint64
	// Recode gives those frames the codepoint ECN in place of CE, unless they came
	// with CE. They are reported as they leave, and not as Marked.
	Recode bool
	ECN    uint8
}

// ProbeReport is one frame as it arrived.
type ProbeReport struct {
	// At is on CLOCK_MONOTONIC.
	At           time.Duration
	Port, Length int
	// Marked is set if it left with CE that the Probe set.
	Marked bool
	// Counted is set for data. Frames and Bytes are then its flow's totals, with
	// FCS, preamble and gap, and Marks its marks since the last Order.
	Counted              bool
	Frames, Bytes, Marks uint64
	// First is up to 128 bytes of it, valid until the next report.
	First []byte
}

// Probe is the program that forwards between two interfaces, takes CNPs off the
// link, marks the frames that it is told to, and reports. It needs Linux 5.18.
type Probe struct {
	objects probeObjects
	orders  probeOrders
	ring    *ringbuf.Reader
	record  ringbuf.Record
}

// NewProbe loads the program, which reports next to nothing until it has orders. Attach it to both interfaces.
func NewProbe(ifindexes [2]int) (*Probe, error) {
	spec, err := loadProbe()
	if err != nil {
		return nil, err
	}
	p := new(Probe)
	if err := load(spec, &p.objects); err != nil {
		return nil, err
	}
	p.orders.Ifindex = [2]uint32{uint32(ifindexes[0]), uint32(ifindexes[1])}
	if p.ring, err = ringbuf.NewReader(p.objects.Reports); err != nil {
		p.objects.Close()
		return nil, fmt.Errorf("map the XDP program's reports: %w", err)
	}
	// With a deadline in the past, a read takes what is there and never waits.
	p.ring.SetDeadline(time.Unix(1, 0))
	if err := p.Order(ProbeOrders{Spacing: time.Second}); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (f ProbeFlow) key() (k probeFlow) {
	for i := range k.Src {
		k.Src[i], k.Dst[i] = binary.NativeEndian.Uint32(f.Src[4*i:]), binary.NativeEndian.Uint32(f.Dst[4*i:])
	}
	k.Qp = f.QP
	return k
}

// Order replaces the orders between two frames.
func (p *Probe) Order(o ProbeOrders) error {
	to := &p.orders
	to.Serial++
	to.SpacingNs, to.FocusSpacingNs, to.Marks = uint64(o.Spacing), uint64(o.FocusSpacing), o.Marks
	to.Spare, to.Recode, to.Ecn = o.Spare, uint32(flag(o.Recode)), uint32(o.ECN)
	to.Focus, to.Mark = o.Focus.key(), [2]probeFlow{o.Mark[0].key(), o.Mark[1].key()}
	if err := errors.Join(p.objects.Orders.Put(uint32(0), to), p.objects.Everything.Set(int64(o.Everything))); err != nil {
		return fmt.Errorf("give the XDP program its orders: %w", err)
	}
	return nil
}

// SetHalted stops or resumes the forwarding. While it is stopped, Forwarded can be held against the interfaces' own counts.
func (p *Probe) SetHalted(halted bool) error {
	p.orders.Halted = uint32(flag(halted))
	if err := p.objects.Orders.Put(uint32(0), &p.orders); err != nil {
		return fmt.Errorf("give the XDP program its orders: %w", err)
	}
	return nil
}

// The layout of struct report.
const (
	reportHeader = 40
	reportSnap   = 128
	// reportRecord includes the ring's own header.
	reportRecord = 8 + reportHeader + reportSnap
)

// Read hands over the reports that wait, and no later ones, so that it ends however fast they come.
func (p *Probe) Read(take func(*ProbeReport)) error {
	var r ProbeReport
	for left := p.ring.AvailableBytes() / reportRecord; left > 0; {
		if err := p.ring.ReadInto(&p.record); errors.Is(err, os.ErrDeadlineExceeded) {
			continue // it tells of the last time that the ring was empty
		} else if err != nil {
			return fmt.Errorf("read the XDP program's reports: %w", err)
		}
		b, word := p.record.RawSample, binary.NativeEndian.Uint64
		r.At, r.Frames, r.Bytes, r.Marks = time.Duration(word(b)), word(b[8:]), word(b[16:]), word(b[24:])
		r.Length, r.Port, r.Marked, r.Counted = int(binary.NativeEndian.Uint32(b[32:])), int(b[36]), b[37] != 0, b[38] != 0
		r.First = b[reportHeader:][:min(r.Length, reportSnap)]
		take(&r)
		left--
	}
	return nil
}

// Lost counts the reports for which there was no room.
func (p *Probe) Lost() (lost uint64, err error) {
	if err := p.objects.Lost.Get(&lost); err != nil {
		return 0, fmt.Errorf("read the XDP counters: %w", err)
	}
	return lost, nil
}

// Forwarded counts the frames handed to the kernel, by the interface that they were to leave by.
func (p *Probe) Forwarded() (frames [2]uint64, err error) {
	if err := p.objects.Forwarded.Get(&frames); err != nil {
		return frames, fmt.Errorf("read the XDP counters: %w", err)
	}
	return frames, nil
}

// Attach puts the program on an interface of the calling thread's network
// namespace: in the driver if that has XDP, else in generic mode.
func (p *Probe) Attach(ifindex int) (*Attachment, error) {
	return attach(p.objects.RocelabProbe, ifindex)
}

// AttachGeneric puts it on in generic mode, from which frames can go to any interface.
func (p *Probe) AttachGeneric(ifindex int) (*Attachment, error) {
	return attachGeneric(p.objects.RocelabProbe, ifindex, errors.ErrUnsupported)
}

// Close unloads the program, once no Attachment holds it.
func (p *Probe) Close() error { return errors.Join(p.ring.Close(), p.objects.Close()) }
