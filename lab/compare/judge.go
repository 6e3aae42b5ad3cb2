package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"rocelab/lab/internal/judge/job"
)

// Outcome is how the new side stands to the old.
type Outcome string

// The outcomes. One figure is never Mixed.
const (
	Better  Outcome = "better"
	Worse   Outcome = "worse"
	Same    Outcome = "same"
	Mixed   Outcome = "mixed"
	Unclear Outcome = "unclear"
)

// usualTolerance is the share of its throughput that a change may cost. A fabric that runs on PFC
// is never idle, so a change that mends the verdict is allowed what tune allows.
const usualTolerance = 0.01

// Figure is one measure of both sides, as means over the seeds.
type Figure struct {
	// Key ends in the unit. The verdict counts steps down from healthy.
	Key   string  `json:"key"`
	Label string  `json:"label"`
	Old   float64 `json:"old"`
	New   float64 `json:"new"`
	// Difference is New less Old. All the figures' intervals hold together with 95% confidence.
	Difference float64 `json:"difference"`
	Low        float64 `json:"ci95_low"`
	High       float64 `json:"ci95_high"`
	// Margin is the least difference that matters.
	Margin  float64 `json:"margin"`
	Outcome Outcome `json:"outcome"`

	pair
	mayBeWorse, mayBeBetter bool
}

// judge weighs each figure. The first pair is the verdict.
func judge(all []pair, looks int, tolerance float64) (figures []Figure) {
	for _, p := range all {
		if p.role == throughput && figures[0].Outcome == Better {
			p.share = cmp.Or(tolerance, job.Tolerated)
		} else if p.role == throughput {
			p.share = cmp.Or(tolerance, usualTolerance)
		}
		figures = append(figures, p.judge(looks*len(all)))
	}
	return figures
}

func (p pair) judge(among int) Figure {
	f := Figure{Key: p.key, Label: p.label, Old: stat.Mean(p.old, nil), New: stat.Mean(p.new, nil), pair: p}
	f.Difference, f.Low, f.High = p.interval(among)
	f.Margin = max(p.share*math.Abs(f.Old), p.least)
	toward := -1.0
	if p.moreIsBetter {
		toward = 1
	}
	gain, least, most := toward*f.Difference, min(toward*f.Low, toward*f.High), max(toward*f.Low, toward*f.High)
	// A count with no margin, such as the verdict, is open only in a direction in which some seed went.
	went := func(way float64) bool {
		return f.Margin > 0 || slices.ContainsFunc(p.differences(), func(d float64) bool { return way*toward*d > 0 })
	}
	f.mayBeWorse, f.mayBeBetter = least < -f.Margin && went(-1), most > f.Margin && went(1)
	switch {
	case most < 0 && gain < -f.Margin:
		f.Outcome = Worse
	case p.untimed:
		f.Outcome, f.mayBeWorse, f.mayBeBetter = Unclear, true, false
	case least > 0 && gain > f.Margin:
		f.Outcome = Better
	case f.mayBeWorse || f.mayBeBetter:
		f.Outcome = Unclear
	default:
		f.Outcome = Same
	}
	return f
}

func (f Figure) decisive() bool { return f.role == grave || f.role == throughput }

// conceded is true of a loss of throughput that is sure, and within the tolerance.
func (f Figure) conceded() bool {
	return f.role == throughput && f.Outcome == Same && (f.moreIsBetter && f.High < 0 || !f.moreIsBetter && f.Low > 0)
}

// conclude sums the figures up. settled is false while more seeds could change the answer.
func conclude(figures []Figure) (o Outcome, settled bool) {
	some := func(test func(Figure) bool) bool { return slices.ContainsFunc(figures, test) }
	better, worse := some(func(f Figure) bool { return f.Outcome == Better }), some(func(f Figure) bool { return f.Outcome == Worse })
	mayBeBetter := some(func(f Figure) bool { return f.mayBeBetter })
	switch {
	case some(func(f Figure) bool { return f.decisive() && f.Outcome == Worse }):
		return Worse, true
	case worse && !better:
		return Worse, !mayBeBetter
	case some(func(f Figure) bool { return f.decisive() && f.mayBeWorse }):
		return Unclear, false
	case worse:
		return Mixed, true
	case some(func(f Figure) bool { return f.mayBeWorse }):
		return Unclear, false
	case better:
		return Better, true
	}
	return Same, !mayBeBetter
}
