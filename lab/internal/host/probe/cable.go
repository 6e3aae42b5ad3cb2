package probe

import (
	"errors"
	"fmt"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/roster"
	"rocelab/lab/internal/judge/trace"
)

// Interface is a real port that has been taken for a Cable.
type Interface struct {
	Port
	MAC    wire.MAC
	socket socketOfCable
	loan   *roster.Loan
	// Warnings lists what is amiss with it.
	Warnings []string
	began    time.Time
	// early is what came during Hail and was no answer to it.
	early   []arrival
	scratch [wire.MaxFrame]byte
}

type arrival struct {
	frame []byte
	at    time.Time
}

func (i *Interface) receive() (frame []byte, at time.Time) {
	if len(i.early) == 0 {
		return i.socket.Receive()
	}
	first := i.early[0]
	i.early = i.early[1:]
	return first.frame, first.at
}

// socketOfCable is the part of a *netdev.Socket that a Cable uses.
type socketOfCable interface {
	Send(frame []byte)
	Receive() (frame []byte, at time.Time)
	Wait(timeout time.Duration)
	Lost() (uint64, error)
	Release() error
}

// OpenInterface takes an interface, whose other traffic stays with the host's stack. Close puts it back.
func OpenInterface(name string, force bool) (*Interface, error) {
	return openInterface("check-nic", name, force)
}

func openInterface(verb, name string, force bool) (*Interface, error) {
	loan, err := roster.Borrow(verb, name)
	if err != nil {
		return nil, err
	}
	s, err := netdev.OpenSocket(name, force)
	if err != nil {
		return nil, errors.Join(err, loan.End(nil))
	}
	i := &Interface{socket: s, loan: loan, began: time.Now(), Warnings: append(netdev.ClaimWarnings(s.Claim), loan.Warnings...).Lines()}
	known, err := describe(s.Index())
	if err != nil {
		return nil, errors.Join(err, i.Close())
	}
	i.Port, i.MAC = Port{Name: name, Rate: known.rate, SendsPauses: known.virtual}, known.mac
	return i, nil
}

// Close puts the interface back as it was.
func (i *Interface) Close() error { return i.loan.End(i.socket.Release()) }

// Cable is a Peer whose device is behind a real interface.
//
// The model follows the wall clock, and after a stall has some way to go. The device's frames
// are played at the times that the kernel gave them. Ours wait until the model has caught up,
// so that they too are reported at the time when they really leave.
type Cable struct {
	*Peer
	iface *Interface
	dilation
	// window is what a pair gets once the device has acknowledged something on it.
	window   int64
	windowed []bool

	// next is a frame that was read before its time came, and at is that time.
	next *link.Frame
	at   units.Time
	// free is when a link of our rate would have carried the device's frames.
	free units.Time
	// held is what the agent has sent and the probe has not had, and injections what Inject was given.
	held       []heldFrame
	injections []injection
	late       units.Time
	looked     time.Time
}

type heldFrame struct {
	frame *link.Frame
	since units.Time
}

type injection struct {
	port   trace.Port
	packet wire.Packet
	since  units.Time
}

const (
	// A turn that took under fresh leaves the model level with the wall clock. One in
	// staleTurns counts as such all the same, or a device that we cannot keep up with would get no ACK.
	fresh      = 10 * time.Microsecond
	staleTurns = 4
)

// NewCable starts a peer on an interface. Its time is the wall clock's, dilate times slower. The window
// of c holds only once the device acknowledges, so that one which never does still gets data.
func NewCable(w *link.World, i *Interface, c PeerConfig, dilate float64) *Cable {
	k := &Cable{iface: i, dilation: dilation(dilate), window: c.Window, windowed: make([]bool, len(c.Pairs)), looked: time.Now()}
	c.Window = 0
	k.Peer = NewPeer(w, c)
	k.Device.SetCable((*toDevice)(k))
	k.Agent.SetCable((*fromAgent)(k))
	k.Late = func() (late units.Time) {
		late, k.late = k.late, 0
		return late
	}
	return k
}

// present is the wall clock's time, which the model's never passes.
func (c *Cable) present() units.Time { return c.scale(time.Since(c.iface.began)) }

// Traits implements Probe.
func (c *Cable) Traits() Traits {
	t := c.Peer.Traits()
	t.Ports[DevicePort], t.Spacing, t.Settle = c.iface.Port, c.scale(wallSpacing), c.scale(wallSettle)
	return t
}

// Lost implements Probe.
func (c *Cable) Lost() (uint64, error) {
	c.looked = time.Now()
	return c.iface.socket.Lost()
}

// Inject implements Probe. The frame leaves in the next Run.
func (c *Cable) Inject(port trace.Port, p wire.Packet) error {
	c.injections = append(c.injections, injection{port, p, c.Now()})
	return nil
}

// Run implements Probe. It ends level with the wall clock, and so may go past until; Late counts that.
func (c *Cable) Run(until units.Time, take func(*Report)) error {
	for stale := 0; ; {
		now := c.present()
		if err := c.play(now, take); err != nil {
			return err
		}
		if stale++; c.present()-now > c.scale(fresh) && stale < staleTurns {
			continue
		}
		stale = 0
		if err := c.release(now, take); err != nil {
			return err
		}
		if now >= until {
			c.late = max(c.late, now-until)
			return nil
		}
		if time.Since(c.looked) > lookEvery {
			if _, err := c.Lost(); err != nil {
				return err
			}
		}
		due := min(until-c.scale(spin), c.Clock().Next())
		if len(c.held) > 0 {
			due = min(due, c.Device.BusyUntil())
		}
		if left := c.wall(due - c.present()); left > 0 && c.next == nil {
			c.iface.socket.Wait(min(left, nap))
		}
	}
}

// play takes the model to a time, with the frames that had come by then.
func (c *Cable) play(until units.Time, take func(*Report)) error {
	for c.read(); c.next != nil && c.at <= until; c.read() {
		if err := c.Peer.Run(max(c.at, c.Now()), take); err != nil {
			return err
		}
		f := c.next
		c.next = nil
		if err := c.hear(f); err != nil {
			return err
		}
		c.Device.Receive(c.Now(), f)
	}
	return c.Peer.Run(until, take)
}

// read fills next, if a frame of the device's is waiting.
func (c *Cable) read() {
	for c.next == nil {
		bytes, stamp := c.iface.receive()
		if bytes == nil {
			return
		}
		f := c.Pool().Get()
		_ = f.Load(bytes) // a malformed frame is evidence too
		// Any one of its addresses may be the defect.
		if f.SrcMAC != c.TheirMAC && f.SrcIP != c.Theirs && f.DstMAC != wire.PauseMAC {
			c.Pool().Put(f)
			continue
		}
		c.next, c.at = f, c.arrivedAt(c.iface.began, stamp)
	}
}

// hear takes note of a frame from the device.
func (c *Cable) hear(f *link.Frame) error {
	now := c.Now()
	if c.free = max(c.free, now) + c.Device.TimeFor(f.OnWire()); c.free-now > c.scale(time.Second) {
		return fmt.Errorf("the device on %s sends faster than the link's %v; state its true rate with --set link.rate, and give both ends the same --dilate", c.iface.Name, c.Link.Rate.Approx())
	}
	if f.Kind != wire.RoCE || f.Opcode != wire.Acknowledge {
		return nil
	}
	i, _, ok := c.PairOf(Flow(&f.Packet))
	switch syndrome := f.AETH.Syndrome; {
	case !ok:
	case syndrome.IsNak() && syndrome != wire.NakSequence:
		return fmt.Errorf("the device refused a WRITE to its QP %#x, with the NAK code %#x; it must take messages of %v at address %#x with the rkey %#x, as ib_write_bw does with its default -s",
			c.Pairs[i].Theirs, uint8(syndrome), c.Message, c.Pairs[i].Address, c.Pairs[i].RKey)
	case !c.windowed[i] && c.window > 0:
		c.windowed[i] = true
		c.qps[i].SetWindow(now, c.window)
	}
	return nil
}

// release sends what has waited for the model to reach the present.
func (c *Cable) release(now units.Time, take func(*Report)) error {
	for _, i := range c.injections {
		_ = c.Peer.Inject(i.port, i.packet) // a Model's cannot fail
		c.waiting[len(c.waiting)-1].Slack += c.present() - now
		c.late = max(c.late, now-i.since)
	}
	c.injections = c.injections[:0]
	if err := c.Peer.Run(now, take); err != nil {
		return err
	}
	// One at a time, since a frame that queued behind another would be reported before it left.
	if len(c.held) > 0 && c.Device.BusyUntil() <= now {
		h := c.held[0]
		c.held, c.late = c.held[1:], max(c.late, now-h.since)
		c.ports[AgentPort].Port.Receive(now, h.frame)
	}
	return nil
}

// fromAgent and toDevice are a Cable as those two ports see it.
type (
	fromAgent Cable
	toDevice  Cable
)

func (*fromAgent) Depart(units.Time, *link.Frame) {}

func (c *fromAgent) Arrive(now units.Time, f *link.Frame) {
	c.held = append(c.held, heldFrame{f, now})
}

func (c *toDevice) Depart(now units.Time, f *link.Frame) {
	c.iface.socket.Send(f.Bytes(c.iface.scratch[:]))
	c.late = max(c.late, (*Cable)(c).present()-now)
}

func (c *toDevice) Arrive(_ units.Time, f *link.Frame) { c.Pool().Put(f) }
