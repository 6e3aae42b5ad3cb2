package e2e

import (
	"math"
	"slices"
	"syscall"
	"testing"

	"rocelab/lab/niccheck"
)

func asFloat[N ~int64 | ~float64](n *N) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

func nicCheck(r *niccheck.Report, id string) niccheck.Check {
	return r.Checks[slices.IndexFunc(r.Checks, func(c niccheck.Check) bool { return c.ID == id })]
}

// checkTwoAgents runs check-nic between two nic processes, of which the first sends on two QPs.
func checkTwoAgents(t *testing.T, agent []string, flags ...string) (*niccheck.Report, Result) {
	n := NewNode(t)
	a, b := n.Host("p1", 1500, "10.0.0.1/24"), n.Host("p2", 1500, "10.0.0.2/24")
	clock := []string{"--dilate", "200", "--set", "link.rate=5Gbps"}
	// Timers longer than the profile's keep clear of a busy host's stalls.
	nic := slices.Concat([]string{"nic", "--port", "eth0", "--json", "--set", "nic.dcqcn.rate_timer=300us", "--set", "nic.cnp.interval=100us"}, clock, agent)
	server := b.Start(nic...)
	check := n.Start(slices.Concat([]string{"check-nic", "--port", "p1", "--port", "p2", "--json", "--set", "nic.cnp.dscp=48", "--set", "nic.data_dscp=26"}, clock, flags)...)
	client := a.Start(append(nic, "10.0.0.2", "-q", "2", "-n", "0")...)
	result := check.Wait()
	client.Kill()
	server.Kill()
	if n.HasXDP("p1") || n.HasXDP("p2") {
		t.Error("the probe stayed on its ports")
	}
	return new(JSON[niccheck.Report](t, result)), result
}

// A busy host may leave the timed checks inconclusive, but must never make one fail or a number wrong.
func TestCheckNICBetweenTwoAgents(t *testing.T) {
	t.Parallel()
	r, result := checkTwoAgents(t, nil)
	for _, c := range r.Checks {
		if t.Log(c); c.Status == niccheck.Fail {
			t.Errorf("%s failed", c.ID)
		}
	}
	t.Log(&r.Measured, r.Emulator.Wall.Time())
	for _, id := range []string{"receiver.unprovoked", "receiver.answers", "cnp.icrc", "cnp.dest-qp", "cnp.dscp", "sender.ect", "sender.dscp", "sender.cuts", "sender.recovers"} {
		if nicCheck(r, id).Status != niccheck.Pass {
			t.Errorf("%s did not pass", id)
		}
	}
	m := &r.Measured
	for key, pair := range map[string][2]*float64{
		"cnp_interval_ns": {asFloat(m.CNPInterval), new(100e3)}, "first_cut": {asFloat(m.FirstCut), new(0.5)}, "rate_timer_ns": {asFloat(m.RateTimer), new(300e3)}, "min_rate_bps": {asFloat(m.MinRate), new(100e6)},
	} {
		if got, want := pair[0], *pair[1]; got != nil && math.Abs(*got-want) > want/10+m.Uncertainty[key] {
			t.Errorf("%s is %v, want %v", key, *got, want)
		}
	}
	if result.Status != 0 && result.Status != 4 || nicCheck(r, "pfc.alone").Status == niccheck.Pass || r.Sender.String() != "10.0.0.1" || len(r.Flows) != 2 {
		t.Errorf("exit %d, sender %s, flows %v", result.Status, r.Sender, r.Flows)
	}
}

func TestCheckNICFindsAFaultOnRealPorts(t *testing.T) {
	t.Parallel()
	r, result := checkTwoAgents(t, []string{"--set", "nic.faults=[cnp-bad-icrc]"}, "--skip", "pfc,sender")
	if nicCheck(r, "cnp.icrc").Status != niccheck.Fail || nicCheck(r, "cnp.dest-qp").Status != niccheck.Pass || result.Status != 1 {
		t.Error(result)
	}
}

func TestCheckNICWithoutTraffic(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	a := n.Host("p1", 1500, "10.0.0.1/24")
	n.Host("p2", 1500, "10.0.0.2/24")
	if result := n.Rocelab("check-nic", "--port", "p1", "--port", "p2", "--wait", "1ms", "--json"); result.Status != 4 || nicCheck(new(JSON[niccheck.Report](t, result)), "sender.cuts").Status != niccheck.Inconclusive {
		t.Error(result)
	}
	check := n.Start("check-nic", "--port", "p1", "--port", "p2", "--json")
	a.Shell("ping -c 1 -W 20 10.0.0.2")
	check.Signal(syscall.SIGINT)
	if result := check.Wait(); result.Status != 130 || !JSON[niccheck.Report](t, result).Interrupted || n.HasXDP("p1") {
		t.Error(result)
	}
}
