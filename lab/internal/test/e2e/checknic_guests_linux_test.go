//go:build guests

package e2e

import (
	"strings"
	"testing"

	"rocelab/lab/niccheck"
)

// Soft-RoCE has no notification point, no reaction point and no PFC.
func TestGuestsFailCheckNIC(t *testing.T) {
	n := NewNode(t)
	guests := n.Boot(GuestConfig{Tap: "t1", IPv4: "10.0.0.1/24", MTU: 1500}, GuestConfig{Tap: "t2", IPv4: "10.0.0.2/24", MTU: 1500})
	check := n.Start("check-nic", "--port", "t1", "--port", "t2", "--json", "--set", "nic.data_dscp=26")
	const perftest = "ib_write_bw -x 1 --tclass 106 -t 8 -n 10000000 -N"
	guests[1].Serve(18515, perftest)
	guests[0].Start(perftest + " 10.0.0.2")
	result := check.Wait()
	r := new(JSON[niccheck.Report](t, result))
	t.Log("the checks took", r.Emulator.Wall.Time())
	for _, c := range r.Checks {
		t.Log(c)
		switch c.ID {
		case "receiver.answers", "sender.cuts":
			if c.Status != niccheck.Fail || !strings.Contains(c.Note, "Soft-RoCE") {
				t.Errorf("%s did not fail, or did not say why", c.ID)
			}
		case "receiver.unprovoked", "sender.ect", "sender.dscp", "sender.alive":
			if c.Status != niccheck.Pass {
				t.Errorf("%s did not pass", c.ID)
			}
		default:
			if c.Status == niccheck.Pass {
				t.Errorf("%s passed, with nothing to judge", c.ID)
			}
		}
	}
	if result.Status != 1 || !strings.Contains(r.Fingerprint, "cnp: off") || !strings.Contains(r.Fingerprint, "dcqcn: off") {
		t.Errorf("exit %d, fingerprint:\n%s", result.Status, r.Fingerprint)
	}
}

// Its RC transport is whole, though. Linux 6.1 is safe to send a CNP.
func TestGuestOnOneCable(t *testing.T) {
	// A timeout of 537 ms is well above an emulated CPU's stalls.
	const perftest = "ib_write_bw -x 1 --tclass 106 -t 8 -u 17 -n 10000000 -N"
	n := NewNode(t)
	guest := n.Boot(GuestConfig{Kernel: Linux61, Tap: "t1", IPv4: "10.0.0.2/24"})[0]
	n.Shell("ip address add 10.0.0.1/24 dev t1")
	expect := func(result Result, want map[string]niccheck.Status) {
		t.Helper()
		r := new(JSON[niccheck.Report](t, result))
		for _, c := range r.Checks {
			t.Log(c)
			if status, named := want[c.ID]; named && c.Status != status || !named && c.Status == niccheck.Pass && strings.HasPrefix(c.ID, "cnp.") {
				t.Errorf("%s: %s", c.ID, c.Status)
			}
		}
		if result.Status != 1 {
			t.Errorf("exit %d\n%s", result.Status, result.Stderr)
		}
	}
	args := strings.Fields("check-nic --port t1 --peer 10.0.0.2 --json --set nic.timeout=537ms")

	server := guest.Serve(18515, perftest)
	expect(n.Rocelab(args...), map[string]niccheck.Status{
		"receiver.answers": niccheck.Fail, "recovery.nak": niccheck.Pass,
		"sender.cuts": niccheck.Skip, "recovery.go-back": niccheck.Skip, "recovery.timeout": niccheck.Skip,
	})
	server.Wait()

	check := n.Start(args...)
	guest.Start(perftest + " -q 2 10.0.0.1")
	expect(check.Wait(), map[string]niccheck.Status{
		"receiver.answers": niccheck.Fail, "sender.cuts": niccheck.Fail,
		"recovery.nak": niccheck.Pass, "recovery.go-back": niccheck.Pass, "recovery.timeout": niccheck.Pass,
	})
}
