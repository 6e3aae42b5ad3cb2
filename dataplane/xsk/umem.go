package xsk

import (
	"math/bits"
	"sync"
	"unsafe"
)

// UMEM is memory that sockets share, so that a frame which one has received can
// be sent by another without a copy: see Keep and Forward. It comes with the
// first socket that is opened on it, and goes with the last.
//
// A chunk only ever changes hands for another. Each socket so has as many to
// receive and to send with as it would alone, whatever the others do.
// Keep, Forward and Release belong to one goroutine.
type UMEM struct {
	chunk, chunks int
	bytes         []byte
	// spare are the chunks that no socket has and no frame is kept in.
	spare []uint64

	// opening guards the rest.
	opening sync.Mutex
	members []*Socket
	// dealt is the chunks that have gone to the spares and to sockets.
	dealt, spares int
	copyMode      bool
}

// maxMembers bounds the kernel's own memory: for each socket it keeps some 128
// bytes about every chunk of the whole UMEM.
const maxMembers = 16

// Keep fetches the headers of the frame that is lookAhead behind the next.
const lookAhead, headers = 7, 128

// NewUMEM has room for these sockets, and for a number of kept frames. It is
// nil where they cannot share: if they are over 16, if their chunks differ in
// size, or if a frame may need more than one.
func NewUMEM(kept int, sockets ...Options) *UMEM {
	if kept < 1 || kept > maxFrames || len(sockets) == 0 || len(sockets) > maxMembers {
		return nil
	}
	u := &UMEM{chunks: kept, spares: kept}
	for _, o := range sockets {
		l, err := o.layout()
		if err != nil || l.multiBuffer || u.chunk != 0 && u.chunk != l.chunk {
			return nil
		}
		u.chunk, u.chunks = l.chunk, u.chunks+l.rxChunks+l.txChunks
	}
	return u
}

// admits reports whether a socket can join. The kernel gives all members the mode of the first.
func (u *UMEM) admits(l layout, copyMode bool) bool {
	return l.chunk == u.chunk && !l.multiBuffer && u.next()+l.rxChunks+l.txChunks <= u.chunks &&
		(len(u.members) == 0 || copyMode == u.copyMode)
}

// next is the first chunk of the socket that joins next.
func (u *UMEM) next() int { return max(u.dealt, u.spares) }

// admit makes a member of a socket that has been stocked from next on.
func (u *UMEM) admit(s *Socket, copyMode bool) {
	if len(u.members) == 0 {
		u.bytes, u.copyMode, u.spare = s.umem, copyMode, make([]uint64, u.spares)
		for i := range u.spare {
			u.spare[i] = uint64(i * u.chunk)
		}
	}
	s.shared, u.members, u.dealt = u, append(u.members, s), u.next()+s.rxChunks+s.txChunks
}

// Chunks is how many it has.
func (u *UMEM) Chunks() int { return u.chunks }

// ChunkOf numbers the chunk in which a slice begins, if it is in the UMEM.
func (u *UMEM) ChunkOf(frame []byte) (chunk int, ok bool) {
	at := u.offset(frame)
	return int(at >> bits.TrailingZeros(uint(u.chunk))), at < uint64(len(u.bytes))
}

func (u *UMEM) offset(frame []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(frame))) - uintptr(unsafe.Pointer(unsafe.SliceData(u.bytes))))
}

// Release gives back the chunk of a kept frame that will not be forwarded.
func (u *UMEM) Release(chunk int) { u.spare = append(u.spare, uint64(chunk*u.chunk)) }

// UMEM is the one that the socket shares, or nil if its memory is its own.
func (s *Socket) UMEM() *UMEM { return s.shared }

// Keep makes the frame that Receive has just returned valid until it is given to
// Forward or Release. Call it once at most for a frame. It reports false if the
// socket shares no UMEM, or that has all the kept frames that it has room for.
func (s *Socket) Keep() bool {
	u := s.shared
	if u == nil || len(u.spare) == 0 {
		return false
	}
	if s.arrived-s.rx.next > lookAhead {
		prefetch(&s.umem[s.rx.at(s.rx.next+lookAhead).addr], headers)
	}
	top := len(u.spare) - 1
	*s.fill.at(s.fill.next - 1), u.spare = u.spare[top], u.spare[:top]
	return true
}

// Forward is Send without the copy, for a frame that was kept in the socket's
// UMEM. Once it has reported true, the frame is no longer the caller's.
func (s *Socket) Forward(frame []byte) bool {
	u := s.shared
	at := u.offset(frame)
	if s.loses(frame) {
		u.spare = append(u.spare, s.chunkAt(at))
		return true
	}
	if !s.hasRoom(frame) {
		return false
	}
	// The frame's chunk is the socket's from now on, and comes back to it when it has been sent.
	u.spare = append(u.spare, s.takeFree())
	s.tx.push(descriptor{addr: at, len: uint32(len(frame))})
	s.pending++
	s.forwarded++
	// The kernel may have to copy it, and is spared the wait.
	prefetch(&frame[0], len(frame))
	return true
}
