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

func selective() nic.Config {
	c := defaults()
	c.Selective, c.RecoveryWindow = true, 512
	return c
}

// lose drops the first NIC's packets with these PSNs, once for each time that one is named.
func (p *pair) lose(psns ...wire.PSN) {
	p.nics[0].SetTamper(func(f *link.Frame) bool {
		i := slices.Index(psns, f.PSN)
		if i >= 0 {
			psns = slices.Delete(psns, i, i+1)
		}
		return i < 0
	})
}

func TestSelectiveRepeatSendsOnlyWhatWasLost(t *testing.T) {
	for _, c := range []struct {
		lost     []wire.PSN
		timeouts uint64
	}{{[]wire.PSN{0}, 0}, {[]wire.PSN{20, 21, 22, 30, 90}, 0}, {[]wire.PSN{20, 20, 25, 25}, 0}, {[]wire.PSN{250, 250, 255}, 1}} {
		p := newPair(selective())
		a, b := p.connect(1, nic.QPConfig{})
		p.lose(slices.Clone(c.lost)...)
		a.Post(0, 256*units.KiB)
		p.wait(100 * ms)
		if got := a.Counters(); got.Retransmits != uint64(len(c.lost)) || got.Timeouts != c.timeouts || b.Counters().Delivered != 256*units.KiB {
			t.Errorf("losing %v: %+v, and %v delivered", c.lost, got, b.Counters().Delivered)
		}
	}
}

// Either end may be a NIC that knows only go-back-N.
func TestEveryRecoveryDeliversEachMessageOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPair(defaults())
		for _, n := range p.nics {
			c := defaults()
			c.RetryLimit, c.Selective, c.RecoveryWindow = 1000, rapid.IntRange(0, 3).Draw(t, "selective") > 0, rapid.IntRange(1, 80).Draw(t, "tracked")
			c.AdaptiveTimeout, c.Burst = rapid.SampledFrom([]units.Time{0, 20 * us}).Draw(t, "adaptive"), rapid.SampledFrom([]units.Bytes{0, 5000}).Draw(t, "burst")
			n.Configure(0, c)
			dice, odds := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.Float64Range(0, 0.2).Draw(t, "loss")
			n.SetTamper(func(*link.Frame) bool { return dice.Float64() >= odds })
		}
		completed, total := 0, units.Bytes(0)
		a, b := p.connect(1, nic.QPConfig{
			Op: rapid.SampledFrom([]nic.Op{nic.Write, nic.Send}).Draw(t, "op"), SendPSN: 1<<24 - 30, Message: units.Bytes(rapid.IntRange(1, 20_000).Draw(t, "message")),
			Outstanding: rapid.IntRange(0, 4).Draw(t, "outstanding"), OnComplete: func(units.Time) { completed++ },
		})
		sizes := rapid.SliceOfN(rapid.IntRange(1, 3000), 1, 5).Draw(t, "sizes")
		for _, size := range sizes {
			total += units.Bytes(size * 20)
			a.Post(p.now(), units.Bytes(size*20))
			p.wait(3 * us)
		}
		p.wait(1000 * units.Second)
		if got := b.Counters().Delivered; got != total || completed != len(sizes) {
			t.Fatalf("%v of %v delivered, and %d of %d completed", got, total, completed, len(sizes))
		}
	})
}

func TestBoundsOnWhatIsInFlight(t *testing.T) {
	for name, c := range map[string]struct {
		window      units.Bytes
		tracked     int
		outstanding int
		want        int
	}{"window": {window: 10_500, want: 10}, "selective repeat": {tracked: 7, want: 7}, "messages": {outstanding: 3, want: 12}} {
		config := defaults()
		config.Window, config.Selective, config.RecoveryWindow = c.window, c.tracked > 0, c.tracked
		p := newPair(config)
		a, _ := p.connect(1, nic.QPConfig{Message: 4000, Outstanding: c.outstanding})
		p.nics[1].SetTamper(func(*link.Frame) bool { return false })
		a.Post(0, 4000)
		a.Post(0, units.MB)
		if p.wait(ms / 2); len(p.sent[0]) != c.want {
			t.Errorf("%s: %d packets went with no ACK, want %d", name, len(p.sent[0]), c.want)
		}
	}
}

func TestAMessageWaitsForTheWholeOfTheLast(t *testing.T) {
	p := newPair(defaults())
	a, _ := p.connect(1, nic.QPConfig{Outstanding: 1})
	a.Post(0, 128*units.KiB)
	p.wait(ms)
	if gap := p.sent[0][64].at - p.sent[0][63].at; gap < 2*us || p.sent[0][63].at > 15*us {
		t.Errorf("the second message began %v after the first, which ended at %v", gap, p.sent[0][63].at)
	}
}

func TestBurstsKeepTheRate(t *testing.T) {
	c := defaults()
	c.Burst = 4500
	p := newPair(c)
	a, b := p.connect(1, nic.QPConfig{Rate: units.Gbps})
	a.Post(0, nic.Endless)
	if got := p.rateOf(b, 20*ms); got < 0.995 || got > 1.005 {
		t.Errorf("%.3f Gb/s", got)
	}
	for i, d := range p.sent[0][1:40] {
		if together := d.at-p.sent[0][i].at < us; together == (i%4 == 3) {
			t.Fatalf("packet %d came %v after the last", i+1, d.at-p.sent[0][i].at)
		}
	}
}

func TestTheAdaptiveTimeoutDoublesAndUsesNoRetry(t *testing.T) {
	c := defaults()
	c.AdaptiveTimeout, c.RetryLimit = 200*us, 1
	p := newPair(c)
	var failed units.Time
	a, _ := p.connect(1, nic.QPConfig{OnFail: func(now units.Time) { failed = now }})
	p.dropPSN(0, 100)
	a.Post(0, 100)
	p.wait(100 * ms)
	var times []units.Time
	for _, d := range p.sent[0] {
		times = append(times, d.at/us)
	}
	if got := p.nics[0].Counters(); !slices.Equal(times, []units.Time{0, 200, 600, 1400, 2400}) || failed != 3400*us || got.AdaptiveTimeouts != 3 || got.Timeouts != 5 {
		t.Errorf("sent at %v us, failed at %v, %+v", times, failed, got)
	}
}

func TestASlowFlowHasNoAdaptiveTimeout(t *testing.T) {
	c := withDCQCN(defaults())
	c.AdaptiveTimeout, c.Timeout, c.CNP.Interval, c.DCQCN.MinRate = 100*us, 67*ms, 0, units.Mbps
	p := newPair(c)
	a, _ := p.connect(1, nic.QPConfig{})
	p.markIf(func(*link.Frame) bool { return true })
	a.Post(0, 100*units.KB)
	if p.wait(units.Second); a.Counters().Timeouts != 0 || a.Reaction(p.now()).Rate > 10*units.Mbps {
		t.Errorf("%+v at %v", a.Counters(), a.Reaction(p.now()).Rate)
	}
}

func TestALossCutsTheRateAndTheTargetOnce(t *testing.T) {
	c := withDCQCN(defaults())
	c.DCQCN.LossCut = 0.25
	p := newPair(c)
	a, _ := p.connect(1, nic.QPConfig{})
	p.lose(5, 300)
	a.Post(0, units.MB)
	p.wait(ms)
	if got := a.Reaction(p.now()); got.Rate != 30*units.Gbps || got.Target != got.Rate || p.nics[0].Counters().NaksReceived != 2 {
		t.Errorf("%+v after %+v", got, p.nics[0].Counters())
	}
}
