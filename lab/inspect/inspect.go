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
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/files/textfile"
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
			return Report{}, textfile.Named(in.name, err)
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

	c, err := readDumps(ctx, dumps, captures, o)
	return Report{Counters: c}, err
}

// readDumps takes the captures only to refuse them, once the other files have proved to be dumps.
func readDumps(ctx context.Context, dumps, captures []*input, o Options) (*Counters, error) {
	var s session
	var size, lines int
	texts := make([]string, len(dumps))
	for i, in := range dumps {
		if in.isFolder {
			continue
		}
		text, err := readText(in.name, in.data)
		if err != nil {
			return nil, err
		}
		if size, lines = size+len(text), lines+strings.Count(text, "\n"); size > maxAllDumps {
			return nil, tooMany(maxAllDumps>>20, "MiB")
		} else if lines > maxAllDumpsLines {
			return nil, tooMany(maxAllDumpsLines, "lines")
		}
		if err := cmp.Or(s.read(i, in.name, text), ctx.Err()); err != nil {
			return nil, err
		}
		texts[i] = text
	}
	if len(s.switches) > 0 {
		if i := slices.IndexFunc(dumps, func(in *input) bool { return in.isFolder }); i >= 0 {
			return nil, fmt.Errorf("%s is a folder; beside a switch's counters, name the files in it", dumps[i].name)
		}
		if len(captures) > 0 {
			return nil, mixed(captures[0], dumps[0])
		}
		return s.explain(o)
	}

	// The first stands for the moment of boot.
	parsed := []*dump{nil}
	for i, in := range dumps[:min(len(dumps), 3)] {
		d, err := readDump(in, texts[i])
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, d)
	}
	switch {
	case len(captures) > 0:
		return nil, mixed(captures[0], dumps[0])
	case o.Cabling != nil:
		return nil, errNoSwitch
	case len(dumps) != 1 && len(dumps) != 2:
		return nil, fmt.Errorf("give one dump of counters or two, not %d, with all of a host's devices in each: rocelab inspect BEFORE AFTER", len(dumps))
	case o.LinkRate != 0:
		return nil, errors.New("--rate is for a capture or a switch; a NIC's counters give pause times themselves")
	}
	return compare(parsed[len(dumps)-1], parsed[len(dumps)], o.Interval)
}

var errNoSwitch = errors.New("--cabling is for the counters of switches, and these files have none")

func mixed(capture, dump *input) error {
	return fmt.Errorf("%s is a capture and %s holds counters; inspect them one kind at a time", capture.name, dump.name)
}
