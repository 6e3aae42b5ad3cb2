package diagnose

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// traps finds what would make the one-word verdict mislead.
func (d *diagnosis) traps() {
	if d.r.Verdict == result.Deadlocked {
		return
	}
	if d.r.Ended != result.Interrupted && d.r.Ended != result.Spoiled {
		d.emptyWindow()
		d.unfinished()
	} else if d.cutInWarmup() {
		d.add(result.Warning, catalog.RunTooShort, nil, "let it run to its end, or shorten its duration and warm-up",
			"The run was cut short at %s, within its warm-up of %s. These are figures of the start-up, and say little of the settings.", when(d.r.Duration), d.Warmup.Approx())
		d.doubt(catalog.RunTooShort)
	}
	if d.r.Ended == result.AtDuration && d.endless() && !d.overAtOnce() && !d.queueGrowing() {
		d.stillStarting()
	}
	d.shortWindow()
	d.marksUnanswered()
	d.longUnmarkedQueue()
	d.peakElsewhere()
}

func (d *diagnosis) cutInWarmup() bool {
	return (d.r.Ended == result.Interrupted || d.r.Ended == result.Spoiled) && d.r.Warmup < result.NanosOf(d.Warmup)
}

// peakElsewhere finds a port whose peak the totals hide, since they follow the steady window's bottleneck.
func (d *diagnosis) peakElsewhere() {
	const farLonger, leastFrames = 4, 16
	e := most(d.pick(func(e *end) bool { return e.port != nil }), func(e *end) units.Bytes { return e.port.QueueMax })
	if e == nil || e.port.QueueMax < max(farLonger*d.r.Total.QueueMax, leastFrames*d.Largest) {
		return
	}
	d.add(result.Note, catalog.PeakElsewhere, []string{e.name}, "",
		"%s queued up to %s. The figures under total are those of the bottleneck %s, which is chosen by its mean queue in the steady window and peaked at %s; see ports.%s.queue_max_bytes.",
		e.name, e.port.QueueMax.Approx(), d.r.Bottleneck, d.r.Total.QueueMax.Approx(), e.name)
}

// endless reports whether some flow would go on if the run did, and nothing
// is due to change in the steady window: only then is a trend not the workload's own.
func (d *diagnosis) endless() bool {
	from := d.r.Warmup.Time()
	inside := func(t units.Time) bool { return t > 0 && t >= from && t < d.lasted() }
	return slices.ContainsFunc(d.Flows, isEndless) &&
		!slices.ContainsFunc(d.Flows, func(f scenario.Flow) bool { return inside(f.Start) || inside(f.Start+f.Duration) }) &&
		!slices.ContainsFunc(d.Events, func(e scenario.Event) bool { return inside(e.At) || inside(e.At+e.For) }) &&
		!slices.ContainsFunc(d.Changes, func(c scenario.Change) bool { return inside(c.At) })
}

// longer writes the flags for a run whose warm-up lasts at least this long.
func (d *diagnosis) longer(warmup units.Time) string {
	warmup = advice.Up(min(warmup, 12*3600*units.Second))
	if d.Live != nil {
		return advice.Fix("raise --duration, so that "+(2*warmup).Approx()+" of emulated time pass", advice.Set(advice.To("warmup", warmup)))
	}
	return advice.Fix("run for longer", advice.Set(advice.To("duration", 2*warmup), advice.To("warmup", warmup)))
}

// lasted is the length of a run that ended at its duration. A lab's plan has none, since the wall clock ends it.
func (d *diagnosis) lasted() units.Time { return cmp.Or(d.Duration, d.r.Duration.Time()) }

func (d *diagnosis) emptyWindow() {
	fix := advice.Set(advice.To("warmup", 0))
	switch {
	case d.r.Warmup < result.NanosOf(d.Warmup):
		d.add(result.Warning, catalog.WarmupTooLong, nil, fix, "The run ended at %s, within its warm-up of %s. The steady figures therefore cover all of it, start-up included.",
			when(d.r.Duration), d.Warmup.Approx())
	case d.r.Warmup > 0 && d.r.Total.DataPackets > 0 && !slices.ContainsFunc(d.r.Flows, func(f result.Flow) bool { return f.Goodput != nil || f.State == result.FlowRunning }):
		d.add(result.Warning, catalog.WarmupTooLong, nil, fix, "Every flow was over before the warm-up ended at %s, so the steady figures and the verdict describe an idle fabric.", when(d.r.Warmup))
		d.doubt(catalog.WarmupTooLong, result.Healthy, result.Uncongested)
	}
}

// overAtOnce finds a run that ended before DCQCN could act.
func (d *diagnosis) overAtOnce() bool {
	const loops = 10
	e := d.byName[d.r.Bottleneck]
	if e == nil || e.roce() == nil {
		return false
	}
	q, signal, above := e.roce(), "a mark", "stands above kmax and "
	stands := q.Curve.On && !d.deaf(e) && e.roceMean() > q.Curve.Kmax
	if !q.AnySender(d.HearsMarks) {
		signal, above, stands = "feedback", "", e.roceMean() > q.Rate.BytesIn(loops*q.Loop)
	}
	switch wait := q.Rate.TimeFor(e.roceMean()); {
	case d.lasted() < loops*q.Loop:
		d.add(result.Warning, catalog.RunTooShort, []string{e.name}, d.longer(max(1000*q.Loop, 50*units.Millisecond)),
			"The run lasted %s, and %s takes %s to slow a sender. That is too short for %s to have acted.", when(d.r.Duration), signal, q.Loop.Approx(), d.controller())
	case d.r.Verdict == result.Healthy && stands && !d.squeezed(e) && d.lasted() < loops*wait:
		d.add(result.Warning, catalog.RunTooShort, []string{e.name}, d.longer(max(1000*q.Loop, 50*units.Millisecond)),
			"The run lasted %s, and the queue at %s %stakes %s to drain. It is that of the start-up, which %s has not had time to work off.", when(d.r.Duration), e.name, above, wait.Approx(), d.controller())
	default:
		return false
	}
	d.doubt(catalog.RunTooShort)
	return true
}

// shortWindow finds a steady window that is over before the loop has gone round a few times.
func (d *diagnosis) shortWindow() {
	e := d.byName[d.r.Bottleneck]
	if e == nil || e.roce() == nil || d.r.Warmup == 0 || d.found(catalog.RunTooShort, catalog.WarmupTooLong) {
		return
	}
	least := d.leastWindow(e.roce())
	if d.window().Time() >= least.need {
		return
	}
	fix := advice.Fix("measure the whole run", advice.Set(advice.To("warmup", 0)))
	if d.r.Ended == result.AtDuration && slices.ContainsFunc(d.Flows, isEndless) {
		fix = d.longer(max(d.lasted(), 10*least.need))
	}
	d.add(result.Warning, catalog.WindowTooShort, nil, fix, "The steady window lasts %s, and %s take %s. Its figures, and the verdict that rests on them, are those of a moment.", when(d.window()), least.what, least.need.Approx())
	d.doubtAs(catalog.WindowTooShort, "the steady window lasts only "+when(d.window()))
}

// yardstick is a time, and what takes that long.
type yardstick struct {
	need units.Time
	what string
}

// leastWindow is the shortest time over which a queue's figures mean something.
func (d *diagnosis) leastWindow(q *survey.Queue) yardstick {
	all := []yardstick{{10 * q.Loop, "ten round trips"}, {q.Rate.TimeFor(30 * d.Largest), "thirty frames"}}
	if rp := d.NIC(q.RoCE.From).DCQCN; rp != nil && d.r.Steady.Throttled > 0 {
		all = append(all, yardstick{3 * rp.RateTimer, "three ticks of DCQCN's rate timer"})
	}
	return most(all, func(y yardstick) units.Time { return y.need })
}

func isEndless(f scenario.Flow) bool {
	return f.Size == 0 && f.Duration == 0 && f.Pattern != scenario.Poisson && f.Pattern != scenario.Listed
}

// queueGrowing finds a queue that was longer in each eighth of the steady window than in the one before.
func (d *diagnosis) queueGrowing() bool {
	const parts, leastRising, leastFrames = 8, 4, 16
	for _, port := range d.r.Series.Ports {
		means := steadyMeans(d, port.QueueMean, parts)
		// A queue may have been empty until the senders had recovered.
		rising := slices.DeleteFunc(slices.Clone(means), func(n units.Bytes) bool { return n < 2*d.Largest })
		if len(rising) < leastRising || !slices.IsSorted(means[parts-len(rising):]) || rising[0] != means[parts-len(rising)] {
			continue
		}
		first, before, last := rising[0], rising[len(rising)-2], rising[len(rising)-1]
		if last < leastFrames*d.Largest || last < first*5/4 || last-before < (last-first)/(4*parts) {
			continue
		}
		d.add(result.Warning, catalog.QueueGrowing, []string{port.Name}, d.longer(4*d.lasted()),
			"The queue at %s was still growing when the run ended: from %s to %s over the steady window. Its figures are too low, and marks, pauses or drops may be yet to come.",
			port.Name, means[0].Approx(), last.Approx())
		if d.r.Verdict != result.Lossy && d.r.Verdict != result.PFCBound {
			d.doubtAs(catalog.QueueGrowing, "the queue at "+port.Name+" was still growing at the end")
		}
		return true
	}
	return false
}

// stillStarting finds a steady window that holds part of the start-up.
func (d *diagnosis) stillStarting() {
	e := d.byName[d.r.Bottleneck]
	if e == nil || e.roce() == nil {
		return
	}
	if last := d.lastPause(); d.r.Verdict == result.PFCBound && last <= d.r.Warmup+d.window()/2 {
		d.add(result.Warning, catalog.RunTooShort, []string{e.name}, d.longer(max(2*last.Time(), d.lasted())),
			"The pauses ceased at about %s, and none came in the %s after that. They belong to the start-up, which the warm-up of %s is too short to cover.",
			when(last), when(d.r.Duration-last), when(d.r.Warmup))
		d.doubt(catalog.RunTooShort)
		return
	}
	if d.r.Verdict == result.Lossy || d.r.Verdict == result.PFCBound {
		return
	}
	q := e.roce()
	// The first cuts leave the senders far below their share, and they climb back without a mark.
	const parts = 4
	busy := steadyMeans(d, d.series(e.name).Utilization, parts)
	rp := d.NIC(q.RoCE.From).DCQCN
	if rp == nil || d.r.Steady.Throttled == 0 || d.cutByNAKs() || busy[0] >= leastUtilization || slices.Contains(d.NIC(q.RoCE.From).Faults, "no-recovery") {
		return
	}
	var cnps uint64
	for i, at := range d.r.Series.Time {
		if at > d.r.Warmup && at <= d.r.Warmup+d.window()/parts {
			cnps += d.r.Series.CNPs[i]
		}
	}
	if d.r.Warmup > 0 && cnps > 0 || d.r.Steady.CNPs > 0 && (busy[parts-1] < busy[0]+0.1 || busy[parts-2] < busy[0]) {
		return
	}
	warmup := 2 * d.lasted()
	if _, step := climb(d.NIC(q.RoCE.From)); step > 0 && busy[parts-1] < leastUtilization {
		ticks := float64(1-busy[parts-1]) * float64(q.Rate) / float64(step) / float64(max(q.Held, 1))
		warmup = max(warmup, d.lasted()+units.Time(min(1.5*ticks*float64(rp.RateTimer), float64(units.Never/4))))
	}
	d.add(result.Warning, catalog.RunTooShort, []string{e.name}, d.longer(warmup),
		"The senders were still climbing back from their first cuts: %s was %s busy in the first quarter of the steady window, and %s in the last. These are figures of the start-up.",
		e.name, percent(busy[0], 1), percent(busy[parts-1], 1))
	d.doubt(catalog.RunTooShort)
}
