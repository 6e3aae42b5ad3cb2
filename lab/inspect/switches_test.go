package inspect

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

func explained(o Options, texts ...string) (*Counters, error) {
	var s session
	for i, text := range texts {
		if err := s.read(i, fmt.Sprint("dump", i), text); err != nil {
			return nil, err
		}
	}
	return s.explain(o)
}

func mustExplain(t *testing.T, o Options, texts ...string) *Counters {
	t.Helper()
	c, err := explained(o, texts...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func has(c *Counters, code string) bool {
	return slices.ContainsFunc(c.Findings, func(f result.Finding) bool { return f.Code == code })
}

func figuresOf(p SwitchPort) string {
	var all []string
	for _, n := range []*uint64{p.Packets, p.CEMarked, p.PausesReceived, p.PausesSent, p.Drops, p.Storms} {
		if n == nil {
			all = append(all, "?")
		} else {
			all = append(all, fmt.Sprint(*n))
		}
	}
	return strings.Join(all, " ")
}

func originsOf(c *Counters) string {
	var all []string
	for _, o := range c.PauseOrigins {
		all = append(all, fmt.Sprintf("%s %s:%s", o.Cause, o.Switch, shortName(o.Peer)))
	}
	return strings.Join(all, ", ")
}

func TestCountersOfOurRunsLeadToThePlantedCause(t *testing.T) {
	for _, want := range []struct {
		scenario, origin, code string
		port, senders          int
	}{
		{"victim-flow", "congestion leaf2:h6", "pause-source", 0, 5},
		{"pause-storm", "storm leaf2:h3", "pause-storm", 0, 2},
	} {
		r, boxes := ran(t, want.scenario)
		for system, v := range vendors {
			for _, cabling := range []string{"lldp", "scenario", "none"} {
				t.Run(want.scenario+"/"+system+"/"+cabling, func(t *testing.T) {
					var o Options
					if cabling == "scenario" {
						o.Cabling = r.Scenario
					}
					// Every port has old pauses, marks and drops, which only the difference clears.
					c := mustExplain(t, o, written(system, boxes, false, 5000, false), written(system, boxes, cabling == "lldp", 5000, true))
					first := c.PauseOrigins[0]
					if c.Verdict != r.Verdict || first.Switch != "leaf2" || first.Port != v.port(want.port) || !has(c, want.code) || !strings.Contains(c.Summary, "leaf2:"+first.Port) {
						t.Errorf("%s: %s; %s; %s", c.Verdict, c.Summary, originsOf(c), codes(c.Findings))
					}
					if cabling != "none" && (originsOf(c) != want.origin || len(first.Path) != 2 || len(first.Reached) != want.senders || shortName(first.Reached[0]) != "h1") {
						t.Errorf("got %+v, want %s", c.PauseOrigins, want.origin)
					}
					if has(c, "no-cabling") != (cabling == "none") || has(c, "table-unread") || has(c, "cabling-mismatch") {
						t.Errorf("findings: %s", codes(c.Findings))
					}
					ports := c.SwitchPorts
					for _, b := range boxes {
						for _, p := range b.ports {
							if want := fmt.Sprint(p.packets, p.marks, p.in, p.out, p.drops, p.storms); figuresOf(ports[0]) != want {
								t.Errorf("%s:%s has %s, want %s", b.name, ports[0].Port, figuresOf(ports[0]), want)
							}
							ports = ports[1:]
						}
					}
				})
			}
		}
	}
}

// The model knows where each pause began. These fabrics have their roots elsewhere than the two above.
func TestOriginsAgreeWithTheModel(t *testing.T) {
	for name, settings := range map[string][]string{
		"two spines":       {"topology.leaf_spine.spines=2"},
		"another receiver": {"flows=[{from: h1..h4, to: h9}, {from: h5, to: h7}]"},
		"within a leaf":    {"flows=[{from: h1..h3, to: h4}, {from: h6, to: h5}]"},
		"thin uplink":      {"flows=[{from: h1, to: h6}, {from: h2, to: h7}, {from: h3, to: h8}]", "topology.leaf_spine.uplink.rate=40Gbps"},
		"no ECN":           {"switch.ecn=off"},
	} {
		r, boxes := ran(t, "victim-flow", append(settings, "duration=1500us", "warmup=0")...)
		c := mustExplain(t, Options{}, written("sonic", boxes, true, 9, false), written("sonic", boxes, true, 9, true))
		if want := "congestion " + r.PauseTrees[0].Name; originsOf(c) != want || has(c, "pause-without-ecn") != (name == "no ECN") {
			t.Errorf("%s: got %s (%s), want %s", name, originsOf(c), codes(c.Findings), want)
		}
	}
}

func TestLeavesThatPauseEachOtherAreNoRing(t *testing.T) {
	_, boxes := ran(t, "victim-flow", "topology.leaf_spine.spines=2", "flows=[{from: h1..h4, to: h6}, {from: h7..h10, to: h5}]", "duration=1500us", "warmup=0")
	c := mustExplain(t, Options{}, written("sonic", boxes, true, 9, false), written("sonic", boxes, true, 9, true))
	if got := strings.Split(originsOf(c), ", "); !slices.Equal(slices.Sorted(slices.Values(got)), []string{"congestion leaf1:h5", "congestion leaf2:h6"}) {
		t.Errorf("got %s", got)
	}
}

// chain is h1, leaf1, leaf2 and h2, which pauses.
func chain() []box {
	return []box{
		{"leaf1", []counts{{peer: "h1", peerPort: -1, packets: 10, out: 900}, {peer: "leaf2", peerPort: 1, packets: 9000, marks: 70, in: 800}}},
		{"leaf2", []counts{{peer: "h2", peerPort: -1, packets: 9000, in: 700}, {peer: "leaf1", peerPort: 1, packets: 10, out: 800}}},
	}
}

func TestPausesAreFollowedNoFurtherThanTheDumpsShow(t *testing.T) {
	for name, test := range map[string]struct {
		change     func(b []box) []box
		want, code string
	}{
		"slow host":         {func(b []box) []box { return b }, "slow-receiver leaf2:h2", "slow-receiver"},
		"switch not dumped": {func(b []box) []box { return b[:1] }, "unknown leaf1:leaf2", "pauses"},
		"ends disagree":     {func(b []box) []box { b[1].ports[1].out, b[1].ports[0].in = 0, 0; return b }, "unknown leaf1:leaf2", "cabling-mismatch"},
		"a few pauses hide no congestion": {func(b []box) []box { b[1].ports[0].in = 2; return b },
			"congestion leaf2:h2, slow-receiver leaf2:h2", "pause-source"},
		"marks outweigh another host's pauses": {func(b []box) []box {
			b[1].ports[0].in, b[1].ports[0].marks = 0, 5000
			b[1].ports = append(b[1].ports, counts{peer: "h3", peerPort: -1, packets: 100, in: 20})
			return b
		}, "congestion leaf2:h2, slow-receiver leaf2:h3", "pause-source"},
		"both ways": {func(b []box) []box {
			b[0].ports[1].out, b[1].ports[1].in, b[1].ports[0].in = 500, 500, 0
			return b
		}, "congestion leaf2:h2, congestion leaf1:h1", "pause-source"},
		"ring": {func([]box) (ring []box) {
			for i := range 3 {
				ring = append(ring, box{fmt.Sprint("s", i), []counts{{peer: fmt.Sprint("s", (i+1)%3), peerPort: 1, in: 50}, {peer: fmt.Sprint("s", (i+2)%3), out: 50}}})
			}
			return ring
		}, "cycle s0:s1", "pause-ring"},
	} {
		b := test.change(chain())
		c := mustExplain(t, Options{}, written("sonic", b, true, 3, false), written("sonic", b, true, 3, true))
		if originsOf(c) != test.want || !has(c, test.code) || c.Verdict != result.PFCBound {
			t.Errorf("%s: %s, %s (%s); want %s", name, c.Verdict, originsOf(c), codes(c.Findings), test.want)
		}
	}
}

// The root's own marks may not be counted, so a few at another port must not settle it.
func TestAFewMarksLeaveThePortInDoubt(t *testing.T) {
	b := []box{{"s", []counts{{peer: "h1", peerPort: -1, packets: 9000}, {peer: "h2", peerPort: -1, packets: 50, marks: 3}, {peer: "h3", peerPort: -1, out: 800}}}}
	c := mustExplain(t, Options{}, written("sonic", b, true, 3, false), written("sonic", b, true, 3, true))
	if !strings.Contains(c.Summary, "most likely at s:Ethernet0") || !strings.Contains(c.Findings[0].Message, "may also be s:Ethernet4") {
		t.Errorf("%s %s", c.Summary, c.Findings[0].Message)
	}
}

func calm() []box {
	return []box{{"leaf1", []counts{{peer: "h1", peerPort: -1, packets: 9000, marks: 40}, {peer: "h2", peerPort: -1, packets: 10}}}}
}

// Whatever is cut from a dump, a figure is right or it is not given, and trouble never passes for health.
func TestACutDumpGivesNoWrongFigure(t *testing.T) {
	b := chain()[1:]
	b[0].ports[0].drops, b[0].ports[0].marks = 6, 8
	for system := range vendors {
		before, after := written(system, b, true, 3, false), written(system, b, true, 3, true)
		whole := map[string][]string{}
		for _, p := range mustExplain(t, Options{}, before, after).SwitchPorts {
			whole[p.Port] = strings.Fields(figuresOf(p))
		}
		lines := strings.SplitAfter(after, "\n")
		for i := range lines {
			c, err := explained(Options{}, before, strings.Join(lines[:i], ""))
			if err != nil || c.SinceBoot {
				continue
			}
			if c.Verdict == result.Healthy || c.Verdict == result.Uncongested {
				t.Errorf("%s cut at line %d is %s", system, i, c.Verdict)
			}
			for _, p := range c.SwitchPorts {
				for j, got := range strings.Fields(figuresOf(p)) {
					if got != "?" && got != whole[p.Port][j] {
						t.Errorf("%s cut at line %d: %s has %s, want %s", system, i, p.Port, figuresOf(p), whole[p.Port])
					}
				}
			}
		}
	}
}

func TestWhatIsNotShownIsNotZero(t *testing.T) {
	before, after := written("sonic", calm(), false, 100, false), written("sonic", calm(), false, 100, true)
	without := func(text, command string) string {
		start := strings.Index(text, "admin@leaf1:~$ "+command)
		return text[:start] + text[start+1+strings.Index(text[start+1:], "admin@"):]
	}
	const unknown = "? ? ? ? ? ?"
	for name, test := range map[string]struct {
		dumps         []string
		verdict       result.Verdict
		figures, code string
	}{
		"whole":           {[]string{before, after}, result.Healthy, "9000 40 0 0 0 0", ""},
		"in one file":     {[]string{before + after}, result.Healthy, "9000 40 0 0 0 0", ""},
		"three dumps":     {[]string{before, before, after}, result.Healthy, "9000 40 0 0 0 0", ""},
		"no PFC table":    {[]string{without(before, "show pfc c"), without(after, "show pfc c")}, Unknown, "9000 40 ? ? 0 0", "no-pause-counters"},
		"PFC table once":  {[]string{before, without(after, "show pfc c")}, Unknown, "9000 40 ? ? 0 0", "counter-missing"},
		"twice, too soon": {[]string{before + before, without(after, "show pfc c")}, Unknown, "9000 40 ? ? 0 0", "counter-missing"},
		"no queue table":  {[]string{without(before, "show queue c"), without(after, "show queue c")}, Unknown, "? 40 0 0 ? 0", "no-loss-counters"},
		"cleared":         {[]string{before, written("sonic", calm(), false, 0, true)}, Unknown, unknown, "counter-reset"},
		"cleared between": {[]string{before, written("sonic", calm(), false, 0, false), after}, Unknown, unknown, "counter-reset"},
		"told to clear":   {[]string{before + "admin@leaf1:~$ sonic-clear queuecounters\n", after}, Unknown, unknown, "counter-reset"},
		"says it was cleared": {[]string{before, strings.Replace(after, "counters\n", "counters\nLast cached time was 2026-03-01T02:00:00\n", 1)},
			Unknown, unknown, "counter-reset"},
		"a file of prose": {[]string{before, after, "It was slow.\n"}, result.Healthy, "9000 40 0 0 0 0", "table-unread"},
		"same dump twice": {[]string{after, after}, Unknown, "0 0 0 0 0 0", "nothing-moved"},
		"JSON":            {[]string{before, after + "admin@leaf1:~$ show queue counters --json\n{}\n"}, result.Healthy, "9000 40 0 0 0 0", "table-unread"},
	} {
		c := mustExplain(t, Options{}, test.dumps...)
		if got := figuresOf(c.SwitchPorts[0]); c.Verdict != test.verdict || got != test.figures || test.code != "" && !has(c, test.code) {
			t.Errorf("%s: %s, %s (%s); want %s, %s (%s)", name, c.Verdict, got, codes(c.Findings), test.verdict, test.figures, test.code)
		}
	}
}

func TestTotalsSinceBootProveLittle(t *testing.T) {
	dump := written("eos", chain(), true, 0, true)
	for _, test := range []struct {
		o    Options
		want result.Verdict
	}{
		{Options{}, Unknown},
		{Options{Interval: 600 * units.Second}, result.PFCBound},
		{Options{Interval: 600 * units.Second, LinkRate: 400e9}, result.Healthy},
	} {
		if c := mustExplain(t, test.o, dump); c.Verdict != test.want || !has(c, "since-boot") {
			t.Errorf("%+v: %s (%s), want %s", test.o, c.Verdict, codes(c.Findings), test.want)
		}
	}
	// Nor are one switch's totals set beside another's differences.
	c := mustExplain(t, Options{}, written("eos", chain()[:1], true, 0, false), dump)
	if got := figuresOf(c.SwitchPorts[2]); got != "? ? ? ? ? ?" || originsOf(c) != "unknown leaf1:leaf2" {
		t.Errorf("%s; %s", got, originsOf(c))
	}
}

func TestOtherLayoutsOfSwitches(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"NX-OS detail":            {"a# sh int pri det\nEthernet1/5\n    Admin Mode: On\n    |  Priority0  |  Priority1  |\n    Rx  |0  |0  |0  |4  |0  |0  |0  |0\n    Tx  |0  |0  |0  |0  |0  |15 |0  |0\n", "? ? 4 15 ? ?"},
		"NX-OS, PFC off":          {"a# show interface priority-flow-control\nPort Mode Oper(VL bmap) RxPPP TxPPP\nEthernet1/1 Auto Off 3 9\nii1/1/1 On On (8) 5 5\n", "? ? 3 9 ? ?"},
		"paged, with a log line":  {"a#show priority-flow-control counters\nPort RxPfc TxPfc\nMar  1 02:00:00 a Lldp: new neighbour\n --More-- \x1b[KEt1 3 9\n", "? ? 3 9 ? ?"},
		"watermarks are no drops": {"a#x\nPort RxPfc TxPfc\nEt1 3 9\nIngress headroom per PG:\nPort PG0 PG1\n--- ---\nEt1 500 500\n", "? ? 3 9 ? ?"},
		"ingress drops":           {"a#x\nPort TxQ Counter/pkts Drop/pkts\nEt1 UC3 7 1\nIngress PG dropped packets:\nPort PG0 PG1\n--- ---\nEt1 2 4\n", "7 ? ? ? 7 ?"},
		"Cumulus's queues":        {"c@a:~$ nv show interface swp1 counters qos\ntraffic-class tx-frames tx-bytes tx-uc-buffer-discards wred-discards\n3 8 1.2 KB 5 Bytes 1\n", "8 ? ? ? 6 ?"},
		"a rounded count":         {"c@a:~$ nv show interface swp1 counters qos\ntraffic-class tx-frames tx-bytes tx-uc-buffer-discards wred-discards\n3 8 1.2 KB 1.50 KB 1\n", "8 ? ? ? ? ?"},
		"Junos's input drops": {"Physical interface: et-0/0/1, Enabled\n Input errors:\n Errors: 9, Drops: 4, Runts: 1, Resource errors: 4\n Output errors:\n Carrier transitions: 3, Errors: 0, Drops: 2\n" +
			" Queue counters: Queued packets Transmitted packets Dropped packets\n 3 roce 8 6 2\n", "6 ? ? ? 6 ?"},
		"Junos's ingress queues": {"Physical interface: xe-0/0/1, Enabled\nIngress queues: 8 supported\nQueue: 3, Forwarding classes: x\n Transmitted:\n Packets : 99 0 pps\n" +
			"Egress queues: 8 supported\nQueue: 3, Forwarding classes: x\n Transmitted:\n Packets : 5 0 pps\n Tail-dropped packets : 1 0 pps\n RED-dropped packets : 2 0 pps\n  Low : 2 0 pps\n", "5 ? ? ? 3 ?"},
	} {
		if c := mustExplain(t, Options{}, test.text); len(c.SwitchPorts) != 1 || figuresOf(c.SwitchPorts[0]) != test.want {
			t.Errorf("%s: %d ports, %s; want %s", name, len(c.SwitchPorts), figuresOf(c.SwitchPorts[0]), test.want)
		}
	}
}

func TestOtherLayoutsOfLLDP(t *testing.T) {
	for _, text := range []string{
		"c@a:~$ sudo lldpctl\nInterface:    swp1, via: LLDP, RID: 1\n  Chassis:\n    SysName:      h1\n  Port:\n    PortID:       ifname eth2\n",
		"c@a:~$ nv show interface lldp\nInterface  Speed  Type  Remote Host  Remote Port\n---------  -----\nswp1  100G  swp  h1  eth2\n",
	} {
		c := mustExplain(t, Options{}, text+"c@a:~$ nv show interface swp1 qos roce counters\nrx-stats\nrx-pfc-stats\npause-packets 90\n")
		if got := originsOf(c); got != "slow-receiver a:h1" {
			t.Errorf("%s from %q", got, text)
		}
	}
}

func TestTwoSwitchesAreNeverTakenForOne(t *testing.T) {
	for path, want := range map[string]string{
		"before.txt": "switch", "leaf1-after.txt.gz": "leaf1", "before/leaf1.log": "leaf1", "leaf1/pfc.txt": "leaf1/pfc", "leaf2/after.txt": "leaf2", "newark1.txt": "newark1",
	} {
		if got := nameFromFile(path); got != want {
			t.Errorf("%s is of %s, want %s", path, got, want)
		}
	}
	for line, want := range map[string]string{
		`me@jump:~$ ssh -l admin leaf1 "show pfc counters"`: "leaf1", "$ ssh admin@10.0.0.2 show pfc counters": "10.0.0.2", "[root@h1 ~]# ethtool -S eth0": "h1",
		"leaf1(config-if-Et1/1)#show x": "leaf1", "ops@leaf1.dc2> show x": "leaf1.dc2", "leaf1#": "leaf1", "QoS-Group#   Pause": "",
	} {
		if got, _, _ := prompt(line); got != want {
			t.Errorf("%s is at %q, want %q", line, got, want)
		}
	}
}

func TestAHostsCountersJoinTheSwitches(t *testing.T) {
	nic := func(n int) string {
		return fmt.Sprintf("root@h1:~# ethtool -S eth0\nrx_prio3_pause: 0\nout_of_sequence: %d\nroot@h2:~# ethtool -S eth0\nrx_prio3_pause: %[1]d\n", n)
	}
	c := mustExplain(t, Options{}, written("sonic", calm(), true, 1, false)+nic(1), written("sonic", calm(), true, 1, true)+nic(8))
	if c.Verdict != result.Lossy || !strings.HasPrefix(c.Summary, "On h1") || *c.PausesReceived != 7 {
		t.Errorf("%s: %s", c.Verdict, c.Summary)
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	const head = "a#show\nPort RxPfc TxPfc\n"
	for want, dumps := range map[string][]string{
		"dump0:3: the row of Et1 has 2 columns":   {head + "Et1 5\n6\n"},
		`dump0:3: TxPfc of Ethernet1 is "1.2e9"`:  {head + "Et1 5 1.2e9\n"},
		"dump0:4: RxPfc of Ethernet1 comes twice": {head + "Et1 5 5\nEt1 6 6\n"},
		"earlier dump first":                      {head + "Et1 5 5\n", head + "Et1 4 5\n"},
		"a has over 4096 ports":                   {head + repeated(maxSwitchPorts+1, "Et%d 1 1\n")},
		"over 10000 hosts":                        {head + "Et1 1 1\n" + repeated(maxHosts+1, "h%d#\n")},
		"hold no count":                           {head + "Et1 N/A N/A\n"},
		"does not name its port":                  {"rx-stats\n rx-pfc-stats\n pause-packets 4\n"},
	} {
		if _, err := explained(Options{}, dumps...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, s := range map[string]session{"over 1000000 counters": {counters: maxCounters}, "over 65536 ports": {ports: maxPorts}, "over 500000 commands": {commands: maxCommands}} {
		if err := s.read(0, "dump", head+"Et1 1 1\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func repeated(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestNXOSWatchdog(t *testing.T) {
	dump := func(state string, shutdowns, last, all int) string {
		return fmt.Sprintf("a# show queuing pfc-queue detail\nEthernet1/2 Interface PFC watchdog: [Enabled]\n| QOS GROUP 3 [%s] PFC [YES] PFC-COS [3]\n"+
			"| Shutdown| %d|\n| Total pkts dropped| %d|\n| Aggregate pkts dropped| %d|\n| Aggregate Ingress pkts dropped| %[4]d|\n", state, shutdowns, last, all)
	}
	c := mustExplain(t, Options{}, dump("Active", 1, 90, 90), dump("Active", 2, 5, 95))
	if !strings.Contains(c.Summary, "dropped at least 10 packets") || has(c, "counter-reset") {
		t.Errorf("a lesser storm: %s (%s)", c.Summary, codes(c.Findings))
	}
	if c := mustExplain(t, Options{}, dump("Shutdown", 1, 0, 0), dump("Shutdown", 1, 0, 0)); c.Verdict != result.PFCBound || !has(c, "watchdog") {
		t.Errorf("a storm that outlasts both dumps: %s (%s)", c.Verdict, codes(c.Findings))
	}
}

func FuzzSwitchDumps(f *testing.F) {
	for system := range vendors {
		f.Add(written(system, chain(), true, 1, false), written(system, chain(), true, 1, true))
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		c, err := explained(Options{}, before, after)
		if err != nil {
			return
		}
		if _, err := json.Marshal(c); err != nil || c.Summary == "" {
			t.Fatalf("%v: %+v", err, c)
		}
		for _, p := range c.SwitchPorts {
			if (c.Verdict == result.Healthy || c.Verdict == result.Uncongested) && (p.PausesReceived == nil || p.PausesSent == nil || p.Drops == nil || *p.Drops > 0) {
				t.Fatalf("%s, with %s", c.Verdict, figuresOf(p))
			}
		}
	})
}

func TestAPortPausedInTwoPrioritiesIsOnePlace(t *testing.T) {
	const table = "a#show pfc counters\nPort Rx PFC0 PFC4\nEt1 900 900\n"
	for text, want := range map[string]string{
		table + "Et2 900 900\n": "Pauses come in at 2 ports,",
		table + "Port Neighbor Device ID Neighbor Port ID TTL\nEt1 h1 eth0 120\n": "which paused a:Ethernet1. These are totals",
	} {
		if c := mustExplain(t, Options{Interval: units.Second}, text); len(c.PauseOrigins) < 2 || !strings.Contains(c.Summary, want) {
			t.Errorf("got %q, want %q", c.Summary, want)
		}
	}
}

func TestPausesThatGrowOnTheirWayAreNotSlight(t *testing.T) {
	dump := func(in, out int) string {
		return fmt.Sprintf("a#show priority-flow-control counters\nPort RxPfc TxPfc\nEt1 %d 0\nEt2 0 %d\na#show lldp neighbors\nPort Neighbor Device ID Neighbor Port ID TTL\nEt1 slow eth0 120\nEt2 victim eth0 120\n", in, out)
	}
	// At 10 Gb/s, 30 pauses can take 0.1% of 100 s.
	for out, want := range map[int]bool{25: false, 40: true} {
		c := mustExplain(t, Options{Interval: 100 * units.Second}, dump(0, 0), dump(20, out))
		if (c.Verdict == result.PFCBound) != want || has(c, "slow-receiver") != want || has(c, "pauses-slight") == want {
			t.Errorf("%d pauses out: %s (%s)", out, c.Verdict, codes(c.Findings))
		}
	}
}
