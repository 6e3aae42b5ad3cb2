// Package saved keeps results on disk as --out does, and loads them again.
// docs/report.md describes the format, which every later release opens.
//
// It is safe to use as root. A file appears whole or not at all, a symbolic
// link in its place is never followed, and what is made under sudo belongs to
// the user who called.
package saved

import (
	"fmt"
	"io"

	"rocelab/lab/compare"
	"rocelab/lab/internal/files/outfile"
	"rocelab/lab/niccheck"
	"rocelab/lab/switchcheck"
)

// Kind is what a folder holds, named after the verb that writes it.
type Kind string

// The kinds. A sweep's folder is written by sweep.Run, and read by sweep.Merge.
const (
	Run          Kind = "run"
	Checks       Kind = "check-nic"
	SwitchChecks Kind = "check-switch"
	Comparison   Kind = "compare"
	// Device is that of switch and of mark.
	Device Kind = "device"
	Sweep  Kind = outfile.SweepKind
)

const (
	resultName      = "result.json"
	reportName      = "report.html"
	junitName       = "junit.xml"
	fingerprintName = "fingerprint.yaml"
)

// KindOf says what a folder holds.
func KindOf(dir string) (Kind, error) {
	m, err := outfile.ReadManifest(dir)
	return Kind(m.Kind), err
}

// Folder is a folder that is locked for writing. Other people's files in it are left alone.
type Folder struct{ folder *outfile.Folder }

// Reserve makes a folder for any kind but a Sweep if need be, and makes sure that
// they can be written there. Call it before the work, and Close after.
func Reserve(dir string, kind Kind) (*Folder, error) {
	var names []string
	switch kind {
	case Run:
		names = []string{resultName, scenarioName, fabricName, portsName, flowsName, reportName}
	case Device:
		names = []string{resultName, scenarioName, fabricName, portsName, reportName}
	case Checks, SwitchChecks:
		names = []string{resultName, reportName, junitName, fingerprintName}
	case Comparison:
		names = []string{resultName, reportName}
	default:
		return nil, fmt.Errorf("a folder cannot be reserved for %q; use %q, %q, %q, %q or %q", kind, Run, Device, Checks, SwitchChecks, Comparison)
	}
	folder, err := outfile.OpenFolder(dir, string(kind), names...)
	if err != nil {
		return nil, err
	}
	return &Folder{folder}, nil
}

// SaveComparison writes what compare found, in place of any that the folder held.
func (f *Folder) SaveComparison(r *compare.Result) error {
	return f.folder.Write(outfile.JSON(resultName, r), outfile.Entry{Name: reportName, Write: r.WriteHTML})
}

// SaveChecks writes what check-nic found, in place of any that the folder held.
func (f *Folder) SaveChecks(r *niccheck.Report) error {
	return f.saveChecks(outfile.JSON(resultName, r), r.WriteHTML, r.WriteJUnit, r.Fingerprint)
}

// SaveSwitchChecks does the same for check-switch.
func (f *Folder) SaveSwitchChecks(r *switchcheck.Report) error {
	return f.saveChecks(outfile.JSON(resultName, r), r.WriteHTML, r.WriteJUnit, r.Fingerprint)
}

func (f *Folder) saveChecks(result outfile.Entry, html, junit func(io.Writer) error, fingerprint string) error {
	return f.folder.Write(
		result,
		outfile.Entry{Name: reportName, Write: html},
		outfile.Entry{Name: junitName, Write: junit},
		outfile.Entry{Name: fingerprintName, Write: func(w io.Writer) error {
			_, err := io.WriteString(w, fingerprint)
			return err
		}},
	)
}

// Claims reports whether file would take the place of one of the folder's own.
func (f *Folder) Claims(file *File) bool { return f.folder.Claims(file.file) }

// Close unlocks the folder, and removes it if Reserve made it and nothing was saved.
func (f *Folder) Close() { f.folder.Close() }
