package link

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// PFC says how a port takes part in priority flow control (802.1Qbb).
type PFC struct {
	// Obey holds the priorities that a pause frame can stop.
	Obey wire.PrioritySet
	// Response is how long the port takes to act on a pause or a resume.
	Response units.Time
	// Quanta is the time in each pause sent, and Refresh the share of it after
	// which the pause is sent again.
	Quanta  wire.Quanta
	Refresh units.Probability
	// Relay hands pause frames to the device instead of obeying them.
	Relay bool

	// OnPause, if set, sees each pause or resume just before it is obeyed, and may change it.
	OnPause func(now units.Time, p *wire.Pause)
	// OnRefresh, if set, may Release priorities just before their pause is sent again.
	OnRefresh func(now units.Time)
}

type pfcState struct {
	PFC

	// What the peer has asked of us.
	since, until [wire.Priorities]units.Time
	total        [wire.Priorities]units.Time
	expiry       Timer
	response     DelayLine
	received     Pauses
	global       uint64

	// What we ask of the peer.
	held    [wire.Priorities]units.Time
	pending wire.Pause
	renewal Timer
	sent    Pauses
	first   units.Time
}

func (p *Port) initPFC() {
	p.pfc.expiry.Init(p.world.Clock, p.expire)
	p.pfc.renewal.Init(p.world.Clock, p.refresh)
	p.pfc.response.Init(p.world.Clock, p.obey)
	p.pfc.first = units.Never
}

// SetPFC changes the settings. A priority that is no longer obeyed runs again.
func (p *Port) SetPFC(now units.Time, c PFC) {
	p.pfc.PFC = c
	p.unpause(now, p.paused&^c.Obey)
}

// Paused holds the priorities that the peer has stopped.
func (p *Port) Paused() wire.PrioritySet { return p.paused }

// PausedSince is when the present, unbroken pause of a priority began, or units.Never.
func (p *Port) PausedSince(prio wire.Priority) units.Time {
	if !p.paused.Has(prio) {
		return units.Never
	}
	return p.pfc.since[prio]
}

// Holding holds the priorities that this port has asked its peer to stop.
func (p *Port) Holding() wire.PrioritySet { return p.holding }

// HeldSince is when this port began its present hold on a priority, or units.Never.
func (p *Port) HeldSince(prio wire.Priority) units.Time {
	if !p.holding.Has(prio) {
		return units.Never
	}
	return p.pfc.held[prio]
}

// Hold stops a priority at the peer until Release.
func (p *Port) Hold(now units.Time, prio wire.Priority) {
	if p.holding.Has(prio) {
		return
	}
	p.holding |= prio.Set()
	p.pfc.held[prio] = now
	p.pfc.first = min(p.pfc.first, now)
	p.pfc.renewal.SetBy(now + p.refreshTime())
	p.ask(now, prio.Set(), p.pfc.Quanta)
}

// Release lets a priority run again at the peer.
func (p *Port) Release(now units.Time, prio wire.Priority) {
	if !p.holding.Has(prio) {
		return
	}
	if p.holding &^= prio.Set(); p.holding == 0 {
		p.pfc.renewal.Stop()
	}
	p.ask(now, prio.Set(), 0)
}

// SendPause injects one pause frame, whatever the port holds. With global set
// it is an 802.3x frame, and priorities does not matter.
func (p *Port) SendPause(now units.Time, priorities wire.PrioritySet, quanta wire.Quanta, global bool) {
	var pause wire.Pause
	if global {
		pause.Quanta[0] = quanta
		p.Inject(now, p.pauseFrame(wire.GlobalPause, pause))
		return
	}
	setQuanta(&pause, priorities, quanta)
	if priorities != 0 && quanta != 0 {
		p.pfc.first = min(p.pfc.first, now)
	}
	p.Inject(now, p.pauseFrame(wire.PFC, pause))
}

func (p *Port) refreshTime() units.Time {
	return max(units.Time(float64(p.pfc.Quanta.Time(p.config.Rate))*float64(p.pfc.Refresh)), p.TimeFor(2*pauseOnWire))
}

func (p *Port) refresh(now units.Time) {
	if p.pfc.OnRefresh != nil {
		p.pfc.OnRefresh(now)
	}
	if p.holding != 0 {
		p.pfc.renewal.Set(now + p.refreshTime())
		p.ask(now, p.holding, p.pfc.Quanta)
	}
}

// ask merges a request into the one frame that waits, so that a pause never
// queues behind other pauses. Headroom depends on that.
func (p *Port) ask(now units.Time, priorities wire.PrioritySet, quanta wire.Quanta) {
	setQuanta(&p.pfc.pending, priorities, quanta)
	p.urgent = true
	p.Wake(now)
}

func setQuanta(pause *wire.Pause, priorities wire.PrioritySet, quanta wire.Quanta) {
	pause.Enable |= priorities
	for prio := range wire.Priority(wire.Priorities) {
		if priorities.Has(prio) {
			pause.Quanta[prio] = quanta
		}
	}
}

func (p *Port) takePending() *Frame {
	f := p.pauseFrame(wire.PFC, p.pfc.pending)
	p.pfc.pending = wire.Pause{}
	return f
}

func (p *Port) pauseFrame(kind wire.Kind, pause wire.Pause) *Frame {
	f := p.world.Pool.Get()
	f.Packet = wire.Packet{Kind: kind, DstMAC: wire.PauseMAC, SrcMAC: p.config.MAC, Pause: pause}
	f.Length = f.Size()
	return f
}

func (p *Port) receivePause(now units.Time, f *Frame) {
	if f.Kind == wire.GlobalPause {
		// 802.1Qbb turns 802.3x off on a link.
		p.pfc.global++
		p.world.Pool.Put(f)
		return
	}
	p.pfc.received.count(&f.Pause)
	if p.pfc.Relay {
		p.device.Receive(now, f)
	} else {
		p.pfc.response.Push(now, now+p.pfc.Response, f)
	}
}

// obey starts the pause timers. Each frame replaces the timers that it names.
func (p *Port) obey(now units.Time, f *Frame) {
	if p.pfc.OnPause != nil {
		p.pfc.OnPause(now, &f.Pause)
	}
	for prio := range wire.Priority(wire.Priorities) {
		if !(f.Pause.Enable & p.pfc.Obey).Has(prio) {
			continue
		}
		p.pfc.until[prio] = now + f.Pause.Quanta[prio].Time(p.config.Rate)
		if !p.paused.Has(prio) && f.Pause.Quanta[prio] != 0 {
			p.paused |= prio.Set()
			p.pfc.since[prio] = now
		}
	}
	p.world.Pool.Put(f)
	p.expire(now)
}

func (p *Port) expire(now units.Time) {
	var over wire.PrioritySet
	next := units.Never
	for prio := range wire.Priority(wire.Priorities) {
		if !p.paused.Has(prio) {
			continue
		}
		if until := p.pfc.until[prio]; until <= now {
			over |= prio.Set()
		} else {
			next = min(next, until)
		}
	}
	p.pfc.expiry.Set(next)
	p.unpause(now, over)
}

func (p *Port) unpause(now units.Time, priorities wire.PrioritySet) {
	if priorities == 0 {
		return
	}
	for prio := range wire.Priority(wire.Priorities) {
		if priorities.Has(prio) {
			p.pfc.total[prio] += now - p.pfc.since[prio]
		}
	}
	p.paused &^= priorities
	p.revision++
	p.Wake(now)
}

const pauseOnWire = minStored + wire.Gap
