package netdev

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// defaultFrames is what Options.Frames of zero gives.
const defaultFrames = 128

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func namespace(t testing.TB) *Namespace {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	ns, err := NewNamespace()
	check(t, err)
	t.Cleanup(func() { ns.Close() })
	return ns
}

// cable makes a veth pair "a" and "b", each end in a namespace of its own.
func cable(t testing.TB, v Veth) (a, b *Namespace) {
	t.Helper()
	a, b = namespace(t), namespace(t)
	v.A.Namespace, v.A.Name, v.B.Namespace, v.B.Name = a, "a", b, "b"
	check(t, AddVeth(v))
	return a, b
}

func open(t testing.TB, ns *Namespace, name string, options Options) *Port {
	t.Helper()
	p, err := Open(ns, name, options)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

func pair(t testing.TB, mtu int) (a, b *Port) {
	nsA, nsB := cable(t, Veth{MTU: mtu})
	return open(t, nsA, "a", Options{}), open(t, nsB, "b", Options{})
}

// numbered makes a frame whose every byte depends on n.
func numbered(n, size int) []byte {
	frame := make([]byte, size)
	for i := range frame {
		frame[i] = byte(n + i + i>>8)
	}
	binary.BigEndian.PutUint32(frame[2:], uint32(n))
	binary.BigEndian.PutUint16(frame[12:], 0x88b5)
	return frame
}

// await returns the next frame, or nil if none comes.
func await(p *Port) []byte {
	frame := p.Receive()
	for tries := 0; frame == nil && tries < 500; tries++ {
		p.Wait(10 * time.Millisecond)
		frame = p.Receive()
	}
	return frame
}

func stats(t testing.TB, p *Port) Stats {
	t.Helper()
	s, err := p.Stats()
	check(t, err)
	return s
}

func TestAvailable(t *testing.T) {
	namespace(t)
	check(t, Available())
}

func TestFramesCrossUnchangedAndInOrder(t *testing.T) {
	for _, mtu := range []int{1500, 2200, 4200, 9216} {
		t.Run(fmt.Sprint(mtu), func(t *testing.T) {
			nsA, nsB := cable(t, Veth{MTU: mtu})
			a, b := open(t, nsA, "a", Options{}), open(t, nsB, "b", Options{})
			if mode := b.Mode(); mode != (Mode{Native: true, Queues: 1}) {
				t.Errorf("mode %+v", mode)
			}
			var sent, received int
			var octets uint64
			var flying [][]byte
			size := rapid.OneOf(rapid.IntRange(14, mtu+14), rapid.Just(mtu+14))
			// The window is filled to the brim, and Receive is never called once too
			// often, so the chunks that it has not released yet must not be missed.
			rapid.Check(t, func(r *rapid.T) {
				for len(flying) < defaultFrames {
					frame := numbered(sent, size.Draw(r, "size"))
					if !a.Send(frame) {
						t.Fatalf("no room for frame %d", sent)
					}
					flying, sent, octets = append(flying, frame), sent+1, octets+uint64(len(frame))
				}
				check(t, a.Flush())
				for deadline := time.Now().Add(5 * time.Second); b.Waiting() != len(flying); time.Sleep(time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("%d frames wait, not %d", b.Waiting(), len(flying))
					}
				}
				for range rapid.IntRange(1, defaultFrames).Draw(r, "batch") {
					if got := await(b); !bytes.Equal(got, flying[0]) {
						t.Fatalf("frame %d: got %d bytes, want %d", received, len(got), len(flying[0]))
					}
					flying, received = flying[1:], received+1
				}
			})
			for range flying {
				await(b)
			}
			if got := stats(t, b); got != (Stats{Steered: uint64(sent), Link: Link{Up: true}, Balanced: true}) {
				t.Errorf("receiver: %+v, want %d steered", got, sent)
			}
			if got := stats(t, a); got != (Stats{Link: Link{Up: true, Sent: uint64(sent)}, Balanced: true}) {
				t.Errorf("sender: %+v, want %d sent", got, sent)
			}
			tx, err := ReadCounters(nsA, "a")
			check(t, err)
			rx, err := ReadCounters(nsB, "b")
			check(t, err)
			if tx.TxFrames != uint64(sent) || rx.RxFrames != uint64(sent) || tx.RxFrames != 0 {
				t.Errorf("sent %d frames of %d bytes; the interfaces count %+v and %+v", sent, octets, tx, rx)
			}
		})
	}
}

// BenchmarkHop is the bare loop: one core sends a batch over a veth and receives it.
func BenchmarkHop(b *testing.B) {
	for _, c := range []struct{ batch, size int }{{1, 1082}, {32, 1082}, {128, 1082}, {32, 4154}} {
		b.Run(fmt.Sprintf("batch=%d/bytes=%d", c.batch, c.size), func(b *testing.B) {
			from, to := pair(b, max(c.size, 1500))
			frame := numbered(0, c.size)
			b.ReportAllocs()
			for b.Loop() {
				for range c.batch {
					from.Send(frame)
				}
				if err := from.Flush(); err != nil {
					b.Fatal(err)
				}
				for range c.batch {
					if await(to) == nil {
						b.Fatal("a frame was lost")
					}
				}
			}
			b.ReportMetric(float64(b.N*c.batch)/b.Elapsed().Seconds()/1e6, "Mframes/s")
		})
	}
}
