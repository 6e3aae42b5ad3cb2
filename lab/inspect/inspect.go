// Package inspect reads what is left after an incident, captures or dumps
// of the counters of NICs and switches, and says what they show.
package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

const schema = 1

// Options are what the files themselves cannot tell.
type Options struct {
	// LinkRate turns a capture's pause quanta into time, and bounds the time of a switch's pauses. Zero means that it is not known.
	LinkRate units.Rate
	// Interval is the time between two dumps of counters, or from boot to one. Zero means that it is not known.
	Interval units.Time
	// Cabling says what is cabled to the switches whose dumps have no LLDP neighbours. It may be nil.
	Cabling *scenario.Scenario
	// Stdin is read for the name "-". The default is os.Stdin.
	Stdin io.Reader
}

// Report holds one of the two.
type Report struct {
	Capture  *Capture
	Counters *Counters
}

// maxFiles bounds memory, since each has a buffer of its own.
const maxFiles = 128

// Files reads captures, merged by time, or else dumps of counters, earlier first: one
// or two of a host, or any number that include a switch's. If ctx ends, a capture is reported as far as it was read.
func Files(ctx context.Context, paths []string, o Options) (Report, error) {
	if len(paths) > maxFiles {
		return Report{}, fmt.Errorf("%d files are more than the %d that can be read at once; join them with 'mergecap -w - FILE... | rocelab inspect -'", len(paths), maxFiles)
	}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return Report{}, errors.New("standard input can be read only once")
	}
	var captures, dumps []*input
	for _, path := range paths {
		in, err := open(ctx, path, cmp.Or[io.Reader](o.Stdin, os.Stdin))
		if in.file != nil {
			defer in.file.Close()
		}
		if err != nil {
			return Report{}, fmt.Errorf("%s: %w", in.name, withoutPath(err))
		}
		if in.isCapture {
			captures = append(captures, in)
		} else {
			dumps = append(dumps, in)
		}
	}
	if len(dumps) == 0 && len(captures) > 0 {
		if o.Interval != 0 {
			return Report{}, errors.New("--interval is for dumps of counters; a capture has its own times")
		}
		if o.Cabling != nil {
			return Report{}, errNoSwitch
		}
		c, err := readCaptures(ctx, captures, o)
		return Report{Capture: c}, err
	}

	var s session
	texts := make([]string, len(dumps))
	for i, in := range dumps {
		if in.isFolder {
			continue
		}
		var err error
		if texts[i], err = readText(in.name, in.data); err == nil {
			err = s.read(i, in.name, texts[i])
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Report{}, err
		}
	}
	if len(s.switches) > 0 {
		if i := slices.IndexFunc(dumps, func(in *input) bool { return in.isFolder }); i >= 0 {
			return Report{}, fmt.Errorf("%s is a folder; beside a switch's counters, name the files in it", dumps[i].name)
		}
		if len(captures) > 0 {
			return Report{}, mixed(captures[0], dumps[0])
		}
		c, err := s.explain(o)
		return Report{Counters: c}, err
	}

	var parsed []*dump
	for i, in := range dumps {
		d, err := readDump(in, texts[i])
		if err != nil {
			return Report{}, err
		}
		parsed = append(parsed, d)
	}
	switch {
	case len(captures) > 0:
		return Report{}, mixed(captures[0], dumps[0])
	case o.Cabling != nil:
		return Report{}, errNoSwitch
	case len(dumps) != 1 && len(dumps) != 2:
		return Report{}, fmt.Errorf("give one dump of counters or two, not %d, with all of a host's devices in each: rocelab inspect BEFORE AFTER", len(dumps))
	case o.LinkRate != 0:
		return Report{}, errors.New("--rate is for a capture or a switch; a NIC's counters give pause times themselves")
	}
	if len(parsed) == 1 {
		parsed = []*dump{nil, parsed[0]}
	}
	c, err := compare(parsed[0], parsed[1], o.Interval)
	return Report{Counters: c}, err
}

var errNoSwitch = errors.New("--cabling is for the counters of switches, and these files have none")

func mixed(capture, dump *input) error {
	return fmt.Errorf("%s is a capture and %s holds counters; inspect them one kind at a time", capture.name, dump.name)
}
