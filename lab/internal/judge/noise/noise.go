// Package noise says how far a mean over seeds may lie from the truth.
package noise

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Risk is the chance that a 95% confidence interval misses.
const Risk = 0.05

// Mean gives the mean of two values or more, and half the width of its interval by Student's t, which misses with this risk.
func Mean(values []float64, risk float64) (mean, half float64) {
	mean, deviation := stat.MeanStdDev(values, nil)
	n := float64(len(values))
	return mean, distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(1-risk/2) * deviation / math.Sqrt(n)
}
