package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/test/tooltest"
	"rocelab/lab/niccheck"
)

// simulatorKit copies the folder that users get.
func simulatorKit(t *testing.T) string {
	root, err := moduleRoot()
	Check(t, err)
	kit := t.TempDir()
	Check(t, os.CopyFS(kit, os.DirFS(filepath.Join(root, "simulator"))))
	Check(t, os.RemoveAll(filepath.Join(kit, "example", "obj_dir")))
	return kit
}

// mustNotify holds a notification point to the checks that it is there for.
func mustNotify(t *testing.T, result Result) {
	t.Helper()
	passed := withStatus(deviceCase{}.judge(t, result, false), niccheck.Pass)
	for _, id := range []string{"receiver.answers", "receiver.ect", "receiver.position", "receiver.interval", "receiver.no-loop", "cnp.icrc", "cnp.ip", "cnp.dest-qp"} {
		if !slices.Contains(passed, id) {
			t.Errorf("%s did not pass", id)
		}
	}
}

func TestVerilogExampleAt100G(t *testing.T) {
	t.Parallel()
	Need(t, "verilator", "g++")
	example := filepath.Join(simulatorKit(t), "example")
	run := func() Result {
		tooltest.Run(t, "make", "-C", example)
		socket := socketPath(t)
		result, _ := simulate(t, socket, "--pair 17:1 --pair 18:2 --set link.rate=100Gbps --set nic.cnp.interval=4us --set nic.cnp.dscp=48",
			filepath.Join(example, "obj_dir", "Vbench"), "+socket="+socket)
		return result
	}
	mustNotify(t, run())

	// The bug that docs/simulator.md plants: the ICRC covers BECN.
	tooltest.Run(t, "sed", "-i", "/FECN and BECN/d", filepath.Join(example, "notification_point.v"))
	r := deviceCase{fails: "cnp.icrc"}.judge(t, run(), false)
	if failed := withStatus(r, niccheck.Fail); len(failed) != 1 {
		t.Errorf("%v failed", failed)
	}
}

func TestPythonClient(t *testing.T) {
	t.Parallel()
	tooltest.Run(t, "/usr/bin/python3", "-c", "import scapy")
	socket := socketPath(t)
	result, python := simulate(t, socket, "--set link.rate=10Gbps --set link.delay=5us --set nic.cnp.interval=50us",
		"env", "PYTHONPATH="+simulatorKit(t), "/usr/bin/python3", "testdata/notification_point.py", socket)
	if mustNotify(t, result); python.Stdout != "10000000000 5000000\n" {
		t.Error(python)
	}
}

// A testbench must not take a test that broke off for one that ended.
func TestClientsTellWhenRocelabDies(t *testing.T) {
	t.Parallel()
	Need(t, "cc", "/usr/bin/python3")
	kit := simulatorKit(t)
	Check(t, os.WriteFile(filepath.Join(kit, "idle.c"), []byte(`#include "rocelab.h"
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
	rocelab *link = rocelab_connect(argv[argc - 1]);
	fputs("connected\n", stderr);
	for (unsigned long long now = 0; rocelab_advance(link, now); now += 1000000) usleep(10000);
	fputs(rocelab_error(link), stderr);
	rocelab_close(link);
}
`), 0o600))
	Check(t, os.WriteFile(filepath.Join(kit, "idle.py"), []byte(`import rocelab, sys, time
link, now = rocelab.Link(sys.argv[1]), 0
print("connected", flush=True)
while link.advance(now):
    now += 1000000
    time.sleep(0.01)
`), 0o600))
	tooltest.Run(t, "cc", "-std=gnu99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", kit+"/idle", kit+"/idle.c", kit+"/rocelab.c")
	for _, client := range [][]string{{kit + "/idle"}, {"/usr/bin/python3", kit + "/idle.py"}} {
		n, socket := withoutRoot(t), socketPath(t)
		check := n.Spawn(Binary(t), "check-nic", "--simulator", socket)
		bench := n.Spawn(client[0], append(client[1:], socket)...)
		bench.Await("connected")
		check.Kill()
		if result := bench.Wait(); !strings.Contains(result.Stderr, "ended without a BYE") {
			t.Error(result)
		}
	}
}
