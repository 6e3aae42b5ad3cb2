package nic

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
	"rocelab/nic/pairing"
)

// hostQueue is a queue of the host's frames, and the pacer that empties it.
type hostQueue struct {
	assist *Assist
	queue  link.FIFO
	// responses counts those of the frames that answer the peer's requests.
	frames, responses int
	epoch             uint32
	pacer             pacer
}

func (l *hostQueue) init(a *Assist, first *wire.Packet) {
	l.assist = a
	l.pacer.init(a.nic, l, first, 0)
}

// newHostQueue is nil where the table is full of queue pairs that all have data waiting.
func (a *Assist) newHostQueue(now units.Time, flow pairing.Flow, first *wire.Packet) *hostQueue {
	l := new(hostQueue)
	if !a.senders.add(flow, l, func(old *hostQueue) bool { return old.retire(now) }) {
		return nil
	}
	l.init(a, first)
	if a.config.OnHeld != nil {
		l.pacer.onHeld = func(now units.Time, held bool) { a.config.OnHeld(now, flow, held) }
	}
	return l
}

// follow keeps up with a queue pair that has been connected anew or has changed its class.
func (l *hostQueue) follow(now units.Time, p *wire.Packet, epoch uint32) {
	if epoch != l.epoch {
		l.epoch = epoch
		l.restart(now)
	}
	l.pacer.class = classOf(p)
}

// retire reports whether it may be forgotten, and if so settles its counts.
func (l *hostQueue) retire(now units.Time) bool {
	if !l.pacer.queued {
		l.restart(now)
	}
	return !l.pacer.queued
}

// restart returns to line rate.
func (l *hostQueue) restart(now units.Time) {
	n := l.assist.nic
	l.assist.counters.Cuts += l.pacer.reaction.Peek(now).Cuts
	l.pacer.reaction = dcqcn.New(&n.reaction, n.line)
}

func (l *hostQueue) push(now units.Time, f *link.Frame) {
	switch a := l.assist; {
	case l.frames == assistQueueFrames:
		a.nic.Drop(f, link.QueueLimit)
	case a.frames == assistFrames:
		a.nic.Drop(f, link.BufferFull)
	default:
		l.queue.Push(f)
		l.count(f, +1)
		l.pacer.wake(now)
		a.counters.Peak = max(a.counters.Peak, a.counters.Waiting)
	}
}

func (l *hostQueue) count(f *link.Frame, change int) {
	l.frames += change
	l.assist.frames += change
	l.assist.counters.Waiting += units.Bytes(change) * f.Stored()
	if f.Kind == wire.RoCE && f.Opcode.IsResponse() {
		l.responses += change
	}
}

func (l *hostQueue) waiting() bool { return l.frames > 0 }

func (l *hostQueue) next(units.Time) *link.Frame {
	f := l.queue.Pop()
	l.count(f, -1)
	if f.Kind == wire.RoCE && f.Opcode.IsData() {
		l.assist.nic.counters.DataSent++
	}
	return f
}
