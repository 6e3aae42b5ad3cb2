package probe

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
)

// Fate is what becomes of a frame in a Model.
type Fate uint8

// The fates.
const (
	Pass Fate = iota
	// Mark gives it CE.
	Mark
	// Lose drops it after it has been reported, and Withhold before.
	Lose
	Withhold
	// Defer lets the next frame that goes to the same queue pair overtake it.
	Defer
)

// Meddler decides the fate of each frame that arrives at a port, and may change its class.
type Meddler func(now units.Time, from trace.Port, p *wire.Packet) Fate

// Meddle replaces the meddler, which may be nil.
func (m *Model) Meddle(meddler Meddler) { m.meddler = meddler }

func (p *modelPort) Receive(now units.Time, f *link.Frame) {
	if p.model.listener != nil {
		p.hear(now, f)
		return
	}
	m, fate, id := p.model, Pass, Flow(&f.Packet)
	if m.meddler != nil {
		fate = m.meddler(now, trace.Port(p.Index()), &f.Packet)
	}
	var overtaken *link.Frame
	if len(m.deferred) > 0 && f.Opcode.IsData() {
		overtaken = m.deferred[id]
		delete(m.deferred, id)
	}
	switch fate {
	case Withhold:
		m.world.Pool.Put(f)
	case Defer:
		m.deferred[id] = f
	default:
		p.pass(now, f, fate)
	}
	if overtaken != nil {
		p.pass(now, overtaken, Pass)
	}
}
