package link

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Device is the switch or NIC behind a port.
type Device interface {
	// Receive takes a frame whose last bit has arrived.
	Receive(now units.Time, f *Frame)
	// Next is asked when the link is free. It returns a frame of a priority
	// that is not paused, or nil, and the time at which to ask again.
	Next(now units.Time, paused wire.PrioritySet) (f *Frame, again units.Time)
}

// Cable stands between a port and its far end where that is more than memory.
type Cable interface {
	// Depart sees a frame as its first bit leaves.
	Depart(now units.Time, f *Frame)
	// Arrive takes it when its last bit is due at the far end.
	Arrive(now units.Time, f *Frame)
}

// PortConfig is the fixed part of a port.
type PortConfig struct {
	Name string
	// Index is the port's place on its device.
	Index int
	MAC   wire.MAC
	Rate  units.Rate
	Delay units.Time
}

// Port is one end of a link: it serializes frames, and sends and obeys PFC.
// A device embeds it and calls Init.
type Port struct {
	// What each frame that arrives needs.
	first, last *Frame // on their way here
	agenda      *agenda
	upAt        units.Time // the first instant at which a whole frame can arrive
	rx          Traffic
	device      Device

	// What each frame that leaves needs.
	busyUntil, busyTotal units.Time
	// turn is when to ask the device for a frame, and listedTurn that as the agenda has it.
	turn, listedTurn units.Time
	byteTime         units.Time // zero where a byte is not a whole number of picoseconds
	delay            units.Time
	tx               Traffic
	far              *Port // the peer, or without one the port itself
	// Frames leave for sendTo, and those from another shard wait in inbox. Either is nil where they go straight onto the link.
	sendTo, inbox *inbox

	slot     uint32 // its place on the agenda
	index    int32
	revision uint32
	paused   wire.PrioritySet // by the peer
	holding  wire.PrioritySet // at the peer
	urgent   bool             // a PFC or injected frame is waiting
	down     bool
	sending  bool // Next is running, and Wake must not call it again
	woken    bool
	watched  bool // a cable, tamper or tap is set
	cabled   bool // the frames on their way here are in far's cable

	*portExtras
}

// portExtras is the part of a port that most frames do not need.
type portExtras struct {
	world    *World
	turnRank rank
	cable    Cable
	tamper   func(f *Frame) (keep bool)
	tap      func(now units.Time, f *Frame)
	injected FIFO
	config   PortConfig
	drops    Drops
	pfc      pfcState
}

// Init readies the port, which must not be copied afterwards.
func (p *Port) Init(w *World, d Device, c PortConfig) {
	home := w.Clock.device
	p.portExtras = &portExtras{world: home.world, config: c, turnRank: home.agenda.timers.nextRank()}
	p.device, p.far, p.delay, p.index = d, p, c.Delay, int32(c.Index)
	p.turn, p.listedTurn = units.Never, units.Never
	if t := c.Rate.TimeFor(1); c.Rate.TimeFor(1<<20) == t<<20 {
		p.byteTime = t
	}
	home.agenda.add(p)
	p.initPFC()
}

// Connect cables two ports together.
func Connect(a, b *Port) { a.far, a.cabled, b.far, b.cabled = b, b.cable != nil, a, a.cable != nil }

// Clock is that of the port's device.
func (p *Port) Clock() *Clock { return p.world.Clock }

// Warm reads what the port needs for each frame, for a Warmer.
func (p *Port) Warm() int { return int(p.upAt) + int(p.turn) + int(p.slot) }

// SetCable sends the port's frames through c, which hands them to Receive of
// the far port, if there is one.
func (p *Port) SetCable(c Cable) { p.cable, p.watched, p.far.cabled = c, true, c != nil }

// SetTamper lets tamper change or lose each frame that the device sends. A
// lost frame has been sent: it takes its time, is counted, and passes the tap.
func (p *Port) SetTamper(tamper func(f *Frame) (keep bool)) { p.tamper, p.watched = tamper, true }

// SetTap shows tap each frame as its first bit leaves.
func (p *Port) SetTap(tap func(now units.Time, f *Frame)) { p.tap, p.watched = tap, true }

// Config is what Init was given.
func (p *Port) Config() PortConfig { return p.config }

// Index is the port's place on its device.
func (p *Port) Index() int { return int(p.index) }

// TimeFor is how long n bytes take on this link.
func (p *Port) TimeFor(n units.Bytes) units.Time {
	if p.byteTime != 0 {
		return p.byteTime * units.Time(n)
	}
	return p.config.Rate.TimeFor(n)
}

// BusyUntil is when the last frame sent has left, or will have.
func (p *Port) BusyUntil() units.Time { return p.busyUntil }

// BusyTime is how long the port has been transmitting, up to now.
func (p *Port) BusyTime(now units.Time) units.Time { return p.busyTotal - max(p.busyUntil-now, 0) }

// Wake tells the port that its device may have a frame.
func (p *Port) Wake(now units.Time) {
	switch {
	case p.sending:
		p.woken = true
	case now < p.busyUntil:
		p.setTurn(min(p.turn, p.busyUntil))
	default:
		p.turn = units.Never
		p.transmit(now)
	}
}

func (p *Port) setTurn(at units.Time) {
	if p.turn = at; at != p.listedTurn {
		p.listTurn()
	}
}

func (p *Port) listTurn() {
	p.listedTurn = p.turn
	p.agenda.list(p.slot, 1, p.turn)
	p.agenda.expect(p.turn)
}

// Inject sends f next, ahead of the device's frames and whatever is paused.
func (p *Port) Inject(now units.Time, f *Frame) {
	if p.down {
		p.Drop(f, LinkDown)
		return
	}
	p.injected.Push(f)
	p.urgent = true
	p.Wake(now)
}

// Up reports whether the link is up.
func (p *Port) Up() bool { return !p.down }

// SetUp raises or cuts this end of the link. Frames on their way to it are lost.
func (p *Port) SetUp(now units.Time, up bool) {
	if up != p.down {
		return
	}
	if p.down = !up; up {
		p.upAt = now + p.delay
		p.refresh(now)
		p.Wake(now)
		return
	}
	p.upAt = units.Never
	p.unpause(now, p.paused)
	for p.injected.Head() != nil {
		p.Drop(p.injected.Pop(), LinkDown)
	}
}

// transmit starts the next frame. The link is free.
func (p *Port) transmit(now units.Time) {
	if p.down {
		p.setTurn(units.Never)
		return
	}
	var f *Frame
	again := now
	if p.urgent {
		f = p.nextUrgent()
	} else {
		p.sending, p.woken = true, false
		f, again = p.device.Next(now, p.paused)
		if p.sending = false; p.woken {
			again = now
		}
	}
	if f != nil {
		t := p.TimeFor(f.OnWire())
		p.busyUntil = now + t
		p.busyTotal += t
		if p.watched {
			p.departWatched(now, f)
		} else {
			p.depart(f)
		}
	}
	if again != units.Never {
		p.turn = max(again, p.busyUntil, now)
	}
	p.setTurn(p.turn)
}

func (p *Port) nextUrgent() (f *Frame) {
	if p.pfc.pending.Enable != 0 {
		f = p.takePending()
	} else if p.injected.Head() != nil {
		f = p.injected.Pop()
	}
	p.urgent = p.injected.Head() != nil
	if f != nil && f.Kind == wire.PFC {
		p.pfc.sent.count(&f.Pause)
		p.revision++
	}
	return f
}

func (p *Port) depart(f *Frame) {
	p.tx.add(f)
	if f.at = p.busyUntil + p.delay; p.sendTo != nil {
		p.sendTo.add(pendingFrame{f, p.far, f.at})
	} else {
		p.far.expect(f)
	}
}

// expect takes a frame that is on its way here.
func (p *Port) expect(f *Frame) {
	if f.behind = nil; p.first != nil {
		p.last.behind, p.last = f, f
		return
	}
	p.first, p.last = f, f
	p.agenda.list(p.slot, 0, f.at)
	p.agenda.expect(f.at)
}

func (p *Port) nextArrival() units.Time {
	if p.first == nil {
		return units.Never
	}
	return p.first.at
}

// arrive runs when the last bit of the first frame on the link has come.
func (p *Port) arrive(now units.Time) {
	f := p.first
	p.first = f.behind
	if p.agenda.list(p.slot, 0, p.nextArrival()); p.cabled {
		p.far.cable.Arrive(now, f)
	} else {
		p.Receive(now, f)
	}
}

func (p *Port) departWatched(now units.Time, f *Frame) {
	if p.tamper != nil && !isPause(f) && !p.tamper(f) {
		if p.tx.add(f); p.tap != nil {
			p.tap(now, f)
		}
		p.Drop(f, Injected)
		return
	}
	p.depart(f)
	if p.tap != nil {
		p.tap(now, f)
	}
	if p.cable != nil {
		p.cable.Depart(now, f)
	}
}

// Receive takes a frame from the link.
func (p *Port) Receive(now units.Time, f *Frame) {
	p.rx.add(f)
	f.port, f.at = p, now
	switch {
	case now < p.upAt:
		p.Drop(f, LinkDown)
	case isPause(f):
		p.receivePause(now, f)
	default:
		p.device.Receive(now, f)
	}
}

func isPause(f *Frame) bool { return f.Kind == wire.PFC || f.Kind == wire.GlobalPause }
