package control

import (
	"testing"

	"rocelab/dataplane/units"
)

const us = units.Microsecond

var path = Path{Line: 100 * units.Gbps, MTU: 1000, RoundTrip: 4 * us}

// The wanted rates are worked out by hand from the papers' equations.
func TestDCTCPCutsOnceARoundByAlpha(t *testing.T) {
	c := DCTCP{G: 0.5, AI: units.Gbps}.New(path)
	for i, step := range []struct {
		ack  Ack
		gbps float64
	}{
		{Ack{Packets: 1, Acked: 1, Next: 10}, 100},
		{Ack{Packets: 4, Acked: 5, Next: 14, Marked: true}, 50},  // alpha is still 1
		{Ack{Packets: 6, Acked: 11, Next: 18, Marked: true}, 50}, // all ten were marked, but it has cut in this round
		{Ack{Packets: 8, Acked: 19, Next: 22}, 51},               // none of eight: alpha is 1/2
		{Ack{Packets: 1, Acked: 20, Next: 23, Marked: true}, 51 * 0.75},
	} {
		if c.OnAck(0, step.ack); float64(c.Rate(0)) != step.gbps*1e9 || c.Window() != units.Bytes(500*step.gbps) {
			t.Fatalf("ACK %d: %v with a window of %v, want %g Gb/s", i+1, c.Rate(0), c.Window(), step.gbps)
		}
	}
}

func TestTIMELYFollowsItsFourRules(t *testing.T) {
	c := TIMELY{Low: 50 * us, High: 500 * us, MinRTT: 20 * us, Alpha: 1, Beta: 0.5}.New(path)
	for i, step := range []struct {
		rtt  units.Time
		gbps float64
	}{{90, 100}, {100, 75}, {1000, 56.25}, {400, 56.35}, {10, 56.45}, {20, 56.55}, {30, 56.65}, {40, 56.75}, {45, 57.25}, {450, 1}} {
		if c.OnAck(0, Ack{Acked: int64(i + 1), Next: int64(i + 1), RTT: step.rtt * us}); c.Rate(0) != units.Rate(step.gbps*1e9+0.5) {
			t.Fatalf("round %d: %v, want %g Gb/s", i+1, c.Rate(0), step.gbps)
		}
	}
}

func TestQCNRecoversByBytesAndByTime(t *testing.T) {
	c := QCN{Timer: 1000 * us, ByteCounter: 1000, Threshold: 1, AI: 2 * units.Gbps, HAI: 8 * units.Gbps, Gd: 1.0 / 128, MaxCut: 0.5}.New(path)
	want := func(now units.Time, gbps float64) {
		t.Helper()
		if got := c.Rate(now); got != units.Rate(gbps*1e9) {
			t.Fatalf("%v at %v, want %g Gb/s", got, now, gbps)
		}
	}
	c.OnCNM(0, 32)
	want(0, 75)
	c.OnSent(0, 1000)
	want(0, 87.5)
	c.OnCNM(0, 64) // the target is now 87.5
	want(999*us, 43.75)
	want(1000*us, 65.625)  // fast recovery
	want(1500*us, 77.5625) // the timer alone is past it, and runs twice as fast: 89.5
	c.OnSent(1500*us, 1500)
	want(1500*us, 92.015625) // a byte stage of each kind: 91.5, then 99.5
}
