package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/mapping"
	"rocelab/lab/importer/internal/qos"
)

// Config is one switch's own files, as Load read them.
type Config struct {
	format *qos.Format
	// input is as it was before it was read.
	input qos.Input
	facts mapping.Facts
	// ports has them all, and chosen those that the scenario stands for.
	ports, chosen []*qos.Port
}

// System is the switch's.
func (c *Config) System() System { return System(c.format.Name) }

// Name lists its files.
func (c *Config) Name() string {
	var names []string
	for _, f := range c.input.Files {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ")
}

// read takes some files afresh, with the switch's options.
func (c *Config) read(files []*qos.File) (*qos.Input, []*qos.Port) {
	in := c.input
	in.Files = files
	in.FindPlatform()
	ports := c.format.Read(&in)
	in.FinishBalance(c.format.Title)
	return &in, ports
}

// Edit writes the lines that give thresholds to the queue that holds a scenario's priority, by the switch's own names.
// It imports the files with those lines after them, and fails unless that curve alone has changed.
// Junos's percentages refer to pool, unless the files were read with a queue-buffer.
func (c *Config) Edit(t Thresholds, priority int, pool units.Bytes) (Snippet, error) {
	if priority < 0 || priority >= wire.Priorities {
		return Snippet{}, fmt.Errorf("priority %d is not from 0 to %d", priority, wire.Priorities-1)
	}
	p, s, err := round(t, c.format, c.facts.QueueBuffer.Or(qos.Value[units.Bytes]{V: pool}).V)
	if err != nil {
		return Snippet{}, err
	}
	if c.format.Step == 0 && !c.facts.QueueBuffer.Said() {
		s.Notes = append(s.Notes, fmt.Sprintf("the percentages are of the queue's buffer, here taken to be the whole pool of %v; if it is not, give FILE,queue-buffer=SIZE", pool))
	}
	var targets []qos.Target
	for _, port := range c.chosen {
		q := mapping.QueueOf(port, priority)
		if q < 0 {
			return Snippet{}, fmt.Errorf("%s has no queue for priority %d", c.Name(), priority)
		}
		targets = append(targets, qos.Target{Port: port.Name, Number: q, Queue: port.Queues[q]})
	}
	failure := fmt.Errorf("queue %d has no scheduler or queuing policy that a curve could go in; add one", targets[0].Number)
	for _, edit := range c.format.Edit(p, targets) {
		also, err := c.verify(edit.Text, p, targets)
		if failure = err; err == nil {
			s.Text, s.Notes = edit.Text, slices.Concat(s.Notes, edit.Notes, also)
			return s, nil
		}
	}
	return Snippet{}, fmt.Errorf("%s: %w", c.Name(), failure)
}

// verify reads the files and then text, and compares every port with what it was.
// A profile is one curve, so the same queue of other ports may follow it, and so may other lossless queues.
func (c *Config) verify(text string, p qos.Paste, targets []qos.Target) (notes []string, err error) {
	in, after := c.read(append(slices.Clone(c.input.Files), qos.NewFile("the lines", text)))
	warnings, err := in.Finish()
	if i := slices.IndexFunc(warnings, func(w string) bool { return strings.HasPrefix(w, "the lines:") }); i >= 0 && err == nil {
		err = errors.New(warnings[i])
	}
	if err != nil {
		return nil, fmt.Errorf("the lines that would set the curve cannot be read after it: %w", err)
	} else if len(after) != len(c.ports) {
		return nil, errors.New("the lines that would set the curve name a port that it does not")
	}
	depth := func(steps int64) qos.Value[qos.Depth] {
		if c.format.Step == 0 {
			return qos.Value[qos.Depth]{V: qos.Depth{Percent: int(steps)}}
		}
		return qos.Value[qos.Depth]{V: qos.Depth{Bytes: units.Bytes(steps) * c.format.Step}}
	}
	wanted := (&qos.Curve{Min: depth(p.Min), Max: depth(p.Max), Percent: qos.Value[int]{V: p.Percent}}).String()
	queueOf := map[string]int{}
	for _, t := range targets {
		queueOf[t.Port] = t.Number
	}
	var otherPorts, otherQueues []string
	for i, was := range c.ports {
		is := *after[i]
		own, isChosen := queueOf[was.Name]
		if !isChosen {
			own = targets[0].Number
		}
		for q, old := range was.Queues {
			now := &is.Queues[q]
			where := strings.TrimSuffix(fmt.Sprintf("queue %d of %s", q, was.Name), " of ")
			switch mark := describe(now.Mark); {
			case isChosen && q == own && mark != wanted:
				return nil, fmt.Errorf("something outranks the lines that would set the curve, and leaves %s with %s", where, mark)
			case mark == describe(old.Mark), isChosen && q == own:
			case mark != wanted, describe(old.Mark) != describe(targets[0].Mark), q != own && (old.Mark == nil || !isLossless(was, q)):
				return nil, fmt.Errorf("the lines that would set the curve would also change %s, from %s to %s; give RoCE's queue a profile of its own first", where, describe(old.Mark), mark)
			case q != own:
				otherQueues = append(otherQueues, fmt.Sprint(q))
			default:
				otherPorts = append(otherPorts, was.Name)
			}
			// Cumulus has one curve for marks and early drops.
			if describe(now.Drop) != describe(old.Drop) && (old.Drop != old.Mark || now.Drop != now.Mark) {
				return nil, fmt.Errorf("the lines that would set the curve would also change the early drop of %s, from %s to %s", where, describe(old.Drop), describe(now.Drop))
			}
			now.Mark, now.Drop = old.Mark, old.Drop
		}
		if is.Marking = was.Marking; is.Name != was.Name || c.settings(&is) != c.settings(was) {
			return nil, fmt.Errorf("the lines that would set the curve would also change other settings of the port %s", was.Name)
		}
	}
	if slices.Sort(otherQueues); otherQueues != nil {
		notes = append(notes, "the profile also serves lossless queue "+strings.Join(slices.Compact(otherQueues), ", ")+", which gets the same curve")
	}
	if otherPorts != nil {
		notes = append(notes, "the same queue of these other ports gets the curve too: "+qos.Some(otherPorts))
	}
	return append(notes, fmt.Sprintf("imported after %s, these lines set queue %d to %s, and change no other setting that rocelab reads", c.Name(), targets[0].Number, wanted)), nil
}

func describe(c *qos.Curve) string {
	if c == nil {
		return "no curve"
	}
	return c.String()
}

func isLossless(p *qos.Port, queue int) bool {
	return slices.ContainsFunc(p.Classes[:], func(c qos.Class) bool {
		return c.Queue == queue && c.Priority != qos.NoPriority && p.PFC.V.Has(wire.Priority(c.Priority))
	})
}

// settings is all that a port gives a scenario, and the queues that its classes lead to.
func (c *Config) settings(p *qos.Port) string {
	text, _ := mapping.Switch("", p, c.facts).Node.MarshalJSON()
	return fmt.Sprint(string(text), p.Classes)
}
