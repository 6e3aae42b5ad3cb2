package lab_test

import (
	"runtime"
	"testing"

	"rocelab/lab"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// cost is what can be counted of a run, whatever else the machine is doing.
type cost struct {
	// instants are the times at which the model had something to do.
	instants, frames, flows, samples int
	// heap is what the fabric holds at the end, in bytes.
	heap int
}

func liveHeap() int {
	var m runtime.MemStats
	// A sync.Pool lets go at the second collection.
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func count(t *testing.T, s *scenario.Scenario) (c cost) {
	t.Helper()
	before := liveHeap()
	p, err := plan.New(s)
	if err != nil {
		t.Fatal(err)
	}
	f := fabric.New(p)
	for ; !f.Over(); c.instants++ {
		f.Advance(f.Next())
	}
	c.heap = liveHeap() - before
	r := f.Result()
	c.frames, c.flows, c.samples = int(r.Emulator.Frames), len(r.Flows), len(r.Series.Time)
	t.Logf("%+v", c)
	return c
}

const slowStar = "{topology: {star: {hosts: 4}}, link: {rate: 10Gbps}, warmup: 1ms}"

func TestTenTimesTheDurationKeepsNothingForAFrame(t *testing.T) {
	const flows = "flows=[{from: h1..h3, to: h4}]"
	short, long := count(t, load(t, slowStar, flows, "duration=30ms")), count(t, load(t, slowStar, flows, "duration=300ms"))
	// Samples lie closer at the start of a run, so a longer one has a few more.
	if long.samples > 2*short.samples || long.heap-short.heap > (long.frames-short.frames)/2 {
		t.Errorf("short: %+v; long: %+v", short, long)
	}
}

// A result lists every flow, so arrivals take memory for as long as they go on.
func TestAFinishedFlowKeepsLittle(t *testing.T) {
	c := count(t, load(t, slowStar, "flows=[{pattern: poisson, among: h1..h4, load: 30%, sizes: [[1KB, 0%], [10KB, 100%]]}]", "duration=20ms"))
	if c.flows < 1000 || c.heap/c.flows > 1500 {
		t.Errorf("%+v", c)
	}
}

func TestIdleTimeAndIdleQueuePairsTakeNoSteps(t *testing.T) {
	// Each queue pair of the first entry sends one packet, and then lies idle.
	c := count(t, load(t, `
		duration: 2h
		warmup: 0s
		topology: {star: {hosts: 4}}
		flows:
		- {from: h1, to: h4, size: 10MB, qps: 10000}
		- {from: h1..h3, to: h4, size: 5MB, start: 10ms}
		- {from: h1..h3, to: h4, size: 5MB, start: 1h}`))
	// A frame is sent and arrives, and a few timers and samples come on top of that.
	if c.instants > 2*c.frames+c.samples || c.samples > 1500 {
		t.Errorf("%+v", c)
	}
}

func TestOneHostCarriesTenThousandQueuePairs(t *testing.T) {
	s := load(t, "{topology: {star: {hosts: 2}}, flows: [{from: h1, to: h2, qps: 10000, size: 40MB}]}")
	r := runWith(t, s, lab.Options{})
	if r.Ended != result.Finished || r.Total.Drops+r.Total.Retransmits > 0 || r.Total.Goodput < s.Link.Rate*9/10 {
		t.Errorf("ended %s: %+v", r.Ended, r.Total)
	}
	if c := count(t, s); c.heap > 10_000*4096 {
		t.Errorf("a queue pair takes %d bytes", c.heap/10_000)
	}
}

func TestAnOpenFlowTakesLittleAndNoMoreThanIsForeseen(t *testing.T) {
	s := load(t, `
		duration: 2us
		topology: {leaf_spine: {leaves: 5, spines: 2, hosts_per_leaf: 40}}
		flows: [{pattern: all-to-all, among: h1..h200, size: 10KB}]`)
	// The heap includes the ports. The runtime's own books and the garbage of the start come on top of the heap.
	if c := count(t, s); c.heap/c.flows > 1600 || lab.Needs(s) < c.heap*11/10 || lab.Needs(s) > c.heap*13/10 {
		t.Errorf("%+v, and %d bytes were foreseen", c, lab.Needs(s))
	}
}

func TestACollectivesEdgesAndItsSprayingAreForeseen(t *testing.T) {
	const cluster = `
		topology: {rail: {servers: 16, rails: 4, spines: 8, servers_per_leaf: 2}}
		nic: {reorder: true}
		flows: [{name: job, collective: all-to-all, among: h1..h64, size: 1MB}]`
	within := func(what string, heap, foreseen int) {
		if foreseen < heap || foreseen > heap*3/2 {
			t.Errorf("%s: %d bytes, and %d were foreseen", what, heap, foreseen)
		}
	}
	begun := load(t, cluster, "duration=1us", "flows.job.channels=8")
	within("at the start", count(t, begun).heap, lab.Needs(begun))
	hashed, sprayed := load(t, cluster, "duration=80us"), load(t, cluster, "duration=80us", "switch.balance=spray")
	within("spraying", count(t, sprayed).heap-count(t, hashed).heap, lab.Needs(sprayed)-lab.Needs(hashed))
}

func TestRoundsOfUDPAreNotTakenForFlows(t *testing.T) {
	const flows = "flows=[{from: h1, to: h2, op: udp, size: 64, every: 1us, count: 900000}]"
	if need := lab.Needs(load(t, slowStar, flows)); need > 1e6 {
		t.Errorf("one flow is thought to need %d bytes", need)
	}
}
