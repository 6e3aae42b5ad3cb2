// Package simulator cables a probe to a design in an outside simulator, and keeps
// the two in one virtual time. Like two shards, each runs ahead of the other by no more than the link's delay.
package simulator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
)

// Simulator is a probe.Peer whose device is on the other end of a socket.
type Simulator struct {
	*probe.Peer
	ctx      context.Context
	path     string
	patience time.Duration
	conn     net.Conn
	unwatch  func() bool
	in       *bufio.Reader
	out      *bufio.Writer
	arrivals link.DelayLine
	// reached is the time of the last DONE, and stamped that of the last frame.
	// That frame had left by free, which is later where the design outran the link.
	reached, stamped, free units.Time
	failure                error
	buffer                 [longestBody]byte
}

// Options says where to meet the simulator.
type Options struct {
	Path string
	// Patience is the wall time that it has to connect, and then to answer each grant.
	Patience time.Duration
	// OnListening is called once it can connect.
	OnListening func()
}

const (
	shortestDelay = 10 * units.Nanosecond
	// longestBacklog is how far a design may outrun its link, as into a MAC's FIFO.
	longestBacklog = 100 * units.Microsecond
	ethernetHeader = 14
)

// Accept waits for a simulator, and greets it. The socket's file is gone when it returns.
func Accept(ctx context.Context, peer *probe.Peer, o Options) (*Simulator, error) {
	if peer.Link.Delay < shortestDelay {
		return nil, fmt.Errorf("link.delay is %v, and a simulator may run only that far ahead; use %v or more", peer.Link.Delay, shortestDelay)
	}
	conn, err := accept(ctx, o)
	if err != nil {
		return nil, err
	}
	const buffered = 256 << 10
	s := &Simulator{
		Peer: peer, ctx: ctx, path: o.Path, patience: o.Patience, conn: conn,
		in: bufio.NewReaderSize(conn, buffered), out: bufio.NewWriterSize(conn, buffered),
		unwatch: context.AfterFunc(ctx, func() { _ = conn.Close() }),
	}
	s.arrivals.Init(peer.Clock(), peer.Device.Receive)
	peer.Device.SetCable((*cable)(s))
	if s.fail(s.greet()); s.failure != nil {
		s.Close()
		return nil, s.failure
	}
	return s, nil
}

func accept(ctx context.Context, o Options) (net.Conn, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: o.Path})
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s exists already; name another socket, or remove it if no rocelab is waiting there", o.Path)
	case err != nil:
		return nil, fmt.Errorf("%w; the socket needs a folder that can be written, and a path of at most 100 bytes", err)
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	o.OnListening()
	_ = listener.SetDeadline(time.Now().Add(o.Patience)) // if it is closed, Accept says so
	conn, err := listener.Accept()
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("no simulator connected to %s within %v; start it once rocelab is ready, or raise --wait", o.Path, o.Patience)
	}
	return conn, err
}

func (s *Simulator) greet() error {
	s.allowTime()
	m, err := read(s.in, &s.buffer)
	switch {
	case err != nil:
		return err
	case m.kind != hello || len(m.body) < len(magic)+4 || string(m.body[:len(magic)]) != magic:
		return breachf("did not begin with HELLO and %q", magic)
	case little.Uint32(m.body[len(magic):]) != Version:
		return breachf("speaks version %d of the protocol, and this rocelab version %d", little.Uint32(m.body[len(magic):]), Version)
	}
	body := little.AppendUint32([]byte(magic), Version)
	write(s.out, message{kind: hello, body: little.AppendUint64(little.AppendUint64(body, uint64(s.Link.Rate)), uint64(s.Link.Delay))})
	return s.out.Flush()
}

// allowTime starts the wait for an answer. Once the socket is closed, reads and writes say so.
func (s *Simulator) allowTime() { _ = s.conn.SetDeadline(time.Now().Add(s.patience)) }

// fail keeps the first error, in words for the user.
func (s *Simulator) fail(err error) {
	switch {
	case err == nil || s.failure != nil:
	case s.ctx.Err() != nil:
		s.failure = s.ctx.Err()
	case errors.As(err, new(breach)):
		s.failure = fmt.Errorf("the simulator on %s %w; see docs/simulator.md", s.path, err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		s.failure = fmt.Errorf("the simulator on %s has stalled at %v of its time: it did not answer for %v; if it is only slow, raise --wait", s.path, s.reached, s.patience)
	default:
		s.failure = fmt.Errorf("the simulator on %s went away at %v of its time, before the test was over; look at its own output, and let it run until BYE", s.path, s.reached)
	}
}

// Run implements probe.Probe.
func (s *Simulator) Run(until units.Time, take func(*probe.Report)) error {
	for s.failure == nil {
		// Nothing that the design has yet to send can arrive by then.
		safe := s.reached + s.Link.Delay - 1
		s.allowTime()
		if err := s.Peer.Run(min(until, safe), take); err != nil || until <= safe {
			return err
		}
		s.fail(s.advance(s.reached + 2*s.Link.Delay))
	}
	return s.failure
}

// advance has the design run up to a time.
func (s *Simulator) advance(until units.Time) error {
	write(s.out, message{kind: grant, at: until})
	if err := s.out.Flush(); err != nil {
		return err
	}
	for {
		m, err := read(s.in, &s.buffer)
		switch {
		case err != nil:
			return err
		case m.kind == done && m.at == until:
			s.reached = until
			return nil
		case m.kind == done:
			return breachf("said DONE at %d ps to a grant of %d ps; DONE has the time of the grant", m.at, until)
		case m.kind != frame:
			return breachf("sent %v, where only FRAME and DONE may come", m.kind)
		}
		if err := s.receive(m, until); err != nil {
			return err
		}
	}
}

func (s *Simulator) receive(m message, granted units.Time) error {
	switch past := max(s.reached, s.stamped); {
	case m.at < past:
		return breachf("sent a frame in the past: at %d ps, when it had got to %d ps; a frame has the time at which its last bit left", m.at, past)
	case m.at > granted:
		return breachf("sent a frame at %d ps, beyond its grant of %d ps; keep it until a grant covers that time", m.at, granted)
	case len(m.body) < ethernetHeader || len(m.body) > wire.MaxFrame:
		return breachf("sent a frame of %d bytes at %d ps; one has %d to %d, from the destination MAC and without the FCS", len(m.body), m.at, ethernetHeader, wire.MaxFrame)
	}
	f := s.Pool().Get()
	_ = f.Load(m.body) // a malformed frame is evidence too
	if s.stamped, s.free = m.at, max(m.at, s.free+s.Device.TimeFor(f.OnWire())); s.free-m.at > longestBacklog {
		return breachf("sends faster than the link's %v, and was %v ahead of it at %d ps; pace the design, with 24 bytes a frame for the FCS, preamble and gap, or set link.rate", s.Link.Rate, longestBacklog, m.at)
	}
	s.arrivals.Push(s.Now(), s.free+s.Link.Delay, f)
	return nil
}

// Close tells the simulator that the test is over, and why if it failed. It may be gone already.
func (s *Simulator) Close() {
	m := message{kind: bye, at: s.reached}
	if s.failure != nil {
		m.body = []byte(s.failure.Error())
	}
	const farewell = time.Second
	_ = s.conn.SetDeadline(time.Now().Add(farewell))
	write(s.out, m)
	_ = s.out.Flush()
	s.unwatch()
	_ = s.conn.Close()
}

// cable is a Simulator as its port sees it.
type cable Simulator

func (c *cable) Depart(now units.Time, f *link.Frame) {
	write(c.out, message{kind: frame, at: now + c.Link.Delay, body: f.Bytes(c.buffer[:])})
}

func (c *cable) Arrive(_ units.Time, f *link.Frame) { c.Pool().Put(f) }
