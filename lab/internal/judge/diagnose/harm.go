package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/collective"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// harm finds what the flows suffered, whatever the verdict makes of its cause.
func (d *diagnosis) harm() {
	if d.r.Verdict == result.Deadlocked || d.cutInWarmup() {
		return
	}
	claims := d.claims()
	d.lowThroughput(claims, d.starvation(claims))
	d.longQueue()
}

// claim is a flow that was still running at the end, and for long enough to judge.
type claim struct {
	*result.Flow
	// due is its equal share of the tightest port on its path, or its cap.
	due units.Rate
}

func (c claim) served() float64 { return float64(*c.Goodput) / float64(c.due) }

// claims errs low: a share counts every flow that used the port in the steady window, as if all did so at once.
func (d *diagnosis) claims() (claims []claim) {
	const leastLoops, leastFrames = 20, 30
	type pair struct{ name, from, to string }
	entries := map[string]*scenario.Flow{}
	for i := range d.Flows {
		entries[d.Flows[i].Name] = &d.Flows[i]
	}
	if !slices.ContainsFunc(d.r.Flows, func(f result.Flow) bool { return f.State == result.FlowRunning }) {
		return nil
	}
	type crossing struct {
		pair
		port string
	}
	qps, counted, judged := map[string]units.Rate{}, map[crossing]bool{}, map[pair]bool{}
	freed := map[pair]result.Nanos{}
	repeats := func(entry *scenario.Flow) bool {
		return entry == nil || entry.Every > 0 || entry.Pattern == scenario.Poisson || entry.Pattern == scenario.Listed
	}
	for i := range d.r.Flows {
		f := &d.r.Flows[i]
		if f.Goodput == nil {
			continue
		}
		again := repeats(entries[f.Name])
		for _, name := range f.Path {
			if k := (crossing{pair{f.Name, f.From, f.To}, name}); again && counted[k] {
				continue
			} else if again {
				counted[k] = true
			}
			qps[name] += units.Rate(f.QPs)
		}
	}
	for i := range d.r.Flows {
		f := &d.r.Flows[i]
		k, entry := pair{f.Name, f.From, f.To}, entries[f.Name]
		// A later round waits behind the first that is unfinished.
		if f.FCT != nil && repeats(entry) {
			freed[k] = max(freed[k], f.Start+*f.FCT)
		}
		if f.State != result.FlowRunning || f.Goodput == nil || entry == nil || judged[k] {
			continue
		}
		if repeats(entry) {
			judged[k] = true
		}
		c, loop := claim{f, entry.Rate}, units.Time(0)
		for _, e := range d.along(f) {
			share := e.link.Rate / max(qps[e.portName], 1) * units.Rate(f.QPs)
			c.due = min(cmp.Or(c.due, share), share)
			for _, q := range e.queues {
				loop = max(loop, q.Loop)
			}
		}
		span := (d.r.Duration - max(f.Start, d.r.Warmup)).Time()
		switch {
		case span < leastLoops*loop, c.due.BytesIn(span) < leastFrames*d.Largest:
		case 2*(d.r.Duration-freed[k]).Time() < span: // it mostly waited for its turn
		case entry.Collective != "" || collective.Is(entry) && *f.Goodput > 0: // its steps wait for one another
		case f.Size != nil && *f.Size == f.Delivered: // only its ACK is missing
		case f.Start+result.NanosOf(entry.Duration) < d.r.Duration && entry.Duration > 0 && f.Size == nil: // it has ceased to send
		default:
			claims = append(claims, c)
		}
	}
	return claims
}

// along lists the ports that sent a flow's data.
func (d *diagnosis) along(f *result.Flow) (path []*end) {
	for _, name := range f.Path {
		if e := d.byName[name]; e != nil {
			path = append(path, e)
		}
	}
	return path
}

// starvation finds the flows that get under a tenth of their share, and returns their entries.
func (d *diagnosis) starvation(claims []claim) []string {
	const least = 0.1
	claims = slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return c.served() >= least })
	if len(claims) == 0 {
		return d.lostDatagrams()
	}
	var flows []*result.Flow
	for _, c := range claims {
		flows = append(flows, c.Flow)
	}
	c, more := most(claims, func(c claim) float64 { return -c.served() }), ""
	clause := fmt.Sprintf("flow %s from %s gets %s", c.Name, c.From, c.Goodput.Approx())
	if len(claims) > 1 {
		more = fmt.Sprintf(" %s flows get under a tenth of their share.", advice.Count(len(claims)))
		clause += ", the worst of " + advice.Count(len(claims)) + " starved flows"
	}
	d.add(result.Warning, catalog.StarvedFlows, flowNames(flows), "", "Flow %s from %s to %s gets %s in the steady window, where its share is at least %s: %s.%s",
		c.Name, c.From, c.To, c.Goodput.Approx(), c.due.Approx(), d.whySlow(c.Flow), more)
	d.doubtAs(catalog.StarvedFlows, clause)
	return flowNames(flows)
}

// lostDatagrams is starvation for UDP that is over, of which under a tenth arrived.
func (d *diagnosis) lostDatagrams() []string {
	var flows []*result.Flow
	for i := range d.r.Flows {
		if f := &d.r.Flows[i]; f.State == result.FlowSent && f.Sent != nil && 10*f.Delivered < *f.Sent {
			flows = append(flows, f)
		}
	}
	if flows == nil {
		return nil
	}
	f := most(flows, func(f *result.Flow) units.Bytes { return *f.Sent - f.Delivered })
	got := fmt.Sprintf("delivered %s of the %s that it sent", f.Delivered.Approx(), f.Sent.Approx())
	d.add(result.Warning, catalog.StarvedFlows, flowNames(flows), "", "Flow %s from %s to %s %s: %s.", f.Name, f.From, f.To, got, d.whySlow(f))
	d.doubtAs(catalog.StarvedFlows, fmt.Sprintf("flow %s from %s %s", f.Name, f.From, got))
	return flowNames(flows)
}

// whySlow looks along a flow's path for what holds it back.
func (d *diagnosis) whySlow(f *result.Flow) string {
	path := d.along(f)
	if e := most(path, func(e *end) result.Nanos { return e.steady.Paused }); e != nil && 2*e.steady.Paused > d.window() {
		return fmt.Sprintf("%s was paused for %s of the time", e.name, percent(e.steady.Paused, d.window()))
	}
	for _, e := range path {
		for _, event := range d.Events {
			if id := event.LinkDown; id != nil && (*id == e.id || *id == d.Port(e.id).Peer) && event.At < d.r.Duration.Time() && (event.For == 0 || event.At+event.For > f.Start.Time()) {
				return "the link of " + e.portName + " went down at " + event.At.Approx()
			}
		}
	}
	for _, e := range path {
		for _, p := range e.link.Priorities {
			if e.port != nil && p.Priority == f.Priority && p.Queue != nil && p.QueueMean > 0 && e.port.Steady.Utilization-p.Share > leastUtilization {
				return fmt.Sprintf("other priorities take %s of %s", percent(e.port.Steady.Utilization-p.Share, 1), e.name)
			}
		}
	}
	if f.Retransmits > 0 {
		return "it had to send " + advice.Some(f.Retransmits, "packet") + " again"
	}
	if _, small := d.linted(f.From, catalog.WindowTooSmall); small && f.Op != scenario.UDP {
		return "its sender may have too little in flight for the round trip"
	}
	for _, e := range path {
		if f.Op == scenario.UDP && e.link.Drops > 0 || e.link.RoCEDrops > 0 && f.CEPackets == 0 {
			return "its path loses frames at " + e.name
		}
	}
	if len(path) > 0 && path[0].nic != nil && !d.RunsDCQCN(path[0].id.Node) && f.Op != scenario.UDP {
		return "its controller, " + d.NIC(path[0].id.Node).Controller + ", holds it back, or its frames wait behind those of others"
	}
	if f.CEPackets > 0 && len(path) > 0 && path[0].nic != nil && path[0].nic.CNPHandled > 0 {
		return "DCQCN cut its rate after " + advice.Some(f.CEPackets, "mark") + ", and it has been slow to recover"
	}
	if e := most(path, func(e *end) result.Nanos { return e.link.Paused }); e != nil && e.link.Paused > 0 {
		return fmt.Sprintf("%s was paused for %s", e.name, when(e.link.Paused))
	}
	if len(path) > 0 && path[0].nic != nil && path[0].nic.CNPHandled > 0 && f.Op != scenario.UDP {
		return "it drew no mark itself, but " + f.From + " was slowed by " + advice.Some(path[0].nic.CNPHandled, "CNP") + ", and a queue pair keeps its rate from one round to the next"
	}
	return "its frames wait behind those of others, or are lost further on"
}

// lowThroughput finds entries that get under half of what the fabric could carry for them,
// although no port on their way was kept busy. It leaves out those that are starved.
func (d *diagnosis) lowThroughput(claims []claim, starved []string) {
	// Headers take under a fifth of a link at any MTU from 512 up.
	const half, payload, leastLoops, farSlower = 0.5, 0.8, 20, 10
	type tally struct {
		got, due units.Rate
		slowest  claim
	}
	running := map[string]*tally{}
	for _, c := range claims {
		t := cmp.Or(running[c.Name], &tally{slowest: c})
		if t.got, t.due, running[c.Name] = t.got+*c.Goodput, t.due+c.due, t; c.served() < t.slowest.served() {
			t.slowest = c
		}
	}
	var entries []string
	var clause, why string
	var byEntry map[string][]*result.Flow
	for _, g := range d.r.Groups {
		t := running[g.Name]
		slow := g.Slowdown != nil && d.nccl(g.Name) == nil && *g.Slowdown > 1/half
		// Flows that come at random have no round, and so no ideal of their own.
		delayed := g.Finish == nil && g.Finished > 1 && g.SlowdownP50 != nil && *g.SlowdownP50 > farSlower
		if slices.Contains(starved, g.Name) || !slow && !delayed && (t == nil || float64(t.got) >= half*payload*float64(t.due)) {
			continue
		}
		if byEntry == nil {
			byEntry = map[string][]*result.Flow{}
			for i := range d.r.Flows {
				byEntry[d.r.Flows[i].Name] = append(byEntry[d.r.Flows[i].Name], &d.r.Flows[i])
			}
		}
		use := d.useBy(byEntry[g.Name])
		var found string
		var flow *result.Flow
		switch {
		case slow && (*g.Finish-*g.IdealFinish).Time() > leastLoops*use.loop && (len(d.r.Groups) == 1 || use.busy < half*float64(g.Finish.Time())*float64(g.Rounds+g.Overdue)):
			found, flow = fmt.Sprintf("%s took %s, where the fabric could carry it in %s", g.Name, when(*g.Finish), when(*g.IdealFinish)), use.slowest
		case t != nil && float64(t.got) < half*payload*float64(t.due) && use.steady < half:
			found, flow = fmt.Sprintf("%s gets %s, where the fabric could carry %s or more", g.Name, t.got.Approx(), units.Rate(payload*float64(t.due)).Approx()), t.slowest.Flow
		case delayed && g.FCTP50.Time() > leastLoops*use.loop:
			found, flow = fmt.Sprintf("%s has a median flow that takes %.0f times as long as it would alone", g.Name, *g.SlowdownP50), use.slowest
		default:
			continue
		}
		if entries = append(entries, g.Name); clause == "" {
			clause, why = found, fmt.Sprintf("The slowest of its flows goes from %s to %s: %s.", flow.From, flow.To, d.whySlow(flow))
		}
	}
	if entries != nil {
		d.add(result.Warning, catalog.LowThroughput, entries, "", "Entry %s. %s%s", clause, why, others(entries, " This holds for %s."))
		d.doubtAs(catalog.LowThroughput, clause)
	}
}

// use is what the ports on an entry's paths did for all their traffic.
type use struct {
	// busy is the longest that one of them spent sending, as a units.Time, and steady
	// the highest utilization in the steady window. Neither counts packets that were sent again.
	busy, steady float64
	loop         units.Time
	slowest      *result.Flow
}

func (d *diagnosis) useBy(flows []*result.Flow) (u use) {
	ports := map[*end]bool{}
	for _, f := range flows {
		if u.slowest == nil || f.FCT != nil && (u.slowest.FCT == nil || *f.FCT > *u.slowest.FCT) {
			u.slowest = f
		}
		for _, e := range d.along(f) {
			ports[e] = true
		}
	}
	for e := range ports {
		// Go-back-N keeps a link busy with what is thrown away.
		useful := 1.0
		if t := &d.r.Total; t.Retransmits > 0 && t.Background == 0 {
			useful = 1 - min(float64(t.Retransmits)/float64(max(t.DataPackets+t.RoCEDrops, 1)), 1)
		}
		u.busy, u.steady = max(u.busy, useful*float64(e.link.Rate.TimeFor(e.link.TxBytes))), max(u.steady, useful*float64(e.utilization()))
		for _, q := range e.queues {
			u.loop = max(u.loop, q.Loop)
		}
	}
	return u
}
