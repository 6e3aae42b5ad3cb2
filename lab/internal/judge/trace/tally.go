package trace

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Spread sums up some spans of time. Min and Max are exact. So is Median, up to
// 255 spans; beyond that it is the median of a random 255.
type Spread struct {
	Count            int64
	Min, Median, Max units.Time
}

const reservoir = 255

type spans struct {
	count    int64
	min, max units.Time
	kept     []units.Time
	random   rand.PCG
}

func (s *spans) add(t units.Time) {
	if s.count == 0 {
		s.min, s.max = t, t
	}
	s.count, s.min, s.max = s.count+1, min(s.min, t), max(s.max, t)
	if len(s.kept) < reservoir {
		s.kept = append(s.kept, t)
	} else if i, _ := bits.Mul64(s.random.Uint64(), uint64(s.count)); i < reservoir {
		s.kept[i] = t
	}
}

func (s *spans) merge(o *spans) {
	if o.count == 0 {
		return
	}
	for _, t := range o.kept {
		s.add(t)
	}
	s.count, s.min, s.max = s.count+o.count-int64(len(o.kept)), min(s.min, o.min), max(s.max, o.max)
}

func (s *spans) spread() Spread {
	if s.count == 0 {
		return Spread{}
	}
	sorted := slices.Sorted(slices.Values(s.kept))
	low, high := sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
	return Spread{s.count, s.min, low + (high-low)/2, s.max}
}

// beat measures the time from each occurrence to the next.
type beat struct {
	last units.Time
	seen bool
}

// tick gives no span where the capture's clock stepped back.
func (b *beat) tick(at units.Time) (since units.Time, ok bool) {
	since, ok = at-b.last, b.seen && at >= b.last
	b.last, b.seen = at, true
	return since, ok
}

// within reports whether the last occurrence was at most d before at.
func (b *beat) within(at, d units.Time) bool { return b.seen && at-b.last <= d }

// Classes tallies the traffic classes of some packets.
type Classes struct {
	// ECN counts packets by code point.
	ECN [4]int64
	set uint64
	// lead is the majority DSCP if there is one, by Boyer and Moore's vote.
	lead   wire.DSCP
	margin int64
}

func (c *Classes) add(class wire.TrafficClass) {
	c.ECN[class.ECN()]++
	c.set |= 1 << class.DSCP()
	c.vote(class.DSCP(), 1)
}

func (c *Classes) vote(d wire.DSCP, n int64) {
	if d == c.lead {
		c.margin += n
	} else if c.margin -= n; c.margin < 0 {
		c.lead, c.margin = d, -c.margin
	}
}

func (c *Classes) merge(o *Classes) {
	for i, n := range o.ECN {
		c.ECN[i] += n
	}
	c.set |= o.set
	c.vote(o.lead, o.margin)
}

// DSCP is the code point of most of the packets, if there were any packets. Where
// none has a majority it is one of those seen.
func (c Classes) DSCP() (d wire.DSCP, ok bool) { return c.lead, c.set != 0 }

// DSCPs lists every code point seen, in order.
func (c Classes) DSCPs() (all []wire.DSCP) {
	for s := c.set; s != 0; s &= s - 1 {
		all = append(all, wire.DSCP(bits.TrailingZeros64(s)))
	}
	return all
}

// PriorityOf guesses a frame's priority, which only the switch's settings can
// tell: its PCP if that is set, or else DSCP / 8, as most NICs map it.
func PriorityOf(p *wire.Packet) wire.Priority {
	if p.Tagged && p.Tag.PCP() != 0 {
		return p.Tag.PCP()
	}
	return wire.Priority(p.Class.DSCP() / 8)
}
