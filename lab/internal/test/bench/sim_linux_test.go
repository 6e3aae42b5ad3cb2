//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"rocelab/lab/internal/test/e2e"
)

const incastFile = "testdata/ns3-incast-8.yaml"

// ns3Rate is in millions of data packets a second. ns-3 is no part of the
// project; docs/performance.md says how and where it was measured.
const ns3Rate = 0.175

func incast(t *testing.T, out *table) {
	var rate samples
	for range 5 {
		o := run(t, "sim", incastFile)
		rate.add(float64(o.Total.DataPackets) / o.seconds / 1e6)
	}
	out.add(line{"`sim`, 8:1 incast, one core", rate.in("M data packets/s"),
		fmt.Sprintf("ns-3: %v M/s, on another machine", ns3Rate), "", ""})
}

func fatTree(t *testing.T, out *table) {
	var seconds, peak samples
	var o outcome
	for range 3 {
		o = run(t, "sim", "testdata/fat-tree.yaml")
		seconds.add(o.seconds)
		peak.add(o.peakMB)
	}
	work := fmt.Sprintf("`sim`, 1,024 hosts at half load for 2 ms: %.1f M link crossings", float64(o.Emulator.Frames)/1e6)
	out.add(line{work, seconds.in("s"), "", "under 15 s", judge(seconds.median() < 15)})
	out.add(line{"its peak memory", peak.in("MB"), "", "under 1 GB", judge(peak.median() < 1000)})
}

func allReduce(t *testing.T, out *table) {
	needTwoCPUs(t)
	for _, mtu := range []string{"4096", "1024"} {
		var seconds, peak samples
		for range 3 {
			o := runOf(t, e2e.Binary(t), []int{loadCPU, workCPU}, "sim", "rail-cluster",
				"topology.rail.servers=32", "flows.gradients.among=h1..h256", "flows.gradients.size=1GB", "nic.mtu="+mtu)
			seconds.add(o.seconds)
			peak.add(o.peakMB)
		}
		out.add(line{"1 GB on 256 NICs at 400G, MTU " + mtu + ", two cores", seconds.in("s"), "", "under 20 s", judge(seconds.median() < 20)})
		out.add(line{"its peak memory", peak.in("MB"), "", "under 1 GB", judge(peak.median() < 1000)})
	}
}

func sweep(t *testing.T, out *table) {
	needTwoCPUs(t)
	seconds := func(on ...int) float64 {
		p := start(t, on, "sweep", incastFile, "--json", "--set", "duration=20ms", "--set", "warmup=10ms", "--seeds", "4",
			"--vary", "switch.ecn.kmin=100KB,200KB,400KB", "--vary", "switch.ecn.pmax=5%,20%")
		p.exits(t, 0)
		return p.took.Seconds()
	}
	var one, two samples
	for range 5 {
		one.add(seconds(workCPU))
		two.add(seconds(loadCPU, workCPU))
	}
	out.add(line{"`sweep` of 24 runs on two cores", two.in("s"), "one core: " + one.in("s"), "1.8x", one.over(two).atLeast(1.8)})
}

// ladder runs a scenario at sizes that each are ten times the last, and judges
// the steepest rise in the cost of a frame.
func ladder(out *table, work string, sizes []int, at func(size int) outcome) (peaks []samples) {
	costs, peaks := make([]samples, len(sizes)), make([]samples, len(sizes))
	for range 3 {
		for i, size := range sizes {
			o := at(size)
			costs[i].add(o.nanosPerFrame())
			peaks[i].add(o.peakMB)
		}
	}
	var steepest float64
	var steps, figures []string
	for i, cost := range costs {
		steps, figures = append(steps, fmt.Sprint(sizes[i])), append(figures, digits(cost.median()))
		if i > 0 {
			steepest = max(steepest, cost.over(costs[i-1]).median())
		}
	}
	out.add(line{fmt.Sprintf(work, strings.Join(steps, ", ")), strings.Join(figures, ", ") + " ns a frame", "",
		"2x a step at most", fmt.Sprintf("%.2fx, %s", steepest, judge(steepest <= 2))})
	return peaks
}

func longer(t *testing.T, out *table) {
	for _, c := range []struct {
		work, file string
		millis     int
	}{{"the incast for %s ms", incastFile, 40}, {"Poisson flows among 8 hosts for %s ms", "testdata/poisson.yaml", 15}} {
		peaks := ladder(out, c.work, []int{c.millis, 10 * c.millis}, func(millis int) outcome {
			return run(t, "sim", c.file, fmt.Sprintf("duration=%dms", millis), "warmup=10ms")
		})
		out.add(line{"peak memory of the longer", peaks[1].in("MB"), "the shorter: " + peaks[0].in("MB"), "no more", peaks[1].noMoreThan(peaks[0])})
	}
}

func moreFlows(t *testing.T, out *table) {
	ladder(out, "%s busy queue pairs from one host", []int{10, 100, 1000, 10_000}, func(qps int) outcome {
		return run(t, "sim", incastFile, "duration=60ms", "warmup=10ms", fmt.Sprintf("flows=[{from: h1, to: h9, qps: %d}]", qps))
	})
}

func moreHosts(t *testing.T, out *table) {
	ladder(out, "a permutation among %s hosts of a leaf-spine", []int{10, 100, 1000}, func(hosts int) outcome {
		return run(t, "sim", "testdata/leaf-spine.yaml", fmt.Sprintf("duration=%dus", 200_000/hosts),
			fmt.Sprintf("topology.leaf_spine={leaves: %d, spines: 5, hosts_per_leaf: 5}", hosts/5),
			fmt.Sprintf("flows=[{pattern: permutation, among: h1..h%d}]", hosts))
	})
}

func idle(t *testing.T, out *table) {
	// Each queue pair of the first entry has sent its share long before the bursts.
	const flows = "flows=[{from: h1, to: h9, size: 10MB, qps: %d}, " +
		"{from: h1..h8, to: h9, size: 30MB, start: 10ms}, {from: h1..h8, to: h9, size: 30MB, start: %s}]"
	cost := func(qps int, second string) float64 {
		return run(t, "sim", incastFile, "duration=null", "warmup=null", fmt.Sprintf(flows, qps, second)).nanosPerFrame()
	}
	var busy, gap, pairs samples
	for range 5 {
		busy.add(cost(1, "60ms"))
		gap.add(cost(1, "1h"))
		pairs.add(cost(10_000, "60ms"))
	}
	const unit = "ns a frame"
	out.add(line{"two bursts an hour apart", gap.in(unit), "50 ms apart: " + busy.in(unit), "no more", gap.noMoreThan(busy)})
	out.add(line{"the bursts beside 10,000 idle queue pairs", pairs.in(unit), "without: " + busy.in(unit), "no more", pairs.noMoreThan(busy)})
}
