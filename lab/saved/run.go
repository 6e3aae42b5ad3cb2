package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/report"
	"rocelab/lab/internal/files/outfile"
	"rocelab/lab/result"
)

const (
	scenarioName = "scenario.yaml"
	fabricName   = "fabric.csv"
	portsName    = "ports.csv"
	flowsName    = "flows.csv"

	largestResult = 2 * units.GB
	largestSeries = 256 * units.MB
)

// SaveRun writes a run, in place of any that the folder held.
func (f *Folder) SaveRun(r *result.Result) error {
	series := r.Series
	if series == nil {
		series = &result.Series{}
	}
	return f.folder.Write(
		outfile.JSON(resultName, r),
		outfile.Entry{Name: scenarioName, Write: func(w io.Writer) error {
			text, err := r.Scenario.YAML()
			if err == nil {
				_, err = w.Write(text)
			}
			return err
		}},
		outfile.Entry{Name: fabricName, Write: func(w io.Writer) error { return fabricTable.write(w, series.Time, []result.Series{*series}) }},
		outfile.Entry{Name: portsName, Write: func(w io.Writer) error { return portTable.write(w, series.Time, series.Ports) }},
		outfile.Entry{Name: flowsName, Write: func(w io.Writer) error { return flowTable.write(w, series.Time, series.Flows) }},
		reportEntry(r),
	)
}

func reportEntry(r *result.Result) outfile.Entry {
	return outfile.Entry{Name: reportName, Write: func(w io.Writer) error { return report.Run(w, r) }}
}

// RedrawRun writes the report of a run that was loaded from dir, and changes no other file.
func RedrawRun(dir string, r *result.Result) error { return redraw(dir, Run, reportEntry(r)) }

func redraw(dir string, kind Kind, report outfile.Entry) error {
	folder, err := outfile.OpenFolder(dir, string(kind), reportName)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Write(report)
}

func checkFolder(dir string, kind Kind, what string) error {
	m, err := outfile.ReadManifest(dir)
	switch {
	case err != nil:
		return err
	case Kind(m.Kind) != kind:
		return fmt.Errorf("%s holds the output of %q, and not %s", dir, m.Kind, what)
	case !m.Complete:
		return fmt.Errorf("%s may hold parts of two runs, since rocelab was killed while writing it; run again", dir)
	}
	return nil
}

// LoadRun reads a folder that SaveRun wrote, with its Series.
func LoadRun(dir string) (*result.Result, error) {
	if err := checkFolder(dir, Run, "a run"); err != nil {
		return nil, err
	}
	var r *result.Result
	if err := read(dir, resultName, largestResult, func(in io.Reader) (err error) { r, err = parseResult(in); return err }); err != nil {
		return nil, err
	}
	s := &result.Series{}
	err := read(dir, fabricName, largestSeries, func(in io.Reader) error { return readFabric(fabricTable, in, r.Duration, s) })
	if err == nil {
		err = read(dir, portsName, largestSeries, func(in io.Reader) (err error) { s.Ports, err = portTable.readAt(in, s.Time); return err })
	}
	if err == nil {
		err = read(dir, flowsName, largestSeries, func(in io.Reader) (err error) { s.Flows, err = flowTable.readAt(in, s.Time); return err })
	}
	if err != nil {
		return nil, err
	}
	planned := slices.ContainsFunc(r.Flows, func(f result.Flow) bool { return f.State != result.FlowObserved })
	switch {
	case len(s.Time) == 0:
	case r.Bottleneck != "" && (len(s.Ports) == 0 || s.Ports[0].Name != r.Bottleneck):
		return nil, fmt.Errorf("%s does not begin with the bottleneck, %s; use the file as --out wrote it", filepath.Join(dir, portsName), r.Bottleneck)
	case planned && len(s.Flows) == 0:
		return nil, fmt.Errorf("%s has no rows, though the run had flows; use the file as --out wrote it", filepath.Join(dir, flowsName))
	}
	r.Series = s
	return r, nil
}

func read(dir, name string, limit units.Bytes, parse func(io.Reader) error) error {
	path := filepath.Join(dir, name)
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case info.Size() > int64(limit):
		return fmt.Errorf("%s is larger than the limit of %v", path, limit)
	}
	if err := parse(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func parseVersioned[T any](data []byte, document *T) error {
	// The version comes first, since a later one may not fit this release's types.
	var version struct{ Schema int }
	if err := json.Unmarshal(data, &version); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if version.Schema > result.Schema {
		return fmt.Errorf("it has schema %d, and this release reads up to %d; use a newer rocelab", version.Schema, result.Schema)
	}
	return json.Unmarshal(data, document)
}

func parseResult(in io.Reader) (*result.Result, error) {
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	r := &result.Result{}
	if err := parseVersioned(data, r); err != nil {
		return nil, err
	}
	if r.Schema < 1 || r.Scenario == nil || r.Verdict == "" || r.Duration < 0 || r.Warmup < 0 {
		return nil, errors.New("it is not the result of a run")
	}
	return r, nil
}
