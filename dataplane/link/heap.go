package link

import "rocelab/dataplane/units"

// timerHeap holds the timers that are set. container/heap would allocate for each.
type timerHeap struct {
	// first is the earliest deadline, or units.Never.
	first   units.Time
	entries []timerEntry
	// made counts its timers, set or not.
	made rank
}

// rank is the order in which the timers of one instant run.
type rank uint64

type timerEntry struct {
	at    units.Time
	rank  rank
	timer *Timer
}

func (h *timerHeap) init() { h.first = units.Never }

func (h *timerHeap) nextRank() rank {
	h.made++
	return h.made
}

func (a *timerEntry) before(b *timerEntry) bool {
	return a.at < b.at || a.at == b.at && a.rank < b.rank
}

// set adds a timer, or moves it.
func (h *timerHeap) set(t *Timer) {
	if t.place == 0 {
		h.entries = append(h.entries, timerEntry{})
		t.place = int32(len(h.entries))
	}
	h.settle(int(t.place-1), timerEntry{t.at, t.rank, t})
}

func (h *timerHeap) pop() *Timer {
	t := h.entries[0].timer
	h.remove(t)
	return t
}

func (h *timerHeap) remove(t *Timer) {
	i, n := int(t.place-1), len(h.entries)-1
	last := h.entries[n]
	h.entries[n], h.entries, t.place = timerEntry{}, h.entries[:n], 0
	if i < n {
		h.settle(i, last)
	} else if n == 0 {
		h.first = units.Never
	}
}

// settle fills the hole at i with e, moving it up or down to where it belongs.
func (h *timerHeap) settle(i int, e timerEntry) {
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
	h.first = h.entries[0].at
}

func (h *timerHeap) put(i int, e timerEntry) { h.entries[i], e.timer.place = e, int32(i+1) }
