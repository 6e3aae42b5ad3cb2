package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// queue is the number of a queue or of a priority, which are taken to be the same.
type queue int

const (
	wholePort queue = -1
	// roceQueue is whichever one the switch itself calls RoCE's.
	roceQueue queue = -2
	// firstGroup is where the ingress groups of Cumulus begin.
	firstGroup queue = 100
)

const priorities = 8

// moment is where a reading stands among the dumps, and what is known of clearing by then.
type moment struct {
	file, command int
	clears        int
	since         string
}

// series is one counter of a switch port through all the dumps.
type series struct {
	name string
	column
	queue queue

	readings         int
	first, last      uint64
	earliest, latest moment
	// fell is set if it ever did, cleared if the dumps say so, and rough if the switch rounded it.
	fell, cleared, rough bool
	rise                 tally
}

func (s *series) add(value uint64, at moment) {
	if s.readings++; s.readings == 1 {
		s.first, s.earliest = value, at
	} else {
		s.fell = s.fell || value < s.last
		s.cleared = s.cleared || at.clears != s.latest.clears || at.since != s.latest.since
	}
	s.last, s.latest = value, at
}

func (s *series) label() string {
	if s.queue < 0 {
		return s.name
	}
	return fmt.Sprintf("%s[%d]", s.name, s.queue%firstGroup)
}

// tally is a count. Unless it is whole, n is only the least that it can be.
type tally struct {
	n     uint64
	whole bool
}

func (t tally) rose() bool { return t.n > 0 }

// flat is true only on evidence.
func (t tally) flat() bool { return t.n == 0 && t.whole }

func (t tally) figure() *uint64 {
	if !t.whole {
		return nil
	}
	return &t.n
}

type switchDump struct {
	name   string
	ports  []*switchPort
	byName map[string]*switchPort
	toward map[*switchDump][]*switchPort
	// clears counts the commands that cleared counters, and watchdogs has each whole table of a watchdog.
	clears    int
	watchdogs []moment
	// twice is set where there are two dumps or more, and reset where counters were cleared between them.
	twice, acrossFiles, reset bool
}

type switchPort struct {
	owner  *switchDump
	name   string
	series []*series
	// stormed are the queues that the watchdog held at the last dump.
	stormed []queue
	cable

	received, sent, marks, packets, storms tally
	// drops are those of every queue and of the ingress, and roceDrops those known to be of a queue that pauses or marks.
	drops, roceDrops tally
}

func (p *switchPort) label() string { return p.owner.name + ":" + p.name }

func (p *switchPort) used() bool {
	return slices.ContainsFunc(p.series, func(s *series) bool { return s.last > 0 })
}

func (p *switchPort) storming() bool { return p.storms.rose() || len(p.stormed) > 0 }

// byNumbers puts Ethernet4 before Ethernet12.
func byNumbers(a, b *switchPort) int {
	numbers := func(name string) []string {
		return strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' })
	}
	return slices.CompareFunc(numbers(a.name), numbers(b.name), func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) })
}

func where[T any](list []T, test func(T) bool) (those []T) {
	for _, item := range list {
		if test(item) {
			those = append(those, item)
		}
	}
	return those
}

// survey works out how often the switch was dumped, and whether it was cleared in between.
func (sw *switchDump) survey() {
	slices.SortStableFunc(sw.ports, byNumbers)
	var all, repeated, pauses, pausesRepeated int
	for _, p := range sw.ports {
		for _, s := range p.series {
			if n := len(sw.watchdogs); s.family == watchdogFamily && n > 0 && sw.watchdogs[n-1].command > s.latest.command {
				s.add(0, sw.watchdogs[n-1])
				p.stormed = nil
			}
			again := min(s.readings-1, 1)
			if all, repeated = all+1, repeated+again; s.meaning == pausesReceived {
				pauses, pausesRepeated = pauses+1, pausesRepeated+again
			}
			sw.acrossFiles = sw.acrossFiles || s.earliest.file != s.latest.file
			sw.reset = sw.reset || s.fell || s.cleared
		}
	}
	// A second look at one port does not make a second dump.
	sw.twice = sw.acrossFiles || 2*repeated > all || 2*pausesRepeated > pauses
}

// paired reports whether a counter was read both at the start and at the end.
func (sw *switchDump) paired(first, last moment) bool {
	return sw.twice && first.command != last.command && (first.file != last.file || !sw.acrossFiles)
}

// measure works out a counter's rise. One that was cleared may have passed its old value since, so
// where any counter of a switch fell, a difference is no more than the least that each can have risen.
func (sw *switchDump) measure(s *series, sinceBoot bool) {
	switch {
	case sinceBoot:
		s.rise = tally{s.last, true}
	case !sw.paired(s.earliest, s.latest) || s.last < s.first:
		s.rise = tally{}
	default:
		s.rise = tally{s.last - s.first, !sw.reset}
	}
	if s.rough {
		s.rise = tally{n: min(s.rise.n, 1)}
	}
}

// sum adds up the chosen queues in each family of counters, and gives the largest. A family
// is whole if each of its counters is, and it has the whole port or all of the queues needed.
func (p *switchPort) sum(m Meaning, chosen func(queue) bool, needed []queue) (best tally) {
	all := where(p.series, func(s *series) bool { return s.meaning == m && chosen(s.queue) })
	var done []string
	for _, head := range all {
		if slices.Contains(done, head.family) {
			continue
		}
		done = append(done, head.family)
		t, missing := tally{whole: true}, slices.Clone(needed)
		for _, s := range all {
			if s.family == head.family {
				t = tally{plus(t.n, s.rise.n), t.whole && s.rise.whole}
				missing = slices.DeleteFunc(missing, func(q queue) bool { return s.queue < 0 || q == s.queue })
			}
		}
		if t.whole = t.whole && len(missing) == 0 && !head.partial(); t.n > best.n || t.n == best.n && t.whole {
			best = t
		}
	}
	return best
}

// partial is a count of what a watchdog or WRED dropped, which says nothing of what else was.
func (c column) partial() bool {
	return c.meaning == discards && slices.Contains([]string{watchdogFamily, "detected", "shutdowns", "wred"}, c.family)
}

func anyQueue(queue) bool { return true }

var everyPriority = []queue{0, 1, 2, 3, 4, 5, 6, 7}

// total fills in the port's figures. lossless has the queues that paused or marked anywhere.
func (p *switchPort) total(lossless []queue, sinceBoot bool) {
	needed := lossless
	if len(needed) == 0 {
		needed = []queue{3} // where nearly every fabric has RoCE
	}
	p.received, p.sent = p.sum(pausesReceived, anyQueue, everyPriority), p.sum(pausesSent, anyQueue, everyPriority)
	p.marks, p.packets, p.storms = p.sum(marked, anyQueue, needed), p.sum(packetsSent, anyQueue, needed), p.sum(stalls, anyQueue, nil)
	sw := p.owner
	if n := len(sw.watchdogs); n > 0 && !slices.ContainsFunc(p.series, func(s *series) bool { return s.meaning == stalls }) {
		p.storms.whole = sinceBoot || !sw.reset && sw.paired(sw.watchdogs[0], sw.watchdogs[n-1])
	}
	drops := func(chosen func(queue) bool) tally {
		out, in := p.sum(discards, chosen, needed), p.sum(ingressDiscards, chosen, nil)
		counted := slices.ContainsFunc(p.series, func(s *series) bool { return s.meaning == ingressDiscards && chosen(s.queue) })
		return tally{plus(out.n, in.n), out.whole && (in.whole || !counted)}
	}
	p.drops = drops(anyQueue)
	p.roceDrops = drops(func(q queue) bool { return q == roceQueue || slices.Contains(lossless, q) })
}

// in gives the pauses of one priority. A count for the whole port stands in where there is none by priority.
func (p *switchPort) in(q queue, m Meaning) tally {
	if slices.ContainsFunc(p.series, func(s *series) bool { return s.meaning == m && s.queue == q && q >= 0 }) {
		return p.sum(m, func(other queue) bool { return other == q }, nil)
	}
	if q < 0 {
		return p.sum(m, anyQueue, everyPriority)
	}
	return p.sum(m, func(other queue) bool { return other < 0 }, nil)
}
