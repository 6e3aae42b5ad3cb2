package switchcheck

import (
	"math"

	"rocelab/lab/internal/judge/checks"
)

// tally counts frames and marks by the depth that they met, in bins that are at most binWidth of it wide.
type tally [octaves << binBits]point

const (
	binBits, octaves = 8, 34
	binWidth         = 1.0 / (1 << binBits)
)

// point is the frames of one bin. In a tally depth is their sum, and elsewhere their mean.
type point struct{ depth, frames, marked float64 }

func (t *tally) add(depth float64, marked bool) {
	// The exponent of a float and its first bits are the bin.
	const mantissa, one = 52, 1023 << binBits
	p := &t[math.Float64bits(depth+1)>>(mantissa-binBits)-one]
	p.depth += depth
	if p.frames++; marked {
		p.marked++
	}
}

func (t *tally) points() (points []point) {
	for _, p := range t {
		if p.frames > 0 {
			points = append(points, point{p.depth / p.frames, p.frames, p.marked})
		}
	}
	return points
}

// noise is how far the depths can be trusted.
type noise struct {
	// stray is the chance that a frame met quite another depth than is thought, and blur the usual error in bytes.
	stray, blur float64
	// bend is the share by which the marks may depart from a straight line that is still taken for one.
	bend float64
}

// curve is the RED curve that explains some points best. Its uncertainties are three standard deviations.
type curve struct {
	noise
	kmin, kmax, pmax checks.Estimate
	// slope is the rise in probability for each byte, and zero if no frame was marked below the top.
	slope float64
	// top is set if depths were reached at which every frame is marked. Otherwise kmax is the deepest, and pmax the chance there.
	top bool
	// likelihood is the logarithm of the chance of the points.
	likelihood float64
}

// threeSigma is the fall in likelihood at three standard deviations.
const threeSigma = 4.5

func (n noise) likelihood(p point, chance float64) float64 {
	chance = min(max(chance, n.stray), 1-n.stray)
	l := (p.frames - p.marked) * math.Log1p(-chance)
	if p.marked > 0 {
		l += p.marked * math.Log(chance)
	}
	return l
}

// ceiling is the likelihood of the best of all rising curves, found by pooling the neighbours that fall.
func (n noise) ceiling(points []point) (likelihood float64) {
	var pools []point
	for _, p := range points {
		for last := len(pools) - 1; last >= 0 && pools[last].marked*p.frames >= p.marked*pools[last].frames; last-- {
			p.frames, p.marked, pools = p.frames+pools[last].frames, p.marked+pools[last].marked, pools[:last]
		}
		pools = append(pools, p)
	}
	for _, p := range pools {
		likelihood += n.likelihood(p, p.marked/p.frames)
	}
	return likelihood
}

func (c *curve) ramp(depth float64) float64 { return min(max(c.slope*(depth-c.kmin.Value), 0), 1) }

func (c *curve) at(depth float64) float64 {
	if c.top && depth > c.kmax.Value {
		return 1
	}
	return c.ramp(depth)
}

// nearTop reports whether a depth cannot be told from kmax, and so may be on either side of it.
func (c *curve) nearTop(depth float64) bool {
	return c.top && math.Abs(depth-c.kmax.Value) <= c.kmax.Off+c.blur
}

// fit finds the most likely curve. There must be a point.
func fit(points []point, n noise) curve {
	// First, the top is taken to begin where hardly a frame is left unmarked.
	cut, score, best := len(points), 0.0, 0.0
	for i := len(points) - 1; i >= 0; i-- {
		if score += points[i].marked - (points[i].frames-points[i].marked)*0.01/n.stray; score > best {
			cut, best = i, score
		}
	}
	c := curve{noise: n}
	var rise checks.Estimate
	var ends [2][2]float64
	for range 2 {
		below := points[:cut]
		if cut < len(points) {
			// What lies just under the top may hold some of it.
			for edge := points[cut].depth*(1-2*binWidth) - 2.5*n.blur; len(below) > 0 && below[len(below)-1].depth > edge; {
				below = below[:len(below)-1]
			}
		}
		rise, ends = c.fitRamp(below)
		if again := c.fitTop(points, rise); again == cut {
			break
		} else {
			cut = again
		}
	}
	if c.slope == 0 {
		c.kmin = c.kmax
	} else {
		reach := c.kmax.Value - c.kmin.Value
		c.pmax.Value = min(c.slope*reach, 1)
		for _, end := range ends {
			c.pmax.Off = max(c.pmax.Off, math.Abs(end[1]*(c.kmax.Value-end[0])-c.slope*reach))
		}
		c.pmax.Off = math.Hypot(c.pmax.Off, rise.Off*reach) + c.slope*c.kmax.Off
	}
	c.kmin.Off += n.blur
	c.kmax.Off += n.blur
	for _, p := range points {
		c.likelihood += n.likelihood(p, c.at(p.depth))
	}
	return c
}

// bestSlope is the most likely slope of a ramp that starts at kmin, and its likelihood.
func (n noise) bestSlope(points []point, kmin float64) (slope, likelihood float64) {
	var marks, exposure float64
	first := len(points)
	for ; first > 0 && points[first-1].depth > kmin; first-- {
		p := points[first-1]
		marks, exposure = marks+p.marked, exposure+p.frames*(p.depth-kmin)
	}
	if marks > 0 {
		// The likelihood is concave in the slope, and its peak near the ratio.
		slope = marks / exposure
		low, high := slope/2, min(2*slope, 1/(points[len(points)-1].depth-kmin))
		for range 14 {
			slope = (min(low, high) + high) / 2
			var rising float64
			for _, p := range points[first:] {
				if chance := slope * (p.depth - kmin); chance > n.stray {
					rising += p.marked - (p.frames-p.marked)*chance/max(1-chance, n.stray)
				}
			}
			if rising > 0 {
				low = slope
			} else {
				high = slope
			}
		}
	}
	for _, p := range points {
		likelihood += n.likelihood(p, slope*(p.depth-kmin))
	}
	return slope, likelihood
}

// fitRamp sets kmin and the slope. It returns the slope with the uncertainty that it has at that kmin,
// and each end of kmin's range with the slope that goes with it.
func (c *curve) fitRamp(points []point) (slope checks.Estimate, ends [2][2]float64) {
	var marks, frames float64
	for _, p := range points {
		marks, frames = marks+p.marked, frames+p.frames
	}
	if strays := frames * c.stray; marks <= strays+3*math.Sqrt(strays) {
		c.kmin, c.slope = checks.Estimate{}, 0
		return slope, ends
	}
	likelihood := func(kmin float64) float64 { _, l := c.bestSlope(points, kmin); return l }
	deepest := points[len(points)-1].depth
	// Stray marks make lesser peaks, so each search over a grid narrows the next.
	kmin, peak := 0.0, math.Inf(-1)
	for low, high, steps := 0.0, deepest, 16.0; high-low > max(kmin/1000, 1); steps = 6 {
		step := (high - low) / steps
		for i := range int(steps) + 1 {
			x := low + float64(i)*step
			if l := likelihood(x); l > peak {
				kmin, peak = x, l
			}
		}
		low, high = max(kmin-step, 0), min(kmin+step, deepest)
	}
	c.kmin = checks.Estimate{Value: kmin}
	c.slope, _ = c.bestSlope(points, kmin)
	for i, far := range []float64{0, deepest} {
		for near := kmin; math.Abs(far-near) > max(math.Abs(far-kmin)/32, 1); {
			if x := (near + far) / 2; likelihood(x) > peak-threeSigma {
				near = x
			} else {
				far = x
			}
		}
		ends[i][0] = far
		ends[i][1], _ = c.bestSlope(points, far)
		c.kmin.Off = max(c.kmin.Off, math.Abs(far-kmin))
	}
	var information float64
	for _, p := range points {
		// Near certainty the variance vanishes, and a few frames would seem to settle everything.
		chance := c.ramp(p.depth)
		information += p.frames * chance / max(1-chance, 0.2)
	}
	return checks.Estimate{Value: c.slope, Off: 3 * c.slope / math.Sqrt(max(information, 1))}, ends
}

// fitTop sets kmax, given the ramp, and returns the index of the first point above it.
func (c *curve) fitTop(points []point, slope checks.Estimate) (cut int) {
	// gains[i] is what the likelihood gains if all from point i on are in the top.
	gains := make([]float64, len(points)+1)
	cut = len(points)
	for i := len(points) - 1; i >= 0; i-- {
		p := points[i]
		if gains[i] = gains[i+1] + c.noise.likelihood(p, 1) - c.noise.likelihood(p, c.ramp(p.depth)); gains[i] >= gains[cut] {
			cut = i
		}
	}
	first, last := cut, cut
	for i, gain := range gains {
		if gain > gains[cut]-threeSigma {
			first, last = min(first, i), max(last, i)
		}
	}
	low, high := 0.0, math.Inf(1)
	if first > 0 {
		low = points[first-1].depth
	}
	if last < len(points) {
		high = points[last].depth
	}
	if slope.Value > slope.Off {
		// A ramp ends where it reaches certainty, if not before.
		high = max(min(high, c.kmin.Value+c.kmin.Off+1/(slope.Value-slope.Off)), low)
	}
	const fewestAbove = 24
	var above float64
	for _, p := range points {
		if p.depth >= high {
			above += p.marked
		}
	}
	if c.top = above >= fewestAbove; !c.top {
		c.kmax = checks.Estimate{Value: points[len(points)-1].depth}
		return len(points)
	}
	c.kmax = checks.Estimate{Value: (low + high) / 2, Off: (high-low)/2 + binWidth*high}
	return cut
}

// explains reports whether the marks at every depth are as many as the curve would have them, within chance.
func (c *curve) explains(points []point) bool {
	const parts, sigmas = 10, 5
	// The first group is below kmin, and the last above kmax.
	var groups [parts + 2]struct{ frames, marked, expected float64 }
	for _, p := range points {
		if c.nearTop(p.depth) {
			continue
		}
		g := &groups[0]
		if p.depth > c.kmax.Value {
			g = &groups[parts+1]
		} else if p.depth > c.kmin.Value+c.kmin.Off {
			g = &groups[1+int((p.depth-c.kmin.Value)/(c.kmax.Value-c.kmin.Value)*(parts-0.001))]
		}
		g.frames, g.marked, g.expected = g.frames+p.frames, g.marked+p.marked, g.expected+p.frames*c.at(p.depth)
	}
	for _, g := range groups {
		if math.Abs(g.marked-g.expected) > sigmas*math.Sqrt(min(g.expected, g.frames-g.expected)+1)+c.bend*g.expected+30*c.stray*g.frames {
			return false
		}
	}
	return true
}
