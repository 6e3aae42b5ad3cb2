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
	// the link's rate is known. Otherwise Least is for the fastest link there is, but for a pause that
	// was renewed or ended in the time that it lasts at the fastest that data came. Most has each pause last until a resume.
	Least, Most units.Time
	// Longest is the longest unbroken pause, reckoned as Least is.
	Longest units.Time
	// Judged is the part of Least in which a sender had had time to stop.
	Judged units.Time
	// Senders are the first few others that sent data in this priority at this
	// port, from the first pause on.
	Senders []Sender
	// Spells counts the unbroken pauses, and Bystanders those of them through which
	// a sender's frames of another priority stopped too.
	Spells, Bystanders int64
}

// Sender is how one station's data stood to another's pauses.
type Sender struct {
	MAC wire.MAC
	// During counts its frames in the judged time, and Between the rest.
	During, Between int64
	// Latest is the furthest into a pause that it sent one.
	Latest units.Time
	// Facing is set if it addressed the station that paused, or is known to be across
	// the link from it, and so is surely the one paused. A bridge pauses from an address that no data goes to.
	Facing bool
}

const (
	fastestLink = 1600 * units.Gbps
	// Data that never comes as fast as slowestLink says nothing of the link.
	slowestLink = 9 * units.Gbps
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
	// opposite has the port that sees the other direction of a link.
	opposite map[Port]Port
}

type pauser struct {
	port       Port
	from       wire.MAC
	priorities [wire.Priorities + 1]*pausedPriority
	// others follows the frames that come towards it, by priority.
	others [wire.Priorities]rhythm
}

// pausedPriority is what one station has asked of one priority.
type pausedPriority struct {
	pauses, resumes int64
	least, most     timer
	senders         []sender
	// asked is the last pause frame, and fastest the rate of the closest two data frames.
	asked struct {
		at     units.Time
		quanta wire.Quanta
	}
	fastest units.Rate
	// before is the last pause that has ended, as most reckons it.
	before             struct{ since, until units.Time }
	spells, bystanders int64
}

type sender struct {
	Sender
	last beat
	size units.Bytes // of the last frame
	// unsure counts its frames since the last pause frame that came in the pause only if that is renewed or ended in time.
	unsure int64
}

// rhythm is the time of the last frame, and the gap before it.
type rhythm struct {
	beat
	gap units.Time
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

// upTo is the time for which it has run.
func (t timer) upTo(at units.Time) units.Time {
	t.close(at, 0)
	return t.total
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
		ps.set(&here[i].priorities[global], e.At, p.Pause.Quanta[0])
		return true
	}
	for priority, q := range p.Pause.Quanta {
		if p.Pause.Enable.Has(wire.Priority(priority)) {
			ps.set(&here[i].priorities[priority], e.At, q)
		}
	}
	return true
}

func (ps *pauses) set(slot **pausedPriority, at units.Time, q wire.Quanta) {
	if *slot == nil {
		*slot = new(pausedPriority)
	}
	l := *slot
	l.pauses += one(q != 0)
	l.resumes += one(q == 0)
	least := q.Time(cmp.Or(ps.rate, fastestLink))
	most := least
	if ps.rate == 0 && q != 0 {
		most = units.Never
	}
	running := l.most.started && at <= l.most.until
	l.spells += one(q != 0 && !running)
	if q == 0 && running {
		l.before.since, l.before.until = l.most.since, at
	}
	if ps.rate == 0 {
		l.confirm(at)
	}
	l.asked.at, l.asked.quanta = at, q
	l.least.set(at, least, PauseGrace)
	l.most.set(at, most, 0)
}

// confirm settles, at a pause frame, whether the one before it lasted until now.
func (l *pausedPriority) confirm(at units.Time) {
	held := l.fastest >= slowestLink && l.asked.quanta != 0 && at-l.asked.at <= l.asked.quanta.Time(l.fastest)
	if held {
		l.least.until = at
	}
	for i := range l.senders {
		s := &l.senders[i]
		if held && s.unsure > 0 {
			s.During, s.Between, s.Latest = s.During+s.unsure, s.Between-s.unsure, max(s.Latest, s.last.last-l.least.since)
		}
		s.unsure = 0
	}
}

// towards yields the stations whose pauses a frame may be subject to, if its port is one
// link, and whether each is surely the next to get it.
func (ps *pauses) towards(e *Event, yield func(s *pauser, facing bool)) {
	if len(ps.order) == 0 {
		return
	}
	port, across := ps.opposite[e.Port]
	if !across {
		port = e.Port
	}
	if here := ps.at[port]; len(here) <= 2 {
		for _, s := range here {
			if s.from != e.Packet.SrcMAC {
				yield(s, across || e.Packet.DstMAC == s.from)
			}
		}
	}
}

// data sets a frame against the pauses of its link.
func (ps *pauses) data(e *Event) {
	p := &e.Packet
	ps.towards(e, func(s *pauser, facing bool) {
		prio := PriorityOf(p)
		if facing && s.priorities[prio] == nil {
			s.bystander(&s.others[prio], e.At)
		}
		for _, l := range [...]*pausedPriority{s.priorities[prio], s.priorities[global]} {
			if l != nil && p.Kind == wire.RoCE {
				l.sent(e, facing)
			}
		}
	})
}

// bystander takes a frame of a priority that is never paused. Its steady
// stream may have stopped for just as long as another priority's pause.
func (s *pauser) bystander(r *rhythm, at units.Time) {
	gap, ok := r.tick(at)
	for _, l := range s.priorities[:global] {
		if l == nil || !ok {
			continue
		}
		pause, since := l.before.until-l.before.since, at-l.before.until
		l.bystanders += one(r.gap > 0 && pause > 4*r.gap && since < PauseGrace && gap > pause*9/10 && gap < pause+PauseGrace)
	}
	r.gap = gap
}

// pausedUpTo is how long a frame's priority has been paused on its link.
func (ps *pauses) pausedUpTo(e *Event) (total units.Time) {
	ps.towards(e, func(s *pauser, _ bool) {
		if l := s.priorities[PriorityOf(&e.Packet)]; l != nil {
			total += l.most.upTo(e.At)
		}
	})
	return total
}

func (l *pausedPriority) sent(e *Event, facing bool) {
	mac, at := e.Packet.SrcMAC, e.At
	i := slices.IndexFunc(l.senders, func(s sender) bool { return s.MAC == mac })
	if i < 0 {
		if len(l.senders) == maxSenders {
			return
		}
		i, l.senders = len(l.senders), append(l.senders, sender{Sender: Sender{MAC: mac}})
	}
	s := &l.senders[i]
	during := at > l.least.since+PauseGrace && at < l.least.until
	if during {
		s.Latest = max(s.Latest, at-l.least.since)
	}
	if gap, ok := s.last.tick(at); ok {
		l.fastest = max(l.fastest, s.size.Per(max(gap, 1)))
	}
	s.size = units.Bytes(e.Packet.Length) + wire.FCS + wire.Gap
	s.unsure += one(!during && l.asked.quanta != 0 && at > l.least.since+PauseGrace)
	s.During += one(during)
	s.Between += one(!during)
	s.Facing = s.Facing || facing
}

func (ps *pauses) summary(end units.Time) (all []Pause) {
	for _, s := range ps.order {
		for i, l := range s.priorities {
			if l == nil {
				continue
			}
			var senders []Sender
			for _, s := range l.senders {
				senders = append(senders, s.Sender)
			}
			least, most := l.least, l.most
			least.close(end, PauseGrace)
			most.close(end, 0)
			all = append(all, Pause{
				Port: s.port, From: s.from, Global: i == global, Priority: wire.Priority(i % wire.Priorities),
				Pauses: l.pauses, Resumes: l.resumes, Least: least.total, Most: most.total,
				Longest: least.longest, Judged: least.judged, Senders: senders, Spells: l.spells, Bystanders: l.bystanders,
			})
		}
	}
	return all
}
