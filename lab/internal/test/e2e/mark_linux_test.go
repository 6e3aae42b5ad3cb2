package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/watch"
)

// markAll has a link so slow that every frame finds the last few still waiting.
var markAll = []string{"--set", "link.rate=1Mbps", "--set", "switch.ecn={kmin: 0, kmax: 1B, pmax: 100%}", "--set", "switch.buffer=100MB"}

// backlog puts some seconds of Not-ECT frames in the virtual queue, at 1 Mb/s.
func (r markRig) backlog(from, to markSocket, size int) (frames uint64) {
	frame := markFrame(r.t, "10.0.0.2", 0, markNotECT, size)
	for ; frames < uint64(4_000_000/size); frames++ {
		from.send(frame)
		to.receive()
	}
	return frames
}

func TestMarkChangesNothingButECN(t *testing.T) {
	for mode, gro := range map[string]string{"native XDP": "on", "generic XDP": "off"} {
		t.Run(mode, func(t *testing.T) {
			r := newMarkRig(t, 9000)
			r.b.Shell("ethtool -K eth0 gro " + gro)
			p := r.start(markAll...)
			a, b := r.socket(r.a), r.socket(r.b)
			sent, marked := r.backlog(a, b, 9000), uint64(0)
			for _, to := range []string{"10.0.0.2", "fd00::2"} {
				for _, vlan := range []uint16{0, 100} {
					for _, size := range []int{90, 1082, 4174, 9014} {
						for ecn := range uint8(4) {
							want := markNotECT | ecn
							if ecn == 1 || ecn == 2 {
								want, marked = markCE, marked+1
							}
							a.send(markFrame(t, to, vlan, markNotECT|ecn, size))
							if sent++; !bytes.Equal(b.receive(), markFrame(t, to, vlan, want, size)) {
								t.Errorf("to %s, VLAN %d, %d bytes, ECN %d: wrong bytes", to, vlan, size, ecn)
							}
						}
					}
				}
			}
			// The other way has a queue of its own, which is empty.
			back := markFrame(t, "10.0.0.1", 0, markECT0, 1082)
			pause := append([]byte{1, 0x80, 0xc2, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x88, 0x08, 1, 1, 0, 1 << 3, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, make([]byte, 34)...)
			for _, frame := range [][]byte{back, pause} {
				if b.send(frame); !bytes.Equal(a.receive(), frame) {
					t.Errorf("% .20x did not come back unchanged", frame)
				}
			}

			result := p.Stop()
			s := JSON[watch.Snapshot](t, result)
			in, out := s.Port("p1"), s.Port("p2")
			if in.RxFrames != sent || out.TxFrames != sent || out.CEMarked != marked || out.Drops+out.HostDrops != 0 || string(out.Mode) != mode ||
				in.TxFrames != 2 || in.PauseFrames != 1 || out.PauseFramesReceived != 1 || out.QueueMax < 2*units.MB {
				t.Errorf("sent %d, to be marked %d\n%v", sent, marked, result)
			}
			if strings.Contains(result.Stderr, "gro on") != (gro == "off") || r.middle.HasXDP("p1") || r.middle.HasXDP("p2") {
				t.Error(result)
			}
		})
	}
}

func TestMarkHoldsCubicNearTheRate(t *testing.T) {
	// Not parallel: TCP must have the CPU to exceed the rate.
	n := NewNode(t)
	r := markRig{t, n, n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")}
	best := func(transfer Transfer) units.Rate {
		// Other work on the machine can only slow the stream, so the faster slices tell.
		rates := slices.Sorted(slices.Values(transfer.Goodput))
		return rates[len(rates)*3/4]
	}
	// The rate follows from what this machine can do now: it must be below that, and
	// above two segments a round trip, which is about a fifth of it. If the machine's
	// load changes between the two streams, neither holds, and both are run again.
	for range 5 {
		p := r.start("--set", "link.rate=800Gbps")
		free := best(r.a.TCP(r.b, "10.0.0.2", time.Second))
		p.Stop()
		rate := free / 2

		p = r.start("--set", fmt.Sprintf("link.rate=%dbps", rate), "--set", "switch.ecn={kmin: 2ms, kmax: 8ms, pmax: 20%}", "--set", "switch.buffer=100MB")
		transfer := r.a.TCP(r.b, "10.0.0.2", 3*time.Second)
		out := new(JSON[watch.Snapshot](t, p.Stop())).Port("p2")
		// A segment of 1448 bytes takes 1538 on the link.
		share := float64(best(transfer)) * 1538 / 1448 / float64(rate)
		t.Logf("unmarked %v; at %v, %.1f%% of the rate; %d of %d frames marked, %d seen by the receiver, %d dropped",
			free.Approx(), rate.Approx(), 100*share, out.CEMarked, out.TxFrames, transfer.CE, out.Drops)
		if share > 0.9 && share < 1.1 && transfer.CE > 0 && out.Drops == 0 {
			return
		}
	}
	t.Error("cubic never settled within 10% of the rate")
}

func TestMarkWarnsWhenNearlyAllIsMarked(t *testing.T) {
	r := newMarkRig(t, 0)
	p := r.start("--set", "link.rate=2Mbps", "--set", "switch.buffer=1GB", "--set", "switch.ecn={kmin: 5KB, kmax: 20KB, pmax: 10%}", "--set", "link.delay=1ms")
	p.Await("mark ignores link.delay")
	r.a.TCP(r.b, "10.0.0.2", 300*time.Millisecond)
	p.Await("p2: nearly every frame of priority 0 is marked")
	p.Stop()
}

func TestMarkDropsAboveTheBuffer(t *testing.T) {
	r := newMarkRig(t, 0)
	p := r.start("--set", "link.rate=1Mbps", "--set", "switch.buffer=100KB", "--set", "switch.pfc=off", "--set", "switch.ecn={kmin: 5KB, kmax: 20KB}")
	a, frame := r.socket(r.a), markFrame(t, "10.0.0.2", 0, markNotECT, 996)
	const sent = 2000
	for range sent {
		a.send(frame)
	}
	result := p.Stop()
	out := new(JSON[watch.Snapshot](t, result)).Port("p2")
	arrived := strings.Fields(r.b.Shell("grep eth0: /proc/net/dev"))[2]
	if out.DropReasons["buffer_full"] == 0 || out.TxFrames+out.Drops != sent || out.QueueMax != 100*units.KB || arrived != fmt.Sprint(out.TxFrames) ||
		!strings.Contains(result.Stderr, "the traffic is Not-ECT") {
		t.Errorf("%s arrived\n%v", arrived, result)
	}
}

func TestMarkTakesNewThresholdsOnSIGHUP(t *testing.T) {
	r := newMarkRig(t, 0)
	file := filepath.Join(t.TempDir(), "ecn.yaml")
	write := func(kmin, kmax string) {
		Check(t, os.WriteFile(file, fmt.Appendf(nil, "link: {rate: 1Mbps}\nswitch: {buffer: 1GB, ecn: {kmin: %s, kmax: %s}}\n", kmin, kmax), 0o644))
	}
	write("800MB", "900MB")
	p := r.start("--with", file)
	a, b := r.socket(r.a), r.socket(r.b)
	r.backlog(a, b, 1500)
	frame := markFrame(t, "10.0.0.2", 0, markECT0, 100)
	isMarked := func() bool {
		a.send(frame)
		return b.receive()[15] == markCE
	}
	if isMarked() {
		t.Fatal("marked below kmin")
	}

	// Each frame is waited for, so none is lost in the change.
	write("1KB", "2KB")
	p.Signal(syscall.SIGHUP)
	for !strings.Contains(p.Stderr(), "new settings applied") && !p.Ended() {
		isMarked()
	}
	if !isMarked() {
		t.Error("not marked above the new kmax")
	}

	write("900MB", "800MB")
	p.Signal(syscall.SIGHUP)
	p.Await("keeping the old settings")
	if !isMarked() || JSON[watch.Snapshot](t, p.Stop()).Emulator.Reloads != 1 {
		t.Error("a mistake in the file changed the settings")
	}
}

func TestMarkSharesOneQueueAmongReceiveQueues(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	r := markRig{t, n, NewNode(t), NewNode(t)}
	for port, host := range map[string]*Node{"p1": r.a, "p2": r.b} {
		n.Shell(fmt.Sprintf("ip link add name %s numrxqueues 4 numtxqueues 4 type veth peer name eth0 numrxqueues 4 numtxqueues 4 netns %s; ip link set %[1]s addrgenmode none", port, host.Path()))
		host.Shell("ip link set eth0 addrgenmode none; ip link set eth0 up; ethtool -K eth0 tx off gro on")
	}
	p := r.start(markAll...)
	const senders, each = 4, 2000
	var running sync.WaitGroup
	for sender := range senders {
		a := r.socket(r.a)
		running.Go(func() {
			for i := range each {
				// The queue is picked by a hash of the addresses.
				_, _ = syscall.Write(a.fd, markFrame(t, fmt.Sprintf("10.1.%d.%d", sender, i%200), 0, markECT0, 996))
			}
		})
	}
	running.Wait()
	var perQueue []string
	var seen uint64
	Eventually(t, "the frames to pass", func() bool {
		perQueue, seen = strings.Fields(n.Shell("ethtool -S p1 | awk '/xdp_redirect/ {print $2}'")), 0
		for _, count := range perQueue {
			frames, _ := strconv.ParseUint(count, 10, 64)
			seen += frames
		}
		return fmt.Sprint(seen) == strings.Fields(r.a.Shell("grep eth0: /proc/net/dev"))[10]
	})
	result := p.Stop()
	s := JSON[watch.Snapshot](t, result)
	out, drained := s.Port("p2"), units.Mbps.BytesIn(s.Wall.Time())
	if len(perQueue) != 4 || slices.Contains(perQueue, "0") || out.TxFrames != seen || out.Queue < units.Bytes(seen-1)*1000-drained {
		t.Errorf("by queue: %v\n%v", perQueue, result)
	}
}

func TestMarkSurvivesItsLinks(t *testing.T) {
	r := newMarkRig(t, 0)
	p := r.start("--interval", "20ms")
	a, frame := r.socket(r.a), markFrame(t, "10.0.0.2", 0, markECT0, 100)
	r.b.Shell("ip link set eth0 down")
	p.Await("p2: link down")
	for range 10 {
		a.send(frame)
	}
	r.b.Shell("ip link set eth0 up")
	p.Await("p2: link up")
	b := r.socket(r.b)
	if a.send(frame); !bytes.Equal(b.receive(), frame) {
		t.Error("frames do not pass again")
	}
	r.b.Shell("ip link del eth0")
	result := p.Stop()
	if out := new(JSON[watch.Snapshot](t, result)).Port("p2"); out.Up || out.LinkDowns != 2 || out.DropReasons["link_down"] != 10 || out.TxFrames != 1 {
		t.Error(result)
	}
}

func TestMarkLeavesNothingAfterSIGKILL(t *testing.T) {
	r := newMarkRig(t, 0)
	p := r.start()
	if again := r.middle.Rocelab("mark", "--port", "p1", "--port", "p2"); again.Status != 2 || !strings.Contains(again.Stderr, "another rocelab") {
		t.Error(again)
	}
	p.Kill()
	if links := r.middle.Shell("ip -d link show"); strings.Contains(links, "prog/xdp") || strings.Contains(links, "promiscuity 1") {
		t.Error(links)
	}
}

func TestMarkRefusesTheDefaultRoute(t *testing.T) {
	r := newMarkRig(t, 0)
	r.middle.Shell("ip route add default dev p2")
	result := r.middle.Rocelab("mark", "--port", "p1", "--port", "p2")
	if result.Status != 2 || !strings.Contains(result.Stderr, "p2 carries this host's default route") ||
		!strings.Contains(r.middle.Shell("ethtool -k p1"), "rx-vlan-offload: on") {
		t.Error(result)
	}
	r.start("--force").Stop()
}

// Native XDP cannot send a frame of several buffers to a tap, and would lose it without a word.
func TestMarkFromAVethToATap(t *testing.T) {
	for mtu, mode := range map[int]watch.Mode{1500: "native XDP", 3498: "native XDP", 4200: "generic XDP"} {
		t.Run(fmt.Sprint(mtu), func(t *testing.T) {
			t.Parallel()
			n := NewNode(t)
			r := markRig{t: t, middle: n, a: n.Host("p1", mtu)}
			r.a.Shell("echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6")
			n.Tap("p2", mtu)
			tap := r.openTap("p2")
			p := r.start()
			a, frame, got := r.socket(r.a), markFrame(t, "10.0.0.2", 0, markECT0, mtu+14), make([]byte, 5000)
			a.send(frame)
			if size, err := tap.Read(got); err != nil || !bytes.Equal(got[:size], frame) {
				t.Errorf("the tap read %d bytes: %v", size, err)
			}
			if _, err := tap.Write(frame); err != nil || !bytes.Equal(a.receive(), frame) {
				t.Errorf("nothing came back: %v", err)
			}
			result := p.Stop()
			if JSON[watch.Snapshot](t, result).Ports[0].Mode != mode || strings.Contains(result.Stderr, "lower the MTU") != (mtu == 4200) {
				t.Error(result)
			}
		})
	}
}
