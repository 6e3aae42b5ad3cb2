package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestVerbsNameTheKeysThatTheyPassOver(t *testing.T) {
	const usable = "link: {rate: 1Gbps}\nswitch: {ecn: {kmin: 10KB, kmax: 1MB}, trust: pcp}\nnic: {cnp: {dscp: 40}}\n"
	const more = "events: [{at: 1ms, link_down: s1:h1}]\nexpect: {total.drops: 0}\nseed: 2\nnic.ack_every: 4\n"
	for verb, want := range map[string][]string{
		"switch --port p2": {"nic.ack_every (", "seed is 1 for as long"},
		"mark --port p2":   {"nic.ack_every (", "seed ("},
		"nic":              {"switch.ecn (", "seed is 1 for as long"},
	} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			n, file := NewNode(t), filepath.Join(t.TempDir(), "with.yaml")
			n.Host("p1", 0)
			n.Host("p2", 0)
			n.Shell("ip address add 10.0.0.1/24 dev p1")
			args := strings.Fields(verb + " --port p1 --interval 20ms --json --with " + file)
			Check(t, os.WriteFile(file, []byte(usable), 0o644))
			p := n.Start(args...)
			if strings.Contains(p.Stderr(), "ignores") != (verb == "nic") {
				t.Error(p.Stderr())
			}
			Check(t, os.WriteFile(file, []byte(usable+more), 0o644))
			p.Signal(syscall.SIGHUP)
			p.Await("new settings applied")
			events := "ignores events (" + file + ":4:"
			got := p.Stop()
			for _, text := range append(want, events, "expect (") {
				if !strings.Contains(got.Stderr, text) || !strings.Contains(got.Stdout, text) {
					t.Errorf("want %q\n%v", text, got)
				}
			}
			if got := n.Rocelab(append(args, "-D", "10ms")...).MustSucceed(t); !strings.Contains(got.Stderr, events) {
				t.Errorf("at the start: %v", got)
			}
		})
	}
}

func TestCheckNICNamesTheKeysThatItPassesOver(t *testing.T) {
	r := newMarkRig(t, 1500)
	const keys = " --set nic.cnp.interval=4us --set nic.trust=dscp --set nic.ack_every=4 --set switch.ecn.kmin=1KB --set duration=1ms"
	for args, onPorts := range map[string]bool{"--port p1 --port p2 --wait 10ms": true, "--self --backend sim --skip receiver,cnp,sender,pfc": false} {
		got := r.middle.Rocelab(strings.Fields("check-nic --json " + args + keys)...)
		for key, want := range map[string]bool{"switch.ecn": true, "duration": true, "nic.ack_every": onPorts, "nic.cnp.interval": false, "nic.trust": false} {
			if strings.Contains(got.Stderr, key+" (") != want || strings.Contains(got.Stdout, key+" (") != want {
				t.Errorf("%s: %s should be named: %v\n%s", args, key, want, got.Stderr)
			}
		}
	}
}
