package lab_test

import (
	"math"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func runCase(t *testing.T, name string, sets ...string) *result.Result {
	t.Helper()
	layer, err := scenario.ReadFile("testdata/cases/" + name)
	return pass(t, resolve(t, layer, err, sets))
}

// A queue pair that is cut to 1 Mb/s has a gap of 33 ms, and its rate is back within one.
func TestAFloorOf1MbpsCostsNoMoreThanOneOf10(t *testing.T) {
	t.Parallel()
	low, high := runCase(t, "rate-floor.yaml"), runCase(t, "rate-floor.yaml", "nic.dcqcn.min_rate=10Mbps")
	if low.Duration.Time() > 5*units.Millisecond || math.Abs(float64(low.Duration)/float64(high.Duration)-1) > 0.15 {
		t.Errorf("it ends at %v, and with the higher floor at %v", low.Duration.Time(), high.Duration.Time())
	}
}

func TestAWindowTooShortGivesNoGoodput(t *testing.T) {
	if got := runCase(t, "goodput-above-line.yaml").Flows[0].Goodput; got != nil {
		t.Errorf("over 3 ns: %v", *got)
	}
	if f := runCase(t, "goodput-above-line.yaml", "warmup=0").Flows[0]; f.Goodput == nil || math.Abs(float64(*f.Goodput)/float64(f.Delivered.Per(f.FCT.Time()))-1) > 1e-3 {
		t.Errorf("over the whole flow: %+v", f)
	}
}

func TestSlowdownOfSeveralQueuePairs(t *testing.T) {
	if got := *runCase(t, "slowdown-qps.yaml").Flows[0].Slowdown; math.Abs(got-1) > 1e-6 {
		t.Error(got)
	}
}

func TestAPatternIsSetAgainstItsOwnIdeal(t *testing.T) {
	t.Parallel()
	// Each host sends 15 times 4 MB, in packets of 4096 + 82 bytes, at 400 Gb/s.
	g := runCase(t, "slowdown-all-to-all.yaml").Groups[0]
	if want := 15 * 4e6 * (4096 + 82) / 4096 * 8 / 400; math.Abs(float64(*g.IdealFinish)/want-1) > 0.005 || *g.Slowdown < 1 || *g.Slowdown > 1.01 {
		t.Errorf("the ideal is %v ns, want %.0f; the slowdown is %v", *g.IdealFinish, want, *g.Slowdown)
	}
	for _, text := range []string{
		"topology: {star: {hosts: 5}}\nflows: [{pattern: ring-allreduce, among: h1..h5, size: 1MB, qps: 2}]",
		"topology: {star: {hosts: 5}}\nflows: [{from: h1..h4, to: h5, size: 1MB, every: 1ms, count: 3}]",
		"topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2}}\nflows: [{from: h1..h2, to: h3..h4, size: 1MB}]",
	} {
		if g := pass(t, load(t, text, "switch.ecn=off")).Groups[0]; *g.Slowdown < 0.999 || *g.Slowdown > 1.02 {
			t.Errorf("%s\nhas a slowdown of %v", text, *g.Slowdown)
		}
	}
}

func TestTheWarmupMovesNoMark(t *testing.T) {
	t.Parallel()
	sameWholeRun(t, runCase(t, "warmup-moves-marks.json"), runCase(t, "warmup-moves-marks.json", "warmup=428571ns"))
}

func TestARunThatOutlastsTheClockHasNotStalled(t *testing.T) {
	t.Parallel()
	if r := runCase(t, "false-stall.yaml"); r.Ended != result.TimeLimit || r.Total.Utilization < 0.99 {
		t.Errorf("it ended as %q, %v busy", r.Ended, r.Total.Utilization)
	}
}

func TestFramesLostOnALinkWereSent(t *testing.T) {
	r := pass(t, load(t, `
		duration: 1ms
		topology: {star: {hosts: 2}}
		flows: [{from: h1, to: h2, op: udp, rate: 50G}]
		events: [{at: 0, loss: {port: "s1:h2", probability: 30%}}]`))
	p, to := r.Ports[1], r.NICs[1]
	onWire := p.Rate.TimeFor(p.TxBytes + 20*units.Bytes(p.TxFrames))
	if p.Drops < 1000 || math.Abs(float64(onWire)/float64(units.Millisecond)-float64(p.Utilization)) > 1e-3 || p.TxFrames-p.Drops-to.RxFrames > 10 {
		t.Errorf("%s sent %d frames at %v utilization and lost %d; %d arrived", p.Name, p.TxFrames, p.Utilization, p.Drops, to.RxFrames)
	}
}
