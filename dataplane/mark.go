package dataplane

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Curve is the RED curve on the instantaneous depth. The zero value is off.
type Curve struct {
	On         bool
	Kmin, Kmax units.Bytes
	Pmax       units.Probability
}

// At is the chance at a depth: none up to Kmin, rising to Pmax at Kmax, and 1 above.
func (c Curve) At(depth units.Bytes) units.Probability {
	switch {
	case !c.On || depth <= c.Kmin:
		return 0
	case depth > c.Kmax:
		return 1
	}
	return c.Pmax * units.Probability(depth-c.Kmin) / units.Probability(c.Kmax-c.Kmin)
}

// ECN holds a port's marking settings.
type ECN struct {
	Curves [wire.Priorities]Curve
	// AtEnqueue decides on the bytes that a frame finds ahead of it, instead
	// of those that it leaves behind.
	AtEnqueue bool
	// DropNotECT drops a Not-ECT frame where another would be marked.
	DropNotECT bool
}

// mark decides on a frame that is not in its queue, and reports whether it goes on.
func (p *Port) mark(f *link.Frame, prio wire.Priority) bool {
	q, curve := &p.queues[prio%wire.Priorities], &p.config.ECN.Curves[prio%wire.Priorities]
	if !curve.On {
		return true
	}
	switch f.Class.ECN() {
	case wire.CE:
		return true
	case wire.NotECT:
		return !p.config.ECN.DropNotECT || !p.draw(curve, q.bytes)
	}
	q.capable++
	if q.bytes > curve.Kmin {
		marked := p.draw(curve, q.bytes)
		if marked {
			f.Class = wire.NewTrafficClass(f.Class.DSCP(), wire.CE)
			p.marked++
		}
		q.record(curve, marked)
	}
	return true
}

func (p *Port) draw(c *Curve, depth units.Bytes) bool {
	chance := c.At(depth)
	return chance >= 1 || chance > 0 && float64(p.random.Uint64()<<11>>11)/(1<<53) < float64(chance)
}

// MarkBin is what happened to the ECN-capable frames in one range of depths.
type MarkBin struct {
	// From is just outside the range, and To just inside; To is zero above Kmax.
	From, To units.Bytes
	// Depths is the sum of the depths that the frames met.
	Depths         float64
	Frames, Marked uint64
}

const rampBins = 10

// marks is kept only by queues that have passed Kmin.
type marks struct {
	total uint64
	bins  [rampBins + 1]MarkBin
}

func (q *queue) record(c *Curve, marked bool) {
	if q.marks == nil {
		q.marks = new(marks)
	}
	bin := &q.marks.bins[rampBins]
	if q.bytes <= c.Kmax {
		bin = &q.marks.bins[(q.bytes-c.Kmin-1)*rampBins/(c.Kmax-c.Kmin)]
	}
	bin.Frames++
	bin.Depths += float64(q.bytes)
	if marked {
		bin.Marked++
		q.marks.total++
	}
}

// forgetCurve empties the bins, which mean nothing under another curve.
func (q *queue) forgetCurve() {
	q.capable = 0
	if q.marks != nil {
		q.marks.bins = [rampBins + 1]MarkBin{}
	}
}

// MarkBins is the curve as measured since it was last changed: first the
// frames up to Kmin, whose depths are not summed, then the bins that saw any.
func (p *Port) MarkBins(prio wire.Priority) []MarkBin {
	q, c := &p.queues[prio], p.config.ECN.Curves[prio]
	bins := []MarkBin{{To: c.Kmin, Frames: q.capable}}
	if q.marks == nil {
		return bins
	}
	edge := func(i int) units.Bytes { return c.Kmin + ((c.Kmax-c.Kmin)*units.Bytes(i)+rampBins-1)/rampBins }
	for i, bin := range q.marks.bins {
		if bin.From = edge(i); i < rampBins {
			bin.To = edge(i + 1)
		}
		if bin.Frames > 0 {
			bins[0].Frames -= bin.Frames
			bins = append(bins, bin)
		}
	}
	return bins
}
