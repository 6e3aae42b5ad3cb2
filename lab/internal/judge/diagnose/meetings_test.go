package diagnose_test

import (
	"slices"
	"strings"
	"testing"

	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/result"
)

// On seed 1, all these flows are hashed onto spine1.
const twoSpines = `
duration: 4ms
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4}}
link: {rate: 25G}
flows: [{name: a, from: h1..h3, to: h8}, {name: b, from: h4, to: h7}]`

const spine1Fails = "events=[{at: 0, link_down: [leaf1, spine1]}]"

const scatteredRing = `
topology: {leaf_spine: {leaves: 2, spines: 4, hosts_per_leaf: 4}}
link: {rate: 25G}
switch: {balance: adaptive}
nic: {reorder: true}
flows: [{name: g, collective: all-gather, among: [h1, h5, h2, h6, h3, h7, h4, h8], size: 1MB}]`

func TestLintFollowsTrafficRoundAFailedLink(t *testing.T) {
	for code, set := range map[string]string{"ecn-off": "switches.spine2.ecn=off", "roce-lossy": "switches.spine2.dscp.26=0", "headroom-short": "switches.spine2.pfc.headroom=1KB"} {
		if f := Find(linted(t, Scenario(t, twoSpines, set)), code); f != nil {
			t.Errorf("spine2 is not in use: %s", f.Message)
		}
		s := Scenario(t, twoSpines, set, "events=[{at: 1ms, for: 1ms, link_down: [leaf1, spine1]}]")
		f := Find(linted(t, s), code)
		if f == nil || !strings.HasPrefix(f.Message, "From 1 ms, while a link is down") || !strings.HasPrefix(f.Where[0], "spine2:") {
			t.Errorf("%s: %+v", code, f)
		} else if Find(linted(t, Paste(t, s, f.Fix)), code) != nil {
			t.Errorf("%s stays after %q", code, f.Fix)
		}
	}
}

func TestADetourIsJudgedAndNotTheFailedLink(t *testing.T) {
	for code, set := range map[string]string{"long-queue": "switch.ecn=off", "slow-recovery": "nic.dcqcn.ai=1Mbps"} {
		r := Run(t, Scenario(t, twoSpines, spine1Fails, set))
		if f := Find(r.Findings, code); f == nil || f.Where[0] != "leaf1:spine2" || Find(r.Findings, "ecmp-collision") != nil {
			t.Errorf("%s: %s\n%+v", code, r.Summary, r.Findings)
		}
	}
}

func TestCutsForPacketsOutOfOrderAreNotBlamedOnDCQCN(t *testing.T) {
	r := Run(t, Scenario(t, twoSpines, "switch.balance=spray", "nic.profile=connectx7"))
	if codes := Codes(r.Findings); r.Verdict != result.OverThrottled || !slices.Equal(codes, []string{"reorder-off", "out-of-order"}) || !strings.Contains(r.Summary, "take for lost") {
		t.Errorf("%v: %s", codes, r.Summary)
	}
	// The paper's NICs do not slow down for a NAK.
	if r := Run(t, Scenario(t, twoSpines, "switch.balance=spray")); Find(r.Findings, "slow-recovery") == nil {
		t.Errorf("%v: %s", Codes(r.Findings), r.Summary)
	}
}

func TestACollectiveIsAdvisedOnlyWhatApplies(t *testing.T) {
	for _, c := range []struct {
		sets        []string
		says, never string
		severity    result.Severity
	}{
		{[]string{"nic.window=4KB"}, "window-too-small", "hops", result.Warning},
		{[]string{"flows.g.size=16KB"}, "a larger size", "tree", result.Note},
		{[]string{"flows.g.size=16KB", "flows.g.collective=all-reduce"}, "algorithm: tree", "window", result.Note},
		{[]string{"nic.controller=timely", "nic.timely={low: 1us, high: 2us}"}, "TIMELY", "ECN", result.Warning},
	} {
		f := Find(Run(t, Scenario(t, scatteredRing, c.sets...)).Findings, "slow-collective")
		if f == nil || f.Severity != c.severity || !strings.Contains(f.Fix, c.says) || strings.Contains(f.Fix, c.never) {
			t.Errorf("%v: %+v", c.sets, f)
		}
	}
}

func TestASlowCollectiveKeepsItsDigits(t *testing.T) {
	f := Find(Run(t, Scenario(t, scatteredRing, "link.rate=100M", "link.delay=1ms", "flows.g.size=16KB")).Findings, "slow-collective")
	if f == nil || !strings.Contains(f.Message, "could carry 0.011") {
		t.Errorf("%+v", f)
	}
}

func TestAnIdlePortOfMixedControllersHasACause(t *testing.T) {
	for code, set := range map[string]string{"other-controller": "hosts.h4.nic.dcqcn=off", "slow-recovery": "hosts.h4.nic.dcqcn.ai=1Mbps"} {
		r := Run(t, Scenario(t, twoSpines, "flows=[{from: h1..h4, to: h8}]", "hosts.h1..h3.nic={controller: timely, timely: {low: 1us, high: 2us}}", "topology.leaf_spine.spines=1",
			"links=[{between: [leaf1, spine1], rate: 100G}, {between: [leaf2, spine1], rate: 100G}, {between: [leaf1, h4], rate: 10G}]", set))
		if r.Verdict != result.OverThrottled || Find(r.Findings, code) == nil {
			t.Errorf("%s: %v: %s", code, Codes(r.Findings), r.Summary)
		}
	}
}
