package lab_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/result"
)

// forSeeds runs a test on each of some seeded scenarios.
func forSeeds(t *testing.T, cases uint64, test func(t *testing.T, d dice)) {
	for seed := range cases {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			test(t, dice{rand.New(rand.NewPCG(seed, 1))})
		})
	}
}

// checkFigures holds each figure within what the links allow, and the totals to their parts.
func checkFigures(t *testing.T, r *result.Result) {
	t.Helper()
	var fromNICs, fromFlows [3]uint64
	var drops, marked uint64
	rates := map[string]units.Rate{}
	for _, n := range r.NICs {
		fromNICs = [3]uint64{fromNICs[0] + n.Marked, fromNICs[1] + n.Retransmits, fromNICs[2] + *n.Timeouts}
		drops, rates[n.Name] = drops+n.Drops, n.Rate
	}
	for _, p := range r.Ports {
		drops, marked = drops+p.Drops, marked+p.CEMarked
		busy, sent := float64(p.Utilization)*float64(r.Duration.Time()), p.Rate.TimeFor(p.TxBytes+20*units.Bytes(p.TxFrames))
		if math.Abs(busy-float64(sent)) > float64(p.Rate.TimeFor(9300)+units.Nanosecond) || max(p.QueueMean, p.QueueP99) > p.QueueMax || p.Paused > r.Duration {
			t.Errorf("%s: %+v", p.Name, p)
		}
	}
	for _, f := range r.Flows {
		fromFlows = [3]uint64{fromFlows[0] + f.CEPackets, fromFlows[1] + f.Retransmits, fromFlows[2] + *f.Timeouts}
		line := min(rates[f.From], rates[f.To])
		if f.Goodput != nil && *f.Goodput > line || f.FCT != nil && f.FCT.Time()+units.Nanosecond < line.TimeFor(f.Delivered) || f.Slowdown != nil && *f.Slowdown < 0.99 {
			t.Errorf("%s from %s outran its links: %+v", f.Name, f.From, f)
		}
	}
	if fromNICs != fromFlows || fromNICs[0] != r.Total.CEPackets || fromNICs[1] != r.Total.Retransmits || drops != r.Total.Drops || r.Total.CEPackets > marked {
		t.Errorf("NICs %v, flows %v, %d drops, %d marks; in all %+v", fromNICs, fromFlows, drops, marked, r.Total)
	}
	var goodput units.Rate
	for _, g := range r.Groups {
		if goodput += g.Goodput; g.Slowdown != nil && *g.Slowdown < 0.99 {
			t.Errorf("%s beat its ideal: %v", g.Name, *g.Slowdown)
		}
	}
	if want := r.Steady.Goodput + r.Steady.Background; math.Abs(float64(goodput-want)) > 10 {
		t.Errorf("the entries deliver %v, and the fabric %v", goodput, want)
	}
}

// sameWholeRun compares all that does not depend on where the steady window begins.
func sameWholeRun(t *testing.T, a, b *result.Result) {
	t.Helper()
	type wholeRun struct {
		Duration result.Nanos
		Flows    []result.Flow
		Ports    []result.Port
		NICs     []result.NIC
	}
	of := func(r *result.Result) wholeRun {
		w := wholeRun{r.Duration, slices.Clone(r.Flows), slices.Clone(r.Ports), slices.Clone(r.NICs)}
		for i := range w.Flows {
			w.Flows[i].Goodput = nil
		}
		for i := range w.Ports {
			w.Ports[i].Steady, w.Ports[i].Priorities = result.PortSteady{}, nil
		}
		for i := range w.NICs {
			w.NICs[i].Steady = result.NICSteady{}
		}
		return w
	}
	if diff := cmp.Diff(of(a), of(b)); diff != "" {
		t.Error(diff)
	}
}

func TestMeasuringChangesNothing(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, d dice) {
		text := d.scenario()
		plain := runWith(t, load(t, text), lab.Options{})
		sameWholeRun(t, plain, runWith(t, load(t, text, fmt.Sprintf("warmup=%dns", d.in(1, 399_999))), lab.Options{}))
		unused := fmt.Sprintf("events: [{at: %dns, for: 50us, set: {switch.dscp: {63: 1}}}]", d.in(1, 300_000))
		sameWholeRun(t, plain, runWith(t, load(t, text+unused), lab.Options{}))
	})
}

func TestALoneFlowHasNoSlowdown(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, d dice) {
		fabric, hosts := d.fabric()
		text := fabric + fmt.Sprintf("switch.ecn: off\nnic: {mtu: %s, ack_every: %s}\nflows: [{from: h1, to: h%d, op: %s, size: %s, qps: %s, message: %s, ip: %s}]",
			d.of("256", "1024", "4096"), d.of("1", "16"), hosts, d.of("write", "send", "read"), d.of("9", "1024", "4097", "65537", "300001"),
			d.of("1", "1", "2", "3", "8"), d.of("301", "1024", "5000", "1MB"), d.of("4", "6"))
		f := pass(t, load(t, text)).Flows[0]
		if f.Slowdown == nil && f.QPs == 1 || f.Slowdown != nil && math.Abs(*f.Slowdown-1) > 0.01 {
			t.Errorf("%s\nhas a slowdown of %v", text, *f.Slowdown)
		}
	})
}

// With nothing drawn by lot, twice the rates and half the delays take half the time.
func TestTimeScales(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, d dice) {
		flows := fmt.Sprintf("flows: [{pattern: all-to-all, among: h1..h4, size: %d, op: %s}]", d.in(1, 300_000), d.of("write", "read"))
		rest := fmt.Sprintf("topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2}}\nswitch: {ecn: off, pfc: {pause_at: %dKB}}\n", d.in(10, 90)) + flows
		slow, fast := pass(t, load(t, rest, "link.rate=50G", "link.delay=2us")), pass(t, load(t, rest, "link.rate=100G", "link.delay=1us"))
		for i, f := range slow.Flows {
			if got := *fast.Flows[i].FCT; math.Abs(float64(*f.FCT-2*got)) > 2 {
				t.Errorf("%s\n%s to %s takes %d ns, and at twice the speed %d", rest, f.From, f.To, *f.FCT, got)
			}
		}
	})
}
