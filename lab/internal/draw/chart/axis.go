package chart

import (
	"math"
	"strconv"
	"strings"
)

// Unit is what an axis measures, and so how its numbers are written.
type Unit int

// The units.
const (
	Plain     Unit = iota
	Bytes          // values in bytes
	BitRate        // in bits a second
	Seconds        // in seconds
	Share          // from 0 to 1, written as a percentage
	PerSecond      // events a second
	Times          // a ratio
)

// Format writes a value to three significant digits.
func (u Unit) Format(x float64) string { return u.format(x, 3) }

func (u Unit) format(x float64, digits int) string {
	round := func(x float64) float64 {
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
		return x
	}
	scaled := func(x float64, names ...string) string {
		for x = round(x); math.Abs(x) >= 1000 && len(names) > 1; names = names[1:] {
			x /= 1000
		}
		return strconv.FormatFloat(round(x), 'f', -1, 64) + names[0]
	}
	if x == 0 && u != Share {
		return "0"
	}
	switch u {
	case Bytes:
		return scaled(x, " B", " KB", " MB", " GB", " TB")
	case BitRate:
		return scaled(x, " b/s", " Kb/s", " Mb/s", " Gb/s", " Tb/s")
	case Seconds:
		return scaled(x*1e9, " ns", " µs", " ms", " s")
	case Share:
		return scaled(x*100, "%")
	case PerSecond:
		return scaled(x, "/s", " k/s", " M/s", " G/s")
	case Times:
		return scaled(x, "×")
	}
	return strings.TrimSpace(scaled(x, "", " k", " M", " G"))
}

// Axis is one side of a Chart.
type Axis struct {
	Unit Unit
	// Min and Max fix the range. A zero Max fits the data, as does a zero Min on a Log axis.
	Min, Max float64
	Log      bool
	// Label is written under the X axis.
	Label string
	// Names makes the X axis a row of categories, which stand at 0, 1, 2 and so on.
	Names []string
}

// scale is an axis with its range settled, laid over pixels.
type scale struct {
	Axis
	from, to float64
	ticks    []float64
}

func (a Axis) fit(values []float64, from, to, pixelsPerTick float64) scale {
	s := scale{Axis: a, from: from, to: to}
	low, high := math.Inf(1), a.Min
	for _, v := range values {
		if finite(v) && v > 0 {
			low, high = min(low, v), max(high, v)
		}
	}
	most := max(math.Abs(to-from)/pixelsPerTick, 2)
	if n := len(a.Names); n > 0 {
		s.Min, s.Max = -0.5, float64(n)-0.5
		for i := 0; i < n; i += int(math.Ceil(float64(n) / (1.5 * most))) {
			s.ticks = append(s.ticks, float64(i))
		}
		return s
	}
	if a.Log {
		s.fitLog(low, high, most)
		return s
	}
	if a.Max <= a.Min {
		if s.Max = high; high <= a.Min {
			s.Max = a.Min + 1
		}
	}
	step := niceStep((s.Max - s.Min) / most)
	if a.Max <= a.Min {
		s.Max = math.Ceil(s.Max/step-1e-9) * step
	}
	for i := range int(most) + 2 {
		if tick := (math.Ceil(s.Min/step-1e-9) + float64(i)) * step; tick <= s.Max+step*1e-9 {
			s.ticks = append(s.ticks, tick)
		}
	}
	return s
}

func (s *scale) fitLog(low, high, most float64) {
	if !finite(low) {
		low, high = 1, 10
	}
	if s.Min <= 0 {
		s.Min = math.Pow(10, math.Floor(math.Log10(low)))
	}
	if s.Max <= s.Min {
		s.Max = niceStep(max(high, 2*s.Min))
	}
	first, last := math.Floor(math.Log10(s.Min)), math.Log10(s.Max)
	multiples := []float64{1}
	if 3*(last-first) <= most {
		multiples = []float64{1, 2, 5}
	}
	for power := first; power <= last+1e-9; power += math.Ceil((last - first) / most) {
		for _, m := range multiples {
			if tick := m * math.Pow(10, power); tick >= s.Min*(1-1e-9) && tick <= s.Max*(1+1e-9) {
				s.ticks = append(s.ticks, tick)
			}
		}
	}
}

func (s scale) name(tick float64) string {
	if len(s.Names) > 0 {
		return Shorten(s.tip(tick), int((s.to-s.from)/float64(len(s.ticks))/TextWidth("n")))
	}
	return s.Unit.format(tick, 6)
}

func (s scale) tip(x float64) string {
	if i := int(math.Round(x)); i >= 0 && i < len(s.Names) {
		return s.Names[i]
	}
	return s.Unit.Format(x)
}

// niceStep rounds up to 1, 2 or 5 times a power of ten.
func niceStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, m := range []float64{1, 2, 5} {
		if m*power >= least*(1-1e-9) {
			return m * power
		}
	}
	return 10 * power
}

// at is the pixel of a value, or the edge for one out of range.
func (s scale) at(v float64) float64 {
	v = min(max(v, s.Min), s.Max)
	share := (v - s.Min) / (s.Max - s.Min)
	if s.Log {
		share = math.Log(v/s.Min) / math.Log(s.Max/s.Min)
	}
	return s.from + share*(s.to-s.from)
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
