package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"rocelab/lab/niccheck"
)

var compileDevice = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(root, ".cache", "device", "device")
	out, err := exec.Command("sh", "-ec", `mkdir -p "${0%/*}"; cc -O2 -Wall -Wextra -o "$0.$$" testdata/device/*.c -lm; mv "$0.$$" "$0"`, binary).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("compile the device: %w\n%s", err, out)
	}
	return binary, nil
})

// deviceBinary is the NIC in testdata/device, which shares no code with rocelab.
func deviceBinary(t *testing.T) string {
	t.Helper()
	Need(t, "cc")
	binary, err := compileDevice()
	Check(t, err)
	return binary
}

// A deviceCase is the flags of the device and of check-nic, and the check that must fail, if any.
type deviceCase struct {
	device, tester, fails string
}

// The device's second QP starts just below the PSN's wrap.
const (
	devicePairs = " --pair 5:17:1000 --pair 9:18:16777000 "
	testerPairs = " --pair 17:5 --pair 18:9 "
)

func withDefect(defect string, pair int, fails string) deviceCase {
	c := deviceCase{fmt.Sprintf("%s--defect %s:%d", devicePairs, defect, pair), testerPairs, fails}
	if fails == "pfc.alone" {
		c.device += " --other-traffic"
	}
	return c
}

// inItsGroup leaves out the groups of checks that a defect is not meant for, which saves most of the time.
func (c deviceCase) inItsGroup() deviceCase {
	for _, groups := range [][]string{{"receiver", "cnp"}, {"sender"}, {"pfc"}, {"recovery"}} {
		// Only a gap draws a NAK to be read.
		if group, _, _ := strings.Cut(c.fails, "."); !slices.Contains(groups, group) && !(c.fails == "receiver.acks" && groups[0] == "recovery") {
			c.tester += " --skip " + strings.Join(groups, ",")
		}
	}
	return c
}

// statedDSCPs are the device's, which check-nic judges only when they are stated.
const statedDSCPs = " --set nic.data_dscp=26 --set nic.cnp.dscp=48 "

// socketPath is short enough for a Unix socket, as a t.TempDir may not be.
func socketPath(t *testing.T) string {
	folder, err := os.MkdirTemp("", "nic")
	Check(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	return filepath.Join(folder, "nic.sock")
}

// withoutRoot starts processes in the test's own namespace.
func withoutRoot(t *testing.T) *Node {
	return &Node{t: t, env: watchForRaces(t)}
}

// simulate runs check-nic against a simulator, which must end without an error.
func simulate(t *testing.T, socket, flags string, simulator ...string) (tester, simulated Result) {
	t.Helper()
	n := withoutRoot(t)
	check := n.Spawn(Binary(t), slices.Concat([]string{"check-nic", "--json", "--simulator", socket}, strings.Fields(flags))...)
	process := n.Spawn(simulator[0], simulator[1:]...)
	if tester = check.Wait(); tester.Stdout == "" {
		t.Fatalf("%v\n%v", tester, process.Kill())
	}
	return tester, process.Wait().MustSucceed(t)
}

// inVirtualTime uses a slow, long link, since every frame and every grant costs time.
func (c deviceCase) inVirtualTime(t *testing.T) Result {
	t.Helper()
	socket := socketPath(t)
	result, _ := simulate(t, socket, "--set link.rate=1Gbps --set link.delay=50us"+statedDSCPs+c.tester,
		slices.Concat([]string{deviceBinary(t), "--simulator", socket, "--rate-timer", "400"}, strings.Fields(c.device))...)
	return result
}

func (c deviceCase) onACable(t *testing.T) Result {
	t.Helper()
	n, far := NewNode(t), NewNode(t)
	n.Cable("p1", far, "eth0", 1500)
	n.Shell("ip address add 10.0.0.1/24 dev p1")
	far.Shell("ip link set eth0 address 02:00:00:00:00:02")
	device := far.Spawn(deviceBinary(t), strings.Fields("--port eth0 --mbps 100 "+c.device)...)
	defer device.Kill()
	device.Await("device: ready")
	return n.Rocelab(strings.Fields("check-nic --json --port p1 --peer 10.0.0.2 --set link.rate=100Mbps" + statedDSCPs + c.tester)...)
}

// withStatus gives the ids of the checks that ended so.
func withStatus(r *niccheck.Report, status niccheck.Status) (ids []string) {
	for _, c := range r.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// unpassed words the checks that failed or were inconclusive.
func unpassed(r *niccheck.Report) (text string) {
	for _, c := range r.Checks {
		if c.Status == niccheck.Fail || c.Status == niccheck.Inconclusive {
			text += fmt.Sprintf("\n%v", c)
		}
	}
	return text
}

// judge holds a run to its case. Only a run in real time may be inconclusive.
func (c deviceCase) judge(t *testing.T, result Result, realTime bool) *niccheck.Report {
	t.Helper()
	r := new(JSON[niccheck.Report](t, result))
	failed, unsure := withStatus(r, niccheck.Fail), withStatus(r, niccheck.Inconclusive)
	switch {
	case c.fails == "":
		if len(failed) > 0 || result.Status != 0 && !(realTime && result.Status == 4) {
			t.Errorf("a sound device got exit status %d:%s\n%s", result.Status, unpassed(r), result.Stderr)
		}
	case realTime && result.Status != 0 && slices.Contains(unsure, c.fails):
	case !slices.Contains(failed, c.fails) || result.Status != 1:
		t.Errorf("%s did not fail, and the exit status is %d:%s\n%s", c.fails, result.Status, unpassed(r), result.Stderr)
	}
	return r
}
