// Package qos is the neutral description of a device's QoS settings, and what
// the readers of each format share.
package qos

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Source says where a value came from. The zero Source marks a value of which
// the files say nothing.
type Source struct {
	File string
	// Line is zero for something that the file shows to be absent.
	Line int
	// Item tells apart the statements of one line.
	Item int
	// Assumed marks a value that no file states: a system's default.
	Assumed bool
	Note    string
}

// Default is the source of a value that a system has until it is configured.
func Default(system string) Source { return Source{Assumed: true, Note: system + " default"} }

// Said reports whether there is a value at all.
func (s Source) Said() bool { return s != Source{} }

// With is s with another note.
func (s Source) With(format string, args ...any) Source {
	s.Note = fmt.Sprintf(format, args...)
	return s
}

// Place is FILE:LINE, or as much of it as is known.
func (s Source) Place() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Say puts the place before a message.
func (s Source) Say(format string, args ...any) string {
	if s.File == "" {
		return fmt.Sprintf(format, args...)
	}
	return s.Place() + ": " + fmt.Sprintf(format, args...)
}

// Value is a setting and where it came from.
type Value[T any] struct {
	V    T
	From Source
}

// Of makes a Value.
func Of[T any](v T, from Source) Value[T] { return Value[T]{v, from} }

// Said reports whether there is a value at all.
func (v Value[T]) Said() bool { return v.From.Said() }

// Or is v if it was said, and other if not.
func (v Value[T]) Or(other Value[T]) Value[T] {
	if v.Said() {
		return v
	}
	return other
}

// Depth is a queue's depth in the unit that the file uses. At most one field is set.
type Depth struct {
	Bytes    units.Bytes
	Segments int
	Drain    units.Time
	// Percent is of the queue's own buffer.
	Percent int
}

func (d Depth) String() string {
	switch {
	case d.Segments != 0:
		return fmt.Sprintf("%d segments", d.Segments)
	case d.Drain != 0:
		return d.Drain.String()
	case d.Percent != 0:
		return fmt.Sprintf("%d%%", d.Percent)
	}
	return d.Bytes.String()
}

// Curve marks or drops with a probability that rises from Min to Max.
type Curve struct {
	Min, Max Value[Depth]
	// Percent is the probability at Max.
	Percent Value[int]
	// Lacks, if set, says why the file does not give the numbers.
	Lacks string
	// Averaging holds the words of its line that say how the depth is averaged, each after a space.
	Averaging string
}

func (c *Curve) String() string {
	if c.Lacks != "" {
		return "unknown thresholds"
	}
	return fmt.Sprintf("%v to %v at %d%%", c.Min.V, c.Max.V, c.Percent.V)
}

// Queues is how many unicast queues a port has, and Classes how many internal
// classes may lead to them.
const (
	Queues  = 8
	Classes = 16
)

// Class is what a device makes of a DSCP or PCP: SONiC's traffic class,
// Cumulus's switch priority, NX-OS's qos-group.
type Class struct {
	Queue int
	// Priority is the PFC priority that pauses the class, or NoPriority.
	Priority int
}

// NoPriority is the Priority of a class that no pause frame names.
const NoPriority = -1

// Queue is an egress queue.
type Queue struct {
	Mark, Drop *Curve
	// Share is unsaid for a queue with no scheduler.
	Share Value[Share]
	// Site is where the files set its marking, or would.
	Site Site
}

// Share is a queue's claim on its link.
type Share struct {
	Strict bool
	// Weight is a percentage of the link, or if Relative is set, counts only
	// against the other queues'.
	Weight   float64
	Relative bool
}

// Trust names the field that classifies a frame.
type Trust string

// The fields. A device that trusts both goes by DSCP, which all RoCEv2 has.
const (
	DSCP Trust = "dscp"
	PCP  Trust = "pcp"
)

// Watchdog is a PFC watchdog that is on.
type Watchdog struct {
	Detect, Restore, Poll Value[units.Time]
	// Action is drop, forward or alert.
	Action Value[string]
}

// Port holds the settings in force on one port, with every binding followed.
type Port struct {
	// Name is empty where the files name no port.
	Name string
	// Bound is false for a port that is shut, or has no QoS of its own.
	Bound bool

	Speed  Value[units.Rate]
	Metres Value[int]

	Trust Value[Trust]
	// DSCP and PCP hold indexes into Classes.
	DSCP    [64]Value[int]
	PCP     [wire.Priorities]Value[int]
	Classes [Classes]Class
	Queues  [Queues]Queue

	// Routes holds the lines that give each class its queue and priority.
	Routes [Classes][]Source

	// Marking is said if the files show where ECN would be set, so that a
	// queue with no curve is known not to mark.
	Marking Source
	PFC     Value[wire.PrioritySet]
	// Watchdog holds nil for one that is off.
	Watchdog Value[*Watchdog]

	Pool, PauseAt, ResumeAt, Headroom, LossyLimit Value[units.Bytes]
	// SharedHeadroom is zero, and said, where the files show that there is none.
	SharedHeadroom, Reserved Value[units.Bytes]
	Alpha, LossyAlpha        Value[float64]

	// Congestion holds a NIC's DCQCN and CNP settings under their scenario keys.
	Congestion []Setting

	// Notes are the warnings that matter only if this port is the one read.
	Notes []string
	Trail
}

// Setting is a scenario key below nic, such as dcqcn.ai, and its value.
type Setting struct {
	Key   string
	Value Value[string]
}

// NewPort is a port on which class, queue and priority have the same number.
func NewPort(name string) *Port {
	p := &Port{Name: name}
	for c := range p.Classes {
		p.Classes[c] = Class{Queue: c, Priority: c}
		if c >= Queues {
			p.Classes[c] = Class{Priority: NoPriority}
		}
	}
	return p
}

// Note adds a warning about this port.
func (p *Port) Note(from Source, format string, args ...any) {
	p.Notes = append(p.Notes, from.Say(format, args...))
}

// Route sends a class to a queue.
func (p *Port) Route(class, queue int, from Source) {
	p.Classes[class].Queue, p.Routes[class] = queue, []Source{from}
}

// Lossless turns PFC on for one more priority.
func (p *Port) Lossless(priority int, from Source) {
	if p.PFC.V == 0 {
		p.PFC.From = from
	}
	p.Keep(from)
	p.PFC.V |= wire.Priority(priority).Set()
}

// RoCEDSCP is the DSCP of RoCE data in the NIC guides, and a scenario's default.
const RoCEDSCP = 26

// RoCEClass is the class of such data, by the field that the port trusts and the NICs' usual map.
func (p *Port) RoCEClass() int {
	class := p.DSCP[RoCEDSCP]
	if p.Trust.V == PCP {
		class = p.PCP[RoCEDSCP/8]
	}
	if !class.Said() {
		return RoCEDSCP / 8
	}
	return class.V
}

// FillMaps gives each DSCP and PCP that has no class yet the one that goes
// with its top three bits.
func (p *Port) FillMaps(classes [wire.Priorities]int, from Source) {
	for dscp := range p.DSCP {
		p.DSCP[dscp] = p.DSCP[dscp].Or(Of(classes[dscp/8], from))
	}
	for pcp := range p.PCP {
		p.PCP[pcp] = p.PCP[pcp].Or(Of(classes[pcp], from))
	}
}

// Default maps, for FillMaps. IEEE 802.1Q ranks priority 1 below priority 0,
// which some systems follow by swapping the two.
var (
	InOrder = [wire.Priorities]int{0, 1, 2, 3, 4, 5, 6, 7}
	Swapped = [wire.Priorities]int{1, 0, 2, 3, 4, 5, 6, 7}
)

// PauseByPCP has each lossless priority pause the class that the PCP of the
// same number maps to, or by default would.
func (p *Port) PauseByPCP(defaults [wire.Priorities]int) {
	for class := range p.Classes {
		p.Classes[class].Priority = NoPriority
	}
	for pcp, class := range defaults {
		if p.PCP[pcp].Said() {
			class = p.PCP[pcp].V
		}
		if p.PFC.V.Has(wire.Priority(pcp)) {
			p.Classes[class].Priority = pcp
			p.Keep(p.PCP[pcp].From)
		}
	}
}

// TrustNothing puts every frame in one class.
func (p *Port) TrustNothing(class int, from Source) {
	p.Trust = Of(DSCP, from.With("the port trusts nothing, so every DSCP has one priority"))
	p.DSCP, p.PCP = [64]Value[int]{}, [wire.Priorities]Value[int]{}
	p.FillMaps([wire.Priorities]int{class, class, class, class, class, class, class, class}, from)
}

// Format is one family of files.
type Format struct {
	// Name is the word for flags, and Title the one for sentences.
	Name, Title string
	NIC         bool
	// Score counts the signs that a file is of this format.
	Score func(*File) int
	// Read returns every port of one device. It reports faults to the Input.
	Read func(*Input) []*Port
	// Paste writes the lines that set a curve. It is nil for a NIC.
	Paste func(Paste) (text string, notes []string)
	// Edit writes the ways to give that curve to queues that were read, the most direct first. It is nil for a NIC.
	Edit func(Paste, []Target) []Edit
	// Step is the unit of the thresholds that Paste writes, and zero for a
	// percentage of the queue's buffer.
	Step units.Bytes
}

// Paste is a curve to be written in a system's own syntax.
type Paste struct {
	// Min and Max are counted in the format's Step.
	Min, Max int64
	Percent  int
	Queue    int
	Profile  string
	// Port is empty for the format's own example.
	Port string
}
