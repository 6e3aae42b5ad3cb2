package diagnose_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/lab"
	"rocelab/lab/internal/judge/catalog"
	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const star = `
duration: 4ms
topology: {star: {hosts: 5}}
link: {rate: 10Gbps, delay: 1us}
flows: [{name: data, from: h1..h4, to: h5}]`

const twoUplinks = `
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}
link: {rate: 25Gbps}
flows: [{name: a, from: h1, to: h3, size: 2MB}, {name: b, from: h2, to: h4, size: 2MB}]`

type helps func(before, after *result.Result) bool

func healthy(_, after *result.Result) bool { return after.Verdict == result.Healthy }
func noPauses(_, after *result.Result) bool {
	return after.Verdict != result.PFCBound && after.Verdict != result.Lossy
}
func noDrops(_, after *result.Result) bool { return after.Total.RoCEDrops == 0 }
func busier(before, after *result.Result) bool {
	return after.Steady.Goodput > before.Steady.Goodput*11/10 && noPauses(before, after)
}
func gone(_, _ *result.Result) bool { return true }

// Each built-in has exactly these findings. The first named is its planted
// cause, at a place that it names and the summary too.
var builtins = map[string]struct {
	codes []string
	place string
	helps helps
}{
	"incast":              {},
	"allreduce-800g":      {[]string{"dated-profile"}, "", nil},
	"incast-400g":         {},
	"rail-cluster":        {},
	"adaptive-routing":    {},
	"ecmp-collisions":     {[]string{"ecmp-collision", "slow-collective", "slow-recovery"}, "", nil},
	"slow-link":           {[]string{"slow-collective", "long-unmarked-queue"}, "", nil},
	"qcn":                 {[]string{"unfair"}, "", nil},
	"qcn-routed":          {[]string{"qcn-routed", "pause-source", "drop-cnm-at-router"}, "leaf2:h5", healthy},
	"long-haul":           {[]string{"startup-pauses"}, "", nil},
	"lossy-go-back-n":     {[]string{"drop-queue-limit", "ecn-off", "roce-lossy", "low-throughput"}, "s1:h5", noDrops},
	"lossy-selective":     {[]string{"drop-queue-limit", "ecn-off", "roce-lossy"}, "s1:h5", noDrops},
	"deadlock":            {[]string{"deadlock", "dcqcn-off", "pfc-cycle"}, "s2:s3", func(_, r *result.Result) bool { return r.Steady.Goodput > 0 || r.Deadlock.Broken }},
	"ets-shares":          {[]string{"drop-queue-limit", "long-queue"}, "s1:h4", nil},
	"hop-without-ecn":     {[]string{"ecn-off", "pause-source", "long-queue"}, "leaf2:h5", healthy},
	"parking-lot":         {[]string{"marked-at-several-hops"}, "s1:s2", nil},
	"pause-storm":         {[]string{"pause-storm", "drop-watchdog", "watchdog", "victim-flows", "low-throughput"}, "h3", nil},
	"pfc-unfairness":      {[]string{"pause-source", "pfc-unfair", "dcqcn-off", "long-queue"}, "leaf2:h5", noPauses},
	"short-headroom":      {[]string{"drop-headroom", "headroom-short", "startup-pauses", "low-throughput"}, "s1:h1", noDrops},
	"slow-cnps":           {[]string{"slow-cnps", "ecn-too-low"}, "h9", healthy},
	"slow-receiver":       {[]string{"slow-receiver"}, "h2", busier},
	"thresholds-too-high": {[]string{"pause-source", "ecn-above-pause", "long-queue"}, "s1:h5", noPauses},
	"thresholds-too-low":  {[]string{"throttled-by-thresholds", "ecn-too-low", "low-throughput"}, "s1:h9", healthy},
	"victim-flow":         {[]string{"pause-source", "victim-flows", "dcqcn-off"}, "leaf2:h6", noPauses},
}

func TestBuiltinsNameTheirCauseAndPlace(t *testing.T) {
	for _, example := range scenario.Builtins() {
		if example.Name == "soft-roce" {
			continue // a bench for real hosts, with no planted cause
		}
		t.Run(example.Name, func(t *testing.T) {
			want, ok := builtins[example.Name]
			if !ok {
				t.Fatal("add its findings to this test")
			}
			s := Scenario(t, example.Name)
			r := Run(t, s)
			if got := Codes(r.Findings); len(got) != len(r.Findings) || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want.codes))) {
				t.Fatalf("got %+v, want %v", r.Findings, want.codes)
			}
			if want.place == "" {
				return
			}
			f := Find(r.Findings, want.codes[0])
			if !slices.Contains(f.Where, want.place) || !strings.Contains(f.Message, want.place) || !strings.Contains(r.Summary, want.place) {
				t.Errorf("%s is not named by both %+v and %q", want.place, f, r.Summary)
			}
			if want.helps != nil {
				if after := Run(t, Paste(t, s, f.Fix)); !want.helps(r, after) {
					t.Errorf("after %q: %s: %s", f.Fix, after.Verdict, after.Summary)
				}
			}
		})
	}
}

var settle = []string{"duration=40ms", "warmup=20ms"}

// beside has lossy traffic fill the port that RoCE uses.
var beside = []string{"flows=[{name: data, from: h1..h2, to: h5}, {name: copy, from: h3..h4, to: h5, op: udp}]", "switch.ets={0: 70%, 3: 30%, 6: strict}"}

// Where helps is set, the fix is pasted: the finding must go, and helps must hold.
var findingCases = []struct {
	code, base string
	sets       []string
	verdict    result.Verdict
	says       string
	helps      helps
}{
	{"pause-source", star, []string{"switch.pfc.pause_at=30KB", "switch.ecn.kmax=25KB", "link.delay=4us", "flows.data.size=200KB", "duration=null"}, result.PFCBound, "outruns the marks", noPauses},
	{"pause-source", star, []string{"switch.pfc.pause_at=100KB", "switch.ecn={kmin: 50KB, kmax: 50MB}"}, result.PFCBound, "short of kmax", noPauses},
	{"pause-source", star, []string{"switch.pfc.pause_at=100KB", "nic.faults=[cnp-wrong-qp]"}, result.PFCBound, "cnp-wrong-qp", noPauses},
	{"pause-source", star, []string{"switch.pfc.pause_at=100KB", "flows.data.ecn=off"}, result.PFCBound, "not ECN-capable", noPauses},
	{"pause-source", star, []string{"switch.pfc.pause_at=100KB", "nic.dcqcn.min_rate=3G"}, result.PFCBound, "least rate", noPauses},
	{"pause-source", star, []string{"switch.pfc.pause_at=100KB", "flows=[{from: h1, to: h5}, {name: copy, from: h2..h3, to: h5, op: udp, dscp: 26}]"}, result.PFCBound, "flow copy", noPauses},
	{"pause-source", star, []string{"switch.pfc.pause_at=200KB", "topology.star.hosts=30", "flows.data.from=h6..h29", "nic.profile=connectx", "duration=100ms"}, result.PFCBound, "one CNP every 4 us for each port", noPauses},
	{"go-back-n-collapse", star, []string{"switch={pfc: off, ecn: off, lossy: {limit: 100KB}}", "nic.timeout=200us", "nic.retry_limit=1000"}, result.Lossy, "Real NICs do better", nil},
	{"dated-profile", star, []string{"link.rate=200G", "duration=200us", "flows.data.from=h1"}, result.Uncongested, "2015", nil},
	{"out-of-order", twoUplinks, []string{"switch.balance=spray", "nic.timeout=100us", "nic.retry_limit=1000", "nic.dcqcn=off", "switch.ecn=off", "flows.a.size=200KB", "flows.b.size=200KB"}, result.Uncongested, "overtaken others", nil},
	{"other-controller", star, []string{"nic.controller=timely", "link.rate=100G", "duration=10ms"}, result.OverThrottled, "under TIMELY", nil},
	{"startup-pauses", star, append([]string{"switch.pfc.pause_at=28KB", "switch.ecn={kmax: 25KB, pmax: 3%}"}, settle...), result.Healthy, "began at s1:h5", nil},
	{"pause-storm", "pause-storm", []string{"switches=null", "warmup=2ms", "duration=5ms"}, result.PFCBound, "h3 sent pauses from 1 ms for 4 ms", nil},
	{"pause-storm", star, []string{"duration=3ms", "flows.data={from: h1, to: h3}", "events=[{at: 1.4ms, pause_storm: {from: h3}}]"}, result.PFCBound, "s1:h3 (100% of the time)", nil},
	{"pause-storm", star, []string{"duration=3ms", "flows.data={from: h1, to: h3, rate: 1G}", "events=[{at: 1.4ms, for: 10us, pause_storm: {from: h3}}]"}, result.PFCBound, "for 10 us", nil},
	{"pauses-ignored", star, []string{"flows.data.from=h1", "events=[{at: 3ms, pause_storm: {from: h5, priority: 0}}]"}, result.Uncongested, "priority 0", nil},
	{"event-missed", star, []string{"flows.data={from: h1, size: 10KB}", "events=[{at: 0, mark: {flow: data, psn: 3}}, {at: 0, drop: {flow: data, psn: 100}}]"}, result.Healthy, "Event 2 of 2 did nothing: no packet of flow data with PSN 100", nil},
	{"event-missed", star, []string{"flows.data={from: h1, size: 10KB}", "duration=null", "events=[{at: 1ms, link_down: 's1:h5'}]"}, result.Uncongested, "due at 1 ms", nil},
	{"event-missed", star, []string{"flows.data={from: h1, size: 10KB}", "duration=null", "events=[{at: 0, link_down: [s1, h2..h4]}, {at: 0, set: {switch.buffer: 9MB}}, {at: 1ms, set: {switch.ecn: off}}]"}, result.Uncongested, "Event 3 of 3 did nothing", nil},
	{"peak-elsewhere", star, []string{"topology.star.hosts=6", "duration=30ms", "flows=[{from: h1..h3, to: h4, size: 1MB}, {from: h5, to: h6, rate: 1G}]"}, result.Healthy, "s1:h4 queued", nil},
	{"pause-source", star, append([]string{"switch.pfc.pause_at=50KB", "switch.ecn={kmin: 500KB, kmax: 600KB}"}, beside...), result.PFCBound, "in priority 3: PFC stops the queue before it reaches kmin", nil},
	{"pause-cycle", "deadlock", []string{"duration=90us", "warmup=80us"}, result.PFCBound, "ring", nil},
	{"deadlock", "deadlock", []string{"switch.pfc.watchdog={detect: 500us, restore: 10ms}"}, result.Lossy, "broke the ring", nil},
	{"resume-storm", star, []string{"switch.pfc.watchdog={detect: 100us, restore: 400us, poll: 100us}",
		"events=[{at: 100us, for: 500us, pause_storm: {from: h5, every: 50us}}, {at: 700us, pause_storm: {from: h5, quanta: 0, every: 100us}}]"}, result.Lossy, "h5 went on sending resume frames for priority 3", nil},
	{"drop-headroom", star, []string{"switch.pfc.pause_at=20KB", "switch.shared_headroom=4KB", "switch.partitions=2"}, result.Lossy, "shares with other ports was full", noDrops},
	{"drop-queue-limit", star, []string{"switch.pfc=off", "switch.buffer=120KB"}, result.Lossy, "s1:h5", noDrops},
	{"drop-headroom", star, []string{"switch.pfc.pause_at=20KB", "hosts.h2.nic.faults=[ignore-pfc]"}, result.Lossy, "h2 ignores pauses", noDrops},
	{"drop-headroom", star, []string{"switch.pfc.pause_at=20KB", "hosts.h2.nic.pfc=off"}, result.Lossy, "h2 does not stop", noDrops},
	{"drop-buffer-full", star, []string{"hosts.h5.nic={rx: {rate: 1G}, pfc: off}"}, result.Lossy, "h5 dropped", noDrops},
	{"drop-not-ect", star, []string{"flows.data.ecn=off", "switch.ecn.not_ect=drop"}, result.Lossy, "s1:h5", noDrops},
	{"drop-bad-icrc", star, []string{"hosts.h5.nic.faults=[cnp-bad-icrc]"}, result.Lossy, "ICRC", noDrops},
	{"drop-injected", star, []string{"events=[{at: 0, drop: {flow: data, psn: 9}}]"}, result.Lossy, "dropped 4 frames", nil},
	{"flows-failed", star, []string{"nic.timeout=100us", "events=[{at: 1ms, link_down: 's1:h5'}]"}, result.Lossy, "not congestion", nil},
	{"flows-failed", star, []string{"flows.data={from: h1, size: 10KB}", "link.delay=100us", "nic.timeout=10us"}, result.Uncongested, "within the timeout of 10 us", gone},
	{"flows-failed", star, []string{"flows=[{pattern: ring-allreduce, among: h1..h5, size: 1MB}]", "duration=null", "nic.timeout=1ms", "events=[{at: 200us, pause_storm: {from: h4}}]"}, result.PFCBound, "s1:h4 was paused", nil},
	{"stalled", star, []string{"flows.data={size: 1MB, op: udp, dscp: 26}", "duration=null", "switch.pfc.pause_at=100KB", "nic.timeout=1ms", "events=[{at: 0, pause_storm: {from: h5}}]"}, result.PFCBound, "s1:h5 was paused", nil},
	{"throttled-by-thresholds", star, append([]string{"link.rate=40G", "switch.ecn={kmin: 0, kmax: 25KB, pmax: 100%}"}, settle...), result.OverThrottled, "s1:h5", healthy},
	{"slow-recovery", star, []string{"link.rate=100G", "duration=12ms"}, result.OverThrottled, "no CNP has been sent since", busier},
	{"slow-recovery", star, []string{"link.rate=100G", "flows.data.size=5MB", "duration=null"}, result.OverThrottled, "40 Mb/s every 55 us", busier},
	{"throttled-by-nic", star, []string{"nic.faults=[no-recovery]"}, result.OverThrottled, "no-recovery", busier},
	{"throttled-elsewhere", star, append([]string{
		"topology={leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 3, uplink: {rate: 40G}}}", "links=[{between: [leaf1, h3], rate: 400G}, {between: [leaf2, h4], rate: 40G}]",
		"flows=[{from: h1..h2, to: h5}, {from: h3, to: h4, op: udp, size: 2MB, every: 2ms}]",
	}, settle...), result.OverThrottled, "leaf2:h5", nil},
	{"hidden-throttling", star, slices.Concat(beside, []string{"link.rate=25G", "switch.ets={0: 40%, 3: 60%, 6: strict}", "switch.ecn={kmin: 1KB, kmax: 2KB, pmax: 100%}"}, settle), result.Healthy, "would give it 60%", busier},
	{"hidden-throttling", star, append([]string{
		"topology.star.hosts=8", "links=[{between: [s1, h4..h8], rate: 40G}]", "flows=[{from: h1..h2, to: h3}, {from: h4..h7, to: h8}]",
		"switches.s1.ports.h8.ecn={kmin: 1KB, kmax: 2KB, pmax: 100%}",
	}, settle...), result.Healthy, "s1:h8 is only", busier},
	{"victim-flows", "victim-flow", []string{"flows=[{from: h1..h4, to: h6}, {name: bulk, from: h5, to: h7}, {name: rpc, from: h4, to: h7, size: 1KB, every: 100us}]"}, result.PFCBound, "Flow bulk", nil},
	{"unfair", star, append([]string{"hosts.h1.nic.dcqcn.ai=400M"}, settle...), result.Healthy, "from h1", nil},
	{"ecmp-collision", twoUplinks, []string{"seed=3"}, result.OverThrottled, "0% busy", func(before, after *result.Result) bool { return after.Duration < before.Duration }},
	{"queue-growing", star, []string{"flows.data.rate=2.6G", "switch.ecn={kmin: 500KB, kmax: 600KB}"}, result.Uncongested, "s1:h5", func(_, after *result.Result) bool { return after.Total.CEPackets > 0 }},
	{"run-too-short", star, []string{"link.rate=40G"}, result.OverThrottled, "still climbing", healthy},
	{"run-too-short", star, []string{"duration=8us"}, result.Uncongested, "too short for DCQCN", healthy},
	{"run-too-short", star, []string{"link.rate=40G", "duration=200us"}, result.Healthy, "stands above kmax", healthy},
	{"run-too-short", star, []string{"switch.pfc.pause_at=28KB", "switch.ecn={kmax: 25KB, pmax: 3%}", "warmup=0"}, result.PFCBound, "belong to the start-up", noPauses},
	{"warmup-too-long", star, []string{"flows.data.size=10KB", "duration=null", "warmup=1s"}, result.Uncongested, "within its warm-up of 1 s", gone},
	{"warmup-too-long", star, []string{"flows.data.size=100KB", "warmup=3ms"}, result.Healthy, "idle fabric", gone},
	{"marks-unanswered", star, []string{"flows.data.size=100KB", "nic.cnp=off"}, result.Healthy, "CNPs are off on h5", func(_, after *result.Result) bool { return after.Total.CNPs > 0 }},
	{"long-unmarked-queue", star, []string{"flows.data.size=300KB", "switch.ecn={kmin: 1MB, kmax: 2MB}"}, result.Uncongested, "kmin 1 MB",
		func(before, after *result.Result) bool { return after.Total.QueueMax < before.Total.QueueMax/2 }},
	{"long-unmarked-queue", star, []string{"flows=[{from: h1..h2, to: h5, size: 900KB}, {from: h3, to: h5, op: udp, size: 1KB}]", "switch.ecn={kmin: 5MB, kmax: 6MB}"}, result.Uncongested, "RoCE of at least 9", nil},
	{"slow-recovery", star, []string{"link.rate=100G", "flows.data.from=h1..h2", "duration=2ms", "warmup=0", "switch.ecn={kmin: 5KB, kmax: 50KB}"}, result.OverThrottled, "no CNP has been sent since", nil},
	{"pause-storm", star, []string{"flows.data={from: h1, rate: 1G}", "events=[{at: 2100us, for: 100us, pause_storm: {from: h5}}, {at: 3ms, pause_storm: {from: h5}}]"}, result.PFCBound, "from 3 ms to the end, in the longest of its 2", nil},
	{"starved-flows", star, []string{"switch.ets={0: strict}", "flows=[{name: data, from: h1, to: h5}, {from: h2, to: h5, op: udp}]"}, result.Healthy, "other priorities take 100% of s1:h5", nil},
	{"starved-flows", star, []string{"switch.ets={3: strict, 6: strict}", "flows=[{from: h1, to: h5}, {name: copy, from: h2, to: h5, op: udp}]"}, result.Uncongested, "Flow copy from h2 to h5 gets 0 b/s", nil},
	{"starved-flows", star, []string{"flows.data={from: h1, op: udp, size: 1MB}", "events=[{at: 0, link_down: 's1:h5'}]"}, result.Uncongested, "delivered 0 B of the 1 MB that it sent: the link of", nil},
	{"low-throughput", star, []string{"flows=[{pattern: poisson, among: h1..h5, load: 90%, duration: 10ms, sizes: [[1KB, 0%], [100KB, 100%]]}]", "duration=null"}, result.OverThrottled, "as long as it would alone", nil},
	{"long-queue", star, append([]string{"flows.data.from=h1..h2", "nic.profile=hpcc", "switch.ecn={kmin: 1MB, kmax: 2MB, pmax: 20%}"}, settle...), result.Healthy, "its thresholds allow that", gone},
	{"low-throughput", star, []string{"link.rate=100G", "flows.data.size=5MB", "duration=null"}, result.OverThrottled, "where the fabric could carry it in 1.7", nil},
	{"low-throughput", star, []string{"flows.data.from=h1", "hosts.h5.nic.rx.rate=2G"}, result.PFCBound, "s1:h5 was paused", nil},
	{"window-too-short", star, []string{"duration=20ms", "warmup=19990us"}, result.Healthy, "lasts 10 us", gone},
	{"throttled-briefly", "{duration: 2ms, topology: {leaf_spine: {leaves: 3, spines: 1, hosts_per_leaf: 2}}}", []string{"seed=85", "flows=[{from: h5..h6, to: h4, size: 50KB, every: 100us}]"}, result.OverThrottled, "of the steady window", nil},
	{"time-limit", falseStall, nil, result.Uncongested, "the longest time that a run can last", nil},
	{"unfinished-flows", star, []string{"flows=[{pattern: poisson, among: h1..h5, load: 50%, sizes: [[1KB, 0%], [10KB, 80%], [1MB, 100%]]}]"}, result.OverThrottled, "look better", gone},
}

func TestFindings(t *testing.T) {
	for _, c := range findingCases {
		t.Run(c.code, func(t *testing.T) {
			s := Scenario(t, c.base, c.sets...)
			r := Run(t, s)
			f := Find(r.Findings, c.code)
			if f == nil || r.Verdict != c.verdict || !strings.Contains(f.Message, c.says) {
				t.Fatalf("want %s and %q, got %s: %s\n%+v", c.verdict, c.says, r.Verdict, r.Summary, r.Findings)
			}
			if c.helps == nil {
				return
			}
			if after := Run(t, Paste(t, s, f.Fix)); !c.helps(r, after) || Find(after.Findings, c.code) != nil && c.code != "slow-recovery" && c.code != "ecmp-collision" {
				t.Errorf("after %q: %s: %s %v", f.Fix, after.Verdict, after.Summary, Codes(after.Findings))
			}
		})
	}
}

func TestEveryCodeIsTestedAndDocumented(t *testing.T) {
	tested := []string{noRoCE}
	for _, c := range findingCases {
		tested = append(tested, c.code)
	}
	for _, b := range builtins {
		tested = append(tested, b.codes...)
	}
	for _, code := range catalog.Codes(catalog.Run) {
		if !slices.Contains(tested, code) && catalog.DropReason(code) == "" {
			t.Errorf("no test brings %s", code)
		}
	}
}

func TestTreeLeadsPastTheLongestQueueToTheCause(t *testing.T) {
	r := Run(t, Scenario(t, "victim-flow"))
	if r.Bottleneck != "leaf1:spine1" || len(r.PauseTrees) != 1 {
		t.Fatalf("bottleneck %s, trees %+v", r.Bottleneck, r.PauseTrees)
	}
	tree := r.PauseTrees[0]
	var got []string
	for _, l := range tree.Links {
		got = append(got, strings.Repeat(">", l.Hops)+l.Port+" behind "+l.Behind)
	}
	for _, v := range tree.Victims {
		got = append(got, v.Name+" at "+v.At)
	}
	want := []string{
		">spine1:leaf2 behind leaf2:h6", ">>leaf1:spine1 behind spine1:leaf2",
		">>>h1:leaf1 behind leaf1:spine1", ">>>h2:leaf1 behind leaf1:spine1", ">>>h3:leaf1 behind leaf1:spine1",
		">>>h4:leaf1 behind leaf1:spine1", ">>>h5:leaf1 behind leaf1:spine1", "victim at spine1:leaf2",
	}
	if diff := cmp.Diff(want, got); diff != "" || tree.Name != "leaf2:h6" || tree.Cause != result.ByCongestion || !tree.Steady {
		t.Errorf("%+v\n%s", tree, diff)
	}
}

func TestTwoIncastsGiveTwoTreesAndNoVictims(t *testing.T) {
	r := Run(t, Scenario(t, star, "topology.star.hosts=7", "nic.dcqcn=off", "switch.pfc.pause_at=100KB", "flows=[{from: h1..h3, to: h4}, {from: h5..h6, to: h7}]"))
	var got []string
	for _, tree := range r.PauseTrees {
		if got = append(got, tree.Name); tree.VictimCount > 0 {
			t.Errorf("victims %+v", tree.Victims)
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"s1:h4", "s1:h7"}) {
		t.Errorf("roots %v", got)
	}
}

func TestAFlowThatGetsItsCapIsNoVictim(t *testing.T) {
	if r := Run(t, Scenario(t, "victim-flow", "flows.victim.rate=100M", "flows.victim.ecn=ect1")); r.PauseTrees[0].VictimCount > 0 {
		t.Errorf("victims %+v", r.PauseTrees[0].Victims)
	}
}

func TestAWatchdogAtTheStormFreesItsVictim(t *testing.T) {
	s := Scenario(t, "pause-storm", "switches=null", "warmup=2ms", "duration=5ms", "nic.dcqcn=off")
	before := Run(t, s)
	after := Run(t, Paste(t, s, Find(before.Findings, "pause-storm").Fix))
	if was, is := *before.Flows[1].Goodput, *after.Flows[1].Goodput; was > 0 || is < 20e9 || after.Flows[1].Retransmits > 0 {
		t.Errorf("the bystander got %v, and then %v", was, is)
	}
}

func TestSummarySaysWhyNothingHappened(t *testing.T) {
	for _, c := range []struct {
		sets []string
		says string
	}{
		{[]string{"flows.data.size=2KB", "switch.ecn.kmin=20KB"}, "marking starts at kmin 20 KB"},
		{[]string{"flows.data.size=2KB", "switch.ecn=off"}, "ECN is off there"},
		{[]string{"flows.data.size=20KB", "flows.data.ecn=off"}, "not ECN-capable"},
		{[]string{"flows.data.size=2KB", "switch.pfc.pause_at=1MB"}, "of its 1 MB pause line"},
		{[]string{"flows.data.size=2KB", "switch.pfc=off"}, "no lossless priority"},
		{append([]string{"switch.pfc.pause_at=28KB", "switch.ecn={kmax: 25KB, pmax: 3%}"}, settle...), "during warm-up"},
	} {
		if r := Run(t, Scenario(t, star, c.sets...)); !strings.Contains(r.Summary, c.says) {
			t.Errorf("%v: %q lacks %q", c.sets, r.Summary, c.says)
		}
	}
}

func TestSettledRunsAreSilentOnEverySeed(t *testing.T) {
	for _, seed := range []string{"1", "2", "3", "4", "5", "6"} {
		if r := Run(t, Scenario(t, star, "link.rate=25G", "flows.data.from=h1..h2", "switch.ecn={kmin: 5KB, kmax: 200KB}", "duration=60ms", "seed="+seed)); r.Verdict != result.Healthy || Codes(r.Findings) != nil {
			t.Errorf("seed %s: %s: %+v", seed, r.Verdict, r.Findings)
		}
	}
}

func TestAWordThatNoListCouldHoldFails(t *testing.T) {
	for condition, note := range map[string]string{
		"findings: {lacks: [victim-flow]}":               `did you mean "victim-flows"?`,
		"findings: {has: [drop_headroom]}":               `did you mean "drop-headroom"?`,
		"findings: {lacks: [typo]}":                      `there is no finding "typo"`,
		"ports.s1:h5.drop_reasons: {lacks: [headrom]}":   `did you mean "headroom"?`,
		"flows.data.path: {lacks: [s1]}":                 `there is no port "s1"`,
		"pause_trees: {lacks: ['s1:h55']}":               `did you mean "s1:h5"?`,
		"pause_trees: {lacks: ['s1:h5', h2]}":            "",
		"findings: {lacks: [ecn-off, drop-queue-limit]}": "",
	} {
		check := Run(t, Scenario(t, star+"\nexpect:\n  "+condition, "duration=20us")).Expect[0]
		if check.Pass != (note == "") || !strings.HasSuffix(check.Note, note) {
			t.Errorf("%s: %+v", condition, check)
		}
	}
	all := catalog.Codes(catalog.Lint, catalog.Run)
	for _, check := range Run(t, Scenario(t, star+"\nexpect: {findings: {lacks: ["+strings.Join(all, ", ")+"]}}", "duration=20us")).Expect {
		if check.Note != "" {
			t.Errorf("a documented code is unknown: %s", check.Note)
		}
	}
}

func TestARunInterruptedInItsWarmUpBlamesNoSetting(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r, err := lab.Run(ctx, Scenario(t, "incast", "duration=100s", "warmup=null"), lab.Options{OnProgress: func(lab.Progress) { stop() }})
	if err != nil || !slices.Equal(r.Doubts, []string{"run-too-short"}) || Find(r.Findings, "throttled-by-thresholds") != nil || Find(r.Findings, "slow-recovery") != nil {
		t.Errorf("%v: %s %v", err, r.Summary, Codes(r.Findings))
	}
}

func TestABurstAtTheWarmUpIsNoStartUp(t *testing.T) {
	r := Run(t, Scenario(t, star, "link.rate=100G", "duration=10ms", "switch={pfc: {pause_at: 100KB}, ecn: {kmin: 10KB, kmax: 60KB}}",
		"flows=[{from: h1, to: h5, rate: 10G}, {from: h1..h4, to: h5, size: 1MB, start: 5ms}]"))
	if r.Verdict != result.PFCBound || len(r.Doubts) > 0 {
		t.Errorf("%s: %s", r.Verdict, r.Summary)
	}
}

func TestOfTwoRoCEPrioritiesTheLongerQueueIsNamed(t *testing.T) {
	r := Run(t, Scenario(t, star, "link.rate=100G", "duration=8ms", "switch.pfc.priorities=[3, 4]",
		"flows=[{from: h1, to: h5, rate: 10G}, {from: h3..h4, to: h5, dscp: 34, size: 3MB, start: 5ms}]"))
	if q := r.RoCEQueue("s1:h5"); q.Priority != 4 || q.QueueMean < r.Steady.QueueMean*9/10 {
		t.Errorf("priority %d has %v of %v", q.Priority, q.QueueMean, r.Steady.QueueMean)
	}
	r = Run(t, Scenario(t, star, append([]string{"switch.pfc.priorities=[3, 4]", "flows=[{from: h1..h2, to: h5}, {from: h3..h4, to: h5, dscp: 34}]"}, settle...)...))
	if q := r.RoCEQueue("s1:h5"); !strings.Contains(r.Summary, fmt.Sprintf("%s in priority %d", q.QueueMean.Approx(), q.Priority)) {
		t.Errorf("priority %d has %v: %s", q.Priority, q.QueueMean, r.Summary)
	}
}

func TestFairnessIsJudgedWithinAPriority(t *testing.T) {
	run := func(more ...string) (*result.Result, int) {
		r := Run(t, Scenario(t, star, append([]string{"duration=6ms", "link.rate=25G", "switch={pfc: {priorities: [3, 4]}, ets: {3: 80%, 4: 20%, 6: strict}}", "nic.profile=connectx7",
			"flows=[{from: h1..h2, to: h5}, {from: h3..h4, to: h5, dscp: 34}]"}, more...)...))
		return r, slices.Index(Codes(r.Findings), "unfair")
	}
	r, i := run("hosts.h3.nic.dcqcn.min_rate=4G")
	a, b := float64(*r.Flows[2].Goodput), float64(*r.Flows[3].Goodput)
	if want := fmt.Sprintf("fairness of %.2f among 2 flows of priority 4", (a+b)*(a+b)/2/(a*a+b*b)); i < 0 || !strings.Contains(r.Findings[i].Message, want) {
		t.Errorf("want %q in %v", want, r.Findings)
	}
	if r, i = run("nic.controller=dctcp"); i >= 0 || *r.Steady.Fairness > 0.8 {
		t.Errorf("a fairness of %v, and %v", *r.Steady.Fairness, r.Findings)
	}
}

func TestRoCEIsJudgedByItsOwnQueue(t *testing.T) {
	r := Run(t, Scenario(t, star, append(beside, settle...)...))
	q := r.RoCEQueue("s1:h5")
	if q.Priority != 3 || q.QueueMean > r.Steady.QueueMean/4 || !strings.Contains(r.Summary, "mean RoCE queue of "+q.QueueMean.Approx()) {
		t.Errorf("priority %d has %v of %v: %s", q.Priority, q.QueueMean, r.Steady.QueueMean, r.Summary)
	}
	// h1 feeds two ports. The longer queue is lossy, and pauses nobody.
	r = Run(t, Scenario(t, star, "topology.star.hosts=6", "nic.dcqcn=off", "switch.pfc.pause_at=50KB",
		"flows=[{from: h1..h2, to: h5}, {from: h1, to: h6, rate: 100M}, {from: h3..h4, to: h6, op: udp}]"))
	if len(r.PauseTrees) != 1 || r.PauseTrees[0].Name != "s1:h5" {
		t.Errorf("trees %+v", r.PauseTrees)
	}
}

func TestADoubtComesBeforeTheFixesThatItDoubts(t *testing.T) {
	r := Run(t, Scenario(t, star, "link.rate=40G"))
	if !slices.Equal(r.Doubts, []string{"low-throughput", "run-too-short"}) || !slices.Equal(Codes(r.Findings)[1:3], []string{"run-too-short", "slow-recovery"}) {
		t.Errorf("doubts %v, findings %v", r.Doubts, Codes(r.Findings))
	}
}
