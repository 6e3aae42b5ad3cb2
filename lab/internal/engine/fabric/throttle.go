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

// hold records that DCQCN has begun or ceased to hold a lane back.
func (f *Fabric) hold(now units.Time, l *lane, held bool) {
	if held != l.held {
		l.held = held
		f.Throttle(now, l.route.Path, held)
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
