package dataplane

import (
	"math"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// QCN holds the settings of a port's congestion points (IEEE 802.1Qau). The zero value is off.
type QCN struct {
	Priorities wire.PrioritySet
	// SetPoint is the depth to hold, and Weight what its growth counts for beside its excess.
	SetPoint units.Bytes
	Weight   int
	// Sample is the bytes between two looks at a queue that is not congested.
	Sample units.Bytes
	// MessagePriority is the one in which its messages leave.
	MessagePriority wire.Priority
}

// congestionPoint is the state of one queue.
type congestionPoint struct {
	untilSample, sampled units.Bytes
	messages             uint64
}

// sample looks at the queue that a frame is about to join, and may tell the neighbour that it came from.
// A message is addressed to that neighbour's MAC and is not IP, so no router passes it on.
func (p *Port) sample(now units.Time, in *Port, f *link.Frame, prio wire.Priority, from wire.MAC) {
	if p.points == nil {
		p.points = new([wire.Priorities]congestionPoint)
	}
	c, cp, depth := &p.config.QCN, &p.points[prio], p.queues[prio].bytes
	if cp.untilSample -= f.Stored(); cp.untilSample > 0 || f.Kind != wire.RoCE || !f.Opcode.IsData() {
		return
	}
	const levels, perStep, jitter = 64, 8, 0.15
	weight := units.Bytes(c.Weight)
	offset, delta, fullScale := depth-c.SetPoint, depth-cp.sampled, c.SetPoint*(2*weight+1)
	feedback := min(max(offset+weight*delta, 0)*levels/fullScale, levels-1)
	lot := float64(p.random.Uint64()>>11) / (1 << 52)
	cp.sampled, cp.untilSample = depth, units.Bytes(float64(c.Sample/(1+feedback/perStep))*(1+float64(jitter*(lot-1))))
	if feedback == 0 {
		return
	}
	cp.messages++
	in64 := func(bytes units.Bytes) int16 { return int16(min(max(bytes/64, math.MinInt16), math.MaxInt16)) }
	m := p.sw.world.Pool.Clone(f)
	m.Erase()
	m.Packet = f.Packet
	m.CNM = wire.CNMHeader{Feedback: uint8(feedback), Priority: prio, Offset: in64(offset), Delta: in64(delta), IPVersion: f.IPVersion, Class: f.Class, DstMAC: f.DstMAC}
	m.Kind, m.IPVersion, m.Class, m.DstMAC, m.SrcMAC = wire.CNM, 0, 0, from, p.Config().MAC
	if m.Length = m.Size(); m.Tagged {
		m.Tag = wire.NewTag(m.Tag.VLAN(), c.MessagePriority)
	}
	p.sw.used |= c.MessagePriority.Set()
	in.enqueue(now, in, m, c.MessagePriority)
}
