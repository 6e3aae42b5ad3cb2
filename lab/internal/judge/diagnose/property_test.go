package diagnose_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/lint"
	"rocelab/lab/result"
)

// Each line holds alternatives, of which a random scenario takes at most one.
var twists = [][]string{
	{"switch.ecn=off", "switch.ecn={kmin: 0, kmax: 0, pmax: 100%}", "switch.ecn={kmin: 20%, kmax: 100%}", "switch.ecn.priorities=[]", "switch.ecn.per_priority.3={kmin: 1MB, kmax: 2MB}", "switch.ecn.not_ect=drop"},
	{"switch.pfc=off", "switch.pfc.pause_at=10KB", "switch.pfc={pause_at: 20KB, resume_at: 4KB, headroom: 1KB}", "switch.pfc.priorities=[0, 3, 6]", "switch.pfc={pause_at: 5KB, watchdog: {detect: 20us, restore: 20us, action: forward}}"},
	{"switch.buffer=30KB", "switch.buffer=400KB", "switch.cell=208"},
	{"switch.trust=pcp", "switch.dscp={26: 0, 48: 0}", "switch.dscp={26: 6}", "switch.ets={3: strict}", "switch.ets={0: 100%}"},
	{"switches.leaf1.ecn=off", "switches.leaf2.pfc=off", "switches.spine1.ports.leaf2.pfc.pause_at=8KB", "switches.leaf2.ports.h4.ecn={kmin: 70MB, kmax: 80MB}", "switches.spine2.dscp.26=4"},
	{"nic.dcqcn=off", "nic.cnp=off", "nic.cnp.delay=50us", "nic.profile=connectx", "nic.profile=hpcc", "nic.timeout=20us", "nic.mtu=4096", "nic.pfc=off", "nic.cnp.dscp=26"},
	{"hosts.h4.nic.rx={rate: 1G, pause_at: 10KB}", "hosts.h1.nic.faults=[ignore-pfc, no-recovery]", "hosts.h4.nic.faults=[cnp-wrong-qp]", "hosts.h1.nic.data_dscp=0", "hosts.h2.nic.dcqcn=off", "hosts.h2.nic.trust=pcp"},
	{
		"events=[{at: 50us, for: 100us, pause_storm: {from: h4}}]", "events=[{at: 0, pause_storm: {from: spine1}}]", "events=[{at: 50us, link_down: [leaf1, spine1]}]",
		"events=[{at: 100us, set: {switch.ecn: off, nic.dcqcn: off}}]", "events=[{at: 0, loss: {port: 'leaf2:h4', probability: 5%}}]",
	},
	{"switch.balance=spray", "switch.balance=adaptive", "switch.balance=flowlet"},
	{"hosts.h1..h3.nic.controller=dctcp", "hosts.h1..h6.nic.controller=timely", "hosts.h1..h6.nic.controller=qcn", "hosts.h1..h6.nic.profile=connectx7"},
	{"nic.recovery=selective", "nic.reorder=true", "nic.window=4KB"},
	{"warmup=0", "link.delay=20us", "link.delay=0", "link.rate=100G"},
}

var workloads = []string{
	"{name: a, from: h1..h3, to: h4}", "{name: b, from: h5..h6, to: h4, size: 50KB, every: 100us}", "{name: c, from: h1, to: h5, qps: 3, pcp: 3}",
	"{name: d, from: h2, to: h4, op: udp, dscp: 26}", "{name: e, from: h3, to: h4, op: udp}", "{name: f, pattern: all-to-all, among: h1..h6, size: 20KB, op: read}",
	"{name: g, from: h6, to: h4, ecn: off, rate: 5G, start: 200us}", "{name: h, pattern: poisson, among: h1..h6, load: 40%, sizes: [[1KB, 0%], [100KB, 100%]]}",
	"{name: i, collective: all-reduce, among: h1..h6, size: 200KB}",
}

func TestAnyRunHasASoundDiagnosis(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sets := []string{"flows=[" + strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(workloads), 1, 3, rapid.ID).Draw(t, "flows"), ", ") + "]"}
		for _, line := range twists {
			if i := rapid.IntRange(-2*len(line), len(line)-1).Draw(t, "twist"); i >= 0 {
				sets = append(sets, line[i])
			}
		}
		s := Scenario(t, "{duration: 400us, link: {rate: 25G}, topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 3}}}", sets...)
		r, again := Run(t, s), Run(t, s)
		if diff := cmp.Diff([]any{r.Summary, r.Findings, r.PauseTrees}, []any{again.Summary, again.Findings, again.PauseTrees}); diff != "" {
			t.Fatalf("two runs differ:\n%s", diff)
		}
		for _, f := range append(r.Findings, result.Finding{Message: r.Summary}) {
			for _, slip := range []string{"%!", "NaN", "Inf", "  ", " .", " ,"} {
				if strings.Contains(f.Message+f.Fix, slip) {
					t.Errorf("%v: %q in %+v", sets, slip, f)
				}
			}
			if strings.Contains(f.Fix, "--set") {
				Paste(t, s, f.Fix)
			}
		}

		var pauses uint64
		for _, tree := range r.PauseTrees {
			pauses += tree.PauseFrames
		}
		window := r.Steady
		if len(r.PauseTrees) == 0 || !r.PauseTrees[0].Steady {
			window = r.Total
		}
		if want := window.PauseFrames + window.NICPauseFrames; pauses != want && Find(r.Findings, "pauses-ignored") == nil {
			t.Errorf("%v: the trees hold %d of %d pauses", sets, pauses, want)
		}
		causes := map[result.Verdict]string{
			result.Lossy: "error drop-", result.PFCBound: "pause-|slow-receiver|deadlock", result.OverThrottled: "throttled-|slow-recovery|slow-cnps|other-controller|out-of-order",
		}
		if cause, bad := causes[r.Verdict]; bad && !regexp.MustCompile(cause).MatchString(listed(r.Findings)) {
			t.Errorf("%v: %s has no cause among %v", sets, r.Verdict, Codes(r.Findings))
		}

		report, err := lint.Check(s)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := json.Marshal(report); err != nil {
			t.Error(err)
		}
		for _, f := range report.Findings {
			if f.Code != "assumed" && !slices.ContainsFunc(r.Findings, func(g result.Finding) bool { return cmp.Equal(f, g) }) {
				t.Errorf("%v: the run lacks lint's %+v", sets, f)
			}
		}
		if lost := Find(r.Findings, "drop-headroom"); lost != nil && lost.Severity == result.Error && report.Passed() && !regexp.MustCompile("nic-fault|watchdog|pfc-mismatch").MatchString(listed(r.Findings)) {
			t.Errorf("%v: lint passed, but %s", sets, lost.Message)
		}
	})
}

func listed(findings []result.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintln(f.Severity, f.Code)
	}
	return text
}
