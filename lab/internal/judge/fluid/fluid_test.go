package fluid

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

func deployed(t *testing.T, rate units.Rate, flows int) Model {
	t.Helper()
	s, err := scenario.ResolveSettings()
	if err != nil {
		t.Fatal(err)
	}
	if !Applies(&s.NIC, &s.NIC) {
		t.Fatal("the model does not apply to the paper's own settings")
	}
	return Model{Rate: rate, Flows: flows, Packet: 1000, CNPInterval: s.NIC.CNP.Interval, DCQCN: s.NIC.DCQCN}
}

// The figures come from a separate solution of the paper's equations.
func TestFixedPoint(t *testing.T) {
	for _, c := range []struct {
		rate             units.Rate
		flows            int
		percent, queueKB float64
	}{
		{40 * units.Gbps, 2, 0.078, 20.2},
		{40 * units.Gbps, 4, 0.189, 41.8},
		{100 * units.Gbps, 4, 0.058, 16.4},
		{100 * units.Gbps, 8, 0.142, 32.7},
	} {
		m := deployed(t, c.rate, c.flows)
		p := 100 * float64(m.Marking())
		q, held := m.Queue(5*units.KB, 200*units.KB, 0.01)
		if !held || math.Abs(p-c.percent) > 0.0005 || math.Abs(float64(q)/1000-c.queueKB) > 0.05 {
			t.Errorf("%d flows at %v: got %.4f%% and %v, want %v%% and %v KB", c.flows, c.rate, p, q, c.percent, c.queueKB)
		}
	}
}

func TestMostFlowsIsWhereTheQueueLeavesTheRamp(t *testing.T) {
	m := deployed(t, 0, 0)
	rapid.Check(t, func(t *rapid.T) {
		m.Rate = units.Rate(rapid.IntRange(1, 1600).Draw(t, "Gb/s")) * units.Gbps
		m.Flows = rapid.IntRange(1, 100_000).Draw(t, "flows")
		pmax := units.Probability(rapid.IntRange(1, 1000).Draw(t, "pmax in thousandths")) / 1000
		most := m.MostFlows(pmax)
		if p := m.Marking(); !(p > 0 && p <= 1) {
			t.Fatalf("p* is %v", p)
		}
		for _, n := range []int{most, most + 1} {
			if n < 1 || n > m.Flows {
				continue
			}
			at := m
			at.Flows = n
			if _, held := at.Queue(0, units.MB, pmax); held != (n == most) {
				t.Fatalf("%v holds %d flows, but with %d held is %v", pmax, most, n, held)
			}
		}
	})
}
