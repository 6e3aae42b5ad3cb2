package e2e

import (
	"strings"
	"testing"
)

func TestVerbsWarnOfSettingsThatMislead(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	n.Host("p1", 0)
	n.Host("p2", 0)
	for _, verb := range []string{"switch", "mark"} {
		for settings, want := range map[string]string{
			"":                        "link.rate is the default, 100 Gb/s",
			"--set link.rate=100Mbps": "kmin is 12 B here",
			"--set link.rate=100Gbps --set duration=1s":                               "duration has no effect",
			"--set link.rate=1Gbps --set switch.ecn.kmin=0 --set switch.ecn.kmax=1MB": "",
			"--set link.rate=1Gbps --set switch.ecn=off":                              "",
		} {
			r := n.Rocelab(strings.Fields(verb + " --port p1 --port p2 -D 10ms " + settings)...).MustSucceed(t)
			if !strings.Contains(r.Stderr, want) || strings.Count(r.Stderr, "warning:") != min(len(want), 1) {
				t.Errorf("wanted the one warning %q from %v", want, r)
			}
		}
	}
}

func TestVerbsWarnOfALoopAndOfADeletedPort(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"switch", "mark"} {
		n := NewNode(t)
		n.Cable("p1", n, "p2", 0)
		p := n.Start(verb, "--port", "p1", "--port", "p2", "--interval", "50ms")
		p.Await("p2: it is the other end of p1")
		n.Shell("ip link delete p1")
		p.Await("p1 has been deleted")
		p.Stop()
	}
}

func TestUpJudgesTheTimeThatItRan(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.write("lab.yaml", "topology: {star: {hosts: 2}}\nlink: {rate: 100Mbps}\nflows: [{from: h1, to: h2, rate: 5Mbps}]\n")
	if r := b.rocelab("up", "lab.yaml", "-D", "1s"); !strings.Contains(r.Stdout, "UNCONGESTED") || strings.Contains(r.Stdout, "run-too-short") {
		t.Error(r)
	}
	r := b.rocelab("up", "lab.yaml", "-D", "200ms", "--json", "--", "sleep", "1000")
	if r.Status == 0 || !strings.Contains(r.Stderr, "sleep was still running") || strings.Contains(r.Stdout, `"ended": "finished"`) {
		t.Error(r)
	}
}

func TestJSONHoldsTheWarningsOfInterfaces(t *testing.T) {
	t.Parallel()
	b, hosts := newLabHost(t)
	hosts[2].Shell("ethtool -K eth0 tx on")
	for _, command := range []string{
		"switch --port p2 --port p3", "mark --port p2 --port p3", "nic --port p3", "up lab.yaml --set 'hosts.h2={netns: null, interface: p3}'",
	} {
		r := b.script("exec rocelab " + command + " -D 10ms --json").Wait()
		warnings := strings.Join(JSON[struct{ Emulator struct{ Warnings []string } }](t, r).Emulator.Warnings, "\n")
		if !strings.Contains(warnings, "p3: its veth peer eth0 offloads") || strings.Contains(warnings, "link.rate is the default") == strings.HasPrefix(command, "up") {
			t.Error(r)
		}
	}
	if r := b.launchWith([]string{"NET_ADMIN", "NET_RAW", "BPF", "IPC_LOCK"}, "switch --port p1 --port p2 -D 10ms --json").Wait().MustSucceed(t); !strings.Contains(r.Stdout, "p1: its settings cannot be recorded") {
		t.Error(r)
	}
}

func TestOneInterfaceUnderTwoNames(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	b.sh("ip link property add dev p1 altname uplink")
	for _, command := range []string{
		"switch --port p1 --port uplink", "mark --port p1 --port uplink", "check-nic --port p1 --port uplink",
		"up lab.yaml --set 'hosts={h1: {netns: null, interface: p1}, h2: {netns: null, interface: uplink}}'",
	} {
		b.refuses("exec rocelab "+command, `"p1" and "uplink" are two names of one interface`)
	}
}
