package lab_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

var whole = flag.Bool("whole", false, "send every frame of the long scenarios through the kernel, and draw more random ones, which takes minutes")

// agreeAtFirst is agree for about the first 100,000 frames of a run, or until a while after its last event.
func agreeAtFirst(t *testing.T, r *result.Result) {
	end := r.Duration * 100_000 / result.Nanos(r.Emulator.Frames)
	for _, e := range r.Scenario.Events {
		end = max(end, result.NanosOf(e.At+e.For)*5/4)
	}
	if end < r.Duration && !*whole {
		text, err := r.Scenario.YAML()
		if err != nil {
			t.Fatal(err)
		}
		r = runWith(t, load(t, string(text), fmt.Sprintf("duration=%dns", end), fmt.Sprintf("warmup=%dns", end/2), "expect=null"), lab.Options{})
	}
	agree(t, r)
}

func TestAcceptanceScenarios(t *testing.T) {
	shared(t, "paper-incast-4.yaml")
	paths, _ := filepath.Glob(sharedScenarios + "*.yaml")
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agreeAtFirst(t, pass(t, shared(t, name)))
		})
		t.Run(name+" at MTU 4096", func(t *testing.T) {
			t.Parallel()
			r := runWith(t, shared(t, name, "nic.mtu=4096", "duration=20ms", "warmup=10ms"), lab.Options{})
			if r.Total.Drops != 0 {
				t.Errorf("%d drops", r.Total.Drops)
			}
			agreeAtFirst(t, r)
		})
	}
}

func TestBuiltinsPassOnBothBackends(t *testing.T) {
	for _, example := range scenario.Builtins() {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			agreeAtFirst(t, pass(t, builtin(t, example.Name)))
		})
	}
}

func TestLockstepWithEveryCoreBusy(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2*runtime.NumCPU() + 1))
	for range runtime.NumCPU() {
		go func() {
			for ctx.Err() == nil {
			}
		}()
	}
	agree(t, pass(t, builtin(t, "thresholds-too-low")))
}

// 200 us of cable holds many times what a veth and its rings do.
func TestLockstepOnALongCable(t *testing.T) {
	agree(t, pass(t, load(t, `
		topology: {star: {hosts: 3}}
		link: {length: 40km}
		flows: [{from: h1..h2, to: h3, size: 8MB}]
		expect: {total.drops: 0, flows.flow1.state: finished}`)))
}

func TestRealTime(t *testing.T) {
	needXDP(t)
	s := builtin(t, "incast", "duration=1ms", "warmup=0")
	sim := runWith(t, s, lab.Options{})

	dilated := runWith(t, s, lab.Options{Backend: lab.XDP, Realtime: true, Dilate: 1000})
	same(t, sim, dilated)
	if dilated.Clock != "realtime" || dilated.Emulator.Wall.Time() < units.Second {
		t.Errorf("1 ms slowed 1000 times took %v on the %s clock", dilated.Emulator.Wall.Time(), dilated.Clock)
	}

	// No kernel moves 25 million frames a second over a veth.
	e := runWith(t, s, lab.Options{Backend: lab.XDP, Realtime: true}).Emulator
	if !e.Inconclusive || !strings.Contains(strings.Join(e.Warnings, ""), "try --dilate ") {
		t.Errorf("100G in real time: %+v", e)
	}
}

func TestNothingIsAllocatedForAFrame(t *testing.T) {
	for _, backend := range []lab.Backend{lab.Sim, lab.XDP} {
		t.Run(string(backend), func(t *testing.T) {
			if backend == lab.XDP {
				needXDP(t)
			}
			measure := func(duration string) (allocations, frames float64) {
				s := builtin(t, "pfc-unfairness", "duration="+duration)
				allocations = testing.AllocsPerRun(1, func() { frames = float64(runWith(t, s, lab.Options{Backend: backend}).Emulator.Frames) })
				return allocations, frames
			}
			a, short := measure("2ms")
			b, long := measure("12ms")
			if each := (b - a) / (long - short); each > 0.005 {
				t.Errorf("%.0f more frames took %.0f more allocations", long-short, b-a)
			}
		})
	}
}

func TestAResultsScenarioRunsAgain(t *testing.T) {
	first := pass(t, builtin(t, "pause-storm"))
	text, err := json.Marshal(first.Scenario)
	if err != nil {
		t.Fatal(err)
	}
	again := pass(t, load(t, string(text)))
	again.Scenario, again.Findings = first.Scenario, first.Findings // these name the file
	same(t, first, again)
}

func TestAnotherSeedGivesAnotherRun(t *testing.T) {
	a := runWith(t, builtin(t, "parking-lot", "seed=1"), lab.Options{})
	b := runWith(t, builtin(t, "parking-lot", "seed=2"), lab.Options{})
	if a.Total.CEPackets == b.Total.CEPackets {
		t.Errorf("both marked %d packets", a.Total.CEPackets)
	}
}

func TestAnInterruptedRunKeepsWhatItMeasured(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	r, err := lab.Run(ctx, builtin(t, "incast", "duration=1000s", "warmup=500s"), lab.Options{OnProgress: func(p lab.Progress) {
		if p.Now > 0 {
			interrupt()
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if r.Ended != result.Interrupted || r.Duration <= 0 || r.Warmup != 0 || r.Steady.DataPackets != r.Total.DataPackets || r.Total.DataPackets == 0 {
		t.Errorf("ended %s at %d ns, with a warm-up of %d: %+v", r.Ended, r.Duration, r.Warmup, r.Total)
	}
}
