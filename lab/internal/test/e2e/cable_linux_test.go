package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rocelab/lab/niccheck"
)

// oneCable joins p1 of the tester's node to eth0 of the device's.
func oneCable(t *testing.T) (tester, device *Node) {
	tester = NewNode(t)
	device = tester.Host("p1", 1500, "10.0.0.2/24", "fd00::2/64")
	tester.Shell("sysctl -qw net.ipv6.conf.p1.disable_ipv6=0; ip address add 10.0.0.1/24 dev p1; ip address add fd00::1/64 dev p1 nodad")
	return tester, device
}

const cableClock = " --dilate 100 --set link.rate=2Gbps --set nic.timeout=4ms "

func TestOneCableMeetsADeviceInEachWay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tester, device string
		sends          bool
	}{
		"fixed pairs":       {"--peer 10.0.0.2 --pair 17:5:16777200 --pair 18:6", "--pair 5:17 --pair 0x6:18:99 -n 0 10.0.0.1", true},
		"a server":          {"--peer 10.0.0.2", "", false},
		"a client, in IPv6": {"--peer fd00::2", "-q 2 -n 0 fd00::1", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, far := oneCable(t)
			check := n.Start(strings.Fields("check-nic --json --port p1 --skip receiver,cnp,sender,pfc" + cableClock + c.tester)...)
			defer far.Start(strings.Fields("nic --port eth0" + cableClock + c.device)...).Kill()
			result := check.Wait()
			r := new(JSON[niccheck.Report](t, result))
			for id, applies := range map[string]bool{"recovery.nak": true, "recovery.go-back": c.sends, "recovery.timeout": c.sends} {
				if got := nicCheck(r, id); got.Status == niccheck.Fail || (got.Status == niccheck.Skip) == applies {
					t.Errorf("%v\n%s", got, result.Stderr)
				}
			}
			if nicCheck(r, "recovery.nak").Status != niccheck.Pass && r.Emulator.HostDrops == 0 || r.Backend != niccheck.OnCable {
				t.Error(result)
			}
		})
	}
}

// The clock is so slow that the shortest time in a script lasts 50 ms. A script that the host left inconclusive is played
// again. The slow-down script is left out, since it waits for 100 ms of that clock.
func TestShippedScriptsOnOneCable(t *testing.T) {
	root, err := moduleRoot()
	Check(t, err)
	const clock, tries = " --dilate 1000 --set link.rate=2Gbps --set nic.timeout=4ms ", 6
	left := []string{"gap", "go-back", "no-false-cnp", "one-mark", "pause", "reorder"}
	for try := 0; try < tries && len(left) > 0; try++ {
		args := strings.Fields("check-nic --json --port p1 --peer 10.0.0.2 --pair 17:5 --pair 18:6" + clock)
		for _, name := range left {
			args = append(args, "--script", filepath.Join(root, "scripts", name+".yaml"))
		}
		n, far := oneCable(t)
		check := n.Start(args...)
		device := far.Start(strings.Fields("nic --port eth0 --pair 5:17 --pair 6:18 -n 0 10.0.0.1" + clock)...)
		r := new(JSON[niccheck.Report](t, check.Wait()))
		device.Kill()
		if t.Log(r.Summary, unpassed(r)); len(r.Checks) != len(left) || len(withStatus(r, niccheck.Fail)) > 0 || r.Backend != niccheck.OnCable {
			t.Fatal(r.Checks)
		}
		var again []string
		for i, c := range r.Checks {
			if c.Status != niccheck.Pass {
				again = append(again, left[i])
			}
		}
		left = again
	}
	if len(left) > 0 {
		t.Errorf("%v were inconclusive in %d tries", left, tries)
	}
}

func TestOneCableSaysWhatIsAmiss(t *testing.T) {
	t.Parallel()
	n, _ := oneCable(t)
	for args, want := range map[string]string{
		"check-nic --wait 300ms --peer 10.0.0.1":                                         "the address of p1 itself",
		"check-nic --wait 300ms --peer 10.0.0.2":                                         "set up no queue pairs",
		"check-nic --wait 2s --peer 10.0.0.2 --pair 1:1":                                 "no RoCEv2 came from 10.0.0.2",
		"check-nic --wait 300ms --peer 10.0.0.9 --pair 1:1":                              "--peer-mac",
		"check-nic --wait 300ms --peer 10.0.0.9 --pair 1:1 --peer-mac 02:00:00:00:00:09": "no RoCEv2 came from 10.0.0.9",
		"check-nic --peer 10.0.0.2 --set nic.mtu=4096":                                   "needs an MTU of 4156",
		"nic --pair 1:1": "need the other end's address",
		"nic --pair 1:1 --pair 1:2 --peer 10.0.0.2": "share a queue pair",
		"nic --pair 1:1 --qp 2 10.0.0.2":            "there is none",
		"nic --peer 10.0.0.2":                       "add --pair",
	} {
		if result := n.Rocelab(strings.Fields(args + " --port p1")...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("want %q: %v", want, result)
		}
	}
}

func TestOneCablePutsItsPortBack(t *testing.T) {
	t.Parallel()
	n, _ := oneCable(t)
	n.Shell("ip link set p1 down")
	const state = "ip -d link show p1; ethtool -k p1"
	Need(t, "ethtool")
	before := n.Shell(state)
	check := n.Start("check-nic", "--port", "p1", "--peer", "10.0.0.2", "--pair", "1:1")
	check.Signal(syscall.SIGINT)
	if result, after := check.Wait(), n.Shell(state); result.Status != 130 || after != before {
		t.Errorf("%v\nbefore: %s\nafter: %s", result, before, after)
	}
}

func TestAPerftestThatEndsFailsNoCheck(t *testing.T) {
	t.Parallel()
	n, far := oneCable(t)
	check := n.Start(strings.Fields("check-nic --json --port p1 --peer 10.0.0.2" + cableClock)...)
	far.Rocelab(strings.Fields("nic --port eth0 -n 10 10.0.0.1" + cableClock)...).MustSucceed(t)
	if result := check.Wait(); result.Status != 4 || !strings.Contains(result.Stderr, "ended before the checks did") {
		t.Error(result)
	}
}
