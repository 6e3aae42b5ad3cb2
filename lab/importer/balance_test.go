package importer

import (
	"strings"
	"testing"

	"rocelab/lab/scenario"
)

func TestBalancingIsRead(t *testing.T) {
	const (
		dlb       = "set forwarding-options enhanced-hash-key ecmp-dlb "
		routing   = "nv set router adaptive-routing enable on\n"
		uplinks   = "nv set interface swp51-52 router adaptive-routing state enabled\n"
		profile   = "hardware profile dlb\n  dlb-interface Eth1/1,Eth1/2\n"
		eos       = "hostname leaf\ninterface Ethernet1\n   priority-flow-control on\n   priority-flow-control priority 3 no-drop\n"
		unchanged = "spray 1ms" // what the scenario under the files has
	)
	braces := fixture(t, "cases/dlb.conf")
	for _, c := range []struct{ text, want, warning string }{
		{braces, "flowlet 128us", "a:8: reassignment is not modelled"},
		{strings.Replace(braces, "ecmp-dlb", "inactive: ecmp-dlb", 1), "ecmp 1ms", "inactive"},
		{"ecmp-dlb {\n per-packet;\n}\n", "adaptive 1ms", "nic.reorder=true"},
		{dlb + "flowlet\n", "flowlet 256us", ""},
		{dlb + "flowlet inactivity-interval 64\n" + dlb + "per-packet\n", "adaptive 1ms", "a:1: not used: " + dlb},
		{dlb + "per-packet\ndelete forwarding-options enhanced-hash-key ecmp-dlb\n", "ecmp 1ms", "a:1: not used"},
		{"set groups g" + dlb[3:] + "flowlet\nset apply-groups g\n", "flowlet 256us", ""},
		{"set groups g" + dlb[3:] + "flowlet\n", "ecmp 1ms", "group g is not applied"},
		{dlb + "flowlet\nset protocols bgp global-load-balancing helper-only\n", "flowlet 256us", "a:2: not used: global-load-balancing"},
		{fixture(t, "junos.conf") + dlb + "assigned-flow\n", unchanged, "assigned-flow keeps"},
		// Despite its name, this policy is Junos's plain ECMP.
		{"set system host-name leaf\nset policy-options policy-statement LB then load-balance per-packet\n", "ecmp 1ms", ""},

		{routing + uplinks, "adaptive 1ms", "on for swp51, swp52"},
		{routing, "ecmp 1ms", "on for no port"},
		{uplinks, "ecmp 1ms", "not on for the switch"},
		{routing + uplinks + "nv set interface swp51,swp52 router adaptive-routing enable off\n", "ecmp 1ms", "on for no port"},
		{routing + uplinks + "nv unset router adaptive-routing\n", "ecmp 1ms", "not on for the switch"},
		{routing + uplinks + "nv set router adaptive-routing link-utilization-threshold on\n", "adaptive 1ms", "a:3: not used"},
		{"- set:\n    router:\n      adaptive-routing:\n        enable: on\n    interface:\n      swp1:\n        router:\n          adaptive-routing:\n            enable: on\n", "adaptive 1ms", "swp1"},
		{"adaptive_routing.enable = TRUE\ninterface.swp1.adaptive_routing.enable = TRUE\n", "adaptive 1ms", "swp1"},
		{"# " + routing + "nv set qos roce\n", unchanged, ""},

		{profile, "flowlet 500us", "every port"},
		{profile + "  flowlet-aging 1024\n  static-pinning\n", "flowlet 1.024ms", "a:4: not used: static pinning"},
		{profile + "  mode policy-driven per-packet\n", "adaptive 1ms", "only what a QoS policy picks"},
		{profile + "vpc domain 1\n  mode per-packet\n", "flowlet 500us", "every port"},
		{profile + "no hardware profile dlb\n", "ecmp 1ms", "not used"},
		{"hardware profile dlb\n  mode per-packet\n", "ecmp 1ms", "no dlb-interface"},
		{"hostname leaf\n" + profile + "  mode policy-driven mixed\n", unchanged, "neither flowlet nor per-packet"},

		{`{"ARS_OBJECT": {"o": {"flowlet_idle_time": "100"}}}`, "flowlet 100us", "every route"},
		{`{"ARS_OBJECT": {"o": {"assign_mode": "per_packet_quality"}, "p": {}}}`, "adaptive 1ms", "the first ARS entry"},

		{eos, "ecmp 1ms", ""},
		{eos + "ip hardware fib load-balance distribution dynamic\n", unchanged, "a:5: not understood"},
	} {
		p, err := importText(Options{}, c.text)
		if err != nil {
			t.Errorf("%s\n%v", c.text, err)
			continue
		}
		under, err := scenario.Parse("under", []byte("switch: {balance: spray, flowlet_gap: 1ms}"))
		if err != nil {
			t.Fatal(err)
		}
		layers, err := p.layers("")
		if err != nil {
			t.Fatal(err)
		}
		s, err := scenario.ResolveSettings(append([]*scenario.Layer{under}, layers...)...)
		if err != nil {
			t.Fatal(err)
		}
		warnings := strings.Join(p.Warnings(), "\n")
		if got := s.Switch.Balance + " " + s.Switch.FlowletGap.String(); got != c.want || !strings.Contains(warnings, c.warning) {
			t.Errorf("%s\ngives %s, want %s and %q in:\n%s", c.text, got, c.want, c.warning, warnings)
		}
	}
	if _, err := importText(Options{}, dlb+"flowlet inactivity-interval soon\n"); err == nil || !strings.Contains(err.Error(), `a:1: "soon"`) {
		t.Errorf("an interval that is no number: %v", err)
	}
}
