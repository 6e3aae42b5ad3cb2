//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/test/e2e"
)

func lockstep(t *testing.T, out *table) {
	n := e2e.NewNode(t)
	n.Cable("a", n, "b", 0)
	hop := openEnds(t, n, "a", "b", netdev.LockstepFrames)
	var ours, bare samples
	var batch float64
	for range 7 {
		o := run(t, "xdp", "incast", "duration=20ms", "warmup=10ms")
		batch = o.Emulator.MeanBatch
		ours.add(1e3 / o.nanosPerFrame())
		bare.add(hop.inBatches(t, workCPU, batch))
	}
	out.add(line{fmt.Sprintf("`xdp` lockstep, the built-in incast, mean batch %.1f", batch), ours.in("M link crossings/s"),
		"bare loop: " + bare.in("M/s"), "0.85x", ours.over(bare).atLeast(0.85)})
}

func leafSpine(t *testing.T, out *table) {
	e2e.NewNode(t)
	const rings = 4 * 384
	available := func() float64 { return megabytes(readFile(t, "/proc/meminfo"), "MemAvailable") }
	var setUp, memory, exit, rate samples
	for range 3 {
		// The kernel frees the last lab's namespaces after its process has gone.
		time.Sleep(2 * time.Second)
		before := available()
		p := start(t, cpus, "run", "testdata/leaf-spine.yaml", "--backend", "xdp", "--json")
		for p.running() && strings.Count(p.proc("maps"), "socket:") < rings {
			time.Sleep(200 * time.Millisecond)
		}
		time.Sleep(1500 * time.Millisecond)
		memory.add(before - available())
		interrupted := time.Since(p.began)
		_ = p.Process.Signal(os.Interrupt) // outcome tells if it had ended
		o := p.outcome(t, 130)
		if o.Emulator.Frames == 0 || o.Emulator.Inconclusive {
			t.Fatalf("%+v", o.Emulator)
		}
		setUp.add((interrupted - time.Duration(o.Emulator.Wall)).Seconds())
		exit.add((p.took - interrupted).Seconds())
		rate.add(1e3 / o.nanosPerFrame())
	}
	out.add(line{"`xdp`, 128 hosts: set-up", setUp.in("s"), "", "under 5 s", judge(setUp.median() < 5)})
	out.add(line{"its memory, with the kernel's", memory.in("MB"), "", "under 1 GB", judge(memory.median() < 1000)})
	out.add(line{"its exit, from SIGINT", exit.in("s"), "", "under 2 s", judge(exit.median() < 2)})
	out.add(line{work: "its speed", figure: rate.in("M link crossings/s")})
}
