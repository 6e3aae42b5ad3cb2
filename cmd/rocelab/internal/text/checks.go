package text

import (
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"

	"rocelab/lab/niccheck"
	"rocelab/lab/switchcheck"
)

// NICChecks writes the checks as a table, then the reasons, the measurements and the verdict.
func NICChecks(w io.Writer, r *niccheck.Report) error {
	return writeChecks(w, nicSubject(r), r.Checks, r.Measured.String(), string(r.Verdict)+": "+r.Summary)
}

// SwitchChecks writes a switch's checks as NICChecks does a NIC's.
func SwitchChecks(w io.Writer, r *switchcheck.Report) error {
	// A list of many classes would make every row as wide as itself.
	const widest = 56
	checks := slices.Clone(r.Checks)
	for i, c := range checks {
		if len(c.Wanted) > widest {
			checks[i].Wanted = "see Why"
			checks[i].Note = strings.TrimSuffix("wanted "+c.Wanted+". "+c.Note, ". ")
		}
		if len(c.Got) > widest && strings.Contains(r.Measured.String(), c.Got) {
			checks[i].Got = "see Measured"
		}
	}
	return writeChecks(w, r.Subject, checks, r.Measured.String(), string(r.Verdict)+": "+r.Summary)
}

func writeChecks(w io.Writer, subject string, checks []niccheck.Check, measured, verdict string) error {
	var b strings.Builder
	b.WriteString(Wrap(subject, "") + "\n\n")

	rows := [][]string{{"check", "status", "wanted", "got", "tolerance"}}
	// Checks that were left open for one reason share its line.
	var notes []string
	ids := map[string][]string{}
	for _, c := range checks {
		status := string(c.Status)
		if c.Status == niccheck.Fail {
			status = "FAIL"
		}
		rows = append(rows, []string{c.ID, status, c.Wanted, c.Got, c.Tolerance})
		if c.Note != "" {
			if !slices.Contains(notes, c.Note) {
				notes = append(notes, c.Note)
			}
			ids[c.Note] = append(ids[c.Note], c.ID)
		}
	}
	b.WriteString(Table("  ", "lllll", rows))
	if len(notes) > 0 {
		b.WriteString("\nWhy\n")
	}
	for _, note := range notes {
		about := strings.Join(ids[note], ", ")
		if n := len(ids[note]); n > 3 {
			about = ids[note][0] + " and " + Count(n-1) + " more"
		}
		b.WriteString(hang(about+": "+note, "  ", "      ") + "\n")
	}
	if measured != "" {
		b.WriteString("\nMeasured\n")
		for line := range strings.Lines(measured) {
			b.WriteString("  " + line)
		}
	}
	b.WriteString("\n" + Wrap(verdict, "") + "\n")
	_, err := io.WriteString(w, b.String())
	return err
}

func nicSubject(r *niccheck.Report) string {
	what := "rocelab's emulated NIC on the " + string(r.Backend) + " backend"
	switch r.Backend {
	case niccheck.OnPorts:
		what = "the hosts behind two ports"
	case niccheck.OnCable:
		what = "the device on the cable"
	case niccheck.InSimulator:
		what = "the design in the simulator"
	}
	if len(r.Flows) == 0 && r.Sender.IsValid() {
		return "Ran the scripts against " + what + "."
	}
	if len(r.Flows) == 0 {
		return "Checked " + what + ": no flow was found."
	}
	host := func(a netip.Addr) string {
		if !a.IsValid() {
			return "none"
		}
		return a.String()
	}
	return fmt.Sprintf("Checked %s: sender %s, receiver %s.", what, host(r.Sender), host(r.Receiver))
}
