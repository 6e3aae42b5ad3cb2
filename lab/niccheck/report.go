package niccheck

import (
	"io"
	"net/netip"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/result"
)

// Report is what a run of the suite found.
type Report struct {
	Schema int `json:"schema"`
	// Backend is lab.Sim or lab.XDP for the emulated NIC, and OnPorts for real hosts.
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
type Status = checks.Status

// The outcomes.
const (
	Pass Status = checks.Pass
	Fail Status = checks.Fail
	// Skip is for a check that was left out, or that needs a setting which was not stated.
	Skip Status = checks.Skip
	// Inconclusive is for one that the traffic, the resolution or the host did not allow.
	Inconclusive Status = checks.Inconclusive
)

// Check is one question and its answer: its ID and Status, what was Wanted and what it Got within
// what Tolerance, and a Note on why it failed or could not be judged.
type Check = checks.Check

// conclude sets the verdict and its sentence.
func (r *Report) conclude() {
	r.Verdict, r.Summary = checks.Conclude(r.Checks, r.Emulator.Inconclusive, r.Interrupted)
}

// WriteJUnit writes the checks as JUnit XML. An inconclusive check is an error
// there, so that no dashboard shows it as green.
func (r *Report) WriteJUnit(w io.Writer) error {
	list := slices.Clone(r.Checks)
	for i, c := range list {
		list[i].Note = strings.TrimSuffix(c.Note, ": "+outcome(c)) // JUnit's message begins with that
	}
	return checks.WriteJUnit(w, "check-nic", when(r.scripted, "script"), list)
}

const notStated = checks.NotStated
