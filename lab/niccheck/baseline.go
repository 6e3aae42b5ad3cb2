package niccheck

import (
	"slices"

	"rocelab/lab/internal/judge/checks"
)

const schema = checks.Schema

// ReadBaseline reads the JSON of an earlier run.
func ReadBaseline(path string) (*Report, error) {
	return checks.ReadBaseline(path, "check-nic", figures)
}

func figures(r *Report) map[string]checks.Estimate {
	all := map[string]checks.Estimate{}
	for _, q := range quantities {
		if e, ok := r.Measured.get(q); ok {
			all[q.key] = e.shared()
		}
	}
	return all
}

// against compares what two runs measured, as further checks.
func against(old, now *Report, skip []string) (all []Check) {
	add := func(key string, c Check, had, has bool) {
		all = checks.AppendBaseline(all, key, c, checks.Sides{Had: had, Has: has, LeftOut: matches(measuredBy(key), skip)})
	}
	for _, q := range quantities {
		a, had := old.Measured.get(q)
		b, has := now.Measured.get(q)
		add(q.key, checks.Compare(a.shared(), b.shared(), q.format), had, has)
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
	return all
}
