package importer

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

const cumulusValues = "ecn.kmin=300KB ecn.kmax=1.5MB ecn.pmax=25% ecn.priorities=[3] ecn.per_priority.0.kmin=150KB pfc.priorities=[3] " +
	"pfc.watchdog.detect=500ms pfc.watchdog.restore=100ms link.rate=200Gbps"

// fixtures are whole configurations, each with the password hunter2 in several places.
var fixtures = map[string]outcome{
	"eos.cfg": {
		values: "ecn.kmin=256KB ecn.kmax=1MB ecn.pmax=15% ecn.priorities=[3] pfc.priorities=[3] dscp.26=3 dscp.24=5 dscp.0=1 ets.3=70% ets.0=6% ets.6=strict " +
			"pfc.watchdog.detect=200ms pfc.watchdog.restore=400ms",
		warnings: says("a:24: not understood: shape rate 90 percent", "Ethernet9")},
	"nxos.cfg": {
		values: "ecn.kmin=150KB ecn.kmax=3MB ecn.pmax=7% ecn.priorities=[3] pfc.priorities=[3] dscp.26=3 dscp.28=3 dscp.27=0 dscp.48=7 ets.3=80% ets.0=20% ets.7=strict " +
			"lossy.wred.kmin=1MB lossy.wred.priorities=[0] pfc.watchdog.detect=300ms",
		warnings: says("a:25: not understood: queue-limit dynamic 8", "queue 2 is paused by PFC priority 3")},
	"aoscx.cfg": {
		values: "ecn.kmin=100KB ecn.kmax=900KB ecn.pmax=30% ecn.priorities=[3] pfc.priorities=[3] dscp.26=3 dscp.10=3 dscp.11=0 dscp.48=2 ets.0=25% ets.3=75% ets.2=strict " +
			"pfc.watchdog.detect=120ms pfc.watchdog.restore=500ms",
		warnings: says("a:23: not understood: rate-limit")},
	"junos.conf": {
		values: "ecn.kmin=10% ecn.kmax=30% ecn.pmax=20% ecn.priorities=[3] pfc.priorities=[3] dscp.26=3 dscp.48=6 dscp.56=6 ets.3=90% ets.0=10% ets.6=strict " +
			"pfc.watchdog.detect=40ms",
		warnings: says("a:87: not understood: schedulers first shaping-rate 5g", "a:69: this statement is inactive")},
	"cumulus.nv":   {values: cumulusValues, warnings: says("a:8: not understood")},
	"cumulus.yaml": {values: cumulusValues, warnings: says("a:20: not understood")},
	"sonic.json": {
		values: "ecn.kmin=250KB ecn.kmax=750KB ecn.pmax=100% ecn.priorities=[3] pfc.priorities=[3,4] dscp.26=1 dscp.27=0 ets.1=25% ets.3=50% ets.6=strict " +
			"buffer=20MB pfc.headroom=60KB pfc.dynamic_alpha=0.25 pfc.watchdog.action=forward pfc.watchdog.detect=400ms link.rate=100Gbps link.length=40m",
		warnings: says("a:9: not understood: the field tc_to_dscp_map")},
	"nic.txt": {
		values: "nic.dscp.26=4 nic.pfc.priorities=[4] nic.ets.0=10% nic.ets.4=90% nic.ets.1=- nic.cnp=off nic.dcqcn.rate_timer=150us nic.dcqcn.cut_scale=25% " +
			"nic.dcqcn.max_cut=30% nic.dcqcn.g=4/1024",
		warnings: says("a:24: not understood: rpg_new_knob")},
}

func eachLine(text string, f func(i int, line string) string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = f(i, lines[i])
	}
	return strings.Join(lines, "\n")
}

func paged(mark string) func(string) string {
	return func(s string) string {
		return eachLine(s, func(i int, line string) string {
			if i%3 == 2 {
				return mark + line
			}
			return line
		})
	}
}

var asSaved = map[string]func(string) string{
	"as written": func(s string) string { return s },
	"CRLF, BOM":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"UTF-16": func(s string) string {
		b, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+s)))
		return string(b)
	},
	"quoted": func(s string) string { return eachLine(s, func(_ int, l string) string { return "    " + l }) },
	"unindented": func(s string) string {
		return eachLine(s, func(_ int, l string) string { return strings.TrimSpace(l) })
	},
	"EOS pager":      paged(" --More-- \b\b\b\b\b\b\b\b\b\b          \b\b\b\b\b\b\b\b\b\b"),
	"Junos pager":    paged("\x1b[7m---(more 45%)---\x1b[m"),
	"Aruba pager":    paged("-- MORE --, next page: Space, next line: Enter, quit: Control-C"),
	"pasted pager":   paged("--More--          "),
	"closing prompt": func(s string) string { return s + "admin@leaf:~$ exit\n" },
}

func TestWholeConfigurationsAsPeopleSaveThem(t *testing.T) {
	for name, want := range fixtures {
		for how, save := range asSaved {
			t.Run(name+" "+how, func(t *testing.T) {
				want := want
				if name == "cumulus.yaml" && (how == "unindented" || how == "pasted pager") {
					want = outcome{fault: "indentation"}
				}
				p, err := importText(Options{}, save(fixture(t, name)))
				want.check(t, p, err)
				if err == nil && strings.Contains(fmt.Sprint(string(p.YAML()), p.Warnings()), "hunter2") {
					t.Errorf("a secret is shown:\n%s\n%q", p.YAML(), p.Warnings())
				}
			})
		}
	}
}

func TestCommentsNameTheLineThatHoldsTheValue(t *testing.T) {
	kmin := regexp.MustCompile(`kmin: (\d+)\S* +# a:(\d+)`)
	for name := range fixtures {
		if name == "nic.txt" {
			continue
		}
		p, err := importText(Options{}, fixture(t, name))
		if err != nil {
			t.Fatal(err)
		}
		m := kmin.FindStringSubmatch(string(p.YAML()))
		var number int
		fmt.Sscan(m[2], &number)
		if line := strings.Split(fixture(t, name), "\n")[number-1]; !strings.Contains(line, m[1]) {
			t.Errorf("%s: kmin %s is said to come from %q", name, m[1], line)
		}
	}
}

// TestOneChange edits a fixture in the ways that break real fabrics.
func TestOneChange(t *testing.T) {
	const portProfile = "port-profile type ethernet P\n  priority-flow-control mode on\n"
	for _, c := range []struct {
		file, old, new string
		outcome
	}{
		{"sonic.json", `enable": "true"`, `enable": "false"`, outcome{values: "ecn=off", warnings: says("wred_green_enable is not true")}},
		{"sonic.json", `"ecn": "ecn_all",`, ``, outcome{values: "ecn=off lossy.wred=off", warnings: says("drops instead of marking", "on lossless priority 3")}},
		{"sonic.json", `, "wred_profile": "[WRED_PROFILE|MARK]"`, ``, outcome{values: "ecn=off", warnings: says("MARK is applied to no port")}},
		{"sonic.json", `"pfc_enable": "3,4", `, ``, outcome{values: "pfc=off"}},
		{"sonic.json", `"tc_to_dscp_map": "OUT"}`, `"tc_to_queue_map": "Q"}}, "TC_TO_QUEUE_MAP": {"Q": {"3": "6", "6": "3"}`, outcome{
			values: "dscp.3=3 ets.3=strict dscp.48=6 ecn.priorities=[6]", warnings: says("queue 6 is paused by PFC priority 3")}},
		{"sonic.json", `"250000"`, `"950000"`, outcome{fault: "a:15: kmin 950KB is above kmax 750KB"}},
		{"sonic.json", `"250000"`, `"250KB"`, outcome{fault: `a:15: "250KB" is not a whole number`}},
		{"sonic.json", `"dscp_to_tc_map": "MAP"`, `"dscp_to_tc_map": "GONE"`, outcome{fault: `a:9: DSCP_TO_TC_MAP has no entry "GONE"`}},
		{"sonic.json", `"pfc_enable": "3,4"`, `"pfc_enable": ["3", 4]`, outcome{values: "pfc.priorities=[3,4]"}},
		{"sonic.json", "}}\n}", "}}\n}\nadmin@leaf:~$ cat more.json\n{\"WRED_PROFILE\": {\"MARK\": {\"green_min_threshold\": \"1000\"}}}", outcome{values: "ecn.kmin=1KB ecn.kmax=750KB"}},
		{"sonic.json", "}}\n}", "}}\n}\n\"QUEUE\": {}", outcome{fault: "inside one JSON object"}},
		{"sonic.json", "}}\n}", "}}\n}{\"QUEUE\": {}}", outcome{fault: "more JSON follows"}},
		{"sonic.json", "}}\n}", "}}", outcome{fault: "cut short"}},

		{"junos.conf", "explicit-congestion-notification;", "", outcome{values: "ecn=off", warnings: says("lacks explicit-congestion-notification")}},
		{"junos.conf", "scheduler-map fabric;", "inactive: scheduler-map fabric;", outcome{values: "ecn=off ets=-"}},
		{"junos.conf", " no-loss", "", outcome{values: "pfc=off dscp.26=5 ecn.priorities=[5]", warnings: says("not classified into a no-loss class")}},
		{"junos.conf", "inactive: et-0/0/9 {\n            scheduler-map other;", "et-0/0/9 {\nscheduler-map other;", outcome{fault: "scheduler-map other is used but not defined"}},
		{"junos.conf", "apply-groups marking;", "", outcome{fault: "drop-profile ramp is used but not defined"}},
		{"junos.conf", "af31", "26", outcome{fault: `"26" is not a code point`}},
		{"junos.conf", "remainder;\n        }\n", "remainder;\n", outcome{fault: "a } is missing"}},

		{"eos.cfg", "   priority-flow-control on\n", "", outcome{values: "pfc=off", warnings: says("without priority-flow-control on")}},
		{"eos.cfg", "random-detect ecn minimum-threshold 256 kbytes maximum-threshold 1 mbytes max-mark", "random-detect drop minimum-threshold 256 kbytes maximum-threshold 1 mbytes drop", outcome{values: "ecn=off"}},
		{"eos.cfg", "   qos trust dscp\n", "   no qos trust\n", outcome{values: "dscp.26=1 dscp.48=1"}},
		{"eos.cfg", "interface Ethernet9\n", "interface profile P\n   command qos trust cos\ninterface Ethernet9\n", outcome{warnings: says("an interface profile sets QoS")}},
		{"eos.cfg", "interface Ethernet1-2\n", "interface Ethernet1/1-4/1\n   qos trust cos\n", outcome{fault: "Ethernet1/1, Ethernet2/1, Ethernet3/1, Ethernet4/1: trust pcp"}},
		{"eos.cfg", "interface Ethernet1-2\n", "interface Et1/1,2/1-2\n   qos trust cos\n", outcome{fault: "Ethernet1/1, Ethernet2/1, Ethernet2/2: trust pcp"}},
		{"eos.cfg", "Ethernet1-2", "Ethernet1/1-2/4", outcome{fault: "a:29: which ports Ethernet1/1-2/4 stands for"}},
		{"eos.cfg", "priority-flow-control all off\nEOF\n", "", outcome{values: "ecn.kmin=256KB"}},
		{"eos.cfg", "   service-profile FABRIC\n   ip", "   Service-profile FABRIC\n   ip", outcome{values: "ecn.kmin=256KB", warnings: says("their own: Ethernet9;")}},
		{"eos.cfg", "interface Ethernet1-2\n", "interface Ethernet1-2 # GPUs\n   qos trust cos\n", outcome{fault: "Ethernet1, Ethernet2: trust pcp"}},
		{"nxos.cfg", "service-policy type network-qos FABRIC", "service-policy  type network-qos FABRIC ! for PFC", outcome{values: "pfc.priorities=[3]"}},
		{"aoscx.cfg", "map queue 1 local-priority 3", "map  queue  1  local-priority 3", outcome{values: "ecn.kmin=100KB ecn.priorities=[3]"}},
		{"cumulus.nv", "speed 200G", "speed 200G # breakout", outcome{values: "link.rate=200Gbps"}},
		{"nic.txt", "rpg_time_reset:150", "rpg_time_reset:150 # was 300", outcome{values: "nic.dcqcn.rate_timer=150us"}},
		{"eos.cfg", "256 kbytes", "256 kb", outcome{fault: `a:23: "kb" is not a unit`}},
		{"eos.cfg", "Ethernet1-2", "Ethernet1-99999", outcome{fault: "at most 4096 ports"}},
		{"eos.cfg", "qos profile FABRIC\n", "class-map type qos match-any C\n match dscp 10\npolicy-map type quality-of-service P\n class C\n  set traffic-class 5\n" +
			"qos profile FABRIC\n   service-policy type qos input P\n", outcome{values: "dscp.10=3 dscp.11=0"}},

		{"nxos.cfg", "interface Ethernet1/1-2\n  priority-flow-control mode on\n", portProfile + "  state enabled\ninterface Ethernet1/1-2\n  inherit port-profile P\n", outcome{values: "pfc.priorities=[3]"}},
		{"nxos.cfg", "interface Ethernet1/1-2\n  priority-flow-control mode on\n", portProfile + "  state enabled\ninterface Ethernet1/1-2\n", outcome{values: "pfc=off"}},
		{"nxos.cfg", "interface Ethernet1/1-2\n  priority-flow-control mode on\n", portProfile + "interface Ethernet1/1-2\n  inherit port-profile P\n", outcome{values: "pfc=off", warnings: says("lacks state enabled")}},
		{"nxos.cfg", "  priority-flow-control mode on\n", "  inherit port-profile P\n", outcome{fault: "port-profile P is used but not defined"}},
		{"nxos.cfg", "match dscp cs6", "match cos 6", outcome{values: "dscp.26=3 dscp.48=0", warnings: says("a:9: the policy matches both DSCP and CoS")}},
		{"nxos.cfg", " weight 0 ecn", " weight 0 ECN", outcome{values: "ecn.kmin=150KB"}},
		{"nxos.cfg", "  priority-flow-control mode on\n  priority-flow-control watch-dog-interval on", "  Priority-flow-control mode ON\n  priority-flow-control watch-dog-interval ON",
			outcome{values: "pfc.priorities=[3] pfc.watchdog.detect=300ms"}},
		{"nxos.cfg", "    queue-limit", "    random-detect minimum-threshold 1 mbytes maximum-threshold 2 mbytes\n    queue-limit", outcome{values: "ecn=off"}},
		{"nxos.cfg", "    pause pfc-cos 3\n", "    pause buffer-size 90000 pause-threshold 20000 resume-threshold 10000 pfc-cos 3\n" +
			"  class type network-qos c-8q-nq4\n    pause buffer-size 900000 pause-threshold 600000 resume-threshold 500000 pfc-cos 4\n",
			outcome{values: "pfc.priorities=[3,4] pfc.pause_at=20KB pfc.resume_at=10KB pfc.headroom=70KB", warnings: says("a:19: these thresholds of qos-group 4 are left out")}},
		{"nxos.cfg", " weight 0 ecn", "", outcome{values: "ecn=off", warnings: says("without ecn drops")}},
		{"nxos.cfg", "  priority-flow-control mode on\n", "", outcome{values: "pfc=off", warnings: says("lacks priority-flow-control mode on")}},
		{"nxos.cfg", "  service-policy type queuing output FABRIC\n", "", outcome{values: "ecn=off pfc.priorities=[3]", warnings: says("type queuing FABRIC is applied to no port")}},
		{"nxos.cfg", "  service-policy type qos input FABRIC\n", "", outcome{values: "dscp.26=0", warnings: says("no DSCP leads to a lossless priority")}},
		{"nxos.cfg", "minimum-threshold 150 kbytes maximum-threshold 3000 kbytes drop-probability 7 weight 0", "threshold burst-optimized", outcome{fault: "a:24: this random-detect line does not give both"}},
		{"nxos.cfg", "  description hunter2", "  priority-flow-control mode on", outcome{fault: "the ports differ; pick one, as in --port Ethernet1/1"}},

		{"aoscx.cfg", "qos trust dscp\n", "", outcome{values: "dscp.26=0", warnings: says("trusts nothing")}},
		{"aoscx.cfg", "rxtx 3", "3, 6", outcome{values: "pfc.priorities=[3,6]"}},
		{"aoscx.cfg", "rxtx 3", "3\n    no flow-control priority 3", outcome{values: "pfc=off"}},
		{"aoscx.cfg", "flow-control watchdog timeout 120 resume 500\n", "", outcome{values: "pfc.watchdog.detect=100ms pfc.watchdog.restore=100ms"}},
		{"aoscx.cfg", "rxtx 3", "rx 3", outcome{values: "pfc=off"}},
		{"aoscx.cfg", "100 kbytes max-", "100 kbytes\nmax-", outcome{values: "ecn.kmax=900KB"}},

		{"cumulus.nv", "probability 25", "ecn DISABLE", outcome{values: "ecn.priorities=[0]"}},
		{"cumulus.nv", "nv set qos congestion", "sudo nv set qos congestion", outcome{values: "ecn.kmin=300KB"}},
		{"cumulus.nv", "enable on\nnv set qos roce mode lossless", "enable off\nnv set qos roce mode lossy\nnv set qos roce enable on", outcome{values: "pfc=off"}},
		{"cumulus.nv", "mode lossless", "mode lossy", outcome{values: "pfc=off ecn.kmin=300KB"}},
		{"cumulus.nv", "nv set qos pfc-watchdog", "nv unset qos roce\nnv set qos pfc-watchdog", outcome{values: "pfc=off trust=pcp ecn.priorities=[3] ets.0=12% ets.1=13%"}},
		{"cumulus.nv", "probability 25", "ecn disable", outcome{values: "ecn.priorities=[0]", warnings: says("which is not marked")}},

		{"nic.txt", "0   1   0   0   0\n", "0   0   0   0   0\n", outcome{values: "nic.pfc=off"}},
		{"nic.txt", "0   1   0   0   0\n", "0   1\n", outcome{fault: "a:7: want a value for each of the eight"}},
		{"nic.txt", "eth2/ecn/roce_rp/rpg_gd", "eth3/ecn/roce_rp/rpg_gd", outcome{fault: "--port eth2"}},
	} {
		t.Run(c.file+" "+c.new, func(t *testing.T) {
			text := fixture(t, c.file)
			if !strings.Contains(text, c.old) {
				t.Fatalf("%s lacks %q", c.file, c.old)
			}
			p, err := importText(Options{}, strings.Replace(text, c.old, c.new, 1))
			c.check(t, p, err)
		})
	}
}

func TestOtherForms(t *testing.T) {
	for name, c := range map[string]struct {
		texts   []string
		options string
		outcome
	}{
		"SONiC with two lossless profiles": {texts: []string{`{
"BUFFER_PROFILE": {"storage": {"xoff": "10000", "dynamic_th": "1"}, "roce": {"xoff": "90000", "dynamic_th": "-3"}},
"BUFFER_PG": {"Ethernet0|2": {"profile": "storage"}, "Ethernet0|3-4": {"profile": "roce"}}}`},
			outcome: outcome{values: "pfc.headroom=90KB pfc.dynamic_alpha=0.125", warnings: says("a:3: profile storage is left out")}},
		"Junos set commands over braces": {texts: []string{fixture(t, "junos.conf"),
			"[edit class-of-service]\nnetops@leaf4# delete schedulers data drop-profile-map\n" +
				"set drop-profiles d interpolate fill-level 5\nset drop-profiles d interpolate fill-level 15\nset drop-profiles d interpolate drop-probability [ 0 9 ]\n" +
				"set schedulers data drop-profile-map loss-priority any protocol any drop-profile d\ndeactivate schedulers first\n"},
			outcome: outcome{fault: "scheduler first is used but not defined"}},
		"Junos repeated lines": {texts: []string{fixture(t, "junos.conf"),
			"[edit class-of-service]\nset drop-profiles d interpolate fill-level 5\nset drop-profiles d interpolate fill-level 15\n" +
				"set drop-profiles d interpolate drop-probability [ 0 9 ]\nset schedulers data drop-profile-map loss-priority any protocol any drop-profile d\n"},
			outcome: outcome{values: "ecn.kmin=5% ecn.kmax=15% ecn.pmax=9% pfc.priorities=[3]"}},
		"Junos by PCP, shown without its heading": {texts: []string{
			"congestion-notification-profile {\np { input { ieee-802.1 { code-point 011 { pfc; } } } }\n}\n" +
				"interfaces { xe-0/0/1 { congestion-notification-profile p; } }\n"},
			outcome: outcome{values: "trust=pcp pcp.3=3 pfc.priorities=[3] ecn=off"}},
		"qos_features.conf with port groups": {texts: []string{
			"traffic.packet_priority_source_set = [dscp]\ntraffic.cos_4.priority_source.dscp = [26]\npfc.port_group_list = [g]\npfc.g.port_set = swp1-swp4\n" +
				"pfc.g.cos_list = [4]\npfc.g.xoff_size = 10000 # bytes\npfc.g.xon_delta = 2000\npfc.g.port_buffer_bytes = 25000\n#pfc.g.tx_enable = false\n" +
				"ecn_red.port_group_list = [e]\ne.egress_queue_list = [4]\ne.port_set = swp1-swp4\ne.min_threshold_bytes = 7000\n"}, options: "port=swp3",
			outcome: outcome{values: "dscp.26=4 pfc.priorities=[4] pfc.pause_at=10KB pfc.resume_at=8KB pfc.headroom=15KB ecn.kmin=7KB ecn.priorities=[4]"}},
		"Cumulus ports that follow the global settings": {texts: []string{
			"nv set qos roce\nnv set qos congestion-control x traffic-class 3 probability 5\nnv set interface swp1 qos congestion-control profile x\n"},
			outcome: outcome{fault: "\n  others: "}},
		"mlxconfig -e, two ports": {texts: []string{"*  RPG_AI_RATE_P1  5  20  40\n   RPG_AI_RATE_P2  5  5  5\n"}, options: "port=p1",
			outcome: outcome{values: "nic.dcqcn.ai=20Mbps"}},
		"mlxconfig of two devices": {texts: []string{"RPG_AI_RATE_P1 5\nRPG_AI_RATE_P1 50\n"}, outcome: outcome{fault: "a:2: rpg_ai_rate is 50 here and 5 at a:1"}},
		"mlxconfig with DCQCN replaced": {texts: []string{"RPG_AI_RATE_P1 5\nROCE_CC_LEGACY_DCQCN False(0)\nUSER_PROGRAMMABLE_CC True(1)\n"},
			outcome: outcome{warnings: says("a:2: with this ROCE_CC_LEGACY_DCQCN", "a:3: with this USER_PROGRAMMABLE_CC")}},
		"a switch and a NIC": {texts: []string{fixture(t, "nic.txt"), fixture(t, "sonic.json")}, options: "port=Ethernet4 port=eth2 buffer=5MB",
			outcome: outcome{values: "nic.pfc.priorities=[4] pfc.priorities=[3,4] buffer=5MB"}},
		"two systems":              {texts: []string{fixture(t, "eos.cfg"), fixture(t, "nxos.cfg")}, outcome: outcome{fault: "a is Arista EOS and b is Cisco NX-OS"}},
		"two switches":             {texts: []string{fixture(t, "eos.cfg"), strings.ReplaceAll(fixture(t, "eos.cfg"), "leaf1", "leaf2")}, outcome: outcome{fault: "another switch than a"}},
		"two switches in one file": {texts: []string{fixture(t, "eos.cfg") + "hostname leaf2\n"}, outcome: outcome{fault: "another switch than a:3"}},
		"two SONiC switches":       {texts: []string{fixture(t, "sonic.json"), `{"DEVICE_METADATA": {"localhost": {"hostname": "other"}}}`}, outcome: outcome{fault: "another switch than a"}},
		"Junos with a name for each routing engine": {texts: []string{fixture(t, "junos.conf"),
			"set groups re0 system host-name x\nset groups re1 system host-name y\nset apply-groups [ re0 re1 ]\nset class-of-service schedulers data priority low\n"},
			outcome: outcome{values: "ecn.kmin=10%"}},
		"Junos edit, pasted without its banner": {texts: []string{fixture(t, "junos.conf"),
			"edit class-of-service schedulers data\ndelete explicit-congestion-notification\ntop\nset class-of-service schedulers data priority low\ncommit\n"},
			outcome: outcome{values: "ecn=off"}},
		"a wrapped set command": {texts: []string{fixture(t, "junos.conf"), "set class-of-service forwarding-classes class x queue-num 1\nno-loss\n"},
			outcome: outcome{warnings: says("b:2: not understood: this is no command")}},
		"NX-OS as typed": {texts: []string{fixture(t, "nxos.cfg"),
			"policy-map type queuing FABRIC\nclass type queuing c-out-8q-q2\nno random-detect\nint e1/1-2\npriority-flow-control mode off\n"},
			outcome: outcome{values: "ecn=off pfc=off"}},
		"EOS as typed": {texts: []string{fixture(t, "eos.cfg"), "int e1-3\nqos trust cos\ntx-queue 5\ndefault random-detect ecn\n"}, options: "port=Ethernet1",
			outcome: outcome{values: "trust=pcp", warnings: says("b:4: not understood: default random-detect")}},
		"a drop curve, and no word of PFC": {texts: []string{"policy-map type queuing Q\nclass type queuing c-out-8q-q3\n" +
			"random-detect minimum-threshold 1 kbytes maximum-threshold 2 kbytes\nsystem qos\nservice-policy type queuing output Q\n"},
			outcome: outcome{values: "ecn=off", warnings: says("the files do not show PFC")}},
		"a forced traffic class": {texts: []string{fixture(t, "nic.txt") + "Global tclass=162\n"}, outcome: outcome{warnings: says("nic.data_dscp=40")}},
		"no such port":           {texts: []string{fixture(t, "sonic.json")}, options: "port=swp1", outcome: outcome{fault: "the ports are Ethernet0, Ethernet4"}},
		"no such profile":        {texts: []string{fixture(t, "eos.cfg")}, options: "apply=X", outcome: outcome{fault: "the profiles are: EMPTY, FABRIC"}},
		"OS10":                   {texts: []string{"policy-map type queuing P\ntrust dscp-map M\n"}, outcome: outcome{fault: "Dell OS10"}},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := importText(options(t, c.options), c.texts...)
			c.check(t, p, err)
		})
	}
}

func TestACurveWrappedAtAnyColumn(t *testing.T) {
	curve := regexp.MustCompile(`(random-detect|queue 1 action) (.* ecn|ecn .*)\n`)
	for _, name := range []string{"eos.cfg", "nxos.cfg", "aoscx.cfg"} {
		text := fixture(t, name)
		at := curve.FindStringSubmatchIndex(text)
		for column := at[4]; column < at[5]; column++ {
			p, err := importText(Options{}, text[:column]+"\n"+text[column:])
			if (outcome{values: fixtures[name].values}).check(t, p, err); t.Failed() {
				t.Fatalf("%s, broken after %q", name, text[at[0]:column])
			}
		}
	}
}

func TestCumulusFormsAgree(t *testing.T) {
	commands, err := importText(Options{}, fixture(t, "cumulus.nv"))
	if err != nil {
		t.Fatal(err)
	}
	startup, err := importText(Options{}, fixture(t, "cumulus.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(resolve(t, commands).Switch, resolve(t, startup).Switch); diff != "" {
		t.Error(diff)
	}
}

// FuzzImport holds every reader to an error, or to output that loads.
func FuzzImport(f *testing.F) {
	for name := range fixtures {
		f.Add(fixture(f, name))
	}
	f.Add("10000 5m 1 2 3 0\n")
	f.Add("enabled-tc 0,3\nmin-threshold 146.48 KB\n0 0 0,1 0\n0 0 0 DWRR-50%\n")
	f.Add("pfc.port_group_list = [g]\npfc.g.cos_list = [3]\npfc.g.port_set = allports\n")
	f.Add("RPG_GD_P1 11\nprio-pfc 0:off 1:off 2:off 3:on 4:off 5:off 6:off 7:off\n")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := importText(Options{}, text); err == nil {
			resolve(t, p)
		}
	})
}
