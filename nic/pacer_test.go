package nic_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic"
	"rocelab/nic/dcqcn"
	"rocelab/nic/pairing"
)

// deepCuts falls to a rate at which one packet's gap spans many ticks of the rate timer.
func deepCuts(r *rapid.T) nic.Config {
	c := withDCQCN(defaults())
	c.Timeout, c.CNP.Interval = units.Second, 0
	c.DCQCN.Algorithm = rapid.SampledFrom([]dcqcn.Algorithm{dcqcn.Paper, dcqcn.Clocked}).Draw(r, "algorithm")
	c.DCQCN.FirstRate = units.Probability(math.Pow(10, -rapid.Float64Range(0, 4.5).Draw(r, "depth")))
	c.DCQCN.RateTimer = us * units.Time(rapid.IntRange(2, 60).Draw(r, "timer"))
	c.DCQCN.CutPeriod, c.DCQCN.MinRate, c.DCQCN.AI, c.DCQCN.HAI = 4*us, units.Mbps, 40*units.Mbps, 200*units.Mbps
	return c
}

// checkEarnings watches the rate in small steps, and wants the bytes sent to follow its integral within a frame.
func checkEarnings(r *rapid.T, p *pair, rateAt func() units.Rate) {
	const step, frame = 20 * units.Nanosecond, 1130
	marks := rapid.IntRange(1, 20).Draw(r, "marks")
	p.markIf(func(*link.Frame) bool { marks--; return marks >= 0 })
	var earned, sent float64
	for seen, end := len(p.sent[0]), p.now()+600*us; p.now() < end; seen = len(p.sent[0]) {
		earned += float64(rateAt()) * step.Seconds() / 8
		p.wait(step)
		for _, d := range p.sent[0][seen:] {
			sent += float64(d.Length) + float64(wire.FCS+wire.Gap)
		}
		if math.Abs(sent-earned) > 1.2*frame+earned/1000 {
			r.Fatalf("at %v it has earned %.0f bytes and sent %.0f", p.now(), earned, sent)
		}
	}
	if len(p.cnps()) == 0 {
		r.Fatal("no CNP came")
	}
}

func TestAQueuePairEarnsAtTheRateInForce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		p := newPair(deepCuts(r))
		a, _ := p.connect(1, nic.QPConfig{})
		a.Post(0, nic.Endless)
		checkEarnings(r, p, func() units.Rate { return a.Reaction(p.now()).Rate })
	})
}

func TestAnAssistEarnsAtTheRateInForce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		a := newAssisted(deepCuts(r))
		a.open(0x11, 0x21)
		a.write(0x21, 3000)
		data := hostPacket(0, wire.WriteMiddle, 0x21, 0)
		checkEarnings(r, a.pair, func() units.Rate {
			state, _ := a.assists[0].Reaction(a.now(), pairing.FlowOf(&data))
			return state.Rate
		})
	})
}

func TestTurningDCQCNOffEndsALongGap(t *testing.T) {
	c := withDCQCN(defaults())
	c.Timeout, c.DCQCN.FirstRate, c.DCQCN.MinRate = units.Second, 1e-9, units.Mbps
	p := newPair(c)
	a, b := p.connect(1, nic.QPConfig{})
	p.markIf(func(f *link.Frame) bool { return f.PSN == 0 })
	a.Post(0, nic.Endless)
	p.wait(100 * us)
	c.DCQCN = nil
	p.nics[0].Configure(p.now(), c)
	if got := p.rateOf(b, 100*us); !near(got, 40) {
		t.Errorf("it sends %.2f Gb/s, want 40", got)
	}
}

func TestARestIsNotPaidForAtTheRatesOfLaterCuts(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const step, frame = 20 * units.Nanosecond, 1130
		c := deepCuts(r)
		c.DCQCN.FirstRate = 1
		p := newPair(c)
		a, _ := p.connect(1, nic.QPConfig{})
		p.markIf(func(*link.Frame) bool { return true })
		earned := 0.0
		for posted := range 6 {
			rest := us * units.Time(rapid.IntRange(0, 30).Draw(r, "rest"))
			for until, waiting := p.now()+rest, false; len(p.sent[0]) == posted; p.wait(step) {
				if !waiting && p.now() >= until {
					waiting, earned = true, min(earned, frame)
					a.Post(p.now(), 1024)
				}
				if earned += float64(a.Reaction(p.now()).Rate) * step.Seconds() / 8; waiting && earned > 2.2*frame {
					r.Fatalf("at %v, packet %d has long been earned, and has not left", p.now(), posted)
				}
			}
			earned = 0
		}
	})
}
