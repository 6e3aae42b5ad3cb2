package link

import "rocelab/dataplane/units"

// shard is devices that one goroutine runs.
type shard struct {
	agendas []*agenda
	inboxes []inbox // as agendas
	// outboxes hold the frames for each other shard until the step is over, and imports those that came.
	outboxes []inbox
	imports  inbox
	pool     *Pool
	running  *agenda
	last     units.Time
	turns    int // in the last step

	// outgrown is set where the fabric does not fit in the cache, so that a turn begins by reading ahead.
	outgrown bool
	arriving []*Frame
	ports    []*Port // as arriving
	touched  int     // keeps those reads from being optimized away

	_ [cacheLine]byte // so that two shards share no line
}

const (
	cacheLine = 64
	// cachedPorts is about how many busy ports, with their frames, fit in a core's cache.
	cachedPorts = 1024
)

// inbox holds frames that have left one device, and that the next has not been told of.
type inbox struct {
	// due is no later than the first of them. On an agenda, it is no later than any event.
	due    units.Time
	frames []pendingFrame
}

type pendingFrame struct {
	frame *Frame
	to    *Port
	at    units.Time
}

func (b *inbox) add(p pendingFrame) { b.due, b.frames = min(b.due, p.at), append(b.frames, p) }

func (b *inbox) first() units.Time {
	at := units.Never
	for _, p := range b.frames {
		at = min(at, p.at)
	}
	return at
}

// take empties another inbox into this one.
func (b *inbox) take(from *inbox) {
	if len(b.frames) == 0 {
		b.frames, from.frames = from.frames, b.frames
	}
	b.due, b.frames = min(b.due, from.due), append(b.frames, from.frames...)
	from.clear()
}

func (b *inbox) clear() { b.due, b.frames = units.Never, b.frames[:0] }

func (s *shard) init(shards int, common *agenda) {
	// The spare room keeps the outboxes of two shards off one line of the cache.
	*s = shard{pool: new(Pool), running: common, outgrown: len(common.ports) >= cachedPorts, outboxes: make([]inbox, shards, shards+2)}
	s.imports.clear()
	for i := range s.outboxes {
		s.outboxes[i].clear()
	}
}

func (s *shard) makeInboxes() {
	s.inboxes = make([]inbox, len(s.agendas))
	for i, a := range s.agendas {
		a.rebuild(len(a.ports))
		a.inbox, s.inboxes[i].due = &s.inboxes[i], a.next()
	}
}

// due is no later than the shard's next event.
func (s *shard) due() units.Time {
	first := s.imports.due
	for i := range s.inboxes {
		first = min(first, s.inboxes[i].due)
	}
	return first
}

// runStep gives each device that has something to do before end its turn.
func (s *shard) runStep(end units.Time) {
	for _, p := range s.imports.frames {
		if box := p.to.inbox; box != nil {
			box.add(p)
		} else {
			p.to.expect(p.frame)
		}
	}
	s.imports.clear()

	idle := s.running
	s.turns = 0
	for i := range s.inboxes {
		if box := &s.inboxes[i]; box.due < end {
			a := s.agendas[i]
			if s.running = a; s.outgrown {
				s.open(a, end)
			}
			box.due = min(a.run(end), box.first())
			s.last, s.turns = max(s.last, a.now), s.turns+1
		}
	}
	s.running = idle
}

// open puts the frames that are due on their links, and reads ahead what the turn will use.
func (s *shard) open(a *agenda, end units.Time) {
	box, kept, touched := a.inbox, 0, 0
	s.arriving, s.ports = s.arriving[:0], s.ports[:0]
	for _, p := range box.frames {
		if p.at < end {
			s.arriving, s.ports = append(s.arriving, p.frame), append(s.ports, p.to)
			touched += int(p.frame.at) + int(p.frame.PSN)
		} else {
			box.frames[kept] = p
			kept++
		}
	}
	box.frames = box.frames[:kept]
	for i := 0; i < len(a.tree); i += cacheLine / 8 {
		touched += int(a.tree[i])
	}
	if a.warm != nil {
		touched += a.warm(s.arriving)
	}
	s.touched = touched
	for i, f := range s.arriving {
		s.ports[i].expect(f)
	}
}

// Warmer reads the memory that a device is about to use, given the frames that
// are about to arrive, and returns any sum of what it read. Reads that do not
// wait for each other overlap, and cost a tenth of those met one by one.
//
// It changes only speed. So do the methods named Warm, whose results mean nothing.
type Warmer func(arriving []*Frame) int
