package nic

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// CNPConfig sets the notification point.
type CNPConfig struct {
	// Interval is the least time between two CNPs of one Scope.
	Interval units.Time
	Scope    Scope
	// Defer answers a mark inside the interval at its end, instead of never.
	Defer bool
	// Delay is the time from the decision to the CNP.
	Delay units.Time
	DSCP  wire.DSCP
	PCP   wire.Priority
	// WithNAK treats a gap in the PSNs as a mark, as ConnectX's slow restart does.
	WithNAK bool
}

// Scope is what shares one CNP interval.
type Scope uint8

// The scopes.
const (
	PerQP Scope = iota
	PerPeer
	PerPort
)

// notifier is DCQCN's notification point. It knows nothing of the transport.
type notifier struct {
	nic   *NIC
	port  window
	peers map[wire.Addr]*window
	delay link.DelayLine
}

// remoteQP is a sender that CNPs can be sent to.
type remoteQP struct {
	replier replier
	own     *window
	behind  *remoteQP
	waiting bool
	// echo is set while it waits for a CNP that no mark asked for, under extra-cnps.
	echo bool
}

// replier knows how to reach a remoteQP.
type replier interface {
	// frame starts a frame with its addresses and destination QP.
	frame() *link.Frame
	peer() wire.Addr
}

// window is one CNP interval, and the queue pairs that wait for its end.
type window struct {
	closed      units.Time
	first, last *remoteQP
	timer       link.Timer
}

func (np *notifier) init(n *NIC) {
	np.nic, np.peers = n, map[wire.Addr]*window{}
	np.initWindow(&np.port)
	np.delay.Init(n.world.Clock, np.emit)
}

func (np *notifier) initWindow(w *window) *window {
	w.timer.Init(np.nic.world.Clock, func(now units.Time) { np.reopen(now, w) })
	return w
}

// marked handles a packet from s that arrived with CE.
func (np *notifier) marked(now units.Time, s *remoteQP) {
	c := np.nic.config.CNP
	if s.echo = false; c == nil || s.waiting || np.nic.faults.has(noCNP) {
		return
	}
	switch w := np.windowOf(s, c.Scope); {
	case now >= w.closed && w.first == nil:
		np.send(now, w, s)
	case c.Defer:
		w.enqueue(s)
	}
}

func (w *window) enqueue(s *remoteQP) {
	s.waiting, s.behind = true, nil
	if w.first == nil {
		w.first = s
		w.timer.Set(w.closed)
	} else {
		w.last.behind = s
	}
	w.last = s
}

func (np *notifier) windowOf(s *remoteQP, scope Scope) *window {
	switch scope {
	case PerPort:
		return &np.port
	case PerPeer:
		if np.peers[s.replier.peer()] == nil {
			np.peers[s.replier.peer()] = np.initWindow(new(window))
		}
		return np.peers[s.replier.peer()]
	}
	if s.own == nil {
		s.own = np.initWindow(new(window))
	}
	return s.own
}

// forget lets go of what was kept for s, which must not be waiting.
func (np *notifier) forget(s *remoteQP) {
	if w := np.peers[s.replier.peer()]; w != nil && w.first == nil {
		delete(np.peers, s.replier.peer())
	}
}

// reopen ends an interval in which marks were deferred, and serves the oldest.
func (np *notifier) reopen(now units.Time, w *window) {
	s := w.first
	w.first, s.waiting = s.behind, false
	if np.nic.config.CNP != nil {
		np.send(now, w, s)
	}
	if w.first != nil {
		w.timer.Set(w.closed)
	}
}

// send builds a CNP as a ConnectX does: ECT(0), source port 0, BECN set and PSN 0.
func (np *notifier) send(now units.Time, w *window, s *remoteQP) {
	c := np.nic.config.CNP
	w.closed = now + c.Interval
	f := s.replier.frame()
	data := f.Class
	f.Class, f.SrcPort, f.Opcode, f.BECN = wire.NewTrafficClass(c.DSCP, wire.ECT0), 0, wire.CNP, true
	if f.Tagged {
		f.Tag = wire.NewTag(f.Tag.VLAN(), c.PCP)
	}
	f.Length = f.Size()
	np.nic.faults.spoil(&f.Packet, data)
	// The defect is a "mark seen" flag that is cleared one interval late.
	if s.echo = np.nic.faults.has(extraCNPs) && !s.echo; s.echo {
		w.enqueue(s)
	}
	np.delay.Push(now, now+c.Delay, f)
}

func (np *notifier) emit(now units.Time, f *link.Frame) {
	np.nic.counters.CNPSent++
	np.nic.sendControl(now, f)
}
