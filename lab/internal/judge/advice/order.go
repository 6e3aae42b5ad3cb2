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

// StepsDown counts how far a verdict is below healthy. It is zero for the good ones.
func StepsDown(v result.Verdict) int {
	return max(slices.Index(Verdicts, result.Healthy)-slices.Index(Verdicts, v), 0)
}

// Gather lists, once each and in order, the codes that any of some items has. It is never nil.
func Gather[T any](items []T, of func(T) []string) []string {
	codes := []string{}
	for _, item := range items {
		codes = append(codes, of(item)...)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}
