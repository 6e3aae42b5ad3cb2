package text

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/inspect"
	"rocelab/lab/result"
)

// How many rows a table has, and places a finding, unless all are asked for.
const (
	inspectedRows   = 20
	inspectedPlaces = 4
)

// inspection is a page of inspect's output being built.
type inspection struct {
	strings.Builder
	all bool
}

// Capture writes what captures showed.
func Capture(w io.Writer, c *inspect.Capture, all bool) error {
	p := &inspection{all: all}
	fmt.Fprintf(p, "frames %d in %s, RoCEv2 %d, ICRC errors %d", c.Frames, nanos(c.Duration), c.RoCEFrames, c.ICRCErrors)
	if c.ICRCUnchecked > 0 {
		fmt.Fprintf(p, " (%d unchecked)", c.ICRCUnchecked)
	}
	fmt.Fprintf(p, "\nCE %d, CNPs %d, NAKs %d, pause frames %d", c.CEPackets, c.CNPs, c.NAKs, c.PauseFrames)
	if c.ResumeFrames > 0 {
		fmt.Fprintf(p, " (%d of them to resume)", c.ResumeFrames)
	}
	p.WriteString("\n")
	if c.Truncated {
		p.WriteString("The capture is incomplete: these are the results so far.\n")
	}
	p.flows(c.Flows)
	p.pauses(c.Pauses)
	for _, d := range c.DCBX {
		p.dcbx(d)
	}
	p.findings(c.Findings)
	_, err := io.WriteString(w, p.String())
	return err
}

// CounterDumps writes what changed between two dumps.
func CounterDumps(w io.Writer, c *inspect.Counters, all bool) error {
	p := &inspection{all: true}
	switches := len(c.SwitchPorts) > 0
	if switches {
		p.all = all
		p.WriteString(Wrap(fmt.Sprintf("%s: %s", c.Verdict, c.Summary), "") + "\n")
		p.switchPorts(c)
	} else {
		fmt.Fprintf(p, "%s: %s\n\n", c.Verdict, c.Summary)
		fmt.Fprintf(p, "marks   CE received %s, CNPs sent %s, CNPs handled %s\n", rise(c.CEPackets), rise(c.CNPsSent), rise(c.CNPsHandled))
		fmt.Fprintf(p, "pauses  received %s, sent %s\n", rise(c.PausesReceived), rise(c.PausesSent))
	}
	heading := "device\tcounter\tbefore\tafter\trise"
	if c.Interval != nil {
		heading += "\ta second"
	}
	var rows []string
	for _, n := range c.Changes {
		if !all && (switches || n.Before == n.After) {
			continue
		}
		row := fmt.Sprintf("%s\t%s\t%d\t%d\t%s", cmp.Or(n.Device, "-"), n.Name, n.Before, n.After, rise(n.Rise))
		if c.Interval != nil && n.Rise != nil {
			row += fmt.Sprintf("\t%.1f", float64(*n.Rise)*1e9/float64(max(*c.Interval, 1)))
		}
		rows = append(rows, row)
	}
	p.table("llrrrr", heading, rows)
	p.findings(c.Findings)
	_, err := io.WriteString(w, p.String())
	return err
}

func rise(n *uint64) string {
	if n == nil {
		return "unknown"
	}
	return fmt.Sprint("+", *n)
}

// switchPorts lists the ports where something happened: first where pauses begin, then along their paths.
func (p *inspection) switchPorts(c *inspect.Counters) {
	place := map[string]int{}
	for _, o := range c.PauseOrigins {
		for _, name := range append([]string{o.Switch + ":" + o.Port}, o.Path...) {
			place[name] = cmp.Or(place[name], len(place)+1)
		}
	}
	rank := func(s inspect.SwitchPort) int { return cmp.Or(place[s.Switch+":"+s.Port], len(place)+1) }
	ports := slices.Clone(c.SwitchPorts)
	slices.SortStableFunc(ports, func(a, b inspect.SwitchPort) int { return cmp.Compare(rank(a), rank(b)) })
	var rows []string
	for _, s := range ports {
		if s.Reading == "" && !p.all {
			continue
		}
		row := s.Switch + ":" + s.Port + "\t" + cmp.Or(s.Peer, "?")
		for _, n := range []*uint64{s.CEMarked, s.PausesReceived, s.PausesSent, s.Drops, s.Storms} {
			if n == nil {
				row += "\t?"
			} else {
				row += fmt.Sprint("\t", *n)
			}
		}
		rows = append(rows, row+"\t"+s.Reading)
	}
	p.table("llrrrrrl", "port\tpeer\tmarks\tpauses in\tout\tdrops\tstorms\treading", rows)
	if quiet := len(ports) - len(rows); quiet > 0 {
		fmt.Fprintf(p, "\n  The dumps show no mark, pause or drop at %d of the %d ports; --all lists them.\n", quiet, len(ports))
	}
}

func (p *inspection) table(align, heading string, rows []string) {
	if len(rows) == 0 {
		return
	}
	shown := rows
	if !p.all {
		shown = rows[:min(len(rows), inspectedRows)]
	}
	cells := [][]string{strings.Split(heading, "\t")}
	for _, row := range shown {
		cells = append(cells, strings.Split(row, "\t"))
	}
	p.WriteString("\n" + Table("  ", align, cells))
	if len(shown) < len(rows) {
		fmt.Fprintf(p, "  and %d more; --all lists them\n", len(rows)-len(shown))
	}
}

func (p *inspection) flows(flows []inspect.Flow) {
	// Trouble comes first, then size, so that a cut table keeps what matters.
	flows = slices.Clone(flows)
	slices.SortStableFunc(flows, func(a, b inspect.Flow) int {
		return cmp.Or(cmp.Compare(b.NAKs+b.Retransmits, a.NAKs+a.Retransmits), cmp.Compare(b.CEPackets+b.CNPs, a.CEPackets+a.CNPs), cmp.Compare(b.Payload, a.Payload))
	})
	dscp := func(c *inspect.Class) string {
		if c == nil {
			return "-"
		}
		return commas(c.DSCPs)
	}
	spread := func(s *inspect.Spread) string {
		if s == nil {
			return "-"
		}
		return fmt.Sprintf("%s / %s / %s (%d)", nanos(s.Min), nanos(s.Median), nanos(s.Max), s.Samples)
	}
	var traffic, cnps []string
	for _, f := range flows {
		traffic = append(traffic, fmt.Sprintf("%s\t%s\t%d\t%s\t%s/%s\t%d\t%d\t%d\t%d\t%d", f.Name, cmp.Or(commas(f.Operations), "-"),
			f.Packets, or(f.Rate, units.Rate.Approx), dscp(f.Class), dscp(f.ReverseClass), f.CEPackets, f.CNPs, f.NAKs, f.Retransmits, f.Reordered))
		if f.CNPs > 0 {
			cnps = append(cnps, fmt.Sprintf("%s\t%s\t%s\t%s", f.Name, dscp(f.CNPClass), spread(f.CNPDelay), spread(f.CNPSpacing)))
		}
	}
	p.table("llrrrrrrrr", "flow\tcarries\tpackets\trate\tDSCP/back\tCE\tCNPs\tNAKs\tretrans\treordered", traffic)
	p.table("lrll", "CNPs about\tDSCP\tdelay min / median / max (n)\tspacing min / median / max (n)", cnps)
}

func commas[T int | inspect.Operation](list []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
}

func (p *inspection) pauses(pauses []inspect.Pause) {
	pauses = slices.Clone(pauses)
	slices.SortStableFunc(pauses, func(a, b inspect.Pause) int { return cmp.Compare(b.PausedMax, a.PausedMax) })
	var rows []string
	for _, s := range pauses {
		priority, paused := "all", "at most "+nanos(s.PausedMax)
		if s.Priority != nil {
			priority = fmt.Sprint(*s.Priority)
		}
		if s.Paused != nil {
			paused = nanos(*s.Paused)
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%d\t%s", strings.TrimSpace(s.From+" "+s.Interface), priority, s.Pauses, s.Resumes, paused))
	}
	p.table("lrrrr", "pauses from\tpriority\tpauses\tresumes\ttime paused", rows)
	if len(pauses) > 0 && pauses[0].Paused == nil {
		p.WriteString("  A pause lasts a number of bit times: give --rate for the exact time.\n")
	}
}

func (p *inspection) dcbx(d inspect.DCBX) {
	willing := map[bool]string{true: " (willing)"}
	fmt.Fprintf(p, "\nDCBX from %s\n", strings.TrimSpace(d.From+" "+d.System))
	if d.PFC != nil {
		fmt.Fprintf(p, "  PFC on priority %s%s\n", cmp.Or(commas(d.PFC.Priorities), "none"), willing[d.PFC.Willing])
	}
	for i, e := range []*inspect.ETS{d.ETS, d.RecommendedETS} {
		if e == nil {
			continue
		}
		fmt.Fprintf(p, "  %s%s\n", [...]string{"ETS", "ETS recommended"}[i], willing[e.Willing])
		for class := range 16 { // the field has four bits
			var priorities []int
			for priority, c := range e.TrafficClass {
				if c == class {
					priorities = append(priorities, priority)
				}
			}
			share := "reserved"
			if class < len(e.Algorithm) {
				if share = string(e.Algorithm[class]); share == "ets" {
					share = fmt.Sprint(e.BandwidthPercent[class], "%")
				}
			}
			if priorities != nil || class < len(e.Algorithm) && e.BandwidthPercent[class] > 0 {
				fmt.Fprintf(p, "    class %d: %s, priority %s\n", class, share, cmp.Or(commas(priorities), "none"))
			}
		}
	}
	for _, a := range d.Applications {
		protocol := fmt.Sprint(a.Protocol)
		if a.Selector == "ethertype" {
			protocol = fmt.Sprintf("0x%04x", a.Protocol)
		}
		fmt.Fprintf(p, "  %s %s in priority %d\n", a.Selector, protocol, a.Priority)
	}
	if d.CEE {
		p.WriteString("  the older CEE dialect, which is not read\n")
	}
}

func (p *inspection) findings(findings []result.Finding) {
	for _, f := range findings {
		p.WriteString("\n" + Findings([]result.Finding{f}))
		for i, where := range f.Where {
			if i == inspectedPlaces && !p.all {
				p.WriteString("      - and more\n")
				break
			}
			p.WriteString("      - " + Safe(where) + "\n")
		}
	}
}
