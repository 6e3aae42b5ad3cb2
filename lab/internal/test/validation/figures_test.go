package validation

import (
	"fmt"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/fluid"
	"rocelab/lab/internal/test/reference"
	"rocelab/lab/result"
)

// table gathers our figures beside the outside ones, and judges each.
type table struct {
	t    *testing.T
	rows []string
}

// add wants ours between low and high; format prints all three.
func (b *table) add(what, outside, format string, ours, low, high float64) {
	b.t.Helper()
	if ours < low || ours > high {
		b.t.Errorf("%s: "+format+", want "+format+" to "+format, what, ours, low, high)
	}
	b.rows = append(b.rows, fmt.Sprintf("%s | %s | "+format+" | "+format+" to "+format, what, outside, ours, low, high))
}

// near wants ours within a share of an outside figure.
func (b *table) near(what, source, format string, ours, outside, share float64) {
	b.t.Helper()
	b.add(what, source+": "+fmt.Sprintf(format, outside), format, ours, outside*(1-share), outside*(1+share))
}

func TestFigures(t *testing.T) {
	publish(t, "figures", "Experiment | Outside | Ours | Accepted", fluidGrid, ns3, controllers, unfairness, victim, convergence, stability, webSearch, ceilings, balancing)
}

// publish measures the parts of a table side by side, and holds the manual to it.
func publish(t *testing.T, name, heading string, parts ...func(*table)) {
	tables := make([]table, len(parts))
	t.Run("measure", func(t *testing.T) {
		for i, part := range parts {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				tables[i].t = t
				part(&tables[i])
			})
		}
	})
	all := reference.New(strings.Split(heading, " | ")...)
	for _, b := range tables {
		for _, row := range b.rows {
			all.Row(row)
		}
	}
	all.Keep(t, "validation.md", name)
}

// deployed is the DCQCN paper's settings, and a switch like its own.
const deployed = `
	link: {rate: 40Gbps, delay: 1us}
	switch: {buffer: 12MB, ecn: {kmin: 5KB, kmax: 200KB, pmax: 1%}, pfc: {pause_at: 1MB}}
	nic: {profile: paper}`

func incast(senders int) string {
	return fmt.Sprintf("topology: {star: {hosts: %d}}\nflows: [{from: h1..h%d, to: h%[1]d}]\n", senders+1, senders)
}

func kb(n units.Bytes) float64 { return float64(n) / 1e3 }

// fluidGrid covers fixed points from 15 to 80 KB, the range in which packet models follow the fluid one.
func fluidGrid(b *table) {
	for _, c := range []struct {
		gbps, senders int
		ns3           float64
	}{{25, 2, 0}, {25, 3, 0}, {25, 4, 0}, {40, 2, 19.3}, {40, 4, 43.8}, {40, 6, 0}, {100, 4, 15.3}, {100, 8, 33.1}, {100, 12, 0}, {200, 8, 0}} {
		r := run(b.t, deployed, incast(c.senders), fmt.Sprintf("link.rate: %dG\nduration: 200ms\nwarmup: 100ms\nexpect: {verdict: healthy}", c.gbps))
		nic := &r.Scenario.NIC
		model := fluid.Model{Rate: units.Rate(c.gbps) * units.Gbps, Flows: c.senders, Packet: 1106, CNPInterval: nic.CNP.Interval, DCQCN: nic.DCQCN}
		fixed, held := model.Queue(5*units.KB, 200*units.KB, 0.01)
		if !held || fixed < 15*units.KB || fixed > 80*units.KB {
			b.t.Errorf("%+v: a fixed point of %v is outside the range", c, fixed)
		}
		what := fmt.Sprintf("Mean queue, `paper`, %d:1 at %dG", c.senders, c.gbps)
		b.near(what, "fluid model", "%.1f KB", kb(r.Steady.QueueMean), kb(fixed), 0.2)
		if c.ns3 > 0 {
			b.near(what, "ns-3", "%.1f KB", kb(r.Steady.QueueMean), c.ns3, 0.2)
		}
	}
}

func ns3(b *table) {
	const hpcc = `
		duration: 190ms
		warmup: 50ms
		switch: {buffer: 32MiB, ecn: {kmin: 400KB, kmax: 1600KB, pmax: 20%}}
		nic: {profile: hpcc, ack_every: 1}`
	for _, c := range []struct {
		senders                   int
		busy, mean, p99, ce, near float64
	}{{2, 99.5, 194, 500, 0.153, 0.2}, {8, 98.8, 254, 686, 0.857, 0.1}} {
		s, what := run(b.t, hpcc, incast(c.senders)).Steady, fmt.Sprintf(", `hpcc`, %d:1 at 100G", c.senders)
		b.add("Utilization"+what, fmt.Sprintf("ns-3: %.1f%%", c.busy), "%.1f%%", 100*float64(s.Utilization), c.busy-1, min(c.busy+1, 100))
		b.near("Mean queue"+what, "ns-3", "%.0f KB", kb(s.QueueMean), c.mean, c.near)
		b.near("p99 queue"+what, "ns-3", "%.0f KB", kb(s.QueueP99), c.p99, c.near)
		b.near("CE share"+what, "ns-3", "%.3f%%", 100*float64(s.CEPackets)/float64(s.DataPackets), c.ce, c.near)
	}
}

// controllers are ns-3's star incasts, from 20 to 60 ms.
func controllers(b *table) {
	for _, c := range []struct {
		name       string
		senders    int
		busy, mean float64
	}{{"timely", 4, 87.4, 298}, {"timely", 8, 84.2, 365}, {"dctcp", 4, 100, 165}, {"dctcp", 8, 100, 298}} {
		s := run(b.t, incast(c.senders), "duration: 60ms\nwarmup: 20ms\nswitch: {buffer: 32MiB, ecn: {kmin: 300KB, kmax: 300KB}}\nnic: {ack_every: 1, controller: "+c.name+"}").Steady
		what := fmt.Sprintf(", `%s`, %d:1 at 100G", c.name, c.senders)
		b.add("Utilization"+what, fmt.Sprintf("ns-3: %.1f%%", c.busy), "%.1f%%", 100*float64(s.Utilization), c.busy-4, min(c.busy+4, 100))
		b.near("Mean queue"+what, "ns-3", "%.0f KB", kb(s.QueueMean), c.mean, 0.15)
	}
}

// clos is the paper's testbed: four ToRs, four leaves and two spines.
const clos = `
	links:
	- {between: [t1..t2, l1..l2]}
	- {between: [t3..t4, l3..l4]}
	- {between: [l1..l4, s1..s2]}
	- {between: [t1, h11..h15]}
	- {between: [t2, h21..h22]}
	- {between: [t3, h31..h32]}
	- {between: [t4, h41..h42]}
	switch.pfc.pause_at: 300KB`

const (
	pfcAlone  = "duration: 20ms\nnic.dcqcn: off\nswitch.ecn: off\nexpect: {verdict: pfc-bound, total.drops: 0}"
	withDCQCN = "duration: 160ms\nwarmup: 100ms\nexpect: {steady.pause_frames: 0, total.drops: 0}"
)

// onWire turns goodput into the rate on the link, which is what the paper plots.
func onWire(t *testing.T, r *result.Result, flow string) float64 {
	return number(t, r, "flows."+flow+".goodput_bps") / 1e9 * 1106.25 / 1024
}

func unfairness(b *table) {
	const flows = `
		flows:
		- {name: near, from: h41, to: h42}
		- {name: far, from: [h11, h21, h31], to: h42, via: l3}`
	b.near("Unfairness: the sender beside the receiver, PFC alone", "paper, up to", "%.1f Gb/s", onWire(b.t, run(b.t, deployed, clos, flows, pfcAlone), "near"), 20, 0.05)
	r := run(b.t, deployed, clos, flows, withDCQCN)
	b.near("The same with DCQCN", "paper", "%.1f Gb/s", onWire(b.t, r, "near"), 10, 0.1)
	b.add("Its fairness index", "paper: equal shares", "%.3f", *r.Steady.Fairness, 0.99, 1)
}

func victim(b *table) {
	const flows = `
		flows:
		- {name: a, from: h11..h12, to: h42, via: [l1, s1, l3]}
		- {name: b, from: h13..h14, to: h42, via: [l2, s2, l4]}
		- {name: victim, from: h15, to: h22, via: l1}`
	const more = flows + `
		- {name: c, from: h31, to: h42, via: l3}
		- {name: d, from: h32, to: h42, via: l4}`
	rate := func(flows, control string) float64 {
		return onWire(b.t, run(b.t, deployed, clos, flows, control), "victim")
	}
	b.near("Victim flow, due 20 Gb/s, PFC alone", "paper", "%.1f Gb/s", rate(flows, pfcAlone), 10, 0.2)
	b.near("With two more senders elsewhere", "paper", "%.1f Gb/s", rate(more, pfcAlone), 4.5, 0.2)
	b.add("Victim flow with DCQCN", "paper: its 20 Gb/s", "%.1f Gb/s", rate(flows, withDCQCN), 18, 40)
	b.add("With two more senders elsewhere", "paper: no less", "%.1f Gb/s", rate(more, withDCQCN), 18, 40)
}

func convergence(b *table) {
	const joining = `
		duration: 200ms
		warmup: 100ms
		topology: {star: {hosts: 3}}
		flows: [{name: first, from: h1, to: h3}, {name: second, from: h2, to: h3, start: 10ms}]`
	const strawman = `
		switch.ecn: {kmin: 40KB, kmax: 40KB, pmax: 100%}
		nic.dcqcn: {rate_timer: 1.5ms, byte_counter: 150KB, g: 1/16}`
	ratio := func(r *result.Result) float64 {
		first, second := onWire(b.t, r, "first"), onWire(b.t, r, "second")
		return min(first, second) / max(first, second)
	}
	// Two flows in the very same state get the same marks from a step, and so stay level under any settings.
	const behind = "hosts.h2.nic.dcqcn.first_rate: 10%"
	b.add("A second flow joins and is cut to a tenth: slower over faster, strawman settings", "paper: stays unfair", "%.2f", ratio(run(b.t, deployed, joining, behind, strawman)), 0, 0.67)
	b.add("The same with the deployed settings", "paper: converges", "%.2f", ratio(run(b.t, deployed, joining, behind)), 0.9, 1)
}

func stability(b *table) {
	swing := func(delay string) float64 {
		s := run(b.t, deployed, incast(10), "duration: 200ms\nwarmup: 100ms\nnic.cnp.delay: "+delay).Steady
		return 100 * float64(s.Utilization)
	}
	b.add("Utilization, 10:1 at 40G, a loop of 4 us", "fluid model: stable", "%.1f%%", swing("0"), 97, 100)
	b.add("The same with a loop of 85 us", "fluid model: oscillates", "%.1f%%", swing("81us"), 0, 97)
}
