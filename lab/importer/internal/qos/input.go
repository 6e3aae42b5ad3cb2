package qos

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rocelab/dataplane/units"
)

// Input is the files of one device, what the user adds to them, and the record
// of what a reader has to say.
type Input struct {
	Files []*File
	// Port is the port asked for. A reader adds it if a wildcard or a global setting covers it.
	Port string
	// Apply names profiles to be read as if every port had them.
	Apply  []string
	Speed  Value[units.Rate]
	Metres Value[int]
	// Chip is the one that the user gave, or else that of the platform that the files name.
	Chip Value[Chip]
	// Balance is unsaid where the files show none, or with otherBalance, one that the model lacks.
	Balance      Balance
	otherBalance bool

	// Whole is set for a complete configuration, in which whatever is not
	// written is at the system's default.
	Whole bool

	// expanded counts what ranges of ports stand for, and statements the lines read, again for each port.
	expanded, statements int

	// Trail holds what is true of every port.
	Trail
	claims map[Spot]string

	err      error
	hostname Value[string]
	warnings []string
	unknown  map[Source]string
	profiles []*profile
	byName   map[[2]string]*profile
}

type profile struct {
	kind, name string
	from       Source
	used       bool
	// curves says what it would mark.
	curves string
}

// Fail records bad input. The first fault is kept, and reading goes on.
func (in *Input) Fail(from Source, format string, args ...any) {
	if in.err == nil {
		in.err = errors.New(from.Say(format, args...))
	}
}

// Warn records something that holds whichever port is read.
func (in *Input) Warn(from Source, format string, args ...any) {
	in.warnings = append(in.warnings, from.Say(format, args...))
}

var secret = regexp.MustCompile(`(?i)passw|secret|key|community|token|auth|\$\w+\$`)

// quote is a line's text, unless it looks like a credential that has strayed into a QoS block.
func quote(text string) string {
	if secret.MatchString(strings.ReplaceAll(text, "enhanced-hash-key", "")) {
		return "(not shown, as it may hold a secret)"
	}
	return fmt.Sprintf("%.160s", text)
}

// Unknown records a QoS line that was not understood.
func (in *Input) Unknown(l Line) {
	if in.unknown == nil {
		in.unknown = map[Source]string{}
	}
	if _, ok := in.unknown[l.From]; !ok {
		in.Claim(l.From)
		in.unknown[l.From] = l.From.Say("not understood: %s", quote(l.Text))
	}
}

// Hostname records the device's name, which only a whole configuration has.
func (in *Input) Hostname(name string, from Source) {
	in.Whole = true
	if in.hostname.Said() && in.hostname.V != name {
		in.Fail(from, "%.60s is another switch than %s, %.60s: %s", name, in.hostname.From.Place(), in.hostname.V, oneAtATime)
	}
	in.hostname = Of(name, from)
}

// Absent is the source of something that the files show not to be there.
func (in *Input) Absent(why string) Source { return Source{File: in.Files[0].Name, Note: why} }

// Define records a profile that does nothing until it is applied.
func (in *Input) Define(kind, name string, from Source) {
	in.Claim(from)
	if in.byName == nil {
		in.byName = map[[2]string]*profile{}
	}
	if key := [2]string{kind, name}; in.byName[key] == nil {
		in.byName[key] = &profile{kind: kind, name: name, from: from}
		in.profiles = append(in.profiles, in.byName[key])
	}
}

// Describe records the curves of a profile, from a port that has nothing else.
func (in *Input) Describe(kind, name string, p *Port) {
	var curves []string
	for q, queue := range p.Queues {
		if queue.Mark != nil {
			curves = append(curves, fmt.Sprintf("queue %d: %v", q, queue.Mark))
		}
	}
	if curves != nil {
		in.byName[[2]string{kind, name}].curves = " (" + strings.Join(curves, "; ") + ")"
	}
}

// Defines reports whether there is a profile of this kind.
func (in *Input) Defines(kind string) bool {
	return slices.ContainsFunc(in.profiles, func(p *profile) bool { return p.kind == kind })
}

// Use records that a profile is applied. One that the files lack is a fault,
// since it may hold anything.
func (in *Input) Use(kind string, name Value[string]) bool {
	p := in.byName[[2]string{kind, name.V}]
	if p == nil {
		if name.Said() {
			in.Undefined(kind, name)
		}
		return false
	}
	p.used = true
	return true
}

// Undefined records the fault of a name that the files use and do not define.
func (in *Input) Undefined(kind string, name Value[string]) {
	in.Fail(name.From, "%s %.60s is used but not defined: add the part of the configuration that defines it", kind, name.V)
}

// Applied is the profile of this kind that the user asked for, or else bound.
func (in *Input) Applied(kind string, bound Value[string]) Value[string] {
	for _, name := range in.Apply {
		if p := in.byName[[2]string{kind, name}]; p != nil {
			return Of(name, p.from)
		}
	}
	return bound
}

// Finish returns the warnings, or the first fault.
func (in *Input) Finish() ([]string, error) {
	in.oneDevice()
	var names []string
	warnings := in.warnings
	for _, p := range in.profiles {
		names = append(names, p.name)
		if !p.used {
			warnings = append(warnings, p.from.Say("%s %.60s%s is applied to no port, so it has no effect; --apply %.60[2]s reads it as if it were", p.kind, p.name, p.curves))
		}
	}
	for _, name := range in.Apply {
		if !slices.Contains(names, name) {
			in.Fail(in.Absent(""), "no profile is named %q; the profiles are: %s", name, Some(names))
		}
	}
	for _, from := range slices.SortedFunc(maps.Keys(in.unknown), func(a, b Source) int {
		if a.File != b.File {
			return strings.Compare(a.File, b.File)
		}
		return cmp.Or(a.Line-b.Line, a.Item-b.Item)
	}) {
		warnings = append(warnings, in.unknown[from])
	}
	return warnings, in.err
}
