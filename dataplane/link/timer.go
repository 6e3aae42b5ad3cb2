package link

import "rocelab/dataplane/units"

// Timer calls a function at a deadline that can be moved. It must not be
// copied after Init.
type Timer struct {
	event
	clock *calendar
	run   func(now units.Time)
	place int32 // one more than its index in the heap, that negated in an inbox, or zero in the wheel
	armed bool
}

// Init binds the timer to a clock and a function.
func (t *Timer) Init(c *Clock, run func(now units.Time)) {
	c.timers++
	t.clock, t.run, t.target, t.rank = c.calendar, run, t, c.timers<<homeBits|rank(c.home)
	if c.home != 0 {
		t.rank |= ownTimerRank
	}
}

// Set moves the deadline. units.Never stops the timer.
func (t *Timer) Set(at units.Time) {
	t.Stop()
	if at != units.Never {
		t.armed = true
		t.clock.schedule(&t.event, at, subject{timer: t})
	}
}

// SetBy makes sure that the timer fires no later than at.
func (t *Timer) SetBy(at units.Time) {
	if !t.armed || at < t.at {
		t.Set(at)
	}
}

// Stop cancels the timer, if it is set.
func (t *Timer) Stop() {
	if t.armed {
		t.cancel()
	}
}

func (t *Timer) cancel() {
	switch {
	case t.place > 0:
		t.clock.far.remove(int(t.place - 1))
	case t.place < 0:
		t.clock.batch.cancel(t.rank.home(), int(-t.place-1))
	default:
		t.clock.wheel.remove(&t.event)
	}
	t.armed, t.place = false, 0
}

func (t *Timer) fire(now units.Time) {
	t.armed = false
	t.run(now)
}
