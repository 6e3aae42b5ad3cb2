package validation

import (
	"fmt"

	"rocelab/lab/result"
)

// pfcOnly is 400G without DCQCN, as Meta runs its training clusters.
const pfcOnly = `
	link: {rate: 400Gbps, length: 30m}
	switch.ecn: off
	nic: {profile: connectx7, mtu: 4096, dcqcn: off}`

func busbw(r *result.Result) float64 { return float64(result.GBps(*r.Groups[0].BusBW)) }

func gather(b *table) {
	const incast = "topology.leaf_spine: {leaves: 2, spines: 16, hosts_per_leaf: 16}\n"
	pauses := func(what, hardware string, r *result.Result) {
		if n := r.Total.PauseFrames; (n == 0) != (hardware == "none") {
			b.t.Errorf("%s: %d pauses, want %s", what, n, hardware)
		}
		ours := map[bool]string{true: "none", false: "pauses"}[r.Total.PauseFrames == 0]
		b.rows = append(b.rows, fmt.Sprintf("H5 | %s | %s | %s | | the same | %s", what, hardware, ours, unseen))
	}
	pauses("16:1 at 400G on PFC alone: perftest", "pauses", run(b.t, pfcOnly, incast+"duration: 2ms\nflows: [{from: h17..h32, to: h1, outstanding: 128}]"))
	pauses("The same as an NCCL gather", "none", run(b.t, pfcOnly, incast+"flows: [{collective: gather, among: [h1, h17..h32], size: 256MB}]"))
}

func rails(b *table) {
	r := run(b.t, pfcOnly, "topology.rail: 4\nnic.dcqcn: on\nswitch.ecn: on\nflows: [{collective: all-reduce, among: h1..h32, size: 1GB}]")
	b.against("H7", "All-reduce on rails, busbw for each 400G NIC", "%.1f GB/s", 48.5, busbw(r)/8, within(3), unseen)
}

// ceilings holds each collective on an idle fabric to what its NICs can carry, worked out here from its definition.
func ceilings(b *table) {
	const ranks, rails, nic = 16.0, 4.0, 50.0 * 4096 / (4096 + 82)
	for _, c := range []struct {
		what, keys string
		ceiling    float64
	}{
		{"all-reduce", "size: 128MB", rails * nic}, {"all-gather", "size: 256MB", rails * nic}, {"reduce-scatter", "size: 256MB", rails * nic},
		// Some NIC of a tree sends twice its part of the buffer, where in a ring it is 2(N - 1)/N times.
		{"all-reduce", "algorithm: tree, size: 1GB", rails * nic * (ranks - 1) / ranks},
		{"all-to-all", "size: 32MB", nic * (ranks - 1) / (ranks - rails)}, {"gather", "size: 64MB", nic * (ranks - 1) / (ranks - rails)},
	} {
		r := run(b.t, pfcOnly, fmt.Sprintf("topology.rail: {servers: 4, rails: 4}\nflows: [{collective: %s, among: h1..h16, %s}]", c.what, c.keys))
		b.add(fmt.Sprintf("busbw of `%s` on 4 rails of 4 servers, `%s`", c.what, c.keys), fmt.Sprintf("ceiling: %.1f GB/s", c.ceiling), "%.1f GB/s", busbw(r), 0.95*c.ceiling, c.ceiling)
	}
}

// balancing has every hop of a ring cross the spines, on three seeds.
func balancing(b *table) {
	const ring = `
		topology.leaf_spine: {leaves: 2, spines: 8, hosts_per_leaf: 8}
		flows: [{name: job, collective: all-reduce, size: 16MB, among: [h1, h9, h2, h10, h3, h11, h4, h12, h5, h13, h6, h14, h7, h15, h8, h16]}]`
	ofIdeal := func(keys string) (mean float64) {
		for seed := 1; seed <= 3; seed++ {
			mean += 100 / *run(b.t, pfcOnly, ring, keys, fmt.Sprint("seed: ", seed)).Groups[0].Slowdown / 3
		}
		return mean
	}
	one := ofIdeal("flows.job.qps: 1")
	b.add("All-reduce across 8 spines, of its ideal: ECMP", "Meta: uplinks 40 to 90% used", "%.0f%%", one, 25, 90)
	b.add("With 16 queue pairs", "Meta: up to 40% more", "%.0f%%", ofIdeal("flows.job.qps: 16"), 1.1*one, 100)
	b.add("With adaptive routing", "Cisco: 35 to 40% more", "%.0f%%", ofIdeal("switch.balance: adaptive\nnic.reorder: true"), 90, 100)
}
