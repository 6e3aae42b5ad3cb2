package dataplane

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Watchdog frees a queue that a storm or a deadlock holds. The zero value is off.
type Watchdog struct {
	// Detect is how long a queue must be paused without a break.
	Detect units.Time
	// Restore is how long no PFC frame, not even a resume, may name the priority.
	Restore units.Time
	// Poll, where above zero, is how often the watchdog looks. Only whole intervals
	// between two looks count towards Detect and Restore, as in SONiC's scripts.
	Poll   units.Time
	Action WatchdogAction
}

// notices is when the watchdog finds that something which began at from has lasted for span.
func (w *Watchdog) notices(from, span units.Time) units.Time {
	if w.Poll == 0 {
		return from + span
	}
	polls := func(t units.Time) units.Time { return (t + w.Poll - 1) / w.Poll }
	return (polls(from) + polls(span)) * w.Poll
}

// WatchdogAction is what the watchdog does between detection and restoration.
type WatchdogAction uint8

// The actions.
const (
	// WatchdogDrop ignores pauses, and discards the priority in both
	// directions, so that the switch stops pausing upstream.
	WatchdogDrop WatchdogAction = iota
	// WatchdogForward ignores pauses and keeps sending.
	WatchdogForward
	// WatchdogAlert only counts.
	WatchdogAlert
)

// WatchdogCounters is what the watchdog of one queue has done.
type WatchdogCounters struct {
	Detections, Restorations uint64
	// FirstDetection and LastRestoration are meaningful where their counts are not zero.
	FirstDetection, LastRestoration units.Time
}

// resumeStorm is how many resumes in a row make a storm. A healthy port may send a few,
// when it lifts holds before their pauses have left.
const resumeStorm = 8

type watchdog struct {
	port     *Port
	timer    link.Timer
	stormed  wire.PrioritySet
	lastSeen [wire.Priorities]units.Time
	counters [wire.Priorities]WatchdogCounters
	// lastPause is lastSeen without the resumes, and resumes counts those since, up to resumeStorm.
	resumes       [wire.Priorities]uint8
	lastPause     [wire.Priorities]units.Time
	heldByResumes [wire.Priorities]uint64
}

func (w *watchdog) init(p *Port) {
	w.port = p
	w.timer.Init(p.sw.world.Clock, w.check)
}

// configure follows a change of settings.
func (w *watchdog) configure(now units.Time) {
	pfc := &w.port.config.PFC
	if w.stormed &= pfc.Priorities; pfc.Watchdog.Detect == 0 {
		w.stormed = 0
		w.timer.Stop()
	} else if w.stormed|w.port.Paused() != 0 {
		w.timer.Set(now)
	}
	w.apply(now)
}

// apply makes the port act on the priorities that are in a storm.
func (w *watchdog) apply(now units.Time) {
	p, pfc := w.port, &w.port.config.PFC
	obey := pfc.Priorities
	p.dropping = 0
	if pfc.Watchdog.Action != WatchdogAlert {
		obey &^= w.stormed
	}
	if pfc.Watchdog.Action == WatchdogDrop {
		p.dropping = w.stormed
	}
	for prio := range wire.Priority(wire.Priorities) {
		if p.dropping.Has(prio) {
			p.flush(now, prio, link.Watchdog)
		}
	}
	p.SetPFC(now, link.PFC{
		Obey: obey, Response: pfc.Response, Quanta: pfc.Quanta, Refresh: pfc.Refresh, Relay: pfc.Relay,
		OnPause: w.seePause, OnRefresh: p.resumeAll,
	})
}

func (w *watchdog) seePause(now units.Time, pause *wire.Pause) {
	c := &w.port.config.PFC.Watchdog
	for prio := range wire.Priority(wire.Priorities) {
		if !pause.Enable.Has(prio) {
			continue
		}
		if pause.Quanta[prio] != 0 {
			w.lastPause[prio], w.resumes[prio] = now, 0
		} else if w.resumes[prio] = min(w.resumes[prio]+1, resumeStorm); w.resumes[prio] == resumeStorm && w.stormed.Has(prio) && now > c.notices(w.lastPause[prio], c.Restore) {
			w.heldByResumes[prio]++
		}
		w.lastSeen[prio] = now
	}
	if c.Detect > 0 {
		w.timer.SetBy(now + c.Detect)
	}
}

func (w *watchdog) check(now units.Time) {
	c, before, next := w.port.config.PFC.Watchdog, w.stormed, units.Never
	for prio := range wire.Priority(wire.Priorities) {
		count := &w.counters[prio]
		if since := w.port.PausedSince(prio); !w.stormed.Has(prio) && since != units.Never {
			// Under alert the pause outlives a restoration; time it afresh.
			if due := c.notices(max(since, count.LastRestoration), c.Detect); due > now {
				next = min(next, due)
				continue
			}
			w.stormed |= prio.Set()
			if count.Detections++; count.Detections == 1 {
				count.FirstDetection = now
			}
		}
		if !w.stormed.Has(prio) {
			continue
		}
		if due := c.notices(w.lastSeen[prio], c.Restore); due > now {
			next = min(next, due)
		} else if !before.Has(prio) {
			next = min(next, c.notices(now, c.Restore))
		} else {
			w.stormed &^= prio.Set()
			count.Restorations++
			count.LastRestoration = now
		}
	}
	w.timer.Set(next)
	if w.stormed != before {
		w.apply(now)
	}
}
