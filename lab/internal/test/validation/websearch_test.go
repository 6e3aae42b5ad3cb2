package validation

import (
	"os"
	"slices"

	"rocelab/dataplane/units"
)

// webSearch is 1,000 flows on the paths that ns-3 gave them.
func webSearch(b *table) {
	text, err := os.ReadFile("testdata/web30.yaml")
	if err != nil {
		b.t.Fatal(err)
	}
	r := run(b.t, string(text))
	for _, bucket := range []struct {
		name        string
		from, below units.Bytes
		median, p95 float64
	}{
		{"under 100 KB", 0, 100 * units.KB, 1.55, 10.9},
		{"100 KB to 1 MB", 100 * units.KB, units.MB, 2.32, 7.34},
		{"1 MB and more", units.MB, units.GB, 3.68, 8.56},
	} {
		var slowdowns []float64
		for _, f := range r.Flows {
			if bucket.from <= *f.Size && *f.Size < bucket.below {
				slowdowns = append(slowdowns, *f.Slowdown)
			}
		}
		slices.Sort(slowdowns)
		rank := func(percent int) float64 { return slowdowns[(len(slowdowns)*percent+99)/100-1] }
		b.near("Web search, `hpcc`, flows "+bucket.name+": median slowdown", "ns-3", "%.2f", rank(50), bucket.median, 0.15)
		b.near("The same: p95 slowdown", "ns-3", "%.2f", rank(95), bucket.p95, 0.15)
	}
}
