// Package rules holds what lint checks. docs/lint.md lists the codes.
package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// mostChanges is how many instants of set events are checked, after the settings at the start.
const mostChanges = 20

// Check judges the settings at the start, then those that set events bring, and then
// the ports to which link_down events send the traffic. Errors come first.
func Check(s *survey.Survey) []result.Finding {
	c := &checker{faults: map[faultKey]*fault{}}
	c.check(s)
	c.tell("", "")
	for _, change := range s.Changes[:min(len(s.Changes), mostChanges)] {
		c.check(s.Under(change.Nodes))
		// No flag outranks an event.
		c.tell("From "+change.At.Approx()+", after a set event: ", "change the set event")
	}
	for _, detour := range s.Detours {
		c.checkPorts(detour.Under(s.Settings))
		c.cycle()
		// A fault that the usual paths have too is most often the same setting, with the same fix.
		c.open = slices.DeleteFunc(c.open, func(f *fault) bool { return len(f.told) > 0 })
		c.tell("From "+detour.From().Approx()+", while a link is down: ", "")
	}
	if len(s.Changes) > mostChanges {
		c.findings = append(c.findings, result.Finding{
			Code: catalog.ChangesUnchecked, Severity: result.Note, Fix: "lint those settings by themselves, with --set",
			Message: fmt.Sprintf("Set events change the settings %d times. The first %d were checked, and those from %s on were not.",
				len(s.Changes), mostChanges, s.Changes[mostChanges].At.Approx()),
		})
	}
	advice.SortFindings(c.findings)
	advice.Reconcile(nil, c.findings)
	return c.findings
}

type checker struct {
	*survey.Survey
	faults map[faultKey]*fault
	// open holds the faults found under the present settings and not before.
	open     []*fault
	findings []result.Finding
}

// faultKey says which ports share a finding: those that one fix suits.
type faultKey struct {
	severity      result.Severity
	code, variant string
}

type fault struct {
	faultKey
	ports    []scenario.PortID
	worst    float64
	describe describer
	told     map[scenario.PortID]bool
}

// describer words the worst case of a fault. at lists every port that has it.
type describer func(at where) (message, fix string)

// where is the ports that share a fault. It prints as a short list.
type where struct {
	ports []scenario.PortID
	names []string
}

func (w where) String() string { return advice.List(w.names) }

// worstOf names the port whose figures a message gives, and the rest.
func (w where) worstOf(name string) string {
	if len(w.names) == 1 {
		return ""
	}
	return fmt.Sprintf(" This holds at %s (%s); the figures are those of %s.", advice.Some(len(w.names), "port"), w, name)
}

func (c *checker) check(s *survey.Survey) {
	c.checkPorts(s)
	c.hosts()
	c.windows()
	c.order()
	c.unsteered()
	c.cycle()
}

// checkPorts applies the rules that depend on which ports the traffic crosses.
func (c *checker) checkPorts(s *survey.Survey) {
	c.Survey, c.open = s, nil
	for _, q := range s.Queues {
		if c.qcn(q); q.AnySender(s.HearsMarks) {
			c.marking(q)
		}
	}
	for _, t := range s.Entries {
		c.lossless(t)
		c.notECT(t)
		c.assumedTag(t)
	}
	c.otherLossless()
	c.sharedHeadroom()
	c.chipMemory()
	c.links()
	c.cnps()
	c.scheduling()
}

// tell makes a finding of each open fault. A fix that is given replaces theirs.
func (c *checker) tell(when, onlyFix string) {
	for _, f := range c.open {
		at := where{f.ports, advice.Names(c.Scenario, f.ports)}
		message, fix := f.describe(at)
		c.findings = append(c.findings, result.Finding{Code: f.code, Severity: f.severity, Message: when + message, Where: at.names, Fix: cmp.Or(onlyFix, fix)})
		for _, id := range f.ports {
			f.told[id] = true
		}
		f.ports = nil
	}
}

// report adds a port to a fault. The one with the greatest badness describes it.
func (c *checker) report(key faultKey, port scenario.PortID, badness float64, describe describer) {
	f := c.faults[key]
	if f == nil {
		f = &fault{faultKey: key, told: map[scenario.PortID]bool{}}
		c.faults[key] = f
	}
	if f.told[port] {
		return
	}
	if f.ports == nil {
		c.open = append(c.open, f)
	}
	if f.ports == nil || badness > f.worst {
		f.worst, f.describe = badness, describe
	}
	f.ports = append(f.ports, port)
}

func failure(code, variant string) faultKey { return faultKey{result.Error, code, variant} }
func warning(code, variant string) faultKey { return faultKey{result.Warning, code, variant} }

func (c *checker) name(id scenario.PortID) string { return advice.Name(c.Scenario, id) }

// assumed is the mark of a switch key that nobody stated.
func (c *checker) assumed(id scenario.PortID, key string) string {
	if c.Origin(id, "switch."+key).Stated {
		return ""
	} else if chip := c.Switch(id).Chip; chip != "" && strings.HasPrefix(c.Origin(id, "switch."+key).Place, chip) {
		return " (" + chip + "'s)"
	}
	return " (assumed)"
}

// set writes flags for the keys that both a switch and a NIC have, at ports of either kind.
func (c *checker) set(ports []scenario.PortID, settings ...advice.Setting) string {
	var switches, hosts []scenario.PortID
	for _, id := range ports {
		if c.Switch(id) != nil {
			switches = append(switches, id)
		} else {
			hosts = append(hosts, id)
		}
	}
	flags := []string{advice.Switch(c.Scenario, switches, settings...), advice.NIC(c.Scenario, hosts, settings...)}
	return advice.Fix("", flags...)
}
