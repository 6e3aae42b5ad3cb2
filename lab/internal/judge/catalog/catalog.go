// Package catalog declares each finding of lint and of a run, once.
// The tables of docs/lint.md and docs/diagnosis.md are made from it.
package catalog

import (
	"cmp"
	"slices"
	"strings"

	"rocelab/lab/result"
)

// Kind is what the findings with one code have in common.
type Kind struct {
	Code string
	// Severities lists those that it can have, the worst first.
	Severities []result.Severity
	// About is what a fix for it must improve.
	About Subject
	// Meaning is its row in the manual. Says is that up to its colon, a clause that a run's summary can quote.
	Meaning, Says string
	bearing       Bearing
}

// Subject is a figure by which a finding gets better or worse.
type Subject uint8

// The subjects.
const (
	Nothing    Subject = iota // it has no fix that can be pasted
	Settings                  // the ports at which lint finds it
	Drops                     // the RoCE lost for its reason
	Pauses                    // how long its ports' pauses stop others
	Victims                   // how long a storm stops the ports behind the one that it faces
	Ring                      // whether the ring stands
	Failures                  // the flows that give up
	Throughput                // the goodput of RoCE
	Queue                     // the depth of its ports' queues
	Imbalance                 // its ports' part of what their switches send to other switches
	Marks                     // its ports that mark nothing
	Answers                   // the flows whose marks slow nobody
	Unfinished                // the share of flows that the end cuts off
	Window                    // the length of the run and of its steady window
	IdleWindow                // whether the steady window holds traffic
)

// Bearing is the verdicts of a run that a finding among its doubts makes mislead.
type Bearing uint8

// The bearings. Under a verdict that already tells of a fault, errors and harm only add to it.
const (
	bySeverity         Bearing = iota // OnGood if it can be an error, and otherwise every verdict
	OnGood                            // healthy and uncongested
	OnGoodAndThrottled                // those and over-throttled
)

// The severities that a kind can have.
var (
	Error          = []result.Severity{result.Error}
	Warning        = []result.Severity{result.Warning}
	Note           = []result.Severity{result.Note}
	ErrorOrWarning = []result.Severity{result.Error, result.Warning}
	ErrorOrNote    = []result.Severity{result.Error, result.Note}
	WarningOrNote  = []result.Severity{result.Warning, result.Note}
)

// Table is the kinds that one verb reports, in the order of their declarations.
type Table []Kind

// Add declares a kind, and returns its code for the check that reports it.
func (t *Table) Add(code string, severities []result.Severity, about Subject, meaning string, bearing ...Bearing) string {
	says, _, _ := strings.Cut(meaning, ": ")
	*t = append(*t, Kind{code, severities, about, meaning, says, cmp.Or(bearing...)})
	return code
}

// Of is the kind of Lint or Run with a code, and the zero Kind if there is none.
func Of(code string) Kind {
	for _, t := range []Table{Lint, Run} {
		if i := slices.IndexFunc(t, func(k Kind) bool { return k.Code == code }); i >= 0 {
			return t[i]
		}
	}
	return Kind{}
}

// Codes lists those of some kinds, in order of their names.
func Codes(kinds ...Table) (codes []string) {
	for _, k := range slices.Concat(kinds...) {
		codes = append(codes, k.Code)
	}
	slices.Sort(codes)
	return codes
}

// DropCode is the code for a reason to drop.
func DropCode(reason string) string { return "drop-" + strings.ReplaceAll(reason, "_", "-") }

// DropReason is the reverse of DropCode, and is empty for any other code.
func DropReason(code string) string {
	if reason, ok := strings.CutPrefix(code, "drop-"); ok {
		return strings.ReplaceAll(reason, "-", "_")
	}
	return ""
}

// Questioning lists the doubts of a run that make its verdict mislead.
func Questioning(r *result.Result) []string {
	good := r.Verdict == result.Healthy || r.Verdict == result.Uncongested
	return slices.DeleteFunc(slices.Clone(r.Doubts), func(code string) bool {
		k := Of(code)
		if good || k.bearing == OnGoodAndThrottled && r.Verdict == result.OverThrottled {
			return false
		}
		return k.bearing != bySeverity || slices.Contains(k.Severities, result.Error)
	})
}
