package dataplane_test

import (
	"testing"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

func TestBridgeLearnsFloodsAndAges(t *testing.T) {
	var b dataplane.Bridge
	for _, step := range []struct {
		what              string
		at                units.Time
		in, from, to, out int
		drop              link.Reason
	}{
		{"an unknown address floods", 0, 0, 10, 11, dataplane.Flood, link.Kept},
		{"the reply is known", 0, 1, 11, 10, 0, link.Kept},
		{"a neighbour on the same port is filtered", 0, 0, 12, 10, 0, link.Filtered},
		{"a host may move", 0, 2, 10, 11, 1, link.Kept},
		{"and is followed", 0, 1, 11, 10, 2, link.Kept},
		{"silence is forgotten", 301 * units.Second, 1, 11, 10, dataplane.Flood, link.Kept},
	} {
		out, drop := b.Forward(step.at, step.in, &wire.Packet{SrcMAC: mac(step.from), DstMAC: mac(step.to)})
		if drop != step.drop || drop == link.Kept && out != step.out {
			t.Errorf("%s: port %d, %v", step.what, out, drop)
		}
	}
}

func TestForgedAddressesDoNotEvictAHost(t *testing.T) {
	var b dataplane.Bridge
	b.Forward(0, 1, &wire.Packet{SrcMAC: mac(1)})
	for i := range 100_000 {
		out, _ := b.Forward(0, 0, &wire.Packet{SrcMAC: wire.MAC{4, 0, 0, byte(i >> 16), byte(i >> 8), byte(i)}, DstMAC: mac(1)})
		if out != 1 {
			t.Fatalf("after %d addresses the host's frames go to port %d", i, out)
		}
	}
}

func TestBroadcastReachesEveryOtherPort(t *testing.T) {
	r := newRig(3, dataplane.Config{}, defaults())
	p := data(0, 1, 4)
	p.DstMAC = wire.MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	r.send(0, 1, p)
	r.wait(10 * us)
	for port, want := range []int{0, 1, 1} {
		if got := len(r.testers[port].received); got != want {
			t.Errorf("port %d got %d, want %d", port, got, want)
		}
	}
	if n := r.world.Pool.InUse(); n != 0 {
		t.Errorf("%d frames leaked", n)
	}
}

func newRouter(salt uint64) *dataplane.Router {
	r := dataplane.NewRouter(dataplane.RouterConfig{
		Networks: [2]wire.Addr{{10: 0xff, 0xff, 10}}, Salt: salt,
		Hops: []dataplane.Hop{{Src: mac(20), Dst: mac(30)}, {Src: mac(21), Dst: mac(31)}, {Src: mac(22), Dst: mac(32)}, {Src: mac(23), Dst: mac(33)}},
	})
	r.SetRoute([]wire.Addr{data(0, 1, 4).DstIP}, []int{0, 1, 2, 3})
	return r
}

func TestRouterRewritesAndRefuses(t *testing.T) {
	r, p := newRouter(1), data(0, 1, 4)
	if out, drop := r.Forward(0, 0, &p); drop != link.Kept || p.TTL != 63 || p.SrcMAC != mac(20+out) || p.DstMAC != mac(30+out) {
		t.Errorf("out of port %d (%v): TTL %d, %v to %v", out, drop, p.TTL, p.SrcMAC, p.DstMAC)
	}
	looped, foreign := data(0, 1, 4), data(0, 1, 4)
	looped.TTL, foreign.DstIP[12] = 1, 11
	for want, packets := range map[link.Reason][]wire.Packet{
		link.TTLExpired: {looped}, link.NoRoute: {foreign, data(1, 0, 4), data(0, 9, 4), {}},
	} {
		for _, p := range packets {
			if _, drop := r.Forward(0, 0, &p); drop != want {
				t.Errorf("to %v: %v, want %v", p.DstIP, drop, want)
			}
		}
	}
}

// Two tiers of four paths must use all sixteen pairs evenly, or the hash is polarized.
func TestECMPIsEvenAcrossTiers(t *testing.T) {
	const flows = 16_000
	first, second := newRouter(1), newRouter(2)
	var counts [4][4]int
	for port := range uint16(flows) {
		p := data(0, 1, 4)
		p.SrcPort = 0xc000 + port
		a, _ := first.Route(&p)
		b, _ := second.Route(&p)
		counts[a][b]++
	}
	for a := range counts {
		for b, n := range counts[a] {
			if !within999(n, flows, 1.0/16) {
				t.Errorf("%d flows took paths %d and %d", n, a, b)
			}
		}
	}
}

func TestRelayPassesPFCUnchanged(t *testing.T) {
	c := defaults()
	c.PFC.Relay = true
	r := newRig(2, dataplane.Config{}, c)
	r.testers[1].SendPause(0, lossless.Set(), 1234, false)
	r.wait(3 * us)
	if got := r.testers[0].control; len(got) != 1 || got[0].SrcMAC != mac(1) || got[0].Pause.Quanta[3] != 1234 || r.sw.Ports()[1].Paused() != 0 {
		t.Errorf("relayed %+v; the switch is paused on %v", got, r.sw.Ports()[1].Paused())
	}
}
