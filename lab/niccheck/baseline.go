package niccheck

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/lab/internal/files/textfile"
)

const schema = 1

// ReadBaseline reads the JSON of an earlier run.
func ReadBaseline(path string) (*Report, error) {
	const largest = 4 << 20
	data, err := textfile.Read(path, largest)
	if err != nil {
		return nil, err
	}
	r, err := parseBaseline(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give what 'rocelab check-nic --json' printed", path, err)
	}
	return r, nil
}

func parseBaseline(data []byte) (*Report, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var r Report
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return nil, fmt.Errorf("it is not a result in JSON (%w)", err)
	}
	switch {
	case len(r.Checks) == 0:
		return nil, errors.New("it has no checks")
	case r.Schema != schema:
		return nil, fmt.Errorf("it has schema %d, and this version reads %d", r.Schema, schema)
	}
	empty := true
	for _, q := range quantities {
		const largest = 1e15
		e, ok := r.Measured.get(q)
		if empty = empty && !ok; min(e.value, e.off) < 0 || max(e.value, e.off) > largest {
			return nil, fmt.Errorf("measured.%s is out of range", q.key)
		}
	}
	if empty {
		return nil, errors.New("that run measured nothing to compare with")
	}
	return &r, nil
}

// against compares what two runs measured, as further checks. Any change fails,
// for better or worse: it is for the user to say which.
func against(old, now *Report, skip []string) (checks []Check) {
	add := func(key string, c Check, had, has bool) {
		c.ID = "baseline." + strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(key, "_ns"), "_bps"), "_", "-")
		switch {
		case !had && !has:
			return
		case !had:
			c = Check{ID: c.ID, Status: Skip, Wanted: "not in the baseline", Got: c.Got}
		case matches(measuredBy(key), skip):
			c = Check{ID: c.ID, Status: Skip, Wanted: c.Wanted, Got: "left out"}
		case !has:
			c.Status, c.Got, c.Note = Inconclusive, "not measured", "the baseline has it, and this run does not"
		case c.Status == Fail && c.Note == "":
			c.Note = "it has changed since the baseline"
		}
		checks = append(checks, c)
	}
	for _, q := range quantities {
		a, had := old.Measured.get(q)
		b, has := now.Measured.get(q)
		c := Check{Status: Pass, Wanted: q.describe(a), Got: q.describe(b), Tolerance: asShare(tolerance)}
		limit := tolerance*a.value + a.off + b.off
		if a.off+b.off == 0 {
			limit, c.Tolerance = 0, ""
		}
		switch {
		case math.Abs(a.value-b.value) > limit:
			c.Status = Fail
		case !a.resolved() && !b.resolved():
			c.Status, c.Note = Skip, "both lie below the resolution"
		case 4*a.off > a.value && b.value+b.off < 4*(a.value+a.off):
			// Not even the same run again could be compared with it.
			c.Status, c.Note = Skip, "both lie near the resolution"
		case a.off+b.off > max(a.value, b.value)/2:
			c.Status, c.Note = Inconclusive, "the two measurements are too coarse to compare"
		case math.Abs(a.value-b.value) > tolerance*a.value:
			c.Status, c.Note = Inconclusive, "they differ by more than the tolerance, but their errors could account for it"
		}
		add(q.key, c, had, has)
	}
	word := func(key string, a, b *string) {
		c := Check{Status: Pass}
		if a != nil {
			c.Wanted = *a
		}
		if b != nil {
			c.Got = *b
		}
		if c.Wanted != c.Got {
			c.Status = Fail
			if slices.ContainsFunc(Scope(c.Wanted).readings(), func(s string) bool { return slices.Contains(Scope(c.Got).readings(), s) }) {
				c.Status, c.Note = Inconclusive, "the two runs had different traffic"
			}
		}
		add(key, c, a != nil, b != nil)
	}
	word("cnp_scope", (*string)(old.Measured.CNPScope), (*string)(now.Measured.CNPScope))
	word("cnp_pending", (*string)(old.Measured.CNPPending), (*string)(now.Measured.CNPPending))
	return checks
}
