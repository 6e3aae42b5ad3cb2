package link

import (
	"math/bits"

	"rocelab/dataplane/units"
)

// Warmer reads the memory that a device is about to use, given the frames that
// are about to arrive, and returns any sum of what it read. Reads that do not
// wait for each other overlap, and cost a tenth of those met one by one.
//
// It changes only speed. So do the methods named Warm, whose results mean nothing.
type Warmer func(arriving []*Frame) int

// Batch makes the clock run one device at a time, for a step of time each. A
// large fabric does not fit in a CPU's cache, and in strict order of time nearly
// every read misses it; a device's turn touches the same few lines again and again.
//
// The outcome is the same as in strict order, provided that devices act on one
// another only by frames that take at least step to arrive, and by the world's
// timers, which they may set for a later multiple of step. Those timers run
// between turns, with every device at the same time; only they may call Stop.
// Call Batch once, when all devices exist and before any frame is sent.
func (c *calendar) Batch(step units.Time) {
	b := &batcher{calendar: c, step: step, inboxes: make([][]letter, len(c.warmers)), busy: make([]uint64, len(c.warmers)/64+1), soonest: units.Never}
	for c.wheel.count > 0 {
		c.far.push(subject{timer: c.wheel.pop(c.wheel.first(c.now)).target.(*Timer)})
	}
	c.wheel.init(4 * step / wheelSlots)
	c.batch = b
}

// batcher keeps each device's near events in an inbox, in no order. A turn
// sorts those that are due into the wheel, and runs it empty.
type batcher struct {
	*calendar
	step    units.Time
	inboxes [][]letter // by home
	busy    []uint64   // a bit for each inbox that may hold a letter
	soonest units.Time // no letter is earlier
	// end is that of the turn that is running, and zero between turns.
	end      units.Time
	due      []*event
	arriving []*Frame
	warmth   int // keeps the warmers' reads from being optimized away
}

type letter struct {
	at units.Time
	subject
}

func (b *batcher) schedule(e *event, who subject) {
	switch h := e.rank.home(); {
	case e.at < b.end:
		b.wheel.insert(e)
	case h == 0 || e.at-b.now > 3*b.step:
		b.far.push(who)
	default:
		b.post(h, letter{e.at, who})
	}
}

func (b *batcher) post(h home, l letter) {
	b.inboxes[h] = append(b.inboxes[h], l)
	if l.timer != nil {
		l.timer.place = -int32(len(b.inboxes[h]))
	}
	b.busy[h>>6] |= 1 << (h & 63)
	b.soonest = min(b.soonest, l.at)
}

// cancel removes the letter at index i.
func (b *batcher) cancel(h home, i int) {
	inbox := b.inboxes[h]
	last := inbox[len(inbox)-1]
	if inbox[i], b.inboxes[h] = last, inbox[:len(inbox)-1]; last.timer != nil {
		last.timer.place = -int32(i + 1)
	}
}

func (b *batcher) earliest() units.Time {
	first := units.Never
	for _, inbox := range b.inboxes {
		for _, l := range inbox {
			first = min(first, l.at)
		}
	}
	return first
}

func (b *batcher) runUntil(limit units.Time) {
	for !b.stopped {
		start := min(b.soonest, b.far.next())
		if start > limit || start == units.Never {
			return
		}
		if b.far.next() == start && b.far.entries[0].rank.home() == 0 {
			b.run(b.far.remove(0).event())
			continue
		}
		end := min(start-start%b.step+b.step-1, limit) + 1
		for b.far.next() < end {
			if next := b.far.entries[0]; next.rank.home() == 0 {
				end = next.at
			} else {
				b.post(next.rank.home(), letter{next.at, b.far.remove(0)})
			}
		}
		b.soonest, b.end = units.Never, end
		for word := range b.busy {
			for set := b.busy[word]; set != 0; set &= set - 1 {
				b.now = start
				b.turn(home(word<<6 + bits.TrailingZeros64(set)))
			}
		}
		b.now, b.end = end-1, 0
	}
}

// turn runs one device up to the end of the step.
func (b *batcher) turn(h home) {
	inbox := b.inboxes[h]
	b.inboxes[h], b.due, b.arriving = inbox[:0], b.due[:0], b.arriving[:0]
	b.busy[h>>6] &^= 1 << (h & 63)
	for _, l := range inbox {
		if l.at >= b.end {
			b.post(h, l)
			continue
		}
		if b.due = append(b.due, l.event()); l.frame != nil {
			b.arriving = append(b.arriving, l.frame)
		} else {
			l.timer.place = 0
		}
	}
	if len(b.due) == 0 {
		return
	}
	warmth := 0
	for _, f := range b.arriving {
		warmth += int(f.at) + int(f.PSN)
	}
	b.warmth += warmth + b.warmers[h](b.arriving)
	for _, e := range b.due {
		b.wheel.insert(e)
	}
	for b.wheel.count > 0 {
		b.run(b.wheel.pop(b.wheel.first(b.now)))
	}
}
