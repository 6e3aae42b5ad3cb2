package lab_test

import (
	"testing"

	"rocelab/lab"
	"rocelab/lab/scenario"
)

// ns3Incast is the 8:1 incast of the HPCC authors' ns-3, with an ACK for every packet.
const ns3Incast = `
	duration: 190ms
	warmup: 50ms
	topology: {star: {hosts: 9}}
	switch: {buffer: 32MiB, ecn: {kmin: 400KB, kmax: 1600KB, pmax: 20%}}
	nic: {profile: hpcc, ack_every: 1}
	flows: [{from: h1..h8, to: h9}]`

// fatTree is 1,024 hosts at half load. Flows of 10 KB to 1 MB reach that load well within the run.
const fatTree = `
	duration: 2ms
	topology: {fat_tree: {k: 16}}
	flows: [{pattern: poisson, among: h1..h1024, load: 50%, sizes: [[1KB, 0%], [10KB, 40%], [100KB, 80%], [1MB, 100%]]}]`

// permutation is 2 MB from each of 128 hosts to another, on PFC alone.
const permutation = `
	topology: {fat_tree: {k: 8}}
	switch: {ecn: off, pfc: {pause_at: 61440, resume_at: 49152}}
	nic: {dcqcn: off, ack_every: 1, mtu: 4096}
	flows: [{pattern: permutation, among: h1..h128, size: 2MB}]`

func benchmark(b *testing.B, s *scenario.Scenario, o lab.Options) {
	var frames, packets float64
	for b.Loop() {
		r := runWith(b, s, o)
		frames, packets = frames+float64(r.Emulator.Frames), packets+float64(r.Total.DataPackets)
	}
	b.ReportMetric(frames/float64(b.N), "frames")
	b.ReportMetric(float64(b.Elapsed())/frames, "ns/frame")
	b.ReportMetric(packets/b.Elapsed().Seconds()/1e6, "Mpackets/s")
}

func BenchmarkIncast(b *testing.B)  { benchmark(b, load(b, ns3Incast), lab.Options{}) }
func BenchmarkFatTree(b *testing.B) { benchmark(b, load(b, fatTree), lab.Options{}) }

func BenchmarkPermutation(b *testing.B) { benchmark(b, load(b, permutation), lab.Options{}) }

func BenchmarkWebSearch(b *testing.B) {
	layer, err := scenario.ReadFile("internal/test/validation/testdata/web30.yaml")
	benchmark(b, resolve(b, layer, err, nil), lab.Options{})
}

func BenchmarkLockstep(b *testing.B) {
	needXDP(b)
	benchmark(b, builtin(b, "incast"), lab.Options{Backend: lab.XDP})
}
