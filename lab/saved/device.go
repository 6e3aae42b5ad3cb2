package saved

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/draw/report"
	"rocelab/lab/internal/files/outfile"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

// A few bytes of JSON can stand for a large struct, so a record's values are bounded as well as its size.
const (
	largestScenario = 4 * units.MiB
	largestRecord   = 64 * units.MB
	mostValues      = 500_000
	mostPorts       = 64
)

// SaveDevice writes the record of a switch or a marker, in place of any that the folder held.
func (f *Folder) SaveDevice(r *watch.Record) error {
	series := r.Series
	if series == nil {
		series = &result.Series{}
	}
	return f.folder.Write(
		outfile.JSON(resultName, r),
		outfile.Entry{Name: scenarioName, Write: func(w io.Writer) error { _, err := w.Write(r.Scenario); return err }},
		outfile.Entry{Name: fabricName, Write: func(w io.Writer) error { return deviceTable.write(w, series.Time, []result.Series{*series}) }},
		outfile.Entry{Name: portsName, Write: func(w io.Writer) error { return portTable.write(w, series.Time, series.Ports) }},
		deviceReport(r),
	)
}

// deviceTable leaves out the CNPs, which a device does not count.
var deviceTable = table[result.Series]{
	columns: slices.DeleteFunc(slices.Clone(fabricTable.columns), func(c column[result.Series]) bool { return c.name == "cnps" }),
}

func deviceReport(r *watch.Record) outfile.Entry {
	return outfile.Entry{Name: reportName, Write: func(w io.Writer) error { return report.Device(w, r) }}
}

// RedrawDevice writes the report of a record that was loaded from dir, and changes no other file.
func RedrawDevice(dir string, r *watch.Record) error { return redraw(dir, Device, deviceReport(r)) }

// LoadDevice reads a folder that SaveDevice wrote, with its Scenario and Series.
func LoadDevice(dir string) (*watch.Record, error) {
	if err := checkFolder(dir, Device, "a switch or a marker"); err != nil {
		return nil, err
	}
	r := &watch.Record{Series: &result.Series{}}
	err := read(dir, resultName, largestRecord, func(in io.Reader) error { return parseRecord(in, r) })
	if err == nil {
		err = read(dir, scenarioName, largestScenario, func(in io.Reader) (err error) { r.Scenario, err = io.ReadAll(in); return err })
	}
	if err == nil {
		err = read(dir, fabricName, largestSeries, func(in io.Reader) error { return readFabric(deviceTable, in, r.Duration, r.Series) })
	}
	if err == nil {
		err = read(dir, portsName, largestSeries, func(in io.Reader) (err error) { r.Series.Ports, err = portTable.readAt(in, r.Series.Time); return err })
	}
	if err != nil {
		return nil, err
	}
	if len(r.Series.Time) > 0 && !slices.EqualFunc(r.Series.Ports, r.Ports, func(a result.PortSeries, b watch.Port) bool { return a.Name == b.Name }) {
		return nil, fmt.Errorf("%s does not have the ports of %s; use the file as --out wrote it", filepath.Join(dir, portsName), resultName)
	}
	r.Series.CNPs = make([]uint64, len(r.Series.Time))
	return r, nil
}

func parseRecord(in io.Reader, r *watch.Record) error {
	data, err := io.ReadAll(in)
	if err != nil {
		return err
	} else if bytes.Count(data, []byte(",")) > mostValues {
		return fmt.Errorf("it has more values than the limit of %d", mostValues)
	}
	switch err := parseVersioned(data, r); {
	case err != nil:
		return err
	case r.Schema < 1 || r.Verb == "" || len(r.Ports) == 0 || r.Duration < 0:
		return errors.New("it is not the result of a switch or a marker")
	case len(r.Ports) > mostPorts || len(r.Queues) > mostPorts*wire.Priorities:
		return fmt.Errorf("it has more ports than the limit of %d", mostPorts)
	}
	return nil
}
