package switchcheck

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/wire"
)

const dscps = 64

// dscpSet has bit n set for DSCP n.
type dscpSet uint64

func (set dscpSet) has(d wire.DSCP) bool { return set&(1<<d) != 0 }

func (set dscpSet) list() []wire.DSCP {
	list := []wire.DSCP{}
	for d := range wire.DSCP(dscps) {
		if set.has(d) {
			list = append(list, d)
		}
	}
	return list
}

// String writes runs, as in "3, 24-31".
func (set dscpSet) String() string {
	var runs []string
	for _, d := range set.list() {
		switch {
		case d == 0 || !set.has(d-1):
			runs = append(runs, fmt.Sprint(d))
		case !set.has(d + 1):
			runs[len(runs)-1] += fmt.Sprint("-", d)
		}
	}
	return strings.Join(runs, ", ")
}

// lossless has, for each priority, the DSCPs that a pause of it holds.
type lossless [wire.Priorities]dscpSet

func (l lossless) String() string {
	var parts []string
	for priority, set := range l {
		if set != 0 {
			parts = append(parts, fmt.Sprintf("DSCP %v in priority %d", set, priority))
		}
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, "; ")
}

// findLossless pauses each priority in turn and sees which DSCPs wait. It then settles the class of the data.
func (s *suite) findLossless() error {
	var held, passed lossless
	s.lead = s.longestLead
	defer func() { s.lead = 0 }()
	for s.priority = range wire.Priority(wire.Priorities) {
		var err error
		if held[s.priority], passed[s.priority], err = s.heldByPause(); err != nil {
			s.unheld, _ = err.(obstacle)
			return err
		}
	}
	if held == (lossless{}) && !s.ports[s.out].SendsPauses {
		s.unheld = obstacle(fmt.Sprintf("no pause had any effect, and %s may not transmit the PFC frames that it is given; see whether the switch counts them", s.ports[s.out].Name))
		return s.unheld
	}
	s.measured.Lossless = []Class{}
	for priority, set := range held {
		if set != 0 {
			s.measured.Lossless = append(s.measured.Lossless, Class{wire.Priority(priority), numbers(set.list())})
		}
	}
	i := slices.IndexFunc(held[:], func(set dscpSet) bool { return set.has(s.dscp) })
	if i < 0 && !s.stated.dscp && held != (lossless{}) {
		i = int(s.measured.Lossless[0].Priority)
		s.warnings = append(s.warnings, fmt.Sprintf("DSCP %d is not lossless, so DSCP %d was measured; choose another with --set nic.data_dscp", s.dscp, held[i].list()[0]))
		s.dscp = held[i].list()[0]
	}
	if i < 0 {
		s.unheld = obstacle(fmt.Sprintf("no pause holds DSCP %d", s.dscp))
		return nil
	}
	s.holds, s.priority, s.fenceDSCP = true, wire.Priority(i), nil
	if passed[i] != 0 {
		s.fenceDSCP = &passed[i].list()[0]
	}
	return nil
}

// numbers keeps JSON from writing a list of DSCPs as bytes in base64.
func numbers(list []wire.DSCP) (out []int) {
	for _, d := range list {
		out = append(out, int(d))
	}
	return out
}

// heldByPause sends every DSCP under a pause of the rig's priority, until two rounds agree.
func (s *suite) heldByPause() (held, passed dscpSet, _ error) {
	const tries = 40
	why, valid := obstacle("the DSCPs that a pause holds were never the same twice"), false
	for range tries {
		s.grip()
		for d := range wire.DSCP(dscps) {
			s.shoot(0, leastPayload, d)
		}
		for before := -1; before != len(s.order); {
			before = len(s.order)
			s.wait(s.quiet(), s.allArrived)
		}
		if len(s.order) == 0 {
			s.wait(s.patience()/2, s.allArrived)
		} else if !s.allArrived() {
			s.pass(0, s.out, s.shots[s.order[0]].class.DSCP())
		}
		s.sendPause(0)
		s.wait(s.patience(), s.allArrived)
		var nowHeld, nowPassed dscpSet
		for d, shot := range s.shots {
			if shot.arrived && shot.at > s.released {
				nowHeld |= 1 << d
			} else if shot.arrived {
				nowPassed |= 1 << d
			}
		}
		switch lost := s.hostLost(); {
		case s.err != nil:
			return 0, 0, s.err
		case lost:
			why = lostByHost
		case s.lapsed:
			why = s.cannotHold()
		case valid && nowHeld == held && nowPassed == passed:
			return held, passed, nil
		default:
			held, passed, valid = nowHeld, nowPassed, true
		}
	}
	return 0, 0, why
}
