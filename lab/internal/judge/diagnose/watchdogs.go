package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
)

func detections(e *end) uint64 {
	return total(e, func(q *result.Queue) uint64 { return q.WatchdogDetections })
}

func heldByResumes(e *end) uint64 {
	return total(e, func(q *result.Queue) uint64 { return q.WatchdogHeldByResumes })
}

// resumeStorms names the peers that went on sending resumes, which a watchdog takes for the storm itself.
func (d *diagnosis) resumeStorms() {
	held := d.pick(func(e *end) bool { return heldByResumes(e) > 0 })
	if len(held) == 0 {
		return
	}
	e := most(held, heldByResumes)
	q := most(e.link.Priorities, func(p result.Priority) uint64 { return cmp.Or(p.Queue, new(result.Queue)).WatchdogHeldByResumes })
	peer, until := d.Port(d.Port(e.id).Peer).Name, "to the end"
	if end := d.peer(e); end != nil {
		peer = end.name
	}
	if q.WatchdogRestorations == q.WatchdogDetections {
		until = "until " + when(*q.LastRestoration)
	}
	d.add(result.Warning, catalog.ResumeStorm, names(held), "stop the resume frames at "+peer+"; no setting of the watchdog tells them from pauses",
		"After its last pause, %s went on sending resume frames for priority %d. A watchdog restores a queue only when no PFC frame names it, not even a resume, so %s kept that of %s from doing so %s.%s",
		peer, q.Priority, advice.Some(q.WatchdogHeldByResumes, "frame"), e.name, until, others(names(held), " This happened at %s."))
}

func (d *diagnosis) watchdogs() {
	fired := d.pick(func(e *end) bool { return detections(e) > 0 })
	if len(fired) == 0 {
		return
	}
	earliest := func(e *end) result.Priority {
		return most(e.link.Priorities, func(p result.Priority) result.Nanos {
			if p.FirstDetection == nil {
				return -d.r.Duration - 1
			}
			return -*p.FirstDetection
		})
	}
	e := most(fired, func(e *end) result.Nanos { return -*earliest(e).FirstDetection })
	q := earliest(e)
	did, until := "acted", "It had not restored the queue by the end."
	if dog := d.Switch(e.id).PFC.Watchdog; dog != nil {
		did = map[string]string{"drop": "began to drop it", "forward": "began to ignore pauses", "alert": "raised an alert"}[dog.Action]
	}
	if q.WatchdogRestorations == q.WatchdogDetections {
		until = "It restored the queue at " + when(*q.LastRestoration) + "."
	}
	if q.WatchdogDetections > 1 {
		until = "It fired " + advice.Some(q.WatchdogDetections, "time") + ". " + until
	}
	d.add(result.Warning, catalog.Watchdog, names(fired), "", "At %s the watchdog of %s found priority %d stuck in a pause, and %s. %s%s",
		when(*q.FirstDetection), e.name, q.Priority, did, until, others(names(fired), " Watchdogs fired at %s."))
}

// quickWatchdog gives the keys for one that acts well within a span, or within the run.
// It does not restore the queue in the time between two pauses.
func (d *diagnosis) quickWatchdog(span, between units.Time) []advice.Setting {
	detect := max(advice.Down(min(cmp.Or(span, units.Never), d.r.Duration.Time())/10), units.Microsecond)
	poll := ""
	if slices.ContainsFunc(d.ends, func(e *end) bool {
		sw := d.Switch(e.id)
		return sw != nil && sw.PFC.Watchdog != nil && sw.PFC.Watchdog.Poll > 0
	}) {
		poll = fmt.Sprintf(", poll: %v", detect)
	}
	return []advice.Setting{advice.To("pfc.watchdog", fmt.Sprintf("{detect: %v, restore: %v%s, action: drop}", detect, advice.Up(max(detect, 2*between)), poll))}
}

func (d *diagnosis) deadlock() {
	lock := d.r.Deadlock
	if lock == nil {
		return
	}
	var ring []*end
	for _, name := range lock.Cycle {
		ring = append(ring, d.byName[name])
	}
	if lock.Broken {
		d.add(result.Warning, catalog.Deadlock, lock.Cycle, advice.RerouteRing, "Priority %d was deadlocked from %s until a watchdog or an event broke the ring: %s. It can close again.",
			lock.Priority, when(lock.Since), advice.Ring(lock.Cycle))
		return
	}
	d.add(result.Error, catalog.Deadlock, lock.Cycle, advice.Fix(advice.RerouteRing+"; a watchdog only breaks the ring by dropping", advice.Switch(d.Scenario, ids(ring), d.quickWatchdog(0, 0)...)),
		"Each queue of %s waits for room in the next. None can drain, so no pause is ever lifted.", advice.Ring(lock.Cycle))
}
