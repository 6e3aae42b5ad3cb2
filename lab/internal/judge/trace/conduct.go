package trace

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// SharedInterval is above the usual CNP intervals. A NIC that keeps one interval
// for all its queue pairs passes over the marks that fall in it.
const SharedInterval = 60 * units.Microsecond

// receiver is a host as a sender of CNPs, over all its flows.
type receiver struct {
	lastCNP beat
	// quickest is the least time from a mark to its CNP.
	quickest units.Time
}

// Owed counts the marks for which a receiver owed a CNP.
type Owed struct {
	// Marks are those on data. Clear counts some of them, SharedInterval apart,
	// around which the receiver sent no CNP to anyone. Mute is set if it never did.
	Mute         bool
	Marks, Clear int64
	// Taken is when the receiver showed that it had taken in the first FewMarks, or zero.
	Taken units.Time
}

// FewMarks is too few to conclude anything from the want of a CNP.
const FewMarks = 8

// unsureWait stands in for an ACK, which READ responses do not get. It covers a slow host's receive buffer.
const unsureWait = 500 * units.Microsecond

type owed struct {
	Owed
	// The last of the first FewMarks.
	at       units.Time
	psn      wire.PSN
	response bool
	// tried is the mark that may become the next of Clear.
	tried beat
}

func (o *owed) mark(e *Event, to *receiver) {
	if !o.tried.within(e.At, SharedInterval) {
		o.Clear += one(o.tried.seen && !to.lastCNP.within(o.tried.last, SharedInterval))
		o.tried.tick(e.At)
	}
	if o.Marks++; o.Marks == FewMarks {
		o.at, o.psn, o.response = e.At, e.Packet.PSN, e.Packet.Opcode.IsResponse()
	}
}

// heard takes a packet from the receiver.
func (o *owed) heard(e *Event) {
	p := &e.Packet
	acked := !o.response && p.Opcode.IsResponse() && p.PSN.Sub(o.psn) >= 0
	if o.Marks >= FewMarks && o.Taken == 0 && (acked || o.response && e.At-o.at >= unsureWait) {
		o.Taken = e.At
	}
}

// Heed is how fast a sender went on while CNPs kept coming. It is known only where its data has passed no router.
type Heed struct {
	// Packets and Bytes, as on a link, were sent in Free: the time under a long run of CNPs, less that paused.
	Packets int64
	Bytes   units.Bytes
	Free    units.Time
	// Peak is the fastest that it ever sent.
	Peak units.Rate
}

const (
	// longRun CNPs, each within SharedInterval of the last, cut any DCQCN's rate by a fifth or more.
	longRun = 24
	// peakPackets outweigh the rounding of a capture's times.
	peakPackets = 32
)

type heed struct {
	Heed
	cnps beat
	run  int
	last beat
	// paused is the link's paused time as of the last packet.
	paused units.Time
	// The packets since began, towards the next reading of the peak.
	began   units.Time
	packets int
	bytes   units.Bytes
}

func (h *heed) notified(at units.Time) {
	if !h.cnps.within(at, SharedInterval) {
		h.run = 0
	}
	h.cnps.tick(at)
	h.run++
}

func (h *heed) sent(e *Event, paused units.Time) {
	size := units.Bytes(e.Packet.Length) + wire.FCS + wire.Gap
	gap, ok := h.last.tick(e.At)
	// A gap counts whole if the run reached into it, or a flow that had all but stopped would show only its bursts.
	if ok && h.run >= longRun && h.cnps.within(e.At-gap, SharedInterval) {
		h.Packets, h.Bytes, h.Free = h.Packets+1, h.Bytes+size, h.Free+gap-(paused-h.paused)
	}
	h.paused = paused
	if h.packets++; !ok || h.packets == peakPackets {
		if ok {
			h.Peak = max(h.Peak, (h.bytes + size).Per(e.At-h.began))
		}
		h.began, h.packets, h.bytes = e.At, 0, 0
	} else {
		h.bytes += size
	}
}
