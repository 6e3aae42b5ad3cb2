package switchcheck

import (
	"context"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/internal/judge/trace"
)

// wrapper stands round our own switch. It remembers how each frame came in, and may change or lose it as it leaves.
type wrapper struct {
	dataplane.Bridge
	came  map[wire.PSN]wire.ECN
	enter func(p *wire.Packet)
}

func (w *wrapper) Forward(now units.Time, in int, p *wire.Packet) (int, link.Reason) {
	if p.DestQP == dataQP {
		if w.came[p.PSN] = p.Class.ECN(); w.enter != nil {
			w.enter(p)
		}
	}
	return w.Bridge.Forward(now, in, p)
}

func setECN(p *wire.Packet, ecn wire.ECN) { p.Class = wire.NewTrafficClass(p.Class.DSCP(), ecn) }

type defect struct {
	yaml  string
	enter func(p *wire.Packet)
	leave func(came wire.ECN, p *wire.Packet) (keep bool)
	fails []string
}

func (d defect) run() *Report {
	w := &wrapper{came: map[wire.PSN]wire.ECN{}, enter: d.enter}
	return trial{actual: settingsOf(small, "{"+d.yaml+"}"), forwarder: w, options: Options{Skip: []string{"watchdog"}}, alter: func(b *bench) {
		b.sw.Ports()[benchPorts-1].SetTamper(func(f *link.Frame) bool {
			return d.leave == nil || f.DestQP != dataQP || d.leave(w.came[f.PSN], &f.Packet)
		})
	}}.run()
}

func TestEachPlantedDefectFailsItsCheck(t *testing.T) {
	recode := func(came, as wire.ECN) func(wire.ECN, *wire.Packet) bool {
		return func(was wire.ECN, p *wire.Packet) bool {
			if was == came {
				setECN(p, as)
			}
			return true
		}
	}
	for name, d := range map[string]defect{
		"none":                   {},
		"ECT(1) is never marked": {leave: recode(wire.ECT1, wire.ECT1), fails: []string{"ecn.ect1"}},
		"ECT(0) is never marked": {leave: recode(wire.ECT0, wire.ECT0), fails: []string{"ecn.ect0", "ecn.before-pause", "ecn.kmin"}},
		"CE is cleared":          {leave: recode(wire.CE, wire.ECT0), fails: []string{"ecn.ce"}},
		"Not-ECT is marked": {fails: []string{"ecn.not-ect"},
			enter: func(p *wire.Packet) {
				if p.Class.ECN() == wire.NotECT {
					setECN(p, wire.ECT0)
				}
			},
			leave: func(came wire.ECN, p *wire.Packet) bool {
				if came == wire.NotECT && p.Class.ECN() != wire.CE {
					setECN(p, wire.NotECT)
				}
				return true
			}},
		"a mark wipes the DSCP": {fails: []string{"frame.unchanged"}, leave: func(_ wire.ECN, p *wire.Packet) bool {
			if p.Class.ECN() == wire.CE {
				p.Class = wire.NewTrafficClass(0, wire.CE)
			}
			return true
		}},
		"too little headroom":   {yaml: "switch: {pfc: {headroom: 2500B}}", fails: []string{"pfc.lossless"}},
		"it pauses, then marks": {yaml: "switch: {ecn: {kmin: 220KB, kmax: 400KB}}", fails: []string{"ecn.before-pause"}},
		"a rare frame is lost":  {leave: func(_ wire.ECN, p *wire.Packet) bool { return p.PSN%50_000 != 49_999 }, fails: []string{"pfc.lossless"}},
	} {
		t.Run(name, func(t *testing.T) { wantFailures(t, d.run(), d.fails...) })
	}
}

func TestASwitchThatObeysPausesAndSendsNone(t *testing.T) {
	r := trial{actual: settingsOf(small), alter: func(b *bench) {
		for _, in := range b.sw.Ports()[:benchPorts-1] {
			c := *in.Settings()
			c.PFC.Priorities = 0
			in.Configure(0, &c)
		}
		b.sw.SetBuffer(units.MB)
	}}.run()
	if r.check("pfc.lossless").Status != checks.Fail || r.check("ecn.kmax").Status != checks.Pass || r.Measured.PauseAt != nil || r.Measured.Headroom != nil {
		t.Errorf("%v%s", &r.Measured, r.unpassed())
	}
}

func TestMarksThatFollowNoCurveGiveNoFigures(t *testing.T) {
	// Above kmax only every other frame is marked.
	r := defect{leave: func(came wire.ECN, p *wire.Packet) bool {
		if link.Mix(uint64(p.PSN))%2 == 0 {
			setECN(p, came)
		}
		return true
	}}.run()
	if c := r.check("ecn.kmin"); c.Status != checks.Inconclusive || !strings.Contains(c.Note, "averages") || r.Measured.Kmin != nil || len(r.Curve) == 0 {
		t.Errorf("%v%s", &r.Measured, r.unpassed())
	}
}

// leaky is a host that loses every so manyth data frame as it sends, and says so.
type leaky struct {
	probe.Tester
	every, sent, lost uint64
}

func (l *leaky) Lost() (uint64, error) { return l.lost, nil }

func (l *leaky) Send(port trace.Port, p *wire.Packet) units.Time {
	if p.DestQP == dataQP {
		if l.sent++; l.sent%l.every == 0 {
			l.lost++
			return l.Now()
		}
	}
	return l.Tester.Send(port, p)
}

func TestWhatTheHostLosesIsNotTheSwitchsFault(t *testing.T) {
	for every, measures := range map[uint64]bool{20_000: true, 150: false, 40: false} {
		s, o := settingsOf(small), &Options{}
		b := must(newBench(s, o, nil))
		r := must(measure(&rig{Tester: &leaky{Tester: b.tester, every: every}, ctx: context.Background(), ends: b.ends}, s, o, units.Millisecond))
		r.conclude()
		if wantFailures(t, r); (r.Verdict == checks.Pass) != measures || (r.Measured.PauseAt != nil) != measures || r.Emulator.HostDrops == 0 {
			t.Errorf("one in %d: %v%s", every, &r.Measured, r.unpassed())
		}
	}
}

func TestACellWithBytesOfItsOwn(t *testing.T) {
	// The frame is 64 bytes longer while it is in the switch.
	r := defect{yaml: "switch: {cell: 208B}",
		enter: func(p *wire.Packet) { p.Length += 64 },
		leave: func(_ wire.ECN, p *wire.Packet) bool { p.Length -= 64; return true },
	}.run()
	wantNear(t, r, 0.05, map[string]float64{cell.key: 208, kmin.key: 40e3, kmax.key: 120e3, pauseAt.key: 200e3})
}

func TestAChangeThatNoHeaderFieldShowsIsFoundInTheBytes(t *testing.T) {
	for at, want := range map[int]string{24: "the IPv4 checksum", 20: "the IP header", 44: "the UDP or transport header", 500: "the payload"} {
		s := settingsOf()
		b := must(newBench(s, &Options{}, nil))
		r := &rig{Tester: b.tester, ends: b.ends}
		r.begin(s, s.Link.Rate)
		r.shoot(0, r.mtu, r.dscp)
		p, frame := r.packet(0), make([]byte, wire.MaxFrame)
		frame = frame[:p.Encode(frame)]
		r.compare(0, &p, frame)
		frame[at] ^= 1
		if r.compare(0, &p, frame); r.changed != 1 || !strings.Contains(r.change, want) {
			t.Errorf("byte %d: %d changes, %s", at, r.changed, r.change)
		}
	}
}

func TestMarksWithoutAQueueGiveNoCurve(t *testing.T) {
	// One way in cannot overload an egress of the same rate.
	r := trial{actual: settingsOf(small, "switch: {pfc: off}"), alter: func(b *bench) {
		b.ends = b.ends[:2]
		b.sw.Ports()[1].SetTamper(func(f *link.Frame) bool { setECN(&f.Packet, wire.CE); return true })
	}}.run()
	if c := r.check("ecn.kmin"); c.Status != checks.Inconclusive || !strings.Contains(c.Note, "no queue formed") || r.Measured.Kmin != nil || strings.Contains(r.Fingerprint, "ecn:") {
		t.Errorf("%v%s", &r.Measured, r.unpassed())
	}
}

func TestACodepointWithAFainterRampFails(t *testing.T) {
	// A mark that follows a frame without one was made below kmax. ECT(1) loses half of those.
	var lastMarked, spare bool
	r := defect{yaml: "switch: {ecn: {pmax: 10%}}", leave: func(came wire.ECN, p *wire.Packet) bool {
		marked := p.Class.ECN() == wire.CE
		if came == wire.ECT1 && marked && !lastMarked {
			if spare = !spare; spare {
				setECN(p, came)
			}
		}
		lastMarked = marked
		return true
	}}.run()
	wantFailures(t, r, "ecn.ect1")
}

func TestAPauseThatIsNotRenewedIsNotLossless(t *testing.T) {
	r := trial{actual: settingsOf(small), alter: func(b *bench) {
		for _, in := range b.sw.Ports() {
			c := *in.Settings()
			c.PFC.Refresh = 1000
			in.Configure(0, &c)
		}
	}}.run()
	if wantFailures(t, r, "pfc.lossless"); r.Measured.Watchdog != nil {
		t.Errorf("no storm lasted long enough to say:\n%v", &r.Measured)
	}
}

// fastWayIn is a tester whose first port is forty times as fast as the egress.
type fastWayIn struct{ probe.Tester }

func (f fastWayIn) Traits() probe.Traits {
	traits := f.Tester.Traits()
	traits.Ports = slices.Clone(traits.Ports)
	traits.Ports[0].Rate = 400 * units.Gbps
	return traits
}

func TestHeadroomIsHeldAgainstTheSendersRateAndNotASlowEgress(t *testing.T) {
	// A microsecond each way is 2.5 KB at 10G, and 100 KB at 400G.
	s, o := settingsOf(small, "link.delay: 1us"), &Options{Skip: []string{"watchdog"}}
	b := must(newBench(s, o, nil))
	wantFailures(t, must(measure(&rig{Tester: fastWayIn{b.tester}, ctx: context.Background(), ends: b.ends}, s, o, units.Millisecond)), "pfc.lossless")
	if st := (&stated{settings: settingsOf("link.length: 300m")}); !st.says("link.delay") {
		t.Error("a cable's length does not state its delay")
	}
}
