package niccheck

import (
	"math"
	"slices"

	"rocelab/dataplane/units"
)

// plateau is a stretch at one rate: a straight line through bytes against time.
type plateau struct {
	samples
	// rate is in bits a second, and off is its standard error.
	rate, off float64
	// The line passes through this time, in seconds, and these bytes.
	time, bytes float64
}

// fit regresses time on bytes, since the bytes are exact and the times are not.
func fit(s samples) (p plateau) {
	p.samples = s
	if len(s) < 3 {
		return p
	}
	n := float64(len(s))
	for _, x := range s {
		p.time, p.bytes = p.time+(x.at-s[0].at).Seconds()/n, p.bytes+float64(x.bytes-s[0].bytes)/n
	}
	var bb, bt, tt float64
	for _, x := range s {
		b, t := float64(x.bytes-s[0].bytes)-p.bytes, (x.at-s[0].at).Seconds()-p.time
		bb, bt, tt = bb+b*b, bt+b*t, tt+t*t
	}
	if bt <= 0 {
		return plateau{samples: s}
	}
	slope := bt / bb
	p.time, p.bytes = p.time+s[0].at.Seconds(), p.bytes+float64(s[0].bytes)
	p.rate = 8 / slope
	p.off = p.rate * math.Sqrt(max(tt-slope*bt, 0)/(n-2)/bb) / slope
	return p
}

// level reports whether both halves have one rate, so that no small step hides in it.
func (p plateau) level() bool {
	half := len(p.samples) / 2
	a, b := fit(p.samples[:half]), fit(p.samples[half:])
	return math.Abs(a.rate-b.rate) <= max(leastStep/2*p.rate, 2*(a.off+b.off))
}

// knee is when the rate changed from p's to next's: where their lines cross.
func (p plateau) knee(next plateau) units.Time {
	ahead := 8*(next.bytes-p.bytes) - next.rate*(next.time-p.time)
	return units.Time((p.time + ahead/(p.rate-next.rate)) * float64(units.Second))
}

// kneeOff is how far the errors of the two slopes may move the knee, which is far where the step is small.
func (p plateau) kneeOff(next plateau) units.Time {
	return units.Time((p.off*float64(p.span()) + next.off*float64(next.span())) / 2 / math.Abs(p.rate-next.rate))
}

const (
	fewestSamples = 5
	// leastStep is the least change of rate that counts as a step.
	leastStep = 0.03
)

// stairs splits samples into plateaus. Stretches that are too short to tell from
// noise are left out, and so is all that is faster than ceiling.
func stairs(s samples, noise units.Time, ceiling float64) (steps []plateau) {
	s = s.punctual(ceiling)
	var split func(from, to int)
	lastFrom := 0
	split = func(from, to int) {
		// The sample furthest from the chord is a corner (Douglas and Peucker).
		run, corner, furthest := s[from:to+1], 0, noise
		for i := 1; i < len(run)-1; i++ {
			if off := run.offLine(i); off > furthest {
				corner, furthest = i, off
			}
		}
		if corner > 0 {
			split(from, from+corner)
			split(from+corner, to)
			return
		}
		if len(run) < fewestSamples || run.span() < 8*noise {
			return
		}
		// A corner lies between two samples, so either end may belong to the neighbour.
		p := fit(run[1 : len(run)-1])
		switch n := len(steps); {
		case p.rate == 0 || p.rate > ceiling:
		case n > 0 && math.Abs(p.rate-steps[n-1].rate) < leastStep*p.rate:
			// The longer piece gives the line, since a stall may lie between them.
			if len(p.samples) > len(steps[n-1].samples)/2 {
				steps[n-1] = p
			}
			steps[n-1].samples = s[lastFrom:to]
		default:
			steps, lastFrom = append(steps, p), from+1
		}
	}
	if len(s) >= fewestSamples {
		split(0, len(s)-1)
	}
	return steps
}

// change is when one plateau gave way to the next. A sender may take up a new rate
// only with its next frame, so the change came up to one gap before the knee.
func change(from, to plateau, noise units.Time) (at, off units.Time, ok bool) {
	at, gap := from.knee(to), from.gap()
	parted, resumed := from.last().at, to.samples[0].at
	// A step too short to see may lie between the two, beyond the samples that stairs leaves out.
	hidden := max(resumed-parted-from.spacing()-to.spacing(), 0)
	// Lines that cross far from where the samples part have a stall or a deeper cut between them.
	slop := from.spacing() + to.spacing() + units.Time(float64(noise)*max(from.rate, to.rate)/math.Abs(from.rate-to.rate))
	return at - gap/2, gap/2 + hidden, at >= parted-slop && at <= resumed+slop
}

// robustFit leaves out the quarter of the samples that lie furthest from the line:
// those that waited behind another flow's frame. Its error allows for having done so.
func robustFit(s samples) plateau {
	p := fit(s)
	for range 2 {
		if p.rate == 0 {
			break
		}
		miss := func(x sample) float64 { return math.Abs(x.at.Seconds() - p.time - 8*(float64(x.bytes)-p.bytes)/p.rate) }
		var misses []float64
		for _, x := range s {
			misses = append(misses, miss(x))
		}
		limit := quantile(misses, 0.74)
		p = fit(slices.DeleteFunc(slices.Clone(s), func(x sample) bool { return miss(x) > limit }))
	}
	p.off *= 3
	return p
}
