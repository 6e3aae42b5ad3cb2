package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// loadsAgain checks that s, saved either way, loads to its equal and is saved the same again.
func loadsAgain(t tester, s *Scenario) *Scenario {
	t.Helper()
	text := must(s.YAML())(t)
	l, err := Parse("saved.yaml", text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	equal(t, "from YAML", must(resolve(s.recipe.purpose, []*Layer{l}))(t), s)
	var again Scenario
	if err := json.Unmarshal(must(json.MarshalIndent(s, "", "\t"))(t), &again); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	equal(t, "from JSON", &again, s)
	equal(t, "saved again", string(must(again.YAML())(t)), string(text))
	return &again
}

func TestSavedScenarioEdited(t *testing.T) {
	const mixed = "hosts.h1.nic.profile: hpcc"
	saved := string(must(load(t, small, mixed).YAML())(t))
	for _, c := range [][3]string{
		{"buffer: 64MB", "buffer: 1MB", "switch.buffer: 1MB"},
		{"ets: {6: strict}", "ets: {6: strict, 0: 5%}", "switch.ets: {6: strict, 0: 5%}"},
		{"ets: {6: strict}", "ets: {}", "switch.ets: {}"},
		{"watchdog: off", "watchdog: on", "switch.pfc.watchdog: on"},
		{"dynamic_alpha: 0.125", "pause_at: 1MB", "switch.pfc.pause_at: 1MB"},
		{"rate_timer: 55us", "rate_timer: 60us", "{nic.dcqcn.rate_timer: 60us, hosts.h1.nic.dcqcn.rate_timer: 300us}"},
		{"duration: 10ms", "duration: 20ms", "{duration: 20ms, warmup: 5ms}"},
	} {
		if !strings.Contains(saved, c[0]) {
			t.Fatalf("no %q in\n%s", c[0], saved)
		}
		equal(t, c[1], load(t, strings.Replace(saved, c[0], c[1], 1)), load(t, small, mixed, c[2]))
	}
}

func TestAnyNameIsSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		awkward := rapid.SampledFrom([]string{"null", "~", "off", "<<", "007", "a.nic", ".", "1.5", "😀", `\`})
		name := rapid.OneOf(awkward, rapid.StringOfN(rapid.RuneFrom([]rune(`a1 .-#&*!|>'"%@[]{}?<=é\`)), 1, 5, -1)).
			Filter(func(s string) bool { return checkName(s) == nil && s == strings.TrimSpace(s) }).Draw(t, "name")
		s := load(t, fmt.Sprintf(`{name: %s, links: [{between: [sw, [peer, %[1]s]]}], flows: [{name: %[1]s, from: %[1]s, to: peer, size: 1}],
			hosts: {%[1]s: {nic: {profile: hpcc}}}, switches: {sw: {ports: {%[1]s: {pfc: {watchdog: on}}}}}}`, strconv.Quote(name)))
		equal(t, "name", s.Nodes[s.Flows[0].From[0]].Name, name)
		loadsAgain(t, s)
	})
}

func drawSetting(t *rapid.T) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
	switch pick("switch", "nic", "other") {
	case "switch":
		return pick("switch.", "switches.leaf1.", "switches.leaf1..leaf3.", "switches.leaf1,spine2.", "switches.leaf1.ports.h2.",
			"switches.leaf1..leaf2.ports.h3..h6.", "switches.leaf1.ports.spine1.", "switches.leaf1.ports.spine1/2.") +
			pick("ecn=off", "ecn=on", "ecn=null", "ecn.kmin=3KB", "ecn.kmax=20%", "ecn.pmax=1/3", "ecn.priorities=[]", "ecn.per_priority.6.pmax=7%",
				"ecn.per_priority.0..3=off", "pfc=off", "pfc.pause_at=9us", "pfc.dynamic_alpha=2", "pfc.watchdog.action=alert", "pfc.watchdog=off",
				"pfc.headroom=0", "lossy.limit=1MiB", "lossy.dynamic_alpha=1", "lossy.wred={kmin: 1KB, kmax: 9KB, pmax: 5%}", "trust=pcp", "dscp.48=7", "ets={}", "ets={3: 40%, 7: strict}")
	case "nic":
		return pick("nic.", "hosts.h1.nic.", "hosts.h1..h7.nic.", "hosts.h2,h9.nic.") +
			pick("profile=hpcc", "profile=connectx", "profile=paper", "profile=null", "dcqcn=off", "dcqcn=on", "dcqcn.rate_timer=55us", "dcqcn.byte_counter=off",
				"dcqcn.g=1/16", "cnp=off", "cnp.dscp=8", "cnp.interval=0", "pfc=off", "pfc.priorities=1,2", "rx.rate=10G", "rx=off", "dscp.26=4", "dscp=auto", "faults=no-cnp", "ets={0: 5%}")
	}
	return pick("duration=3ms", "warmup=1us", "seed=18446744073709551615", "link.length=7ft", "link.rate=25G", "flows.flow1.size=1MB", "flows.flow1.vlan=3",
		"links=[{between: [leaf2, spine1], count: 3, delay: 0}]", "expect.a_ns.max=1,000us", "expect.b=null", "expect.c=true")
}

func TestSavedScenariosLoadAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		settings := rapid.Custom(func(t *rapid.T) string { return "--set " + drawSetting(t) })
		s := load(t, slices.Concat([]string{clos}, rapid.SliceOfN(settings, 0, 12).Draw(t, "settings"))...)
		again := loadsAgain(t, s)

		text, _, _ := bytes.Cut(must(s.YAML())(t), []byte("\nassumed:"))
		equal(t, "without its list of what was assumed", load(t, string(text)), s)

		more := must(layersOf(settings.Draw(t, "more")))(t)
		equal(t, "with one more layer", must(again.With(more...))(t), must(s.With(more...))(t))

		if key, v, _ := strings.Cut(drawSetting(t), "="); setKey.child(key[:max(0, strings.Index(key, "."))]) != nil && !strings.HasSuffix(key, "profile") {
			event := must(layersOf(fmt.Sprintf("events:\n- at: 0\n  for: 1us\n  set:\n    %s: %s", key, v)))(t)
			timed := must(s.With(event...))(t)
			equal(t, "once a set event is over", timed.Changes[1].Nodes, s.Nodes)
			loadsAgain(t, timed)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(small))
	f.Add([]byte(clos + "switches: {leaf1..2: {ports: {spine1/2: {ecn: off}}}}\nevents: [{at: 0, for: 1us, set: {nic.cnp: off}}, {at: 0, link_down: [leaf1, h1]}]"))
	f.Add([]byte("links: [{between: [s, a1..a2]}]\nflows: [{pattern: poisson, among: a1,a2, load: 5%, sizes: [[1, 1]], duration: 1ms}]\nexpect: {a_ns: {min: 1us}, b: {has: x}}"))
	f.Add(must(load(f, small, "hosts.h1.nic.profile: hpcc").YAML())(f))
	for _, e := range Builtins() {
		f.Add([]byte(e.Text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if l, err := (&reader{source: "fuzz", hasLines: true}).file(data); err == nil {
			survives(t, l)
		}
	})
}

func FuzzSet(f *testing.F) {
	for _, seed := range []string{"switch.ecn.kmin=1,500", `hosts."h1".nic={rx: {rate: 1G}}`, "flows.bulk.size=1MB", "expect.a.min=1", "expect.a .min=1", "switch.ets.0..3=5%", "topology.fat_tree=4"} {
		f.Add(seed)
	}
	base := must(layersOf(small))(f)[0]
	f.Fuzz(func(t *testing.T, assignment string) {
		if l, err := Set(assignment); err == nil {
			survives(t, base, l)
			survives(t, base, l.Only("s1,h1"))
		}
	})
}

// survives checks that layers are either refused or saved faithfully, whatever they are for.
func survives(t *testing.T, layers ...*Layer) {
	if warnings := Outranked(layers...); len(warnings) > mostMistakes {
		t.Errorf("%d warnings", len(warnings))
	}
	for _, p := range []purpose{toRun, toStayUp, forSettings} {
		if s, err := resolve(p, layers); err == nil && len(s.Nodes) < 200 && len(s.Changes) < 10 {
			again := must(resolve(p, []*Layer{must(Parse("saved", must(s.YAML())(t)))(t)}))(t)
			equal(t, "from YAML", again, s)
		}
	}
}

func FuzzFlowList(f *testing.F) {
	for _, seed := range []string{"2\n0 1 3 100 1000 2.5\n1 0 3 100 7 2", "Nodes 2\nConnections 1\n0->1 id 1 start 0 size 9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := &reader{}
		file, ok := r.listFile(dataFile{path: "list", text: text})
		if ok == r.any() || ok && slices.ContainsFunc(file.rows, func(row listRow) bool { return len(row.cells) != len(transferColumns) }) {
			t.Fatalf("got %v with the error %v", file, r.err())
		}
	})
}

func FuzzSizes(f *testing.F) {
	for _, seed := range []string{"0 0\n1e4 15.5\n3000000 100\n", "size;cdf\n1KB;0,5\n2KB;1", `"1,000",100%`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := &reader{}
		v := r.sizesFile(dataFile{path: "sizes", text: string(data), unit: strings.Repeat("3", len(data)%2)}, place{})
		if (v == nil) != r.any() {
			t.Fatalf("got %v with the error %v", v, r.err())
		}
		if v != nil && !same(v, r.document(flowKey.child("sizes"), "", string(appendJSON(nil, v)))) {
			t.Fatalf("%s does not load again: %v", appendJSON(nil, v), r.err())
		}
	})
}
