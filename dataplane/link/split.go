package link

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Split makes the clock run one device at a time, for a step of time each. A
// device's turn touches the same few lines of memory again and again, where in
// strict order of time a large fabric misses the CPU's cache at nearly every read.
//
// shards lists the devices of each shard, and any that is left out goes in the
// first. Shards share nothing within a step. run is called for each step. It must
// call turn once for each shard and wait for them, and where the step is busy it
// may do so on several goroutines.
//
// The outcome is the same as in strict order, provided that devices act on one
// another only by frames. Those that a link shorter than step joins, and those
// listed together, keep strict order among themselves, in the shard of the first.
// The world's timers run between steps, with every device at the same time, and only
// they may call Stop. run, or with one shard a device, may set one for a later multiple of step.
//
// Call Split once, when all devices and links exist and before any frame is sent.
func (w *World) Split(step units.Time, shards, together [][]*Clock, run func(busy bool, turn func(shard int))) {
	c := w.Clock.calendar
	s := &split{calendar: c, step: step, shards: make([]shard, max(len(shards), 1)), run: run}
	s.turn = func(i int) { s.shards[i].runStep(s.end) }
	for i := range s.shards {
		s.shards[i].init(len(s.shards), c.common)
	}
	s.shards[0].pool = w.Pool
	for i, clocks := range shards {
		for _, clock := range clocks {
			clock.device.shard = i
		}
	}
	for _, group := range c.groups(step, together) {
		s.adopt(group)
	}
	for _, e := range c.common.timers.entries {
		e.timer.place = 0
		e.timer.clock.device.timers.set(e.timer)
	}
	for _, p := range c.common.ports {
		p.Clock().device.agenda.add(p)
	}
	for i := range s.shards {
		s.shards[i].makeInboxes()
	}
	for _, p := range c.common.ports {
		s.route(p)
	}
	c.split = s
}

// Batch is Split with one shard.
func (c Clock) Batch(step units.Time) {
	c.devices[0].device.world.Split(step, nil, nil, func(_ bool, turn func(int)) { turn(0) })
}

// Shard is the index of the shard that runs the device: zero unless the world is split.
func (c Clock) Shard() int { return c.device.shard }

// groups sorts the devices into those that must keep strict order among themselves.
func (c *calendar) groups(step units.Time, together [][]*Clock) (groups [][]*device) {
	near := map[*device][]*device{}
	join := func(a, b *Clock) {
		near[a.device], near[b.device] = append(near[a.device], b.device), append(near[b.device], a.device)
	}
	for _, p := range c.common.ports {
		if p.delay+p.TimeFor(minStored+wire.Gap) < step {
			join(p.Clock(), p.far.Clock())
		}
	}
	for _, clocks := range together {
		for _, clock := range clocks {
			join(clocks[0], clock)
		}
	}
	placed := map[*device]bool{}
	for _, clock := range c.devices {
		var group []*device
		for todo := []*device{clock.device}; len(todo) > 0; todo = todo[1:] {
			if d := todo[0]; !placed[d] {
				placed[d], group, todo = true, append(group, d), append(todo, near[d]...)
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

// split is a world that runs in steps.
type split struct {
	*calendar
	step units.Time
	// end is that of the step under way, and zero between steps.
	end    units.Time
	shards []shard
	run    func(busy bool, turn func(shard int))
	turn   func(shard int)
}

// adopt gives a group of devices an agenda of its own.
func (s *split) adopt(group []*device) {
	a, index := newAgenda(), group[0].shard
	home := &s.shards[index]
	a.base, a.now, a.timers.made = s.common.base, s.common.now, s.common.timers.made
	if len(group) == 1 {
		a.warm = group[0].warm
	}
	for _, d := range group {
		if d.agenda, d.shard, d.world.Pool = a, index, home.pool; d.timers != &s.timers {
			d.timers = &a.timers
		}
	}
	home.agendas = append(home.agendas, a)
}

// route decides where a port's frames wait. In a fabric that fits the cache they
// go straight onto the link. In a larger one that would be a miss for each, so
// they wait in the receiver's inbox, unless they would lie there for many turns.
func (s *split) route(p *Port) {
	from, to := p.Clock().device, p.far.Clock().device
	if from.agenda != to.agenda && s.shards[0].outgrown && p.delay < 4*s.step {
		p.sendTo, p.far.inbox = to.agenda.inbox, to.agenda.inbox
	}
	if from.shard != to.shard {
		p.sendTo = &s.shards[from.shard].outboxes[to.shard]
	}
}

// next is exact, where an inbox's due may be early for a timer that was stopped.
func (s *split) next() units.Time {
	next := units.Never
	s.exchange()
	for i := range s.shards {
		next = min(next, s.shards[i].imports.due)
		for _, a := range s.shards[i].agendas {
			if a.inbox.due < next {
				next = min(next, a.next(), a.inbox.first())
			}
		}
	}
	return next
}

// runStep runs the next step that has an event before end, and reports whether there was one.
func (s *split) runStep(end units.Time) bool {
	s.exchange()
	start, turns, devices := units.Never, 0, 0
	for i := range s.shards {
		start = min(start, s.shards[i].due())
		turns, devices = turns+s.shards[i].turns, devices+len(s.shards[i].agendas)
	}
	if start >= end {
		return false
	}
	s.now, s.end = start, min(start-start%s.step+s.step, end)
	// The last step tells how busy this one will be. Waking a core costs more than a few turns.
	s.run(16*turns >= devices, s.turn)
	for i := range s.shards {
		s.last = max(s.last, s.shards[i].last)
	}
	s.now, s.end = max(s.now, s.last), 0
	return true
}

// exchange is the barrier: it hands over the frames that go from shard to shard.
func (s *split) exchange() {
	for from := range s.shards {
		for to := range s.shards {
			s.shards[to].imports.take(&s.shards[from].outboxes[to])
		}
		// More frames may go one way than come back.
		s.shards[from].pool.share(s.shards[(from+1)%len(s.shards)].pool)
	}
}
