package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

func fabric(t *testing.T, text string, args ...string) *scenario.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a=b,port=c.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	layers, _, err := Layers(append([]string{path}, args...))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.ResolveOpen(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOriginsTellReadFromAssumed(t *testing.T) {
	s := fabric(t, "topology: {star: 2}", "testdata/junos.conf,buffer=30MB", "testdata/nic.txt")
	for key, want := range map[string]scenario.Origin{
		"switch.ecn.kmin":             {Stated: true, Place: "testdata/junos.conf:9"},
		"switch.dscp":                 {Stated: true, Place: "testdata/junos.conf:32"},
		"switch.pfc.priorities":       {Stated: true, Place: "testdata/junos.conf:40"},
		"switch.buffer":               {Stated: true, Place: "--buffer 30MB"},
		"nic.pfc.priorities":          {Stated: true, Place: "testdata/nic.txt:7"},
		"switch.pfc.watchdog.restore": {Place: "Junos default"},
		"switch.pfc.headroom":         {},
		"switch.pfc.dynamic_alpha":    {},
		"nic.dcqcn.ai":                {},
	} {
		if got := s.Origin(scenario.PortID{}, key); got != want {
			t.Errorf("%s: %+v, want %+v", key, got, want)
		}
	}
}

func TestAnEarlierLayersCurvesDoNotSurvive(t *testing.T) {
	const base = "topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 1}}\nlink: {rate: 25G}\n" +
		"switch: {ecn: {per_priority: {3: {kmin: 7KB}, 5: {pmax: 9%}}}, dscp: {26: 7}, lossy: {wred: {kmin: 1KB, kmax: 2KB, pmax: 1%, priorities: [1]}}}"
	for _, arg := range []string{"testdata/sonic.json", "leaf1=testdata/sonic.json,port=Ethernet0"} {
		for _, node := range fabric(t, base, arg).Nodes {
			if node.Host != nil {
				continue
			}
			port, forAll := node.Ports[0], !strings.Contains(arg, "=")
			got := port.Switch
			imported := got.ECN.Curves[3].Kmin.Bytes == 250*units.KB && got.ECN.Curves[5] == nil && got.QoS.DSCP[26] == 1 && got.Lossy.WRED[1] == nil
			if imported != (forAll || node.Name == "leaf1") {
				t.Errorf("%s: %s has %+v", arg, node.Name, got)
			}
			if (port.Link.Rate == 100*units.Gbps) != forAll {
				t.Errorf("%s: %s runs at %v", arg, port.Name, port.Link.Rate)
			}
		}
	}
}

func TestASavedScenarioListsADevicesDefaults(t *testing.T) {
	for arg, key := range map[string]string{"testdata/sonic.json": "switch.ecn.pmax", "s1=testdata/sonic.json": "switches.s1.ecn.pmax"} {
		s := fabric(t, "topology: {star: 2}\nflows: [{from: h1, to: h2, size: 1MB}]", arg)
		saved, err := s.YAML()
		if err != nil {
			t.Fatal(err)
		}
		if _, assumed, _ := strings.Cut(string(saved), "assumed:"); !strings.Contains(assumed, key) {
			t.Errorf("%s: SONiC's default probability is not among %s", arg, assumed)
		}
		if diff := cmp.Diff(s.Nodes, fabric(t, string(saved)).Nodes); diff != "" {
			t.Errorf("%s: it loads again as another fabric:\n%s", arg, diff)
		}
	}
}

func TestANICsFilesLeaveItAConnectX7(t *testing.T) {
	const file = "testdata/cases/cc-params.txt"
	for _, c := range []struct{ under, arg, want string }{
		{"connectx7", file, "connectx7"}, {"connectx7", "h1=" + file, "connectx7"}, {"hpcc", file, "connectx"}, {"hpcc", "h1=" + file, "connectx"},
	} {
		under, err := scenario.Parse("under", []byte("{topology: {star: 2}, nic: {profile: "+c.under+"}}"))
		if err != nil {
			t.Fatal(err)
		}
		layers, _, err := Layers([]string{c.arg})
		if err != nil {
			t.Fatal(err)
		}
		s, err := scenario.ResolveOpen(append([]*scenario.Layer{under}, layers...)...)
		if err != nil {
			t.Fatal(err)
		}
		if nic := s.Nodes[0].Host.NIC; nic.Profile != c.want || (nic.AdaptiveTimeout > 0) != (c.want == "connectx7") {
			t.Errorf("%+v gives %+v", c, nic)
		}
	}
}
