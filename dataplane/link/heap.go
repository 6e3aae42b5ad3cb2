package link

import "rocelab/dataplane/units"

// farHeap holds the events beyond the wheel. container/heap would allocate for each.
type farHeap struct{ entries []farEntry }

type farEntry struct {
	at   units.Time
	rank rank
	subject
}

func (a *farEntry) before(b *farEntry) bool {
	return a.at < b.at || a.at == b.at && a.rank < b.rank
}

func (h *farHeap) next() units.Time {
	if len(h.entries) == 0 {
		return units.Never
	}
	return h.entries[0].at
}

func (h *farHeap) push(who subject) {
	e := who.event()
	h.entries = append(h.entries, farEntry{})
	h.settle(len(h.entries)-1, farEntry{e.at, e.rank, who})
}

func (h *farHeap) remove(i int) subject {
	gone, n := h.entries[i], len(h.entries)-1
	last := h.entries[n]
	h.entries = h.entries[:n]
	if i < n {
		h.settle(i, last)
	}
	if gone.timer != nil {
		gone.timer.place = 0
	}
	return gone.subject
}

// settle fills the hole at i with e, moving it up or down to where it belongs.
func (h *farHeap) settle(i int, e farEntry) {
	for i > 0 && e.before(&h.entries[(i-1)/2]) {
		h.put(i, h.entries[(i-1)/2])
		i = (i - 1) / 2
	}
	for child := 2*i + 1; child < len(h.entries); child = 2*i + 1 {
		if child+1 < len(h.entries) && h.entries[child+1].before(&h.entries[child]) {
			child++
		}
		if !h.entries[child].before(&e) {
			break
		}
		h.put(i, h.entries[child])
		i = child
	}
	h.put(i, e)
}

func (h *farHeap) put(i int, e farEntry) {
	h.entries[i] = e
	if e.timer != nil {
		e.timer.place = int32(i + 1)
	}
}
