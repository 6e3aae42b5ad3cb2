package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
)

// programsOf lists the BPF programs that a process holds.
func programsOf(p *Process) (ids []ebpf.ProgramID) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", p.PID()))
	for _, path := range descriptors {
		info, _ := os.ReadFile(path)
		_, rest, _ := strings.Cut(string(info), "prog_id:\t")
		line, _, _ := strings.Cut(rest, "\n")
		if id, err := strconv.Atoi(line); err == nil {
			ids = append(ids, ebpf.ProgramID(id))
		}
	}
	return ids
}

// killAtRandom times one set-up, and then kills the verb at moments spread over as long.
// The first kill is after set-up, when there is most to leave behind.
func killAtRandom(t *testing.T, kills int, isUp func(*Process) bool, args ...string) {
	t.Parallel()
	b, _ := newLabHost(t)
	b.sh("ip netns add theirs; ip link set p1 down")
	const look = `find /run . ! -type d | sort; grep netns/ /proc/self/mounts; ip -n theirs -d link; ip -n theirs route; ip -d link show p1; for p in p1 p2 p3; do ethtool -k $p; done`
	// A carrier is reported up to a second late, and the queue is made when the link first comes up.
	passing := regexp.MustCompile(`(state|qdisc) \w+`)
	state := func() string { return passing.ReplaceAllString(b.sh(look), "") }
	before, random := state(), rand.New(rand.NewPCG(1, 2))
	var setUp time.Duration
	var programs []ebpf.ProgramID
	cleared := 0
	for i := range kills + 1 {
		began, p := time.Now(), b.launch(args...)
		if i == 0 {
			Eventually(t, "set-up", func() bool { return p.Ended() || isUp(p) })
			setUp = time.Since(began)
		} else {
			time.Sleep(time.Duration((float64(i) - random.Float64()) / float64(kills) * float64(setUp)))
		}
		p.Signal(syscall.SIGSTOP)
		programs = append(programs, programsOf(p)...)
		if r := p.Kill(); r.Status != -1 {
			t.Fatal(r)
		}
		cleared += len(JSON[struct{ Labs []struct{} }](t, b.rocelab("down", "--json").MustSucceed(t)).Labs)
		if after := state(); after != before {
			t.Fatalf("kill %d: before:\n%s\nafter:\n%s", i, before, after)
		}
	}
	if t.Logf("set-up took %v; down had work after %d of %d kills", setUp, cleared, kills+1); len(programs) == 0 {
		t.Error("it never held a program")
	}
	for _, id := range programs {
		Eventually(t, fmt.Sprint("the end of program ", id), func() bool {
			program, err := ebpf.NewProgramFromID(id)
			if err == nil {
				program.Close()
			}
			return errors.Is(err, os.ErrNotExist)
		})
	}
}

func TestSIGKILLDuringSetUpOfRun(t *testing.T) {
	// Each end of nine links has a program, and an attachment that names it too.
	killAtRandom(t, 6, func(p *Process) bool { return len(programsOf(p)) >= 9*2*2 },
		"run", "small.yaml", "--backend", "xdp", "--incast", "8", "--set", "duration=10s", "--out", "out", "--pcap", "a.pcapng")
}

func TestSIGKILLDuringSetUpOfUp(t *testing.T) {
	killAtRandom(t, 12, isReady,
		"up", "lab.yaml", "--out", "out", "--set", "topology.star=6",
		"--set", "hosts={h3: {netns: c}, h4: {netns: d}, h5: {netns: theirs}, h6: {interface: p1}}")
}

func isReady(p *Process) bool { return strings.Contains(p.Stderr(), "rocelab: ready") }

func TestSIGKILLDuringSetUpOfAVerbOnInterfaces(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"switch --port p1 --port p2 --name x", "mark --port p1 --port p2", "check-nic --port p1 --port p2", "nic --port p3"} {
		args := strings.Fields(command)
		t.Run(args[0], func(t *testing.T) { killAtRandom(t, 4, isReady, args...) })
	}
}

// Doctor holds a port for a moment only, so it is stopped as soon as it has one.
func TestSIGKILLOfDoctor(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.Host("p1", 0)
	before := b.sh("ethtool -k p1")
	Eventually(t, "a kill while doctor has the port", func() bool {
		p := b.launch("doctor", "p1")
		for len(programsOf(p)) == 0 && !p.Ended() {
			time.Sleep(100 * time.Microsecond)
		}
		p.Kill()
		return b.sh("ethtool -k p1") != before
	})
	if r := b.rocelab("down").MustSucceed(t); b.sh("ethtool -k p1") != before || b.leftovers() != "" {
		t.Errorf("%v\nleft behind: %s", r, b.leftovers())
	}
}

func TestDownPutsBackOnlyWhatTheDeadHad(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.sh("ip netns add far; ip link add p1 type veth peer p2; ip link add p3 type veth peer eth0 netns far; ip -n far address add 10.0.0.1/24 dev eth0")
	start := func(command string) *Process {
		p := b.spawn("sh", "-c", "exec "+strings.Replace(command, "rocelab", Binary(t), 1))
		p.Await("rocelab: ready")
		return p
	}
	near := func() string {
		return b.sh("ip -br link show up | grep -c '^p[12]' || true; ethtool -k p1; ethtool -k p2")
	}
	far := func() string { return b.sh("ip -n far -br link show up; ip netns exec far ethtool -k eth0") }
	nearBefore, farBefore := near(), far()

	// A verb that is started again must not take what the dead one left for the original.
	start("rocelab switch --port p1 --port p2").Kill()
	again := start("rocelab mark --port p2 --port p1")
	taken := near()
	start("ip netns exec far rocelab nic --port eth0").Kill()
	if r := b.rocelab("down", "switch").MustSucceed(t); far() == farBefore {
		t.Errorf("the interface of nic was put back, or never changed: %v", r)
	}
	if r := b.rocelab("down").MustSucceed(t); r.Stdout != "nic: its process had ended; interfaces put back: eth0\n" || far() != farBefore || near() != taken {
		t.Errorf("%v\nnow:\n%s%s", r, far(), near())
	}
	if again.Stop(); taken == nearBefore || near() != nearBefore || b.leftovers() != "/run/netns/far\n" {
		t.Errorf("before:\n%s\nafter:\n%s\nleft behind: %s", nearBefore, near(), b.leftovers())
	}
}
