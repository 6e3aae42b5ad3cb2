package e2e

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/watch"
)

// nicArgs is a command line for the NIC of a host. The timeout outlasts any stall of a busy machine.
func nicArgs(args ...string) []string {
	return append([]string{"nic", "--port", "eth0", "--set", "nic.timeout=5s"}, args...)
}

func TestNICsConvergeToFairSharesThroughASwitch(t *testing.T) {
	// 10 Gb/s dilated 64 times is 17,700 data frames a second, and 1,100 ACKs.
	lab := []string{"--set", "link.rate=10Gbps", "--dilate", "64"}
	const run = 12 * time.Second
	n := NewNode(t)
	hosts := []*Node{n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24"), n.Host("p3", 0, "10.0.0.3/24")}
	sw := startSwitch(n, 3, append(lab, "--json", "--set", "switch.ecn={kmin: 50KB, kmax: 800KB, pmax: 5%}")...)
	server := hosts[2].Start(nicArgs(append(lab, "--json-lines", "--interval", "500ms")...)...)
	// The second sender joins one that has the whole link.
	first := hosts[0].Start(nicArgs(append(lab, "--json", "--iters", "0", "10.0.0.3")...)...)
	time.Sleep(500 * time.Millisecond)
	second := hosts[1].Start(nicArgs(append(lab, "--json", "--iters", "0", "10.0.0.3")...)...)
	time.Sleep(run)

	lines := jsonLines(t, server.Stdout())
	from, to := lines[len(lines)/3], lines[len(lines)-1]
	for _, p := range []*Process{sw, server, first, second} {
		used := cpuTime(p)
		if t.Logf("%s used %v of CPU", p.cmd.Args[1], used); used > run/2 {
			t.Error("that is spinning")
		}
	}
	a, b := float64(to.QPs[0].Bytes-from.QPs[0].Bytes), float64(to.QPs[1].Bytes-from.QPs[1].Bytes)
	busy := 8 * (a + b) * 1106 / 1024 / (float64(to.Wall-from.Wall) / 64 * 10)
	t.Logf("shares %.1f%% and %.1f%%, with the link %.1f%% busy", 100*a/(a+b), 100*b/(a+b), 100*busy)
	if min(a, b)/(a+b) < 0.4 || a+b == 0 || busy > 1.02 {
		t.Error("wanted 40% or more each, and no more than the link together")
	}

	senders := []*watch.Snapshot{stopForCounters(first), stopForCounters(second)}
	lines = jsonLines(t, server.Stop().Stdout)
	receiver, middle := lines[len(lines)-1], stopForCounters(sw)
	t.Logf("%d marks, %d CNPs; the switch was late by %v ns (p50) and %v ns (p99)", middle.Port("p3").CEMarked, receiver.NICs[0].CNPSent, *middle.Emulator.LateP50, *middle.Emulator.LateP99)
	// Stalls make bursts, which DCQCN answers, so only a punctual host can be held to a full link.
	if late := max(*middle.Emulator.LateP99, *senders[0].Emulator.LateP99, *senders[1].Emulator.LateP99); time.Duration(late) < 2*time.Millisecond && busy < 0.85 {
		t.Error("the link was idle too much")
	}
	if marks := middle.Port("p3").CEMarked; marks == 0 || marks != receiver.NICs[0].Marked || !receiver.Final {
		t.Errorf("%d marks made, and %d seen", marks, receiver.NICs[0].Marked)
	}
	for i, s := range senders {
		if qp := s.QPs[0]; s.NICs[0].CNPHandled == 0 || qp.State != watch.Finished || qp.Retransmits > 0 || qp.Bytes != receiver.QPs[i].Bytes {
			t.Errorf("sender %d: %+v", i+1, s)
		}
	}
	for _, port := range slices.Concat(middle.Ports, receiver.Ports, senders[0].Ports, senders[1].Ports) {
		if port.Drops+port.HostDrops+port.PauseFrames > 0 {
			t.Errorf("%+v", port)
		}
	}
}

// The kernel routes here, so the frames must bear its MAC and checksums that it accepts.
func TestNICFindsItsRouterAndTsharkReadsItsCapture(t *testing.T) {
	t.Parallel()
	Need(t, "tshark", "ping")
	router := NewNode(t)
	a, b := router.Host("p1", 4200, "10.0.1.2/24", "fd01::2/64"), router.Host("p2", 4200, "10.0.2.2/24", "fd02::2/64")
	router.Shell(`echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
		for i in 1 2; do
			echo 0 >/proc/sys/net/ipv6/conf/p$i/disable_ipv6; ethtool -K p$i tx off
			ip address add 10.0.$i.1/24 dev p$i; ip address add fd0$i::1/64 dev p$i nodad; ip address add fe80::1/64 dev p$i nodad
		done`)
	a.Shell("ip route add default via 10.0.1.1; ip route add default via fd01::1")
	b.Shell("ip route add default via 10.0.2.1; ip route add default via fd02::1")
	server := b.Start(nicArgs("--json", "--mtu", "4096", "-p", "7000")...)
	a.Shell("ping -c 1 -w 30 10.0.2.2")

	for address, mtu := range map[string]string{"10.0.2.2": "4096", "fd02::2": "512"} {
		pcap := filepath.Join(t.TempDir(), "nic.pcapng")
		s := JSON[watch.Snapshot](t, a.Rocelab(nicArgs(address, "--json", "-p", "7000", "--set", "link.rate=100Mbps",
			"--mtu", mtu, "--size", "8193", "--iters", "5", "--qp", "3", "--tclass", "162", "--pcap", pcap)...).MustSucceed(t))
		for _, qp := range s.QPs {
			if qp.State != watch.Finished || qp.Bytes != 5*8193 || qp.Goodput <= 0 || qp.Goodput > 100*units.Mbps || len(s.QPs) != 3 {
				t.Errorf("%+v", qp)
			}
		}
		count := func(filter string) uint64 {
			return uint64(strings.Count(a.Spawn("tshark", "-r", pcap, "-Y", filter).Wait().MustSucceed(t).Stdout, "\n"))
		}
		sent := count(`frame.interface_name == "eth0" && infiniband.bth.opcode <= 8 && (ip.dsfield == 162 || ipv6.tclass == 162)`)
		acks := count(`frame.interface_name == "eth0 in" && infiniband.bth.opcode == 17`)
		if want := map[string]uint64{"4096": 15 * 3, "512": 15 * 17}[mtu]; sent != want || acks < 15 || acks != s.Ports[0].RxFrames {
			t.Errorf("tshark found %d of %d data frames, and %d of %d ACKs", sent, want, acks, s.Ports[0].RxFrames)
		}
	}
	if s := stopForCounters(server); s.NICs[0].Delivered != 2*15*8193 || s.Ports[0].Drops > 0 {
		t.Errorf("%+v", s)
	}
}

func TestNICSurvivesItsPeers(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")
	sw := startSwitch(n, 2, "--json")
	slow := nicArgs("10.0.0.2", "--json", "--rate-limit", "5Mbps", "--size", "2048", "--iters", "0")
	if r := a.Rocelab(slow...); r.Status != 2 || !strings.Contains(r.Stderr, "there first") || a.HasXDP("eth0") {
		t.Error(r)
	}
	server := b.Start(nicArgs("--json", "--metrics", "9477")...)
	flowing := func() {
		before := metric(scrape(b), `nic_delivered_bytes_total{nic="eth0"}`)
		Eventually(t, "data", func() bool { return metric(scrape(b), `nic_delivered_bytes_total{nic="eth0"}`) > before })
	}
	client := a.Start(slow...)
	flowing()
	client.Kill()
	server.Await("did not finish")

	// A stranger on the TCP port is turned away.
	Check(t, a.Do(func() error {
		conn, err := net.Dial("tcp", "10.0.0.2:18515")
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			_, err = conn.Write([]byte("GET /\x1b[2J HTTP/1.0\r\n\r\n"))
		}
		return err
	}))
	server.Await(`version as "GET /\x1b[2J`)

	// Go-back-N mends what a link that flaps has lost.
	client = a.Start(append(slow, "--set", "nic.timeout=100ms", "--set", "nic.retry_limit=1000")...)
	flowing()
	a.Shell("ip link set eth0 down; sleep 0.3; ip link set eth0 up")
	flowing()
	if s := stopForCounters(client); s.Ports[0].LinkDowns != 1 {
		t.Errorf("%+v", s)
	}

	client = a.Start(slow...)
	flowing()
	s := stopForCounters(server)
	if len(s.QPs) != 3 || s.QPs[0].State != watch.Abandoned || s.QPs[0].Bytes == 0 || s.QPs[2].State != watch.Running {
		t.Errorf("%+v", s)
	}
	if r := client.Wait(); r.Status != 1 || JSON[watch.Snapshot](t, r).QPs[0].State != watch.Abandoned {
		t.Error(r)
	}

	// With the switch killed, nothing tells the client but its retry limit.
	b.Start(nicArgs("--metrics", "9477")...)
	client = a.Start(append(slow, "--set", "nic.timeout=100ms")...)
	sw.Kill()
	if r := client.Wait(); r.Status != 1 || JSON[watch.Snapshot](t, r).QPs[0].Timeouts < 8 || !strings.Contains(r.Stderr, "retry_limit") {
		t.Error(r)
	}
}

func TestNICShowsItsFault(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")
	startSwitch(n, 2, markAll...)
	b.Start(nicArgs()...)
	s := JSON[watch.Snapshot](t, a.Rocelab(nicArgs("10.0.0.2", "--json", "--iters", "1", "--set", "nic.faults=[ignore-cnp]")...).MustSucceed(t))
	if c := s.NICs[0]; c.CNPIgnored == 0 || c.CNPHandled > 0 || *s.QPs[0].Rate != s.Ports[0].Rate {
		t.Errorf("%+v", s)
	}
}

func TestNICHearsQCNAndKeepsItsController(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")
	sw := startSwitch(n, 2, "--json", "--set", "link.rate=50Mbps", "--set", "switch.qcn=on")
	settings := filepath.Join(t.TempDir(), "nic.yaml")
	Check(t, os.WriteFile(settings, []byte("nic: {controller: qcn}"), 0o644))
	server := b.Start(nicArgs("--with", settings)...)
	s := JSON[watch.Snapshot](t, a.Rocelab(nicArgs("10.0.0.2", "--json", "--iters", "10", "--with", settings, "--set", "link.rate=1Gbps")...).MustSucceed(t))
	if s.NICs[0].CNMHandled == 0 || *s.QPs[0].Rate >= s.Ports[0].Rate {
		t.Errorf("%+v\n%+v", s, stopForCounters(sw))
	}
	Check(t, os.WriteFile(settings, []byte("nic: {controller: dctcp}"), 0o644))
	server.Signal(syscall.SIGHUP)
	server.Await("cannot change while it runs")
}
