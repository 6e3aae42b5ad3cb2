package inspect

import (
	"cmp"
	"slices"

	"rocelab/dataplane/wire"
	"rocelab/lab/result"
)

// PauseOrigin is a place where pauses begin, or beyond which the dumps cannot follow them.
type PauseOrigin struct {
	Switch string `json:"switch"`
	// Port is the port that was paused from outside, or the congested one. It is empty where the dumps do not show which.
	Port string `json:"port"`
	// Peer is what that port is cabled to, if that is known.
	Peer string `json:"peer"`
	// Cause is congestion, slow-receiver, storm, cycle or unknown.
	Cause result.PauseCause `json:"cause"`
	// Priority is nil where the counters there are not by priority.
	Priority *wire.Priority `json:"priority"`
	// Path has the ports that were paused in turn, nearest first. Reached has the hosts
	// that were paused at the end of it, or where a port's peer is not known, that port.
	Path    []string `json:"path"`
	Reached []string `json:"reached"`
}

const byUnknown result.PauseCause = "unknown"

// origin is the working behind a PauseOrigin.
type origin struct {
	cause result.PauseCause
	sw    *switchDump
	port  *switchPort
	// pauses came into the port, or if inside is set, left the switch by its port that sent most. That one is weighed.
	pauses   tally
	inside   bool
	weighed  *switchPort
	priority queue
	// byMarks is set where a congested port was chosen by its marks and not by its load, and rivals came close to it.
	// It is sure if its marks outnumber the pauses and it has no rival.
	byMarks, sure bool
	rivals        []*switchPort
	path          []*switchPort
	reached       []string
}

// fewPauses is how many times more pauses a switch must send than it receives, before those do not explain them.
// A pause lasts 32 times as long at 25 Gb/s as at 800, so one can fairly bring about that many.
// fewBesideMarks is enough where the marks point elsewhere too.
const fewPauses, fewBesideMarks = 100, 10

// tracer follows the pauses of one priority. They travel against the data: a switch that is
// paused at one port fills, and pauses its others. So they begin where nothing explains them.
type tracer struct {
	priority       queue
	received, sent map[*switchPort]tally
	explained      map[*switchPort]bool
	origins        []*origin
	// uncrossed has the ports by which no unlisted origin's pauses have left a switch yet.
	uncrossed map[*switchDump][]*switchPort
	// crossings counts the ports passed so far.
	crossings int
}

func (f *fabric) trace() {
	var paused []queue
	for _, p := range f.ports {
		for _, s := range p.series {
			if (s.meaning == pausesReceived || s.meaning == pausesSent || s.meaning == stalls) && s.queue >= 0 && s.queue < priorities && s.rise.rose() {
				paused = append(paused, s.queue)
			}
		}
		paused = append(paused, where(p.stormed, func(q queue) bool { return q < priorities })...)
	}
	if slices.Sort(paused); len(paused) == 0 {
		paused = []queue{wholePort}
	}
	type place struct {
		sw       *switchDump
		port     *switchPort
		priority queue
		cause    result.PauseCause
	}
	listed := map[place]bool{}
	for _, q := range slices.Compact(paused) {
		for _, o := range f.traceIn(q) {
			if !slices.ContainsFunc(o.weighed.series, func(s *series) bool { return s.queue == q && s.meaning == pausesReceived }) {
				o.priority = wholePort
			}
			if at := (place{o.sw, o.port, o.priority, o.cause}); !listed[at] {
				listed[at], f.origins = true, append(f.origins, o)
			}
		}
	}
	rank := func(o *origin) int {
		switch {
		case o.cause == result.ByStorm:
			return 0
		case f.weigh(o.weighed, o.pauses).slight():
			return 3
		case o.cause == byUnknown:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(f.origins, func(a, b *origin) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.pauses.n, a.pauses.n))
	})
}

func (f *fabric) traceIn(q queue) []*origin {
	t := tracer{priority: q, received: map[*switchPort]tally{}, sent: map[*switchPort]tally{}, explained: map[*switchPort]bool{}, uncrossed: map[*switchDump][]*switchPort{}}
	for _, p := range f.ports {
		t.received[p], t.sent[p] = p.in(q, pausesReceived), p.in(q, pausesSent)
	}
	for _, p := range f.ports {
		if t.fromOutside(p) {
			o := &origin{cause: byUnknown, sw: p.owner, port: p, weighed: p, pauses: t.received[p]}
			if t.storming(p) && p.sw == nil {
				o.cause = result.ByStorm
			} else if p.host {
				o.cause = result.BySlowReceiver
			}
			t.add(o)
		}
	}
	for _, sw := range f.switches {
		if pausing := t.unexplained(sw); pausing != nil {
			t.add(t.congested(sw, pausing))
		}
	}
	// What is left leads round in a ring. Leaves that pause each other through two spines look so too, and their marks show it.
	left := map[*switchPort]bool{}
	for _, p := range f.ports {
		left[p] = t.paused(p) && !t.explained[p]
	}
	for _, sw := range f.switches {
		pausing := where(sw.ports, func(p *switchPort) bool {
			return t.sent[p].rose() && slices.ContainsFunc(p.ends, func(end *switchPort) bool { return left[end] })
		})
		if pausing != nil {
			if o := t.congested(sw, pausing); o.port != nil && o.port.marks.rose() {
				t.add(o)
			}
		}
	}
	for _, p := range f.ports {
		if left[p] && !t.explained[p] {
			t.add(&origin{cause: result.ByCycle, sw: p.owner, port: p, weighed: p, pauses: t.received[p]})
		}
	}
	return t.origins
}

func (t *tracer) storming(p *switchPort) bool {
	chosen := func(q queue) bool { return t.priority < 0 || q == t.priority }
	return p.sum(stalls, chosen, nil).rose() || slices.ContainsFunc(p.stormed, chosen)
}

func (t *tracer) paused(p *switchPort) bool { return t.received[p].rose() || t.storming(p) }

// fromOutside is a port that was paused by something whose own counters do not show it.
func (t *tracer) fromOutside(p *switchPort) bool {
	return t.paused(p) && !slices.ContainsFunc(p.ends, func(end *switchPort) bool { return t.sent[end].rose() })
}

// unexplained has the ports that sent pauses which those received do not explain. No frame leaves by the port that it came in by.
func (t *tracer) unexplained(sw *switchDump) []*switchPort {
	var received uint64
	paused := where(sw.ports, t.paused)
	for _, p := range paused {
		received = plus(received, t.received[p].n)
	}
	storms := where(paused, t.storming)
	// A queue that pauses have filled marks. Where none did, the marks of a port that was not paused count against them.
	var marks uint64
	if !slices.ContainsFunc(paused, func(p *switchPort) bool { return !p.in(t.priority, marked).flat() }) {
		for _, p := range sw.ports {
			marks = max(marks, p.in(t.priority, marked).n)
		}
	}
	return where(sw.ports, func(p *switchPort) bool {
		elsewhere := received - min(received, t.received[p].n)
		stormElsewhere := len(storms) > 1 || len(storms) == 1 && storms[0] != p
		sent := t.sent[p].n
		return sent > 0 && !stormElsewhere && (sent/fewPauses >= elsewhere || marks >= sent && sent/fewBesideMarks >= elsewhere)
	})
}

// congested looks for the queue that made a switch pause. A switch counts pauses at the
// ports by which the data came, so the port by which it could not leave has to be inferred.
func (t *tracer) congested(sw *switchDump, pausing []*switchPort) *origin {
	most := slices.MaxFunc(pausing, func(a, b *switchPort) int { return cmp.Compare(t.sent[a].n, t.sent[b].n) })
	o := &origin{cause: byUnknown, sw: sw, inside: true, weighed: most, pauses: t.sent[most]}
	exits := where(sw.ports, func(p *switchPort) bool {
		return (len(pausing) > 1 || p != most) && t.received[p].n <= o.pauses.n/fewPauses
	})
	if len(exits) == 0 || slices.ContainsFunc(sw.ports, func(p *switchPort) bool { return !t.received[p].whole }) {
		return o
	}
	o.cause = result.ByCongestion
	// leaders has the ports with over half of the highest count, the highest first.
	leaders := func(m Meaning) (ports []*switchPort, top uint64) {
		count := map[*switchPort]uint64{}
		for _, p := range exits {
			count[p] = p.in(t.priority, m).n
			top = max(top, count[p])
		}
		ports = where(exits, func(p *switchPort) bool { return count[p] > top/2 })
		slices.SortStableFunc(ports, func(a, b *switchPort) int { return cmp.Compare(count[b], count[a]) })
		return ports, top
	}
	// A switch may not count a packet that was marked already, so the queue at the root can show
	// no marks. Those of any port then settle nothing, unless they outnumber the pauses.
	likely, marks := leaders(marked)
	busiest, _ := leaders(packetsSent)
	if o.byMarks = marks >= o.pauses.n || marks > 0 && busiest == nil; !o.byMarks {
		likely = append(busiest, where(likely, func(p *switchPort) bool { return !slices.Contains(busiest, p) })...)
	}
	if len(likely) > 0 {
		o.port, o.rivals = likely[0], where(likely, func(p *switchPort) bool { return p != likely[0] })
		o.sure = marks >= o.pauses.n && o.rivals == nil
	}
	return o
}

// These bound the origins of one priority whose paths are listed, since each may cross the whole fabric.
const maxListed, maxCrossings = 256, 1_000_000

// add follows an origin's pauses away from it.
func (t *tracer) add(o *origin) {
	o.priority, t.origins = t.priority, append(t.origins, o)
	type step struct {
		sw *switchDump
		by *switchPort
	}
	if o.port != nil && !o.inside {
		t.explained[o.port] = true
	}
	listed, uncrossed := len(t.origins) <= maxListed && t.crossings < maxCrossings, t.uncrossed
	if listed {
		uncrossed = map[*switchDump][]*switchPort{}
	}
	met := map[*switchPort]bool{o.port: true}
	for steps := []step{{o.sw, o.port}}; len(steps) > 0; steps = steps[1:] {
		sw, by := steps[0].sw, steps[0].by
		ports, entered := uncrossed[sw]
		if !entered {
			ports = sw.ports
		}
		uncrossed[sw] = where(ports, func(p *switchPort) bool { return p == by })
		for _, p := range ports {
			if t.crossings += 1 + len(p.ends); p == by || !t.sent[p].rose() {
				continue
			}
			if len(p.ends) == 0 && listed {
				o.reached = append(o.reached, cmp.Or(p.peer, p.label()))
			}
			for _, end := range p.ends {
				if met[end] || t.received[end].flat() || !listed && t.explained[end] {
					continue
				}
				met[end], t.explained[end], steps = true, true, append(steps, step{end.owner, end})
				if listed {
					o.path = append(o.path, end)
				}
			}
		}
	}
}

func labels(ports []*switchPort) []string {
	names := []string{}
	for _, p := range ports {
		names = append(names, p.label())
	}
	return names
}

func (o *origin) public() PauseOrigin {
	out := PauseOrigin{Switch: o.sw.name, Cause: o.cause, Path: labels(o.path), Reached: append([]string{}, o.reached...)}
	if o.port != nil {
		out.Port, out.Peer = o.port.name, o.port.peer
	}
	if o.priority >= 0 {
		out.Priority = new(wire.Priority(o.priority))
	}
	return out
}
