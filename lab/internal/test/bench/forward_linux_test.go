//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/test/e2e"
	"rocelab/lab/watch"
)

// forwarder starts to pass frames between p1 and p2 of a node, until its test ends.
type forwarder func(t *testing.T, n *e2e.Node)

// through measures a forwarder between two new veth pairs.
func through(t *testing.T, f forwarder, measure func(*testing.T, ends)) {
	ok := t.Run("repeat", func(t *testing.T) {
		n, far := e2e.NewNode(t), e2e.NewNode(t)
		n.Cable("p1", far, "from", 0)
		n.Cable("p2", far, "to", 0)
		e := openEnds(t, far, "from", "to", netdev.RealtimeFrames)
		f(t, n)
		e.greet(t)
		measure(t, e)
	})
	if !ok {
		t.FailNow()
	}
}

// verb runs switch or mark with marking on. PFC is on by default.
func verb(name string, args ...string) forwarder {
	return func(t *testing.T, n *e2e.Node) {
		p := n.Start(append([]string{name, "--port", "p1", "--port", "p2", "--json", "--set", "switch.ecn={kmin: 5KB, kmax: 200KB, pmax: 1%}"}, args...)...)
		t.Cleanup(func() {
			if s := e2e.JSON[watch.Snapshot](t, p.Stop()); s.Emulator.HostDrops+s.Port("p1").Drops+s.Port("p2").Drops+s.Port("p1").Malformed > 0 {
				t.Errorf("%s dropped frames, or found them malformed: %+v", name, s)
			}
		})
	}
}

func pinnedSwitch(args ...string) forwarder {
	return verb("switch", append(args, "--cpu", strconv.Itoa(workCPU))...)
}

func hasTestpmd() bool {
	_, err := exec.LookPath("dpdk-testpmd")
	drivers, _ := filepath.Glob("/usr/lib/*/librte_net_af_xdp.so*")
	return err == nil && len(drivers) > 0
}

// testpmd forwards on its second lcore; the first only sleeps.
func testpmd(_ *testing.T, n *e2e.Node) {
	n.Spawn("dpdk-testpmd", strings.Fields(fmt.Sprintf(`--lcores 0@%d,1@%d --no-huge -m 512 --no-pci --no-shconf --no-telemetry
		--vdev net_af_xdp0,iface=p1,busy_budget=0 --vdev net_af_xdp1,iface=p2,busy_budget=0
		-- --forward-mode=io --total-num-mbufs=16384 --stats-period 60`, loadCPU, workCPU))...)
}

// bareLoop spins, and copies frames from each socket to the other.
func bareLoop(t *testing.T, n *e2e.Node) {
	e := openEnds(t, n, "p1", "p2", netdev.RealtimeFrames)
	pass := func(in, out *netdev.Port) error {
		for range 64 {
			frame := in.Receive()
			if frame == nil {
				break
			}
			out.Send(frame)
		}
		return out.Flush()
	}
	var stop atomic.Bool
	var loop sync.WaitGroup
	loop.Go(func() {
		pinned(t, workCPU, func() (err error) {
			for err == nil && !stop.Load() {
				err = cmp.Or(pass(e.from, e.to), pass(e.to, e.from))
			}
			return err
		})
	})
	t.Cleanup(func() {
		stop.Store(true)
		loop.Wait()
	})
}

func bridge(_ *testing.T, n *e2e.Node) {
	n.Shell(`ip link add br0 type bridge mcast_snooping 0; ip link set br0 addrgenmode none; ip link set br0 up
		ip link set p1 master br0; ip link set p2 master br0
		for f in /proc/sys/net/bridge/bridge-nf-call-*; do [ ! -e $f ] || echo 0 >$f; done`)
}

func switchRate(t *testing.T, out *table) {
	needTwoCPUs(t)
	e2e.NewNode(t)
	var ours, dpdk, bare, free, busy samples
	measure := func(f forwarder, rates *samples) {
		through(t, f, func(t *testing.T, e ends) { rates.add(e.inWindow(t, 1024, 700*time.Millisecond)) })
	}
	for range 7 {
		if hasTestpmd() {
			measure(testpmd, &dpdk)
		}
		measure(pinnedSwitch(), &ours)
		measure(bareLoop, &bare)
		measure(verb("switch"), &free)
		measure(pinnedSwitch("--busy-poll"), &busy)
	}
	const work, unit = "`switch --cpu`, marking and PFC on, no loss", "M frames/s"
	if hasTestpmd() {
		out.add(line{work, ours.in(unit), "testpmd: " + dpdk.in("M/s"), "1.0x", ours.over(dpdk).atLeast(1)})
	} else {
		out.add(line{work, ours.in(unit), "testpmd: install dpdk-dev and librte-net-af-xdp23", "1.0x", "not measured"})
	}
	beside := func(work string, rates samples) {
		out.add(line{work, rates.in(unit), "bare Go loop: " + bare.in("M/s"), "", fmt.Sprintf("%.2fx", rates.over(bare).median())})
	}
	beside("the same", ours)
	beside("without `--cpu`", free)
	beside("with `--cpu` and `--busy-poll`", busy)
}

func markRate(t *testing.T, out *table) {
	e2e.NewNode(t)
	var ours, kernel samples
	measure := func(f forwarder, rates *samples) {
		through(t, f, func(t *testing.T, e ends) { rates.add(e.inBatches(t, workCPU, 32)) })
	}
	for range 7 {
		// The load is above this rate, so nearly every frame is marked; the buffer outlasts it.
		measure(verb("mark", "--set", "link.rate=1Gbps", "--set", "switch.buffer=2GB"), &ours)
		measure(bridge, &kernel)
	}
	out.add(line{"`mark`; one core sends, marks and receives", ours.in("M frames/s"), "kernel bridge: " + kernel.in("M/s"), "1.0x", ours.over(kernel).atLeast(1)})
}

func realtime(t *testing.T, out *table) {
	needTwoCPUs(t)
	e2e.NewNode(t)
	const rate, linkDelay = "--set=link.rate=1Gbps", time.Microsecond
	var share samples
	var sleeping, spinning, bare percentiles
	for range 5 {
		through(t, pinnedSwitch(rate), func(t *testing.T, e ends) {
			sleeping.measure(t, e, gigabitFrame+linkDelay)
			share.add(e.inWindow(t, 4000, 2*time.Second) * 1e6 * gigabitFrame.Seconds())
		})
		through(t, pinnedSwitch(rate, "--busy-poll"), func(t *testing.T, e ends) { spinning.measure(t, e, gigabitFrame+linkDelay) })
		through(t, bareLoop, func(t *testing.T, e ends) { bare.measure(t, e, 0) })
	}
	var errors samples
	for _, s := range share {
		errors.add(100 * math.Abs(s-1))
	}
	out.add(line{"`switch --cpu` at 1 Gb/s, with a standing queue", errors.in("% off"), "the configured rate", "within 1%", judge(errors.median() <= 1)})
	add := func(work string, ours, bare samples) {
		out.add(line{work: work, figure: ours.in("us"), beside: "bare Go loop: " + bare.in("us")})
	}
	add("added delay at 90% load, p50", sleeping.p50, bare.p50)
	add("p99", sleeping.p99, bare.p99)
	add("with `--busy-poll`, p50", spinning.p50, bare.p50)
	add("p99", spinning.p99, bare.p99)
}

// percentiles are of the delay from socket to socket beyond what is modelled, in microseconds.
type percentiles struct{ p50, p99 samples }

func (p *percentiles) measure(t *testing.T, e ends, modelled time.Duration) {
	delays := e.delays(t, gigabitFrame*10/9, 700*time.Millisecond)
	if len(delays) == 0 {
		t.Fatal("the host never let the load run")
	}
	p.p50.add(float64(delays[len(delays)/2]-modelled) / 1e3)
	p.p99.add(float64(delays[len(delays)*99/100]-modelled) / 1e3)
}
