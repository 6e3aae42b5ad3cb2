package bpf

import (
	"bytes"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// DSCP 26 is in priority 3.
const (
	notECT = 26 << 2
	ect1   = notECT | 1
	ect0   = notECT | 2
	ce     = notECT | 3
)

// rig runs a Marker on an injected clock. The kernel's test rig says that frames
// come from interface 1, so they leave by the port that is not that.
type rig struct {
	*Marker
	t   testing.TB
	out int
	now time.Duration
}

func curve(kmin, kmax int64, pmax float64) MarkSettings {
	s := MarkSettings{RateBps: 10e9, BufferBytes: 12e6}
	for dscp := range s.DSCP {
		s.DSCP[dscp] = uint8(dscp / 8)
	}
	for i := range s.Priorities {
		s.PCP[i] = uint8(i)
		s.Priorities[i] = MarkPriority{Marks: true, KminBytes: kmin, KmaxBytes: kmax, Pmax: pmax, Weight: 1.0 / 7}
	}
	s.Priorities[6] = MarkPriority{Strict: true}
	return s
}

func newRig(t testing.TB, s MarkSettings) *rig {
	needRoot(t)
	m, err := NewMarker([2]MarkPort{{1, 9022}, {2, 9022}}, s)
	check(t, err)
	t.Cleanup(func() { m.Close() })
	r := &rig{Marker: m, t: t, out: 1}
	r.wait(time.Second)
	return r
}

func (r *rig) wait(d time.Duration) {
	r.now += d
	check(r.t, r.change(func(s *markSettings) { s.ClockNs = uint64(r.now) }))
}

func (r *rig) send(frame []byte) (forwarded bool, after []byte) {
	verdict, after := run(r.t, r.objects.RocelabMark, frame)
	if verdict != xdpRedirect && verdict != xdpDrop {
		r.t.Fatalf("verdict %d", verdict)
	}
	return verdict == xdpRedirect, after
}

// burst sends n frames that take 1000 bytes of buffer each, all at one instant.
func (r *rig) burst(n int, class uint8) {
	frame := shape{class: class, payload: 1000 - 46}.frame(r.t)
	for range n {
		r.send(frame)
	}
}

func (r *rig) counts() MarkCounts {
	counts, err := r.Counts()
	check(r.t, err)
	return counts[r.out]
}

func TestMarkChangesOnlyECN(t *testing.T) {
	s := curve(0, 0, 1)
	s.BufferBytes = MaxMarkBufferBytes
	s.Priorities[6] = s.Priorities[0]
	r := newRig(t, s)
	for priority := range uint8(8) {
		r.burst(2, priority<<5)
	}
	rapid.Check(t, func(d *rapid.T) {
		s := shape{
			to:       rapid.SampledFrom([]string{"10.0.0.2", "fd00::2"}).Draw(d, "to"),
			pcps:     rapid.SliceOfN(rapid.Uint8Max(7), 0, 2).Draw(d, "tags"),
			class:    rapid.Uint8().Draw(d, "class"),
			id:       rapid.Uint16().Draw(d, "id"),
			options:  rapid.Bool().Draw(d, "options"),
			fragment: rapid.Bool().Draw(d, "fragment"),
			payload:  rapid.IntRange(0, 8900).Draw(d, "payload"),
		}
		forwarded, got := r.send(s.frame(t))
		if s.class&3 != 0 {
			s.class |= 3
		}
		if !forwarded || !bytes.Equal(got, s.frame(t)) {
			d.Fatalf("forwarded %v\n got % .70x\nwant % .70x", forwarded, got, s.frame(t))
		}
	})

	// The ID takes the IPv4 checksum through every value, the two zeros included.
	for id := range 1 << 16 {
		s := shape{class: ect1 + uint8(id&1), id: uint16(id), payload: 20}
		_, got := r.send(s.frame(t))
		if s.class = ce; !bytes.Equal(got, s.frame(t)) {
			t.Fatalf("ID %#x: got % x", id, got[14:34])
		}
	}
}

// FuzzMark checks that no frame, however broken, has more changed than its ECN bits and checksum.
func FuzzMark(f *testing.F) {
	r := newRig(f, curve(0, 0, 1))
	for _, s := range []shape{{class: ect0}, {class: ect1, to: "fd00::2", pcps: []uint8{1, 2}}} {
		for frame, n := s.frame(f), 14; n <= len(frame); n++ {
			f.Add(frame[:n])
		}
	}
	f.Add(control(0x0101))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if len(frame) < 14 || len(frame) > 9000 {
			return
		}
		r.t = t
		r.wait(time.Second)
		r.send(frame)
		r.send(frame)
		forwarded, got := r.send(frame)
		changed := 0
		for i := range min(len(frame), len(got)) {
			if frame[i] != got[i] {
				changed++
			}
		}
		if !forwarded || len(got) != len(frame) || changed > 3 {
			t.Errorf("forwarded %v: % x became % x", forwarded, frame, got)
		}
	})
}

func TestMarkFollowsTheCurveAtHeldDepths(t *testing.T) {
	const frames = 4000
	// A frame's 1020 bytes on the wire last 1020 ns.
	s := curve(10_000, 50_000, 0.5)
	s.RateBps = 8e9
	r := newRig(t, s)
	for depth, want := range map[int]float64{10_000: 0, 14_000: 0.05, 30_000: 0.25, 50_000: 0.5, 51_000: 1} {
		r.wait(time.Second)
		// One frame is on the link, and one more leaves before each arrival.
		r.burst(depth/1000+2, ect0)
		before := r.counts().Queues[3]
		for range frames {
			r.wait(1020 * time.Nanosecond)
			r.burst(1, ect0)
		}
		after := r.counts().Queues[3]
		got := float64(after.Marked-before.Marked) / frames
		// The kernel's generator cannot be seeded, so the interval is five sigma.
		if math.Abs(got-want) > 5*math.Sqrt(want*(1-want)/frames) || after.DepthBytes != uint64(depth+1000) {
			t.Errorf("at %d bytes: marked %.4f, want %.4f; ended at %d", depth, got, want, after.DepthBytes)
		}
	}
}

func TestMarkDropsAndCounts(t *testing.T) {
	s := curve(5000, 5000, 1)
	s.BufferBytes = 20_000
	r := newRig(t, s)
	// The first is on the link at once, and takes no buffer.
	r.burst(30, ect0)
	pfc := control(0x0101)
	if forwarded, got := r.send(pfc); !forwarded || !bytes.Equal(got, pfc) {
		t.Error("a PFC frame did not pass a full buffer unchanged")
	}
	// That one resumes priority 3. This stops it, and has a time for priority 0 without its enable bit.
	pfc[18], pfc[25] = 0xff, 1
	r.send(pfc)
	r.send(shape{payload: 9000}.frame(t))
	want := MarkCounts{
		OfferedFrames: 33, OfferedBytes: 30_000 + 128 + 9046, PeakBytes: 20_000,
		Pauses: 1, Resumes: 1, PFCBytes: 128, BufferFull: 9, TooLong: 1,
		Malformed: MarkFlaws{BTH: 31}, // their filler makes a version of 4
	}
	want.Queues[3] = MarkQueue{DepthBytes: 20_000, SentFrames: 21, SentBytes: 21_000, Capable: 21, Marked: 14, Pauses: 1}
	if got := r.counts(); got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}

	// New settings keep the depth, and take effect on the next frame.
	s.BufferBytes, s.DropNotECT, s.CellBytes = 100_000, true, 256
	check(t, r.Configure(s))
	r.burst(2, notECT)
	r.burst(1, ce)
	check(t, r.SetDown(r.out, true))
	r.burst(3, ect0)
	if got := r.counts(); got.NotECT != 2 || got.LinkDown != 3 || got.Queues[3].Marked != 14 || got.Queues[3].DepthBytes != 21_024 {
		t.Errorf("got %+v", got)
	}

	// A year of silence overflows nothing.
	r.wait(365 * 24 * time.Hour)
	if got := r.counts().Queues[3].DepthBytes; got != 0 {
		t.Errorf("%d bytes are left", got)
	}
	if got := r.counts().PeakBytes; got != 0 {
		t.Errorf("the peak of an idle span is %d", got)
	}
}

func TestMarkKeepsDirectionsApart(t *testing.T) {
	r := newRig(t, curve(0, 0, 1))
	r.burst(10, ect0)
	check(t, r.change(func(s *markSettings) { s.Ports[0], s.Ports[1] = s.Ports[1], s.Ports[0] }))
	r.burst(4, ect0)
	counts, err := r.Counts()
	check(t, err)
	if counts[1].Queues[3].DepthBytes != 9000 || counts[0].Queues[3].DepthBytes != 3000 {
		t.Errorf("got %+v", counts)
	}
}

func TestMarkClassifies(t *testing.T) {
	arp := append(control(0)[:12:12], 0x81, 0, 5<<5, 7, 0x08, 0x06, 0, 0)
	for _, c := range []struct {
		frame     []byte
		dscp, pcp int
	}{
		{shape{class: 10 << 2}.frame(t), 4, 0},
		{shape{class: 48 << 2, to: "fd00::2", pcps: []uint8{2, 7}}.frame(t), 6, 2},
		{arp, 1, 1},
	} {
		for trustPCP, want := range map[bool]int{false: c.dscp, true: c.pcp} {
			s := curve(0, 0, 1)
			s.DSCP[10], s.PCP[5], s.TrustPCP = 4, 1, trustPCP
			r := newRig(t, s)
			r.send(c.frame)
			if got := r.counts().Queues; got[want].SentFrames != 1 {
				t.Errorf("% .20x, trusting PCP %v: want priority %d, got %+v", c.frame, trustPCP, want, got)
			}
		}
	}
}

func TestMarkRefusesWhatWouldOverflow(t *testing.T) {
	for _, s := range []MarkSettings{{RateBps: 99_999}, {RateBps: 1e9, BufferBytes: MaxMarkBufferBytes + 1}} {
		if s.check() == nil {
			t.Errorf("%d b/s with %d bytes was accepted", s.RateBps, s.BufferBytes)
		}
	}
}
