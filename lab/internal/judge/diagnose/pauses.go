package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// pauses gives each cause one finding, which describes its largest tree.
func (d *diagnosis) pauses() {
	trees := d.growTrees()
	d.r.PauseTrees = []result.PauseTree{}
	var causes []result.PauseCause
	byCause := map[result.PauseCause][]*tree{}
	for _, t := range trees {
		if d.r.PauseTrees = append(d.r.PauseTrees, t.PauseTree); byCause[t.Cause] == nil {
			causes = append(causes, t.Cause)
		}
		byCause[t.Cause] = append(byCause[t.Cause], t)
	}
	for _, cause := range causes {
		var roots []*end
		for _, t := range byCause[cause] {
			roots = append(roots, t.root)
		}
		slices.SortFunc(roots, func(a, b *end) int { return advice.Compare(a.id, b.id) })
		switch t := byCause[cause][0]; {
		case cause == result.ByStorm:
			d.pauseStorm(t, roots)
		case cause == result.BySlowReceiver:
			d.slowReceiver(t, roots)
		case cause == result.ByCycle:
			d.pauseCycle(t)
		case t.Steady:
			d.congestion(t, roots)
		default:
			d.startUp(t, roots)
		}
	}
	d.victims(trees)
	if ignored := d.ignoredEnds(); len(ignored) > 0 {
		e := ignored[0]
		d.add(result.Note, catalog.PausesIgnored, names(ignored), "", "%s sent %s for priority %d, which stopped nothing, as PFC at %s does not cover it.%s",
			e.name, advice.Some(e.link.PauseFrames, "pause"), e.pausedPriority(), d.peer(e).name, others(names(ignored), " This holds for %s."))
	}
}

// spread tells how a tree's pauses went from hop to hop.
func (d *diagnosis) spread(t *tree) string {
	const mostHops = 5
	span := d.r.Duration
	if t.Steady {
		span = d.window()
	}
	var hops []string
	for links := t.Links; len(links) > 0; {
		var paused []*end
		var longest result.Nanos
		n := 0
		for ; n < len(links) && links[n].Hops == links[0].Hops; n++ {
			if e := d.byName[links[n].Port]; e != nil && links[n].Paused > 0 {
				paused, longest = append(paused, e), max(longest, links[n].Paused)
			}
		}
		if links = links[n:]; len(paused) == 0 {
			continue
		}
		if len(hops) == mostHops {
			hops = append(hops, "more")
			break
		}
		slices.SortFunc(paused, func(a, b *end) int { return advice.Compare(a.id, b.id) })
		how := percent(longest, span)
		if !t.Steady {
			how = when(longest)
		} else if len(hops) == 0 {
			how += " of the time"
		}
		if len(paused) > 1 {
			how = "up to " + how
		}
		hops = append(hops, fmt.Sprintf("%s (%s)", advice.List(names(paused)), how))
	}
	if len(hops) == 0 {
		return ""
	}
	return " Paused: " + strings.Join(hops, ", then ") + "."
}

func (d *diagnosis) congestion(t *tree, roots []*end) {
	why, fix := d.whyECNFailed(t.root)
	if causes := d.obstacles(t.root); len(causes) > 1 {
		fix = "no one change ends them, as there are " + advice.Some(len(causes), "cause") + ": mend " + advice.Join(slices.Compact(causes))
	}
	fix = d.tuning(t.root, fix)
	load, ceased := &t.root.port.Steady, ""
	if last := d.lastPause(); last <= d.r.Warmup+d.window()/2 {
		ceased = " They are those of a start-up or a burst, and had ceased by about " + when(last) + "."
	}
	queue := fmt.Sprintf("whose queue has a mean of %s and a peak of %s", load.QueueMean.Approx(), load.QueueMax.Approx())
	if own := t.root.priority(t.Priority).QueueMean; usage.Shared(own, load.QueueMean) {
		queue = fmt.Sprintf("whose queue has a mean of %s in priority %d", own.Approx(), t.Priority)
	}
	d.explain(result.PFCBound, "They begin at %s, where %s", t.Name, why)
	d.add(result.Warning, catalog.PauseSource, names(roots), fix, "Pauses begin at %s, %s: %s.%s%s%s",
		t.Name, queue, why, ceased, d.spread(t), others(names(roots), " In all they begin at %s."))
}

func (d *diagnosis) startUp(t *tree, roots []*end) {
	d.add(result.Note, catalog.StartupPauses, names(roots), "",
		"The warm-up had %s, from %s until about %s, and the steady window none. They began at %s, whose queue reached %s; a like burst will bring them again.%s",
		advice.Some(d.pauseCount(false), "pause"), when(t.Began), when(d.lastPause()), t.Name, d.rocePeak(t.root).Approx(), d.spread(t))
}

func (d *diagnosis) slowReceiver(t *tree, roots []*end) {
	takes, fix := "is slower than its link", ""
	if rx := d.NIC(t.root.id.Node).Rx; rx != nil {
		takes = fmt.Sprintf("takes in only %s of its link's %s", rx.Rate.Approx(), t.root.link.Rate.Approx())
		fix = advice.Fix("mend the host, since no setting of a switch or a NIC helps; to see the fabric once that is done", advice.NIC(d.Scenario, ids(roots), advice.To("rx", "off")))
	}
	d.explain(result.PFCBound, "They come from the NIC of %s, which %s", t.Name, takes)
	d.add(severityOf(t), catalog.SlowReceiver, names(roots), fix, "%s %s, so its NIC sent %s.%s%s",
		t.Name, takes, advice.Some(cmp.Or(t.Links[0].PauseFrames, t.root.link.PauseFrames), "pause"), d.spread(t), others(names(roots), " The slow receivers are %s."))
}

// severityOf makes a note of what was over before the steady window.
func severityOf(t *tree) result.Severity {
	if t.Steady {
		return result.Warning
	}
	return result.Note
}

func (d *diagnosis) pauseStorm(t *tree, roots []*end) {
	events := (&forest{diagnosis: d, steady: t.Steady}).storms(t.root)
	event := most(events, func(e scenario.Event) units.Time { return cmp.Or(e.For, units.Never) })
	lasts, fix := "to the end", "stop the storm at "+t.Name
	if event.For > 0 {
		lasts = "for " + event.For.Approx()
	}
	if len(events) > 1 {
		lasts += fmt.Sprintf(", in the longest of its %d storms", len(events))
	}
	// A slow receiver goes on pausing in spells too short for a watchdog.
	slow := t.root.nic != nil && d.NIC(t.root.id.Node).Rx != nil
	if !slow && t.shared != nil && t.shared.port != nil && t.shared.link.Paused > 0 && detections(t.shared) == 0 && t.VictimCount > 0 {
		between := cmp.Or(event.PauseStorm.Every, event.PauseStorm.Quanta.Time(t.root.link.Rate)/2)
		fix = advice.Fix(fix+"; a quicker watchdog frees the other flows, by dropping what is bound there", advice.Port(d.Scenario, t.shared.id, d.quickWatchdog(event.For, between)...))
	}
	d.explain(result.PFCBound, "They come from a pause storm at %s", t.Name)
	d.add(severityOf(t), catalog.PauseStorm, names(roots), fix, "%s sent pauses from %s %s, whatever its buffer held.%s%s",
		t.Name, event.At.Approx(), lasts, d.spread(t), others(names(roots), " Storms came from %s."))
}

func (d *diagnosis) pauseCycle(t *tree) {
	if d.r.Deadlock != nil {
		return // which has its own finding
	}
	d.explain(result.PFCBound, "They go round a ring of queues through %s", t.Name)
	d.add(result.Warning, catalog.PauseCycle, []string{t.Name}, advice.RerouteRing,
		"Pauses go round a ring of queues through %s. It still moves, but deadlocks if they are ever all full at once.%s", t.Name, d.spread(t))
}

func (d *diagnosis) victims(trees []*tree) {
	count := 0
	var flows []string
	for _, t := range trees {
		count += t.VictimCount
		for _, v := range t.Victims {
			if !slices.Contains(flows, v.Name) {
				flows = append(flows, v.Name)
			}
		}
	}
	if count == 0 {
		return
	}
	t := most(trees, func(t *tree) int { return t.VictimCount })
	// A short flow may have had no time to deliver anything.
	v, gets := cmp.Or(t.lasting, &t.Victims[0]), ""
	if v.Goodput != nil && t.Steady {
		gets = ", and gets " + v.Goodput.Approx()
	}
	more := ""
	if count > 1 {
		more = fmt.Sprintf(" %s flows are held up in this way; pause_trees in --json lists them.", advice.Count(count))
	}
	d.add(severityOf(t), catalog.VictimFlows, flows, "end the pauses that begin at "+t.Name,
		"Flow %s from %s to %s does not cross %s. It is paused all the same at %s, which it shares with flows that do%s.%s",
		v.Name, v.From, v.To, cmp.Or(t.shared, t.root).name, v.At, gets, more)
}
