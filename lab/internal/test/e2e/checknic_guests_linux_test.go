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
