package dataplane

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Limit is a line in the shared buffer: fixed, or a multiple of what is free.
type Limit struct {
	Bytes units.Bytes
	// Alpha, where above zero, makes the line Alpha times the free pool.
	Alpha float64
	// Reserved, for a pause line, is room of its own that each lossless priority fills before
	// the pool. A dynamic line lies that much higher, and a fixed one includes it.
	Reserved units.Bytes
}

func (l Limit) given(free units.Bytes) units.Bytes {
	if l.Alpha > 0 {
		return units.Bytes(l.Alpha*float64(free)) + l.Reserved
	}
	return l.Bytes
}

// Shared is where the line settles when n queues press against it in an
// otherwise empty pool, or partition: alpha/(1+n*alpha) of it each, above their reserves.
func (l Limit) Shared(pool units.Bytes, n int) units.Bytes {
	if l.Alpha > 0 {
		return units.Bytes(float64(pool)*l.Alpha/(1+float64(n)*l.Alpha)) + l.Reserved
	}
	return min(l.Bytes, pool/units.Bytes(max(n, 1))+l.Reserved)
}

// PFC holds a port's flow control settings. Its lines count the bytes that
// came in on the port, in whichever egress queues they wait.
type PFC struct {
	// Priorities are lossless: the port sends and obeys pauses for them.
	Priorities wire.PrioritySet
	PauseAt    Limit
	// The peer is resumed ResumeGap below the pause line, or at ResumeAt if there is no gap.
	ResumeAt, ResumeGap units.Bytes
	// Headroom is the room above the pause line, for each lossless priority.
	Headroom units.Bytes
	Quanta   wire.Quanta
	Refresh  units.Probability
	Response units.Time
	// Relay makes a two-port switch pass PFC frames on instead of obeying them.
	Relay    bool
	Watchdog Watchdog
}

// Lossy holds the limits of queues without PFC.
type Lossy struct {
	Limit Limit
	// WRED drops early what ECN cannot mark.
	WRED [wire.Priorities]Curve
}

// account is where the bytes from one ingress port and priority are held.
type account struct {
	// shared is all that is under the pause line, the reserve included.
	shared, headroom units.Bytes
	peak, peakAbove  units.Bytes
}

func (a *account) takeShared(p *pool, size, pooled units.Bytes) {
	a.shared += size
	p.used += pooled
	a.peak = max(a.peak, a.shared)
}

// admitLossless runs on the ingress port. What does not fit under the pause
// line, or in the pool, goes into headroom and pauses the peer. pooled is the part that no reserve takes.
func (p *Port) admitLossless(now units.Time, prio wire.Priority, size, pooled units.Bytes) bool {
	a, pool := &p.queues[prio%wire.Priorities].ingress, p.pool
	if free := pool.free(); pooled <= free && a.shared+size <= p.config.PFC.PauseAt.given(free) {
		a.takeShared(pool, size, pooled)
		return true
	}
	return p.admitAbove(now, prio, size)
}

func (p *Port) admitAbove(now units.Time, prio wire.Priority, size units.Bytes) bool {
	a, pool := &p.queues[prio%wire.Priorities].ingress, p.pool
	fits := a.headroom+size <= p.config.PFC.Headroom
	if fits && pool.headroom > 0 && pool.above+size > pool.headroom {
		fits = false
		p.crowdedOut[prio%wire.Priorities]++
	}
	if fits {
		pool.above += size
		a.headroom += size
		a.peakAbove = max(a.peakAbove, a.headroom)
	}
	// With nothing held, no departure would ever lift the pause.
	if a.shared+a.headroom > 0 {
		p.Hold(now, prio)
	}
	return fits
}

// admitLossy runs on the egress port.
func (p *Port) admitLossy(in *Port, f *link.Frame, prio wire.Priority, size units.Bytes) link.Reason {
	depth, free := p.queues[prio].bytes, in.pool.free()
	held := depth
	if in.pool.queued != nil && p.config.Lossy.Limit.Alpha > 0 {
		// Each partition holds its own part of the queue against what it has free.
		held = in.pool.queued[p.Index()][prio]
	}
	markable := f.Class.ECN() != wire.NotECT && p.config.ECN.Curves[prio].On
	switch {
	case size > free:
		return link.BufferFull
	case p.overflows(prio, held+size, p.config.Lossy.Limit.given(free), size):
		return link.QueueLimit
	case !markable && p.draw(&p.config.Lossy.WRED[prio], depth):
		return link.WRED
	}
	in.queues[prio].ingress.takeShared(in.pool, size, size)
	return link.Kept
}

// overflows is tail drop. Emulated senders share one perfect clock, so the same
// one would take every slot that a full queue frees, where real clocks drift
// and share the loss. Once a queue has met its limit, and until it is well
// below it, the frame to lose is therefore drawn by lot. The link stays busy
// meanwhile, so the amount lost is the same.
func (p *Port) overflows(prio wire.Priority, depth, limit, size units.Bytes) bool {
	const lotFrames = 32
	if depth > limit {
		p.brimming |= prio.Set()
		return true
	}
	if !p.brimming.Has(prio) {
		return false
	}
	lot := Curve{On: true, Kmin: max(limit-lotFrames*size, limit/2, 2*size), Kmax: limit, Pmax: 1}
	if depth <= lot.Kmin {
		p.brimming &^= prio.Set()
	}
	return p.draw(&lot, depth)
}

// release runs on the ingress port when one of its frames leaves. Headroom is
// freed first, so that all of it is there again by the time the peer resumes.
func (p *Port) release(now units.Time, prio wire.Priority, size units.Bytes) {
	a := &p.queues[prio%wire.Priorities].ingress
	if a.headroom > 0 {
		above := min(a.headroom, size)
		a.headroom -= above
		p.pool.above -= above
		size -= above
	}
	a.shared -= size
	p.pool.used -= size
	if p.Holding().Has(prio) {
		p.resume(now, prio)
	}
}

func (p *Port) resume(now units.Time, prio wire.Priority) {
	a := &p.queues[prio].ingress
	if !p.config.PFC.Priorities.Has(prio) || a.headroom == 0 && a.shared <= p.resumeLine(p.pool.free()) {
		p.Release(now, prio)
	}
}

// resumeAll catches a dynamic line that has risen because other ports drained.
func (p *Port) resumeAll(now units.Time) {
	for prio := range wire.Priority(wire.Priorities) {
		p.resume(now, prio)
	}
}

func (p *Port) resumeLine(free units.Bytes) units.Bytes {
	pfc := &p.config.PFC
	line := pfc.PauseAt.given(free)
	if pfc.ResumeGap == 0 {
		return min(pfc.ResumeAt, line)
	}
	return max(line-pfc.ResumeGap, 0)
}

// StaysPaused reports whether the port could never resume a priority if, of
// the bytes that it received, stuck stayed for good, with stuckInAll staying
// in its whole partition and everything else gone.
func (p *Port) StaysPaused(prio wire.Priority, stuck, stuckInAll units.Bytes) bool {
	for _, other := range p.sw.ports {
		for prio := range wire.Priority(wire.Priorities) {
			if other.pool == p.pool && other.reserving.Has(prio) {
				held := other.queues[prio].ingress.shared
				stuckInAll -= held - other.pooled(prio, held)
			}
		}
	}
	pool := *p.pool
	pool.used = min(pool.used, max(stuckInAll, 0))
	return p.Holding().Has(prio) && (stuck > p.queues[prio].ingress.shared || stuck > p.resumeLine(pool.free()))
}

// Waiting adds up a queue's bytes by the index of the port that they came in on.
func (p *Port) Waiting(prio wire.Priority) []units.Bytes {
	from := make([]units.Bytes, len(p.sw.ports))
	for f := range p.queues[prio].frames.All {
		from[f.Ingress().Index()] += link.Cells(f.Stored(), p.sw.cell)
	}
	return from
}
