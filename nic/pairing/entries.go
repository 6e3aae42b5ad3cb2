package pairing

import "slices"

// entry finds or adds a flow. Making room never costs the entry keep.
func (t *Table) entry(f Flow, keep *entry) *entry {
	e := t.flows[f]
	if e == nil {
		e = t.vacant(keep)
		h := hosts{f.Src, f.Dst}
		*e = entry{Flow: f, next: t.between[h]}
		if e.next != nil {
			e.next.prev = e
		}
		t.flows[f], t.between[h] = e, e
		t.renew(e)
	}
	e.used, e.seen = true, true
	return e
}

// vacant makes an entry or, once the table is full, frees one by second chance.
func (t *Table) vacant(keep *entry) *entry {
	if len(t.all) < t.options.MaxFlows {
		t.all = append(t.all, new(entry))
		return t.all[len(t.all)-1]
	}
	e := t.all[t.hand]
	for ; e.used || e == keep; e = t.all[t.hand] {
		e.used, t.hand = false, (t.hand+1)%len(t.all)
	}
	t.hand = (t.hand + 1) % len(t.all)
	t.options.Complete = false // its requests are as good as unseen
	t.remove(e)
	return e
}

// ForgetIdle forgets the connections that have shown no packet since it was last
// called, but for those that the connection manager has opened and not closed, and
// those with a flow that keep, if not nil, wants. One that wakes is paired afresh.
func (t *Table) ForgetIdle(keep func(Flow) bool) {
	for _, e := range t.all {
		e.seen = e.seen || e.announced || keep != nil && keep(e.Flow)
	}
	t.all, t.hand = slices.DeleteFunc(t.all, func(e *entry) bool {
		idle := !e.seen && (e.peer == nil || !e.peer.seen)
		if idle {
			t.remove(e)
		}
		return idle
	}), 0
	for _, e := range t.all {
		e.seen = false
	}
}

// remove takes an entry out of the indexes.
func (t *Table) remove(e *entry) {
	e.unpair()
	delete(t.flows, e.Flow)
	if e.next != nil {
		e.next.prev = e.prev
	}
	switch h := (hosts{e.Src, e.Dst}); {
	case e.prev != nil:
		e.prev.next = e.next
	case e.next != nil:
		t.between[h] = e.next
	default:
		delete(t.between, h)
	}
}
