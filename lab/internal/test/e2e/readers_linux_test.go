package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/lab/internal/files/capture"
	"rocelab/lab/niccheck"
	"rocelab/lab/watch"
)

// liveVerbs each take p1, on a lab host. All but nic join it to p2.
var liveVerbs = map[string]string{
	"switch": "switch --port p1 --port p2",
	"mark":   "mark --port p1 --port p2 --set link.rate=1Gbps",
	"nic":    "nic --port p1",
	"up":     "up lab.yaml --set 'hosts={h1: {interface: p1}, h2: {interface: p2}}'",
}

// unreadPipe makes a named pipe that is open for reading, and as small as a pipe can be.
func (b *bench) unreadPipe(name string) *os.File {
	b.sh("mkfifo " + name)
	fd, err := unix.Open(filepath.Join(b.dir, name), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	Check(b.t, err)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 4096)
	Check(b.t, err)
	pipe := os.NewFile(uintptr(fd), name)
	b.t.Cleanup(func() { pipe.Close() })
	return pipe
}

// stoppedTerminal is the path of a terminal on which somebody has pressed Ctrl-S.
func stoppedTerminal(t *testing.T) string {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	Check(t, err)
	t.Cleanup(func() { master.Close() })
	Check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	Check(t, unix.IoctlSetWinsize(int(master.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	Check(t, err)
	path := fmt.Sprint("/dev/pts/", n)
	terminal, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	Check(t, err)
	t.Cleanup(func() { terminal.Close() })
	Check(t, unix.IoctlSetInt(int(terminal.Fd()), unix.TCXONC, unix.TCOOFF))
	return path
}

func (b *bench) awaitMetric(name string) {
	b.t.Helper()
	Eventually(b.t, name, func() bool { return metric(scrape(b.Node), name) > 0 })
}

func (b *bench) terminate(p *Process, status int) Result {
	b.t.Helper()
	p.Signal(syscall.SIGTERM)
	r := p.Wait()
	if r.Status != status || b.HasXDP("p1") {
		b.t.Errorf("want status %d, and p1 put back: %v", status, r)
	}
	return r
}

const pingP2 = "ping -q -c 20 -i 0.002 -s 1000 -w 60 10.0.0.2"

func TestUnreadReportsHoldUpNothing(t *testing.T) {
	for verb, command := range liveVerbs {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			b, hosts := newLabHost(t)
			if verb == "nic" {
				b.sh("ip address add 10.0.0.2/24 dev p1")
			}
			pipe := b.unreadPipe("pipe")
			p := b.script("exec rocelab " + command + " --json-lines --interval 10ms --metrics 9477 >pipe")
			p.Await("reports were dropped")
			b.awaitMetric("reports_dropped_total")
			hosts[0].Shell(pingP2)
			p.Signal(syscall.SIGHUP)
			p.Await("new settings applied")
			r := b.terminate(p, 0)

			// The slowest of readers, who begins after the end.
			text, err := io.ReadAll(pipe)
			Check(t, err)
			lines := jsonLines(t, string(text))
			final := lines[len(lines)-1]
			if !final.Final || final.Emulator.ReportsDropped == 0 || final.Emulator.Reloads != 1 || !strings.Contains(r.Stderr, "reports dropped from standard output: ") {
				t.Errorf("%+v\n%v", final, r)
			}
		})
	}
}

func TestAStoppedTerminalHoldsUpNothing(t *testing.T) {
	for command, status := range map[string]int{
		liveVerbs["switch"] + " --interval 10ms >%[1]s 2>&1": 2,
		liveVerbs["up"] + " --json 2>%s":                     0,
		"check-nic --port p1 --port p2 >%[1]s 2>&1":          2,
	} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			t.Parallel()
			b, hosts := newLabHost(t)
			p := b.script("exec rocelab " + fmt.Sprintf(command, stoppedTerminal(t)))
			hosts[0].Shell(pingP2)
			b.terminate(p, status)
		})
	}
}

func TestUnreadOutputDoesNotOutlastDuration(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	r := b.script("mkfifo pipe; rocelab switch --port p1 --port p2 -D 50ms --pcap pipe >" + stoppedTerminal(t)).Wait()
	if r.Status != 2 || !strings.Contains(r.Stderr, "cannot write to standard output: nothing has been read") {
		t.Error(r)
	}
}

func TestAnUnreadCaptureIsCounted(t *testing.T) {
	for reader, status := range map[string]int{"absent": 0, "idle": 0, "gone": 2, "late": 0} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			b, hosts := newLabHost(t)
			pipe := b.unreadPipe("pipe")
			if reader == "absent" || reader == "late" {
				b.sh("rm pipe; mkfifo pipe")
			}
			p := b.script("exec rocelab switch --port p1 --port p2 --json --pcap pipe")
			p.Await("rocelab: ready")
			if reader == "gone" {
				pipe.Close()
			}
			hosts[0].Shell(pingP2)
			var late *Process
			if reader == "late" {
				late = b.script("cat pipe")
				late.Await("rocelab")
			}
			r := b.terminate(p, status)

			var got []byte
			if reader == "idle" {
				got, _ = io.ReadAll(pipe)
			} else if late != nil {
				got = []byte(late.Wait().Stdout)
			}
			var read uint64
			if len(got) > 0 {
				frames, err := capture.NewReader(bytes.NewReader(got))
				for Check(t, err); ; read++ {
					if err = frames.Next(new(capture.Record)); err == io.EOF {
						break
					}
					Check(t, err)
				}
			}
			s := JSON[watch.Snapshot](t, r)
			missed, sent := s.Emulator.CaptureMissed, s.Ports[0].TxFrames+s.Ports[1].TxFrames
			if reader == "gone" && missed >= 40 && missed <= sent {
				read = sent - missed // what the hosts said before the pings may have gone with the pipe
			}
			if read+missed != sent || (missed == 0) != (late != nil) || strings.Contains(r.Stderr, "warning: the capture") != (missed > 0) {
				t.Errorf("of %d frames, %d were read and %d missed: %v", sent, read, missed, r)
			}
		})
	}
}

func TestCheckNICEndsThoughNobodyOpensItsPipe(t *testing.T) {
	t.Parallel()
	b, hosts := newLabHost(t)
	p := b.script("mkfifo pipe; exec rocelab check-nic --port p1 --port p2 --json --pcap pipe")
	p.Await("rocelab: ready")
	slowly := []string{"nic", "--port", "eth0", "--set", "link.rate=10Mbps"}
	server := hosts[1].Start(slowly...)
	hosts[0].Rocelab(append(slowly, "10.0.0.2", "-n", "2")...).MustSucceed(t)
	server.Stop()
	if r := JSON[niccheck.Report](t, b.terminate(p, 130)); !strings.Contains(fmt.Sprint(r.Emulator.Warnings), "the capture lacks frames") {
		t.Errorf("%+v", r)
	}
	p = b.script("exec rocelab " + oneCheck + " --backend sim --json --junit pipe")
	p.Await(`"verdict"`)
	if r := b.terminate(p, 2); !strings.Contains(r.Stderr, "gave up on a pipe") {
		t.Error(r)
	}
}

// Three processes, started apart, capture one transfer. Merged, each has it at the time when it happened.
func TestLiveCapturesMerge(t *testing.T) {
	for _, dilate := range []float64{1, 200} {
		t.Run(fmt.Sprint(dilate), func(t *testing.T) {
			t.Parallel()
			n, dir := NewNode(t), t.TempDir()
			Need(t, "mergecap", "tshark")
			a, b := n.Host("p1", 1500, "10.0.0.1/24"), n.Host("p2", 1500, "10.0.0.2/24")
			with := func(file string, args ...string) []string {
				return append(args, "--json", "--dilate", fmt.Sprint(dilate), "--set", fmt.Sprint("link.rate=", 10*dilate, "Mbps"), "--pcap", filepath.Join(dir, file))
			}
			server := b.Start(with("server", "nic", "--port", "eth0")...)
			check := n.Start(with("check", "check-nic", "--port", "p1", "--port", "p2")...)
			time.Sleep(time.Second)
			began := time.Now()
			a.Rocelab(with("client", "nic", "--port", "eth0", "10.0.0.2", "-n", "4")...).MustSucceed(t)
			ended := time.Now()
			check.Signal(syscall.SIGINT)
			check.Wait()
			server.Stop()

			rows := n.Shell("cd " + dir + `; mergecap -I none -w all client check server
				tshark -r all -Y 'ip.src == 10.0.0.1 && infiniband' -T fields -e frame.time_epoch -e frame.interface_name`)
			seen := map[string]int{}
			for row := range strings.Lines(rows) {
				stamp, place, _ := strings.Cut(strings.TrimSpace(row), "\t")
				seconds, err := strconv.ParseFloat(stamp, 64)
				Check(t, err)
				// A frame can be dated back by a stall that is made up for.
				if at := time.UnixMicro(int64(seconds * dilate * 1e6)); at.Before(began.Add(-100*time.Millisecond)) || place == "eth0" && at.After(ended) || at.After(time.Now()) {
					t.Fatalf("%s has a frame at %v, and the transfer ran from %v to %v", place, at, began, ended)
				}
				seen[place]++
			}
			if seen["eth0"] < 256 || seen["eth0 in"] < 256 || seen["p1"] == 0 {
				t.Errorf("frames by interface: %v", seen)
			}
			if r := n.Rocelab("inspect", dir+"/client", dir+"/server"); !strings.Contains(r.Stdout, "10.0.0.1") || strings.Contains(r.Stdout, "clock-leap") {
				t.Error(r)
			}
		})
	}
}
