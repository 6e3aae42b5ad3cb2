package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"rocelab/lab/result"
)

// readingAPipe reports whether a thread of the process waits for input.
func readingAPipe(p *Process) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", p.PID()))
	for _, path := range threads {
		if where, _ := os.ReadFile(path); strings.Contains(string(where), "pipe_read") {
			return true
		}
	}
	return false
}

func TestSIGINTGivesWhatWasMeasured(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	b.script("rocelab run small.yaml --backend sim --pcap a.pcapng").Wait().MustSucceed(t)
	underWay := 150 * time.Millisecond
	if raceDetector {
		underWay *= 8
	}
	working := func(p *Process) bool { return cpuTime(p) >= underWay }
	const (
		long        = "small.yaml --set duration=10s --set warmup=0 --out out"
		interrupted = `"ended": "interrupted"`
		delivered   = `"data_packets": [1-9]`
	)
	for _, c := range []struct {
		command string
		when    func(*Process) bool
		wanted  []string
	}{
		{"run --backend sim " + long, working, []string{interrupted, delivered}},
		{"run --backend xdp " + long, working, []string{interrupted}},
		{"run --clock realtime --dilate 300 " + long, working, []string{interrupted}},
		{"sweep small.yaml --vary duration=100us,10s --seeds 1 --jobs 1 --out out", working, []string{`"verdict": "[a-z]`, `"missing[a-z_]*": 1`}},
		{"tune small.yaml --set duration=10s --jobs 1", working, []string{`"interrupted": true`}},
		{"check-nic --self --backend xdp --out out", working, []string{`"interrupted": true`, `"checks"`}},
		{"check-nic --port p1 --port p2 --out out", isReady, []string{`"interrupted": true`, `"checks"`}},
		{"up lab.yaml --out out -- sleep 80", isReady, []string{interrupted}},
		{"inspect - <&3", readingAPipe, []string{`"roce_frames": [1-9]`}},
	} {
		verb, rest, _ := strings.Cut(c.command, " ")
		p := b.script("rm -rf out pipe; mkfifo pipe; exec 3<>pipe; head -c 60000 a.pcapng >&3; exec rocelab " + verb + " --json " + rest)
		Eventually(t, c.command, func() bool { return p.Ended() || c.when(p) })
		p.Signal(syscall.SIGINT)
		r := p.Wait()
		if r.Status != 130 {
			t.Error(r)
			continue
		}
		JSON[struct{}](t, r)
		for _, wanted := range c.wanted {
			if !regexp.MustCompile(wanted).MatchString(r.Stdout) {
				t.Errorf("want %s: %v", wanted, r)
			}
		}
		if strings.Contains(c.command, "--out") {
			b.sh(`grep -q '"complete": true' out/rocelab.json; grep -q '</html>' out/report.html`)
		}
	}
	if left := b.leftovers(); left != "/run/bin/rocelab\n" {
		t.Errorf("in /run:\n%s", left)
	}
}

func TestSIGINTEndsAWaitForInput(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	b.sh("mkfifo pipe")
	for _, command := range []string{"run -", "lint -", "import -", "inspect -", "check-nic --self --baseline -", "switch --port p1 --port p2 --with -"} {
		p := b.script("exec rocelab " + command + " <>pipe")
		Eventually(t, command, func() bool { return p.Ended() || readingAPipe(p) })
		p.Signal(syscall.SIGINT)
		if r := p.Wait(); r.Status != 130 {
			t.Error(r)
		}
	}
}

func TestLabsRunSideBySide(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	first := b.up("lab.yaml", "--set", "name=first", "--json")
	second := b.up("lab.yaml", "--set", "name=second", "--json", "--set", "hosts={h1: {netns: c}, h2: {netns: d}}")
	address := strings.TrimSpace(b.sh(`ip -n b -4 -o address show eth0 | sed 's|.*inet \([0-9.]*\).*|\1|'`))
	b.refuses("rocelab up lab.yaml --set name=third --duration 1s", "first")

	runs := []*Process{
		b.launch("run", "small.yaml", "--json", "--backend", "sim"),
		b.launch("run", "small.yaml", "--json", "--backend", "xdp"),
		b.launch("run", "small.yaml", "--json", "--backend", "xdp"),
	}
	// Both labs have the same addresses. Only the first carries long frames.
	b.sh("ip netns exec a ping -c 1 -w 60 -s 1400 " + address)
	totals := map[string]bool{}
	for _, run := range runs {
		totals[string(JSON[struct{ Total json.RawMessage }](t, run.Wait().MustSucceed(t)).Total)] = true
	}
	if len(totals) != 1 {
		t.Errorf("the runs differ: %v", totals)
	}
	b.rocelab("down", "first").MustSucceed(t)
	b.sh("ip netns exec c ping -c 1 -w 60 " + address)
	sent := func(r Result) float64 { return figure(t, new(JSON[result.Result](t, r)), "ports.s1:h2.tx_bytes") }
	if one, other := sent(first.Wait().MustSucceed(t)), sent(second.Stop()); one < 1400 || other == 0 || other >= 1400 {
		t.Errorf("the labs sent h2 %v and %v bytes", one, other)
	}
}
