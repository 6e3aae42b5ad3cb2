package advice

import (
	"cmp"
	"slices"

	"rocelab/lab/result"
)

// SortFindings puts errors before warnings, and warnings before notes.
func SortFindings(findings []result.Finding) {
	order := []result.Severity{result.Error, result.Warning, result.Note}
	slices.SortStableFunc(findings, func(a, b result.Finding) int {
		return cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity))
	})
}

// Verdicts lists those of a run, the worst first.
var Verdicts = []result.Verdict{result.Deadlocked, result.Lossy, result.PFCBound, result.OverThrottled, result.Healthy, result.Uncongested}

// Worst is the first of the items that have the worst verdict. There must be one.
func Worst[T any](items []T, verdict func(T) result.Verdict) T {
	return slices.MinFunc(items, func(a, b T) int { return slices.Index(Verdicts, verdict(a)) - slices.Index(Verdicts, verdict(b)) })
}
