//go:build release

package tune

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/scenario"
)

var (
	fabrics     = flag.Int("fabrics", 24, "how many random fabrics to tune")
	firstFabric = flag.Int("first-fabric", 1, "the seed of the first")
)

func TestSoakMendsTheSharedScenarios(t *testing.T) { mendsTheSharedScenarios(t, Options{}) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomFabric has eight hosts, and a curve that lies anywhere from far too low to near the pause line.
func randomFabric(random *rand.Rand) (text string, rate units.Rate) {
	gbps := pick(random, 25, 50, 100)
	rate = units.Rate(gbps) * 1e9
	kmin := rate.BytesIn(pick[units.Time](random, 1, 3, 10, 30, 60) * units.Microsecond)
	traffic := fmt.Sprintf("duration: 40ms, flows: [{from: h1..h%d, to: h8}]", 2+random.IntN(6))
	if random.IntN(3) == 0 {
		traffic = fmt.Sprintf("flows: [{from: h1..h%d, to: h8, size: %v}]", 2+random.IntN(6), rate.BytesIn(units.Millisecond))
	}
	return fmt.Sprintf("{topology: %s, link: {rate: %dGbps, delay: %s}, nic: {profile: %s, mtu: 4096}, switch: {buffer: %s, ecn: {kmin: %v, kmax: %v, pmax: %s}}, %s}",
		pick(random, "{star: 8}", "{leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4}}", "{leaf_spine: {leaves: 2, spines: 4, hosts_per_leaf: 4}}"),
		gbps, pick(random, "500ns", "1us", "3us"), pick(random, "paper", "connectx", "connectx7"), pick(random, "16MB", "32MB", "64MB"),
		kmin, kmin*pick[units.Bytes](random, 2, 4, 10), pick(random, "1%", "5%", "20%", "100%"), traffic), rate
}

// unseen has other patterns, fan-ins and sizes than tune tries.
func unseen(random *rand.Rand, rate units.Rate) []string {
	size := func(low, high int) units.Bytes {
		return rate.BytesIn(units.Time(low+random.IntN(high-low)) * units.Microsecond)
	}
	return []string{
		fmt.Sprintf("{from: h2..h%d, to: h1, size: %v}", 4+random.IntN(4), size(50, 1500)),
		fmt.Sprintf("{from: h5..h6, to: h1, qps: 2, size: %v}", size(200, 3000)),
		fmt.Sprintf("{pattern: ring-allreduce, among: [h1, h5, h2, h6, h3, h7, h4, h8], qps: 2, size: %v}", size(800, 2000)),
		fmt.Sprintf("{pattern: permutation, among: h1..h8, size: %v}", size(300, 2000)),
		fmt.Sprintf("{pattern: all-to-all, among: h1..h8, size: %v}", size(50, 300)),
		fmt.Sprintf("{collective: all-reduce, algorithm: tree, among: h1..h8, size: %v}", size(300, 1000)),
	}
}

// The answer is laid over each workload as a user would, and timed without tune's own measures, on seeds that it never used.
func TestSoakNoHarmOnUnseenWorkloads(t *testing.T) {
	const seeds, bound = 20, 0.05
	worst := 0.0
	for seed := *firstFabric; seed < *firstFabric+*fabrics; seed++ {
		random := rand.New(rand.NewPCG(uint64(seed), 20))
		text, rate := randomFabric(random)
		s := must(scenario.Resolve(parse(text)))
		r := must(Run(t.Context(), s, Options{}))
		t.Logf("fabric %d: met %v, kept %v, harms %v, %d runs: %s\n%s", seed, r.Met, r.Kept, r.Harms, r.Runs, text, r.Partial)
		if !r.Met || r.Kept {
			continue
		}
		for _, flow := range unseen(random, rate) {
			var took [2]float64
			for i := range 2 * seeds {
				layers := []*scenario.Layer{parse(fmt.Sprintf("{seed: %d, duration: null, flows: [%s]}", 1000+i/2, flow)), parse(r.Partial)}
				took[i%2] += float64(*must(lab.Run(t.Context(), must(s.With(layers[:1+i%2]...)), lab.Options{Jobs: 1})).Groups[0].Finish)
			}
			slower := took[1]/took[0] - 1
			if worst = max(worst, slower); slower > bound {
				t.Errorf("fabric %d: %s takes %.1f%% longer", seed, flow, 100*slower)
			}
		}
		t.Logf("the worst so far takes %.1f%% longer", 100*worst)
	}
}
