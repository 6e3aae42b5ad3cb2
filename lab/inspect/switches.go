package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/result"
)

// SwitchPort is what one port of a switch counted. A figure is nil where the dumps lack it, or the switch was cleared between them.
type SwitchPort struct {
	Switch string `json:"switch"`
	Port   string `json:"port"`
	// Peer is what it is cabled to, if that is known.
	Peer           string  `json:"peer"`
	Packets        *uint64 `json:"tx_packets"`
	CEMarked       *uint64 `json:"ce_marked"`
	PausesReceived *uint64 `json:"pause_frames_received"`
	PausesSent     *uint64 `json:"pause_frames_sent"`
	Drops          *uint64 `json:"drops"`
	Storms         *uint64 `json:"watchdog_detections"`
	// Reading is what its marks and pauses say together, in a few words. It is empty for a port where none rose.
	Reading string `json:"reading"`
}

// fabric is the working behind the switches' part of Counters.
type fabric struct {
	*session
	options   Options
	sinceBoot bool
	ports     []*switchPort
	origins   []*origin
	findings  findings
}

// explain reads the counters of switches, and with them those of any NICs in the same files.
func (s *session) explain(o Options) (*Counters, error) {
	hosts, err := s.hosts()
	if err != nil {
		return nil, err
	}
	f := &fabric{session: s, options: o, sinceBoot: true}
	for _, sw := range s.switches {
		sw.survey()
		f.ports, f.sinceBoot = append(f.ports, sw.ports...), f.sinceBoot && !sw.twice
	}
	if s.counters == 0 {
		return nil, errors.New("the switches' tables hold no count: they are empty, all N/A, or only LLDP's; add each switch's PFC and queue counters")
	}
	out := &Counters{Schema: schema, SinceBoot: f.sinceBoot, Changes: []Change{}}
	if err := f.measure(out); err != nil {
		return nil, err
	}
	if o.Cabling != nil {
		if err := f.cableFrom(o.Cabling); err != nil {
			return nil, err
		}
	}
	f.join(hosts)
	f.trace()

	for _, origin := range f.origins {
		out.PauseOrigins = append(out.PauseOrigins, origin.public())
	}
	readings := f.readings()
	for _, p := range f.ports {
		out.SwitchPorts = append(out.SwitchPorts, SwitchPort{
			Switch: p.owner.name, Port: p.name, Peer: p.peer, Packets: p.packets.figure(), CEMarked: p.marks.figure(),
			PausesReceived: p.received.figure(), PausesSent: p.sent.figure(), Drops: p.drops.figure(), Storms: p.storms.figure(), Reading: readings[p],
		})
	}
	if o.Interval != 0 {
		out.Interval = new(result.NanosOf(o.Interval))
	}
	if out.Verdict, out.Summary = f.verdict(); f.sinceBoot {
		out.Summary += " These are totals since boot or the last clearing."
	}
	f.diagnose(hosts)
	if err := f.addHosts(out, hosts); err != nil {
		return nil, err
	}
	out.Findings = f.findings.sorted()
	return out, nil
}

func (f *fabric) measure(out *Counters) error {
	var lossless []queue
	rose, fell := false, false
	for _, p := range f.ports {
		device := p.label()
		for _, s := range p.series {
			p.owner.measure(s, f.sinceBoot)
			signal := s.meaning == pausesReceived || s.meaning == pausesSent || s.meaning == marked || s.meaning == stalls
			if signal && s.rise.rose() && s.queue >= 0 && !slices.Contains(lossless, s.queue) {
				lossless = append(lossless, s.queue)
			}
			change := Change{Device: device, Name: s.label(), Meaning: s.meaning, Before: s.first, After: s.last, Rise: s.rise.figure()}
			if f.sinceBoot {
				change.Before = 0
			} else if !p.owner.paired(s.earliest, s.latest) {
				continue
			}
			rose, fell = rose || change.After > change.Before, fell || change.After < change.Before
			out.Changes = append(out.Changes, change)
		}
	}
	if fell && !rose {
		return errors.New("the switches' counters only fall; give the earlier dump first, or if they were cleared in between, give the later one alone")
	}
	for _, p := range f.ports {
		p.total(lossless, f.sinceBoot)
	}
	return nil
}

// gravity orders the verdicts, worst first.
var gravity = []result.Verdict{result.Lossy, result.PFCBound, Unanswered, Unknown, result.Healthy, result.Uncongested}

// addHosts judges each host as it would be alone.
func (f *fabric) addHosts(out *Counters, hosts []*hostDumps) error {
	figures := func(c *Counters) []**uint64 {
		return []**uint64{&c.CEPackets, &c.CNPsSent, &c.CNPsHandled, &c.PausesReceived, &c.PausesSent, &c.NAKs}
	}
	first := true
	for _, h := range hosts {
		before, after := h.dumps[0], h.dumps[len(h.dumps)-1]
		if before == after && !f.sinceBoot {
			f.findings.add(result.Warning, seen.CounterMissing, fmt.Sprintf("%s is in one dump only, so its NICs are left out.", h.name), "Dump every device twice.")
			continue
		} else if before == after {
			before = nil
		}
		c, err := compare(before, after, f.options.Interval)
		if err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
		for i, figure := range figures(c) {
			switch total := figures(out)[i]; {
			case first || *figure == nil:
				*total = *figure
			case *total != nil:
				**total = plus(**total, **figure)
			}
		}
		first = false
		for _, change := range c.Changes {
			change.Device = h.name + ":" + cmp.Or(change.Device, "nic")
			out.Changes = append(out.Changes, change)
		}
		for _, finding := range c.Findings {
			if finding.Code != seen.SinceBoot {
				finding.Message = "On " + h.name + ": " + finding.Message
				f.findings = append(f.findings, finding)
			}
		}
		if slices.Index(gravity, c.Verdict) < slices.Index(gravity, out.Verdict) {
			out.Verdict, out.Summary = c.Verdict, fmt.Sprintf("On %s: %s At the switches: %s", h.name, c.Summary, out.Summary)
		}
	}
	return nil
}
