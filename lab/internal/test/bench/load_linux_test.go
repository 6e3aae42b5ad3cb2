//go:build bench

package bench

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"
	"time"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/test/e2e"
)

const (
	frameBytes = 1082
	// gigabitFrame is how long a frame takes at 1 Gb/s, with FCS, preamble and gap.
	gigabitFrame = (frameBytes + 24) * 8 * time.Nanosecond
	// warmUp precedes every measurement, so that queues and caches have filled.
	warmUp = 150 * time.Millisecond
	// stampAt is a place in the payload.
	stampAt = 100
)

var errLost = errors.New("frames were lost")

// ends are the two sockets that send the load and receive it.
type ends struct {
	from, to *netdev.Port
	frame    []byte
}

func openEnds(t *testing.T, n *e2e.Node, from, to string, frames int) ends {
	ports, err := netdev.OpenAll([]netdev.Interface{{Namespace: n.Namespace, Name: from}, {Namespace: n.Namespace, Name: to}}, netdev.Options{Frames: frames})
	e2e.Check(t, err)
	t.Cleanup(func() { netdev.CloseAll(ports) })
	p := wire.Packet{
		Kind: wire.RoCE, SrcMAC: wire.MAC{2, 0, 0, 0, 0, 1}, DstMAC: wire.MAC{2, 0, 0, 0, 0, 2},
		IPVersion: 4, Class: 26<<2 | 2, TTL: 64, SrcPort: 49152, DstPort: wire.RoCEPort, Opcode: wire.WriteMiddle, Payload: 1024,
	}
	frame := make([]byte, frameBytes)
	return ends{ports[0], ports[1], frame[:p.Encode(frame)]}
}

// greet sends frames backwards until one comes through. A bridge so learns where the receiver is.
func (e ends) greet(t *testing.T) {
	e2e.Eventually(t, "a first frame", func() bool {
		e.to.Send(slices.Concat(e.frame[6:12], e.frame[:6], e.frame[12:]))
		e2e.Check(t, e.to.Flush())
		return e.from.Receive() != nil
	})
}

// receive takes what has come, and counts the frames of the load.
func (e ends) receive() (n int) {
	for frame := e.to.Receive(); frame != nil; frame = e.to.Receive() {
		if len(frame) == frameBytes {
			n++
		}
	}
	return n
}

// drain waits for the frames still under way.
func (e ends) drain(inFlight int) error {
	for inFlight -= e.receive(); inFlight > 0; inFlight -= e.receive() {
		if !e.to.Wait(5 * time.Second) {
			return errLost
		}
	}
	return nil
}

// rate calls turn, which counts the frames that it received, for a span after
// the warm-up. It gives millions of frames a second.
func rate(span time.Duration, turn func() (int, error)) (perSecond float64, err error) {
	for _, span := range []time.Duration{warmUp, span} {
		frames, began := 0, time.Now()
		for time.Since(began) < span {
			// Reading the clock at every turn would slow a bare loop.
			for range 16 {
				n, err := turn()
				if frames += n; err != nil {
					return 0, err
				}
			}
		}
		perSecond = float64(frames) / time.Since(began).Seconds() / 1e6
	}
	return perSecond, nil
}

// inBatches sends a batch and receives it, over and over, all on one CPU.
func (e ends) inBatches(t *testing.T, cpu int, meanBatch float64) (perSecond float64) {
	pinned(t, cpu, func() (err error) {
		var owed float64
		perSecond, err = rate(600*time.Millisecond, func() (int, error) {
			batch := int(owed + meanBatch)
			owed += meanBatch - float64(batch)
			for range batch {
				e.from.Send(e.frame)
			}
			if err := e.from.Flush(); err != nil {
				return 0, err
			}
			return batch, e.drain(batch)
		})
		return err
	})
	return perSecond
}

// inWindow keeps a number of frames under way, which every ring can hold.
func (e ends) inWindow(t *testing.T, window int, span time.Duration) (perSecond float64) {
	const batch = 64
	pinned(t, loadCPU, func() (err error) {
		inFlight := 0
		perSecond, err = rate(span, func() (int, error) {
			if inFlight+batch <= window {
				for i := 0; i < batch && e.from.Send(e.frame); i++ {
					inFlight++
				}
			}
			err := e.from.Flush()
			n := e.receive()
			inFlight -= n
			return n, err
		})
		return errors.Join(err, e.drain(inFlight))
	})
	return perSecond
}

// delays sends frames no closer than gap, so that none need queue, and gives the time that each took, in order of size.
func (e ends) delays(t *testing.T, gap, span time.Duration) []time.Duration {
	const window = 2000
	delays := make([]time.Duration, 0, span/gap+window)
	pinned(t, loadCPU, func() error {
		inFlight, began := 0, time.Now()
		for now, next := time.Duration(0), time.Duration(0); now < warmUp+span || inFlight > 0; now = time.Since(began) {
			if now >= next && now < warmUp+span && inFlight < window {
				binary.NativeEndian.PutUint64(e.frame[stampAt:], uint64(now))
				e.from.Send(e.frame)
				if inFlight, next = inFlight+1, now+gap; e.from.Flush() != nil {
					return errLost
				}
			}
			for frame := e.to.Receive(); len(frame) == frameBytes; frame = e.to.Receive() {
				inFlight--
				if sent := time.Duration(binary.NativeEndian.Uint64(frame[stampAt:])); sent >= warmUp {
					delays = append(delays, time.Since(began)-sent)
				}
			}
			if now > span+5*time.Second {
				return errLost
			}
		}
		return nil
	})
	slices.Sort(delays)
	return delays
}
