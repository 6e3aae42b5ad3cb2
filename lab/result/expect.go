package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Check is one expectation, judged.
type Check struct {
	Key    string `json:"key"`
	Wanted string `json:"wanted"`
	// Got is the value; among several, one that fails if any does.
	Got  Value `json:"got"`
	Pass bool  `json:"pass"`
	// Note says which of several values Got is, or why there is none.
	Note string `json:"note,omitempty"`
}

// Passed reports whether every expectation held. Whether the run was whole is
// in Ended and Emulator.Inconclusive.
func (r *Result) Passed() bool {
	return !slices.ContainsFunc(r.Expect, func(c Check) bool { return !c.Pass })
}

// Judge holds the result against an expectation. A key with no data fails.
func (r *Result) Judge(e scenario.Expectation) Check {
	check := Check{Key: e.Key, Wanted: e.Wanted}
	values, err := r.Lookup(e.Key)
	if err != nil {
		check.Note = err.Error()
		return check
	}
	if strings.HasPrefix(e.Key, "flows.") && strings.HasSuffix(e.Key, ".goodput_bps") && e.Text == nil {
		// Rounds that finished within the warm-up have no steady goodput to judge.
		if steady := slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return v.Number == nil }); len(steady) > 0 {
			values = steady
		}
	}
	failing := slices.DeleteFunc(slices.Clone(values), func(v Value) bool { return v.meets(e) })
	switch check.Pass = len(failing) == 0; {
	case len(values) == 1:
		check.Got = values[0]
	case check.Pass:
		check.Got, check.Note = closest(values, e), fmt.Sprintf("the closest of %d", len(values))
	default:
		check.Got, check.Note = failing[0], fmt.Sprintf("%d of %d fail", len(failing), len(values))
	}
	return check
}

// closest is the value nearest to breaking a bound.
func closest(values []Value, e scenario.Expectation) Value {
	margin := func(v Value) float64 {
		switch {
		case v.Number == nil:
			return 0
		case e.Min != nil && e.Max != nil:
			return min(*v.Number-*e.Min, *e.Max-*v.Number)
		case e.Min != nil:
			return *v.Number
		}
		return -*v.Number
	}
	best := values[0]
	for _, v := range values {
		if margin(v) < margin(best) {
			best = v
		}
	}
	return best
}

func (v Value) meets(e scenario.Expectation) bool {
	switch {
	case e.Text != nil:
		return v.List == nil && v.String() == *e.Text
	case e.Min != nil || e.Max != nil:
		return v.Number != nil && (e.Min == nil || *v.Number >= *e.Min) && (e.Max == nil || *v.Number <= *e.Max)
	}
	holds := func(name string) bool { return slices.Contains(v.List, name) }
	lacks := func(name string) bool { return !holds(name) }
	return v.List != nil && !slices.ContainsFunc(e.Has, lacks) && !slices.ContainsFunc(e.Lacks, holds)
}

// Describe is Got for a person to read, in the unit that the key ends with.
func (c Check) Describe() string {
	n := c.Got.Number
	switch {
	case n == nil && c.Got.String() == "null" && strings.HasPrefix(c.Note, "no data"):
		return "nothing"
	case n == nil:
		return c.Got.String()
	case strings.HasSuffix(c.Key, "_bytes"):
		return units.Bytes(*n).Approx()
	case strings.HasSuffix(c.Key, "_bps"):
		return units.Rate(*n).Approx()
	case strings.HasSuffix(c.Key, "_ns"):
		return Nanos(*n).Time().Approx()
	case *n != float64(int64(*n)):
		return strconv.FormatFloat(*n, 'g', 5, 64)
	}
	return c.Got.String()
}
