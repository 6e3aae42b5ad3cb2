package switchcheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/checks"
)

// What a watchdog does with a queue, as switch.pfc.watchdog.action has it. One that only alerts cannot be seen.
const drops, forwards, noAction = "drop", "forward", "none"

// longestStorm and longestCalm are how long a watchdog gets to act and to restore, unless longer times are stated.
const longestStorm, longestCalm = units.Second, 4 * units.Second

// findWatchdog holds a queue until the switch gives up on it, and then finds the calm after which it obeys pauses again.
func (s *suite) findWatchdog() error {
	const storms = 3
	if s.leftOut("watchdog.action", "watchdog.detect", "watchdog.restore") {
		return nil
	} else if !s.holds {
		return s.unheld
	}
	limit, calm := longestStorm, longestCalm
	if w := s.stated.watchdog; w != nil {
		limit, calm = max(limit, min(3*(w.Detect+w.Poll), 60*units.Second)), max(calm, min(3*(w.Restore+w.Poll), 60*units.Second))
	}
	s.measured.storm = limit
	after, action, err := s.storm(limit)
	if err != nil {
		return err
	}
	if s.measured.Watchdog = &action; action == noAction {
		return obstacle(fmt.Sprintf("the switch held a queue through a pause of %s", limit.Approx()))
	}
	var blur units.Time
	if s.real() {
		blur = s.tick + 2*s.usualTransit
	} else {
		blur = s.usualTransit + s.lead
	}
	low, high, err := s.restoration(after, calm)
	if err != nil {
		s.measured.set(detect, between(after, after, blur))
		return err
	}
	// A watchdog that polls acts sooner or later by where the storm falls between two polls.
	times := []units.Time{after}
	for i := range units.Time(storms - 1) {
		s.wait(2*high+after*(i+1)/storms, nil)
		again, action, err := s.storm(limit)
		if err != nil {
			return err
		} else if action == noAction {
			return obstacle("the watchdog acted on one storm and not on the next")
		}
		times = append(times, again)
	}
	s.wait(2*high, nil) // so that the switch is left lossless
	soonest, latest := slices.Min(times), slices.Max(times)
	// Three storms may not show the whole range, which a stated poll gives instead.
	if w := s.stated.watchdog; w == nil || w.Poll == 0 {
		blur += (latest - soonest) / 2
	}
	s.measured.set(detect, between(soonest, latest, blur))
	s.measured.set(restore, between(low, high, blur))
	return s.err
}

func between(low, high, blur units.Time) checks.Estimate {
	return checks.Estimate{Value: nanos(low+high) / 2, Off: nanos((high-low)/2 + blur)}
}

func nanos(t units.Time) float64 { return float64(t) / float64(units.Nanosecond) }

// storm holds a queue that has paused its sender. A watchdog shows as frames that come out, or as a sender that is let go.
func (s *suite) storm(limit units.Time) (after units.Time, action string, _ error) {
	const tries = 5
	why, unheeded := lostByHost, 0
	for range tries {
		began := s.Now()
		s.grip()
		s.fill([]burst{s.full(max(s.buffer.pause.high, 1))})
		told := &s.pauses[0]
		acted := func() bool { return len(s.order) > 0 || told.resumed > 0 }
		// Some switches send no resume, and only stop renewing the pause. One in software may time it by the egress's rate.
		overdue := s.quiet() + 50*s.tick + longestPause.Time(s.rate)
		lapsed := func() bool { return told.seen && s.Now() > told.until+overdue }
		for s.Now() < began+limit && s.err == nil && !s.wait(min(limit/1000, s.patience()), acted) && !lapsed() {
		}
		at, letGo := told.until, told.resumed > 0 || lapsed()
		if len(s.order) > 0 {
			at = s.shots[s.order[0]].at
		}
		s.wait(s.quiet(), nil)
		leaked := len(s.order) > 0
		s.sendPause(0)
		for before := -1; before != len(s.order); {
			before = len(s.order)
			s.wait(s.patience(), s.allArrived)
		}
		switch lost := s.hostLost(); {
		case s.err != nil:
			return 0, "", s.err
		case lost:
		case leaked && s.lapsed:
			why = s.cannotHold()
		case leaked:
			return at - began, forwards, nil
		case s.shots[0].arrived && s.lapsed:
			why = s.cannotHold()
		case s.shots[0].arrived && letGo:
			// Once may be a stall of the host's.
			if unheeded++; unheeded == 3 {
				return 0, "", s.noteLetGo(at-began, told.resumed > 0 && told.resumed < s.released)
			}
		case s.shots[0].arrived:
			return 0, noAction, nil
		case letGo:
			return at - began, drops, nil
		default:
			s.measured.Watchdog = new(drops)
			s.wait(longestCalm, nil)
			return 0, "", obstacle("the switch dropped the queue, but no pause at the way in showed when")
		}
		s.wait(longestCalm/4, nil)
	}
	return 0, "", why
}

// restoration finds the calm that ends a storm. Looking takes a pause, which starts the calm anew, so each try has its own storm.
func (s *suite) restoration(detect, longest units.Time) (low, high units.Time, _ error) {
	restored := func(calm units.Time) (took units.Time, ok bool) {
		s.grip()
		s.fill([]burst{s.full(1)})
		s.wait(2*detect+s.quiet(), nil)
		s.sendPause(0)
		ended := s.lastPFC
		s.wait(calm, nil)
		took = s.Now() - ended
		s.grip()
		s.fill([]burst{s.full(1)})
		s.sendPause(0)
		return took, s.wait(s.patience(), s.allArrived) && s.shots[0].at > s.released
	}
	const resolution, mostTries = 25, 40
	high = units.Never
	for calm, tries := detect, 0; high == units.Never || high-low > high/resolution+s.tick+s.usualTransit; tries++ {
		took, ok := restored(calm)
		switch lost := s.hostLost(); {
		case s.err != nil:
			return 0, 0, s.err
		case tries == mostTries:
			s.wait(min(high, longest), nil)
			return 0, 0, obstacle("the host stalled or lost frames too often to time the watchdog's calm")
		case lost || s.lapsed:
		case ok:
			high = min(high, took)
		case calm >= longest:
			return 0, 0, obstacle(fmt.Sprintf("the queue was not lossless again after %s without a pause; restore it by hand", longest.Approx()))
		default:
			low = max(low, took)
		}
		if calm = min(2*max(low, detect/2), longest); high != units.Never {
			calm = (low + high) / 2
		}
	}
	return min(low, high), max(low, high), nil
}
