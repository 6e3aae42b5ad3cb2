package niccheck

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/result"
)

// Report is what a run of the suite found.
type Report struct {
	Schema int `json:"schema"`
	// Backend is lab.Sim or lab.XDP for our own agent, and OnPorts for real hosts.
	Backend lab.Backend `json:"backend"`
	// Verdict is Pass, Fail or Inconclusive. A host that spoiled the run outranks a failure.
	Verdict Status `json:"verdict"`
	// Summary counts the outcomes, in a sentence.
	Summary string `json:"summary"`
	// Sender and Receiver are the hosts tested in those roles, or zero.
	Sender   netip.Addr `json:"sender"`
	Receiver netip.Addr `json:"receiver"`
	Flows    []Flow     `json:"flows"`
	Checks   []Check    `json:"checks"`
	Measured Measured   `json:"measured"`
	// Fingerprint is the measurements as a partial scenario, in YAML.
	Fingerprint string `json:"fingerprint"`
	// AfterCNP is the sender's rate around one CNP, which was sent at time zero.
	AfterCNP    []Point `json:"after_cnp"`
	Interrupted bool    `json:"interrupted"`
	// Emulator holds all that depends on the host. Its HostDrops includes lost reports.
	Emulator result.Emulator `json:"emulator"`

	scripted bool
}

// The Backend of a run between two real ports, on one, and against a simulator.
const (
	OnPorts     lab.Backend = "ports"
	OnCable     lab.Backend = "cable"
	InSimulator lab.Backend = "simulator"
)

// Flow is one direction of a connection that carried data.
type Flow struct {
	From   netip.Addr `json:"from"`
	To     netip.Addr `json:"to"`
	FromQP wire.QPN   `json:"from_qp"`
	ToQP   wire.QPN   `json:"to_qp"`
	DSCP   wire.DSCP  `json:"dscp"`
	Rate   units.Rate `json:"rate_bps"`
}

// Point is the mean rate since the point before.
type Point struct {
	At   result.Nanos `json:"at_ns"`
	Rate units.Rate   `json:"rate_bps"`
}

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

// count is how many checks have this status.
func (r *Report) count(s Status) (n int) {
	for _, c := range r.Checks {
		if c.Status == s {
			n++
		}
	}
	return n
}

// conclude sets the verdict and its sentence.
func (r *Report) conclude() {
	switch {
	case r.Emulator.Inconclusive:
		r.Verdict = Inconclusive
	case r.count(Fail) > 0:
		r.Verdict = Fail
	case r.count(Inconclusive) > 0 || r.count(Pass) == 0:
		r.Verdict = Inconclusive
	default:
		r.Verdict = Pass
	}
	r.Summary = fmt.Sprintf("%d passed, %d failed, %d inconclusive, %d skipped.", r.count(Pass), r.count(Fail), r.count(Inconclusive), r.count(Skip))
	if r.Interrupted {
		r.Summary += " The run was interrupted."
	}
	if slices.ContainsFunc(r.Checks, func(c Check) bool { return strings.HasSuffix(c.Wanted, notStated) }) {
		r.Summary += " A setting is judged only if you state it, with --set or --with."
	}
}

const notStated = " (unstated)"
