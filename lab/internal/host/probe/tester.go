package probe

import (
	"errors"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/judge/trace"
)

// Tester is any number of ports that send, listen and wait, for a device that stands between them. Model is
// one in emulated time, and Cables on real interfaces. It obeys no pause: that is for its user to do.
type Tester interface {
	Traits() Traits
	Now() units.Time
	// Listen has every frame that arrives during a Send or a Wait end at l.
	Listen(l Listener)
	// Send waits until the port is free, and returns when the frame began to leave.
	Send(port trace.Port, p *wire.Packet) units.Time
	// Wait returns at a time, or as soon as done, which may be nil, reports true.
	Wait(until units.Time, done func() bool) error
	// Lost counts the frames that the host has lost so far.
	Lost() (uint64, error)
}

// Listener takes a frame, which is valid during the call. It has bytes only if it came from a real
// interface. Each port's frames come in order, but those of two real ports may not.
type Listener func(port trace.Port, at units.Time, p *wire.Packet, bytes []byte)

// Listen implements Tester.
func (m *Model) Listen(l Listener) { m.listener = l }

// Send implements Tester.
func (m *Model) Send(port trace.Port, packet *wire.Packet) units.Time {
	p := m.ports[port]
	if p.BusyUntil() > m.Now() && m.failure == nil {
		m.world.Clock.RunUntil(p.BusyUntil())
	}
	now := m.Now()
	if m.failure == nil {
		f := m.world.Pool.Get()
		f.Packet = *packet
		p.Inject(now, f)
	}
	return now
}

// Wait implements Tester.
func (m *Model) Wait(until units.Time, done func() bool) error {
	if m.failure == nil && (done == nil || !done()) {
		m.done = done
		m.world.Clock.RunUntil(until)
		m.done = nil
	}
	return m.failure
}

func (p *modelPort) hear(now units.Time, f *link.Frame) {
	m := p.model
	m.listener(trace.Port(p.Index()), now, &f.Packet, nil)
	if m.world.Pool.Put(f); m.done != nil && m.done() {
		m.world.Clock.Stop()
	}
}

// Cables is a Tester on real interfaces. The kernel stamps what arrives, so those times hold however late it is read.
type Cables struct {
	Interfaces []*Interface
	dilation
	began    time.Time
	poller   *netdev.Poller
	listener Listener
	// free is when each port's link will have carried what it was given.
	free   []time.Time
	sent   int
	report Report
}

// OpenCables takes the interfaces for a verb, or none of them. Its time is the wall clock's, dilate times slower.
func OpenCables(verb string, names []string, dilate float64, force bool) (*Cables, error) {
	c := &Cables{dilation: dilation(dilate), began: time.Now(), free: make([]time.Time, len(names))}
	var sockets []*netdev.Socket
	for _, name := range names {
		i, err := openInterface(verb, name, force)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.Interfaces, sockets = append(c.Interfaces, i), append(sockets, i.socket.(*netdev.Socket))
	}
	c.poller = netdev.PollerOf(sockets...)
	return c, nil
}

// Close puts the interfaces back as they were.
func (c *Cables) Close() (err error) {
	for _, i := range c.Interfaces {
		err = errors.Join(err, i.Close())
	}
	return err
}

// Traits implements Tester.
func (c *Cables) Traits() Traits {
	t := Traits{Spacing: c.scale(wallSpacing), Settle: c.scale(wallSettle)}
	for _, i := range c.Interfaces {
		t.Ports = append(t.Ports, i.Port)
	}
	return t
}

// Now implements Tester.
func (c *Cables) Now() units.Time { return c.scale(time.Since(c.began)) }

// Listen implements Tester.
func (c *Cables) Listen(l Listener) { c.listener = l }

// Lost implements Tester.
func (c *Cables) Lost() (lost uint64, _ error) {
	for _, i := range c.Interfaces {
		n, err := i.socket.Lost()
		if err != nil {
			return 0, err
		}
		lost += n
	}
	return lost, nil
}

// Send implements Tester.
func (c *Cables) Send(port trace.Port, p *wire.Packet) units.Time {
	const readEvery = 16
	if c.sent++; c.sent%readEvery == 0 {
		c.read()
	}
	i := c.Interfaces[port]
	frame := i.scratch[:p.Encode(i.scratch[:])]
	now := time.Now()
	// A ring that is filled faster than its link drains it refuses frames.
	for now.Before(c.free[port]) {
		now = time.Now()
	}
	if i.Rate > 0 {
		c.free[port] = now.Add(i.Rate.TimeFor(units.Bytes(len(frame)) + wire.FCS + wire.Gap).Duration())
	}
	i.socket.Send(frame)
	return c.scale(now.Sub(c.began))
}

// Wait implements Tester.
func (c *Cables) Wait(until units.Time, done func() bool) error {
	for {
		// The clock is read first, so that all that had come by until has been handed over, whatever stall follows.
		left := min(c.wall(until-c.Now()), nap+spin)
		if c.read(); left <= 0 || done != nil && done() {
			return nil
		}
		if left > spin {
			c.poller.Wait(left - spin)
		}
	}
}

// read hands over what has come, up to a bound, since a stranger's flood may never end.
func (c *Cables) read() {
	const most = 1 << 16
	for port, i := range c.Interfaces {
		for range most {
			frame, stamp := i.receive()
			if frame == nil {
				break
			}
			c.report.decode(frame, len(frame))
			c.listener(trace.Port(port), c.arrivedAt(c.began, stamp), &c.report.Packet, frame)
		}
	}
}
