package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
	"rocelab/lab/internal/judge/advice"
)

// Thresholds is an ECN curve in bytes.
type Thresholds struct {
	Kmin, Kmax units.Bytes
	Pmax       units.Probability
}

// PasteOptions says where on a switch the thresholds go.
type PasteOptions struct {
	System System
	// Queue is the number of the egress queue.
	Queue int
	// Port is empty for an example port, and Profile for the name ROCE-ECN.
	Port, Profile string
	// QueueBuffer is the size to which Junos's percentages refer. Junos needs it.
	QueueBuffer units.Bytes
}

// Snippet is a curve in a switch's own syntax.
type Snippet struct {
	// Text is the lines to paste.
	Text string
	// Rounded is the curve that Text sets, and that importing Text gives.
	Rounded Thresholds
	// Notes name each value that was rounded, and say what to edit before pasting.
	Notes []string
}

// System is a switch's operating system.
type System string

// The systems.
const (
	SONiC   System = "sonic"
	Junos   System = "junos"
	Cumulus System = "cumulus"
	AOSCX   System = "aoscx"
	NXOS    System = "nxos"
	EOS     System = "eos"
)

// Systems lists them all.
func Systems() (all []System) {
	for _, format := range switches {
		all = append(all, System(format.Name))
	}
	return all
}

const newProfile = "ROCE-ECN"

var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w./:*-]{0,63}$`)

// Paste writes thresholds as the lines that set them on a switch, rounded to
// the nearest that its units allow.
func Paste(t Thresholds, o PasteOptions) (Snippet, error) {
	i := slices.Index(Systems(), o.System)
	profile := cmp.Or(o.Profile, newProfile)
	switch {
	case i < 0:
		return Snippet{}, fmt.Errorf("there is no switch system %q: want one of %s", o.System, advice.Either(Systems()))
	case o.Queue < 0 || o.Queue >= qos.Queues:
		return Snippet{}, fmt.Errorf("queue %d is not from 0 to %d", o.Queue, qos.Queues-1)
	case !plainName.MatchString(profile), o.Port != "" && !plainName.MatchString(o.Port):
		return Snippet{}, errors.New("the name of a port or a profile may hold only letters, digits and ./:*_-")
	}
	p, s, err := round(t, switches[i], o.QueueBuffer)
	if err != nil {
		return Snippet{}, err
	}
	p.Queue, p.Profile, p.Port = o.Queue, profile, o.Port
	text, notes := switches[i].Paste(p)
	s.Text, s.Notes = text, append(s.Notes, notes...)
	return s, nil
}

// round gives a curve in a format's units, and a snippet that lacks only its text.
func round(t Thresholds, format *qos.Format, queueBuffer units.Bytes) (qos.Paste, Snippet, error) {
	if t.Kmin < 0 || t.Kmin > t.Kmax || t.Kmax > units.GB || !(t.Pmax > 0 && t.Pmax <= 1) {
		return qos.Paste{}, Snippet{}, fmt.Errorf("kmin %v, kmax %v and pmax %v are not a curve that a switch takes", t.Kmin, t.Kmax, t.Pmax)
	}

	// A step is size/per bytes.
	size, per, unit := format.Step, units.Bytes(1), "whole kbytes"
	if format.Step == 0 {
		size, per, unit = queueBuffer, 100, fmt.Sprintf("whole percent of a %v queue buffer", queueBuffer)
		if size < t.Kmax || size < 100 {
			return qos.Paste{}, Snippet{}, fmt.Errorf("%s sets thresholds in percent of the queue's buffer: give a size for it that is at least kmax %v", format.Title, t.Kmax)
		}
	}
	steps := func(n units.Bytes) int64 { return int64((n*per + size/2) / size) }
	p := qos.Paste{Min: steps(t.Kmin), Max: max(steps(t.Kmax), 1), Percent: max(int(math.Round(100*float64(t.Pmax))), 1), Profile: newProfile}
	if format.Step == 0 {
		// Junos wants the first level below the last, and the last below 100.
		p.Max = min(p.Max, 99)
		p.Min = min(p.Min, p.Max-1)
	} else {
		p.Min = max(p.Min, 1)
	}

	s := Snippet{Rounded: Thresholds{units.Bytes(p.Min) * size / per, units.Bytes(p.Max) * size / per, units.Probability(p.Percent) / 100}}
	if format.Step == units.Byte {
		unit = "no threshold of zero"
	}
	rounded := func(name string, from, to fmt.Stringer, unit string) {
		if from != to {
			s.Notes = append(s.Notes, fmt.Sprintf("%s %v becomes %v: %s takes %s", name, from, to, format.Title, unit))
		}
	}
	rounded("kmin", t.Kmin, s.Rounded.Kmin, unit)
	rounded("kmax", t.Kmax, s.Rounded.Kmax, unit)
	rounded("pmax", t.Pmax, s.Rounded.Pmax, "whole percent, from 1")
	return p, s, nil
}
