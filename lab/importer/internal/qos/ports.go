package qos

import (
	"regexp"
	"strconv"
	"strings"
)

// MaxPorts bounds the ports of one device.
const MaxPorts = 4096

const (
	maxExpanded   = 200_000
	maxStatements = 5_000_000
)

var (
	portRange = regexp.MustCompile(`^(.*?)(\d{1,6})-((?:.*\D)?)(\d{1,6})$`)
	// laneRange is EOS's range over cages, as in Ethernet1/1-32/1.
	laneRange  = regexp.MustCompile(`^(.*\D)?(\d{1,6})(/\d+)-(\d{1,6})(/\d+)$`)
	portNumber = regexp.MustCompile(`^\d+(-\d+)?$`)
	cage       = regexp.MustCompile(`^\d+/\d+(-[\d/]+)?$`)
)

// Ports expands names such as Ethernet1/1-4,7, Ethernet1/1-8/1, swp1-swp4 or 1/1/1-1/1/4.
func (in *Input) Ports(v Value[string]) []string {
	var names []string
	stem := ""
	for part := range strings.SplitSeq(v.V, ",") {
		if part = strings.TrimSpace(part); portNumber.MatchString(part) {
			part = stem + part
		} else if cage.MatchString(part) {
			part = strings.TrimRight(stem, "0123456789/") + part
		}
		m, lane := portRange.FindStringSubmatch(part), ""
		if m != nil && !strings.HasSuffix(m[1], m[3]) {
			if m = laneRange.FindStringSubmatch(part); m != nil && m[3] == m[5] {
				lane = m[3]
			} else {
				m = nil
			}
		}
		if m == nil {
			names, stem = append(names, part), strings.TrimRight(part, "0123456789")
			continue
		}
		stem = m[1]
		first, _ := strconv.Atoi(m[2])
		last, _ := strconv.Atoi(m[4])
		if last < first || len(names)+last-first >= MaxPorts {
			in.Fail(v.From, "%.40s is not a rising range of at most %d ports", part, MaxPorts)
			return nil
		}
		if !in.expand(last-first, v.From) {
			return nil
		}
		for n := first; n <= last; n++ {
			names = append(names, stem+strconv.Itoa(n)+lane)
		}
	}
	return names
}

func (in *Input) expand(n int, from Source) bool {
	if in.expanded += n; in.expanded > maxExpanded {
		in.Fail(from, "the ranges of ports stand for more names and lines than the limit of %d", maxExpanded)
	}
	return in.expanded <= maxExpanded
}

// Interfaces returns the blocks of the ports that an interface's heading names.
// physical gives a port's full name, and nothing for any other interface.
func (in *Input) Interfaces(heading Value[string], ports *Table[[]Line], physical func(string) string) (blocks []*[]Line) {
	for _, name := range in.Ports(heading) {
		if full := physical(name); full != "" && in.Fits(len(ports.Names)) {
			blocks = append(blocks, ports.At(full))
		} else if i := strings.LastIndex(name, "-"); i > 0 && physical(name[:i]) != "" {
			in.Fail(heading.From, "which ports %.40s stands for depends on the switch: list them, or import `show running-config`", name)
		}
	}
	return blocks
}

// Spread adds a line to each block that its heading names.
func (in *Input) Spread(l Line, blocks []*[]Line) {
	if len(blocks) < 2 || in.expand(len(blocks)-1, l.From) {
		for _, lines := range blocks {
			*lines = append(*lines, l)
		}
	}
}

// Fits reports whether a device may have this many ports, and fails if not.
func (in *Input) Fits(ports int) bool {
	if ports > MaxPorts {
		in.Fail(in.Absent(""), "more than %d ports", MaxPorts)
	}
	return ports <= MaxPorts
}

// Build makes the ports of these names, or one with no name if there are none.
func (in *Input) Build(names []string, port func(name string) *Port) []*Port {
	if len(names) == 0 || !in.Fits(len(names)) {
		names = []string{""}
	}
	var ports []*Port
	const sample = 16
	before := in.statements
	for _, name := range names {
		// The first ports foretell the rest, so that a refusal need not wait for them.
		if ports = append(ports, port(name)); (in.statements-before)*len(names)/max(len(ports), min(sample, len(names))) > maxStatements {
			in.Fail(in.Absent(""), "its ports times the lines that apply to each are above the limit of %d: keep only some of the ports", maxStatements)
		}
		if in.err != nil {
			break
		}
	}
	return ports
}

var shortName = regexp.MustCompile(`(?i)^(e|po)[a-z-]*(\d[\d/]*)$`)

// LongName suits Interfaces on EOS and NX-OS. It undoes abbreviations such as
// Et1 and Po3, where channel is the system's spelling of a port channel.
func LongName(channel string) func(string) string {
	return func(name string) string {
		switch m := shortName.FindStringSubmatch(name); {
		case m == nil:
			return ""
		case len(m[1]) == 1:
			return "Ethernet" + m[2]
		default:
			return channel + m[2]
		}
	}
}
