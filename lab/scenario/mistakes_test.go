package scenario

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant an error with %q", err, want)
	}
}

// Each case is laid over small, as b.yaml or as an argument.
func TestMistakes(t *testing.T) {
	for _, c := range [][2]string{
		{"switch:\n  ecn: {kmin: 400KB, kmax: 200KB}", "b.yaml:2:15: kmin 400KB is above kmax 200KB"},
		{"switch.ecn.kmin: 600KB", "b.yaml:1:18: kmin 600KB is above kmax 40us (500KB at 100Gbps), the default"},
		{"{switch.ecn.kmin: 100KB, links: [{between: [s1, h1], rate: 10G}]}", "(50KB at 10Gbps)"},
		{"switch:\n  enc: {}", `b.yaml:2:3: unknown key "enc"; did you mean "ecn"?`},
		{"switch: {kmin: 5KB}", "it belongs at switch.ecn.kmin"},
		{"hosts: {h1: {dcqcn: off}}", "it belongs under nic"},
		{"switch: {ecn: {kmin:5KB}}", "a space after the colon"},
		{"flows: [{from: h1, h2, to: h3}]", "[brackets]"},
		{"seed: 1\nseed: 2", "b.yaml:2:1: seed is set twice, here and on line 1"},
		{"nic.mtu: 512\nnic: {MTU: 256}", "b.yaml:2:12: mtu is set twice"},
		{"switch.dscp: {26: 3, 0x1a: 4}", "set twice"},
		{"link: {delay: 1us, length: 1m}", "delay and length are alternatives"},
		{"link: {rate: 100}", "b.yaml:1:14: rate: 100 needs a unit: write 100Gbps or 100Mbps"},
		{"link: {rate: }", "rate has no value"},
		{"link: {length: 100}", "100m or 100km"},
		{"switch.ecn.pmax: 1", "1% for one in a hundred or 100%"},
		{"switch.ets: {0: 60%, 3: 50%}", "add up to 110%"},
		{"switch.ets: {8: 60%}", "from 0 to 7"},
		{"switch.pfc: {pause_at: 1KB, resume_at: 2KB}", "resume_at 2KB is above pause_at 1KB"},
		{"nic: {controller: timely, timely.low: 1ms}", "b.yaml:1:39: timely's low 1ms is above its high 500us"},
		{"switch.pfc.quanta: 511", "from 512 to 65535"},
		{"switch.lossy.wred: on", "wred needs kmin, kmax and pmax"},
		{"switch.lossy.wred: {kmin: 1KB, kmax: 2KB, pmax: 1%, priorities: 3}", "priority 3, which pfc makes lossless"},
		{"switch.pfc.forward: true", "two ports, and s1 has 3"},
		{"```yaml\nseed: 1\n```", "b.yaml:1:1: not valid YAML: the line is a Markdown code fence"},
		{"nic.mtu: 9000", "not a RoCE MTU"},
		{"nic.faults: [no-cpn]", `did you mean "no-cnp"?`},
		{"nic.rx: {pause_at: 1KB}", "rx needs rate"},
		{"nic.dcqcn.g: 1019", "from 0 to 1"},
		{"version: 2", "reads version 1"},
		{"warmup: 10ms", "b.yaml:1:9: warmup 10ms is not below duration 10ms"},
		{"duration: null", "a.yaml:3:9: bulk is endless"},
		{"flows: []", "there are no flows"},
		{"topology: null", "there is no fabric"},
		{"topology.fat_tree.k: 5", "k must be even"},
		{"topology.leaf_spine: {leaves: 2}", "needs spines"},
		{"topology.leaf_spine: {leaves: 1000, spines: 1, hosts_per_leaf: 66}", "66000 hosts are above the limit of 65000"},
		{"links: [{between: [h1, h2]}]", "there is no link between h1 and h2"},
		{"links: [{between: [h1, s1], count: 2}]", "the host h1 has 2 links"},
		{"{topology: null, links: [{between: [s1, h1..h3]}, {between: [s2, h1]}], hosts: {h1: }}", "the host h1 has 2 links"},
		{"{topology: null, links: [{between: [s1, h1]}, {between: [h1, s1]}]}", "use count"},
		{"{topology: null, links: [{between: [s1, h1..h2]}, {between: [s2, h3..h4]}]}", "no path joins h1 and h3"},
		{"{topology: null, links: [{between: [s1, h1..h3]}, {between: [s2, h4..h5]}], flows.bulk.via: s2}", "no path joins h1 and s2"},
		{"switches: {s2: {}}", `there is no node named "s2"; the nodes are h1..h3, s1`},
		{"switches: {h1: {}}", "h1 is a host"},
		{"switches.s1.ports.h4.pfc: off", `s1 has no port to "h4"; its ports lead to h1..h3`},
		{"switches.s1.ports.h1.buffer: 1MB", "same on all ports"},
		{"hosts.h1..h2.netns: app", "both have the netns app"},
		{"hosts.h1.assist: true", "add netns or interface"},
		{"flows: [{from: h1, to: h1}]", "h1 would send to itself"},
		{"flows: [{from: h1..h3, to: h3}]", "h3 would send to itself"},
		{"flows: [{from: h1, to: s1}]", "s1 is a switch"},
		{"flows: [{from: h1}]", "a flow needs to"},
		{"flows: [{from: h2..h1, to: h3}]", "runs backwards"},
		{"flows: [{from: [h1, h1], to: h3}]", "listed twice"},
		{"flows: [{from: h1..s2, to: h3}]", "not a range"},
		{"flows: [{from: a/b, to: h3}]", `may not hold "/"`},
		{`name: "a\e[2J"`, `"a\x1b[2J" holds a character that cannot be printed`},
		{"flows: {from: h1, to: h2}", "flows must be a list"},
		{"flows.bulk: {size: 1MB, duration: 1ms}", "duration ends a flow with no size"},
		{"flows.bulk.every: 1ms", "add size"},
		{"flows.bulk.count: 2", "add every"},
		{"flows.bulk.load: 5%", "needs pattern: poisson"},
		{"flows.bulk.pattern: permutation", "list its hosts in among"},
		{"flows.bulk.start: 10ms", "but the run ends at 10ms"},
		{"flows.bulk.via: h1", "h1 is a host"},
		{"flows.bulk: {op: udp, message: 64KiB}", "size of a udp frame"},
		{"flows.bulk.sizes: /dev/zero", "not an ordinary file"},
		{"flows.bluk.qps: 2", `did you mean "bulk"?`},
		{"events: [{at: 1ms}]", "needs an action"},
		{"events: [{link_down: s1:h1}]", "an event needs at"},
		{"events: [{at: 1s, link_down: s1:h1}]", "but the run ends"},
		{"events: [{at: 0, link_down: s1}]", "write NODE:PEER"},
		{"events: [{at: 0, link_down: s1:h1, drop: {flow: bulk, psn: 1}}]", "are alternatives"},
		{"events: [{at: 0, drop: {flow: x, psn: 1}}]", `no flow named "x"`},
		{"events: [{at: 0, pause_storm: {from: h1, global: true, priority: 3}}]", "no priorities"},
		{"events: [{at: 0, set: {link.rate: 1G}}]", "an event cannot change link"},
		{"events: [{at: 0, set: {nic.mtu: 512}}]", "an event cannot change mtu"},
		{"events: [{at: 0, set: {hosts.h1.nic.profile: hpcc}}]", "an event cannot change profile"},
		{"events: [{at: 0, set: {nic.data_dscp: 10}}]", "an event cannot change data_dscp"},
		{"events: [{at: 0, set: {switch.cell: 80}}]", "an event cannot change cell"},
		{"events: [{at: 0, set: {switch.ecn.kmin: 1MB}}]", "b.yaml:1:41: kmin 1MB is above"},
		{"expect: {total.drops: {min: 5KB}}", "only keys that end in"},
		{"expect: {total.drops: {mni: 5}}", `did you mean "min"?`},
		{"expect: {total.drops: '<5'}", "a range is written"},
		{"expect: {a_bytes: {min: 2KB, max: 1KB}}", "min 2KB is above max 1KB"},
		{"expect: {findings: {has: []}}", "checks nothing"},
		{"seed: 1\n---\nseed: 2", "b.yaml:3:1: a second document"},
		{"switch:\n\tecn: off", "b.yaml:2:1: not valid YAML: the line is indented with a tab"},
		{"switch: {ecn: off\nseed: 1", "b.yaml:2:5: not valid YAML"},
		{"# nothing", "holds no settings"},
		{"a\x00\x00b", "not a text file"},
		{"--set seed", "--set seed: write KEY=VALUE"},
		{"--set swich.ecn=off", `--set swich.ecn=off: unknown key "swich"; did you mean "switch"?`},
		{"--set link.rate.x=1", "rate has no keys under it"},
		{"--set events.at=1ms", "replaced whole"},
		{"--with h1=switch.ecn: off", "h1 is a host, and with.yaml has no settings for one"},
		{"--with s1={switch.ecn: off, nic.mtu: 512}", "there is no host among s1"},
		{"--with s1=duration: 1ms", "duration cannot apply to s1 alone"},
		{"--with s9=switch.ecn: off", `--with s9=with.yaml: there is no node named "s9"`},
	} {
		_, err := try(small, c[0])
		says(t, err, c[1])
	}
}

func TestSeveralMistakesAtOnce(t *testing.T) {
	_, err := try("sede: 1\nlink: {rate: 5}\nnic: {mtu: 7}")
	equal(t, "lines", len(strings.Split(err.Error(), "\n")), 3)
}

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for text, want := range map[string]string{
		"topology.leaf_spine: {leaves: 9, spines: 1, hosts_per_leaf: 9000}":                  "hosts are above the limit of 65000",
		"topology.leaf_spine: {leaves: 9000, spines: 9000, hosts_per_leaf: 1}":               "above the limit of",
		"events:\n" + strings.Repeat("- {}\n", mostEvents+1):                                 "above the limit of 10000",
		small + "events:\n" + strings.Repeat("- {at: 0, set: {nic.cnp: off}}\n", mostSets+1): "201 set events",
		"flows: [{sizes: [" + strings.Repeat("[1, 0%],", mostSizes) + "[2, 100%]]}]":         "10000",
		laughs:                   "aliases stand for more",
		"switch: &a {ecn: *a}":   "aliases stand for more",
		strings.Repeat("#", 5e6): "larger than the limit of 4MiB",
		"a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40):                 "deeper than the limit",
		"flows: [" + strings.Repeat("1,", 1e6) + "]":                              "list entries than the limit",
		"flows: [{from: h1..h9223372036854775807}]":                               "more names than the limit",
		"flows:\n" + strings.Repeat("- {}\n", mostFlows+1):                        "above the limit of 10000",
		"flows:\n" + strings.Repeat("- {among: h1..h65000}\n", 100):               "more entries than the limit",
		"switches: {s1..s10000: {ports: {h1..h65000: {}}}}":                       "more entries than the limit",
		"links: [{between: [a1..a60000, b1..b60000]}]":                            "more links than the limit",
		"{topology.star: 2000, flows: [{pattern: all-to-all, among: h1..h2000}]}": "more queue pairs than the limit",
	} {
		_, err := try(text)
		says(t, err, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name: \"x\"\n" + small + "link: {rate: 40 Gb/s, delay: 2µs}\nswitch:\n  pfc: {pause_at: 1MB}\n  ecn: off\n"
	wide := func(high int, text string) string {
		var out []byte
		for _, w := range utf16.Encode([]rune(text)) {
			pair := []byte{byte(w), byte(w >> 8)}
			out = append(out, pair[high], pair[1-high])
		}
		return string(out)
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\ufeff" + clean,
		"UTF-16LE": wide(0, "\ufeff"+clean), "UTF-16BE": wide(1, "\ufeff"+clean),
		"Windows-1252": strings.ReplaceAll(clean, "µ", "\xb5"), "no-break": strings.ReplaceAll(clean, " ", "\u00a0"),
		"curly":   strings.ReplaceAll(clean, `"x"`, "“x”"),
		"case":    strings.NewReplacer("switch", "Switch", "pause_at", "PAUSE-AT", "off", "OFF").Replace(clean),
		"markers": "---\n" + clean + "---\n",
		"anchors": strings.ReplaceAll(clean, "{pause_at: 1MB}", "{<<: [&a {pause_at: 2MB}, *a], pause_at: 1MB}"),
		"JSON": "{\n\t\"name\":\"\\u0078\",\"duration\":\"10ms\",\"topology\":{\"star\":{\"hosts\":3}},\n\t\"link\":{\"rate\":\"40 Gb\\/s\",\"delay\":\"2us\"}," +
			`"flows":[{"name":"bulk","from":["h1","h2"],"to":"h3"}],"switch":{"pfc":{"pause_at":1e6},"ecn":false}}`,
	} {
		equal(t, name, load(t, text), load(t, clean))
	}
	equal(t, "JSON's surrogates", load(t, small, `{"name": "\ud83d\ude00 \\ud83d\\ude00"}`).Name, `😀 \ud83d\ude00`)
}
