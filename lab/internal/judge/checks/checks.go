// Package checks is what check-nic and check-switch have in common: a check and its status, a figure
// with its uncertainty, the comparison with a stated or an earlier value, and JUnit.
package checks

import (
	"fmt"
	"slices"
	"strings"
)

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	Pass Status = "pass"
	Fail Status = "fail"
	// Skip is for a check that was left out, or that needs a setting which was not stated.
	Skip Status = "skip"
	// Inconclusive is for one that the traffic, the resolution or the host did not allow.
	Inconclusive Status = "inconclusive"
)

// Check is one question and its answer.
type Check struct {
	ID        string `json:"id"`
	Status    Status `json:"status"`
	Wanted    string `json:"wanted"`
	Got       string `json:"got"`
	Tolerance string `json:"tolerance"`
	// Note says why it failed or could not be judged, and what to do about it.
	Note string `json:"note"`
}

const (
	// NotStated ends the Wanted of a check that has no stated setting to go by.
	NotStated = " (unstated)"
	// NotMeasured is the Got of one that has no figure.
	NotMeasured = "not measured"
)

// Count is how many checks have this status.
func Count(all []Check, s Status) (n int) {
	for _, c := range all {
		if c.Status == s {
			n++
		}
	}
	return n
}

// Conclude gives the verdict and its sentence. A host that spoiled the run outranks a failure.
func Conclude(all []Check, spoiled, interrupted bool) (verdict Status, summary string) {
	switch {
	case spoiled:
		verdict = Inconclusive
	case Count(all, Fail) > 0:
		verdict = Fail
	case Count(all, Inconclusive) > 0 || Count(all, Pass) == 0:
		verdict = Inconclusive
	default:
		verdict = Pass
	}
	summary = fmt.Sprintf("%d passed, %d failed, %d inconclusive, %d skipped.", Count(all, Pass), Count(all, Fail), Count(all, Inconclusive), Count(all, Skip))
	if interrupted {
		summary += " The run was interrupted."
	}
	if slices.ContainsFunc(all, func(c Check) bool { return strings.HasSuffix(c.Wanted, NotStated) }) {
		summary += " A setting is judged only if you state it, with --set or --with."
	}
	return verdict, summary
}

// Lines has a line for each row of a name and a figure, with the figures one under another.
func Lines(rows [][]string) (text string) {
	width := 0
	for _, row := range rows {
		width = max(width, len(row[0]))
	}
	for _, row := range rows {
		text += fmt.Sprintf("%-*s  %s\n", width, row[0], row[1])
	}
	return text
}
