package live

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/xsk"
)

// Lent is how many frames may arrive while one waits in the memory that it was
// received in. It is the netdev.Options.Kept of ports that forward to each other.
const Lent = 2048

// sharer is a Device whose frames can leave by another from where they lie. A *netdev.Port is one.
type sharer interface {
	UMEM() *xsk.UMEM
	Keep() bool
	Forward(frame []byte) bool
}

// loans lends the model's frames the chunks that their bytes came in.
//
// The model may hold a frame for ever, behind a pause, and drops one without a
// word. So a loan ends in one of three ways: its frame is forwarded, or is used
// for another arrival, or Lent more frames have come. The bytes then move to the
// frame's own buffer, and so there is a chunk for each new frame whatever the queues hold.
type loans struct {
	umem *xsk.UMEM
	// ring is in the order of arrival, and next its oldest place.
	ring [Lent]loan
	next uint16
	// placeOf has the place in ring of each chunk that is lent.
	placeOf []uint16
}

type loan struct {
	frame *link.Frame // nil once it has ended
	chunk int
	// own is the buffer that the frame had before.
	own []byte
}

func newLoans(umem *xsk.UMEM) *loans {
	return &loans{umem: umem, placeOf: make([]uint16, umem.Chunks())}
}

// load is f.Load of the frame that a device has just received.
func (l *loans) load(f *link.Frame, from sharer, bytes []byte) error {
	place := &l.ring[l.next]
	if place.frame != nil {
		l.recall(place)
	}
	if !from.Keep() {
		return f.Load(bytes)
	}
	own := f.SwapBytes(bytes)
	if chunk, dropped := l.umem.ChunkOf(own); dropped {
		own = l.end(chunk)
		l.umem.Release(chunk)
	}
	chunk, _ := l.umem.ChunkOf(bytes)
	place.frame, place.chunk, place.own, l.placeOf[chunk] = f, chunk, own, l.next
	l.next = (l.next + 1) % Lent
	return f.Decode(bytes)
}

// end forgets the loan of a chunk, and returns the buffer of the frame that had it.
func (l *loans) end(chunk int) (own []byte) {
	place := &l.ring[l.placeOf[chunk]]
	place.frame = nil
	return place.own[:0]
}

// forwarded ends the loan of a chunk that has gone to a device.
func (l *loans) forwarded(f *link.Frame, chunk int) { f.SwapBytes(l.end(chunk)) }

// recall takes a chunk back from a frame that may still be in use.
func (l *loans) recall(place *loan) {
	f := place.frame
	own, bytes := l.end(place.chunk), f.SwapBytes(nil)
	// A dropped frame that was given longer bytes has left the chunk by itself.
	if chunk, ok := l.umem.ChunkOf(bytes); ok && chunk == place.chunk {
		bytes = append(own, bytes...)
	}
	f.SwapBytes(bytes)
	l.umem.Release(place.chunk)
}

// recallAll leaves no frame in the UMEM, which goes when the devices are closed.
func (l *loans) recallAll() {
	for i := range l.ring {
		if l.ring[i].frame != nil {
			l.recall(&l.ring[i])
		}
	}
}
