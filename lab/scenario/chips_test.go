package scenario_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

func withChip(text string) (*scenario.Scenario, error) {
	layer, err := scenario.Parse("chips.yaml", []byte("topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 1}}\nflows: [{from: h1, to: h2, size: 1MB}]\n"+text))
	if err != nil {
		return nil, err
	}
	return scenario.Resolve(layer)
}

func TestStatedKeysOutrankAChip(t *testing.T) {
	s, err := withChip(`
switch: {chip: tomahawk5, cell: 100, pfc: {pause_at: 1MB}}
switches: {leaf2: {chip: spectrum4}, spine1: {chip: off}}`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][5]units.Bytes{
		"leaf1": {144527016, 2, 17962880, 8636, 1}, "leaf2": {52161690, 1, 0, 19456, 64}, "spine1": {64 * units.MB, 1, 0, 0, 0},
	} {
		id := slices.IndexFunc(s.Nodes, func(n scenario.Node) bool { return n.Name == name })
		sw := s.Nodes[id].Ports[0].Switch
		got := [5]units.Bytes{sw.Buffer, units.Bytes(sw.Partitions), sw.SharedHeadroom, sw.PFC.Reserved, units.Bytes(sw.ThresholdCells)}
		if got != want || sw.Cell != 100 || sw.PFC.PauseAt == nil {
			t.Errorf("%s: %+v", name, sw)
		}
		if from := s.Origin(scenario.PortID{Node: scenario.NodeID(id)}, "switch.buffer"); from.Stated || strings.TrimSuffix(from.Place, " default") != sw.Chip {
			t.Errorf("%s: the buffer is from %+v", name, from)
		}
	}
	var again scenario.Scenario
	if saved, err := s.MarshalJSON(); err != nil || again.UnmarshalJSON(saved) != nil || !reflect.DeepEqual(again.Nodes, s.Nodes) {
		t.Fatalf("%s does not load again as it was: %v", saved, err)
	}
	other, _ := scenario.Set("switch.chip=trident3")
	if changed, err := again.With(other); err != nil || changed.Switch.Buffer != 30508800 {
		t.Errorf("a saved scenario keeps the old chip's buffer: %v", err)
	}
}

func TestChipMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"switch.chip: tomahwk5":                                  "tomahawk5",
		"switch: {buffer: 1KB, cell: 400, partitions: 4}":        "less than a cell",
		"switch.shared_headroom: 18":                             "needs a unit",
		"events: [{at: 1us, set: {switch.partitions: 2}}]":       "cannot change partitions",
		"events: [{at: 1us, set: {switch.chip: trident3}}]":      "cannot change chip",
		"switches: {leaf1: {ports: {spine1: {chip: trident3}}}}": "chip",
	} {
		if _, err := withChip(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestAChipsHeadroomCoversTheLink(t *testing.T) {
	const metre = 5 * units.Nanosecond
	for l, want := range map[scenario.Link]units.Bytes{
		{Rate: 400 * units.Gbps, Delay: 5 * metre}: 178562, {Rate: 200 * units.Gbps, Delay: 41 * metre}: 373888,
		{Rate: 100 * units.Gbps, Delay: 2001 * metre}: 0, {Rate: 800 * units.Gbps}: 0,
	} {
		if got, ok := (&scenario.Switch{Chip: "tomahawk3"}).ChipHeadroom(l); got != want || ok != (want > 0) {
			t.Errorf("%+v: %v, want %v", l, got, want)
		}
	}
}

func TestEveryPresetValueHasASource(t *testing.T) {
	for _, p := range append(scenario.Chips(), scenario.Profiles()...) {
		if p.Summary == "" || len(p.Values) < 9 {
			t.Errorf("%+v", p)
		}
		for _, v := range p.Values {
			if v.Value == "" || v.Source == "" || !slices.Contains([]string{"published", "derived", "fitted", "unverified"}, v.Standing) {
				t.Errorf("%s: %+v", p.Name, v)
			}
		}
	}
}
