package diagnose

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const (
	// passedOn is the share of its working time for which a port must be paused,
	// for its queue to be put down to that and not to its own load.
	passedOn = 0.05
	// hurt is the share of its working time for which a port must be paused, for its flows to be victims.
	hurt        = 0.02
	mostVictims = 100
)

// forest traces each pause back. A port pauses its peer because what it
// received waits at some egress of its switch. Either that egress is paused in
// turn, and the trail goes on, or it is the root.
type forest struct {
	*diagnosis
	steady bool
	ceased result.Nanos
	trees  []*tree
	nodes  map[*end]*node
}

type tree struct {
	result.PauseTree
	root *end
	// shared is the egress port whose flows are the cause, or wait for the cause itself.
	shared *end
	// lasting is the slowest victim among those that are endless or timed.
	lasting *result.Victim
}

// node is a port that sent pauses.
type node struct {
	tree   *tree
	behind *end
	hops   int
}

func (d *diagnosis) growTrees() []*tree {
	f := &forest{diagnosis: d, steady: d.pausedInSteady(), ceased: d.lastPause(), nodes: map[*end]*node{}}
	for _, e := range slices.Concat(d.ends, d.stormers) {
		if !f.pauses(e) {
			continue
		}
		n := f.trace(e)
		link := result.PauseLink{Port: d.Port(d.Port(e.id).Peer).Name, By: e.portName, Hops: n.hops, PauseFrames: f.counts(e).PauseFrames}
		if n.behind != nil {
			link.Behind = n.behind.portName
		}
		if peer := d.peer(e); peer != nil {
			link.Paused = f.counts(peer).Paused
		}
		t := n.tree
		if first := e.link.FirstPause; first != nil && (t.Links == nil || *first < t.Began) {
			t.Began = *first
		}
		t.Links, t.PauseFrames = append(t.Links, link), t.PauseFrames+link.PauseFrames
	}
	f.trees = slices.DeleteFunc(f.trees, func(t *tree) bool { return t.Links == nil })
	for _, t := range f.trees {
		slices.SortStableFunc(t.Links, func(a, b result.PauseLink) int { return a.Hops - b.Hops })
	}
	slices.SortStableFunc(f.trees, func(a, b *tree) int { return cmp.Compare(b.PauseFrames, a.PauseFrames) })
	f.findVictims()
	return f.trees
}

func (f *forest) counts(e *end) result.Pauses { return e.pauses(f.steady) }

// pauses reports whether a port paused its peer in the trees' window, if only by an earlier frame.
func (f *forest) pauses(e *end) bool {
	peer := f.peer(e)
	return peer != nil && f.counts(peer).Paused > 0 || f.counts(e).PauseFrames > 0 && !f.ignored(e)
}

// pausedPriority is the one for which a port sent most pauses.
func (e *end) pausedPriority() int {
	return most(e.link.Priorities, func(p result.Priority) uint64 { return p.PauseFrames }).Priority
}

// trace finds the tree of a port that sent pauses.
func (f *forest) trace(e *end) *node {
	if n := f.nodes[e]; n != nil {
		if n.tree == nil {
			// The trail has come round.
			n.tree, n.hops = f.plant(n.behind, n.behind, result.ByCycle, e), 1
		}
		return n
	}
	n := &node{}
	f.nodes[e] = n
	switch {
	case f.storms(e) != nil:
		n.tree, n.hops = f.plant(e, f.peer(e), result.ByStorm, e), 1
	case e.port == nil:
		n.tree, n.hops = f.plant(e, f.peer(e), result.BySlowReceiver, e), 1
	default:
		if n.behind = f.waitsAt(e); !f.heldBack(n.behind, e) {
			n.tree, n.hops = f.plant(n.behind, n.behind, result.ByCongestion, e), 1
		} else if next := f.trace(f.peer(n.behind)); n.tree == nil {
			n.tree, n.hops = next.tree, next.hops+1
		}
	}
	return n
}

// plant finds or makes the tree with this root. pauser is one of its ports that sent pauses.
func (f *forest) plant(root, shared *end, cause result.PauseCause, pauser *end) *tree {
	if i := slices.IndexFunc(f.trees, func(t *tree) bool { return t.root == root && t.Cause == cause }); i >= 0 {
		return f.trees[i]
	}
	t := &tree{root: root, shared: shared, PauseTree: result.PauseTree{
		Name: root.name, Cause: cause, Steady: f.steady, Victims: []result.Victim{},
		Priority: pauser.pausedPriority(),
	}}
	f.trees = append(f.trees, t)
	return t
}

// storms lists the events that made a port send pauses in the trees' window.
func (f *forest) storms(e *end) (events []scenario.Event) {
	for _, event := range f.Events {
		if s := event.PauseStorm; s != nil && !s.Global && s.Priorities != 0 && s.Quanta != 0 && slices.Contains(s.From, e.id) &&
			event.At < f.r.Duration.Time() && (!f.steady || event.For == 0 || event.At+event.For+s.Quanta.Time(e.link.Rate) > f.r.Warmup.Time()) {
			events = append(events, event)
		}
	}
	return events
}

// waitsAt is the egress port with the longest queue among those that a port feeds.
func (f *forest) waitsAt(in *end) *end {
	depth := func(e *end) units.Bytes {
		if f.steady {
			return e.priority(in.pausedPriority()).QueueMean
		}
		return f.rocePeak(e)
	}
	var held units.Bytes
	for _, p := range in.link.Priorities {
		if p.PauseFrames > 0 {
			held = max(held, p.IngressPeak)
		}
	}
	if out := most(in.feeds, depth); out != nil && out.port.QueueMax >= held/units.Bytes(len(in.feeds)) {
		return out
	}
	// Its data took a detour that the plan does not show.
	var all []*end
	for i := range f.Nodes[in.id.Node].Ports {
		all = append(all, f.byID[scenario.PortID{Node: in.id.Node, Port: i}])
	}
	return most(all, depth)
}

// heldBack reports whether an egress port's queue, which made in pause, comes of being paused itself.
func (f *forest) heldBack(out, in *end) bool {
	next := f.peer(out)
	switch {
	case next == nil || f.counts(out).Paused == 0 || next.link.FirstPause == nil:
		return false
	case !f.steady && in.link.FirstPause != nil:
		return *next.link.FirstPause < *in.link.FirstPause
	}
	return f.pausedShare(out) >= passedOn
}

// pausedShare is how much of the time in which a port either sent or was paused it was paused.
func (f *forest) pausedShare(e *end) float64 {
	span, busy := f.r.Duration, float64(e.link.Rate.TimeFor(e.link.TxBytes))/float64(f.r.Duration.Time())
	if f.steady {
		span, busy = f.window(), float64(e.utilization())
	}
	paused := float64(f.counts(e).Paused) / float64(max(span, 1))
	if paused == 0 {
		return 0
	}
	return paused / (paused + busy)
}

func (f *forest) findVictims() {
	type stop struct {
		tree  *tree
		share float64
		hops  int
	}
	stops, roots := map[string]stop{}, map[string]bool{}
	for _, t := range f.trees {
		if t.shared != nil {
			roots[t.shared.portName] = true
		}
		for _, link := range t.Links {
			if e := f.byName[link.Port]; e != nil && t.Cause != result.ByCycle && f.pausedShare(e) >= hurt {
				stops[link.Port] = stop{t, f.pausedShare(e), link.Hops}
			}
		}
	}
	caps := map[string]units.Rate{}
	for _, entry := range f.Flows {
		caps[entry.Name] = entry.Rate
	}
	seen := map[[3]string]bool{}
	for i := range f.r.Flows[:len(f.r.Flows)*min(len(stops), 1)] {
		flow := &f.r.Flows[i]
		at := most(flow.Path, func(name string) float64 { return stops[name].share })
		t, key := stops[at].tree, [3]string{flow.Name, flow.From, flow.To}
		if t == nil || t.Priority != flow.Priority || seen[key] || !f.exposed(flow, t, caps[flow.Name]) ||
			slices.ContainsFunc(flow.Path, func(name string) bool { return roots[name] }) {
			continue
		}
		for _, name := range flow.Path {
			if s := stops[name]; s.tree == t && s.hops < stops[at].hops {
				at = name
			}
		}
		seen[key], t.VictimCount = true, t.VictimCount+1
		t.Victims = append(t.Victims, result.Victim{Name: flow.Name, From: flow.From, To: flow.To, At: at, Goodput: flow.Goodput})
		if flow.Size == nil && (t.lasting == nil || rateOf(flow.Goodput) < rateOf(t.lasting.Goodput)) {
			t.lasting = new(t.Victims[len(t.Victims)-1])
		}
	}
	for _, t := range f.trees {
		slices.SortStableFunc(t.Victims, func(a, b result.Victim) int { return cmp.Compare(rateOf(a.Goodput), rateOf(b.Goodput)) })
		t.Victims = slices.Clone(t.Victims[:min(len(t.Victims), mostVictims)])
	}
}

// exposed reports whether a flow ran while a tree's pauses were sent, and did not get all that it asked for.
func (f *forest) exposed(flow *result.Flow, t *tree, limit units.Rate) bool {
	// Headers take up to 8% of a cap at the default MTU.
	const satisfied = 0.9
	switch {
	case flow.State == result.FlowWaiting, flow.Start > f.ceased, flow.FCT != nil && flow.Start+*flow.FCT < t.Began:
		return false
	case f.steady && flow.Goodput == nil, flow.Slowdown != nil && *flow.Slowdown < 1/satisfied:
		return false
	}
	return limit == 0 || float64(rateOf(flow.Goodput)) < satisfied*float64(limit)
}

func rateOf(r *units.Rate) units.Rate {
	if r == nil {
		return 0
	}
	return *r
}
