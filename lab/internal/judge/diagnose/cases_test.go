package diagnose_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/lint"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const falseStall = `
topology: {star: {hosts: 2}}
link: {rate: 1Kbps}
nic: {timeout: 24h, dcqcn: off}
flows: [{from: h1, to: h2, size: 2000MB, message: 1MB}]`

func load(t *testing.T, name string) *scenario.Scenario {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return Scenario(t, string(text))
}

func linted(t *testing.T, s *scenario.Scenario) []result.Finding {
	report, err := lint.Check(s)
	if err != nil {
		t.Fatal(err)
	}
	return report.Findings
}

func firstSentence(t *testing.T, r *result.Result, says ...string) {
	t.Helper()
	sentence, _, _ := strings.Cut(r.Summary, ". ")
	for _, words := range says {
		if !strings.Contains(sentence, words) {
			t.Errorf("%q lacks %q", sentence, words)
		}
	}
}

func TestALongQueueAndAStarvedFlowLeadTheSummary(t *testing.T) {
	s := load(t, "starved.yaml")
	r := Run(t, s)
	if want := []string{"long-queue", "ecn-above-pause"}; r.Verdict != result.Healthy || !slices.Equal(r.Doubts, want) {
		t.Fatalf("%s, doubts %v, want %v", r.Verdict, r.Doubts, want)
	}
	firstSentence(t, r, "Do not rely", "the queue at s1:h5 is 1.", " ms long", "ecn-above-pause")
	if after := Run(t, Paste(t, s, Find(r.Findings, "ecn-above-pause").Fix)); after.Steady.QueueMean > r.Steady.QueueMean/10 {
		t.Errorf("after the fix: %s", after.Summary)
	}

	// Sound NICs all recover from their cuts here.
	r = Run(t, Paste(t, s, "--set 'hosts.h3.nic.faults=[no-recovery]'"))
	if want := []string{"starved-flows", "long-queue", "ecn-above-pause"}; r.Verdict != result.Healthy || !slices.Equal(r.Doubts, want) {
		t.Fatalf("%s, doubts %v, want %v", r.Verdict, r.Doubts, want)
	}
	firstSentence(t, r, "flow flow1 from h3 gets "+r.Flows[2].Goodput.Approx(), " ms long")
}

func TestAStepThatFlowsNeverTakeIsNotAdvised(t *testing.T) {
	r := Run(t, load(t, "idle-fix.yaml"))
	if f := Find(r.Findings, "slow-recovery"); f == nil || strings.Contains(f.Fix, "--set") || !strings.Contains(f.Fix, "would not help") {
		t.Errorf("got %+v", f)
	}
	firstSentence(t, r, "In the "+r.Steady.Throttled.Time().Approx()+" for which DCQCN holds", fmt.Sprintf("%.1f%% over the whole steady window", 100*r.Steady.Utilization))
}

func TestAPauseThatCanLapseIsForeseenAndMended(t *testing.T) {
	s := load(t, "pause-lapses.yaml")
	if f := Find(linted(t, s), "headroom-short"); f == nil || f.Severity != result.Error || !strings.Contains(f.Message, "s1:h1 can lapse") {
		t.Errorf("lint has %+v", f)
	}
	r := Run(t, s)
	f := Find(r.Findings, "drop-headroom")
	if f == nil || !strings.Contains(f.Message, "the pause ran out") {
		t.Fatalf("got %+v", r.Findings)
	}
	if after := Run(t, Paste(t, s, f.Fix)); after.Total.Drops > 0 {
		t.Errorf("after %q: %s", f.Fix, after.Summary)
	}
}

func TestAQueueOfOneFrameHasATrueReasonForNoMarks(t *testing.T) {
	firstSentence(t, Run(t, load(t, "only-100-percent.yaml")), "no frame was judged with more than kmin 12 B of others in the queue")
}

func TestFixesCanBePastedWhateverTheNames(t *testing.T) {
	const odd = `
duration: 1ms
links: [{between: [%[1]q, h1]}, {between: [%[1]q, h2]}, {between: [%[1]q, %[2]q]}]
switches: {%[1]q: {ecn: off, ports: {%[2]q: {pfc: {headroom: 10KB}}}}}
flows: [{from: [h1, %[2]q], to: h2}]`
	all := []*scenario.Scenario{load(t, "equals-name.json")}
	for _, name := range []string{`a="b`, `"a"`, `a\b`, `a\.b=`, "a.b=c", "it's", "*", "-x", "$(x)", "a --set b", "ports", "é", "a#b", "{a}"} {
		all = append(all, Scenario(t, fmt.Sprintf(odd, name, name+"h")))
	}
	for _, s := range all {
		for _, code := range []string{"ecn-off", "headroom-short"} {
			if fix := Find(linted(t, s), code).Fix; Find(linted(t, Paste(t, s, fix)), code) != nil {
				t.Errorf("%s stays after %q", code, fix)
			}
		}
	}
}

func TestARunAtTheTimeLimitHasNotStalled(t *testing.T) {
	r := Run(t, Scenario(t, falseStall))
	if !slices.Equal(r.Doubts, []string{"time-limit"}) || Find(r.Findings, "stalled") != nil {
		t.Errorf("doubts %v, findings %v", r.Doubts, Codes(r.Findings))
	}
	firstSentence(t, r, "the longest time that a run can last")
}

func TestALabWithoutRoCEHasNoRoCEQueue(t *testing.T) {
	r := Run(t, Scenario(t, star, "flows.data.op=udp"))
	// Real hosts' TCP is in no flow.
	if r.Flows = nil; r.Steady.QueueMean == 0 || r.RoCEQueue("s1:h5") != nil {
		t.Errorf("a queue of %v is taken for %+v", r.Steady.QueueMean, r.RoCEQueue("s1:h5"))
	}
}

func TestALongLoopIsNotBlamedOnSharedCNPs(t *testing.T) {
	r := Run(t, Scenario(t, `{duration: 20ms, topology: {star: {hosts: 3}}, link: {rate: 400G, length: 80km},
		nic: {mtu: 4096, profile: connectx}, flows: [{from: h1..h2, to: h3}]}`))
	if f := Find(r.Findings, "pause-source"); f == nil || strings.Contains(f.Message, "must share") {
		t.Errorf("got %+v", f)
	}
}
