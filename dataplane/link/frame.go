package link

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Frame is one Ethernet frame: what can be read off the wire, and its bytes if
// it came from a real one. It has one holder at a time, who passes it on or
// returns it to the Pool.
type Frame struct {
	at   units.Time // when it arrives, or last did
	port *Port      // the last to receive it
	// later is the next in its FIFO, and behind the next on its link or in the pool.
	later, behind *Frame
	wire.Packet
	// With these it is three lines of the cache exactly, of which a switch's queue needs the first.
	bytes []byte
}

// Stored is the room that the frame takes in a buffer.
func (f *Frame) Stored() units.Bytes { return units.Bytes(f.Length) + wire.FCS }

// OnWire is the room that it takes on a link. A runt from a virtual interface
// counts as the shortest frame that Ethernet has.
func (f *Frame) OnWire() units.Bytes { return max(f.Stored(), minStored) + wire.Gap }

const minStored = 64

// Ingress is the port that last received the frame.
func (f *Frame) Ingress() *Port { return f.port }

// Arrived is when it was last received.
func (f *Frame) Arrived() units.Time { return f.at }

// Load makes f the frame that a real wire delivered, keeping a copy of its
// bytes. On an error f is still fit to forward by its MAC addresses.
func (f *Frame) Load(frame []byte) error {
	f.bytes = append(f.bytes[:0], frame...)
	return f.Decode(f.bytes)
}

// SwapBytes gives f another buffer for its bytes, without copying or decoding
// them, and returns the one that it had. A frame keeps its buffer in the Pool,
// and may write to all of its capacity.
func (f *Frame) SwapBytes(bytes []byte) (old []byte) {
	old, f.bytes = f.bytes, bytes
	return old
}

// VerifyICRC sets BadICRC from the bytes that Load kept.
func (f *Frame) VerifyICRC() {
	if f.Kind == wire.RoCE && len(f.bytes) > 0 {
		f.BadICRC = !wire.CheckICRC(f.bytes)
	}
}

// Bytes is the frame as it goes on a wire, valid until f changes. A frame that
// was loaded keeps every byte but those that a switch may change; any other is
// encoded into scratch, which must hold wire.MaxFrame bytes.
func (f *Frame) Bytes(scratch []byte) []byte {
	if len(f.bytes) == 0 {
		return scratch[:f.Encode(scratch)]
	}
	f.Patch(f.bytes)
	return f.bytes
}

// Erase forgets all that the frame said.
func (f *Frame) Erase() { f.Packet, f.bytes = wire.Packet{}, f.bytes[:0] }

// Pool recycles frames, so that none is allocated once a run has filled its
// queues. The zero value is ready.
type Pool struct {
	top        *Frame
	free, made int
	_          [cacheLine - 24]byte // so that the pools of two shards share no line
}

// Get returns a frame whose Packet is stale: assign or Load it.
func (p *Pool) Get() *Frame {
	if p.top == nil {
		p.grow()
	}
	f := p.top
	p.top, f.bytes = f.behind, f.bytes[:0]
	p.free--
	return f
}

// Put takes a frame back.
func (p *Pool) Put(f *Frame) {
	f.behind, p.top = p.top, f
	p.free++
}

// Clone returns a copy of f, received on the same port.
func (p *Pool) Clone(f *Frame) *Frame {
	c := p.Get()
	c.port, c.at, c.Packet, c.bytes = f.port, f.at, f.Packet, append(c.bytes, f.bytes...)
	return c
}

// InUse counts the frames that are queued or in flight.
func (p *Pool) InUse() int { return p.made - p.free }

const slabFrames = 256

// share gives half of a large surplus to a pool that is running low.
func (p *Pool) share(to *Pool) {
	if n := (p.free - to.free) / 2; n >= slabFrames && to.free < slabFrames {
		for range n {
			to.Put(p.Get())
		}
		to.made, p.made = to.made+n, p.made-n
	}
}

func (p *Pool) grow() {
	slab := make([]Frame, slabFrames)
	p.made += len(slab)
	for i := range slices.Backward(slab) {
		p.Put(&slab[i])
	}
}
