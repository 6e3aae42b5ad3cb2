package scenario

import (
	"strings"
	"testing"
)

func TestOutranked(t *testing.T) {
	const own = "switches.s1.ecn.kmin: 9KB"
	for _, c := range [][3]string{
		{own, "--set switch.ecn.kmin=1KB", "--set switch.ecn.kmin=1KB: this does not change switches.s1.ecn.kmin (b.yaml:1:23): the narrower key outranks switch.ecn.kmin"},
		{"--with s1=switch.ecn.kmin: 9KB", "switch.ecn.kmin: 1KB", "switches.s1.ecn.kmin (with.yaml:1:18)"},
		{own, "--set switch.ecn=off", "change switches.s1.ecn ("},
		{"switches.s1.ecn: off", "--set switch.ecn.kmin=1KB", "change switches.s1.ecn ("},
		{"switches.s1.pfc.pause_at: 1MB", "--set switch.pfc.dynamic_alpha=2", "switches.s1.pfc.pause_at"},
		{"switches.s1.ets: {0: 10%}", "--set switch.ets={3: 90%}", "switches.s1.ets"},
		{"switches.s1.ports.h3.ecn.kmin: 9KB", "--set switches.s1.ecn.kmin=1KB", "switches.s1.ports.h3.ecn.kmin"},
		{"hosts: {h1..h2: {nic.mtu: 512}}", "--set nic.mtu=256", "hosts.h1.nic.mtu (b.yaml:1:27), or others like it"},
		{"switch.ecn.per_priority.3.kmin: 9KB", "--set switches.s1.ecn.kmin=1KB", "switch.ecn.per_priority.3.kmin"},
		{own, "events: [{at: 1ms, set: {switch.ecn.kmin: 1KB}}]", "switches.s1.ecn.kmin"},
		{"links: [{between: [s1, h1], rate: 25G}]", "--set link.rate=400G", "does not change links[0].rate (b.yaml:1:35)"},
		{"links: [{between: [s1, h1], length: 5m}]", "--set link.delay=2us", "does not change links[0].length"},
		{own, "nic.dctcp.g: 0.5", "c.yaml:1:14: nic.dctcp has no effect without nic.controller: dctcp"},
		{"nic.controller: timely", "--set nic.dcqcn.ai=1G", "nic.dcqcn has no effect without nic.controller: dcqcn"},
		{own, "hosts.h1.nic.recovery_window: 64", "without nic.recovery: selective, or reorder: true"},
		{own, "switches.s1.flowlet_gap: 1us", "without switch.balance: flowlet"},
		{"nic.controller: qcn", "events: [{at: 1ms, set: {nic.dcqcn.ai: 1G}}]", "nic.dcqcn has no effect"},

		{"links: [{between: [s1, h1], rate: 25G}]", "--set link.delay=2us", ""},
		{"nic.dcqcn.ai: 1G", "--set nic.controller=timely", ""},
		{"hosts.h2.nic.controller: dctcp", "nic: {dctcp.g: 0.5, dcqcn.ai: 1G}", ""},
		{"nic.reorder: true", "nic.recovery_window: 64", ""},
		{"--set switch.ecn.kmin=1KB", own, ""},
		{own, "--set switch.ecn.kmin=9KB", ""},
		{own, "--set switch.ecn.pmax=5%", ""},
		{own, "{switch.ecn.kmin: 1KB, switches.s1.ecn.kmin: 2KB}", ""},
		{own, "{switch.ecn.kmin: 1KB, switches: null}", ""},
		{"switch.ecn.per_priority.0.kmin: 9KB", "--set switch.ecn.kmin=1KB", ""},
	} {
		got := Outranked(must(layersOf(small, c[0], c[1]))(t)...)
		if len(got) != min(len(c[2]), 1) || !strings.Contains(strings.Join(got, ""), c[2]) {
			t.Errorf("%s, then %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOutrankedWithNoFabric(t *testing.T) {
	layers := must(layersOf("ports.p1.ecn.kmin: 9KB", "--set switch.ecn.kmin=1KB"))(t)
	if got := must(ResolvePorts([]string{"p1", "p2"}, layers...))(t).Outranked(); len(got) != 1 || !strings.Contains(got[0], "does not change ports.p1.ecn.kmin") {
		t.Errorf("by port: got %q", got)
	}
	if got := Outranked(must(layersOf("nic.dctcp.g: 0.5"))(t)...); len(got) != 1 || !strings.Contains(got[0], "nic.dctcp has no effect") {
		t.Errorf("settings alone: got %q", got)
	}
	equal(t, "unresolved", new(Scenario).Outranked(), nil)
}
