package netdev

import (
	"errors"
	"maps"
	"net/netip"
	"sync"
	"time"

	"rocelab/bpf"
	"rocelab/dataplane/xsk"
	"rocelab/lab/internal/host/words"
)

// Ring sizes, in frames of the full MTU.
const (
	// LockstepFrames suits a driver that waits for its frames. The kernel fills
	// every chunk in turn, so more would only push the rest out of the cache.
	LockstepFrames = 32
	// RealtimeFrames rides out a stall of 8 ms at 0.5 million frames a second.
	RealtimeFrames = 4096
)

// Errors of Kick and Flush. After ErrDown the port works again once the interface is up.
var (
	ErrDown = xsk.ErrDown
	ErrGone = xsk.ErrGone
)

// Options says how to open a Port.
type Options struct {
	// Frames is how many received frames can wait on each queue; zero means
	// 128. As many can wait to be sent, up to 1024.
	Frames int
	// Only, if not empty, limits the port to PFC frames, QCN's messages, and RoCEv2
	// packets for these addresses. The rest goes to the host's stack.
	Only []netip.Addr
	// BusyPoll has Receive run the driver, for a caller that spins.
	BusyPoll bool
	// Force lets Take have an interface that carries the default route or another XDP program.
	Force bool
	// Kept, if above zero, has the ports of one OpenAll or TakeAll share a UMEM
	// where they can, with room for so many frames between Keep and Forward.
	Kept int

	umem *xsk.UMEM
}

// Mode is how a port's frames get past the kernel.
type Mode struct {
	// Native is false where XDP runs in the slower generic mode.
	Native   bool
	ZeroCopy bool
	Queues   int
}

// Stats is what a port's XDP program counted, and what the host lost.
type Stats struct {
	// Steered frames went to the port's sockets, and Passed to the host's stack.
	Steered, Passed uint64
	Lost            Losses
	Link            Link
	// Balanced is set once every frame sent has left the interface or is in Lost. See Settle.
	Balanced bool
}

// Losses counts the frames that the host lost, by reason.
type Losses struct {
	xsk.Losses
	// RxNoSocket arrived on a queue that was added after the port was opened.
	RxNoSocket uint64
	// RxDriver were dropped by a NIC before XDP saw them.
	RxDriver uint64
	// TxUnconfirmed were taken by the kernel, and the interface never counted them as sent.
	TxUnconfirmed uint64
}

// Total is the frames lost for any reason.
func (l Losses) Total() uint64 {
	return l.RxNoBuffer + l.RxRingFull + l.RxNoSocket + l.RxDriver + l.TxDropped + l.TxDown + l.TxInvalid + l.TxUnconfirmed
}

// ByReason gives the reasons that lost frames, under names fit for JSON and metrics.
func (l Losses) ByReason() map[string]uint64 {
	reasons := map[string]uint64{
		words.RxNoBuffer: l.RxNoBuffer, words.RxRingFull: l.RxRingFull, words.RxNoSocket: l.RxNoSocket,
		words.RxDriver: l.RxDriver, words.TxDropped: l.TxDropped, words.TxLinkDown: l.TxDown, words.TxInvalid: l.TxInvalid,
		words.TxUnconfirmed: l.TxUnconfirmed,
	}
	maps.DeleteFunc(reasons, func(_ string, n uint64) bool { return n == 0 })
	return reasons
}

// Port is an interface with the XDP program on it and a socket on each queue.
// One goroutine may receive while another sends; Stats may be called from any.
type Port struct {
	// sockets[0] also sends, which keeps frames in order.
	sockets []*xsk.Socket
	// current is the socket being read, and streak the frames read from it in a row.
	current, streak int

	name       string
	mac        [6]byte
	mtu        int
	steer      *bpf.Steer
	attachment *bpf.Attachment
	claim      *Claim
	// early is the frames that arrived before the sockets were bound.
	early  uint64
	polled *Poller

	gauge *gauge
	// books guards the ledger, so that readings are entered in the order in which they were taken.
	books  sync.Mutex
	ledger Ledger
}

// queueTurn is how many frames one queue yields before the next is looked at.
const queueTurn = 32

// Name is the interface's name.
func (p *Port) Name() string { return p.name }

// MAC is the interface's address.
func (p *Port) MAC() [6]byte { return p.mac }

// MTU is the interface's MTU when the port was opened.
func (p *Port) MTU() int { return p.mtu }

// Mode reports what the driver granted.
func (p *Port) Mode() Mode {
	return Mode{Native: p.attachment.Generic() == nil, ZeroCopy: p.sockets[0].ZeroCopy(), Queues: len(p.sockets)}
}

// Send copies a frame, without FCS, into the queue that Kick and Flush empty.
// It returns false if there is no room.
func (p *Port) Send(frame []byte) bool { return p.sockets[0].Send(frame) }

// UMEM is the one that the port shares, or nil. Keep and Forward are for a port that has one.
func (p *Port) UMEM() *xsk.UMEM { return p.sockets[0].UMEM() }

// Keep is that of the socket whose frame Receive has just returned.
func (p *Port) Keep() bool { return p.sockets[p.current].Keep() }

// Forward is Send without the copy, for a frame that a port of the same UMEM has kept.
func (p *Port) Forward(frame []byte) bool { return p.sockets[0].Forward(frame) }

// Pending is the number of frames sent since the queue was last seen empty.
func (p *Port) Pending() int { return p.sockets[0].Pending() }

// Kick hands the kernel what it takes without waiting; on a veth, everything.
func (p *Port) Kick() error { return p.sockets[0].Kick() }

// Flush kicks until the queue is empty, for 5 s at most. A frame that the
// driver drops is no error: it is counted in Stats.
func (p *Port) Flush() error { return p.sockets[0].Flush() }

// Receive returns the next frame, or nil if none waits. The caller may change
// its bytes, which are valid until the next call.
func (p *Port) Receive() []byte {
	if len(p.sockets) == 1 {
		return p.sockets[0].Receive()
	}
	for range len(p.sockets) + 1 {
		if p.streak < queueTurn {
			if frame := p.sockets[p.current].Receive(); frame != nil {
				p.streak++
				return frame
			}
		}
		p.current, p.streak = (p.current+1)%len(p.sockets), 0
	}
	return nil
}

// Waiting is how many frames Receive could return now.
func (p *Port) Waiting() (frames int) {
	for _, s := range p.sockets {
		frames += s.Waiting()
	}
	return frames
}

// FDs are the descriptors to poll for POLLIN, once Receive has returned nil.
func (p *Port) FDs() []int {
	fds := make([]int, len(p.sockets))
	for i, s := range p.sockets {
		fds[i] = s.FD()
	}
	return fds
}

// Stats reads the counters. It makes system calls, so keep it off the hot path.
func (p *Port) Stats() (Stats, error) {
	p.books.Lock()
	defer p.books.Unlock()
	counts, err := p.steer.Counts()
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{Steered: counts.Steered, Passed: counts.Passed, Lost: Losses{RxNoSocket: counts.NoSocket - p.early}}
	for _, s := range p.sockets {
		lost, err := s.Losses()
		if err != nil {
			return Stats{}, err
		}
		stats.Lost.RxNoBuffer += lost.RxNoBuffer
		stats.Lost.RxRingFull += lost.RxRingFull
		stats.Lost.TxDropped += lost.TxDropped
		stats.Lost.TxDown += lost.TxDown
		stats.Lost.TxInvalid += lost.TxInvalid
	}
	if stats.Link, err = p.gauge.Link(); err != nil {
		return Stats{}, err
	}
	stats.Lost.RxDriver = stats.Link.Overruns(stats.Passed)
	stats.Lost = p.ledger.Enter(time.Now(), stats.Link, stats.Lost, p.sockets[0].Offered())
	stats.Balanced = p.ledger.Balanced()
	return stats, nil
}

// Close takes the program off, frees the sockets, and puts back what Take
// changed. It may be repeated.
func (p *Port) Close() error {
	if p == nil {
		return nil
	}
	var err error
	if p.attachment != nil {
		err = p.attachment.Close()
	}
	err = errors.Join(err, Each(len(p.sockets), func(i int) error { return p.sockets[i].Close() }))
	if p.steer != nil {
		err = errors.Join(err, p.steer.Close())
	}
	if p.claim != nil {
		err = errors.Join(err, p.claim.Release())
	}
	return err
}

// Interface names an interface.
type Interface struct {
	Namespace *Namespace
	Name      string
}

// OpenAll opens a port on each interface, concurrently. It opens all or none.
func OpenAll(interfaces []Interface, options Options) ([]*Port, error) {
	return all(interfaces, options, Open)
}

func all(interfaces []Interface, options Options, open func(*Namespace, string, Options) (*Port, error)) ([]*Port, error) {
	if options.Kept > 0 {
		options.umem = sharedUMEM(interfaces, options)
	}
	ports := make([]*Port, len(interfaces))
	err := Each(len(ports), func(i int) (err error) {
		ports[i], err = open(interfaces[i].Namespace, interfaces[i].Name, options)
		return err
	})
	if err != nil {
		_ = CloseAll(ports)
		return nil, err
	}
	return ports, nil
}

// CloseAll closes the ports concurrently; each sleeps in the kernel for some 15 ms.
func CloseAll(ports []*Port) error {
	return Each(len(ports), func(i int) error { return ports[i].Close() })
}
