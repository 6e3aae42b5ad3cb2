package niccheck

import (
	"context"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// lossy is an agent with two queue pairs as the device. Frames of the second that tamper refuses are lost.
type lossy struct {
	timeout          units.Time
	quiet            bool
	tamperIn, tamper func(*link.Frame) (keep bool)
}

func (d lossy) check(t *testing.T, stated units.Time) (statuses [3]Status) {
	t.Helper()
	settings, err := scenario.ResolveSettings()
	if err != nil {
		t.Fatal(err)
	}
	settings.Link.Rate = 10 * units.Gbps
	o := &Options{Skip: []string{"receiver", "cnp", "sender", "pfc"}, Pairs: []Pair{{1, 11, 0}, {2, 12, 1<<24 - 600}}}
	world, c := link.NewWorld(0, 1), virtualPeer(settings, o)
	o.peer = probe.NewPeer(world, c)
	device := nic.New(world, link.PortConfig{MAC: c.TheirMAC, Rate: c.Link.Rate, Delay: c.Link.Delay}, 0, nic.Config{AckEvery: 16, Timeout: d.timeout, RetryLimit: 7})
	link.Connect(&device.Port, o.peer.Device)
	o.peer.Device.SetTamper(func(f *link.Frame) bool { return d.tamperIn == nil || f.DestQP != 12 || d.tamperIn(f) })
	device.SetTamper(func(f *link.Frame) bool {
		return !d.quiet && (d.tamper == nil || f.DestQP != 2 || d.tamper(f))
	})
	for _, pair := range c.Pairs {
		qp := device.NewQPAt(pair.Theirs)
		path := nic.Path{Src: c.Theirs, Dst: c.Ours, NextHop: c.Link.MAC, Class: c.Class}
		qp.Connect(nic.QPConfig{Path: path, Remote: pair.Ours, SendPSN: 1<<24 - 1000, ReceivePSN: pair.PSN, MTU: c.MTU, Message: c.Message, Window: 256})
		qp.Post(0, nic.Endless)
	}
	st := statedIn(settings, false)
	if stated > 0 {
		st.timeout = &stated
	}
	r, err := runOn(context.Background(), o.peer, st, o, 32*o.peer.Traits().Settle)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range r.Checks[len(r.Checks)-len(statuses):] {
		t.Log(c)
		statuses[i] = c.Status
	}
	return statuses
}

func TestRecoveryIsJudgedOnEveryPair(t *testing.T) {
	const ms = units.Millisecond
	isNAK := func(f *link.Frame) bool { return f.Opcode == wire.Acknowledge && f.AETH.Syndrome.IsNak() }
	noNAK := func(f *link.Frame) bool { return !isNAK(f) }
	earlyNAK := func(f *link.Frame) bool {
		if isNAK(f) {
			f.PSN = f.PSN.Add(-1)
		}
		return true
	}
	for name, c := range map[string]struct {
		device lossy
		stated units.Time
		want   [3]Status // nak, go-back, timeout
	}{
		"sound":                          {lossy{timeout: ms}, 0, [3]Status{Pass, Pass, Pass}},
		"as stated":                      {lossy{timeout: ms}, ms, [3]Status{Pass, Pass, Pass}},
		"four times as stated":           {lossy{timeout: 4 * ms}, ms, [3]Status{Pass, Pass, Pass}},
		"too soon":                       {lossy{timeout: ms}, 2 * ms, [3]Status{Pass, Pass, Fail}},
		"too late":                       {lossy{timeout: 5 * ms}, ms, [3]Status{Pass, Pass, Fail}},
		"never":                          {lossy{timeout: units.Second}, ms, [3]Status{Pass, Pass, Fail}},
		"sends no NAK":                   {lossy{timeout: ms, tamper: noNAK}, 0, [3]Status{Fail, Pass, Pass}},
		"NAKs the last packet that came": {lossy{timeout: ms, tamper: earlyNAK}, 0, [3]Status{Fail, Pass, Pass}},
		"hears no NAK":                   {lossy{timeout: ms, tamperIn: noNAK}, 0, [3]Status{Pass, Fail, Pass}},
		"plays neither role":             {lossy{timeout: ms, quiet: true}, 0, [3]Status{Skip, Skip, Skip}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.device.check(t, c.stated); got != c.want {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
