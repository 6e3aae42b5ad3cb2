package nic

import (
	"slices"

	"rocelab/dataplane/units"
)

// pacerHeap orders the pacers that have data by when they may send. Those due
// together take turns.
type pacerHeap struct {
	entries []pacerEntry
	turns   uint64
}

type pacerEntry struct {
	due   units.Time
	turn  uint64
	pacer *pacer
}

func (a *pacerEntry) before(b *pacerEntry) bool {
	return a.due < b.due || a.due == b.due && a.turn < b.turn
}

func (h *pacerHeap) entry(p *pacer) pacerEntry {
	h.turns++
	return pacerEntry{p.due, h.turns, p}
}

func (h *pacerHeap) push(p *pacer) {
	h.entries = append(h.entries, pacerEntry{})
	h.rise(len(h.entries)-1, h.entry(p))
}

// advance moves up a pacer that has become due sooner.
func (h *pacerHeap) advance(p *pacer) {
	h.rise(slices.IndexFunc(h.entries, func(e pacerEntry) bool { return e.pacer == p }), h.entry(p))
}

func (h *pacerHeap) rise(i int, e pacerEntry) {
	for ; i > 0 && e.before(&h.entries[(i-1)/2]); i = (i - 1) / 2 {
		h.entries[i] = h.entries[(i-1)/2]
	}
	h.entries[i] = e
}

func (h *pacerHeap) replaceTop(p *pacer) { h.sink(h.entry(p)) }

// pop removes the top and returns how many are left.
func (h *pacerHeap) pop() int {
	n := len(h.entries) - 1
	last := h.entries[n]
	h.entries[n] = pacerEntry{}
	if h.entries = h.entries[:n]; n > 0 {
		h.sink(last)
	}
	return n
}

func (h *pacerHeap) sink(e pacerEntry) {
	i := 0
	for child := 1; child < len(h.entries); child = 2*i + 1 {
		if child+1 < len(h.entries) && h.entries[child+1].before(&h.entries[child]) {
			child++
		}
		if !h.entries[child].before(&e) {
			break
		}
		h.entries[i], i = h.entries[child], child
	}
	h.entries[i] = e
}
