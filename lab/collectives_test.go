package lab_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/test/tooltest"
	"rocelab/lab/result"
)

// cluster is a collective or two on a small fabric of rails. With one rail each server is one rank.
func (d dice) cluster() (text, name string, ranks, rails int, size units.Bytes) {
	servers := d.in(2, 5)
	rails, name, size = d.in(1, 3), d.of("all-reduce", "all-gather", "reduce-scatter", "all-to-all", "gather"), units.Bytes(d.in(1, 1<<d.in(1, 21)))
	text = fmt.Sprintf(`seed: %d
topology.rail: {servers: %d, rails: %d, spines: %d, servers_per_leaf: %d, nvlink: %s}
link: {rate: %s, delay: %s}
switch: {balance: %s, flowlet_gap: 2us, pfc: {pause_at: 40KB}}
nic: {profile: %s, reorder: true, recovery: %s, mtu: %s}
flows:
- {name: job, collective: %s, among: h1..h%d, size: %d, qps: %d, channels: %s, every: 30us, count: 2}
`, d.Uint32(), servers, rails, d.in(1, 3), d.in(1, 3), d.of("50G", "3600G"), d.rate(), d.of("100ns", "1us"), d.of("ecmp", "flowlet", "spray", "adaptive"),
		d.of("paper", "connectx7"), d.of("go-back-n", "selective"), d.of("1024", "4096"), name, servers*rails, int64(size), d.in(1, 3), d.of("auto", "3"))
	return text, name, servers * rails, rails, size
}

func TestRandomCollectives(t *testing.T) {
	const cases, alsoInLockstep = 40, 8
	for seed := range uint64(cases) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(seed, 19))}
			text, name, ranks, rails, size := d.cluster()
			defer func() {
				if t.Failed() {
					t.Log(text)
				}
			}()
			alone := runWith(t, load(t, text), lab.Options{})
			checkFigures(t, alone)
			checkBandwidth(t, alone)
			// What each server's NICs were delivered is counted apart from the graph that planned it.
			part := (size + units.Bytes(ranks) - 1) / units.Bytes(ranks)
			for server, nics := range slices.Collect(slices.Chunk(alone.NICs, rails)) {
				due := part * units.Bytes(map[string]int{"all-reduce": 2 * (ranks - 1), "all-to-all": rails * (ranks - rails), "gather": (ranks - rails) * (1 - min(server, 1)),
					"all-gather": ranks - 1, "reduce-scatter": ranks - 1}[name])
				var got units.Bytes
				for _, n := range nics {
					got += n.Delivered
				}
				if got != 2*due {
					t.Errorf("server %d received %v in two rounds, want twice %v", server+1, got, due)
				}
			}

			text += fmt.Sprintf(`- {name: other, collective: all-reduce, algorithm: tree, among: h1..h%d, size: 300KB, start: 3us}
- {name: storage, from: h1, to: h%[1]d, size: 200KB}
events: [{at: 5us, for: 40us, loss: {port: "leaf1:h1", probability: 3%%}}, {at: 9us, for: 20us, link_down: "leaf1:spine1"}]
`, ranks)
			shared := runWith(t, load(t, text, "nic.timeout=200us", "nic.retry_limit="+d.of("0", "100", "100")), lab.Options{})
			if checkBandwidth(t, shared); shared.Ended != result.Finished {
				t.Errorf("it ended as %s", shared.Ended)
			}
			same(t, shared, runWith(t, shared.Scenario, lab.Options{Jobs: 2 + int(seed)%3}))
			same(t, shared, runWith(t, shared.Scenario, lab.Strict))
			if seed < alsoInLockstep {
				agree(t, shared)
			}
		})
	}
}

// checkBandwidth wants no collective above its ideal, and its shortfall to account for what it lacks.
func checkBandwidth(t *testing.T, r *result.Result) {
	t.Helper()
	for _, g := range r.Groups {
		if g.Collective == "" || g.BusBW == nil {
			if g.Failed == 0 && g.Finished != g.Flows {
				t.Errorf("%s has neither finished nor failed: %+v", g.Name, g)
			}
			continue
		}
		lost := 0.0
		for _, s := range g.Shortfall {
			lost += float64(s.Share)
		}
		if *g.Finish < *g.IdealFinish || *g.BusBW > g.IdealBusBW || g.IdealBusBW > g.LineBusBW || math.Abs(1-lost-float64(*g.BusBW)/float64(g.LineBusBW)) > 0.03 {
			t.Errorf("%s: %v of %v and %v, less %s", g.Name, *g.BusBW, g.IdealBusBW, g.LineBusBW, g.Why())
		}
	}
}

const crossing = `
	topology.leaf_spine: {leaves: 2, spines: 4, hosts_per_leaf: 4}
	link: {rate: 100Gbps}
	nic: {mtu: 4096, reorder: true, dcqcn: off}
	flows: [{name: job, collective: all-reduce, among: [h1, h5, h2, h6, h3, h7, h4, h8], size: 8MB}]`

func TestEachBalanceAgreesInLockstepAndItsPathsAreThoseCaptured(t *testing.T) {
	for _, balance := range []string{"ecmp", "flowlet", "spray", "adaptive"} {
		t.Run(balance, func(t *testing.T) {
			r, file := capture(t, load(t, crossing, "switch.balance="+balance, "switch.flowlet_gap=1us", "flows.job.size=400KB", "flows.job.channels=1"), lab.Options{})
			seen := map[string][]string{}
			for _, f := range frames(t, file) {
				if from := fmt.Sprint("h", f.SrcIP[15]); f.Opcode.IsData() && f.Payload > 64 && !slices.Contains(seen[from], f.port) {
					seen[from] = append(seen[from], f.port)
				}
			}
			for _, f := range r.Flows {
				if !slices.Equal(slices.Sorted(slices.Values(f.Path)), slices.Sorted(slices.Values(seen[f.From]))) || (balance == "ecmp") != (len(f.Path) == 4) {
					t.Errorf("%s has the path %v, and was seen on %v", f.From, f.Path, seen[f.From])
				}
			}
			agree(t, r)
		})
	}
}

func TestNoDataGoesBeforeItIsCleared(t *testing.T) {
	_, file := capture(t, load(t, crossing, "flows.job.channels=1", "flows.job.among=[h1, h5]", "flows.job.size=9MB"), lab.Options{CapturePorts: []string{"leaf1:h1"}})
	cleared, sent := 0, 0
	for _, f := range frames(t, file) {
		switch {
		case f.port == "leaf1:h1" && f.Opcode == wire.WriteOnly && f.Payload == 64:
			cleared++
		case f.port == "h1:leaf1" && f.Opcode == wire.WriteFirst:
			if sent++; sent > cleared {
				t.Fatalf("message %d began after %d clears", sent, cleared)
			}
		}
	}
	// 4.5 MB are three chunks, each of two slices, for two steps.
	count := func(filter string) int {
		return strings.Count(tooltest.On(t, file, "tshark", "-n", "-Y", filter, "-r"), "\n")
	}
	if sent != 12 || cleared != 12 || count(`frame.interface_name == "h1:leaf1" && infiniband.immdt`) != 12 || count("_ws.malformed || _ws.expert.severity == error") != 0 {
		t.Errorf("%d messages for %d clears, or tshark disagrees", sent, cleared)
	}
}

func TestAShortfallNamesItsPlantedCause(t *testing.T) {
	for _, c := range []struct {
		cause result.Cause
		where string
		sets  []string
	}{
		{result.CauseCollisions, "", []string{"switch.balance=ecmp"}},
		{result.CauseOversubscription, "leaf1", []string{"topology.leaf_spine.spines=2"}},
		{result.CauseSlowRank, "h6", []string{"hosts.h6.nic.rx.rate=40G"}},
		{result.CauseSlowLink, "spine2", []string{"switch.balance=spray", "links=[{between: [leaf1, spine2], rate: 25G}]"}},
		{result.CauseLatency, "", []string{"flows.job.size=10KB"}},
		{result.CausePauses, "", []string{"events=[{at: 100us, for: 2ms, pause_storm: {from: h3}}]"}},
		{result.CauseThrottling, "h3", []string{"nic.dcqcn={min_rate: 10G}", "switches.leaf2.ports.h7.ecn={kmin: 0, kmax: 0}", "links=[{between: [leaf2, h7], rate: 99G}]"}},
		{result.CauseRepeats, "", []string{"switch.balance=spray", "nic.reorder=false", "nic.timeout=100us", "nic.retry_limit=1000"}},
		{result.CauseRepeats, "", []string{"switch.balance=spray", "nic={profile: connectx7, reorder: false, dcqcn: null}", "switch.ecn=off"}},
		{result.CauseEarlierRounds, "", []string{"flows.job.every=500us", "flows.job.count=3"}},
		{result.CauseLinkDown, "", []string{"topology.leaf_spine.spines=4", "switch.ecn=off", "events=[{at: 0s, link_down: [leaf1, spine1]}, {at: 0s, link_down: [leaf1, spine2]}]"}},
		{result.CauseOtherTraffic, "h1", []string{"flows=[{name: job, collective: all-reduce, among: [h1, h5], size: 2MB, start: 20ms}, {from: h1, to: h6, size: 3MB, qps: 2, start: 20ms}]"}},
		{result.CauseOtherTraffic, "", []string{"flows=[{name: job, collective: all-reduce, among: [h1, h5], size: 8MB}, {from: h1, to: h6, size: 30MB, qps: 4}]"}},
	} {
		g := runWith(t, load(t, crossing, append([]string{"switch.balance=adaptive"}, c.sets...)...), lab.Options{}).Groups[0]
		if len(g.Shortfall) == 0 || g.Shortfall[0].Cause != c.cause || !strings.Contains(g.Shortfall[0].Where, c.where) || g.Shortfall[0].Share < 0.2 {
			t.Errorf("want %s at %q first, got %q", c.cause, c.where, g.Why())
		}
	}
}

func TestAShortfallBlamesNoBystander(t *testing.T) {
	for _, set := range []string{
		"flows=[{name: job, collective: all-reduce, among: [h1, h5], size: 100KB}, {from: h1, to: h5, size: 10MB, start: 100us}]",
		"links=[{between: [h1, leaf1], rate: 400G}]",
	} {
		g := runWith(t, load(t, crossing, "switch.balance=adaptive", "flows.job.size=100KB", set), lab.Options{}).Groups[0]
		if g.Shortfall[0].Cause != result.CauseLatency || len(g.Shortfall) > 1 && g.Shortfall[1].Share > 0.02 || g.LineBusBW > 100*units.Gbps {
			t.Errorf("with %s it loses, of %v, %s", set, g.LineBusBW, g.Why())
		}
	}
}

// htsim takes 200 us for such a permutation when it sprays, and 890 us on one path.
func TestASprayedPermutationEndsWithin300us(t *testing.T) {
	r := runWith(t, shared(t, "../peers/perm128-pfc.yaml", "switch.balance=spray", "nic.reorder=true"), lab.Options{})
	if r.Duration.Time() > 300*units.Microsecond || r.Total.Retransmits > 0 || r.Ended != result.Finished {
		t.Errorf("%s after %v, with %d packets sent again", r.Ended, r.Duration.Time(), r.Total.Retransmits)
	}
}

// The bandwidth is the size over the time that was measured, whatever the ideal is.
func TestTheIdealIsNeverAboveWhatWasMeasured(t *testing.T) {
	const job = "\nflows: [{collective: all-reduce, among: h1..h2, size: 8MB}]"
	for _, fabric := range []string{
		"links: [{between: [h1, h2]}]",
		"topology.star: 2\nhosts.h1.nic.rx.rate: 1G\nevents: [{at: 1us, set: {hosts.h1.nic.rx: off}}]",
	} {
		// Each rank sends half of 8 MB twice, at 100G, in frames of 1106 bytes for 1024.
		g := pass(t, load(t, fabric+job)).Groups[0]
		if want := 8e6 * 1106 / 1024 * 8 / 100; math.Abs(float64(*g.IdealFinish)/want-1) > 0.001 || *g.Finish < *g.IdealFinish || *g.AlgBW != (8*units.MB).Per(g.Finish.Time()) {
			t.Errorf("%s: %v ns of an ideal %v, want %.0f; algbw %v", fabric, *g.Finish, *g.IdealFinish, want, *g.AlgBW)
		}
	}
	if g := pass(t, load(t, "links: [{between: [h1, h2]}]\nflows: [{from: h1, to: h2, size: 1MB}]")).Groups[0]; g.Slowdown == nil || *g.Slowdown != 1 {
		t.Errorf("a flow alone on a cable takes %v ns of an ideal %v", *g.Finish, *g.IdealFinish)
	}
}

func TestWhatIsSlowHasNotStalled(t *testing.T) {
	for _, text := range []string{
		"topology.rail: {servers: 2, rails: 2, nvlink: 100Mbps}\nnic.timeout: 100us\nflows: [{collective: all-reduce, algorithm: tree, among: h1..h4, size: 1MB}]",
		"topology.star: 2\nnic.timeout: 1ms\nswitch.pfc.watchdog: {detect: 1ms, restore: 1ms, poll: 50ms, action: forward}\n" +
			"flows: [{from: h1, to: h2, op: udp, dscp: 26, size: 100KB}]\nevents: [{at: 0, pause_storm: {from: h2}}]",
	} {
		if r := pass(t, load(t, text)); r.Ended != result.Finished {
			t.Errorf("%s\nended as %s", text, r.Ended)
		}
	}
}

func TestAListMayKeepToRailsThatNothingJoins(t *testing.T) {
	pass(t, load(t, "topology.rail: {servers: 2, rails: 2}\nflows: [{list: [[h1, h3, 1KB, 0], [h2, h4, 1KB, 0]]}]\nexpect: {groups.flow1.finished: 2}"))
}

func TestAShortPacketThatOvertakesDoesNotBeatTheIdeal(t *testing.T) {
	for _, size := range []int{1100, 1277, 1791, 2100, 20_000} {
		f := runWith(t, load(t, crossing, "switch.balance=adaptive", "nic.mtu=1024", "link.delay=0", fmt.Sprintf("flows=[{from: h1, to: h5, size: %d}]", size)), lab.Options{}).Flows[0]
		if *f.Slowdown < 0.999 || *f.Slowdown > 1.03 {
			t.Errorf("%d bytes alone have a slowdown of %.3f", size, *f.Slowdown)
		}
	}
}

func TestAJobThatHangsAfterAGoodStartIsSlow(t *testing.T) {
	group := func(sets ...string) result.Group {
		r := runWith(t, load(t, crossing, append(sets, "flows.job={size: 1MB, every: 1ms, count: 4}", "duration=10ms")...), lab.Options{})
		checkBandwidth(t, r)
		return r.Groups[0]
	}
	sound, hung := group(), group("events=[{at: 1900us, link_down: [leaf1, h1]}]")
	// The rounds of 2 and 3 ms have lasted 8 and 7 ms by the end.
	want := (2**sound.Finish + result.NanosOf(15*units.Millisecond)) / 4
	if sound.Overdue != 0 || hung.Rounds != 2 || hung.Overdue != 2 || math.Abs(float64(*hung.Finish-want)) > 10_000 ||
		*hung.BusBW > *sound.BusBW/5 || hung.Shortfall[0].Cause != result.CauseOverdueRounds {
		t.Errorf("%d whole rounds and %d overdue take %v, want %v; %v, less %s", hung.Rounds, hung.Overdue, *hung.Finish, want, *hung.BusBW, hung.Why())
	}
}
