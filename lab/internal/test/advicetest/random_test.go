package advicetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var fabrics = []string{
	"topology={star: {hosts: 6}}", "topology={star: {hosts: 6}}",
	"topology={leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 3}}",
	"topology={leaf_spine: {leaves: 3, spines: 1, hosts_per_leaf: 2}}",
	"links=[{between: [a, h1..h2]}, {between: ['b=1', h3..h4]}, {between: [c.1, h5..h6]}, {between: [a, 'b=1']}, {between: ['b=1', c.1]}]",
}

var workloads = []string{
	"from: h1..h3, to: h4", "from: h1..h3, to: h4", "from: [h1, h5], to: h4, qps: 4", "from: h1..h3, to: h4, size: 1MB", "from: h5..h6, to: h4, size: 50KB, every: 100us",
	"from: h1, to: h5", "from: h2, to: h6, size: 2MB, op: read", "from: h2, to: h4, op: udp, dscp: 26", "from: h3, to: h4, op: udp", "from: h5, to: h1, op: udp, message: 9000",
	"pattern: all-to-all, among: h1..h6, size: 200KB", "pattern: permutation, among: h1..h6", "pattern: ring-allreduce, among: h1..h6, size: 1MB",
	"from: h6, to: h4, ecn: off", "from: h5..h6, to: h4, dscp: 34", "from: h1..h2, to: h6, message: 300",
	"pattern: poisson, among: h1..h6, load: 40%, sizes: [[1KB, 0%], [200KB, 100%]]",
}

// Each line holds alternatives, of which a scenario takes at most one.
var twists = [][]string{
	{"switch.ecn=off", "switch.ecn={kmin: 1KB, kmax: 4KB, pmax: 100%}", "switch.ecn={kmin: 20%, kmax: 90%}", "switch.ecn={kmin: 150KB, kmax: 1500KB, pmax: 100%}", "switch.ecn={kmin: 5KB, kmax: 50KB, pmax: 10%}", "switch.ecn.per_priority.3={kmin: 1MB, kmax: 2MB}"},
	{"switch.pfc=off", "switch.pfc.pause_at=30KB", "switch.pfc.pause_at=150KB", "switch.pfc={pause_at: 60KB, headroom: 5KB}", "switch.pfc.dynamic_alpha=0.015625", "switch.pfc={pause_at: 100KB, quanta: 512, refresh: 90%}", "switch.pfc.priorities=[0, 3, 4]"},
	{"switch.buffer=400KB", "switch.buffer=4MB", "switch={buffer: 12MB, cell: 208}"},
	{"switch.trust=pcp", "switch.dscp={26: 0}", "switch.dscp={48: 3}", "switch.ets={3: strict}", "switch.ets={0: strict, 6: strict}", "switch.ecn.not_ect=drop"},
	{"nic.profile=connectx", "nic.profile=hpcc", "nic={profile: connectx, mtu: 4096}"},
	{"nic.dcqcn=off", "nic.cnp=off", "nic.cnp.delay=50us", "nic.timeout=20us", "nic.pfc=off", "nic.dcqcn.min_rate=9G"},
	{"hosts.h4.nic.rx={rate: 2G, pause_at: 20KB}", "hosts.h1.nic.faults=[ignore-pfc, no-recovery]", "hosts.h4.nic.faults=[cnp-wrong-qp]", "hosts.h1.nic.data_dscp=0", "hosts.h2.nic.dcqcn=off"},
	{"events=[{at: 200us, pause_storm: {from: h4}}]", "events=[{at: 100us, for: 1ms, pause_storm: {from: h4}}]", "events=[{at: 0, drop: {flow: f1, psn: 5}}]"},
	{"warmup=0", "link.delay=10us", "link.delay=100ns"},
}

// random gives the arguments of --set for a scenario.
func random(seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	gbps := []int{10, 25, 100, 400}[r.IntN(4)]
	var flows []string
	endless := false
	for i := range 1 + r.IntN(3) {
		w := pick(workloads)
		endless = endless || !strings.Contains(w, "size:") || strings.Contains(w, "every")
		flows = append(flows, fmt.Sprintf("{name: f%d, %s}", i+1, w))
	}
	sets := []string{fmt.Sprint("seed=", seed), pick(fabrics), fmt.Sprintf("link.rate=%dG", gbps), "flows=[" + strings.Join(flows, ", ") + "]"}
	if endless || r.IntN(4) == 0 {
		sets = append(sets, fmt.Sprintf("duration=%dus", []int{25_000, 100_000, 200_000}[r.IntN(3)]/gbps))
	}
	for _, line := range twists {
		if r.IntN(10) < 3 {
			sets = append(sets, pick(line))
		}
	}
	return sets
}
