package trace

import (
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

const us = units.Microsecond

var (
	hostA, hostB = wire.Addr{10: 0xff, 0xff, 10, 0, 0, 1}, wire.Addr{10: 0xff, 0xff, 10, 0, 0, 2}
	macA, macB   = wire.MAC{2, 5: 1}, wire.MAC{2, 5: 2}
)

// In these tests QP 10 of A writes to QP 20 of B.
func data(at units.Time, psn wire.PSN, ecn wire.ECN) *Event {
	p := wire.Packet{
		Kind: wire.RoCE, IPVersion: 4, SrcIP: hostA, DstIP: hostB, SrcMAC: macA, DstMAC: macB, DstPort: wire.RoCEPort,
		Class: wire.NewTrafficClass(26, ecn), Opcode: wire.WriteMiddle, DestQP: 20, PSN: psn, Payload: 1024,
	}
	p.Length = p.Size()
	return &Event{At: at, Packet: p}
}

func ack(at units.Time, psn wire.PSN, s wire.Syndrome) *Event {
	e := data(at, psn, wire.ECT0)
	p := &e.Packet
	p.SrcIP, p.DstIP, p.SrcMAC, p.DstMAC = hostB, hostA, macB, macA
	p.Opcode, p.DestQP, p.Payload, p.AETH.Syndrome = wire.Acknowledge, 10, 0, s
	return e
}

func cnp(at units.Time) *Event {
	e := ack(at, 0, 0)
	e.Packet.Opcode, e.Packet.BECN, e.Packet.Class = wire.CNP, true, 0xc2
	return e
}

func pfc(at units.Time, q wire.Quanta) *Event {
	return &Event{At: at, Packet: wire.Packet{Kind: wire.PFC, SrcMAC: macB, Pause: wire.Pause{Enable: 8, Quanta: [8]wire.Quanta{3: q, 4: 9}}}}
}

func feed(a *Analyzer, events ...*Event) *Analyzer {
	for _, e := range events {
		a.Add(e)
	}
	return a
}

// paired has sent PSNs 0 and 1.
func paired() *Analyzer {
	return feed(New(Options{}), data(0, 0, wire.ECT0), ack(us, 0, wire.Ack), data(2*us, 1, wire.ECT0), ack(3*us, 1, wire.Ack))
}

func onlyFlow(t rapid.TB, a *Analyzer) Flow {
	t.Helper()
	flows := a.Summary().Flows
	if len(flows) != 1 || flows[0].SrcQP != 10 || flows[0].DestQP != 20 {
		t.Fatalf("flows: %+v", flows)
	}
	return flows[0]
}

func TestDelayAndSpacingAreRecovered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		delay, interval := rapid.IntRange(1, 150).Draw(t, "delay"), rapid.IntRange(2, 60).Draw(t, "interval")
		a, psn, next, due, cnps := paired(), wire.PSN(2), 0, map[int]bool{}, int64(0)
		for now := 1000; now < 6000; now++ {
			at, ecn := units.Time(now)*us, wire.ECT0
			if now%1000 < 300 {
				if ecn = wire.CE; now >= next {
					due[now+delay], next = true, now+interval
				}
			}
			a.Add(data(at, psn, ecn))
			if psn++; due[now] {
				a.Add(cnp(at))
				cnps++
			}
		}
		f, d := onlyFlow(t, a), units.Time(delay)*us
		if f.Delay != (Spread{5, d, d, d}) || f.Spacing.Min != units.Time(interval)*us || f.Spacing.Median != f.Spacing.Min {
			t.Fatalf("delay %+v, spacing %+v", f.Delay, f.Spacing)
		}
		if f.CE != 1500 || f.CNPs != cnps || f.Unexplained != 0 || f.Retransmits != 0 || f.Faulty != 0 {
			t.Fatalf("%+v", f)
		}
	})
}

func TestCNPBeforePairingIsCredited(t *testing.T) {
	a := feed(New(Options{}), data(0, 0, wire.ECT0), data(us, 1, wire.CE), cnp(8*us))
	if flows := a.Summary().Flows; len(flows) != 2 || flows[0].HasSrcQP || flows[0].CNPs != 0 || flows[1].HasDestQP || flows[1].CNPs != 1 {
		t.Fatalf("guessed a pair: %+v", flows)
	}
	f := onlyFlow(t, feed(a, ack(9*us, 0, wire.Ack), ack(10*us, 1, wire.Ack)))
	if f.CNPs != 1 || f.Unexplained != 0 || f.Delay.Median != 7*us || f.Responses != 2 {
		t.Errorf("%+v", f)
	}
}

func TestCNPWithNAKIsExplained(t *testing.T) {
	f := onlyFlow(t, feed(paired(), ack(100*us, 2, wire.NakSequence), cnp(101*us), cnp(200*us), ack(201*us, 2, wire.NakSequence), cnp(300*us)))
	if f.CNPs != 3 || f.WithNAK != 2 || f.Unexplained != 1 || f.NAKs != 2 || f.Fatal != 0 {
		t.Errorf("%+v", f.Answers)
	}
}

func TestObserversOwnFrames(t *testing.T) {
	marked, injected := data(500*us, 2, wire.ECT0), cnp(501*us)
	marked.Origin, injected.Origin = Marked, Injected
	if f := onlyFlow(t, feed(paired(), marked, injected, cnp(504*us))); f.Delay != (Spread{1, 4 * us, 4 * us, 4 * us}) || f.Spacing.Count != 0 || f.CNPs != 1 || f.CE != 1 || f.Classes.ECN[wire.CE] != 0 {
		t.Errorf("%+v", f)
	}
}

func TestGoBackNAndReuse(t *testing.T) {
	a := paired()
	for i, psn := range []wire.PSN{2, 4, 5, 3, 4, 5, 6, 9_000_000, 9_000_001} {
		a.Add(data(units.Time(10+i)*us, psn, wire.ECT0))
	}
	if f := onlyFlow(t, a); f.Retransmits != 3 || f.Gaps != 1 {
		t.Errorf("%+v", f.Traffic)
	}
}

func TestFrameSeenTwiceCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		port Port
		ids  uint16
		lag  units.Time
	}{"two ports": {1, 0, 8 * us}, "equal IPv4 IDs": {0, 1, 8 * us}, "back to back": {0, 0, us}} {
		a := paired()
		for i := range uint16(50) {
			at := units.Time(i+1) * 10 * us
			before, after := data(at, wire.PSN(i+2), wire.ECT0), data(at+c.lag, wire.PSN(i+2), wire.ECN(2+i%2))
			before.Packet.IPID, after.Packet.IPID, after.Port = c.ids*(i+1), c.ids*(i+1), c.port
			feed(a, before, after)
		}
		if f := onlyFlow(t, a); f.Retransmits != 0 || f.CE != 25 || f.Data > 52 {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestRateIsThatOfTheLink(t *testing.T) {
	a, gap := New(Options{}), (100 * units.Gbps).TimeFor(1082+24)
	for i := range 10 {
		a.Add(data(units.Time(i)*gap, wire.PSN(i), wire.ECT0))
	}
	if link, payload, _ := a.Summary().Flows[0].Rates(); link != 100*units.Gbps || payload != units.Bytes(1024).Per(gap) {
		t.Errorf("%v, %v", link, payload)
	}
}

func TestPauseTime(t *testing.T) {
	// At 51.2 Gb/s 10000 quanta last 100 us: refreshed and run out, resumed, then cut by the end.
	events := []*Event{
		pfc(0, 10000), data(10*us, 0, wire.ECT0), pfc(50*us, 10000), data(120*us, 1, wire.ECT0), data(160*us, 2, wire.ECT0),
		pfc(300*us, 10000), pfc(330*us, 0), pfc(400*us, 10000), data(410*us, 3, wire.ECT0),
	}
	s := feed(New(Options{LinkRate: 51200 * units.Mbps}), events...).Summary()
	p := s.Pauses[0]
	if len(s.Pauses) != 1 || p.Priority != 3 || p.Least != 190*us || p.Most != p.Least || p.Longest != 150*us || p.Judged != 140*us ||
		p.Senders[0] != (Sender{macA, 1, 3, 120 * us, true}) || s.Totals.Pauses != 5 || s.Resumes != 1 {
		t.Errorf("%+v", s)
	}
	if p := feed(New(Options{}), events...).Summary().Pauses[0]; p.Most != 340*us || p.Least >= 190*us {
		t.Errorf("at an unknown rate: %+v", p)
	}
}

func TestCNPFormat(t *testing.T) {
	for want, spoil := range map[CNPFaults]func(p *wire.Packet, frame []byte){
		0:                     func(*wire.Packet, []byte) {},
		BadLength:             func(p *wire.Packet, frame []byte) { p.Payload = 4; p.Encode(frame) },
		NoBECN:                func(p *wire.Packet, frame []byte) { p.BECN = false; p.Encode(frame) },
		BadReserved | BadICRC: func(_ *wire.Packet, frame []byte) { frame[69] = 1 },
	} {
		p, frame := cnp(0).Packet, make([]byte, 100)
		p.TTL = 64
		p.Encode(frame)
		spoil(&p, frame)
		var e Event
		if err := e.Decode(frame, len(frame)); err != nil {
			t.Fatal(err)
		}
		if got := e.CNPFaults(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFlowsAreBoundedAndFramesAllocateNothing(t *testing.T) {
	a, e := New(Options{MaxFlows: 8}), data(0, 0, wire.CE)
	for qp := range wire.QPN(20) {
		e.Packet.DestQP = 100 - qp
		a.Add(e)
	}
	if s := a.Summary(); len(s.Flows) != 8 || s.Unfollowed != 12 || s.CE != 20 {
		t.Errorf("%d flows, %+v", len(s.Flows), s.Totals)
	}
	e.Packet.DestQP = 100
	if n := testing.AllocsPerRun(100, func() { e.Packet.PSN++; a.Add(e) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// A sender numbers its frames, some are lost and sent again, and the rest are shuffled on the way.
func TestOvertakenPacketsAreToldFromResentOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		psn, id := wire.PSN(rapid.Uint32Range(1<<24-300, 1<<24-1).Draw(t, "psn")), rapid.Uint16().Draw(t, "id")
		a, at, highest := New(Options{}), units.Time(0), -1
		var resent, overtaken int64
		arrive := func(n int, id uint16) {
			at += 10 * us
			e := data(at, psn.Add(int64(n)), wire.ECT0)
			e.Packet.IPID = id
			a.Add(e)
		}
		for start := 0; start < 400; {
			window := make([]int, rapid.IntRange(1, 150).Draw(t, "window"))
			for i := range window {
				window[i] = i
			}
			var again []int
			for _, i := range rapid.Permutation(window).Draw(t, "order") {
				fate := rapid.IntRange(0, 9).Draw(t, "fate")
				if fate < 2 {
					again = append(again, start+i)
				}
				if fate != 0 || i == len(window)-1 {
					arrive(start+i, id+uint16(i))
					overtaken, highest = overtaken+one(start+i < highest), max(highest, start+i)
				}
			}
			id, start = id+uint16(len(window)), start+len(window)
			for _, n := range again {
				arrive(n, id)
				id, resent = id+1, resent+1
			}
		}
		if f := a.Summary().Flows[0]; f.Retransmits != resent || f.Reordered != overtaken {
			t.Fatalf("%d resent and %d reordered, want %d and %d", f.Retransmits, f.Reordered, resent, overtaken)
		}
	})
}

func TestWithoutIDsOnlyANAKMakesALatePacketResent(t *testing.T) {
	for syndrome, want := range map[wire.Syndrome][2]int64{wire.Ack: {0, 1}, wire.NakSequence: {1, 0}} {
		a := feed(paired(), data(10*us, 3, wire.ECT0), ack(11*us, 2, syndrome), data(20*us, 2, wire.ECT0))
		if f := onlyFlow(t, a); [2]int64{f.Retransmits, f.Reordered} != want || f.Guessed != 1 {
			t.Errorf("%v: %+v", syndrome, f.Traffic)
		}
	}
}
