package link

import "rocelab/dataplane/units"

// Timer calls a function at a deadline that can be moved. It must not be
// copied after Init.
type Timer struct {
	at    units.Time
	rank  rank
	clock *Clock
	run   func(now units.Time)
	place int32 // one more than its index in the heap, or zero if it is not set
}

// Init binds the timer to a clock and a function.
func (t *Timer) Init(c *Clock, run func(now units.Time)) {
	t.clock, t.run, t.rank = c, run, c.device.timers.nextRank()
}

// Set moves the deadline. units.Never stops the timer.
func (t *Timer) Set(at units.Time) {
	if at == units.Never {
		t.Stop()
		return
	}
	c := t.clock
	t.at = max(at, c.Now())
	if c.device.timers.set(t); c.device.timers == &c.timers {
		c.yieldBy(t.at)
	} else {
		c.device.agenda.expect(t.at)
	}
}

// SetBy makes sure that the timer fires no later than at.
func (t *Timer) SetBy(at units.Time) {
	if t.place == 0 || at < t.at {
		t.Set(at)
	}
}

// Stop cancels the timer, if it is set.
func (t *Timer) Stop() {
	if t.place != 0 {
		t.clock.device.timers.remove(t)
	}
}
