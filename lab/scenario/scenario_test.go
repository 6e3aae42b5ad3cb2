package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/control"
	"rocelab/nic/dcqcn"
)

func TestDefaults(t *testing.T) {
	s := load(t, small)
	qos := link.QoS{PCP: [8]wire.Priority{0, 1, 2, 3, 4, 5, 6, 7}, Strict: 1 << 6}
	for dscp := range qos.DSCP {
		qos.DSCP[dscp] = wire.Priority(dscp >> 3)
	}
	var curves [8]*Curve
	for _, p := range []int{0, 1, 2, 3, 4, 5, 7} {
		qos.Weights[p] = 1.0 / 7
		curves[p] = &Curve{Threshold{Drain: units.Microsecond}, Threshold{Drain: 40 * units.Microsecond}, 0.01}
	}
	equal(t, "switch", *port(t, s, "s1:h3").Switch, Switch{
		Buffer: 64e6, Cell: 1, Partitions: 1, Balance: "ecmp", FlowletGap: 256 * units.Microsecond, QoS: qos, ECN: ECN{Curves: curves}, Lossy: Lossy{DynamicAlpha: 1},
		PFC: PFC{Priorities: 1 << 3, DynamicAlpha: 0.125, Quanta: 65535, Refresh: 0.5},
	})
	equal(t, "kmax at 40G", curves[3].Kmax.Resolve(40*units.Gbps, 0), 200*units.KB)
	const us = units.Microsecond
	equal(t, "nic", s.Nodes[0].Host.NIC, NIC{
		DCTCP: control.DCTCP{G: 0.0625, AI: 615e6}, TIMELY: control.TIMELY{Low: 50 * us, High: 500 * us, MinRTT: 20 * us, Alpha: 0.875, Beta: 0.8},
		QCN:     control.QCN{Timer: 15000 * us, ByteCounter: 150e3, Threshold: 5, AI: 5e6, HAI: 50e6, MinRate: 10e6, Gd: 1.0 / 128, MaxCut: 0.5},
		Profile: "paper", MTU: 1024, AckEvery: 16, Timeout: 67000 * us, RetryLimit: 7, Controller: "dcqcn", Recovery: "go-back-n", RecoveryWindow: 512, DataDSCP: 26, QoS: qos, Lossless: 1 << 3,
		DCQCN: &dcqcn.Config{
			Algorithm: dcqcn.Paper, RateTimer: 55 * us, AlphaTimer: 55 * us, ByteCounter: 10e6, G: 1.0 / 256, InitialAlpha: 1,
			FastRecoverySteps: 5, AI: 40e6, HAI: 200e6, MinRate: 100e6, ClampTarget: true, ClampAfterIncrease: true, CutScale: 0.5, MaxCut: 0.5, FirstRate: 1,
		},
		CNP: &CNP{Interval: 50 * us, Scope: "qp", DSCP: 48, PCP: 6, Defer: true},
	})
	equal(t, "flows", s.Flows, []Flow{{Name: "bulk", From: []NodeID{0, 1}, To: []NodeID{2}, Op: Write, QPs: 1, Message: 65536, ECN: wire.ECT0, IP: 4}})
	equal(t, "the rest", fmt.Sprintln(s.Name, s.Seed, s.Warmup, s.Link), "a 1 5ms {100Gbps 1us}\n")
	equal(t, "warmup of sized flows", load(t, small, "--set flows.bulk.size=1MB").Warmup, 0)
}

func TestProfiles(t *testing.T) {
	const us = units.Microsecond
	s := load(t, small, "{nic: {dcqcn: {hai: 7Mbps}}, hosts: {h1: {nic: {profile: connectx}}}}", "--set nic.profile=hpcc")
	equal(t, "connectx", s.Nodes[0].Host.NIC.DCQCN, &dcqcn.Config{
		Algorithm: dcqcn.Clocked, RateTimer: 300 * us, AlphaTimer: us, CutPeriod: 4 * us, ByteCounter: 32767 * 64, G: 5.0 / 1024,
		InitialAlpha: 1023.0 / 1024, FastRecoverySteps: 1, AI: 5e6, HAI: 7e6, MinRate: 1e6, ClampAfterIncrease: true, CutScale: 0.5, MaxCut: 0.5, FirstRate: 1, Release: true,
	})
	equal(t, "connectx", s.Nodes[0].Host.NIC.CNP, &CNP{Interval: 4 * us, Scope: "port", DSCP: 48, PCP: 6})
	equal(t, "hpcc", s.Nodes[1].Host.NIC.DCQCN, &dcqcn.Config{
		Algorithm: dcqcn.Clocked, RateTimer: 300 * us, AlphaTimer: us, CutPeriod: 4 * us, G: 1.0 / 256, InitialAlpha: 1,
		FastRecoverySteps: 1, AI: 20e6, HAI: 7e6, MinRate: 1e9, ClampAfterIncrease: true, CutScale: 0.5, MaxCut: 0.5, FirstRate: 1,
	})
	equal(t, "hpcc", s.Nodes[1].Host.NIC.CNP, &CNP{Scope: "qp", DSCP: 48, PCP: 6})
}

func TestMerging(t *testing.T) {
	first := small + "link: {delay: 3us}\nswitch: {ecn: {kmin: 5KB, pmax: 5%}, pfc: {pause_at: 1MB, priorities: [3, 4]}, ets: {0: 50%, 3: 50%}, dscp: {26: 4}}"
	s := load(t, first, "{link: {length: 100m}, switch: {ecn: {pmax: null}, pfc: {dynamic_alpha: 1/4, priorities: [5]}, ets: {1: 56.25%}, dscp: {8..9: 2}}}")
	equal(t, "length", s.Link.Delay, 500*units.Nanosecond)
	equal(t, "curve", s.Switch.ECN.Curves[3], &Curve{Threshold{Bytes: 5000}, Threshold{Drain: 40 * units.Microsecond}, 0.01})
	equal(t, "pfc", s.Switch.PFC, PFC{Priorities: 1 << 5, DynamicAlpha: 0.25, Quanta: 65535, Refresh: 0.5})
	equal(t, "ets", s.Switch.QoS.Weights, [8]units.Probability{0.0625, 0.5625, 0.0625, 0.0625, 0.0625, 0.0625, 0.0625, 0.0625})
	equal(t, "dscp", []wire.Priority{s.Switch.QoS.DSCP[26], s.Switch.QoS.DSCP[9], s.Switch.QoS.DSCP[10]}, []wire.Priority{4, 2, 1})
	equal(t, "full ets", load(t, first).Switch.QoS.Weights, [8]units.Probability{0: 0.5, 3: 0.5})
	equal(t, "ets in proportion", load(t, small, "switch.ets: {0: 12.5%, 1: 37.5%, 2..7: strict}").Switch.QoS.Weights, [8]units.Probability{0.25, 0.75})
	equal(t, "off is false", load(t, small, "--set switch.ecn=off"), load(t, small, "--set switch.ecn=false"))
	equal(t, "off, then on", load(t, small, "--set nic.dcqcn=off", "--set nic.dcqcn=on"), load(t, small))
	equal(t, "topologies", len(load(t, small, "topology: {fat_tree: {k: 4}}").Nodes), 16+20)
}

func TestMarkedPriorities(t *testing.T) {
	for text, want := range map[string][]int{
		"switch.dscp: {48: 7}":                   {0, 1, 2, 3, 4, 5, 6},
		"nic.cnp.dscp: 0":                        {1, 2, 3, 4, 5, 6, 7},
		"nic.cnp: off":                           {0, 1, 2, 3, 4, 5, 7},
		"{switch.trust: pcp, nic.cnp: {pcp: 2}}": {0, 1, 3, 4, 5, 6, 7},
		"switch.ecn: {priorities: 3..4, per_priority: {6: {pmax: 5%}, 4: off}}": {3, 6},
		"switch.ecn: off": nil,
	} {
		equal(t, text, marked(&load(t, small, text).Switch), want)
	}
	s := load(t, small, "switch.ecn: {kmin: 10%, kmax: 20%, per_priority: {0: {pmax: 5%}}}")
	equal(t, "inherited", s.Switch.ECN.Curves[0], &Curve{Threshold{Share: 0.1}, Threshold{Share: 0.2}, 0.05})
	wred := load(t, small, "switch.lossy.wred: {kmin: 1KB, kmax: 2KB, pmax: 5%}").Switch.Lossy.WRED
	equal(t, "wred on the lossy alone", []bool{wred[0] != nil, wred[3] != nil}, []bool{true, false})
}

const clos = `duration: 1ms
topology: {leaf_spine: {leaves: 3, spines: 2, hosts_per_leaf: 4, uplink: {rate: 400G, length: 20m, count: 2}}}
flows: [{from: h1, to: h12}]
`

func TestOverrides(t *testing.T) {
	s := load(t, clos+`
links: [{between: [leaf1, h2], rate: 25G}, {between: [leaf3, spine1..spine2], count: 1}]
switches:
  leaf2: {buffer: 2MB}
  leaf1..leaf3: {buffer: 1MB, ports: {h1..h5: {pfc: off, trust: pcp}, spine1: {ecn: off}, spine1/1: {ecn: on}}}
hosts: {h2: {nic: {pfc: {priorities: 1}}}}`)
	equal(t, "the narrower wins", []units.Bytes{port(t, s, "leaf1:h1").Switch.Buffer, port(t, s, "leaf2:h6").Switch.Buffer, port(t, s, "spine1:leaf1").Switch.Buffer}, []units.Bytes{1e6, 2e6, 64e6})
	equal(t, "parallel ports", []int{len(marked(port(t, s, "leaf1:spine1").Switch)), len(marked(port(t, s, "leaf1:spine1/2").Switch))}, []int{7, 0})
	equal(t, "links", []Link{port(t, s, "h2:leaf1").Link, port(t, s, "spine2:leaf2/2").Link}, []Link{{25e9, 1e6}, {400e9, 1e5}})
	equal(t, "count", len(s.Nodes[portID(t, s, "leaf3:h9").Node].Ports), 4+2)
	var lossless []wire.PrioritySet
	for _, n := range s.Nodes[:6] {
		lossless = append(lossless, n.Host.NIC.Lossless)
	}
	equal(t, "a NIC follows its port", lossless, []wire.PrioritySet{0, 2, 0, 0, 0, 8})
	equal(t, "trust follows too", []bool{s.Nodes[4].Host.NIC.QoS.TrustPCP, s.Nodes[5].Host.NIC.QoS.TrustPCP}, []bool{true, false})

	later := must(s.With(must(Set("switches.leaf1..leaf2.buffer=null"))(t)))(t)
	equal(t, "null in part of a range", []units.Bytes{port(t, later, "leaf2:h6").Switch.Buffer, port(t, later, "leaf3:h9").Switch.Buffer}, []units.Bytes{64e6, 1e6})
}

func TestOnly(t *testing.T) {
	got := load(t, clos, "--with leaf1,h12={switch: {buffer: 1MB}, nic: {mtu: 4096}, link: {rate: 50G}}", "--set switches.leaf1.cell=256")
	want := load(t, clos+`switches: {leaf1: {buffer: 1MB, cell: 256}}
hosts: {h12: {nic: {mtu: 4096}}}
links: [{between: [leaf1, "h1..h4,spine1..spine2"], rate: 50G}, {between: [leaf3, h12], rate: 50G}]`)
	equal(t, "only", got, want)
	loadsAgain(t, got)
	loadsAgain(t, load(t, "{links: [{between: [s, a1..a2], delay: 2us}], flows: [{from: a1, to: a2, size: 1KB}]}", "--with a1=link.length: 1m"))
}

func peers(s *Scenario, name string) string {
	var names []string
	for _, p := range s.Nodes[slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Name == name })].Ports {
		names = append(names, strings.TrimPrefix(p.Name, name+":"))
	}
	return strings.Join(names, " ")
}

func TestFabrics(t *testing.T) {
	tree := load(t, small, "topology.fat_tree.k: 4")
	equal(t, "fat tree", []string{peers(tree, "edge3"), peers(tree, "agg4"), peers(tree, "core3")},
		[]string{"h5 h6 agg3 agg4", "core3 core4 edge3 edge4", "agg2 agg4 agg6 agg8"})
	equal(t, "leaf", peers(load(t, clos), "leaf3"), "h9 h10 h11 h12 spine1 spine1/2 spine2 spine2/2")

	s := load(t, `links: [{between: [x, "<script>,n10,n2"]}, {between: [x, y], count: 2}, {between: [x, stub]}, {between: [x, n2], rate: 1G}]
switches: [stub]
flows: [{from: <script>, to: n2, size: 1KB}]`)
	var nodes []string
	for _, n := range s.Nodes {
		nodes = append(nodes, fmt.Sprint(n.Name, " ", n.Host != nil))
	}
	equal(t, "declared", nodes, []string{"<script> true", "n2 true", "n10 true", "stub false", "x false", "y false"})
	equal(t, "one link of a range", port(t, s, "n2:x").Link.Rate, units.Gbps)

	big := load(t, small, "topology.fat_tree.k: 16")
	equal(t, "k=16", len(big.Nodes), 1024+320)
	for id, n := range big.Nodes {
		for i, p := range n.Ports {
			if back := big.Nodes[p.Peer.Node].Ports[p.Peer.Port].Peer; back != (PortID{NodeID(id), i}) || n.Host == nil && len(n.Ports) != 16 {
				t.Fatalf("%s is miswired", p.Name)
			}
		}
	}
}

func TestFlows(t *testing.T) {
	s := load(t, small, `flows:
  - {from: h1, to: [h3, h2], op: udp, rate: 10G, vlan: 7}
  - {pattern: ring-allreduce, among: h3,h1, size: 1,500,000, vlan: 5, ecn: ect1, ip: 6, psn: 0xffffff, via: s1, every: 1ms, count: 3}
  - {pattern: poisson, among: h1..3, load: 50%, sizes: [[0, 0], [1KB, 0.7], [1MB, 1]], pcp: 2, duration: 2ms}`)
	equal(t, "flows", s.Flows, []Flow{
		{Name: "flow1", From: []NodeID{0}, To: []NodeID{2, 1}, Op: UDP, Rate: 10e9, QPs: 1, Message: 1024, DSCP: new(wire.DSCP(0)), IP: 4, VLAN: new(wire.NewTag(7, 0))},
		{Name: "flow2", Pattern: RingAllReduce, Among: []NodeID{2, 0}, Op: Write, Size: 1.5e6, Every: units.Millisecond, Count: 3, QPs: 1, Message: 65536,
			ECN: wire.ECT1, IP: 6, VLAN: new(wire.NewTag(5, 3)), PSN: 1<<24 - 1, Via: []NodeID{3}},
		{Name: "flow3", Pattern: Poisson, Among: []NodeID{0, 1, 2}, Op: Write, Duration: 2 * units.Millisecond, QPs: 1, Message: 65536, ECN: wire.ECT0, IP: 4,
			VLAN: new(wire.NewTag(0, 2)), Load: 0.5, Sizes: []SizePoint{{0, 0}, {1000, 0.7}, {1e6, 1}}},
	})
	fewer := must(s.With(must(Set("flows.flow1=null"))(t), must(Set("flows.flow3.load=10%"))(t)))(t)
	equal(t, "changed by name", fmt.Sprintln(len(fewer.Flows), fewer.Flows[1].Name, fewer.Flows[1].Load), "2 flow3 10%\n")
}

func TestEvents(t *testing.T) {
	s := load(t, small+`events:
  - {at: 1ms, for: 2ms, pause_storm: {from: s1}}
  - {at: 1ms, pause_storm: {from: "h3:s1", priorities: [], quanta: 9, every: 1us}}
  - {at: 1ms, link_down: [s1, h2]}
  - {at: 1ms, link_down: h1:s1}
  - {at: 0, loss: {between: [h1, s1], probability: 1%}}
  - {at: 0, loss: {port: s1:h3, probability: 2%}}
  - {at: 0, drop: {flow: bulk, psn: 5}}
  - {at: 3ms, for: 4ms, set: {switch.ecn.pmax: 30%, hosts.h1.nic.dcqcn: off}}
  - {at: 2ms, for: 3ms, set: {switch: {ecn: {pmax: 20%}, buffer: 1MB}}}`)
	const ms = units.Millisecond
	equal(t, "events", s.Events, []Event{
		{At: ms, For: 2 * ms, PauseStorm: &PauseStorm{From: []PortID{{3, 0}, {3, 1}, {3, 2}}, Priorities: 8, Quanta: 65535}},
		{Entry: 1, At: ms, PauseStorm: &PauseStorm{From: []PortID{{2, 0}}, Quanta: 9, Every: units.Microsecond}},
		{Entry: 2, At: ms, LinkDown: &PortID{3, 1}}, {Entry: 3, At: ms, LinkDown: &PortID{0, 0}},
		{Entry: 4, Loss: &Loss{[]PortID{{0, 0}, {3, 0}}, 0.01}}, {Entry: 5, Loss: &Loss{[]PortID{{3, 2}}, 0.02}},
		{Entry: 6, Drop: &Pick{PSN: 5, Count: 1}},
		{Entry: 7, At: 3 * ms, For: 4 * ms}, {Entry: 8, At: 2 * ms, For: 3 * ms},
	})
	var got []string
	for _, c := range s.Changes {
		sw := c.Nodes[3].Ports[0].Switch
		got = append(got, fmt.Sprint(c.At, sw.ECN.Curves[3].Pmax, sw.Buffer, c.Nodes[0].Host.NIC.DCQCN != nil))
	}
	equal(t, "changes", got, []string{"2ms 20% 1MB true", "3ms 30% 1MB false", "5ms 30% 64MB false", "7ms 1% 64MB true"})
	loadsAgain(t, s)
}

func TestExpect(t *testing.T) {
	s := load(t, small+`expect:
  verdict: healthy
  total: {drops: 0}
  steady.queue_mean_bytes: {min: 35KB, max: 56KB}
  flows.bulk.goodput_bps: {min: 9Gbps}
  flows.bulk.fct_ns: null
  emulator.wall_ns: 2us
  ports.s1:h3.drops: 1
  findings: {has: [ecn-off], lacks: deadlock}`, "--set expect.steady.utilization.min=98%", "--set expect.ports.s1:h3.drops=null")
	equal(t, "expect", s.Expect, []Expectation{
		{Key: "verdict", Wanted: "healthy", Text: new("healthy")},
		{Key: "total.drops", Wanted: "0", Min: new(0.0), Max: new(0.0)},
		{Key: "steady.queue_mean_bytes", Wanted: "min 35KB, max 56KB", Min: new(35e3), Max: new(56e3)},
		{Key: "flows.bulk.goodput_bps", Wanted: "min 9Gbps", Min: new(9e9)},
		{Key: "flows.bulk.fct_ns", Wanted: "null", Text: new("null")},
		{Key: "emulator.wall_ns", Wanted: "2us", Min: new(2e3), Max: new(2e3)},
		{Key: "findings", Wanted: "has ecn-off, lacks deadlock", Has: []string{"ecn-off"}, Lacks: []string{"deadlock"}},
		{Key: "steady.utilization", Wanted: "min 98%", Min: new(0.98)},
	})
	loadsAgain(t, s)
}

func TestBuiltins(t *testing.T) {
	for _, e := range Builtins() {
		s := must(Resolve(must(Builtin(e.Name))(t)))(t)
		if s.Name != e.Name || len(s.Expect) == 0 || strings.Count(e.Summary, " ") < 10 {
			t.Errorf("%s needs its own name, a story and an expect", e.Name)
		}
		loadsAgain(t, s)
	}
	incast := must(Resolve(must(Builtin("incast"))(t)))(t)
	all := len(incast.Expect)
	for sets, want := range map[string]int{
		"seed=7": all, "nic.mtu=1024": all, "expect.verdict=null": all - 1, "nic.mtu=4096": 0,
		"nic.mtu=4096 expect.verdict=null": 0, "expect.total.cnps=5 nic.mtu=4096": 1,
	} {
		s := incast
		for set := range strings.FieldsSeq(sets) {
			s = must(s.With(must(Set(set))(t)))(t)
		}
		equal(t, sets, len(s.Expect), want)
	}
	wide := must(incast.With(Incast(16)))(t)
	equal(t, "--incast", []int{len(wide.Nodes), len(wide.Flows[0].From), int(wide.Flows[0].To[0]), len(wide.Expect)}, []int{18, 16, 16, 0})
	_, err := Builtin("INCAST")
	says(t, err, `did you mean "incast"?`)
	_, err = incast.With(Incast(0))
	says(t, err, "--incast 0: the number of senders")
}

// A sweep calls With from many goroutines; the race detector judges this too.
func TestWithLeavesItsScenarioAlone(t *testing.T) {
	s := load(t, clos+"switches.leaf1..leaf2.ports.h1.ecn: off\nevents: [{at: 0, set: {nic.cnp: off}}]", "--with h1=link.rate: 1G")
	before := string(must(s.YAML())(t))
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			changed, err := s.With(must(layersOf(fmt.Sprint("{flows.flow1.qps: 2, switches.leaf1.buffer: 1MB, seed: ", seed, "}")))(t)...)
			if err != nil || changed.Seed != seed {
				t.Errorf("seed %d: %v", seed, err)
			}
		})
	}
	group.Wait()
	equal(t, "after With", string(must(s.YAML())(t)), before)
}

func TestSharedScenarios(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/scenarios/*.yaml")
	if len(paths) == 0 {
		t.Skip("needs ../shared")
	}
	for _, path := range paths {
		loadsAgain(t, must(Resolve(must(ReadFile(path))(t)))(t))
	}
}

func TestOtherPurposes(t *testing.T) {
	bare := must(layersOf("topology.star: 2", "flows: [{from: h1, to: h2}]"))(t)
	for n := range 2 {
		s := must(ResolveOpen(bare[:n+1]...))(t)
		equal(t, "flows", len(s.Flows), n)
		loadsAgain(t, s)
	}
	s := must(ResolveSettings(must(layersOf(small, "--set switch.buffer=1MB"))(t)...))(t)
	equal(t, "settings", fmt.Sprint(s.Switch.Buffer, len(s.Nodes), len(s.Flows)), "1MB 0 0")
	loadsAgain(t, s)
	equal(t, "no layers", must(ResolveSettings())(t).NIC, load(t, small).NIC)
	for text, want := range map[string]string{
		"switches.s1.ecn: off": "would not apply", "--set topology.star=3": "does not apply", "--with s1=switch.ecn: off": "no named nodes",
		"switch.ecn.kmin: 1MB": "is above kmax",
	} {
		_, err := ResolveSettings(must(layersOf(text))(t)...)
		says(t, err, want)
	}
}

func TestOrigin(t *testing.T) {
	s := load(t, small+"switches: {s1: {ports: {h3: {pfc: {headroom: 9KB}}, h2: {pfc: off}}}}\nlink: {length: 3m}", "--set switch.buffer=1MB", "--with h1=nic.mtu: 512")
	again := loadsAgain(t, s)
	for _, c := range [][3]string{
		{"s1:h1", "switch.buffer", "--set switch.buffer=1MB"}, {"s1:h1", "switch.pfc.headroom", ""}, {"s1:h3", "switch.pfc.headroom", "a.yaml:4:46"},
		{"h3:s1", "switch.pfc.headroom", "a.yaml:4:46"}, {"s1:h2", "switch.pfc.priorities", "a.yaml:4:63"}, {"h1:s1", "nic.mtu", "with.yaml:1:10"},
		{"s1:h1", "nic.mtu", "with.yaml:1:10"}, {"h2:s1", "nic.mtu", ""}, {"h2:s1", "link.delay", "a.yaml:5:16"}, {"h2:s1", "link.rate", ""},
	} {
		id := portID(t, s, c[0])
		equal(t, c[0]+" "+c[1], s.Origin(id, c[1]), Origin{c[2] != "", c[2]})
		equal(t, c[0]+" "+c[1]+" once saved", again.Origin(id, c[1]).Stated, c[2] != "")
	}
	equal(t, "before overrides", s.Origin(PortID{Node: -1}, "nic.mtu"), Origin{})
}

func TestSizesFile(t *testing.T) {
	dir := t.TempDir()
	read := func(text string) (*Scenario, error) {
		if err := os.WriteFile(filepath.Join(dir, "sizes.txt"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		l, err := Parse(filepath.Join(dir, "a.yaml"), []byte("{duration: 1ms, topology.star: 2, flows: [{pattern: poisson, among: h1..h2, load: 5%, sizes: sizes.txt}]}"))
		if err != nil {
			return nil, err
		}
		return Resolve(l)
	}
	for _, text := range []string{
		"0 0\n10000 15.5\n3000000 100\n", "0 0\r\n1e4 .155\r\n3e+06 1.0", "\ufeffbytes,cdf\n0,0\n\n10000,15.5\n3000000,100\n,\n", "# web\n0\t0\n10KB\t15.5%\n3 MB\t100% # all",
		"Web search\nsize;share\n0;0\n10000;15,5\n3000000;100", `"0","0"` + "\n" + `"10,000",15.5` + "\n" + `3000000,"100"`, "0   0\n10,000  15.5 %\n3,000,000 100 %",
	} {
		s := must(read(text))(t)
		equal(t, text, s.Flows[0].Sizes, []SizePoint{{0, 0}, {1e4, 0.155}, {3e6, 1}})
		loadsAgain(t, s)
	}
	for text, want := range map[string]string{
		"0 0\n10 50\n20 97": "sizes.txt:3:1: the last cumulative share must be 100 or 1", "9 0\n5 1": "sizes must rise", "1 60\n2 40\n3 100": "must be cumulative",
		"6 1 0\n9 1 1": "state the unit", "6 2 0\n9 2 1": "two columns", "": "from 1 to", "0 1": "empty", "1 -5\n2 100": "not a share", "size (KB) cdf\n1 1": "speaks of KB", "1 5\nx 7\n3 100": "sizes.txt:2:1",
	} {
		_, err := read(text)
		says(t, err, want)
	}
}

func BenchmarkResolveFatTree16(b *testing.B) {
	layers := must(layersOf(small, "topology.fat_tree.k: 16"))(b)
	for b.Loop() {
		must(Resolve(layers...))(b)
	}
}
