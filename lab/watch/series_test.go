package watch

import (
	"slices"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

func TestALongSeriesStaysBoundedAndLosesNothing(t *testing.T) {
	// Each reading is 10 ms of emulated time later, in which the port was half busy, paused for a tenth, and 700 bytes deep.
	const readings = 3*mostSamples + 7
	var m sampler
	for n := range uint64(readings) {
		n++
		m.add(&Snapshot{Wall: result.Nanos(n) * 40e6, Dilate: 4, Ports: []Port{{
			Name: "p1", Rate: units.Gbps, TxFrames: n * 500, TxBytes: units.Bytes(n) * 500 * 1230, CEMarked: 3 * n, Drops: n / 1000,
			QueueArea: new(7 * float64(n)), QueueMax: units.Bytes(n % 1234), Pauses: result.Pauses{PauseFrames: n, PauseFramesReceived: n},
			Priorities: []Priority{{Priority: 3, Pauses: result.Pauses{Paused: result.Nanos(n) * 1e6}}},
		}}})
	}
	s := m.series()
	sum := func(counts []uint64) (n uint64) {
		for _, c := range counts {
			n += c
		}
		return n
	}
	p := s.Ports[0]
	if n := len(s.Time); n >= mostSamples || n < mostSamples/2 || s.Time[n-1] != readings*10e6 || !slices.IsSorted(s.Time) {
		t.Errorf("%d samples, up to %d", n, s.Time[n-1])
	}
	if sum(p.Marks) != 3*readings || sum(s.Drops) != 3 || sum(p.Pauses) != readings || sum(s.Pauses) != 2*readings || slices.Max(p.QueueMax) != 1233 {
		t.Errorf("marks %d, drops %d, pauses %d of %d, peak %d", sum(p.Marks), sum(s.Drops), sum(p.Pauses), sum(s.Pauses), slices.Max(p.QueueMax))
	}
	for i := range s.Time {
		if p.QueueMean[i] != 700 || p.Utilization[i] != 0.5 || p.Paused[i] != 0.1 {
			t.Fatalf("sample %d: queue %v, utilization %v, paused %v", i, p.QueueMean[i], p.Utilization[i], p.Paused[i])
		}
	}
}
