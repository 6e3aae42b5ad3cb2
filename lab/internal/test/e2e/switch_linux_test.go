package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/watch"
)

// startSwitch runs a switch on ports p1 to pN.
func startSwitch(n *Node, ports int, args ...string) *Process {
	n.t.Helper()
	for i := range ports {
		args = append(args, "--port", fmt.Sprint("p", i+1))
	}
	return n.Start(append([]string{"switch"}, args...)...)
}

// stopForCounters ends a verb that was given --json.
func stopForCounters(p *Process) *watch.Snapshot {
	p.t.Helper()
	return new(JSON[watch.Snapshot](p.t, p.Stop()))
}

// jsonLines decodes the whole lines that a verb has streamed.
func jsonLines(t testing.TB, stdout string) (lines []watch.Snapshot) {
	t.Helper()
	for line := range strings.Lines(stdout) {
		if strings.HasSuffix(line, "\n") {
			lines = append(lines, watch.Snapshot{})
			Check(t, json.Unmarshal([]byte(line), &lines[len(lines)-1]))
		}
	}
	return lines
}

// cpuTime is what a process has used so far, which does not depend on how busy the host is.
func cpuTime(p *Process) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	Check(p.t, err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	Check(p.t, err)
	return (user + system) * 10 * time.Millisecond
}

// scrape fetches the metrics of a verb in n that was given --metrics 9477.
func scrape(n *Node) string {
	n.t.Helper()
	var conn net.Conn
	Check(n.t, n.Do(func() (err error) {
		conn, err = net.Dial("tcp", "127.0.0.1:9477")
		return err
	}))
	defer conn.Close()
	_, err := io.WriteString(conn, "GET /metrics HTTP/1.0\r\n\r\n")
	Check(n.t, err)
	page, err := io.ReadAll(conn)
	Check(n.t, err)
	return string(page)
}

// metric is the value of one series, or zero.
func metric(page, series string) float64 {
	_, rest, _ := strings.Cut(page, "\nrocelab_"+series+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(line, 64)
	return value
}

// farPorts cables p1, p2 ... of n to AF_XDP ports of the test's own.
func farPorts(n *Node, names ...string) []*netdev.Port {
	far := NewNode(n.t)
	var interfaces []netdev.Interface
	for _, name := range names {
		n.Cable(name, far, name, 0)
		interfaces = append(interfaces, netdev.Interface{Namespace: far.Namespace, Name: name})
	}
	ports, err := netdev.OpenAll(interfaces, netdev.Options{Frames: netdev.RealtimeFrames})
	Check(n.t, err)
	n.t.Cleanup(func() { netdev.CloseAll(ports) })
	return ports
}

func runTester(t *testing.T, ports string, settings []string, args ...string) (string, *watch.Snapshot) {
	t.Parallel()
	Need(t, "python3")
	n, tester := NewNode(t), NewNode(t)
	for i, name := range ports {
		n.Cable(fmt.Sprint("p", i+1), tester, string(name), 0)
	}
	p := startSwitch(n, len(ports), append(settings, "--json")...)
	out := tester.Spawn("python3", append([]string{"testdata/tester.py"}, args...)...).Wait().MustSucceed(t).Stdout
	return out, stopForCounters(p)
}

func TestSwitchShowsARawTesterItsCurveAndLines(t *testing.T) {
	// At this rate one pause lasts 1.3 s, and the tester renews it at every step.
	out, s := runTester(t, "abc", []string{
		"--set", "link.rate=25Mbps", "--set", "switch.ecn={kmin: 100KB, kmax: 500KB, pmax: 60%}",
		"--set", "switch.pfc={pause_at: 600KB, resume_at: 200KB}",
	}, "queue", "100", "500", "0.6", "600", "200")
	t.Log("\n" + out)
	if marks := s.Port("p2").CEMarked + s.Port("p3").CEMarked; !strings.HasSuffix(out, fmt.Sprintf("marks %d\n", marks)) {
		t.Errorf("the switch counted %d marks", marks)
	}
	if in := s.Port("p1"); in.ResumeFrames != 5 || in.Drops > 0 || in.Priorities[len(in.Priorities)-1].HeadroomPeak != 100*units.KB || s.Port("p2").QueueMax != 700*units.KB {
		t.Errorf("%+v", s)
	}
}

func TestSwitchRelaysPauses(t *testing.T) {
	_, s := runTester(t, "ab", []string{"--set", "link.rate=25Mbps", "--set", "switch.pfc.forward=true"}, "relay")
	if p := s.Port("p1"); p.PauseFramesReceived != 1 || p.PauseFrames != 1 || p.Paused != 0 {
		t.Errorf("%+v", p)
	}
}

func TestSwitchHoldsCubicNearTheRate(t *testing.T) {
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")
	p := startSwitch(n, 2, "--json", "--set", "link.rate=40Mbps", "--set", "switch.ecn={kmin: 60KB, kmax: 200KB, pmax: 10%}")
	transfer := a.TCP(b, "10.0.0.2", 4*time.Second)
	out := stopForCounters(p).Port("p2")

	// A segment carries 1448 bytes in 1538 on the wire. The upper quartile leaves out slices in which the host stalled.
	settled := slices.Sorted(slices.Values(transfer.Goodput))[len(transfer.Goodput)*3/4]
	share := float64(settled) / (40e6 * 1448 / 1538)
	t.Logf("%.1f%% of the rate, %d CE, a queue of %v on average and %v at most", 100*share, transfer.CE, *out.QueueMean, out.QueueMax)
	if share < 0.9 || share > 1.1 || transfer.CE == 0 || transfer.CE > out.CEMarked || out.Drops > 0 || *out.QueueMean > 200*units.KB {
		t.Errorf("%+v\n%+v", transfer, out)
	}
}

func TestSwitchTakesNewThresholdsWithNoFrameLost(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	ports, file := farPorts(n, "p1", "p2"), filepath.Join(t.TempDir(), "switch.yaml")
	const marking = "switch: {ecn: {kmin: 0, kmax: 1B, pmax: 100%}}"
	Check(t, os.WriteFile(file, []byte("switch: {ecn: off}"), 0o644))
	p := startSwitch(n, 2, "--json", "--set", "link.rate=50Mbps", "--with", file)

	// A window of numbered frames keeps a queue standing through every change.
	const window = 200
	var sent, received uint16
	frame := markFrame(t, "10.0.0.2", 0, markECT0, 1000)
	pump := func(frames, inFlight uint16) (marked int) {
		for end := received + frames; received < end; {
			for ; sent-received < inFlight; sent++ {
				frame[998], frame[999] = byte(sent>>8), byte(sent)
				ports[0].Send(frame)
			}
			Check(t, ports[0].Flush())
			if got := ports[1].Receive(); got != nil {
				if number := uint16(got[998])<<8 | uint16(got[999]); number != received {
					t.Fatalf("frame %d came in the place of %d", number, received)
				}
				if received++; got[15] == markCE {
					marked++
				}
			} else if !ports[1].Wait(Patience) {
				t.Fatalf("frame %d never came", received)
			}
		}
		return marked
	}
	pump(window, window)
	for i, step := range []struct {
		settings, says string
		marks          bool
	}{
		{marking, "new settings applied", true},
		{"switch: {ecn: {kmin: 400KB, kmax: 200KB}}", "keeping the old settings: " + file + ":1:", true},
		{"switch: {ecn: off, cell: 256}", "keeping the old settings: switch.cell", true},
		{"switch: {ecn: off, pfc: off}", "new settings applied", false},
		{marking, "new settings applied", true},
	} {
		Check(t, os.WriteFile(file, []byte(step.settings), 0o644))
		before := len(p.Stderr())
		for p.Signal(syscall.SIGHUP); len(p.Stderr()) == before; {
			pump(10, window)
		}
		if pump(window, window); !strings.Contains(p.Stderr()[before:], step.says) {
			t.Errorf("step %d: it said %q", i, p.Stderr()[before:])
		}
		if marked := pump(2*window, window); marked > 0 != step.marks {
			t.Errorf("step %d: %d marks", i, marked)
		}
	}
	pump(sent-received, 0)
	if s := stopForCounters(p); s.Emulator.Reloads != 3 || s.Emulator.ReloadsRefused != 2 || s.Port("p2").TxFrames != uint64(sent) {
		t.Errorf("%d sent; %+v", sent, s)
	}
}

func TestSwitchSurvivesItsLinksAndSleeps(t *testing.T) {
	t.Parallel()
	Need(t, "ping")
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")
	n.Host("p3", 0)
	p := startSwitch(n, 3, "--json", "--metrics", "9477")
	const ping = "ping -c 1 -i 0.1 -w 30 10.0.0.2"
	for end, name := range map[*Node]string{n: "p2", b: "eth0"} {
		a.Shell(ping)
		end.Shell("ip link set " + name + " down")
		Eventually(t, "the link to be seen down", func() bool { return metric(scrape(n), `port_up{port="p2"}`) == 0 })
		if a.Spawn("ping", "-c", "1", "-W", "0.2", "10.0.0.2").Wait().Status == 0 {
			t.Fatal("a ping crossed a dead link")
		}
		end.Shell("ip link set " + name + " up")
		Eventually(t, "the link to be seen up", func() bool { return metric(scrape(n), `port_up{port="p2"}`) == 1 })
	}
	n.Shell("ip link delete p3")
	a.Shell(ping)
	before := cpuTime(p)
	time.Sleep(time.Second)
	if used := cpuTime(p) - before; used > 100*time.Millisecond {
		t.Errorf("an idle second took %v of CPU", used)
	}
	s := stopForCounters(p)
	if out := s.Port("p2"); !out.Up || out.LinkDowns != 2 || out.DropReasons["link_down"] < 2 || s.Port("p3").Up || !strings.Contains(p.Stderr(), "p3 has been deleted") {
		t.Errorf("%+v\n%s", s, p.Stderr())
	}
}

func TestSwitchAndNICLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	host := n.Host("p1", 0, "10.0.0.1/24")
	n.Host("p2", 0)
	const look = "ip -d link show p1; ethtool -k p1"
	before := n.Shell(look)
	n.Rocelab("switch", "--port", "p1", "--port", "p2", "--duration", "50ms").MustSucceed(t)
	// A reader that goes away is an error like any other.
	piped := n.Spawn("sh", "-c", Binary(t)+" switch --port p1 --port p2 --interval 10ms --duration 60s | head -n 1").Wait()
	if after := n.Shell(look); after != before || !strings.Contains(piped.Stderr, "broken pipe") {
		t.Errorf("before:\n%s\nafter:\n%s\n%v", before, after, piped)
	}

	sw, nic := startSwitch(n, 2), host.Start("nic", "--port", "eth0")
	if !n.HasXDP("p1") || !host.HasXDP("eth0") {
		t.Fatal("no program shows while they run")
	}
	sw.Kill()
	nic.Kill()
	Eventually(t, "the programs to go", func() bool { return !n.HasXDP("p1") && !n.HasXDP("p2") && !host.HasXDP("eth0") })
	Eventually(t, "promiscuous mode to end", func() bool { return strings.Contains(n.Shell(look), "promiscuity 0") })

	n.Shell("ip address add 10.0.0.9/24 dev p1; ip route add default via 10.0.0.1")
	if r := n.Rocelab("switch", "--port", "p1", "--port", "p2"); r.Status != 2 || !strings.Contains(r.Stderr, "--force") || n.HasXDP("p2") {
		t.Error(r)
	}
	n.Rocelab("switch", "--port", "p1", "--port", "p2", "--force", "--busy-poll", "--duration", "50ms").MustSucceed(t)
}

func TestSwitchDrawsItsTableInPlaceOnATerminal(t *testing.T) {
	t.Parallel()
	Need(t, "script")
	n := NewNode(t)
	farPorts(n, "p1", "p2")
	command := "stty rows 24 cols 40; TERM=xterm " + Binary(t) + " switch --port p1 --port p2 --interval 20ms --duration 1s"
	screen := n.Spawn("script", "-qec", command, "/dev/null").Wait().MustSucceed(t).Stdout
	frames := strings.Split(screen, "\r\x1b[4A\x1b[J")
	// A title, a heading and two ports, none so long that it wraps.
	table := regexp.MustCompile(`^[0-9.]+ s\r\nport.{0,35}\r\np1.{0,37}\r\np2.{0,37}\r\n$`)
	if len(frames) < 3 || !table.MatchString(frames[1]) || !strings.Contains(frames[len(frames)-1], "in all") {
		t.Errorf("%q", screen)
	}
}
