package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rocelab/lab/result"
)

const twoNamespaces = `
name: pair
topology: {star: {hosts: 4}}
link: {rate: 20Mbps}
switch: {ecn: {kmin: 5KB, kmax: 30KB, pmax: 20%}}
hosts: {h1: {netns: a}, h2: {netns: b}}
`

// judged is the status of a run that has expectations, where a busy machine may have spoiled it.
func judged(t *testing.T, got Result, want int) *result.Result {
	t.Helper()
	r := JSON[*result.Result](t, got)
	if r.Emulator.Inconclusive {
		want = 4
	}
	if got.Status != want {
		t.Fatalf("want exit status %d\n%v", want, got)
	}
	return r
}

func TestUpRoutesTCPAndCountsMarksAsTheKernelDoes(t *testing.T) {
	Need(t, "iperf3")
	b := newBench(t)
	b.write("lab.yaml", `
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}
link: {rate: 20Mbps}
switch: {ecn: {kmin: 5KB, kmax: 30KB, pmax: 20%}}
hosts: {h1: {netns: a}, h3: {netns: b, assist: true}}
flows: [{name: agents, from: h4, to: h2, size: 10KB}]
expect: {total.drops: 0, total.ce_packets: {min: 1}, flows.agents.state: finished, nics.h3.local_ack_timeout_err: null}
`)
	r := judged(t, b.rocelab("up", "lab.yaml", "--json", "--out", "out", "--", "sh", "-ec", `
		ip netns exec $ROCELAB_H1_NETNS ping -c1 -w30 $ROCELAB_H3_IPV4 | grep ttl=61
		ip netns exec $ROCELAB_H3_NETNS ping -c1 -w30 $ROCELAB_H1_IPV6
		ip netns exec b iperf3 -s -1 &
		until ip netns exec b ss -ltn | grep -q 5201; do sleep 0.05; done
		ip netns exec a iperf3 -c $ROCELAB_H3_IPV4 -n 2M -w 200K
		wait
		until [ -z "$(ip netns exec a ss -Htn exclude time-wait)" ]; do sleep 0.05; done
		ip netns exec b nstat -asz IpExtInCEPkts | awk '/CE/ {printf "%d", $2}' >marks`), 0)
	if kernel := b.sh("cat marks"); kernel != strconv.FormatUint(r.Total.CEPackets, 10) || r.Total.Background == 0 {
		t.Errorf("the kernel received %s marks; the result has %+v", kernel, r.Total)
	}
	if _, err := os.Stat(filepath.Join(b.dir, "out", "report.html")); err != nil || b.leftovers() != "" {
		t.Errorf("%v; left behind: %s", err, b.leftovers())
	}
}

func TestUpFindsAHostBehindAnInterface(t *testing.T) {
	for _, address := range []string{"10.0.0.2", "fd00::2"} {
		b := newBench(t)
		b.Host("p2", 0, "10.0.0.2/16", "fd00::2/112")
		b.write("lab.yaml", "topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 1}}\nhosts: {h1: {netns: a}, h2: {interface: p2}}\nexpect: {total.drops: 0}\n")
		judged(t, b.rocelab("up", "lab.yaml", "--json", "--", "ip", "netns", "exec", "a", "ping", "-c1", "-W30", "-s1400", address), 0)
		if b.HasXDP("p2") {
			t.Error("the XDP program stayed")
		}
	}
}

func TestUpJudgesItsCommand(t *testing.T) {
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces+"expect: {total.drops: 0}\n")
	// The broadcast that finds h2 reaches the agents too, and is no drop.
	r := judged(t, b.rocelab("up", "lab.yaml", "--json", "--", "sh", "-c", "ip netns exec a ping -c1 -W30 10.0.0.2 && exit 7"), 1)
	if r.Command.ExitStatus != 7 || !r.Expect[0].Pass || r.Passed() {
		t.Errorf("command %+v, expect %+v", r.Command, r.Expect)
	}
	judged(t, b.rocelab("up", "lab.yaml", "--json", "--set", "expect.total.ce_packets={min: 1}", "--", "true"), 1)
	r = judged(t, b.rocelab("up", "lab.yaml", "--json", "--set", "flows=[{from: h3, to: h4}]", "--set", "link.rate=800Gbps", "--", "sleep", "0.5"), 4)
	if !r.Emulator.Inconclusive {
		t.Errorf("800G in real time counted as kept: %+v", r.Emulator)
	}

	lab := b.up("lab.yaml", "--json", "--", "sh", "-c", "echo begun; sleep 100")
	lab.Await("begun")
	lab.Signal(syscall.SIGINT)
	if got := lab.Wait(); got.Status != 130 || JSON[*result.Result](t, got).Ended != result.Interrupted || b.leftovers() != "" {
		t.Errorf("%v\nleft behind: %s", got, b.leftovers())
	}
}

func TestUpReloadsAndEndsOnASignal(t *testing.T) {
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces+"expect: {total.cnps: {min: 1}}\n")
	lab := b.up("lab.yaml", "--json")
	for text, answer := range map[string]string{"kmax: 40KB": "new settings applied", "kmax: 1KB": "keeping the old settings"} {
		b.write("lab.yaml", strings.Replace(twoNamespaces, "kmax: 30KB", text, 1)+"expect: {total.cnps: {min: 1}}\n")
		lab.Signal(syscall.SIGHUP)
		lab.Await(answer)
	}
	for text, answer := range map[string]string{"name: other": "name, seed and warmup stay", "name: pair\nduration: 1s": "duration has no effect on a lab"} {
		b.write("lab.yaml", strings.Replace(twoNamespaces, "name: pair", text, 1)+"expect: {total.cnps: {min: 1}}\n")
		lab.Signal(syscall.SIGHUP)
		lab.Await(answer)
	}
	if r := JSON[*result.Result](t, lab.Stop()); r.Ended != result.Stopped || figure(t, r, "ports.s1:h2.priorities.3.ecn.kmax_bytes") != 40_000 {
		t.Errorf("ended %s, ports %+v", r.Ended, r.Ports)
	}
}

// The capture, the metrics, the stream and the result each count the same pings.
func TestUpCapturesServesAndStreams(t *testing.T) {
	t.Parallel()
	Need(t, "tshark")
	const pings, frame = 7, 1000 + 8 + 20 + 14
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces)
	lab := b.up("lab.yaml", "--set", "hosts.h2.assist=true", "--pcap", "lab.pcapng", "--metrics", "9477", "--json-lines", "--interval", "20ms", "--out", "out")
	b.sh(fmt.Sprintf("ip netns exec a ping -A -c %d -W 30 -s 1000 10.0.0.2", pings))
	page := scrape(b.Node)
	seen := len(jsonLines(t, lab.Stdout()))
	Eventually(t, "two more lines", func() bool { return len(jsonLines(t, lab.Stdout())) >= seen+2 })
	lines := jsonLines(t, lab.Stop().Stdout)
	final, r := lines[len(lines)-1], JSON[*result.Result](t, Result{Stdout: b.sh("cat out/result.json")})

	out := final.Port("s1:h2")
	// tshark gives a length, without FCS, and an ICMP type for each frame.
	rows := b.sh(`tshark -r lab.pcapng -Y 'frame.interface_name == "s1:h2"' -T fields -e frame.len -e icmp.type`)
	if uint64(strings.Count(rows, "\n")) != out.TxFrames || strings.Count(rows, fmt.Sprintf("%d\t8\n", frame)) != pings {
		t.Errorf("s1:h2 sent %d frames, and the capture has\n%s", out.TxFrames, rows)
	}
	if got := figure(t, r, "ports.s1:h2.tx_bytes"); !final.Final || got != float64(out.TxBytes) || len(final.NICs) != 3 {
		t.Errorf("the result has %v bytes, and the last line %+v", got, final)
	}
	if got := metric(page, `port_tx_bytes_total{port="s1:h2"}`); got < pings*(frame+4) || got > float64(out.TxBytes) {
		t.Errorf("the metrics have %v of %d bytes:\n%s", got, out.TxBytes, page)
	}
	// The rates of the intervals add up to the bits on the wire.
	var bits float64
	for _, s := range lines[:len(lines)-1] {
		bits += float64(s.Port("s1:h2").TxRate) * time.Duration(s.Interval).Seconds()
	}
	if last := lines[len(lines)-2].Port("s1:h2"); math.Abs(bits-8*float64(uint64(last.TxBytes)+20*last.TxFrames)) > 100 || bits < 8*pings*frame {
		t.Errorf("the rates come to %.0f bits; the port has %+v", bits, last)
	}
}

func TestDownRemovesOnlyWhatIsOurs(t *testing.T) {
	type detached struct {
		PID   int
		Hosts []struct{ IPv4 string }
	}
	b := newBench(t)
	b.Host("p3", 0)
	b.sh("ip netns add b")
	state := func() string {
		return b.leftovers() + b.sh("ip -n b -br address; ip netns exec b cat /proc/sys/net/ipv4/tcp_ecn; ethtool -k p3")
	}
	before := state()
	b.write("lab.yaml", twoNamespaces)
	mine := []string{"up", "lab.yaml", "--detach", "--json", "--set", "hosts.h3.interface=p3"}
	first := JSON[detached](t, b.rocelab(mine...).MustSucceed(t))
	other := []string{"up", "lab.yaml", "--detach", "--set", "name=other", "--set", "hosts.h2.netns=d"}
	for want, args := range map[string][]string{"is up already": mine, `belongs to the lab "pair"`: other} {
		if got := b.rocelab(args...); got.Status != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("want %q\n%v", want, got)
		}
	}
	b.rocelab(append(other, "--set", "hosts.h1.netns=c")...).MustSucceed(t)
	b.sh("ip netns exec a ping -c1 -W30 " + first.Hosts[1].IPv4)

	// The lab dies, and someone else makes a namespace of a name that it had.
	Check(t, syscall.Kill(first.PID, syscall.SIGKILL))
	Eventually(t, "the lab to die", func() bool { return !b.HasXDP("p3") })
	b.sh("ip netns delete a; ip netns add a")
	b.rocelab("down", "pair").MustSucceed(t)
	b.sh("ip netns exec c ping -c1 -W30 10.0.0.2; ip netns delete a")
	for _, want := range []string{"other: stopped\n", "no lab is up\n"} {
		if got := b.rocelab("down").MustSucceed(t); got.Stdout != want {
			t.Errorf("want %q\n%v", want, got)
		}
	}
	if after := state(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestDownAfterAKillDuringSetUp(t *testing.T) {
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces)
	// Each round kills it a little further on, counted from when its record appears.
	run := fmt.Sprintf("/proc/%d/root/run/", b.holder.PID())
	for round, sign := range []string{"rocelab/*", "rocelab/*", "rocelab/*", "netns", "netns/a", "netns/b"} {
		lab := b.launch("up", "lab.yaml")
		for found := []string(nil); found == nil && !lab.Ended(); time.Sleep(50 * time.Microsecond) {
			found, _ = filepath.Glob(run + sign)
		}
		if round < 3 {
			time.Sleep(time.Duration(round) * 10 * time.Millisecond)
		}
		if got := lab.Kill(); got.Status != -1 {
			t.Fatal(got)
		}
		if got := b.rocelab("down").MustSucceed(t); b.leftovers() != "" {
			t.Fatalf("killed after %s: %v\nleft behind: %s", sign, got, b.leftovers())
		}
	}
}
