package fabric

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// throttle measures how busy a port is while DCQCN holds back a flow that crosses it.
type throttle struct {
	flows int
	// time and busy hold the ended spells, less the readings at which an open one began.
	time, busy units.Time
}

// spells measures for how long any of several things has lasted.
type spells struct {
	open int
	time units.Time
}

func (s *spells) count(now units.Time, begins bool) {
	if s.time = s.read(now); begins {
		s.open++
	} else {
		s.open--
	}
	if s.open > 0 {
		s.time -= now
	}
}

func (s *spells) read(now units.Time) units.Time {
	if s.open > 0 {
		return s.time + now
	}
	return s.time
}

// hold records that DCQCN has begun or ceased to hold a lane back.
func (f *Fabric) hold(now units.Time, l *lane, held bool) {
	if held != l.held {
		l.held = held
		if f.Throttle(now, l.route.Path, held); l.transfer.edge != nil {
			l.transfer.edge.throttled.count(now, held)
		}
	}
}

// Throttle counts one more flow as held back on a path, or one fewer.
func (f *Fabric) Throttle(now units.Time, path []scenario.PortID, held bool) {
	for _, id := range path[1:] {
		e := f.end(id)
		t := &e.throttle
		if held {
			if t.flows++; t.flows == 1 {
				t.time, t.busy = t.time-now, t.busy-e.link.BusyTime(now)
			}
		} else if t.flows--; t.flows == 0 {
			t.time, t.busy = t.time+now, t.busy+e.link.BusyTime(now)
		}
	}
}

func (t *throttle) read(now units.Time, port *link.Port) (time, busy units.Time) {
	if t.flows > 0 {
		return t.time + now, t.busy + port.BusyTime(now)
	}
	return t.time, t.busy
}
