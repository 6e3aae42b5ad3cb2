package lint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/catalog"
	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/lint"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const star = `
duration: 4ms
topology: {star: {hosts: 5}}
link: {rate: 40Gbps, delay: 1us}
switch: {buffer: 12MB, ecn: {kmin: 5KB, kmax: 200KB, pmax: 1%}, pfc: {pause_at: 500KB}}
flows: [{name: data, from: h1..h4, to: h5}]`

// tight pauses during the start-up, before DCQCN has acted.
var tight = []string{"switch.pfc.pause_at=60KB", "switch.ecn.kmax=59KB", "switch.buffer=300KB"}

func check(t T, s *scenario.Scenario) *lint.Report {
	t.Helper()
	r, err := lint.Check(s)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return r
}

func dropped(reason string) func(*result.Result) bool {
	return func(r *result.Result) bool {
		return r.Verdict == result.Lossy && slices.ContainsFunc(r.Ports, func(p result.Port) bool { return p.DropReasons[reason] > 0 })
	}
}

func runsOnPFC(r *result.Result) bool { return r.Verdict == result.PFCBound && r.Total.CEPackets == 0 }

// Each rule has settings that trip it, and near ones that just do not. An error
// has a harm, which a run shows under the settings of trips and worse, and not
// once the fix is pasted.
var ruleCases = []struct {
	code, base          string
	severity            result.Severity
	both, trips, spares []string
	where               string
	says                []string
	worse               []string
	harm                func(*result.Result) bool
}{
	{
		// SONiC hands out 158.2 MB of a Spectrum-4, of which the pool is 52.2 MB.
		code: "beyond-chip", severity: result.Warning, where: "s1:h1", both: []string{"switch.chip=spectrum4", "switch.buffer=null"},
		trips: []string{"switch.pfc.headroom=30MB"}, spares: []string{"switch.pfc.headroom=26MB"}, says: []string{"120 MB of headroom", "158 MB in all"},
	},
	{
		// Three of the four senders are in the first partition, and each needs 13.5 KB.
		code: "shared-headroom-short", severity: result.Error, where: "s1:h1", both: append([]string{"switch.partitions=2"}, tight...),
		trips: []string{"switch.shared_headroom=80KB"}, spares: []string{"switch.shared_headroom=82KB"}, says: []string{"one of 2 equal parts of 80 KB", "s1:h1..h3"},
		worse: []string{"switch.shared_headroom=10KB"}, harm: dropped("headroom"),
	},
	{
		code: "ecn-above-pause", severity: result.Error, where: "s1:h5",
		both:  []string{"switch.buffer=800KB", "switch.partitions=2", "switch.pfc={dynamic_alpha: 1, reserved: 10KB}"},
		trips: []string{"switch.ecn.kmax=210KB"}, spares: []string{"switch.ecn.kmax=209999"},
		says:  []string{"the 400 KB in 1 of the 2 partitions of the 800 KB buffer", "plus a reserve of 10 KB", "from 2 partitions: PFC stops the queue at 540 KB"},
		worse: []string{"switch.ecn={kmin: 700KB, kmax: 790KB}"}, harm: runsOnPFC,
	},
	{
		code: "ecn-above-pause", severity: result.Error, where: "s1:h5",
		trips: []string{"switch.ecn.kmax=500KB"}, spares: []string{"switch.ecn.kmax=499999"},
		says:  []string{"kmax 500 KB (100 us)", "fan-in of 2 or more"},
		worse: []string{"switch.ecn={kmin: 3MB, kmax: 4MB}"}, harm: runsOnPFC,
	},
	{
		// The line is 12 MB x 0.125 / 1.125.
		code: "ecn-above-pause", severity: result.Error, where: "s1:h5", both: []string{"switch.pfc.dynamic_alpha=0.125"},
		trips: []string{"switch.ecn.kmax=1333333"}, spares: []string{"switch.ecn.kmax=1333332"},
		worse: []string{"switch.ecn={kmin: 5MB, kmax: 6MB}"}, harm: runsOnPFC,
	},
	{
		code: "ecn-above-pause", severity: result.Error, where: "s1:h5", both: []string{"switch.ecn.per_priority.3.kmin=10KB"},
		trips: []string{"switches.s1.ports.h5.ecn.per_priority.3.kmax=600KB"}, spares: []string{"switches.s1.ports.h4.ecn.per_priority.3.kmax=600KB"},
		worse: []string{"switches.s1.ports.h5.ecn.per_priority.3={kmin: 3MB, kmax: 4MB}"}, harm: runsOnPFC,
	},
	{
		code: "ecn-above-buffer", severity: result.Error, where: "s1:h5",
		trips: []string{"switch.ecn.kmax=12MB"}, spares: []string{"switch.ecn.kmax=11999999"},
		worse: []string{"switch.ecn={kmin: 13MB, kmax: 14MB}"}, harm: runsOnPFC,
	},
	{
		code: "ecn-off", severity: result.Error, where: "s1:h5",
		trips: []string{"switches.s1.ports.h5.ecn=off"}, spares: []string{"switches.s1.ports.h4.ecn=off"}, harm: runsOnPFC,
	},
	{
		code: "ecn-off", severity: result.Error, where: "s1:h5",
		trips: []string{"switch.ecn.priorities=[0, 4]"}, spares: []string{"switch.ecn.priorities=[3]"}, harm: runsOnPFC,
	},
	{
		code: "ecn-off", severity: result.Error, where: "s1:h5",
		trips: []string{"switch.ecn.per_priority.3=off"}, spares: []string{"switch.ecn.per_priority.4=off"}, harm: runsOnPFC,
	},
	{
		// 40 Gb/s x 2 us = 10,000 bytes, three frames of 1,122 on the wire, a pause of 84, and one for rounding.
		code: "headroom-short", severity: result.Error, where: "s1:h1", both: tight,
		trips: []string{"switch.pfc.headroom=13450"}, spares: []string{"switch.pfc.headroom=13451"},
		says:  []string{"40 Gb/s x (2 x 1 us for 200 m of cable + 0 s to obey) = 10 KB", "up to 199 m"},
		worse: []string{"switch.pfc.headroom=5KB", "switch.pfc.pause_at=10KB", "switch.ecn.kmax=9KB"}, harm: dropped("headroom"),
	},
	{
		code: "headroom-short", severity: result.Error, where: "s1:h2", both: append([]string{"switch.pfc.headroom=30KB"}, tight...),
		trips: []string{"hosts.h2.nic.pfc.response=3.4us"}, spares: []string{"hosts.h2.nic.pfc.response=3.3us"},
		worse: []string{"nic.pfc.response=20us", "switch.pfc.pause_at=10KB", "switch.ecn.kmax=9KB"}, harm: dropped("headroom"),
	},
	{
		// A tenth of 1,459 quanta is 9,338 bytes; a frame of 9,216 and the pause take 9,320 or more on the wire.
		code: "headroom-short", severity: result.Error, where: "s1:h1",
		both:  []string{"switch.pfc.refresh=90%", "switch.pfc.headroom=100KB", "flows=[{from: h1..h4, to: h5}, {from: h5, to: h1, op: udp, message: 9216}]", "switch.pfc.pause_at=60KB", "switch.ecn.kmax=59KB"},
		trips: []string{"switch.pfc.quanta=1400"}, spares: []string{"switch.pfc.quanta=1500"}, says: []string{"can lapse"},
		worse: []string{"switch.pfc.quanta=512", "switch.pfc.headroom=40KB", "events=[{at: 0, for: 1ms, pause_storm: {from: h5}}]", "duration=30ms"}, harm: dropped("headroom"),
	},
	{
		code: "headroom-short", severity: result.Warning, where: "s1:h2", both: []string{"flows=[{from: h2, to: h5, op: udp, dscp: 26}]"},
		trips: []string{"switch.pfc.headroom=10KB"}, spares: []string{"switch.pfc.headroom=14KB"},
	},
	{
		code: "roce-lossy", severity: result.Error, where: "s1:h1", both: tight,
		trips: []string{"nic.data_dscp=32"}, spares: []string{"nic.data_dscp=31"},
		says: []string{"DSCP 32", "priority 4"}, harm: dropped("queue_limit"),
	},
	{
		code: "roce-lossy", severity: result.Error, where: "s1:h1", both: tight,
		trips: []string{"flows.data.dscp=0"}, spares: []string{"flows.data.dscp=24"}, harm: dropped("queue_limit"),
	},
	{
		code: "roce-lossy", severity: result.Error, where: "s1:h1", both: append([]string{"switch.trust=pcp"}, tight...),
		spares: []string{"flows.data.pcp=3"}, says: []string{"untagged"}, harm: dropped("queue_limit"),
	},
	{
		code: "roce-lossy", severity: result.Error, where: "s1:h1", both: []string{"switch.buffer=150KB", "switch.ecn.kmax=30KB"},
		trips: []string{"switch.pfc=off"}, says: []string{"PFC is off"}, harm: dropped("queue_limit"),
	},
	{
		code: "pfc-mismatch", severity: result.Error, where: "h2", both: tight,
		trips: []string{"hosts.h2.nic.pfc.priorities=4"}, spares: []string{"hosts.h2.nic.pfc.priorities=3"}, harm: dropped("headroom"),
	},
	{
		code: "pfc-mismatch", severity: result.Error, where: "h2", both: tight,
		trips: []string{"hosts.h2.nic.dscp.26=2"}, spares: []string{"hosts.h2.nic.dscp.27=2"},
		says: []string{"in priority 2", "into priority 3"}, harm: dropped("headroom"),
	},
	{
		code: "pfc-mismatch", severity: result.Warning, where: "h1", both: []string{"switch.pfc.priorities=[3, 4]"},
		trips: []string{"nic.pfc.priorities=3"}, spares: []string{"nic.pfc.priorities=[3, 4]"},
	},
	{
		// 118 quanta at 40 Gb/s are 7,552 bytes more.
		code: "headroom-thin", severity: result.Warning, where: "s1:h1",
		trips: []string{"switch.pfc.headroom=21002"}, spares: []string{"switch.pfc.headroom=21003"}, says: []string{"1.51 us"},
	},
	{
		code: "headroom-thin", severity: result.Warning, where: "s1:h1", both: []string{"switch.pfc.headroom=30KB"},
		trips: []string{"switch.cell=256"}, spares: []string{"switch.cell=80"}, says: []string{"256-byte cell"},
	},
	{
		// Four cables of 1 us, and twice a frame and a CNP of 1,220 bytes on the wire.
		code: "ecn-too-low", severity: result.Warning, where: "s1:h5",
		trips: []string{"switch.ecn.kmax=22439"}, spares: []string{"switch.ecn.kmax=22440"}, says: []string{"40 Gb/s x 4.49 us = 22.4 KB"},
	},
	{
		code: "ecn-too-low", severity: result.Warning, where: "s1:h5",
		trips: []string{"link.delay=50us"}, spares: []string{"link.delay=9us"},
	},
	{
		code: "pmax-too-low", severity: result.Warning, where: "s1:h5", both: []string{"topology.star.hosts=20", "flows.data.to=h5"},
		trips: []string{"flows.data.from=h6..h19"}, spares: []string{"flows.data.from=h6..h18"}, says: []string{"14 endless flows", "only 13 flows"},
	},
	{
		code: "min-rate-too-high", severity: result.Warning, where: "s1:h5", both: []string{"nic.profile=hpcc"},
		trips: []string{"flows.data.qps=11"}, spares: []string{"flows.data.qps=10"}, says: []string{"44 Gb/s"},
	},
	{
		code: "cnp-behind-data", severity: result.Warning, where: "s1:h1", both: []string{"switch.ecn.priorities=3"},
		trips: []string{"nic.cnp.dscp=26"}, spares: []string{"nic.cnp.dscp=32"},
	},
	{
		code: "cnp-behind-data", severity: result.Warning, where: "s1:h1",
		trips: []string{"switch.ets={3: strict}"}, spares: []string{"switch.ets={3: strict, 6: strict}"},
	},
	{
		code: "ets-starved", severity: result.Warning, where: "s1:h5",
		trips: []string{"switch.ets={0: 100%, 6: strict}"}, spares: []string{"switch.ets={0: 99%, 3: 1%, 6: strict}"},
	},
	{
		code: "ets-starved", severity: result.Warning, where: "s1:h5",
		both:  []string{"switch.ets={5: strict, 6: strict}", "flows=[{from: h1, to: h5}, {name: video, from: h2, to: h5, op: udp, dscp: 40}]"},
		trips: []string{"flows.video.rate=40G"}, spares: []string{"flows.video.rate=39G"},
	},
	{
		code: "pfc-mismatch", severity: result.Error, where: "h1", both: tight,
		trips: []string{"nic.trust=pcp"}, spares: []string{"nic.trust=pcp", "flows.data.pcp=3"}, says: []string{"untagged"}, harm: dropped("headroom"),
	},
	{code: "assumed-tag", severity: result.Warning, where: "s1:h1", both: []string{"switch.trust=pcp"}, trips: []string{"flows=null"}, spares: []string{"flows.data.pcp=3"}},
	{code: "not-ect", severity: result.Warning, where: "h1", trips: []string{"flows.data.ecn=off"}, spares: []string{"flows.data.ecn=ect1"}},
	{code: "dcqcn-off", severity: result.Warning, where: "h2", trips: []string{"hosts.h2.nic.dcqcn=off"}, spares: []string{"hosts.h5.nic.dcqcn=off"}},
	{code: "dcqcn-off", severity: result.Warning, where: "h5", trips: []string{"hosts.h5.nic.cnp=off"}, spares: []string{"hosts.h2.nic.cnp=off"}},
	{code: "window-too-small", severity: result.Warning, where: "h1", trips: []string{"link.length=10km", "nic.window=20KB"}, spares: []string{"nic.window=200KB"}},
	{code: "window-too-small", severity: result.Warning, where: "h1", trips: []string{"link.length=80km", "nic.recovery=selective"}, spares: []string{"nic.recovery=selective"}},
	{code: "window-too-small", severity: result.Warning, where: "h1", trips: []string{"link.length=10km", "flows.data.outstanding=2"}, spares: []string{"flows.data.outstanding=128"}},
	{code: "reorder-off", severity: result.Error, where: "h5", trips: []string{"topology={leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4}}", "switch.balance=spray"}, spares: []string{"switch.balance=spray"},
		harm: func(r *result.Result) bool { return r.Total.Retransmits > 0 }},
	{code: "qcn-routed", severity: result.Error, where: "leaf2:h5", both: []string{"nic.controller=qcn"}, trips: []string{"topology={leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 4, uplink: {rate: 400G}}}"},
		harm: func(r *result.Result) bool { return r.Verdict == result.PFCBound }},
	{code: "qcn-off", severity: result.Error, where: "s1:h5", both: []string{"nic.controller=qcn"}, trips: []string{"switch.qcn=off"},
		harm: func(r *result.Result) bool { return r.Steady.QueueMean > units.MB }},
	{code: "read-unsteered", severity: result.Warning, where: "h1", both: []string{"flows.data.op=read"}, trips: []string{"nic.controller=timely"}, spares: []string{"nic.controller=qcn"}},
	{code: "ecn-off", severity: result.Error, where: "s1:h5", both: []string{"switch.ecn=off"}, trips: []string{"nic.controller=dctcp", "nic.dctcp.window=1MB"}, spares: []string{"nic.controller=timely"},
		harm: func(r *result.Result) bool { return r.Steady.QueueMean > units.MB }},
	{code: "nic-fault", severity: result.Warning, where: "h2", trips: []string{"hosts.h2.nic.faults=[no-recovery]"}},
	{code: "pfc-cycle", severity: result.Warning, where: "s2:s3", base: "deadlock", spares: []string{"flows.ring.via=null"}},
}

func TestRules(t *testing.T) {
	for _, c := range ruleCases {
		t.Run(c.code, func(t *testing.T) {
			base := star
			if c.base != "" {
				base = c.base
			}
			if f := Find(check(t, Scenario(t, base, slices.Concat(c.both, c.spares)...)).Findings, c.code); f != nil {
				t.Errorf("%v trips it: %s", c.spares, f.Message)
			}
			s := Scenario(t, base, slices.Concat(c.both, c.trips)...)
			r := check(t, s)
			f := Find(r.Findings, c.code)
			if f == nil || f.Severity != c.severity || !slices.Contains(f.Where, c.where) || r.Passed() == (c.severity == result.Error) {
				t.Fatalf("%v: want a %s at %s, got %+v", c.trips, c.severity, c.where, r.Findings)
			}
			for _, words := range c.says {
				if !strings.Contains(f.Message, words) {
					t.Errorf("%q lacks %q", f.Message, words)
				}
			}
			if c.code != "pfc-cycle" && c.code != "assumed-tag" {
				if again := Find(check(t, Paste(t, s, f.Fix)).Findings, c.code); again != nil {
					t.Errorf("after %q: %s", f.Fix, again.Message)
				}
			}
			if c.severity != result.Error {
				return
			}
			s = Scenario(t, base, slices.Concat(c.both, c.trips, c.worse)...)
			run := Run(t, s)
			if f = Find(run.Findings, c.code); f == nil || !c.harm(run) {
				t.Fatalf("no harm, or no finding: %s %s %v", run.Verdict, run.Summary, Codes(run.Findings))
			}
			if after := Run(t, Paste(t, s, f.Fix)); after.Verdict == result.Lossy || after.Verdict == result.PFCBound {
				t.Errorf("after %q: %s", f.Fix, after.Summary)
			}
		})
	}
}

func TestEveryRuleIsTested(t *testing.T) {
	codes := catalog.Codes(catalog.Lint)
	tested := []string{"assumed", "changes-unchecked"}
	for _, c := range ruleCases {
		tested = append(tested, c.code)
	}
	if diff := cmp.Diff(codes, slices.Compact(slices.Sorted(slices.Values(tested)))); diff != "" {
		t.Errorf("-rules +tested:\n%s", diff)
	}
}

func TestUncheckedChangesAreNamed(t *testing.T) {
	var events []string
	for n := 1; n <= 21; n++ {
		events = append(events, fmt.Sprintf("{at: %dus, set: {switch.buffer: %dMB}}", n, 30+n))
		findings := check(t, Scenario(t, star, "events=["+strings.Join(events, ", ")+"]")).Findings
		if f := Find(findings, "changes-unchecked"); (f != nil) != (n == 21) || f != nil && !strings.Contains(f.Message, "from 21 us on") {
			t.Errorf("%d changes: %+v", n, f)
		}
	}
}

// The fan-in that lint names is the first at which a run marks.
func TestFanInIsWhereMarksBegin(t *testing.T) {
	for _, pause := range []string{"switch.pfc.pause_at=300KB", "switch.pfc.dynamic_alpha=0.125"} {
		incast := func(n int) *scenario.Scenario {
			return Scenario(t, star, pause, "switch.buffer=3MB", "switch.ecn={kmin: 1.1MB, kmax: 1.1MB}", "duration=1ms",
				"topology.star.hosts=20", "flows.data.to=h20", fmt.Sprint("flows.data.from=h1..h", n))
		}
		n := *check(t, incast(2)).Queues[0].Kmin.FanIn
		if below, at := Run(t, incast(n-1)).Total.CEPackets, Run(t, incast(n)).Total.CEPackets; below > 0 || at == 0 {
			t.Errorf("%s: lint says %d; one fewer marked %d, and that many %d", pause, n, below, at)
		}
	}
}

// With the egress stopped, the cable that lint names loses nothing, and a slightly longer one does.
func TestLongestCableHoldsInARun(t *testing.T) {
	for _, cell := range []string{"switch.cell=1", "switch.cell=256"} {
		sets := []string{cell, "switch.pfc.headroom=200KB", "duration=500us", "flows.data.from=h1", "events=[{at: 0, pause_storm: {from: h5}}]"}
		row := check(t, Scenario(t, star, sets...)).Headroom[0]
		for _, m := range []lint.Margin{row.Modelled, row.Standard} {
			drops := func(metres float64) uint64 {
				more := []string{fmt.Sprintf("links=[{between: [s1, h1], length: %.0fm}]", metres), fmt.Sprintf("nic.pfc.response=%dns", m.Response)}
				return Run(t, Scenario(t, star, slices.Concat(sets, more)...)).Total.Drops
			}
			if at, beyond := drops(*m.LongestCable), drops(1.05**m.LongestCable); at > 0 || beyond == 0 {
				t.Errorf("%s, response %d ns: %d drops at %v m, and %d at 5%% more", cell, m.Response, at, *m.LongestCable, beyond)
			}
		}
	}
}

func TestDrainTime(t *testing.T) {
	q := check(t, Scenario(t, star, "link.rate=800G", "switch.ecn.kmax=1MB", "switch.pfc.pause_at=2MB")).Queues[0]
	if q.Kmax.Drain.Time() != 10*units.Microsecond || q.Pause.Drain.Time() != 20*units.Microsecond {
		t.Errorf("1 MB and 2 MB at 800G drain in %d and %d ns", q.Kmax.Drain, q.Pause.Drain)
	}
}

func TestAssumedValues(t *testing.T) {
	for _, c := range []struct {
		base             string
		sets             []string
		buffer, headroom bool
	}{
		{"incast", nil, false, false},
		{"incast", []string{"seed=7"}, false, false},
		{"incast", []string{"link.rate=25G"}, true, true},
		{star, nil, false, true},
		{star, []string{"switch.pfc.headroom=50KB"}, false, false},
		{star, []string{"switch.pfc.headroom=50KB", "switch.buffer=null"}, true, false},
		{star, []string{"switches.s1.ports.h1..h3.pfc.headroom=50KB"}, false, true},
	} {
		var message string
		if f := Find(check(t, Scenario(t, c.base, c.sets...)).Findings, "assumed"); f != nil {
			message = f.Message
		}
		if strings.Contains(message, "default buffer") != c.buffer || strings.Contains(message, "headroom computed") != c.headroom {
			t.Errorf("%v: %q", c.sets, message)
		}
	}
	var got []string
	for _, s := range check(t, Scenario(t, star, "switches.s1.ports.h1.pfc.headroom=50KB")).Settings {
		if s.Key == "switch.buffer" || s.Key == "switch.pfc.headroom" {
			got = append(got, fmt.Sprint(s.Value, " ", s.Assumed, " ", s.Place, " ", len(s.Where)))
		}
	}
	want := []string{"12MB false test.yaml:5:18 4", "50KB false --set switches.s1.ports.h1.pfc.headroom=50KB 1", "13451B true  3"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSetEventsAreChecked(t *testing.T) {
	r := check(t, Scenario(t, star, "nic.faults=[no-recovery]", "events=[{at: 1ms, for: 1ms, set: {switch.ecn: off}}, {at: 3ms, set: {switch.ecn: off}}]"))
	if codes := Codes(r.Findings); !slices.Equal(codes, []string{"ecn-off", "nic-fault"}) || !strings.HasPrefix(r.Findings[0].Message, "From 1 ms") {
		t.Errorf("got %+v", r.Findings)
	}
}

const fatTree = `
duration: 1ms
topology: {fat_tree: {k: 16}}
switch: {ecn: {kmin: 8MB, kmax: 9MB}, pfc: {headroom: 1KB}}
flows: [{pattern: permutation, among: h1..h1024}]`

func TestAThousandHostsGiveAFewFindings(t *testing.T) {
	for _, flows := range []string{"seed=1", "flows=null"} {
		r := check(t, Scenario(t, fatTree, flows))
		if codes := Codes(r.Findings); !slices.Equal(codes, []string{"ecn-above-pause", "headroom-short"}) {
			t.Fatalf("got %v", codes)
		}
		for _, f := range r.Findings[:2] {
			if len(f.Where) < 1024 || len(f.Message) > 600 || len(f.Fix) > 200 {
				t.Errorf("%d ports: %s: %s", len(f.Where), f.Message, f.Fix)
			}
		}
		if len(r.Queues) != 1 || len(r.Headroom) != 1 {
			t.Errorf("%d and %d rows for ports that are all alike", len(r.Queues), len(r.Headroom))
		}
	}
}

func TestFixesQuoteOddNames(t *testing.T) {
	s := Scenario(t, `
duration: 1ms
links: [{between: ["it's leaf.1", "a $b"]}, {between: ["it's leaf.1", "c.d"]}]
switches: {"it's leaf.1": {ports: {"c.d": {ecn: off}}}}
flows: [{from: "a $b", to: "c.d"}]`)
	if r := check(t, Paste(t, s, Find(check(t, s).Findings, "ecn-off").Fix)); !r.Passed() {
		t.Errorf("got %+v", r.Findings)
	}
}

func BenchmarkThousandHosts(b *testing.B) {
	s := Scenario(b, fatTree)
	for b.Loop() {
		check(b, s)
	}
}

func TestMessagesBlameTheRightCauseAndPort(t *testing.T) {
	const base = `{duration: 1ms, topology: {star: 5}, flows: [{from: h1..h4, to: h5}, {pattern: all-to-all, among: h1..h5, size: 1KB}]}`
	for set, want := range map[string]string{
		"events=[{at: 100us, set: {switch.ecn: off}}]": "is not marked at s1:h1..h5. When",
		"switch.dscp.48=3":          "leaves out that of the CNPs",
		"switch.pfc.pause_at=100KB": "At s1:h5, kmax",
	} {
		report, err := lint.Check(Scenario(t, base, set))
		if err != nil || !strings.Contains(report.Findings[0].Message, want) {
			t.Errorf("%s: %v, %+v", set, err, report)
		}
	}
}
