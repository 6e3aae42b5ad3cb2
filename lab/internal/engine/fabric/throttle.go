package fabric

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// throttle measures for how long a controller holds back some flow that crosses a port, and how busy the port is then.
type throttle struct{ time, busy spells }

func (t *throttle) read(now units.Time, port *link.Port) (time, busy units.Time) {
	return t.time.read(now), t.busy.read(port.BusyTime(now))
}

// spells sums how far a clock has run while any of several things lasted.
type spells struct {
	open int
	// sum is that of the ended spells, less the reading at which an open one began.
	sum units.Time
}

func (s *spells) count(reading units.Time, begins bool) {
	if s.sum = s.read(reading); begins {
		s.open++
	} else {
		s.open--
	}
	if s.open > 0 {
		s.sum -= reading
	}
}

func (s *spells) read(reading units.Time) units.Time {
	if s.open > 0 {
		return s.sum + reading
	}
	return s.sum
}

// hold records that its controller has begun or ceased to hold a queue pair back.
func (f *Fabric) hold(now units.Time, qp *queuePair, held bool) {
	if held != qp.held {
		qp.held = held
		if f.Throttle(now, qp.route.Path, held); qp.transfer.edge != nil {
			qp.transfer.edge.throttled.count(now, held)
		}
	}
}

// Throttle counts one more flow as held back on a path, or one fewer.
func (f *Fabric) Throttle(now units.Time, path []scenario.PortID, held bool) {
	for _, id := range path[1:] {
		e := f.end(id)
		e.throttle.time.count(now, held)
		e.throttle.busy.count(e.link.BusyTime(now), held)
	}
}
