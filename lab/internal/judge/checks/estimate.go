package checks

import (
	"fmt"
	"math"

	"rocelab/dataplane/units"
)

// Tolerance is how far a measurement may lie from a stated or an earlier value.
const Tolerance = 0.1

// Estimate is a number, in the unit of its JSON key, and how far it may be off.
type Estimate struct{ Value, Off float64 }

// Format writes a number with its unit.
type Format func(float64) string

// Resolved reports whether the number can be told from zero.
func (e Estimate) Resolved() bool { return e.Value > e.Off || e.Off == 0 }

// Describe writes the number and its uncertainty.
func (e Estimate) Describe(format Format) string {
	switch {
	case e.Off == 0:
		return format(e.Value)
	case !e.Resolved():
		return "under " + format(e.Value+e.Off)
	}
	return format(e.Value) + " ± " + format(e.Off)
}

// Within passes only if all that e might be is within Tolerance of want, and fails only if none is.
func (e Estimate) Within(want float64) Status { return e.Near(want, Tolerance*want) }

// Near is Within for a tolerance in the number's own unit.
func (e Estimate) Near(want, tolerance float64) Status {
	switch miss := math.Abs(e.Value - want); {
	case miss-e.Off > tolerance:
		return Fail
	case miss+e.Off <= tolerance:
		return Pass
	}
	return Inconclusive
}

// TooCoarse is the note of a check whose uncertainty straddles its limit.
func TooCoarse(off string) string {
	return fmt.Sprintf("the measurement is good to %s, which is too coarse to tell", off)
}

// AsTime is the Format of nanoseconds.
func AsTime(ns float64) string {
	return units.Time(math.Round(ns * float64(units.Nanosecond))).Approx()
}

// AsRate is the Format of bits a second.
func AsRate(bps float64) string { return units.Rate(math.Round(bps)).Approx() }

// AsShare is the Format of a share of 1.
func AsShare(p float64) string { return fmt.Sprintf("%.3g%%", Significant(100*p, 3)+0) }

// Significant rounds to so many digits, so that no more are printed than mean anything.
func Significant(x float64, digits int) (rounded float64) {
	_, _ = fmt.Sscanf(fmt.Sprintf("%.*g", digits, x), "%g", &rounded) // it reads what was just written
	return rounded
}
