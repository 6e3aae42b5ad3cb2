package scenario

import (
	"strings"
	"testing"

	"rocelab/dataplane/units"
)

func onPorts(texts ...string) (*Scenario, error) {
	layers, err := layersOf(texts...)
	if err != nil {
		return nil, err
	}
	return ResolvePorts([]string{"p2", "p1", "eth0.7"}, layers...)
}

func TestSettingsByInterface(t *testing.T) {
	s, err := onPorts("link: {rate: 1Gbps}\nswitch: {ecn: {kmin: 10KB, kmax: 90KB}}\nports: {p1..p2: {ecn: {kmax: 80KB}}}",
		"--with p1={link: {rate: 100Mbps}, switch: {buffer: 1MB, ecn: {kmin: 20KB}}}", `--set ports."eth0.7".length=200m`)
	if err != nil {
		t.Fatal(err)
	}
	yaml, _ := s.YAML()
	again, err := onPorts(string(yaml))
	if err != nil {
		t.Fatal(err)
	}
	type row struct {
		Link
		Kmin, Kmax, Buffer units.Bytes
	}
	for _, s := range []*Scenario{s, again} {
		var got []row
		for _, p := range s.Nodes[3].Ports {
			got = append(got, row{p.Link, p.Switch.ECN.Curves[3].Kmin.Bytes, p.Switch.ECN.Curves[3].Kmax.Bytes, p.Switch.Buffer})
		}
		equal(t, "ports", got, []row{
			{Link{units.Gbps, units.Microsecond}, 10_000, 80_000, 64 * units.MB},
			{Link{100 * units.Mbps, units.Microsecond}, 20_000, 80_000, 64 * units.MB},
			{Link{units.Gbps, units.Microsecond}, 10_000, 90_000, 64 * units.MB},
		})
	}
	equal(t, "passed over", s.Unused("link", "switch", "ports"), []string{"switch.buffer for p1 alone (with.yaml:1:42)"})
	for text, says := range map[string]string{
		"--set ports.p3.rate=1G": `"p3" is not among the ports, which are p2, p1, eth0.7`, "--with p3=link: {rate: 1G}": "not among the ports",
		"--set ports.p1.buffer=1MB": "set it under switch", "--set ports.p1.ecn.kmin=1GB": "is above kmax",
	} {
		if _, err := onPorts(text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", text, err, says)
		}
	}
	layers, _ := layersOf(small, "ports: {p1: {rate: 1G}}")
	for _, resolve := range []func(...*Layer) (*Scenario, error){Resolve, ResolveOpen, ResolveSettings} {
		if _, err := resolve(layers...); err == nil || !strings.Contains(err.Error(), "'rocelab switch'") {
			t.Errorf("ports elsewhere: %v", err)
		}
	}
}

func FuzzAction(f *testing.F) {
	for _, text := range []string{
		"{for: 1s, pause_storm: {from: p1, global: true}}", "link_down: p2", "link_down: [s1, h1]", "loss: {port: 'p1:switch', probability: 1%}",
		"drop: {to: p1, qp: 0x11, psn: next}", "mark: {flow: bulk, psn: 7}", "set: {ports.p1.ecn: null, hosts.h1.nic.cnp: off}", "set: {}", "set: null",
		"switch.ecn=null", "link=null", "switches.s1.ports.h1={}", "",
	} {
		f.Add(text)
	}
	device, _ := onPorts()
	fabric, _ := try(small)
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range []*Scenario{device, fabric} {
			a, err := s.ParseAction(text)
			if err != nil {
				a, err = SetAction(text)
			}
			if err != nil {
				continue
			}
			if under, err := s.Under(a); a.Kind == "" || strings.Contains(a.Detail(), "\n") || err == nil && len(under.Nodes) != len(s.Nodes) {
				t.Errorf("%q gives %+v", text, a)
			}
		}
	})
}
