package trace

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Pause is what one station asked of one priority.
type Pause struct {
	Port Port
	From wire.MAC
	// Global is set for 802.3x, which stops every priority.
	Global   bool
	Priority wire.Priority
	// Pauses counts refreshes too.
	Pauses, Resumes int64
	// Least and Most bound the time paused within the trace, and are equal where
	// the link's rate is known. Otherwise Least is for the fastest link there is,
	// and Most has each pause last until a resume.
	Least, Most units.Time
	// Longest is the longest unbroken pause, reckoned as Least is.
	Longest units.Time
	// Judged is the part of Least in which a sender had had time to stop.
	Judged units.Time
	// Senders are the first few others that sent data in this priority at this
	// port, from the first pause on.
	Senders []Sender
}

// Sender is how one station's data stood to another's pauses.
type Sender struct {
	MAC wire.MAC
	// During counts its frames in the judged time, and Between the rest.
	During, Between int64
	// Facing is set if it addressed the station that paused, and so is surely the
	// one paused. A bridge pauses from an address that no data goes to.
	Facing bool
}

const (
	fastestLink = 1600 * units.Gbps
	maxPausers  = 4096
	// A link has two ends, but a mirror may gather many links in one port.
	maxPausersAtPort = 256
	maxSenders       = 8
	global           = wire.Priorities
)

type pauses struct {
	rate  units.Rate
	at    map[Port][]*pauser
	order []*pauser
}

type pauser struct {
	port  Port
	from  wire.MAC
	lanes [wire.Priorities + 1]*lane
}

type lane struct {
	pauses, resumes int64
	least, most     timer
	senders         []Sender
}

// timer is a pause timer that adds up the time for which it ran.
type timer struct {
	since, until           units.Time
	started                bool
	total, longest, judged units.Time
}

// set replaces the time left, as each pause frame does.
func (t *timer) set(at, left, grace units.Time) {
	if !t.started || at > t.until {
		t.close(at, grace)
		t.since, t.started = at, true
	}
	t.until = at + min(left, units.Never-max(at, 0))
}

func (t *timer) close(at, grace units.Time) {
	span := max(0, min(at, t.until)-t.since)
	if t.started {
		t.total, t.longest, t.judged = t.total+span, max(t.longest, span), t.judged+max(0, span-grace)
	}
}

func pausesAnything(p *wire.Packet) bool {
	for i, q := range p.Pause.Quanta {
		if q != 0 && (p.Kind == wire.GlobalPause || p.Pause.Enable.Has(wire.Priority(i))) {
			return true
		}
	}
	return false
}

// pause takes a pause frame, unless there are too many stations to follow.
func (ps *pauses) pause(e *Event) bool {
	p, here := &e.Packet, ps.at[e.Port]
	i := slices.IndexFunc(here, func(s *pauser) bool { return s.from == p.SrcMAC })
	if i < 0 {
		if len(ps.order) == maxPausers || len(here) == maxPausersAtPort {
			return false
		}
		i, here = len(here), append(here, &pauser{port: e.Port, from: p.SrcMAC})
		ps.at[e.Port], ps.order = here, append(ps.order, here[i])
	}
	if p.Kind == wire.GlobalPause {
		ps.set(&here[i].lanes[global], e.At, p.Pause.Quanta[0])
		return true
	}
	for priority, q := range p.Pause.Quanta {
		if p.Pause.Enable.Has(wire.Priority(priority)) {
			ps.set(&here[i].lanes[priority], e.At, q)
		}
	}
	return true
}

func (ps *pauses) set(slot **lane, at units.Time, q wire.Quanta) {
	if *slot == nil {
		*slot = new(lane)
	}
	l := *slot
	l.pauses += one(q != 0)
	l.resumes += one(q == 0)
	least := q.Time(cmp.Or(ps.rate, fastestLink))
	most := least
	if ps.rate == 0 && q != 0 {
		most = units.Never
	}
	l.least.set(at, least, PauseGrace)
	l.most.set(at, most, 0)
}

// data sets a frame against the pauses seen at its port, if that is one link.
func (ps *pauses) data(e *Event) {
	p := &e.Packet
	if len(ps.order) == 0 || !p.Opcode.IsData() {
		return
	}
	here := ps.at[e.Port]
	if len(here) > 2 {
		return
	}
	for _, s := range here {
		if s.from == p.SrcMAC {
			continue
		}
		for _, l := range [...]*lane{s.lanes[PriorityOf(p)], s.lanes[global]} {
			if l != nil {
				l.sent(p.SrcMAC, e.At > l.least.since+PauseGrace && e.At < l.least.until, p.DstMAC == s.from)
			}
		}
	}
}

func (l *lane) sent(mac wire.MAC, during, facing bool) {
	i := slices.IndexFunc(l.senders, func(s Sender) bool { return s.MAC == mac })
	if i < 0 {
		if len(l.senders) == maxSenders {
			return
		}
		i, l.senders = len(l.senders), append(l.senders, Sender{MAC: mac})
	}
	s := &l.senders[i]
	s.During += one(during)
	s.Between += one(!during)
	s.Facing = s.Facing || facing
}

func (ps *pauses) summary(end units.Time) (all []Pause) {
	for _, s := range ps.order {
		for i, l := range s.lanes {
			if l == nil {
				continue
			}
			least, most := l.least, l.most
			least.close(end, PauseGrace)
			most.close(end, 0)
			all = append(all, Pause{
				Port: s.port, From: s.from, Global: i == global, Priority: wire.Priority(i % wire.Priorities),
				Pauses: l.pauses, Resumes: l.resumes, Least: least.total, Most: most.total,
				Longest: least.longest, Judged: least.judged, Senders: slices.Clone(l.senders),
			})
		}
	}
	return all
}
