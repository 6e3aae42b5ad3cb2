package fabric

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// nvlink is the way from one rank to the others of its server. The edges that have a message for it take turns.
type nvlink struct {
	scenario.Link
	clock         *link.Clock
	turn, arrival link.Timer
	free          units.Time
	waiting       queue[*edge]
	onTheWay      queue[copying]
}

type copying struct {
	arrives units.Time
	edge    *edge
}

func newNVLink(clock *link.Clock, l scenario.Link) *nvlink {
	n := &nvlink{Link: l, clock: clock}
	n.turn.Init(clock, n.copyNext)
	n.arrival.Init(clock, n.deliver)
	return n
}

// post takes the next step of an edge.
func (n *nvlink) post(now units.Time, e *edge) {
	if e.copied == e.posted {
		n.waiting.push(e)
		n.turn.SetBy(max(n.free, now))
	}
}

func (n *nvlink) copyNext(now units.Time) {
	e := n.waiting.pop()
	n.free = now + n.Rate.TimeFor(e.Step(e.copied))
	n.onTheWay.push(copying{n.free + n.Delay, e})
	n.arrival.SetBy(n.free + n.Delay)
	if e.copied++; e.copied < e.posted {
		n.waiting.push(e)
	}
	if len(n.waiting.all()) > 0 {
		n.turn.Set(n.free)
	}
}

func (n *nvlink) deliver(now units.Time) {
	e := n.onTheWay.pop().edge
	if rest := n.onTheWay.all(); len(rest) > 0 {
		n.arrival.Set(rest[0].arrives)
	}
	e.onCopied(now)
}

// queue keeps its room, so that a long run allocates nothing.
type queue[T any] struct {
	items []T
	first int
}

func (q *queue[T]) all() []T { return q.items[q.first:] }

func (q *queue[T]) push(item T) {
	if 2*q.first > len(q.items) {
		q.items, q.first = q.items[:copy(q.items, q.all())], 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) pop() T {
	q.first++
	return q.items[q.first-1]
}
