package compare

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"rocelab/lab/internal/judge/noise"
)

// pair is one figure of two variants, seed by seed.
type pair struct {
	gauge
	old, new []float64
	// rivals counts the other figures that it was picked from.
	rivals int
	// untimed marks the rate of a job that the new side leaves unfinished. It can show a loss, but not that there is none.
	untimed bool
}

// pairs has the figures that every run of both sides gave. Of a crowd, it has the one that surely lost most, if any did.
func pairs(old, new []run, looks int) (all []pair) {
	columns := func(runs []run) map[string][]float64 {
		values := map[string][]float64{}
		for _, r := range runs {
			for _, x := range r.readings {
				values[x.key] = append(values[x.key], x.value)
			}
		}
		return values
	}
	before, after, timed := columns(old), columns(new), false
	var crowd []pair
	for _, x := range old[0].readings {
		switch p := (pair{gauge: x.gauge, old: before[x.key], new: after[x.key], untimed: x.key == jobRateKey && len(unfinished(new)) > 0}); {
		case len(p.old) != len(old) || len(p.new) != len(new):
		case timed && (x.key == jobRateKey || x.key == unfinishedKey): // these stand in for a time that some run lacks
		case p.role == oneOfMany:
			crowd = append(crowd, p)
		default:
			all, timed = append(all, p), timed || x.key == timeKey
		}
	}
	var victim []pair
	most := 0.0
	for _, p := range crowd {
		p.role, p.rivals = entry, len(crowd)-1
		mean, low, high := p.interval(looks)
		if p.moreIsBetter {
			mean, low = -mean, -high
		}
		if loss := mean / stat.Mean(p.old, nil); low > 0 && loss > most {
			victim, most = []pair{p}, loss
		}
	}
	return slices.Concat(all, victim, swappedErrors(old, new))
}

// swappedErrors is a figure of the errors that only the new side has, where those that it mends hide them from the count.
func swappedErrors(old, new []run) []pair {
	p, hidden := pair{gauge: gauge{key: newErrorsKey, label: "new errors", role: grave}, old: make([]float64, len(old))}, false
	for i := range new {
		added := len(without(new[i].errors, old[i].errors))
		p.new, hidden = append(p.new, float64(added)), hidden || added > 0 && len(new[i].errors) <= len(old[i].errors)
	}
	if !hidden {
		return nil
	}
	return []pair{p}
}

func without(codes, others []string) []string {
	return slices.DeleteFunc(slices.Clone(codes), func(code string) bool { return slices.Contains(others, code) })
}

// differences are new less old.
func (p pair) differences() []float64 {
	d := slices.Clone(p.new)
	for i := range d {
		d[i] -= p.old[i]
	}
	return d
}

// interval bounds the mean difference. The risk is split evenly among so many intervals, and among its rivals.
func (p pair) interval(among int) (mean, low, high float64) {
	mean, half := noise.Mean(p.differences(), noise.Risk/float64(among*(1+p.rivals)))
	return mean, mean - half, mean + half
}
