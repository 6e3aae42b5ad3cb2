package link

import "rocelab/dataplane/units"

// agenda holds the events of one device, or of several that run in strict order of time.
//
// Frames reach a port in the order in which they left, so only the first of them
// need be compared with other events. That leaves each port with two: its next
// arrival, and its next turn to send. They are the leaves of a tree in which each
// node is the earlier of its children. Every other timer waits in a heap.
type agenda struct {
	// tree has its root at 1, and its second half is the leaves.
	tree  []eventKey
	ports []*Port
	// base is the time from which the keys count.
	base, now units.Time
	// end is that of the run under way, and zero between runs.
	end    units.Time
	timers timerHeap
	// inbox is nil until the world is split.
	inbox *inbox
	warm  Warmer
}

// eventKey orders events by time, then arrivals before turns, then by port.
type eventKey uint64

const (
	portBits = 21
	isTurn   = 1 << portBits
	timeBits = 64 - portBits - 1

	// A key holds four seconds. An event beyond them has the key distant.
	noEvent   eventKey = 1<<64 - 1
	distant            = noEvent &^ (isTurn<<1 - 1)
	keyedSpan          = 1<<timeBits - 1
)

func newAgenda() *agenda {
	a := &agenda{tree: []eventKey{noEvent, noEvent}}
	a.timers.init()
	return a
}

// add gives a port its leaves.
func (a *agenda) add(p *Port) {
	p.agenda, p.slot = a, uint32(len(a.ports))
	if a.ports = append(a.ports, p); 4*len(a.ports) > len(a.tree) {
		a.rebuild(cap(a.ports))
	}
}

// rebuild makes a tree with room for so many ports, and fills it afresh.
func (a *agenda) rebuild(room int) {
	if len(a.tree) != 4*room {
		a.tree = make([]eventKey, max(4*room, 2))
	}
	for i := range a.tree {
		a.tree[i] = noEvent
	}
	for _, p := range a.ports {
		a.list(p.slot, 0, p.nextArrival())
		a.list(p.slot, 1, p.listedTurn)
	}
}

// list sets the time of a port's next arrival (0) or turn (1).
func (a *agenda) list(slot, turn uint32, at units.Time) {
	key := eventKey(at-a.base)<<(portBits+1) | eventKey(turn<<portBits|slot)
	if at-a.base >= keyedSpan {
		if key = distant; at == units.Never {
			key = noEvent
		}
	}
	tree := a.tree
	i := uint(len(tree))/2 + uint(2*slot+turn)
	for ; i > 1; i >>= 1 {
		tree[i] = key
		key = min(key, tree[i^1])
	}
	tree[1] = key
}

// expect makes sure that a device which is not running gets a turn for an event.
func (a *agenda) expect(at units.Time) {
	if a.end == 0 && a.inbox != nil {
		a.inbox.due = min(a.inbox.due, at)
	}
}

func (a *agenda) next() units.Time { return min(a.nextAtPorts(), a.timers.first) }

func (a *agenda) nextAtPorts() units.Time {
	if key := a.tree[1]; key < distant {
		return a.base + units.Time(key>>(portBits+1))
	}
	return a.nextDistant()
}

func (a *agenda) nextDistant() units.Time {
	at := units.Never
	if a.tree[1] == distant {
		for _, p := range a.ports {
			at = min(at, p.nextArrival(), p.listedTurn)
		}
	}
	return at
}

// run runs the events before end, and returns the time of the next.
func (a *agenda) run(end units.Time) (next units.Time) {
	for a.end = end; ; {
		key, at := a.tree[1], a.nextAtPorts()
		if next = min(at, a.timers.first); next >= a.end {
			a.end = 0
			return next
		}
		if next < a.now {
			panic("link: an event came in its device's past")
		}
		a.now = next
		switch {
		case next < at:
			a.timers.pop().run(next)
		case key == distant:
			a.base = at
			a.rebuild(len(a.tree) / 4)
		case key&isTurn == 0:
			a.ports[key%isTurn].arrive(at)
		case at == a.timers.first && a.timers.entries[0].rank < a.ports[key%isTurn].turnRank:
			a.timers.pop().run(at)
		default:
			p := a.ports[key%isTurn]
			p.turn = units.Never
			p.transmit(at)
		}
	}
}
