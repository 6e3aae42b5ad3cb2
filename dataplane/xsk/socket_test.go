package xsk

import (
	"bytes"
	"math"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

// Package netdev tests sockets against the real kernel. This one stands in for
// it, to reach what a veth never does: indices that wrap at 2^32, a frame that is
// published in halves, and a driver that writes to every chunk that it is lent.
type kernel struct {
	*Socket
	filled, written uint32
}

func fakeRing[T descriptor | uint64](chunks int, start uint32) ring[T] {
	r := ring[T]{producer: new(atomic.Uint32), consumer: new(atomic.Uint32), flags: new(atomic.Uint32), next: start}
	r.entries = make([]T, ringSize(chunks))
	r.producer.Store(start)
	r.consumer.Store(start)
	return r
}

func newKernel(t *rapid.T, options Options, start uint32) *kernel {
	l, err := options.layout()
	if err != nil {
		t.Fatal(err)
	}
	s := &Socket{
		fd: -1, layout: l, umem: make([]byte, (l.rxChunks+l.txChunks)*l.chunk), arrived: start, released: start,
		rx: fakeRing[descriptor](l.rxChunks, start), fill: fakeRing[uint64](l.rxChunks, start),
	}
	s.stock(0)
	return &kernel{s, start, start}
}

// deliver writes a frame and publishes it chunk by chunk, calling between after each but the last.
func (k *kernel) deliver(t *rapid.T, frame []byte, between func()) {
	for len(frame) > 0 {
		if k.filled == k.fill.producer.Load() {
			t.Fatal("the fill ring ran dry")
		}
		d := descriptor{addr: *k.fill.at(k.filled) + packetHeadroom}
		k.filled++
		d.len = uint32(copy(k.umem[d.addr:][:k.chunk-packetHeadroom], frame))
		if frame = frame[d.len:]; len(frame) > 0 {
			d.options = continued
		}
		*k.rx.at(k.written) = d
		k.written++
		k.rx.producer.Store(k.written)
		if len(frame) > 0 {
			between()
		}
	}
}

func (k *kernel) scribble() {
	for i := k.filled; i != k.fill.producer.Load(); i++ {
		clear(k.umem[*k.fill.at(i):][:packetHeadroom+minFrame])
	}
}

func TestReceive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		options := Options{
			MaxFrame: rapid.SampledFrom([]int{1792, 3840, 3841, 9238}).Draw(t, "longest"),
			RxFrames: rapid.IntRange(1, 70).Draw(t, "frames"),
		}
		k := newKernel(t, options, math.MaxUint32-rapid.Uint32Max(100).Draw(t, "before the wrap"))
		var waiting [][]byte
		receive := func() {
			got := k.Receive()
			k.scribble()
			var want []byte
			if len(waiting) > 0 {
				want, waiting = waiting[0], waiting[1:]
			}
			if !bytes.Equal(got, want) {
				t.Fatalf("got %d bytes, want %d", len(got), len(want))
			}
		}
		for n := range 300 {
			if len(waiting) == options.RxFrames || rapid.IntRange(0, 2).Draw(t, "step") == 0 {
				receive()
				continue
			}
			size := options.MaxFrame + minFrame - rapid.IntRange(minFrame, options.MaxFrame).Draw(t, "short by")
			frame := bytes.Repeat([]byte{1, byte(n), 3}, size)[:size]
			k.deliver(t, frame, func() {
				if n%2 == 0 {
					receive()
				}
			})
			waiting = append(waiting, frame)
		}
	})
}

func TestImpossibleOptions(t *testing.T) {
	for _, options := range []Options{{MaxFrame: 13}, {MaxFrame: 70_000}, {RxFrames: -1}, {TxFrames: maxFrames + 1}} {
		if _, err := options.layout(); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}
