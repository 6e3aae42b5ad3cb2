package checks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"rocelab/lab/internal/files/textfile"
)

// Schema is the version of a result's JSON.
const Schema = 1

// ReadBaseline reads the JSON that an earlier run of a verb printed. figures lists what that run measured, by key.
func ReadBaseline[R any](path, verb string, figures func(*R) map[string]Estimate) (*R, error) {
	const largest = 4 << 20
	data, err := textfile.Read(path, largest)
	if err != nil {
		return nil, err
	}
	r, err := ParseBaseline(data, figures)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give what 'rocelab %s --json' printed", path, err, verb)
	}
	return r, nil
}

// ParseBaseline is ReadBaseline for a file that has been read.
func ParseBaseline[R any](data []byte, figures func(*R) map[string]Estimate) (*R, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var r R
	var head struct {
		Schema int
		Checks []Check
	}
	if err := cmp.Or(json.Unmarshal([]byte(text), &r), json.Unmarshal([]byte(text), &head)); err != nil {
		return nil, fmt.Errorf("it is not a result in JSON (%w)", err)
	}
	measured := figures(&r)
	switch {
	case len(head.Checks) == 0:
		return nil, errors.New("it has no checks")
	case head.Schema != Schema:
		return nil, fmt.Errorf("it has schema %d, and this version reads %d", head.Schema, Schema)
	case len(measured) == 0:
		return nil, errors.New("that run measured nothing to compare with")
	}
	for _, key := range slices.Sorted(maps.Keys(measured)) {
		const largest = 1e15
		if e := measured[key]; min(e.Value, e.Off) < 0 || max(e.Value, e.Off) > largest {
			return nil, fmt.Errorf("measured.%s is out of range", key)
		}
	}
	return &r, nil
}

// Compare holds a figure against an earlier one. Any change fails, for better or worse: it is for the user to say which.
func Compare(old, now Estimate, format Format) Check {
	c := Check{Status: Pass, Wanted: old.Describe(format), Got: now.Describe(format), Tolerance: AsShare(Tolerance)}
	limit, change := Tolerance*old.Value+old.Off+now.Off, math.Abs(old.Value-now.Value)
	if old.Off+now.Off == 0 {
		limit, c.Tolerance = 0, ""
	}
	switch {
	case change > limit:
		c.Status = Fail
	case !old.Resolved() && !now.Resolved():
		c.Status, c.Note = Skip, "both lie below the resolution"
	case 4*old.Off > old.Value && now.Value+now.Off < 4*(old.Value+old.Off):
		// Not even the same run again could be compared with it.
		c.Status, c.Note = Skip, "both lie near the resolution"
	case old.Off+now.Off > max(old.Value, now.Value)/2:
		c.Status, c.Note = Inconclusive, "the two measurements are too coarse to compare"
	case change > Tolerance*old.Value:
		c.Status, c.Note = Inconclusive, "they differ by more than the tolerance, but their errors could account for it"
	}
	return c
}

// Sides says which of two runs have a figure, and whether the later one left it out on purpose.
type Sides struct{ Had, Has, LeftOut bool }

// AppendBaseline adds the comparison c of the figure with this key, unless neither run has it.
func AppendBaseline(all []Check, key string, c Check, s Sides) []Check {
	for _, unit := range []string{"_ns", "_bps", "_bytes"} {
		key = strings.TrimSuffix(key, unit)
	}
	c.ID = "baseline." + strings.ReplaceAll(key, "_", "-")
	switch {
	case !s.Had && !s.Has:
		return all
	case !s.Had:
		c = Check{ID: c.ID, Status: Skip, Wanted: "not in the baseline", Got: c.Got}
	case s.LeftOut:
		c = Check{ID: c.ID, Status: Skip, Wanted: c.Wanted, Got: "left out"}
	case !s.Has:
		c.Status, c.Got, c.Note = Inconclusive, NotMeasured, "the baseline has it, and this run does not"
	case c.Status == Fail && c.Note == "":
		c.Note = "it has changed since the baseline"
	}
	return append(all, c)
}
