// Package xsk sends and receives Ethernet frames through AF_XDP sockets, in
// batches and without allocating. A frame may span several chunks of memory
// (multi-buffer); callers always see it in one piece.
package xsk

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"
	"syscall"
	"time"
)

// Errors of Kick and Flush.
var (
	// ErrDown means that the interface is down. Until it is up again,
	// Send counts its frames as lost; those already queued leave then.
	ErrDown = errors.New("the interface is down")
	// ErrGone means that the interface was deleted or moved. The socket is of no more use.
	ErrGone = errors.New("the interface is gone")
	// ErrStalled means that the driver has stopped taking frames.
	ErrStalled = errors.New("the interface takes no frames")
)

const (
	maxReleaseBatch = 32
	stallLimit      = 5 * time.Second
	minFrame        = 14
	maxFrames       = 1 << 16
)

// Options sizes a socket.
type Options struct {
	// Queue is the interface's queue to bind to.
	Queue int
	// MaxFrame is the longest frame to carry, without FCS; zero means 1522.
	MaxFrame int
	// RxFrames and TxFrames are how many frames of that length can wait each way; zero means 128.
	RxFrames, TxFrames int
	// Copy forgoes zero-copy. It is needed where the XDP program is in generic mode.
	Copy bool
	// BusyPoll has Receive and Kick run the driver themselves (Linux 5.11).
	BusyPoll bool
	// UMEM, if set, is shared with other sockets where the kernel allows (Linux 5.10).
	// Otherwise the socket has memory of its own.
	UMEM *UMEM
}

// Losses counts the frames that a socket lost, by reason.
type Losses struct {
	// RxNoBuffer found no free chunk, or were too long for the socket.
	RxNoBuffer uint64
	// RxRingFull found the receive ring full.
	RxRingFull uint64
	// TxDropped were dropped by the driver: no carrier, a full queue, or above the MTU.
	TxDropped uint64
	// TxDown were sent while the interface was down or gone.
	TxDown uint64
	// TxInvalid were shorter than an Ethernet header or longer than MaxFrame.
	TxInvalid uint64
}

// Socket is an AF_XDP socket. One goroutine may receive while another sends;
// Losses may be called from any.
type Socket struct {
	fd       int
	mappings [][]byte
	// own is umem, where that is for this socket to unmap.
	umem, own []byte
	shared    *UMEM
	layout
	zeroCopy, busyPoll bool

	rx   ring[descriptor]
	fill ring[uint64]
	// arrived is the kernel's end of rx when last read, and released ours when last stored.
	arrived, released uint32
	joined            []byte

	tx        ring[descriptor]
	completed ring[uint64]
	// free is a stack, so that the chunks in use stay in the cache.
	free    []uint64
	pending int
	// forwarded are not yet in offered, since an atomic add for each would wait for every store before it.
	forwarded uint64
	down      bool

	offered, txDropped, txDown, txInvalid atomic.Uint64
}

// layout divides a socket's memory: the receive chunks, then the transmit chunks.
type layout struct {
	maxFrame, chunk    int
	rxChunks, txChunks int
	multiBuffer        bool
	// releaseBatch is how many received chunks go back to the kernel at a time.
	releaseBatch uint32
}

func (o Options) layout() (layout, error) {
	l := layout{maxFrame: cmp.Or(o.MaxFrame, 1522), chunk: 2048}
	if l.maxFrame > l.chunk-packetHeadroom {
		// A chunk is at most a page.
		l.chunk = 4096
	}
	room := l.chunk - packetHeadroom
	if l.maxFrame < minFrame || l.maxFrame > maxFragments*room {
		return l, fmt.Errorf("frames of %d bytes: AF_XDP carries %d to %d", l.maxFrame, minFrame, maxFragments*room)
	}
	rx, tx := cmp.Or(o.RxFrames, 128), cmp.Or(o.TxFrames, 128)
	if min(rx, tx) < 0 || max(rx, tx) > maxFrames {
		return l, fmt.Errorf("rings of %d and %d frames: each holds 1 to %d", rx, tx, maxFrames)
	}
	perFrame := divideUp(l.maxFrame, room)
	l.multiBuffer = perFrame > 1
	// Chunks that were read and not yet released must not count against RxFrames.
	l.releaseBatch = uint32(min(divideUp(rx, 4), maxReleaseBatch))
	l.rxChunks = (rx+1)*perFrame + int(l.releaseBatch)
	l.txChunks = tx * divideUp(l.maxFrame, l.chunk)
	return l, nil
}

// Memory is the bytes that such a socket locks, or zero if Open would refuse the options.
func (o Options) Memory() int {
	l, _ := o.layout()
	return l.memory()
}

// memory is the chunks, in whole pages.
func (l layout) memory() int { return wholePages((l.rxChunks + l.txChunks) * l.chunk) }

func wholePages(bytes int) int {
	page := syscall.Getpagesize()
	return divideUp(bytes, page) * page
}

func divideUp(n, by int) int { return (n + by - 1) / by }

// ringSize is the power of two that holds every chunk, so that no ring can overflow.
func ringSize(chunks int) int { return 1 << bits.Len(uint(chunks-1)) }

// stock hands the receive chunks, from first on, to the kernel and keeps the rest for sending.
func (s *Socket) stock(first int) {
	for i := range s.rxChunks {
		s.fill.push(uint64((first + i) * s.chunk))
	}
	s.fill.producer.Store(s.fill.next)
	s.free = make([]uint64, s.txChunks)
	for i := range s.free {
		s.free[i] = uint64((first + s.rxChunks + i) * s.chunk)
	}
}

// FD is the descriptor to poll for POLLIN, once Receive has returned nil.
func (s *Socket) FD() int { return s.fd }

// ZeroCopy reports whether the driver reads and writes the socket's memory itself.
func (s *Socket) ZeroCopy() bool { return s.zeroCopy }

// Receive returns the next frame, or nil if none waits. The caller may change
// its bytes, which are valid until the next call.
func (s *Socket) Receive() []byte {
	if s.rx.next-s.released >= s.releaseBatch {
		s.release()
	}
	if s.rx.next == s.arrived && !s.look() {
		return nil
	}
	if s.rx.at(s.rx.next).options&continued != 0 {
		return s.join()
	}
	return s.take()
}

// Waiting is how many frames Receive could return now.
func (s *Socket) Waiting() (frames int) {
	s.arrived = s.rx.producer.Load()
	if !s.multiBuffer {
		return int(s.arrived - s.rx.next)
	}
	for i := s.rx.next; i != s.arrived; i++ {
		if s.rx.at(i).options&continued == 0 {
			frames++
		}
	}
	return frames
}

// look reports whether more has arrived. If not, the caller may go to sleep,
// so the kernel first gets back every chunk.
func (s *Socket) look() bool {
	if s.arrived = s.rx.producer.Load(); s.arrived != s.rx.next {
		return true
	}
	if s.released != s.rx.next {
		s.release()
	}
	if s.busyPoll || s.fill.asleep() {
		wakeReceiver(s.fd)
		s.arrived = s.rx.producer.Load()
	}
	return s.arrived != s.rx.next
}

// take returns the next chunk. It is entered in the fill ring at once, but the
// kernel cannot reuse it before a later Receive calls release.
func (s *Socket) take() []byte {
	d := s.rx.pop()
	s.fill.push(s.chunkAt(d.addr))
	end := d.addr + uint64(d.len)
	return s.umem[d.addr:end:end]
}

func (s *Socket) chunkAt(addr uint64) uint64 { return addr &^ uint64(s.chunk-1) }

func (s *Socket) release() {
	s.released = s.rx.next
	s.rx.consumer.Store(s.rx.next)
	s.fill.producer.Store(s.fill.next)
}

// join copies a frame of several chunks into one piece, if its last has arrived.
func (s *Socket) join() []byte {
	s.arrived = s.rx.producer.Load()
	last := s.rx.next
	for s.rx.at(last).options&continued != 0 {
		if last++; last == s.arrived {
			return nil
		}
	}
	s.joined = s.joined[:0]
	for s.rx.next != last+1 {
		s.joined = append(s.joined, s.take()...)
	}
	return s.joined
}

// Send copies a frame into the queue that Kick and Flush empty, and reports
// whether there was room. A frame that can never leave is counted as lost.
func (s *Socket) Send(frame []byte) bool {
	if s.loses(frame) {
		return true
	}
	if !s.hasRoom(frame) {
		return false
	}
	for len(frame) > 0 {
		d := descriptor{addr: s.takeFree()}
		d.len = uint32(copy(s.umem[d.addr:d.addr+uint64(s.chunk)], frame))
		if frame = frame[d.len:]; len(frame) > 0 {
			d.options = continued
		}
		s.tx.push(d)
	}
	s.pending++
	s.offered.Add(1)
	return true
}

// loses counts a frame that can never leave, and reports whether it did.
func (s *Socket) loses(frame []byte) bool {
	var reason *atomic.Uint64
	switch {
	case len(frame) < minFrame || len(frame) > s.maxFrame:
		reason = &s.txInvalid
	case s.down && s.kick() != nil:
		reason = &s.txDown
	default:
		return false
	}
	s.offered.Add(1)
	reason.Add(1)
	return true
}

func (s *Socket) hasRoom(frame []byte) bool {
	if len(frame) > len(s.free)*s.chunk {
		s.reclaim()
	}
	return len(frame) <= len(s.free)*s.chunk
}

func (s *Socket) takeFree() (addr uint64) {
	top := len(s.free) - 1
	addr, s.free = s.free[top], s.free[:top]
	return addr
}

// Offered is the frames that Send has taken, and those that Forward had by the last Kick.
// A frame is counted here before it can be in Losses, or in the interface's own
// counters. It may be called from any goroutine.
func (s *Socket) Offered() uint64 { return s.offered.Load() }

// reclaim takes back the chunks that the kernel has finished sending.
func (s *Socket) reclaim() {
	done := s.completed.producer.Load()
	if done == s.completed.next {
		return
	}
	for s.completed.next != done {
		s.free = append(s.free, s.chunkAt(s.completed.pop()))
	}
	s.completed.consumer.Store(done)
}

// Pending is the number of frames sent since the queue was last seen empty.
func (s *Socket) Pending() int { return s.pending }

// Kick gives the kernel as much of the queue as it takes without waiting.
// If Pending is then above zero, call it again soon.
func (s *Socket) Kick() error {
	if s.pending == 0 {
		return nil
	}
	return s.kick()
}

func (s *Socket) kick() error {
	s.down = false
	if s.forwarded > 0 {
		s.offered.Add(s.forwarded)
		s.forwarded = 0
	}
	s.tx.producer.Store(s.tx.next)
	for taken := s.tx.consumer.Load(); taken != s.tx.next; {
		var errno syscall.Errno
		// Only a zero-copy driver comes for frames by itself.
		if !s.zeroCopy || s.busyPoll || s.tx.asleep() {
			errno = wakeSender(s.fd)
		}
		s.reclaim()
		switch errno {
		case 0, syscall.EAGAIN, syscall.ENOBUFS, syscall.ENOMEM, syscall.EINTR:
		case syscall.EBUSY:
			if !s.zeroCopy {
				// The kernel stops at a frame that the driver dropped.
				s.txDropped.Add(1)
				taken = s.tx.consumer.Load()
				continue
			}
		case syscall.ENETDOWN:
			s.down, s.pending = true, 0
			return ErrDown
		case syscall.ENXIO:
			s.down, s.pending = true, 0
			return ErrGone
		default:
			return fmt.Errorf("send on an AF_XDP socket: %w", errno)
		}
		before := taken
		if taken = s.tx.consumer.Load(); taken == before {
			s.pending = max(s.pending, 1)
			return nil
		}
	}
	s.pending = 0
	return nil
}

// Flush kicks until the queue is empty. It gives up with ErrStalled after 5 s.
func (s *Socket) Flush() error {
	var deadline time.Time
	for {
		if err := s.Kick(); err != nil || s.pending == 0 {
			return err
		}
		if now := time.Now(); deadline.IsZero() {
			deadline = now.Add(stallLimit)
		} else if now.After(deadline) {
			return ErrStalled
		}
		pause()
	}
}
