package text

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/up"
)

// LabSettings says what a lab has come up as.
func LabSettings(name string, hosts []up.Host, s *scenario.Scenario, dilate float64, withHosts bool) string {
	lines := fmt.Sprintf("the lab %q, with link.rate %s%s", name, s.Link.Rate.Approx(), dilated(s.Link.Rate, dilate))
	if withHosts {
		lines += "\n" + strings.TrimSuffix(hostTable("  ", hosts), "\n")
	}
	if s.Duration > 0 {
		lines += fmt.Sprintf("\n  the scenario's duration of %v does not end a lab; --duration does", s.Duration)
	}
	return lines
}

// LabHosts lists a lab's hosts with their addresses.
func LabHosts(hosts []up.Host) string { return hostTable("", hosts) }

// hostTable lists every real host, and the agents if they are few.
func hostTable(indent string, hosts []up.Host) string {
	rows, agents := [][]string{{"host", "is", "IPv4", "IPv6", "MTU", ""}}, 0
	for _, h := range hosts {
		row := []string{h.Name, string(h.Kind) + " " + cmp.Or(h.Netns, h.Interface), h.IPv4.String(), "-", strconv.Itoa(h.MTU), ""}
		if h.IPv6.IsValid() {
			row[3] = h.IPv6.String()
		}
		if h.Assist {
			row[5] = "with assist"
		}
		if h.Kind == up.Agent {
			if row[1], row[4] = "emulated NIC", "-"; len(hosts) > mostRows {
				agents++
				continue
			}
		}
		rows = append(rows, row)
	}
	table := Table(indent, "llllrl", rows)
	if agents > 0 {
		table += indent + "and " + Count(agents) + " emulated NICs\n"
	}
	return table
}

// Removals says what down did.
func Removals(name string, labs []up.Removal) string {
	var b strings.Builder
	for _, lab := range labs {
		var done []string
		if lab.Stopped {
			done = append(done, "stopped")
		} else {
			done = append(done, "its process had ended")
		}
		if len(lab.Namespaces) > 0 {
			done = append(done, "namespaces removed: "+strings.Join(lab.Namespaces, ", "))
		}
		if len(lab.Interfaces) > 0 {
			done = append(done, "interfaces put back: "+strings.Join(lab.Interfaces, ", "))
		}
		b.WriteString(Safe(lab.Name+": "+strings.Join(done, "; ")) + "\n")
	}
	switch {
	case len(labs) > 0:
		return b.String()
	case name != "":
		return Safe("no lab named "+name+" is up") + "\n"
	}
	return "no lab is up\n"
}

// Logs gives what each detached lab said.
func Logs(labs []up.Removal) string {
	var b strings.Builder
	for _, lab := range labs {
		if len(lab.Log) > 0 {
			fmt.Fprintf(&b, "rocelab: the log of the lab %q:\n%s\n\n", lab.Name, SafeLines(strings.Join(lab.Log, "\n")))
		}
	}
	return b.String()
}

// assists says what was done for each real host that has one.
func assists(r *result.Result) string {
	rows := [][]string{{"assist", "CE in", "CNPs sent", "handled", "ignored", "rate cuts", "most held", "time paused", "drops"}}
	for _, n := range slices.DeleteFunc(slices.Clone(r.NICs), func(n result.NIC) bool { return n.Assist == nil }) {
		rows = append(rows, []string{
			n.Name, Count(n.Marked), Count(n.CNPSent), Count(n.CNPHandled), Count(n.CNPIgnored),
			Count(n.Assist.Cuts), n.Assist.QueueMax.Approx(), nanos(n.Paused), Count(n.Drops),
		})
	}
	return shortTable("lrrrrrrrr", rows, "assists")
}
