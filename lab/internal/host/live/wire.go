package live

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/words"
)

const (
	// maxBacklog bounds the frames that wait for room in a driver's ring.
	maxBacklog = 1 << 14
	// inboxFrames are copied out of the rings at a time. All that waits would not stay in the cache.
	inboxFrames = 16
	// linkCheck is how often carriers are looked at.
	linkCheck = 100 * time.Millisecond
)

// PortOptions is what to open an outsider's port with.
func (o Options) PortOptions() netdev.Options {
	return netdev.Options{Frames: netdev.RealtimeFrames, BusyPoll: o.BusyPoll, Force: o.Force}
}

// Largest is the longest frame that an interface carries, with a VLAN tag and the FCS.
func Largest(device *netdev.Port) units.Bytes { return units.Bytes(device.MTU()) + 14 + 4 + wire.FCS }

// Device is the part of a *netdev.Port that a Wire uses.
type Device interface {
	Name() string
	Receive() []byte
	Waiting() int
	Send(frame []byte) bool
	Kick() error
	Pending() int
	FDs() []int
	Mode() netdev.Mode
	Stats() (netdev.Stats, error)
}

// WireOptions says what stands at our end of a Wire.
type WireOptions struct {
	// Host is set where frames end, as at a NIC. It drops a malformed frame, which
	// a bridge forwards, and captures all that arrives, not only the pauses.
	Host bool
	// SetUp, if set, is told when the interface loses or regains its carrier.
	// Give the SetUp of the switch port or the NIC.
	SetUp func(now units.Time, up bool)
}

// malformations are the ways in which a frame fails to decode, and their names.
var (
	malformations = [...]error{wire.ErrRunt, wire.ErrTooLong, wire.ErrTruncated, wire.ErrIPHeader, wire.ErrUDPLength, wire.ErrBTH}
	malformedAs   = [len(malformations) + 1]string{"other", words.Runt, words.TooLong, words.Truncated, words.IPHeader, words.UDPLength, words.BTH}
)

// Wire joins a port of the model to an interface with an outsider behind it.
type Wire struct {
	loop   *Loop
	port   *link.Port
	device Device
	// sharer is the device, if it has the UMEM of the loop's loans.
	sharer  sharer
	options WireOptions

	// Of the frames that the device had at pulled, inbox holds the next few, and unread
	// are still in its rings. The first is deemed to have come at arrived, and the others spacing apart.
	inbox                    link.FIFO
	unread                   int
	pulled, arrived, spacing time.Duration
	down                     atomic.Bool

	backlog link.FIFO
	waiting int

	malformed [len(malformedAs)]uint64
	// refused were malformed and never reached the port.
	refused    link.Traffic
	overflowed uint64
	// atEnd is what the device had lost when the loop ended, and nil until then.
	atEnd *netdev.Losses
	// in and out are the wire's interfaces in the capture.
	in, out int
}

// Attach cables a port to a device opened with PortOptions. The capture gets
// what the port sends, under its name, and what ends at it, under "NAME in".
func (l *Loop) Attach(port *link.Port, device Device, o WireOptions) *Wire {
	name := port.Config().Name
	w := &Wire{loop: l, port: port, device: device, options: o, out: l.capture.name(name), in: l.capture.name(name + " in")}
	if s, ok := device.(sharer); ok && s.UMEM() != nil {
		if l.loans == nil {
			l.loans = newLoans(s.UMEM())
		}
		if s.UMEM() == l.loans.umem {
			w.sharer = s
		}
	}
	port.SetCable((*cable)(w))
	l.wires = append(l.wires, w)
	return w
}

// pull gives times to the frames that have come since it was last called. The inbox is empty.
func (w *Wire) pull(wall time.Duration) {
	w.arrived, w.pulled = max(w.pulled, w.loop.awake), wall
	// With nothing waiting, Receive must still be called: it restocks and wakes the driver.
	w.unread = max(w.device.Waiting(), 1)
	n := time.Duration(w.refill())
	n += time.Duration(w.unread)
	if n == 0 {
		return
	}
	w.spacing = (wall - w.arrived) / n
	if w.down.Load() {
		// A frame is earlier news of the carrier than followLinks has. The
		// port takes nothing until a bit could have crossed the link.
		now := w.loop.world.Clock.Now()
		w.setUp(now, true)
		w.arrived, w.spacing = max(w.arrived, w.loop.wallAt(now+w.port.Config().Delay)+1), 0
	}
}

// refill moves some unread frames to the inbox, and counts them.
func (w *Wire) refill() (n int) {
	for ; w.unread > 0 && n < inboxFrames; w.unread-- {
		bytes := w.device.Receive()
		if bytes == nil {
			w.unread = 0
			break
		}
		if f := w.loop.world.Pool.Get(); w.load(f, bytes) {
			w.inbox.Push(f)
			n++
		}
	}
	return n
}

// load decodes a frame, and reports whether it goes on to the port.
func (w *Wire) load(f *link.Frame, bytes []byte) bool {
	var err error
	if w.sharer != nil {
		err = w.loop.loans.load(f, w.sharer, bytes)
	} else {
		err = f.Load(bytes)
	}
	if err == nil {
		return true
	}
	w.malformed[slices.Index(malformations[:], err)+1]++
	if !w.ends(f) && err != wire.ErrRunt && err != wire.ErrTooLong {
		return true
	}
	w.loop.capture.add(w.in, w.loop.world.Clock.Now(), bytes)
	w.refused.Frames++
	w.refused.Bytes += f.Stored()
	w.port.Drop(f, link.Malformed)
	return false
}

// ends reports whether a frame is for this end of the link.
func (w *Wire) ends(f *link.Frame) bool { return w.options.Host || f.DstMAC == wire.PauseMAC }

func (w *Wire) deliver(now units.Time) {
	l, f := w.loop, w.inbox.Pop()
	w.arrived += w.spacing
	if l.capture != nil && w.ends(f) {
		l.capture.add(w.in, now, f.Bytes(l.scratch[:]))
	}
	if w.port.Receive(now, f); w.inbox.Head() == nil {
		w.refill()
	}
}

// Receive hands a port that has a Wire a frame, as though the outsider had sent it. Call it on the loop.
func (l *Loop) Receive(port *link.Port, now units.Time, f *link.Frame) {
	if i := slices.IndexFunc(l.wires, func(w *Wire) bool { return w.port == port }); i >= 0 && l.capture != nil {
		l.capture.add(l.wires[i].in, now, f.Bytes(l.scratch[:]))
	}
	port.Receive(now, f)
}

// cable is a Wire as its port sees it.
type cable Wire

func (c *cable) Depart(now units.Time, f *link.Frame) {
	if l := c.loop; l.capture != nil {
		l.capture.add(c.out, now, f.Bytes(l.scratch[:]))
	}
}

func (c *cable) Arrive(now units.Time, f *link.Frame) {
	w, l := (*Wire)(c), c.loop
	l.late.sent(l.wallAt(now))
	switch {
	case w.waiting == 0 && w.send(f):
		l.world.Pool.Put(f)
	case w.waiting == maxBacklog:
		w.overflowed++
		l.world.Pool.Put(f)
	default:
		w.backlog.Push(f)
		w.waiting++
	}
}

// send gives the device a frame, or reports that it has no room.
func (w *Wire) send(f *link.Frame) bool {
	l := w.loop
	bytes := f.Bytes(l.scratch[:])
	if w.sharer != nil {
		if chunk, lent := l.loans.umem.ChunkOf(bytes); lent {
			if !w.sharer.Forward(bytes) {
				return false
			}
			l.loans.forwarded(f, chunk)
			return true
		}
	}
	return w.device.Send(bytes)
}

// push kicks the device, and reports whether frames are left.
func (w *Wire) push() (blocked bool, err error) {
	for ; w.waiting > 0 && w.send(w.backlog.Head()); w.waiting-- {
		w.loop.world.Pool.Put(w.backlog.Pop())
	}
	// The device counts the frames that a dead link costs.
	if err := w.device.Kick(); err != nil && !errors.Is(err, netdev.ErrDown) && !errors.Is(err, netdev.ErrGone) {
		return false, fmt.Errorf("%s: %w", w.device.Name(), err)
	}
	return w.waiting > 0 || w.device.Pending() > 0, nil
}

func (w *Wire) setUp(now units.Time, up bool) {
	w.down.Store(!up)
	w.options.SetUp(now, up)
}

// followLinks tells the model of carriers, and keeps each device's account of
// what it sent. Asking the kernel can block, so the loop does not.
func (l *Loop) followLinks() {
	l.every(linkCheck, func() {
		for _, w := range l.wires {
			// Snapshot reports the error.
			if stats, err := w.device.Stats(); err == nil && w.options.SetUp != nil && stats.Link.Up == w.down.Load() {
				l.Do(func(now units.Time) { w.setUp(now, stats.Link.Up) })
			}
		}
	})
	l.settle()
}

// stopListening runs as the loop ends. Outsiders may send on, into rings that
// nobody reads, and what overflows them then is no loss of the run's.
func (l *Loop) stopListening() {
	for _, w := range l.wires {
		// Snapshot reports the error.
		if stats, err := w.device.Stats(); err == nil {
			w.atEnd = &stats.Lost
		}
	}
}

// settle runs once the loop has ended, until each frame that it sent has left or is counted as lost.
func (l *Loop) settle() {
	netdev.Settle(func() (balanced bool) {
		l.Do(func(units.Time) {
			blocked, err := l.push()
			balanced = !blocked || err != nil
		})
		for _, w := range l.wires {
			stats, err := w.device.Stats()
			balanced = balanced && (stats.Balanced || err != nil)
		}
		return balanced
	})
	l.Do(func(units.Time) {
		for _, w := range l.wires {
			for ; w.waiting > 0; w.waiting-- {
				w.overflowed++
				l.world.Pool.Put(w.backlog.Pop())
			}
		}
		if l.loans != nil {
			l.loans.recallAll()
		}
	})
}
