package nic

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/nic/pairing"
)

// flowTable holds at most assistQueuePairs values. To make room it forgets one
// that has not been used since its hand last came by. The zero value is ready.
type flowTable[V any] struct {
	index   map[pairing.Flow]int
	entries []flowEntry[V]
	hand    int
}

type flowEntry[V any] struct {
	flow  pairing.Flow
	value V
	// used is cleared by the hand, and seen by forgetIdle.
	used, seen bool
}

// peek is the value of a flow, or the zero value.
func (t *flowTable[V]) peek(flow pairing.Flow) (v V) {
	if i, ok := t.index[flow]; ok {
		return t.entries[i].value
	}
	return v
}

// get is peek, and counts as a use.
func (t *flowTable[V]) get(flow pairing.Flow) (v V) {
	if i, ok := t.index[flow]; ok {
		t.entries[i].used, t.entries[i].seen = true, true
		return t.entries[i].value
	}
	return v
}

// add reports whether there was room. forget may refuse a value that is busy.
func (t *flowTable[V]) add(flow pairing.Flow, v V, forget func(V) bool) bool {
	entry := flowEntry[V]{flow: flow, value: v, seen: true}
	if t.index == nil {
		t.index = map[pairing.Flow]int{}
	}
	if len(t.entries) < assistQueuePairs {
		t.index[flow], t.entries = len(t.entries), append(t.entries, entry)
		return true
	}
	for range 2 * len(t.entries) {
		t.hand = (t.hand + 1) % len(t.entries)
		old := &t.entries[t.hand]
		if !old.used && forget(old.value) {
			delete(t.index, old.flow)
			t.index[flow], *old = t.hand, entry
			return true
		}
		old.used = false
	}
	return false
}

// forgetIdle offers forget the values that have not been used since it was last called.
func (t *flowTable[V]) forgetIdle(forget func(V) bool) {
	clear(t.index)
	t.entries, t.hand = slices.DeleteFunc(t.entries, func(e flowEntry[V]) bool { return !e.seen && forget(e.value) }), 0
	for i := range t.entries {
		t.index[t.entries[i].flow], t.entries[i].seen = i, false
	}
}

// forgetIdle frees what is kept for queue pairs that have gone quiet. Nothing
// on the wire says that one has been destroyed.
func (a *Assist) forgetIdle(now units.Time) {
	n := a.nic
	a.nextSweep = now + a.config.Idle
	a.senders.forgetIdle(func(l *hostQueue) bool { return l.pacer.reaction.Peek(now).Rate == n.line && l.retire(now) })
	a.marked.forgetIdle(func(m *markedFlow) bool {
		// An interval that runs is that of another flow from the same peer.
		if shared := n.notifier.peers[m.template.DstIP]; shared != nil && now < shared.closed {
			return !m.waiting
		}
		return a.forgetMarked(m)
	})
	a.pairs.ForgetIdle(func(flow pairing.Flow) bool { return a.senders.peek(flow) != nil })
}
