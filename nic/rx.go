package nic

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// RxConfig makes a receiver slower than its link, as a starved PCIe bus does.
type RxConfig struct {
	Rate units.Rate
	// The NIC pauses the switch above PauseAt, and resumes it at ResumeAt.
	// Frames of a lossy priority are dropped above PauseAt.
	PauseAt, ResumeAt units.Bytes
	// Headroom is the room above PauseAt, over all lossless priorities.
	Headroom units.Bytes
}

// rxBuffer is the one queue in which received data waits for the host.
type rxBuffer struct {
	nic     *NIC
	used    units.Bytes
	drained units.Time
	line    link.DelayLine
}

func (b *rxBuffer) init(n *NIC) {
	b.nic = n
	b.line.Init(n.world.Clock, b.release)
}

func (b *rxBuffer) admit(now units.Time, f *link.Frame) {
	n, c := b.nic, b.nic.config.Rx
	if f.Kind == wire.CNM || f.Kind == wire.RoCE && (f.Opcode == wire.CNP || f.Opcode == wire.Acknowledge && n.assist == nil) {
		n.process(now, f) // these never cross the bus, unless the queue pairs are the host's
		return
	}
	if c != nil {
		prio, depth := n.config.QoS.Classify(&f.Packet), b.used+f.Stored()
		switch lossless := n.config.Lossless.Has(prio); {
		case depth <= c.PauseAt:
		case !lossless:
			n.Drop(f, link.BufferFull)
			return
		case depth > c.PauseAt+c.Headroom:
			n.Drop(f, link.OverHeadroom)
			return
		default:
			n.Hold(now, prio)
		}
		b.drained = max(b.drained, now) + c.Rate.TimeFor(f.OnWire())
	}
	b.used += f.Stored()
	b.line.Push(now, b.drained, f)
}

func (b *rxBuffer) release(now units.Time, f *link.Frame) {
	n := b.nic
	b.used -= f.Stored()
	if c := n.config.Rx; n.Holding() != 0 && (c == nil || b.used <= c.ResumeAt) {
		for prio := range wire.Priority(wire.Priorities) {
			n.Release(now, prio)
		}
	}
	n.process(now, f)
}
