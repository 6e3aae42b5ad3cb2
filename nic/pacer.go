package nic

import (
	"math"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/control"
	"rocelab/nic/dcqcn"
)

// source is what a pacer draws frames from. It knows nothing of rates, and the
// pacer nothing of the transport.
type source interface {
	// waiting reports whether next has a frame to give.
	waiting() bool
	next(now units.Time) *link.Frame
}

// pacer spaces one flow's frames at the lower of its cap and its controller's rate.
// Rates count every byte on the wire, so line rate means back to back. A flow
// earns its next frame at the rate in force at each instant, so a gap that began
// at a low rate shrinks as the rate recovers, and one that a cut falls in grows.
type pacer struct {
	nic    *NIC
	source source
	limit  units.Rate
	// ideal is when the next frame would go on a link of its own, if rate held.
	// due is when the pacer needs its next turn: to send, or for a change of rate.
	ideal, due units.Time
	rate       units.Rate
	offset     units.Time
	gap        units.Time // the time for length at rate
	lastSent   units.Time
	length     uint32 // of the last frame or burst, in bytes on the wire
	burst      uint32 // the bytes of a burst that is under way, which are charged at its end
	class      class
	prio       wire.Priority
	reacts     bool // the last frame was RoCE
	queued     bool
	held       bool
	onHeld     func(now units.Time, held bool)
	controller *steering // nil under DCQCN
	reaction   dcqcn.ReactionPoint
}

// class is the part of a frame that picks its priority.
type class struct {
	version uint8
	traffic wire.TrafficClass
	tagged  bool
	tag     wire.Tag
}

func classOf(p *wire.Packet) class { return class{p.IPVersion, p.Class, p.Tagged, p.Tag} }

// mostOwed bounds what a flow may send back to back to make up for a busy link.
const mostOwed = 64 * units.KB

// init readies a pacer for frames like template. A zero limit is line rate.
func (p *pacer) init(n *NIC, s source, template *wire.Packet, limit units.Rate) {
	if limit == 0 || limit > n.line {
		limit = n.line
	}
	*p = pacer{
		nic: n, source: s, limit: limit, gap: limit.TimeFor(wire.MaxFrame),
		class: classOf(template), reaction: dcqcn.New(&n.reaction, n.line),
	}
}

// point is the controller in force, or nil.
func (p *pacer) point() control.Controller {
	if p.controller != nil {
		return p.controller
	} else if point := p.reactionPoint(); point != nil {
		return point
	}
	return nil
}

// reactionPoint is DCQCN's, or nil where that is off. What runs for each frame calls it
// directly, since calls through the interface cannot be inlined.
func (p *pacer) reactionPoint() *dcqcn.ReactionPoint {
	switch {
	case p.nic.config.DCQCN == nil:
		return nil
	case p.nic.faults.has(sharedRate):
		return &p.nic.shared
	}
	return &p.reaction
}

// notify handles a CNP.
func (p *pacer) notify(now units.Time) {
	point := p.point()
	if point == nil || p.nic.faults.has(ignoreCNP) {
		p.nic.counters.CNPIgnored++
		return
	}
	p.nic.counters.CNPHandled++
	p.earn(now)
	point.OnCNP(now)
	p.heed(now)
}

// lost handles a NAK or a timeout.
func (p *pacer) lost(now units.Time) {
	if point := p.point(); point != nil && (p.controller != nil || p.nic.reaction.LossCut > 0) {
		p.earn(now)
		point.OnLoss(now)
		p.heed(now)
	}
}

// allowed is the rate in force.
func (p *pacer) allowed(now units.Time) units.Rate {
	if p.controller != nil && p.reacts {
		return min(p.limit, p.controller.Rate(now))
	} else if point := p.reactionPoint(); point != nil && p.reacts {
		return min(p.limit, point.Rate(now))
	}
	return p.limit
}

// nextChange is when the rate in force may next change by itself.
func (p *pacer) nextChange() units.Time {
	if p.controller != nil && p.reacts {
		return p.controller.NextChange()
	} else if point := p.reactionPoint(); point != nil && p.reacts {
		return point.NextChange()
	}
	return units.Never
}

// earn follows the changes of rate that fall in the gap after the last frame, up to now.
func (p *pacer) earn(now units.Time) {
	for at := min(p.nextChange(), now); at < p.ideal && p.rate != 0; at = min(p.nextChange(), now) {
		if rate := p.allowed(at); rate != p.rate {
			left := float64(p.ideal-at) * float64(p.rate) / float64(rate)
			p.ideal = at + units.Time(min(math.Ceil(left), longestGap))
			p.setRate(rate)
		}
		if at == now {
			return
		}
	}
}

func (p *pacer) setRate(rate units.Rate) {
	if rate != p.rate {
		p.rate, p.gap = rate, rate.TimeFor(units.Bytes(p.length))
	}
}

// heed follows an event that the controller was told of. Finding a pacer in its heap takes a search, so after a small
// rise it keeps its turn and makes the time up. After a rate near zero, that turn might never come.
func (p *pacer) heed(now units.Time) {
	const mostLate = 100 // frames at line rate
	if p.earn(now); p.controller == nil || !p.queued {
		return
	}
	if due := p.nextTurn(now); p.due-due > mostLate*p.nic.line.TimeFor(units.Bytes(p.length)) {
		p.due = due
		p.nic.paced[p.prio].advance(p)
		p.nic.Wake(now)
	}
}

// longestGap keeps a deadline within units.Time.
const longestGap = float64(units.Never / 4)

// nextTurn is when it will have earned a frame, or its rate may change.
func (p *pacer) nextTurn(now units.Time) units.Time { return max(min(p.ideal, p.nextChange()), now) }

func (p *pacer) state(now units.Time) dcqcn.State {
	rate := p.nic.line
	if p.controller != nil {
		rate = min(max(p.controller.Controller.Rate(now), 1), rate)
	} else if point := p.reactionPoint(); point != nil {
		return point.Peek(now)
	}
	return dcqcn.State{Rate: rate, Target: rate}
}

// wake queues the pacer if its source has gained a frame.
func (p *pacer) wake(now units.Time) {
	if p.queued || !p.source.waiting() {
		return
	}
	p.earn(now)
	if p.ideal = max(p.ideal, p.lastSent); p.ideal < now || p.rate == 0 {
		// The changes of rate that fell in its rest must not stretch a gap that is over.
		if p.ideal = now + p.offset; p.rate != 0 {
			p.setRate(p.allowed(now))
		}
	}
	p.queued = true
	p.due = p.nextTurn(now)
	p.enqueue()
	p.nic.Wake(now)
}

func (p *pacer) enqueue() {
	n, c := p.nic, p.class
	p.prio = n.config.QoS.Classify(&wire.Packet{IPVersion: c.version, Class: c.traffic, Tagged: c.tagged, Tag: c.tag})
	n.paced[p.prio].push(p)
	n.hasPacers |= p.prio.Set()
}

// takePacers empties the heaps, and returns the pacers that have data, in order.
func (n *NIC) takePacers() (all []*pacer) {
	for prio := range n.paced {
		for heap := &n.paced[prio]; len(heap.entries) > 0; heap.pop() {
			all = append(all, heap.entries[0].pacer)
		}
	}
	n.hasPacers = 0
	return all
}

// send runs on the pacer at the top of its heap. It returns nil if its data has gone, or it has not earned a frame yet.
func (p *pacer) send(now units.Time) (f *link.Frame) {
	n, held, heap := p.nic, false, &p.nic.paced[p.prio]
	if p.source.waiting() {
		if p.earn(now); p.ideal > now {
			p.due = p.nextTurn(now)
			heap.replaceTop(p)
			return nil
		}
		f = p.source.next(now)
		length := f.OnWire() + units.Bytes(p.burst)
		if p.reacts = f.Kind == wire.RoCE; p.reacts && length+f.OnWire() <= n.config.Burst && p.source.waiting() {
			p.burst = uint32(length)
			return f
		}
		p.charge(now, length)
		// On a link that never rests, it is not DCQCN that holds a flow back.
		held = p.rate < p.limit && n.lastIdle > p.lastSent
		p.lastSent, p.burst = now, 0
	}
	if p.queued = p.source.waiting(); p.queued {
		p.due = p.nextTurn(now)
		heap.replaceTop(p)
	} else if held = false; heap.pop() == 0 {
		n.hasPacers &^= p.prio.Set()
	}
	if held != p.held && p.onHeld != nil {
		p.held = held
		p.onHeld(now, held)
	}
	return f
}

// charge starts the gap that follows a frame, or a burst.
func (p *pacer) charge(now units.Time, length units.Bytes) {
	n := p.nic
	if p.controller != nil && p.reacts {
		p.controller.OnSent(now, length)
	} else if point := p.reactionPoint(); point != nil && p.reacts {
		point.OnSent(now, length)
	}
	rate := p.allowed(now)
	if rate != p.rate || uint32(length) != p.length {
		p.gap, p.length = rate.TimeFor(length), uint32(length)
	}
	// Time lost to a busy link is made up, or flows that share a port would
	// all fall short. Time lost to a pause, or owed before a cut, is not.
	if rate < p.rate || p.ideal < n.lastPauseChange {
		p.ideal = max(p.ideal, now-p.gap)
	}
	p.ideal, p.rate = max(p.ideal+p.gap, now-n.mostOwed), rate
}
