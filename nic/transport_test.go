package nic_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic"
)

type packet struct {
	op      wire.Opcode
	psn     wire.PSN
	payload uint16
	ackReq  bool
	length  uint32 // in the RETH
}

func packets(sent []departure) (list []packet) {
	for _, d := range sent {
		list = append(list, packet{d.Opcode, d.PSN, d.Payload, d.AckReq, d.RETH.Length})
	}
	return list
}

func TestSegmentationAcrossAPSNWrap(t *testing.T) {
	const top = 1<<24 - 2
	acks := []packet{{op: wire.Acknowledge, psn: 0}, {op: wire.Acknowledge, psn: 1}}
	for op, want := range map[nic.Op][2][]packet{
		nic.Write: {{{wire.WriteFirst, top, 1024, false, 3001}, {wire.WriteMiddle, top + 1, 1024, false, 0}, {wire.WriteLast, 0, 953, true, 0}, {wire.WriteOnly, 1, 7, true, 7}}, acks},
		nic.Send:  {{{wire.SendFirst, top, 1024, false, 0}, {wire.SendMiddle, top + 1, 1024, false, 0}, {wire.SendLast, 0, 953, true, 0}, {wire.SendOnly, 1, 7, true, 0}}, acks},
		nic.Read: {{{wire.ReadRequest, top, 0, true, 3001}, {wire.ReadRequest, 1, 0, true, 7}},
			{{wire.ReadResponseFirst, top, 1024, false, 0}, {wire.ReadResponseMiddle, top + 1, 1024, false, 0}, {wire.ReadResponseLast, 0, 953, false, 0}, {wire.ReadResponseOnly, 1, 7, false, 0}}},
	} {
		p, completions := newPair(defaults()), 0
		a, _ := p.connect(1, nic.QPConfig{Op: op, SendPSN: top, Message: 3001, OnComplete: func(units.Time) { completions++ }})
		a.Post(0, 3008)
		p.wait(100 * ms)
		for side := range want {
			if got := packets(p.sent[side]); !slices.Equal(got, want[side]) || completions != 1 {
				t.Errorf("op %d, side %d, %d completions:\n got %v\nwant %v", op, side, completions, got, want[side])
			}
		}
	}
}

// dropPSN loses the first NIC's packet with this PSN so many times.
func (p *pair) dropPSN(psn wire.PSN, times int) {
	p.nics[0].SetTamper(func(f *link.Frame) bool {
		if f.PSN == psn {
			times--
		}
		return f.PSN != psn || times < 0
	})
}

func TestOneNAKForAGapAndGoBackN(t *testing.T) {
	p := newPair(defaults())
	a, b := p.connect(1, nic.QPConfig{})
	p.dropPSN(20, 1)
	a.Post(0, 64*units.KiB)
	p.wait(100 * ms)
	naks := slices.DeleteFunc(p.sent[1], func(d departure) bool { return d.AETH.Syndrome.IsAck() })
	if len(naks) != 1 || naks[0].PSN != 20 || naks[0].AETH.Syndrome != wire.NakSequence {
		t.Fatalf("NAKs: %v", packets(naks))
	}
	back := 21 + slices.IndexFunc(p.sent[0][21:], func(d departure) bool { return d.PSN == 20 })
	if p.sent[0][back].Opcode != wire.WriteMiddle || len(p.sent[0])-back != 44 || b.Counters().Delivered != 64*units.KiB {
		t.Errorf("went back to a %v and sent %d more", p.sent[0][back].Opcode, len(p.sent[0])-back)
	}
	tx, rx := p.nics[0].Counters(), p.nics[1].Counters()
	if tx.NaksReceived != 1 || tx.Timeouts != 0 || tx.Retransmits != rx.OutOfSequence+1 {
		t.Errorf("sender %+v, receiver %+v", tx, rx)
	}
}

func TestTailLossWaitsForTheTimerAndTheRetryLimitHolds(t *testing.T) {
	for losses, wantFailure := range map[int]bool{1: false, 7: false, 8: true} {
		p := newPair(defaults())
		var done, failed units.Time
		a, _ := p.connect(1, nic.QPConfig{OnComplete: func(now units.Time) { done = now }, OnFail: func(now units.Time) { failed = now }})
		p.dropPSN(0, losses)
		a.Post(0, 100)
		p.wait(100 * ms)
		if (failed != 0) != wantFailure || (done+failed)/ms != units.Time(losses) || a.Counters().Timeouts != uint64(losses) {
			t.Errorf("%d losses: done at %v, failed at %v, %d timeouts", losses, done, failed, a.Counters().Timeouts)
		}
	}
}

func TestASlowFlowDoesNotTimeOut(t *testing.T) {
	for _, limit := range []units.Rate{units.Mbps, 20 * units.Mbps, 100 * units.Mbps} {
		p := newPair(defaults())
		a, b := p.connect(1, nic.QPConfig{Rate: limit})
		a.Post(0, 100*units.KB)
		p.wait(2 * units.Second)
		if a.Counters().Timeouts != 0 || b.Counters().Delivered != 100*units.KB {
			t.Errorf("at %v: %+v, %+v", limit, a.Counters(), b.Counters())
		}
	}
}

func TestABadICRCIsDroppedAndCounted(t *testing.T) {
	p := newPair(defaults())
	a, b := p.connect(1, nic.QPConfig{})
	scratch, spoiled := make([]byte, wire.MaxFrame), false
	p.nics[0].SetTamper(func(f *link.Frame) bool {
		bytes := f.Bytes(scratch)
		if !spoiled {
			bytes[500], spoiled = ^bytes[500], true
		}
		return f.Load(bytes) == nil
	})
	a.Post(0, 10*units.KB)
	p.wait(10 * ms)
	if c := p.nics[1].Port.Counters(p.now()); c.Drops.For(link.BadICRC) != 1 || c.Drops.All != 1 || b.Counters().Delivered != 10*units.KB {
		t.Errorf("drops %+v, delivered %v", c.Drops, b.Counters().Delivered)
	}
}

// Under loss in both directions, each work completes once and only when all of it has arrived.
func TestEveryByteArrivesOnceUnderLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := defaults()
		c.AckEvery, c.RetryLimit = rapid.IntRange(1, 70).Draw(t, "ack every"), 1000
		p := newPair(c)
		loss, random := rapid.Float64Range(0, 0.2).Draw(t, "loss"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for _, n := range p.nics {
			n.SetTamper(func(*link.Frame) bool { return random.Float64() >= loss })
		}
		sizes := rapid.SliceOfN(rapid.Int64Range(1, 60_000), 1, 5).Draw(t, "sizes")
		var sink *nic.QP
		var due units.Bytes
		completed := 0
		config := nic.QPConfig{
			Op:      nic.Op(rapid.IntRange(0, 2).Draw(t, "op")),
			SendPSN: wire.PSN(1<<24 - rapid.IntRange(1, 100).Draw(t, "before the wrap")),
			Message: units.Bytes(rapid.IntRange(200, 30_000).Draw(t, "message")),
			Window:  rapid.Int64Range(0, 40).Draw(t, "window"),
			OnComplete: func(units.Time) {
				if due += units.Bytes(sizes[completed]); sink.Counters().Delivered < due {
					t.Fatalf("work %d completed with %v of %v delivered", completed, sink.Counters().Delivered, due)
				}
				completed++
			},
		}
		a, b := p.connect(1, config)
		if sink = b; config.Op == nic.Read {
			sink = a
		}
		for _, size := range sizes {
			a.Post(p.now(), units.Bytes(size))
			p.wait(units.Time(rapid.IntRange(0, 30).Draw(t, "gap")) * us)
		}
		p.wait(100 * units.Second)
		if completed != len(sizes) || sink.Counters().Delivered != due || p.world.Pool.InUse() != 0 || p.world.Clock.Next() != units.Never {
			t.Fatalf("%d of %d works completed, %v of %v delivered, %d frames in use", completed, len(sizes), sink.Counters().Delivered, due, p.world.Pool.InUse())
		}
	})
}
