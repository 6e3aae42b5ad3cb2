package link

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Drops counts the frames that a port dropped.
type Drops struct {
	counts [reasons]uint64
	// All is the sum over the reasons, and RoCE the part of it that was RoCEv2.
	All, RoCE uint64
}

// ByReason yields each reason that has a count.
func (d *Drops) ByReason(yield func(Reason, uint64) bool) {
	for r, n := range d.counts {
		if n > 0 && !yield(Reason(r), n) {
			return
		}
	}
}

// For is the count for one reason.
func (d *Drops) For(r Reason) uint64 { return d.counts[r] }

// Drop counts f against this port and returns it to the pool.
func (p *Port) Drop(f *Frame, why Reason) {
	p.drops.counts[why]++
	p.drops.All++
	p.revision++
	if f.Kind == wire.RoCE {
		p.drops.RoCE++
	}
	p.world.Pool.Put(f)
}

// Traffic counts frames, and their bytes with FCS.
type Traffic struct {
	Frames uint64
	Bytes  units.Bytes
}

func (t *Traffic) add(f *Frame) {
	t.Frames++
	t.Bytes += f.Stored()
}

// Pauses counts PFC frames in one direction.
type Pauses struct {
	// Frames counts those that stop some priority, and Resumes those that only restart.
	Frames, Resumes uint64
	ByPriority      [wire.Priorities]uint64
}

func (c *Pauses) count(p *wire.Pause) {
	stops := false
	for prio := range wire.Priority(wire.Priorities) {
		if p.Enable.Has(prio) && p.Quanta[prio] != 0 {
			c.ByPriority[prio]++
			stops = true
		}
	}
	if stops {
		c.Frames++
	} else if p.Enable != 0 {
		c.Resumes++
	}
}

// Counters is all that a port has counted.
type Counters struct {
	Tx, Rx         Traffic
	Busy           units.Time
	TxPause        Pauses
	RxPause        Pauses
	RxGlobalPauses uint64
	// Paused is how long each priority has been stopped by the peer.
	Paused [wire.Priorities]units.Time
	// FirstPause is when the port first paused its peer, or units.Never.
	FirstPause units.Time
	Drops      Drops
}

// Counters reads the port's counters as they stand now.
func (p *Port) Counters(now units.Time) Counters {
	c := Counters{
		Tx: p.tx, Rx: p.rx, Busy: p.BusyTime(now),
		TxPause: p.pfc.sent, RxPause: p.pfc.received, RxGlobalPauses: p.pfc.global,
		Paused: p.pfc.total, FirstPause: p.pfc.first, Drops: p.drops,
	}
	for prio := range wire.Priority(wire.Priorities) {
		if p.paused.Has(prio) {
			c.Paused[prio] += now - p.pfc.since[prio]
		}
	}
	return c
}

// Revision changes when the port drops a frame, sends a pause or ends one. While it stands still and
// nothing is paused, so do Drops, TxPause and Paused in Counters, which are far dearer to read.
func (p *Port) Revision() uint32 { return p.revision }
