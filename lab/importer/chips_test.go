package importer

import (
	"os"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
	"rocelab/lab/scenario"
)

func switchOf(t *testing.T, chip, text string) scenario.Switch {
	t.Helper()
	var o Options
	if chip != "" {
		if err := o.Set("chip", chip); err != nil {
			t.Fatal(err)
		}
	}
	p, err := importText(o, text)
	if err != nil {
		t.Fatal(err)
	}
	layer, err := scenario.Parse("saved", p.YAML())
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.ResolveSettings(layer)
	if err != nil {
		t.Fatal(err)
	}
	return s.Switch
}

func TestAChipsPoolIsWhatIsLeftToShare(t *testing.T) {
	data, err := os.ReadFile("testdata/cases/tomahawk5.json")
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	for _, c := range []struct {
		option, old, new, chip string
		buffer, shared         units.Bytes
	}{
		{chip: "tomahawk5", buffer: 164e6 - 18e6 - 4*8000 - 6*2*1000, shared: 18e6},
		{old: "164000000", new: "120000000", chip: "tomahawk5", buffer: 120e6, shared: 18e6},
		{old: `, "xoff": "18000000"`, chip: "tomahawk5", buffer: 164e6},
		{option: "off", buffer: 164e6, shared: 18e6},
		{option: "Spectrum4", chip: "spectrum4", buffer: 164e6, shared: 18e6},
		{old: "7060X6-64PE-B-P64", new: "7260CX3-C64", buffer: 164e6, shared: 18e6},
	} {
		got := switchOf(t, c.option, strings.Replace(text, c.old, c.new, 1))
		if got.Chip != c.chip || got.Buffer != c.buffer || got.SharedHeadroom != c.shared || got.PFC.Reserved != 8000 || got.PFC.Watchdog.Poll != 100*units.Millisecond {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

func TestAPlatformNamesItsChip(t *testing.T) {
	const eos = "interface Ethernet1\n   priority-flow-control on\n   priority-flow-control priority 3 no-drop\n"
	const junos = "set class-of-service forwarding-classes class RDMA queue-num 3 no-loss\nset class-of-service congestion-notification-profile P input dscp code-point 011010 pfc\n" +
		"set class-of-service interfaces et-0/0/1 congestion-notification-profile P\n"
	for text, want := range map[string]string{
		"! device: leaf1 (DCS-7060DX5-64S, EOS-4.32.1F)\n" + eos:                                     "tomahawk4",
		"! device: leaf1 (DCS-7050CX3-32S, EOS-4.32.1F)\n" + eos:                                     "trident3",
		"! device: sn5600-peer (DCS-7280CR3-32P4, EOS-4.32.1F)\n" + eos + "   description SN5600\n":  "",
		"lab@leaf> show version\nHostname: leaf\nModel: qfx5240-64od\n" + junos:                      "tomahawk5",
		"cumulus@leaf:~$ nv show platform\nproduct-name   SN5600\ncumulus@leaf:~$ nv set qos roce\n": "spectrum4",
		"- header:\n    model: MSN4700\n- set:\n    qos:\n      roce:\n        enable: on\n":         "spectrum3",
		"- header:\n    model: SN5640\n- set:\n    qos:\n      roce:\n        enable: on\n":          "",
	} {
		if got := switchOf(t, "", text).Chip; got != want {
			t.Errorf("%s\ngives %q, want %q", text, got, want)
		}
	}
	if _, err := importText(Options{}, "Model: qfx5240-64od\nModel: qfx5220-32cd\n"+junos); err == nil || !strings.Contains(err.Error(), "tomahawk3") {
		t.Errorf("two models: %v", err)
	}
}

func TestTheReadersKnowEveryChip(t *testing.T) {
	if !slices.EqualFunc(qos.Chips, scenario.Chips(), func(c qos.Chip, p scenario.Preset) bool {
		return c.Name == p.Name && switchOf(t, c.Name, "nv set qos roce").Partitions == int(c.Partitions)
	}) {
		t.Errorf("%v differs from the scenario's chips", qos.Chips)
	}
}
