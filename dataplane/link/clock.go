// Package link is what the switch and the NIC both stand on: frames, ports,
// pause timers and the event queue. Nothing in it reads the wall clock.
package link

import "rocelab/dataplane/units"

// Clock is emulated time and the events that wait for it, as one device or the
// world as a whole sees them.
//
// Events run in order of time. Within an instant the world's timers come first,
// then arrivals in the order of their ports, then the device's timers; timers
// go in the order in which they were made. None of that depends on when an event
// was scheduled, which leaves the clock free to run devices in turns (see World.Split).
type Clock struct {
	*calendar
	device *device
}

// device is where one device's events wait. The world has one too, for ports that belong to no other.
type device struct {
	world  *World
	warm   Warmer
	agenda *agenda
	shard  int
	// timers is the agenda's, or for the world, the calendar's.
	timers *timerHeap
}

// calendar holds the world's timers, and the agendas of all devices.
type calendar struct {
	now, last units.Time
	timers    timerHeap
	stopped   bool
	devices   []*Clock // the world first
	// common is the one agenda of a world that has not been split.
	common *agenda
	split  *split
}

func newCalendar() *calendar {
	c := &calendar{common: newAgenda()}
	c.timers.init()
	return c
}

// Now is the time of the event that is running, or the last limit reached.
func (c Clock) Now() units.Time {
	if c.split != nil && c.device.timers == &c.timers {
		return max(c.now, c.split.shards[0].running.now)
	}
	return max(c.now, c.device.agenda.now)
}

// Last is the time of the latest event that has run to its end. Ask from one of the world's timers, or between events.
func (c *calendar) Last() units.Time { return c.last }

// Next is the time of the earliest event, or units.Never.
func (c *calendar) Next() units.Time {
	if c.split != nil {
		return min(c.timers.first, c.split.next())
	}
	return min(c.timers.first, c.common.next())
}

// RunUntil runs every event up to and including limit, and leaves the clock
// there, unless an event calls Stop.
func (c *calendar) RunUntil(limit units.Time) {
	for c.stopped = false; !c.stopped; {
		end := min(limit, units.Never-1) + 1
		switch {
		case c.runDevices(min(c.timers.first, end)):
		case c.timers.first < end:
			now := c.timers.first
			c.now = now
			c.timers.pop().run(now)
			c.last = now
		default:
			c.now = max(c.now, limit)
			return
		}
	}
}

// runDevices runs some of the devices' events before end, and reports whether there were any.
func (c *calendar) runDevices(end units.Time) bool {
	if c.split != nil {
		return c.split.runStep(end)
	}
	if c.common.next() >= end {
		return false
	}
	c.common.run(end)
	c.now, c.last = c.common.now, c.common.now
	return true
}

// yieldBy has the devices give way in time for one of the world's timers.
func (c *calendar) yieldBy(at units.Time) {
	if c.split == nil {
		c.common.end = min(c.common.end, at)
	} else if at < c.split.end {
		panic("link: a device set one of the world's timers for a time within its own step")
	}
}

// Stop makes RunUntil return after the event that is running.
func (c *calendar) Stop() { c.stopped, c.common.end = true, 0 }

// At calls run once, at a time. It allocates; use a Timer on a frame's path.
func (c *Clock) At(at units.Time, run func(now units.Time)) {
	t := new(Timer)
	t.Init(c, run)
	t.Set(at)
}
