package nxos

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

func (p *port) networkLine(class qos.Value[string], s *qos.Statement) {
	group := p.group(network, class)
	switch {
	case s.Is("mtu _"):
		// The longest RoCEv2 frame: 4096 bytes with a RETH, over IPv4.
		if mtu := s.Int(0, 0, 1<<16); mtu < 4170 {
			p.Note(s.From, "qos-group %d has an MTU of %d, which rocelab does not enforce: keep nic.mtu within it", group, mtu)
		}
	case s.Is("pause ..."):
		p.noDrop[group] = s.From
		p.Classes[group].Priority = qos.NoPriority
		p.pauseWords(s, group)
	default:
		p.c.in.Unknown(s.Line)
	}
}

func (p *port) pauseLine(class qos.Value[string], s *qos.Statement) {
	if s.Is("pause ...") {
		p.pauseWords(s, p.group(queuing, class))
	} else {
		p.c.in.Unknown(s.Line)
	}
}

func (p *port) pauseWords(s *qos.Statement, group int) {
	b := &p.buffers[group]
	for s.Take("pause"); ; {
		switch {
		case s.Take("no-drop"):
		case s.Take("pfc-cos _"):
			for i, cos := range s.List(s.Args, 7) {
				if i > 0 {
					p.Note(s.From, "qos-group %d is paused by several priorities; only the first is kept", group)
					break
				}
				p.Classes[group].Priority = cos
			}
		case s.Take("buffer-size _"):
			b.size = s.Bytes(0)
		case s.Take("pause-threshold _"):
			b.pauseAt = s.Bytes(0)
		case s.Take("resume-threshold _"):
			b.resumeAt = s.Bytes(0)
		default:
			s.Rest()
			return
		}
	}
}

func (p *port) finishPFC() {
	p.PFC.From = p.c.in.Absent("no network-qos policy in force has a pause class")
	for group, from := range p.noDrop {
		class := &p.Classes[group]
		if !from.Said() {
			class.Priority = qos.NoPriority
			continue
		}
		if class.Priority == qos.NoPriority {
			// With no pfc-cos, the class is paused by the CoS that leads to it.
			class.Priority = slices.IndexFunc(p.PCP[:], func(v qos.Value[int]) bool { return v.Said() && v.V == group })
			if class.Priority != qos.NoPriority {
				p.Through(from, p.PCP[class.Priority].From)
			}
		}
		if class.Priority == qos.NoPriority {
			class.Priority = group
			p.Note(from, "this class names no pfc-cos and no CoS leads to it; priority %d is assumed", group)
		}
		p.Keep(p.mode.From)
		switch {
		case p.mode.V == "on":
		case p.mode.V == "auto":
			p.Note(p.mode.From, "in mode auto PFC runs only if the peer agrees by DCBX, which is assumed")
		case p.Name == "":
			p.Note(from, "the file shows no port; each is assumed to have priority-flow-control mode on")
		default:
			p.PFC.From = p.c.in.Absent("the port lacks priority-flow-control mode on")
			p.Note(from, "this pause class is taken to do nothing, since the port lacks priority-flow-control mode on")
			continue
		}
		p.Lossless(class.Priority, from)
	}
}

// finishBuffers takes the thresholds of RoCE's group where that is lossless, or
// else of the first that has any, since the model has one set for a port.
func (p *port) finishBuffers() {
	own := p.RoCEClass()
	if !p.noDrop[own].Said() {
		own = max(slices.IndexFunc(p.buffers[:], func(b buffer) bool { return b != buffer{} }), 0)
	}
	b := p.buffers[own]
	if p.PauseAt, p.ResumeAt = b.pauseAt, b.resumeAt; b.pauseAt.Said() && b.size.V > b.pauseAt.V {
		p.Headroom = qos.Of(b.size.V-b.pauseAt.V, b.size.From.With("buffer-size %d less pause-threshold", b.size.V))
	}
	for group, other := range p.buffers {
		if other.pauseAt.Said() && (other.size.V != b.size.V || other.pauseAt.V != b.pauseAt.V || other.resumeAt.V != b.resumeAt.V) {
			p.Note(other.pauseAt.From, "these thresholds of qos-group %d are left out: rocelab has one set for a port, and takes that of qos-group %d", group, own)
		}
	}
}

func (p *port) finishWatchdog(globally qos.Value[bool]) {
	in := p.c.in
	if p.Name == "" {
		p.watchdogOn = globally
	}
	switch {
	case globally.V && p.watchdogOn.V:
	case globally.V && !p.watchdogOn.Said():
		p.Note(globally.From, "the watchdog is on globally but not on the port, so it is taken to be off")
		fallthrough
	case in.Whole || globally.Said() || p.watchdogOn.Said() && !p.watchdogOn.V:
		for _, on := range []qos.Value[bool]{globally, p.watchdogOn} {
			if !on.V {
				p.Keep(on.From)
			}
		}
		p.Watchdog.From = in.Absent("watch-dog-interval is not on both globally and on the port")
		return
	case !p.watchdogOn.V:
		return
	}
	interval := p.interval.Or(qos.Of(100, qos.Default(system)))
	times := func(multiplier qos.Value[int], otherwise int) qos.Value[units.Time] {
		multiplier = multiplier.Or(qos.Of(otherwise, interval.From))
		return qos.Of(units.Time(multiplier.V*interval.V)*units.Millisecond, multiplier.From)
	}
	w := &qos.Watchdog{Detect: times(p.shutdown, 1), Restore: times(p.restore, 10), Action: qos.Of("drop", p.watchdogOn.From)}
	if w.Restore.V == 0 {
		p.Note(w.Restore.From, "a queue that the watchdog shuts is never restored by itself, which rocelab does not model")
		w.Restore = qos.Value[units.Time]{}
	}
	p.Through(p.watchdogOn.From, globally.From, interval.From)
	p.Watchdog = qos.Of(w, p.watchdogOn.From)
}
