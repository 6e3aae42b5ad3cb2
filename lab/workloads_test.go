package lab_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Each of these states its right answer in its own expect.
func TestWorkloadsAndEvents(t *testing.T) {
	const star = "topology: {star: {hosts: 4}}\nlink: {rate: 10Gbps, delay: 1us}\n"
	const clos = "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}\nlink: {rate: 10Gbps}\n"
	for name, text := range map[string]string{
		// 1122 and 86 bytes on the wire, each over two links.
		"one packet and its ACK": star + `
			flows: [{from: h1, to: h2, size: 1024}]
			expect: {flows.flow1.fct_ns: 5933ns, duration_ns: 5933ns, ended: finished, verdict: uncongested, total.data_packets: 1}`,
		// Its packet has arrived by 3.8 us.
		"a flow that only awaits its ACK has no steady goodput": star + `
			warmup: 5us
			flows: [{from: h1, to: h2, size: 1024}]
			expect: {flows.flow1.goodput_bps: null, flows.flow1.fct_ns: 5933ns, warmup_ns: 5us}`,
		"a timed flow's last packets give no steady goodput": star + `
			duration: 2ms
			warmup: 1ms
			flows: [{name: a, from: h1, to: h2, duration: 997us}, {name: a, from: h3, to: h4, duration: 1002us, op: udp, rate: 5G}]
			expect: {flows.a.goodput_bps: null, findings: {has: [warmup-too-long]}}`,
		// 64 frames of 350 bytes take 179 us at the cap, and the last one's round trip 5 us.
		"short queue pairs take turns under a cap by their own size": star + `
			nic: {mtu: 4096}
			flows: [{from: h1, to: h2, size: 16KB, rate: 1G, qps: 64}]
			expect: {flows.flow1.fct_ns: {min: 168us, max: 185us}}`,
		"a sender's rounds are not each other's rivals": star + `
			duration: 4ms
			flows: [{from: h1, to: h2, size: 1MB, every: 500us}]
			expect: {steady.fairness: 1, total.fairness: 1}`,
		"an event at the end of the warm-up is in the steady window": star + `
			duration: 2ms
			flows: [{from: h1, to: h2, rate: 1G}]
			events: [{at: 1ms, for: 1us, pause_storm: {from: h4}}]
			expect: {steady.nic_pause_frames: 1}`,
		// 1024 of every 1106.25 bytes are payload.
		"a timed flow's goodput covers its own time": star + `
			duration: 10ms
			flows: [{from: h1, to: h2, start: 2ms, duration: 3ms, rate: 4Gbps, qps: 2}]
			expect: {flows.flow1.goodput_bps: {min: 3.68Gbps, max: 3.71Gbps}, flows.flow1.fct_ns: {min: 3ms, max: 3.02ms}, flows.flow1.state: finished}`,
		"a repeated incast has a row for each burst": star + `
			flows: [{name: burst, from: h1..h3, to: h4, size: 10KB, every: 1ms, count: 5}]
			expect: {groups.burst.finished: 15, flows.burst.delivered_bytes: 10KB, groups.burst.finish_ns: {min: 26us, max: 32us}}`,
		"bursts that overlap wait for each other": star + `
			flows: [{name: burst, from: h1, to: h2, size: 1MB, every: 100us, count: 3}]
			expect: {groups.burst.fct_max_ns: {min: 2390us, max: 2400us}, groups.burst.fct_p50_ns: {min: 1630us, max: 1640us}}`,
		"all to all": star + `
			flows: [{pattern: all-to-all, among: h1..h4, size: 100KB}]
			expect: {groups.flow1.finished: 12, nics.*.delivered_bytes: 300KB}`,
		"a permutation loads each host once": star + `
			flows: [{pattern: permutation, among: h1..h4, size: 100KB}]
			expect: {groups.flow1.finished: 4, nics.*.delivered_bytes: 100KB, nics.*.tx_data_packets: 98}`,
		// Each of six steps waits for the last to cross two links of 50 us.
		"a ring's steps depend on each other": star + `
			links: [{between: [s1, h1..h4], delay: 50us}]
			flows: [{pattern: ring-allreduce, among: h1..h4, size: 4096}]
			expect: {groups.flow1.finish_ns: {min: 710us, max: 712us}, flows.flow1.delivered_bytes: 6144}`,
		"UDP that is lost is not sent again": star + `
			switch: {lossy: {limit: 10KB}}
			flows: [{from: h1..h2, to: h3, op: udp, size: 1MB}]
			expect: {ended: finished, flows.flow1.state: sent, flows.flow1.fct_ns: "null", flows.flow1.sent_bytes: 1MB, total.roce_drops: 0, duration_ns: {max: 900us}}`,
		"a dropped PSN draws one NAK": star + `
			flows: [{name: a, from: h1, to: h2, size: 100KB, psn: 50}, {name: b, from: h3, to: h2, size: 100KB, start: 1ms}]
			events: [{at: 0, drop: {flow: a, psn: 60}}]
			expect: {total.drops: 1, nics.h1.packet_seq_err: 1, nics.h3.retransmits: 0, flows.*.state: finished, ports.s1:h2.drop_reasons.injected: 1}`,
		"a marked PSN draws one CNP": star + `
			flows: [{name: a, from: h1, to: h2, size: 1MB}]
			events: [{at: 0, mark: {flow: a, psn: 60}}]
			expect: {total.ce_packets: 1, nics.h2.np_cnp_sent: 1, nics.h1.rp_cnp_handled: 1, flows.a.slowdown: {min: 1.02}}`,
		"a READ's marks slow the responder": star + `
			flows: [{name: a, from: h1, to: h2, size: 1MB, op: read}]
			events: [{at: 0, mark: {flow: a, psn: 60}}]
			expect: {nics.h2.np_cnp_sent: 1, nics.h1.rp_cnp_handled: 1, nics.h2.tx_data_packets: 0, flows.a.slowdown: {min: 1.02}}`,
		"a flow fails at its retry limit": star + `
			nic: {retry_limit: 2, timeout: 10ms}
			flows: [{from: h1, to: h2, size: 10KB}]
			events: [{at: 0, link_down: "s1:h2"}]
			expect: {flows.flow1.state: failed, flows.flow1.timeouts: 3, duration_ns: 30ms, groups.flow1.failed: 1, verdict: lossy}`,
		"a flow survives a flap": star + `
			flows: [{from: h1, to: h2, size: 1MB}]
			events: [{at: 100us, for: 50us, link_down: "s1:h2"}]
			expect: {flows.flow1.state: finished, flows.flow1.timeouts: 0, total.drops: {min: 56, max: 60}}`,
		"routes leave a dead link and come back": clos + `
			duration: 3ms
			warmup: 2ms
			nic: {timeout: 200us}
			flows: [{from: h1, to: h3, qps: 16}]
			events: [{at: 500us, for: 1ms, link_down: [spine1, leaf2]}]
			expect: {flows.flow1.goodput_bps: {min: 9Gbps}, ports.leaf1:spine1.steady.utilization: {min: 0.1}, total.drops: {max: 20}}`,
		"via pins both directions": clos + `
			flows: [{from: h1, to: h3, qps: 16, size: 1MB, via: spine2}]
			expect: {ports.spine1:leaf1.rx_frames: 0, ports.spine1:leaf2.rx_frames: 0, flows.flow1.path: {has: ["leaf1:spine2"], lacks: ["leaf1:spine1"]}}`,
		// 1% of 22,600 frames, within the 99.9% interval.
		"random loss": star + `
			duration: 20ms
			flows: [{from: h1, to: h2, op: udp, message: 1086}]
			events: [{at: 0, loss: {port: "s1:h2", probability: 1%}}]
			expect: {total.drops: {min: 178, max: 277}}`,
		"a setting changes and changes back": star + `
			duration: 3ms
			warmup: 2100us
			switch: {ecn: off, pfc: {pause_at: 300KB}}
			nic: {dcqcn: off}
			flows: [{from: h1..h2, to: h3}]
			events: [{at: 1ms, for: 1ms, set: {switch.ecn: {kmin: 1KB, kmax: 2KB}}}]
			expect: {total.ce_packets: {min: 1128, max: 1132}, steady.ce_packets: 0, total.drops: 0}`,
		"PCP picks the priority": star + `
			switch: {trust: pcp, pfc: {priorities: [5], pause_at: 20KB}}
			flows: [{from: h1..h2, to: h3, size: 1MB, pcp: 5, dscp: 0, ip: 6}]
			expect: {flows.flow1.priority: 5, ports.s1:h1.tx_prio5_pause: {min: 1}, nics.h1.rx_prio5_pause: {min: 1}, total.drops: 0}`,
		"a storm that never ends stops the run": star + `
			flows: [{from: h1, to: h2, size: 1MB, start: 10us}]
			events: [{at: 0, pause_storm: {from: "s1:h1"}}]
			expect: {ended: stalled, flows.flow1.delivered_bytes: 0}`,
		// 60G on the wire is 55.53 of payload.
		"a cap is reached beside other flows": `
			duration: 3ms
			topology: {star: {hosts: 4}}
			flows:
			- {name: a, from: h1, to: h2, rate: 60Gbps}
			- {from: h1, to: h3, rate: 15Gbps, qps: 16}
			- {from: h1, to: h4, rate: 15Gbps, op: udp, message: 9000}
			expect: {flows.a.goodput_bps: {min: 55.4Gbps, max: 55.6Gbps}}`,
		"capped queue pairs take turns, and stop on time": star + `
			flows: [{from: h1..h3, to: h4, rate: 1Gbps, qps: 128, duration: 5ms}]
			expect: {total.queue_max_bytes: {max: 4KB}, total.ce_packets: 0, flows.flow1.fct_ns: {max: 6.2ms}, flows.flow1.goodput_bps: {min: 920Mbps, max: 930Mbps}}`,
		"light traffic elsewhere does not hide throttling": `
			duration: 4ms
			topology: {star: {hosts: 6}}
			switch: {ecn: {kmin: 1KB, kmax: 2KB, pmax: 100%}}
			flows: [{from: h1..h2, to: h3}, {from: h4..h5, to: h6, op: udp, rate: 5Gbps}]
			expect: {verdict: over-throttled, bottleneck: "s1:h3"}`,
		"a NIC follows a new DSCP map": star + `
			duration: 3ms
			switch: {pfc: {priorities: [3, 4], pause_at: 100KB}}
			nic: {dcqcn: off}
			flows: [{from: h1..h2, to: h3}]
			events: [{at: 1ms, set: {switch.dscp: {26: 4}}}]
			expect: {total.drops: 0, nics.h1.rx_prio4_pause: {min: 1}}`,
		"each priority has its own mean queue": star + `
			duration: 4ms
			switch: {lossy: {limit: 500KB}, pfc: {pause_at: 100KB}, ecn: off}
			flows: [{from: h1, to: h3}, {from: h2, to: h3, op: udp}]
			expect: {ports.s1:h3.priorities.3.queue_mean_bytes: {min: 97KB, max: 102KB}, ports.s1:h3.priorities.0.queue_mean_bytes: {min: 468KB, max: 500KB}}`,
		"flows that never meet are not unfair": star + `
			flows: [{from: h1, to: h3, size: 1KB}, {from: h2, to: h3, size: 1MB, start: 1ms}]
			expect: {total.fairness: 1}`,
		"percentiles and goodput leave out the warm-up": star + `
			duration: 4ms
			warmup: 2ms
			switch: {ecn: off}
			flows: [{name: a, from: h1, to: h3, size: 100KB, every: 1ms}, {from: h2, to: h3, size: 100KB}]
			expect: {groups.a.finished: 4, groups.a.slowdown_max: {max: 1.01}, groups.flow2.slowdown_max: {min: 1.5}, flows.a.goodput_bps: {min: 8Gbps}}`,
		"a Poisson entry may draw no flow": star + `
			flows: [{pattern: poisson, among: h1..h3, load: 1%, duration: 100us, sizes: [[10MB, 100%]]}]
			expect: {ended: finished, groups.flow1.flows: 0, verdict: uncongested}`,
		"a detour that is faster than a flow's own path gives no slowdown below 1": `
			links:
			- {between: [s1, h1]}
			- {between: [s2, h2]}
			- {between: [s1, s2], rate: 10Gbps}
			- {between: [s1, s3]}
			- {between: [s3, s2]}
			flows: [{from: h1, to: h2, size: 1MB, start: 1us}]
			events: [{at: 0, link_down: "s1:s2"}]
			expect: {flows.flow1.fct_ns: {max: 120us}, groups.flow1.slowdown: {min: 1}}`,
		"two hosts need no switch": `
			links: [{between: [a, b]}]
			flows: [{from: a, to: b, size: 1MB}]
			expect: {verdict: uncongested, flows.flow1.slowdown: 1}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := pass(t, load(t, text))
			same(t, r, runWith(t, r.Scenario, lab.Strict))
			same(t, r, runWith(t, r.Scenario, lab.Options{Jobs: 3}))
		})
	}
}

func TestPoissonOffersItsLoadAndSizes(t *testing.T) {
	r := pass(t, load(t, `
		topology: {star: {hosts: 8}}
		link: {rate: 10G}
		flows: [{pattern: poisson, among: h1..h8, load: 30%, duration: 50ms, sizes: [[1KB, 0%], [2KB, 50%], [30KB, 100%]]}]`))
	var bytes, small, gaps, squares float64
	var slowdowns []float64
	for i, f := range r.Flows {
		if bytes += float64(f.Delivered); f.Delivered <= 2*units.KB {
			small++
		}
		if i > 0 {
			gap := float64(f.Start - r.Flows[i-1].Start)
			gaps, squares = gaps+gap, squares+gap*gap
		}
		slowdowns = append(slowdowns, *f.Slowdown)
	}
	n := float64(len(r.Flows))
	// An exponential gap's mean square is twice its squared mean.
	if load, shape := bytes*8/0.05/80e9, squares*n/gaps/gaps; math.Abs(load-0.3) > 0.01 || math.Abs(small/n-0.5) > 0.015 || math.Abs(shape-2) > 0.1 {
		t.Errorf("%.0f flows: a load of %.3f, %.3f of them small, gaps of shape %.2f", n, load, small/n, shape)
	}
	slices.Sort(slowdowns)
	if g := r.Groups[0]; slowdowns[0] < 1 || *g.SlowdownP99 != slowdowns[int(math.Ceil(0.99*n))-1] || *g.SlowdownP99 <= *g.SlowdownP50 {
		t.Errorf("slowdowns from %v: p50 %v, p99 %v", slowdowns[0], *g.SlowdownP50, *g.SlowdownP99)
	}
}

func TestAFatTreeUsesEveryCore(t *testing.T) {
	r := pass(t, load(t, `
		topology: {fat_tree: {k: 4}}
		flows: [{pattern: all-to-all, among: h1..h16, size: 4KB}]
		expect: {ports.*.tx_frames: {min: 1}, groups.flow1.finished: 240}`))
	for _, f := range r.Flows[:15] {
		if want := map[string]int{"h2": 2, "h3": 4, "h4": 4}[f.To]; len(f.Path) != want && (want != 0 || len(f.Path) != 6) {
			t.Errorf("h1 reaches %s by %v", f.To, f.Path)
		}
	}
}

func TestDeadlock(t *testing.T) {
	t.Run("ends a run with no duration", func(t *testing.T) {
		r := pass(t, builtin(t, "deadlock", "duration=null", "flows.ring.size=10MB"))
		if r.Ended != result.Stalled || r.Verdict != result.Deadlocked || !slices.Equal(r.Deadlock.Cycle, []string{"s1:s2", "s2:s3", "s3:s1"}) {
			t.Errorf("%s and %s: %+v", r.Ended, r.Verdict, r.Deadlock)
		}
	})
	t.Run("is broken by the watchdog", func(t *testing.T) {
		r := pass(t, builtin(t, "deadlock", "duration=null", "flows.ring.size=1MB", "switch.pfc.watchdog={detect: 1ms, restore: 1ms}"))
		if r.Verdict != result.Lossy || r.Deadlock == nil || !r.Deadlock.Broken || r.Groups[0].Finished != 1 {
			t.Errorf("%s: %+v", r.Verdict, r.Deadlock)
		}
	})
	t.Run("is not a storm's tree of pauses", func(t *testing.T) {
		r := pass(t, builtin(t, "victim-flow", "events=[{at: 0, pause_storm: {from: h6}}]"))
		if r.Verdict != result.PFCBound || r.Deadlock != nil || r.Steady.Goodput != 0 {
			t.Errorf("%s at %v: %+v", r.Verdict, r.Steady.Goodput, r.Deadlock)
		}
	})
}

func TestAPathThatTurnsBackIsRefused(t *testing.T) {
	_, err := lab.Run(t.Context(), load(t, `
		topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}
		flows: [{name: odd, from: h1, to: h2, size: 1KB, via: spine1}]`), lab.Options{})
	if err == nil || !strings.Contains(err.Error(), `flow "odd"`) || !strings.Contains(err.Error(), "twice") {
		t.Error(err)
	}
}

func TestSeriesOfManyQueuePairs(t *testing.T) {
	r := pass(t, load(t, `
		duration: 1ms
		topology: {star: {hosts: 2}}
		flows: [{from: h1, to: h2, qps: 200}]`))
	var bits float64
	var before result.Nanos
	flow := r.Series.Flows[0]
	for i, at := range r.Series.Time {
		bits, before = bits+float64(flow.Goodput[i])*float64(at-before)/1e9, at
	}
	if math.Abs(bits/8-float64(r.Flows[0].Delivered)) > 1 || flow.Rate[9] != 100*units.Gbps || flow.Alpha[9] != 1 {
		t.Errorf("%.0f of %d bytes, at %v with alpha %v", bits/8, r.Flows[0].Delivered, flow.Rate[9], flow.Alpha[9])
	}
}

// The time series must add up to the counters.
func TestSeriesAgreeWithTheTotals(t *testing.T) {
	r := pass(t, builtin(t, "short-headroom"))
	s, port := r.Series, r.Series.Ports[0]
	var area, busy, bits float64
	var pauses, drops, cnps uint64
	var before result.Nanos
	for i, at := range s.Time {
		span := float64(at - before)
		area, busy, bits = area+float64(port.QueueMean[i])*span, busy+float64(port.Utilization[i])*span, bits+float64(s.Flows[0].Goodput[i])*span/1e9
		pauses, drops, cnps, before = pauses+s.Pauses[i], drops+s.Drops[i], cnps+s.CNPs[i], at
	}
	whole := float64(r.Duration)
	if before != r.Duration || port.Name != r.Bottleneck || pauses != r.Total.PauseFrames || drops != r.Total.Drops || cnps != r.Total.CNPs ||
		math.Abs(area/whole-float64(r.Total.QueueMean)) > 1 || math.Abs(busy/whole-float64(r.Total.Utilization)) > 1e-5 ||
		slices.Max(port.QueueMax) != r.Total.QueueMax || math.Abs(bits/8-float64(r.Flows[0].Delivered)) > 1 {
		t.Errorf("queue %.0f, utilization %.5f, %d pauses, %d drops, %d CNPs; want %+v", area/whole, busy/whole, pauses, drops, cnps, r.Total)
	}
}

// 512 quanta are 2.62 us at 100G.
func TestPausedShareCountsPrioritiesPausedTogetherOnce(t *testing.T) {
	s := pass(t, load(t, `
		duration: 50ms
		topology: {star: 2}
		switch: {pfc: {priorities: [3, 4]}}
		flows: [{from: h1, to: h2, rate: 1G}]
		events: [{at: 0, pause_storm: {from: h2, priorities: [3, 4], quanta: 512, every: 10us}}]`)).Series
	if got := s.Ports[0].Paused[len(s.Time)-2]; s.Ports[0].Name != "s1:h2" || math.Abs(float64(got)-0.262) > 0.03 {
		t.Errorf("%s was paused for %v", s.Ports[0].Name, got)
	}
}

func TestAScenarioThatWasWrittenToIsRefused(t *testing.T) {
	for name, write := range map[string]func(*scenario.Scenario){
		"seed":  func(s *scenario.Scenario) { s.Seed = 7 },
		"link":  func(s *scenario.Scenario) { s.Link.Rate = units.Gbps },
		"flow":  func(s *scenario.Scenario) { s.Flows[0].Rate = units.Gbps },
		"curve": func(s *scenario.Scenario) { s.Switch.ECN.Curves[3].Pmax = 1 },
	} {
		s := builtin(t, "incast")
		write(s)
		if _, err := lab.Run(t.Context(), s, lab.Options{}); err == nil || !strings.Contains(err.Error(), "written to after Resolve") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
