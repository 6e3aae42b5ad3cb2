package bpf

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"rocelab/dataplane/wire"

	"github.com/cilium/ebpf"
)

// Limits of the program's 64-bit arithmetic.
const (
	MaxMarkBufferBytes = 2 << 30
	MinMarkRateBps     = 100_000
)

// The scheduling tiers of queue.h.
const (
	tierStrict = iota
	tierWeighted
	tierRest
)

// The flaws of flaws.h.
const (
	flawTruncated = iota + 1
	flawIPHeader
	flawUDPLength
	flawBTH
	flaws
)

// weightScale is the weight of a priority that has all of the link.
const weightScale = 1 << 12

// MarkSettings describes the switch port that a Marker stands in for, the same in both directions.
type MarkSettings struct {
	RateBps int64
	// BufferBytes is for each direction. It is handed out in cells of CellBytes; 0 counts bytes.
	BufferBytes, CellBytes int64
	// DSCP gives an IP packet's priority, unless TrustPCP is set. PCP gives that of any other tagged frame.
	DSCP       [64]uint8
	PCP        [8]uint8
	TrustPCP   bool
	Priorities [8]MarkPriority
	// DropNotECT drops a Not-ECT frame where another would be marked.
	DropNotECT bool
}

// MarkPriority is one queue's curve, and its claim on the link.
type MarkPriority struct {
	Marks                bool
	KminBytes, KmaxBytes int64
	Pmax                 float64
	// A priority that is not Strict and has no Weight (0 to 1) gets what the others leave.
	Strict bool
	Weight float64
}

// MarkPort is one of a Marker's two interfaces, which are in one namespace.
type MarkPort struct {
	Ifindex int
	// MaxFrame is the longest frame that may leave by it, without FCS.
	MaxFrame int
}

// MarkCounts is the state of one egress port. Bytes include the FCS.
type MarkCounts struct {
	// Offered is all that the other port received.
	OfferedFrames, OfferedBytes uint64
	Queues                      [8]MarkQueue
	// PeakBytes is the most that the queues have held together since Counts was last called.
	PeakBytes uint64
	// Pauses is the PFC frames passed on that stop some priority, and Resumes the others.
	Pauses, Resumes, PFCBytes uint64
	// Frames dropped, by reason.
	BufferFull, NotECT, TooLong, LinkDown uint64
	// Malformed counts the offered frames with unsound headers. They go on like any other.
	Malformed MarkFlaws
}

// MarkFlaws counts frames by the error that package wire gives for them: ErrTruncated and so on.
type MarkFlaws struct {
	Truncated, IPHeader, UDPLength, BTH uint64
}

// MarkQueue is the state of one virtual queue.
type MarkQueue struct {
	DepthBytes            uint64
	SentFrames, SentBytes uint64
	// Capable frames met the curve with ECT(0) or ECT(1); Marked of them left with CE.
	Capable, Marked uint64
	// Pauses is the PFC frames passed on that stop this priority.
	Pauses uint64
}

// Marker is the program that forwards between two interfaces, and marks CE by
// the depth that a slower port's queue would have. It needs Linux 5.18.
type Marker struct {
	objects markObjects

	mu       sync.Mutex
	settings markSettings
}

// check reports settings that are beyond the program.
func (s MarkSettings) check() error {
	if s.RateBps < MinMarkRateBps {
		return fmt.Errorf("a rate of %d b/s is too low to mark in the kernel; the least is 100Kbps", s.RateBps)
	}
	if s.BufferBytes < 0 || s.BufferBytes > MaxMarkBufferBytes {
		return fmt.Errorf("a buffer of %d bytes cannot be marked in the kernel; use 0 to 2GiB", s.BufferBytes)
	}
	for i, p := range s.Priorities {
		if p.Marks && !(0 <= p.KminBytes && p.KminBytes <= p.KmaxBytes && 0 <= p.Pmax && p.Pmax <= 1) {
			return fmt.Errorf("priority %d has kmin %d, kmax %d and pmax %v; a curve has kmin from 0 to kmax, and pmax from 0 to 1", i, p.KminBytes, p.KmaxBytes, p.Pmax)
		}
	}
	if highest := max(slices.Max(s.DSCP[:]), slices.Max(s.PCP[:])); int(highest) >= len(s.Priorities) {
		return fmt.Errorf("a DSCP or PCP leads to priority %d; use 0 to 7", highest)
	}
	return nil
}

// NewMarker loads the program. Attach it to both ports.
func NewMarker(ports [2]MarkPort, settings MarkSettings) (*Marker, error) {
	spec, err := loadMark()
	if err != nil {
		return nil, err
	}
	m := new(Marker)
	if err := load(spec, &m.objects); err != nil {
		return nil, err
	}
	for i, port := range ports {
		m.settings.Ports[i].Ifindex, m.settings.Ports[i].MaxFrame = uint32(port.Ifindex), uint32(port.MaxFrame)
	}
	m.settings.Extensions = extensions()
	if err := m.Configure(settings); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// extensions has the bytes that must follow the BTH, by opcode. A CNP may lack its reserved ones.
func extensions() (lengths [256]uint8) {
	size := func(op wire.Opcode) int { return int((&wire.Packet{Kind: wire.RoCE, IPVersion: 6, Opcode: op}).Size()) }
	for op := range lengths {
		lengths[op] = uint8(size(wire.Opcode(op)) - size(wire.SendOnly))
	}
	lengths[wire.CNP] = 0
	return lengths
}

// Configure changes the settings between two frames. The queues keep their depths.
func (m *Marker) Configure(s MarkSettings) error {
	if err := s.check(); err != nil {
		return err
	}
	return m.change(func(to *markSettings) {
		to.RateKbps = uint64(s.RateBps+500) / 1000
		to.MaxElapsedNs = 1 << 61 / to.RateKbps
		to.Buffer, to.Cell = uint64(s.BufferBytes), uint64(max(s.CellBytes, 1))
		to.Dscp, to.Pcp = s.DSCP, s.PCP
		to.TrustPcp, to.DropNotEct = flag(s.TrustPCP), flag(s.DropNotECT)
		for i, p := range s.Priorities {
			class := &to.Classes[i]
			class.Marks = uint32(flag(p.Marks))
			class.Kmin, class.Kmax = uint64(p.KminBytes), uint64(p.KmaxBytes)
			class.Pmax = uint64(math.Round(p.Pmax * (1 << 32)))
			class.Tier, class.Weight = tierRest, weightScale
			if p.Strict {
				class.Tier = tierStrict
			} else if p.Weight > 0 {
				class.Tier, class.Weight = tierWeighted, uint32(max(math.Round(min(p.Weight, 1)*weightScale), 1))
			}
			class.Cost = weightScale * weightScale / class.Weight
		}
	})
}

// SetDown says whether port 0 or 1 has lost its link. Frames for it are then
// dropped and counted, where the kernel would lose them without a trace.
func (m *Marker) SetDown(port int, down bool) error {
	return m.change(func(to *markSettings) { to.Ports[port].Down = uint32(flag(down)) })
}

// SetHalted stops or resumes the forwarding and the counting. While they are
// stopped, the counts can be held against the interfaces' own.
func (m *Marker) SetHalted(halted bool) error {
	return m.change(func(to *markSettings) { to.Halted = flag(halted) })
}

func (m *Marker) change(edit func(*markSettings)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.settings)
	if err := m.objects.Settings.Put(uint32(0), &m.settings); err != nil {
		return fmt.Errorf("give the XDP program its settings: %w", err)
	}
	return nil
}

func flag(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// Attach puts the program on an interface of the calling thread's network
// namespace: in the driver if that has XDP, else in generic mode.
func (m *Marker) Attach(ifindex int) (*Attachment, error) {
	return attach(m.objects.RocelabMark, ifindex)
}

// AttachGeneric puts it on in generic mode, from which frames can go to any interface.
func (m *Marker) AttachGeneric(ifindex int) (*Attachment, error) {
	return attachGeneric(m.objects.RocelabMark, ifindex, errors.ErrUnsupported)
}

// Counts reads both ports, with their depths as of now.
func (m *Marker) Counts() (counts [2]MarkCounts, err error) {
	const shortestFrame = 14
	if _, err := m.objects.RocelabDrain.Run(&ebpf.RunOptions{Data: make([]byte, shortestFrame)}); err != nil {
		return counts, fmt.Errorf("bring the virtual queues up to date: %w", err)
	}
	var malformed [2][flaws]uint64
	if err := m.objects.Malformed.Get(&malformed); err != nil {
		return counts, fmt.Errorf("read the XDP counters: %w", err)
	}
	for i, n := range malformed {
		var p markPort
		if err := m.objects.Ports.LookupWithFlags(uint32(i), &p, ebpf.LookupLock); err != nil {
			return counts, fmt.Errorf("read the XDP counters: %w", err)
		}
		counts[i] = MarkCounts{
			OfferedFrames: p.ReceivedFrames, OfferedBytes: p.ReceivedBytes, PeakBytes: p.LastPeak,
			Pauses: p.Pauses, Resumes: p.Resumes, PFCBytes: p.PfcBytes,
			BufferFull: p.BufferFull, NotECT: p.NotEct, TooLong: p.TooLong, LinkDown: p.LinkDown,
			Malformed: MarkFlaws{Truncated: n[flawTruncated], IPHeader: n[flawIPHeader], UDPLength: n[flawUDPLength], BTH: n[flawBTH]},
		}
		for j, q := range p.Queues {
			counts[i].Queues[j] = MarkQueue{
				DepthBytes: q.Held, SentFrames: q.SentFrames, SentBytes: q.SentBytes,
				Capable: q.Capable, Marked: q.Marked, Pauses: q.Pauses,
			}
		}
	}
	return counts, nil
}

// Close unloads the program, once no Attachment holds it.
func (m *Marker) Close() error { return m.objects.Close() }
